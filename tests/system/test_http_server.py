"""Slow clients can't use up the small servers."""

import contextlib
import socket
from urllib.request import ProxyHandler, build_opener

from starlette.responses import Response
from support.raw import connect, is_hung_up

from plainview.system.http_server import HttpServer


def test_the_oldest_connection_makes_room(monkeypatch):
    monkeypatch.setattr("plainview.system.http_server.MAX_CONNECTIONS", 2)
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    with HttpServer(Response(b"ok"), listener, {}).in_background(), contextlib.ExitStack() as stack:
        oldest, _ = (stack.enter_context(connect(port, b"GET / HTTP/1.1\r\n")) for _ in range(2))
        assert build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/").read() == b"ok"
        oldest.settimeout(5)
        assert is_hung_up(oldest)
