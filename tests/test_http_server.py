"""Slow clients can't use up the small servers."""

import contextlib
import socket
from urllib.request import ProxyHandler, build_opener

from support.raw import connect, is_hung_up

from plainview.gateway.web import Reply, serving


def test_the_oldest_connection_makes_room(monkeypatch):
    monkeypatch.setattr("plainview.http_server.MAX_CONNECTIONS", 2)
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    with serving(listener, lambda _: Reply(200, b"ok")), contextlib.ExitStack() as stack:
        oldest, _ = (stack.enter_context(connect(port, b"GET / HTTP/1.1\r\n")) for _ in range(2))
        assert build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/").read() == b"ok"
        oldest.settimeout(5)
        assert is_hung_up(oldest)
