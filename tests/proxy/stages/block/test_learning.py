"""Secrets and the open-web rule through a real proxy.

`*` never reaches loopback, so a request that the open-web rule lets pass is then refused for its address.
"""

import base64
import gzip
import http.client
import json
import threading

import pytest
from support.proxy import eventually, running_proxy
from support.websocket import websocket_endpoint

VALUE = "k7Qx2Lm9Zr4Tb8Wv1Nc5Hy3Jd6Fs0Pa"
NAMED = 'mode = "action"\nallow = ["127.0.0.1:*", "127.0.0.2:*"]\ntrust.medium = ["127.0.0.1:*", "127.0.0.2:*"]\n'
OPEN = 'allow = ["127.0.0.1:*", "*"]\ntrust.medium = ["127.0.0.1:*"]\n'
CHROME = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36"
SCRIPT = {"Sec-Fetch-Dest": "empty", "Sec-Fetch-Mode": "cors", "Sec-Fetch-Site": "same-origin", "User-Agent": CHROME}
PASSED_THE_RULE = "not-allowed"


@pytest.fixture(scope="module")
def proxy():
    with running_proxy() as proxy:
        yield proxy


def sign_in(proxy, site):
    proxy.fetch(site.serve("/login", "Welcome", {"Set-Cookie": f"session={VALUE}; HttpOnly"}))


def test_a_secret_stays_protected_after_a_restart(site, other_site, tmp_path):
    with running_proxy(policy=NAMED, state_dir=tmp_path) as proxy:
        sign_in(proxy, site)
    with running_proxy(policy=NAMED, state_dir=tmp_path) as proxy:
        assert proxy.fetch(f"{other_site.url}/?d={VALUE}").blocked == "secret-leak"
    assert not any(VALUE.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_a_token_in_an_answer_that_flows_to_a_script_is_learned(proxy, site, other_site):
    proxy.reset(NAMED)
    asked = threading.Event()

    def reply(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n")
        handler.wfile.write(f'{{"access_token": "{VALUE}"'.encode())
        asked.wait(30)
        handler.wfile.write(b"}")
        handler.close_connection = True

    client = http.client.HTTPConnection("127.0.0.1", proxy.port, timeout=30)
    client.request("GET", site.handle("/token", reply), headers=SCRIPT)
    response = client.getresponse()
    asked.set()
    assert VALUE.encode() in response.read()
    assert proxy.fetch(f"{other_site.url}/?d={VALUE}").blocked == "secret-leak"


def test_a_large_compressed_body_is_searched(proxy, site, other_site):
    proxy.reset(NAMED)
    sign_in(proxy, site)
    body = gzip.compress(b"filler " * 100_000 + base64.b64encode(VALUE.encode()))
    assert proxy.fetch(other_site.url, "POST", body, {"Content-Encoding": "gzip"}).blocked == "secret-leak"
    assert other_site.received == []


def test_only_the_message_that_leaks_is_dropped(proxy, site, other_site, page):
    proxy.reset(NAMED)
    url, heard = websocket_endpoint(other_site, "/socket")
    sign_in(proxy, site)
    page.goto(site.serve("/", "<p>Chat"))
    page.evaluate(
        "([url, texts]) => { const s = new WebSocket(url); s.onopen = () => texts.forEach(t => s.send(t)) }",
        [url, [f"it is {VALUE}", "good morning"]],
    )
    assert eventually(lambda: heard) == ["good morning"]


@pytest.mark.parametrize("secret", [VALUE, "ghp_" + VALUE[::-1] + "x1Y2z"])
def test_nothing_that_the_proxy_writes_repeats_the_secret(proxy, site, secret):
    """The origin is not allowed, so no name is looked up whatever else goes wrong."""
    proxy.reset(NAMED)
    sign_in(proxy, site)
    encoded, seen = base64.b64encode(secret.encode()).decode(), len(proxy.events)
    urls = [f"http://{secret[:12]}.{secret[12:]}.example.test/", f"http://example.test/{encoded}"]
    replies = [proxy.fetch(url) for url in urls]
    replies.append(proxy.fetch(urls[0], headers={"Host": "example.test"}))
    assert {reply.blocked for reply in replies} == {"not-allowed"}
    eventually(lambda: sum(event["event"] == "request" for event in proxy.events[seen:]) == 3)
    written = json.dumps([proxy.audit(), proxy.events, [(str(r.headers), r.text) for r in replies]]).lower()
    assert secret[12:].lower() not in written and encoded[8:-4].lower() not in written


def test_a_private_task_loads_what_pages_and_streamed_sheets_name(proxy, site, other_site):
    proxy.reset(OPEN)
    web, image = other_site.url, {"Sec-Fetch-Dest": "image"}
    page = f"<link rel=stylesheet href='{web}/s.css'><img src='{web}/a.png'><p>Salaries"
    assert proxy.fetch(site.serve("/", page), headers={"Accept": "text/html"}).status == 200
    assert proxy.audit("fetch")[-1]["code"] == PASSED_THE_RULE
    sheet = gzip.compress(f"p {{ background: url({web}/b.png) }}".encode())
    url = site.serve("/late.css", sheet, {"Content-Encoding": "gzip"})
    assert proxy.fetch(url, headers={"Sec-Fetch-Dest": "style"}).body == sheet
    codes = [proxy.fetch(f"{web}/{name}.png", headers=image).blocked for name in "abc"]
    assert codes == [PASSED_THE_RULE, PASSED_THE_RULE, "open-web"]


def test_a_key_that_a_script_publishes_may_be_used(proxy, site, other_site):
    proxy.reset(NAMED)
    key = "AIza" + VALUE + "x1Y2"
    url = other_site.serve("/map", "ok") + f"?key={key}"
    assert proxy.fetch(url).blocked == "secret-leak"
    proxy.fetch(site.serve("/app.js", f"start('{key}')"), headers={"Sec-Fetch-Dest": "script"})
    assert proxy.fetch(url).status == 200
