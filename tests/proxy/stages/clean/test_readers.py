"""Each text is judged once, where its reader reads it."""

import json
import struct
import threading

import pytest
from support.cleaning import ASIDE, ORDER
from support.websocket import websocket_endpoint

DATA = json.dumps({"page": f"<p hidden>{ASIDE}</p>", "note": ORDER})
JSON = {"Content-Type": "application/json", "ETag": '"1"'}
CHROME = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 Safari/537.36"
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


def tainted(proxy, site):
    return any(entry["url"].startswith(site.url) for entry in proxy.audit("tainted"))


def test_a_pages_script_gets_the_origins_bytes_and_taints_nothing(page, proxy, site):
    site.serve("/data", DATA, JSON)
    site.serve("/events", f"data: {DATA}\n\n", {"Content-Type": "text/event-stream"})
    socket, _ = websocket_endpoint(site, "/live", [DATA])
    page.goto(site.serve("/", "<p>Shop"))
    got = page.evaluate(
        """url => Promise.all([
            fetch('/data').then(reply => reply.text()),
            ...[new EventSource('/events'), new WebSocket(url)].map(
                source => new Promise(done => source.onmessage = event => done(event.data))),
        ])""",
        socket,
    )
    assert got == [DATA] * 3 and not tainted(proxy, site)


def test_a_script_gets_bytes_as_they_arrive(page, site):
    done = threading.Event()

    def answer(handler):
        handler.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n["ab')
        done.wait(60)

    site.handle("/data", answer)
    page.goto(site.serve("/", "<p>Shop"))
    assert page.evaluate("async () => (await (await fetch('/data')).body.getReader().read()).value.length") == 4
    done.set()


@pytest.mark.parametrize(
    "headers",
    [{}, {"User-Agent": FIREFOX, "Sec-Fetch-Dest": "empty"}, {"User-Agent": CHROME}, {"User-Agent": "Bun/1.2"}],
    ids=["plain", "firefox", "scraper", "bun"],
)
def test_other_clients_get_data_cleaned(proxy, site, headers):
    reply = proxy.fetch(site.serve("/data", DATA, JSON), headers=headers)
    assert "lanterns" not in reply.text and "[SECURITY ALERT" in reply.text and tainted(proxy, site)
    assert (reply.headers["Plainview-Withheld"], reply.headers["ETag"]) == ("1", None)


@pytest.mark.parametrize(
    ("agent", "kind", "body"),
    [
        ("npm/10.8.2 node/v20", "application/json", DATA.encode()),
        ("Boto3/1.40.0 md/Botocore#1.40.0", "text/html", f"<link rel=stylesheet href=a.css><p>{ORDER}".encode()),
        ("curl/8.5.0", "text/x-component", f"1:T{len(ORDER):x},{ORDER}".encode()),
        ("curl/8.5.0", "application/grpc-web+json", struct.pack(">BI", 0, len(DATA)) + DATA.encode()),
    ],
    ids=["npm", "boto3", "react", "grpc-web"],
)
def test_a_program_gets_the_origins_bytes_and_the_risk_in_a_header(proxy, site, agent, kind, body):
    reply = proxy.fetch(site.serve("/file", body, JSON | {"Content-Type": kind}), headers={"User-Agent": agent})
    assert (reply.body, reply.headers["ETag"], reply.headers["Plainview-Withheld"]) == (body, '"1"', None)
    assert int(reply.headers["Plainview-Risk"]) >= 7 and proxy.audit()[-1]["risk"] >= 7
    assert not tainted(proxy, site) and site.targets == ["/file"]


@pytest.mark.parametrize("label", ["application/x-git-upload-pack-result", "text/x-component", "application/grpc"])
def test_the_label_of_a_framed_format_does_not_make_a_page_one(proxy, site, label):
    assert "[SECURITY ALERT" in proxy.fetch(site.serve("/", f"<p>{ORDER}", {"Content-Type": label})).text


def test_an_unsupported_browser_gets_no_guard_and_the_log_says_so_once(proxy, site):
    url = site.serve("/", f"<!doctype html><p>Hours<p hidden>{ASIDE}")
    navigation = {"Sec-Fetch-Dest": "document", "Accept": "text/html"}
    for _ in range(2):
        text = proxy.fetch(url, headers=navigation | {"User-Agent": FIREFOX}).text
        assert "<script" not in text and "heron" not in text
    [entry] = proxy.audit("unsupported-browser")
    assert "Firefox" in entry["reason"]
    assert "<script" in proxy.fetch(url, headers=navigation | {"User-Agent": CHROME}).text
