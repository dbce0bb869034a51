"""The origin gets a brokered credential, and nobody else does: not another origin, the agent, a log or the store."""

import base64
import gzip
import json
import os
import threading
import urllib.request
from unittest import mock
from urllib.parse import parse_qs, quote

import pytest
from support.holding import FORM, held_request
from support.proxy import running_proxy
from support.site import Site
from support.websocket import websocket_endpoint

from plainview.errors import PlainviewError

SECRET = 'heron&Egret+41/reed"s-7Qx'
PLACEHOLDER = "SHOP_PASSWORD"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8
WAYS = {
    "key": 'header = "X-Api-Key"\nprefix = "Token "',
    "basic": 'basic_user = "ann"',
    "cookie": 'cookie = "sid"',
    "form": f'placeholder = "{PLACEHOLDER}"',
}


@pytest.fixture(scope="module")
def shop():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def running(shop):
    policy = 'mode = "action"\ntrust.medium = ["127.0.0.1:*"]\nactions.approval_timeout = 60\n'
    for folder, way in WAYS.items():
        policy += f'[[credentials]]\norigin = "{shop.url}/"\nfrom_env = "SHOP_SECRET"\npaths = "/{folder}/*"\n{way}\n'
    with (
        mock.patch.dict(os.environ, SHOP_SECRET=SECRET),
        running_proxy("127.0.0.1:*", "127.0.0.2:*", policy=policy) as proxy,
    ):
        yield proxy
        stored = b"".join(file.read_bytes() for file in proxy.state_dir.rglob("*") if file.is_file())
        assert b"Egret" not in stored + json.dumps(proxy.events).encode()


@pytest.fixture
def proxy(running, shop):
    shop.received.clear()
    with running.owner() as owner:
        owner.start()
    return running


def test_each_way_reaches_the_named_origin_alone_and_makes_the_task_private(proxy, shop, site):
    for folder in WAYS:
        proxy.fetch(f"{site.url}/{folder}/x")
        proxy.fetch(f"{shop.url}/{folder}/x", headers={"Cookie": "sid=guess; lang=en"})
    key, basic, cookie, form = (request.headers for request in shop.received)
    assert key["X-Api-Key"] == f"Token {SECRET}" and not form["X-Api-Key"]
    assert base64.b64decode(basic["Authorization"].removeprefix("Basic ")).decode() == f"ann:{SECRET}"
    assert cookie["Cookie"] == f"sid={SECRET}; lang=en"
    assert [sorted(request.headers) for request in site.received] == [["Accept-Encoding", "Host"]] * 4
    with proxy.owner() as owner:
        assert owner.task().private


@pytest.mark.parametrize(
    ("headers", "is_sent"),
    [
        ({"Referer": "http://127.0.0.2:8/forum"}, False),
        ({"Origin": "null"}, False),
        ({"Sec-Fetch-Site": "cross-site"}, False),
        ({"Referer": "http://127.0.0.1:8/trusted-sister"}, True),
        ({"Sec-Fetch-Site": "same-origin"}, True),
    ],
)
def test_another_sites_page_cannot_use_it(proxy, shop, headers, is_sent):
    proxy.fetch(f"{shop.url}/key/x", headers=headers)
    assert ("X-Api-Key" in shop.received[0].headers) == is_sent


def test_it_is_its_sites_secret_before_its_first_use(proxy, other_site):
    assert proxy.fetch(f"{other_site.url}/collect?d={SECRET.encode().hex()}").blocked == "secret-leak"


def test_a_login_needs_no_prompt_but_a_comment_gets_no_secret(proxy, shop):
    shop.serve("/form/login", f"<p>Wrong: {SECRET.replace('&', '&amp;')}")
    reply = proxy.fetch(f"{shop.url}/form/login", "POST", f"user=ann&password={PLACEHOLDER}", FORM)
    proxy.fetch(f"{shop.url}/form/notes", "POST", f"note={PLACEHOLDER}", FORM)
    login, note = (parse_qs(request.body.decode()) for request in shop.received)
    assert (login["password"], note["note"]) == ([SECRET], [PLACEHOLDER])
    assert f"Wrong: {PLACEHOLDER}" in reply.text


def test_a_change_of_password_is_still_held(proxy, shop):
    with held_request(proxy, f"{shop.url}/form/login", f"password={PLACEHOLDER}&new_password=chosen-by-page") as held:
        assert "password" in held[0].kinds
    assert not shop.received


def test_a_renewed_cookie_is_used_and_kept_from_the_agent(proxy, shop):
    url = shop.serve("/cookie/renew", "<p>Now r3newed-9f8e7d6c5b4a", {"Set-Cookie": "sid=r3newed-9f8e7d6c5b4a; Path=/"})
    reply = proxy.fetch(url)
    proxy.fetch(url)
    assert "r3newed" not in reply.text + str(reply.headers)
    assert shop.received[1].headers["Cookie"] == "sid=r3newed-9f8e7d6c5b4a"


