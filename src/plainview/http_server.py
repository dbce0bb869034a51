"""What plainview's own small HTTP servers share."""

import contextlib
import socket
import threading
from collections.abc import Iterator, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

MAX_CONNECTIONS = 64
_POLL_SECONDS = 0.1


class QuietHandler(BaseHTTPRequestHandler):
    timeout = 10

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def reply(self, status: int, media_type: str, body: bytes, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Type": media_type, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """What a caller changes is in the audit log."""


class ListeningServer(ThreadingHTTPServer):
    """Serves on a socket that is already listening."""

    def __init__(self, listener: socket.socket, handler: type[QuietHandler]) -> None:
        super().__init__(listener.getsockname()[:2], handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self._open: dict[socket.socket, None] = {}

    def process_request(self, request: Any, client_address: Any) -> None:
        """The oldest connection makes room for a new one, so that slow clients can't keep out a health check."""
        self._open[request] = None
        for oldest in list(self._open)[:-MAX_CONNECTIONS]:
            with contextlib.suppress(OSError):
                oldest.shutdown(socket.SHUT_RDWR)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        self._open.pop(request, None)
        super().shutdown_request(request)


@contextlib.contextmanager
def in_background[Server: ListeningServer](server: Server) -> Iterator[Server]:
    """Serve from another thread until the block ends, then close the socket."""
    with server:
        threading.Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
