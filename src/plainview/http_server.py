"""What the console's and the gateway's small HTTP servers share."""

import contextlib
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

MAX_CONNECTIONS = 64


class QuietHandler(BaseHTTPRequestHandler):
    timeout = 10

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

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