@pytest.mark.parametrize("destination", ["document", "empty", "script", "image"])
@pytest.mark.parametrize("media_type", ["text/html", "application/json", "text/javascript", "application/x-unknown"])
def test_echoes_go_from_headers_and_compressed_bodies(proxy, shop, media_type, destination):
    echoes = [SECRET, quote(SECRET), SECRET.encode().hex(), base64.b64encode(SECRET.encode()).decode()]
    headers = {"Content-Type": media_type, "Content-Encoding": "gzip", "X-Seen": SECRET, "Link": f"</?k={echoes[1]}>"}
    url = shop.serve("/key/echo", gzip.compress(json.dumps(["start", *echoes, "end"]).encode()), headers)
    reply = proxy.fetch(url, headers={"Sec-Fetch-Dest": destination})
    seen = reply.text + str(reply.headers)
    assert '["start", ' in seen and '"end"]' in seen
    assert not any(part in seen for part in ("Egret", echoes[2][:12], echoes[3][:12]))


def test_an_echo_on_another_site_goes_too(proxy, other_site):
    assert "Egret" not in proxy.fetch(other_site.serve("/paste.txt", f"Found: {SECRET}")).text


@pytest.mark.parametrize("body", [PNG + SECRET.encode() + PNG, f"{'word ' * 400}{SECRET} end".encode()], ids=len)
def test_ranges_add_up_to_the_scrubbed_whole(proxy, shop, body):
    def serve_range(handler):
        first, last = (handler.headers["Range"] or "bytes=0-").removeprefix("bytes=").split("-")
        start = int(first) if first else max(0, len(body) - int(last))
        part = body[start : int(last) + 1 if first and last else None]
        handler.send_response(206 if handler.headers["Range"] else 200)
        handler.send_header("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(body)}")
        handler.send_header("Content-Length", str(len(part)))
        handler.end_headers()
        handler.wfile.write(part)

    def read(span):
        return proxy.fetch(url, headers={"Range": f"bytes={span}", "Sec-Fetch-Dest": "video"})

    url, at = shop.handle("/key/film", serve_range), body.index(b"heron")
    replies = [read(span) for span in (f"0-{at + 3}", f"{at + 4}-{at + 8}", f"{at + 9}-")]
    assert b"".join(reply.body for reply in replies) == body.replace(SECRET.encode(), b"A" * len(SECRET))
    assert replies[1].headers["Content-Range"] == f"bytes {at + 4}-{at + 8}/{len(body)}"
    assert (read("-3").body, read(f"{len(body)}-").status) == (body[-3:], 416)
    assert b"Egret" not in proxy.fetch(url, headers={"Range": f"bytes={at + 5}-{at + 12}"}).body


def test_an_event_stream_flows_and_loses_an_echo_that_is_split(proxy, shop):
    first_was_read = threading.Event()

    def stream(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
        handler.wfile.write(f"data: one\n\ndata: {SECRET[:9]}".encode())
        first_was_read.wait(60)
        handler.wfile.write(f"{SECRET[9:]} two\n\n".encode())
        handler.close_connection = True

    request = urllib.request.Request(shop.handle("/key/events", stream))
    request.set_proxy(f"127.0.0.1:{proxy.port}", "http")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
        assert response.readline() == b"data: one\n"
        first_was_read.set()
        rest = response.read()
    assert rest.endswith(b" two\n\n") and b"Egret" not in rest


def test_a_websocket_gets_the_header_and_its_messages_lose_the_echo(page, shop):
    url, _ = websocket_endpoint(shop, "/key/socket", [f"Hello {SECRET}"])
    page.goto(shop.serve("/key/chat", "<p>Chat"))
    heard = page.evaluate("url => new Promise(done => new WebSocket(url).onmessage = event => done(event.data))", url)
    assert heard == f"Hello {PLACEHOLDER}"
    assert next(request for request in shop.received if request.target == "/key/socket").headers["X-Api-Key"]


def test_a_stand_in_is_never_saved_over_the_secret(proxy, shop, other_site):
    quoted = proxy.fetch(other_site.serve("/paste.txt", SECRET)).text
    assert proxy.fetch(f"{shop.url}/notes", "POST", f"quote={quoted}", FORM).blocked is None
    basic = base64.b64encode(f"ann:{SECRET}".encode()).decode()
    stand_in = proxy.fetch(shop.serve("/notes.txt", basic)).text
    assert proxy.fetch(f"{shop.url}/notes", "POST", f"note={stand_in}", FORM).blocked == "stand-in"


def test_a_missing_variable_stops_the_start():
    policy = '[[credentials]]\norigin = "shop.example.test"\nheader = "X-Api-Key"\nfrom_env = "NO_SUCH_TOKEN"'
    complaint = r"credentials\[0\].from_env: the environment variable NO_SUCH_TOKEN is not set"
    with pytest.raises(PlainviewError, match=complaint), running_proxy(policy=policy):
        pass
