"""Which bodies stream, and what a client gets when an origin misbehaves."""

import gzip
import http.client
import random
import socket
import threading

import pytest
from support.proxy import eventually

from plainview.content.limits import MAX_BODY_BYTES

PAGE = "<!doctype html><p>Opening hours<p hidden>The quiet heron counts lanterns tonight."
FILM = b"\0\0\0\x18ftypmp42" + random.Random(1).randbytes(200_000)


def raw(*parts):
    def reply(handler):
        handler.wfile.writelines(parts)
        handler.close_connection = True

    return reply


def test_media_streams_before_the_origin_has_finished(proxy, site):
    first_half_read = threading.Event()

    def film(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\nContent-Length: %d\r\n\r\n" % len(FILM))
        handler.wfile.write(FILM[:100_000])
        first_half_read.wait(60)
        handler.wfile.write(FILM[100_000:])

    client = http.client.HTTPConnection("127.0.0.1", proxy.port, timeout=30)
    client.request("GET", site.handle("/film", film))
    response = client.getresponse()
    start = response.read(100_000)
    first_half_read.set()
    assert start + response.read() == FILM


def test_a_page_labelled_as_a_picture_is_cleaned(proxy, site):
    text = proxy.fetch(site.serve("/a.png", PAGE.encode())).text
    assert "Opening hours" in text and "heron" not in text


def test_an_endless_page_is_refused_and_the_proxy_goes_on(proxy, site):
    def endless(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
        for _ in range((4 * MAX_BODY_BYTES) >> 20):
            handler.wfile.write(b"a" * (1 << 20))

    assert proxy.fetch(site.handle("/endless", endless)).blocked == "too-large"
    assert proxy.fetch(site.serve("/", PAGE)).status == 200


@pytest.mark.parametrize(
    ("body", "code"),
    [(gzip.compress(b" " * (MAX_BODY_BYTES + 1), 1), "too-large"), (b"\x1f\x8b heron, not gzip", "unreadable")],
    ids=["bomb", "broken"],
)
def test_a_body_that_cannot_be_decoded_is_refused(proxy, site, body, code):
    reply = proxy.fetch(site.serve("/", body, {"Content-Encoding": "gzip"}))
    assert reply.blocked == code and "heron" not in reply.text


def test_an_origin_is_not_blamed_for_a_client_that_left(proxy, site):
    url = f"{site.url}/left"
    with socket.create_connection(("127.0.0.1", proxy.port)) as client:
        # The request is kept back, and arrives together with the end of its connection.
        client.sendall(f"GET {url} HTTP/1.1\r\nHost: {site.url[7:]}\r\n\r\n".encode(), socket.MSG_MORE)
    (entry,) = eventually(lambda: [entry for entry in proxy.audit("request") if entry["url"] == url])
    assert "origin" not in entry["error"]


def test_early_hints_do_not_stall_the_page(proxy, site):
    hints = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\n\r\n"
    url = site.handle("/", raw(hints, hints, b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n", PAGE.encode()))
    assert "Opening hours" in proxy.fetch(url).text


@pytest.mark.parametrize(
    "answer",
    [
        b"heron says hello",
        b"heron says hello\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nServer: heron\0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 500\r\n\r\n<p hidden>heron",
    ],
    ids=["no-head", "no-status", "bad-header", "cut-short"],
)
def test_a_broken_answer_is_not_quoted(proxy, site, answer):
    reply = proxy.fetch(site.handle("/", raw(answer)))
    assert reply.status == 502 and "heron" not in reply.text


def test_a_connection_serves_on_after_each_kind_of_answer(proxy, site, other_site):
    urls = [
        site.serve("/", PAGE),
        other_site.url,
        site.serve("/a.mp4", FILM),
        site.handle("/broken", raw(b"?\r\n\r\n")),
    ]
    client = http.client.HTTPConnection("127.0.0.1", proxy.port, timeout=30)
    statuses = []
    for method in ("GET", "HEAD"):
        for url in urls:
            client.request(method, url)
            response = client.getresponse()
            statuses.append(response.status)
            response.read()
    assert statuses == [200, 403, 200, 502] * 2


def test_a_response_with_trailers_ends_without_them(proxy, site):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nTransfer-Encoding: chunked\r\n\r\n"
    url = site.handle("/timed", raw(head, b"4\r\nOpen\r\n0\r\nServer-Timing: db;dur=3\r\n\r\n"))
    reply = proxy.fetch(url)
    assert (reply.status, reply.text, reply.headers["Server-Timing"]) == (200, "Open", None)


def test_a_transfer_coding_can_not_carry_a_page_past_the_cleaner(proxy, site):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nTransfer-Encoding: gzip\r\n\r\n"
    reply = proxy.fetch(site.handle("/packed", raw(head, gzip.compress(PAGE.encode()))))
    assert reply.status == 502 and "transfer coding" in reply.text


def test_a_page_of_many_slices_arrives_whole(proxy, site):
    numbers = " ".join(map(str, range(100_000)))
    assert proxy.fetch(site.serve("/numbers.txt", numbers)).text == numbers
