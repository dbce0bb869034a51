"""What the console's and the gateway's small HTTP servers share."""

import contextlib
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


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
