"""An HTTP/2 client, and an origin that speaks only HTTP/1."""

import contextlib
import socket
import ssl

import pytest
from h2.connection import H2Connection
from h2.events import DataReceived, StreamEnded
from support.proxy import running_proxy
from support.site import Site

POLICY = 'mode = "action"\ntrust.high = ["127.0.0.1:*"]'


@pytest.fixture(scope="module")
def proxy(certificate):
    with running_proxy("127.0.0.1:*", policy=POLICY, upstream_ca=certificate[0]) as proxy:
        yield proxy


@pytest.fixture
def site(certificate):
    with Site(tls=certificate[1]) as site:
        yield site


@pytest.fixture
def ask(proxy, site):
    """Sends requests for all the paths at once, on one connection, and returns the bodies."""
    context, connection = ssl.create_default_context(cafile=proxy.ca), H2Connection()
    context.set_alpn_protocols(["h2"])
    connection.initiate_connection()

    def ask(*paths, body=b""):
        bodies = {}
        for path in paths:
            stream = connection.get_next_available_stream_id()
            head = {":method": "POST" if body else "GET", ":scheme": "https", ":authority": f"127.0.0.1:{site.port}"}
            connection.send_headers(stream, [*head.items(), (":path", path)], end_stream=not body)
            if body:
                connection.send_data(stream, body, end_stream=True)
            bodies[stream] = b""
        waiting = set(bodies)
        while waiting:
            tunnel.sendall(connection.data_to_send())
            data = tunnel.recv(65536)
            assert data
            for event in connection.receive_data(data):
                if isinstance(event, DataReceived):
                    bodies[event.stream_id] += event.data
                elif isinstance(event, StreamEnded):
                    waiting.remove(event.stream_id)
        return list(bodies.values())

    with socket.create_connection(("127.0.0.1", proxy.port), timeout=30) as raw:
        raw.sendall(f"CONNECT 127.0.0.1:{site.port} HTTP/1.1\r\n\r\n".encode())
        raw.recv(4096)
        with contextlib.closing(context.wrap_socket(raw, server_hostname="127.0.0.1")) as tunnel:
            yield ask


@pytest.mark.parametrize("closes", [False, True], ids=["keep-alive", "close"])
def test_each_of_many_requests_gets_its_own_answer(site, ask, closes):
    scripts = {f"/{number}.js": b"let n = %d;" % number for number in range(30)}
    for path, body in scripts.items():
        site.serve(path, body, {"Connection": "close" if closes else None})
    assert ask(*scripts) == ask(*scripts) == list(scripts.values())
    assert site.connections == 60 if closes else site.connections <= 6


def test_a_body_without_a_length_can_not_pass_for_a_request(site, ask):
    body = b'{"note": "GET /second HTTP/1.1"}'
    site.serve("/notes.js", b"let saved;")
    assert ask("/notes.js", body=body) == [b"let saved;"]
    assert [request.body for request in site.received] == [body]


@pytest.mark.parametrize(("body", "times"), [(b"", 2), (b'{"note": 1}', 1)], ids=["read", "action"])
def test_only_a_read_is_sent_again_when_a_used_connection_closes(site, ask, body, times):
    """An origin may close an idle connection just as a request leaves on it."""

    def hang_up_once(handler):
        handler.close_connection = True
        site.serve("/late.js", b"let late;")

    site.serve("/first.js", b"let first;")
    site.handle("/late.js", hang_up_once)
    ask("/first.js")
    assert (ask("/late.js", body=body) == [b"let late;"]) == (times == 2)
    assert site.targets.count("/late.js") == times
