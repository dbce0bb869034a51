"""The changes to mitmproxy's HTTP/1 connections.

Stock mitmproxy takes a head of any size, takes 103 Early Hints for the final response, and never ends a message that
has trailers.
"""

from copy import copy
from dataclasses import replace
from typing import Any

import h11
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.layers.http import ErrorCode, RequestHeaders, ResponseProtocolError, _http1

# Chromium's own limit for the head of a response.
MAX_HEAD_BYTES = 256 << 10
LONG_HEAD = f"The head is larger than the limit of {MAX_HEAD_BYTES >> 10} KiB."
STALE = "The origin closed a connection that had been used before."


class OriginClient(layers.Http1Client):
    _requests = 0

    def send(self, event: layers.HttpEvent) -> CommandGenerator[None]:
        yield from super().send(event)
        if isinstance(event, RequestHeaders):
            self._requests += 1
            if event.request.is_http2:  # Else mitmproxy closes the connection after it; see `reuse`.
                self.request = copy(event.request)
                self.request.data = replace(event.request.data, http_version=b"HTTP/1.1")

    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        if isinstance(event, events.ConnectionClosed) and self.stream_id and self._requests > 1 and not self.buf:
            yield commands.CloseConnection(self.conn)
            yield layers.ReceiveHttp(ResponseProtocolError(self.stream_id, STALE, ErrorCode.GENERIC_SERVER_ERROR))
            return
        while _is_informational(bytes(self.buf)[:12]):
            if not self.buf.maybe_extract_lines():
                break
        if self.stream_id is not None and _has_long_head(self):
            self.state = self.done
            yield commands.CloseConnection(self.conn)
            yield layers.ReceiveHttp(ResponseProtocolError(self.stream_id, LONG_HEAD, ErrorCode.RESPONSE_TOO_LARGE))
        else:
            yield from super().read_headers(event)


class BoundedServer(layers.Http1Server):
    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        return self._refuse_head() if _has_long_head(self) else super().read_headers(event)

    def _refuse_head(self) -> CommandGenerator[None]:
        self.state = self.done
        yield commands.SendData(self.conn, _http1.make_error_response(431, LONG_HEAD))
        yield commands.CloseConnection(self.conn)


class _ChunkedReader(_http1.ChunkedReader):
    def __call__(self, buf: Any) -> h11.Data | h11.EndOfMessage | None:
        """Trailers are dropped, since nothing has read them."""
        event = super().__call__(buf)
        return h11.EndOfMessage() if isinstance(event, h11.EndOfMessage) else event


def _has_long_head(connection: layers.Http1Connection) -> bool:
    if len(connection.buf) <= MAX_HEAD_BYTES:
        return False
    start = bytes(connection.buf)[:MAX_HEAD_BYTES]
    return b"\n\r\n" not in start and b"\n\n" not in start


def _is_informational(start: bytes) -> bool:
    return start.startswith(b"HTTP/1.") and start[8:10] == b" 1" and start[9:] != b"101"


def install() -> None:
    module: Any = layers
    module.Http1Client, module.Http1Server, module._http1.ChunkedReader = OriginClient, BoundedServer, _ChunkedReader
