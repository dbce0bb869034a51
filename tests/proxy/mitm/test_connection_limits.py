"""What slow, silent and endless peers can make the proxy hold, and what it does without its log."""

import contextlib
import http.client
import socket

import pytest
from support.gateway import ask
from support.holding import FORM, HOLDING
from support.proxy import eventually, running_proxy
from support.raw import FILM_START, Flood, connect, head, is_hung_up, reply_on, unread_http2_get
from support.site import Site

MIB = 1 << 20
# The proxy's backlog, and what the kernel buffers around it.
PACED = 48 * MIB


@pytest.fixture(scope="module")
def proxy(certificate):
    with running_proxy("127.0.0.1:*", upstream_ca=certificate[0]) as proxy:
        yield proxy


def test_a_head_past_the_limit_is_refused_from_either_side(proxy, site):
    with connect(proxy.port, head(site.url + "/")[:-2] + b"A: " + b"a" * (256 << 10)) as client:
        assert reply_on(client).status == 431
    endless = Flood(b"HTTP/1.1 200 OK\r\nA: ", b"a" * 65536)
    assert proxy.fetch(site.handle("/", endless)).blocked == "too-large"
    eventually(lambda: endless.ended)


def test_an_endless_chunk_line_is_cut(proxy, site):
    endless = Flood(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;", b"a" * 65536, limit=2 * PACED)
    with connect(proxy.port, head(url := site.handle("/line", endless))) as client:
        assert is_hung_up(client)
    assert eventually(lambda: [entry["code"] for entry in proxy.audit() if entry["url"] == url]) == ["too-large"]


def test_a_pages_sheets_are_not_gathered_without_bound(proxy, site):
    sheet = site.serve("/a.css", b" " * 5 * MIB)
    page = "".join(f'<link rel="stylesheet" href="{sheet}?{number}">' for number in range(100))
    assert proxy.fetch(site.serve("/", f'{page}<p class="note">Opening hours')).blocked == "too-large"
    assert len(site.received) < 20


def test_a_film_waits_for_an_http2_client_that_has_paused(proxy, certificate):
    film = Flood.of("video/mp4", bytes(65536), FILM_START, limit=2 * PACED)
    with Site(tls=certificate[1]) as site, unread_http2_get(proxy, site.handle("/film", film)):
        assert film.sent_when_still() < PACED
    eventually(lambda: film.ended)


def test_requests_that_wait_their_turn_at_an_origin_are_logged_when_their_client_leaves(proxy, certificate):
    silence = Flood(b"", b"", pause=0.05)
    with Site(tls=certificate[1]) as site:
        with unread_http2_get(proxy, url := site.handle("/queue", silence), count=9):
            eventually(lambda: len(site.received) >= 5)
        eventually(lambda: sum(entry["url"] == url for entry in proxy.audit()) == 9)
        silence.limit = 0


def test_a_held_download_waits_at_its_origin_and_then_arrives_whole(proxy, site):
    proxy.reset(HOLDING)
    start = b"HTTP/1.1 200 OK\r\nContent-Disposition: attachment\r\nContent-Type: video/mp4\r\n\r\n" + FILM_START
    download = Flood(start, bytes(65536), limit=PACED + MIB)
    with connect(proxy.port, head(site.handle("/", download))) as client, proxy.owner() as owner:
        [held] = eventually(owner.approvals.pending)
        assert download.sent_when_still() < PACED
        owner.answer(held.id, "approved")
        assert len(reply_on(client).body) == len(FILM_START) + PACED + MIB


def test_slow_peers_are_told_why_and_idle_ones_are_hung_up_on(proxy, site, certificate):
    proxy.reset("limits.peer_timeout = 1")
    trickle = Flood.of("text/html", b"heron ", pause=0.05)
    with contextlib.ExitStack() as stack:
        secure = stack.enter_context(Site(tls=certificate[1]))
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        starts = [
            head(f"http://127.0.0.1:{silent.getsockname()[1]}/"),
            head(site.url + "/", "POST", "Content-Length: 9") + b"a",
            b"GET / HT",
        ]
        unanswered, upload, idle = (stack.enter_context(connect(proxy.port, start)) for start in starts)
        reply = proxy.fetch(secure.handle("/", trickle))
        assert reply.blocked == "too-slow" and "heron" not in reply.text
        assert "origin did not send" in reply_on(unanswered).headers["Plainview-Reason"]
        assert "client did not send" in reply_on(upload).headers["Plainview-Reason"]
        assert is_hung_up(idle) and not site.received
    eventually(lambda: trickle.ended)


def test_the_largest_body_makes_room(proxy, site):
    proxy.reset("limits.buffer_mb = 4")
    upload = head(site.url + "/", "POST", f"Content-Length: {9 * MIB}") + bytes(3 * MIB + MIB // 2)
    with connect(proxy.port, upload) as largest, connect(proxy.port, upload[: MIB + MIB // 2]):
        assert reply_on(largest).blocked == "overloaded"
        assert proxy.fetch(site.serve("/", "Opening hours")).status == 200


def test_nothing_leaves_while_the_log_cannot_be_written(proxy, site):
    proxy.reset('mode = "action"\ntrust.medium = ["127.0.0.1:*"]')
    url, head_file = site.serve("/", "saved"), proxy.state_dir / "audit.head"
    aside = head_file.rename(head_file.with_suffix(".aside"))
    head_file.mkdir()
    refused = [proxy.fetch(url, "POST", b"colour=blue", FORM), proxy.fetch(url)]
    head_file.rmdir()
    aside.rename(head_file)
    assert [reply.blocked for reply in refused] == ["audit-failed"] * 2 and not site.received
    assert proxy.fetch(url).status == 200 and proxy.audit("log-resumed")[0]["missed"] >= 2


def test_the_longest_idle_connection_makes_room(proxy, site):
    proxy.reset("limits.connections = 2")
    with connect(proxy.port) as first, connect(proxy.port) as second:
        url = site.serve("/", "Opening hours")
        assert proxy.fetch(url).status == 200
        assert is_hung_up(first)
        second.sendall(head(url))
        assert reply_on(second).status == 200


def test_an_origin_that_was_down_is_dialled_again_on_the_same_connection(proxy):
    proxy.reset("")
    with socket.socket() as origin, contextlib.closing(http.client.HTTPConnection("127.0.0.1", proxy.port)) as client:
        origin.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{origin.getsockname()[1]}/"
        assert ask(client, "GET", url).status == 502
        origin.listen()
        origin.settimeout(10)
        client.request("GET", url)
        with origin.accept()[0] as accepted:
            accepted.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
            assert client.getresponse().status == 204
