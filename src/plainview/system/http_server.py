"""Serves plainview's own small web applications: the console, the gateway's ports and the diagnostics' sites."""

import asyncio
import contextlib
import json
import socket
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from typing import cast, override

import uvicorn
from starlette.responses import JSONResponse
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 64


class JsonResponse(JSONResponse):
    @override
    def render(self, content: object) -> bytes:
        """In ASCII, since a page's text may hold half a surrogate pair, which UTF-8 can't carry."""
        return json.dumps(content).encode() + b"\n"


class HttpServer(uvicorn.Server):
    """Serves `app` on a socket that is already listening, with `headers` on every response."""

    def __init__(
        self, app: ASGIApp, listener: socket.socket, headers: Mapping[str, str], tls: ssl.SSLContext | None = None
    ) -> None:
        self._listener = listener
        self.accepted = 0
        server = self

        class Connection(H11Protocol):
            @override
            def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
                """The oldest connection makes room for a new one, so that slow clients can't keep out a probe."""
                super().connection_made(transport)
                self.opened = time.monotonic()
                server.accepted += 1
                by_age = sorted(cast(set[Connection], self.connections), key=lambda connection: connection.opened)
                for oldest in by_age[:-MAX_CONNECTIONS]:
                    oldest.transport.abort()

        config = uvicorn.Config(
            app,
            http=Connection,
            loop="asyncio",
            ws="none",
            lifespan="off",
            # What a caller changes is in the audit log.
            log_config=None,
            log_level="critical",
            proxy_headers=False,
            server_header=False,
            headers=list(headers.items()),
            ssl_context_factory=(lambda *_: tls) if tls else None,
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)

    def serve_forever(self) -> None:
        self.run([self._listener])

    @contextlib.contextmanager
    def in_background(self) -> Iterator[None]:
        """Serve from another thread until the block ends, then close the socket."""
        thread = threading.Thread(target=self.serve_forever, daemon=True)
        with self._listener:
            thread.start()
            try:
                yield
            finally:
                self.should_exit = True
                thread.join()
