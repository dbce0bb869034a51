"""The changes to mitmproxy's HTTP/1 connections.

Stock mitmproxy takes a head of any size, takes 103 Early Hints for the final response, and never ends a message that
has trailers.
"""

import re
from typing import Any, Literal, override

import h11
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.layers.http import ErrorCode, RequestHeaders, ResponseProtocolError, _http1

# Chromium's own limit for the head of a response.
MAX_HEAD_BYTES = 256 << 10
LONG_HEAD = f"The head is larger than the limit of {MAX_HEAD_BYTES >> 10} KiB."
STALE = "The origin closed a connection that had been used before."

_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,20})[ \t]*(?:;.*)?")
# A blank line, or an informational response.
_SKIPPED = re.compile(rb"\r?\n|HTTP/1\.. +1(?!01)\d\d", re.IGNORECASE)


class OriginClient(layers.Http1Client):
    # It has been used or has lain idle, so the origin may be closing it.
    may_be_stale = False
    _requests = 0

    @override
    def send(self, event: layers.HttpEvent) -> CommandGenerator[None]:
        yield from super().send(event)
        if isinstance(event, RequestHeaders):
            self._requests += 1
            self.may_be_stale |= self._requests > 1

    @override
    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        if isinstance(event, events.ConnectionClosed) and self.stream_id and self.may_be_stale and not self.buf:
            yield commands.CloseConnection(self.conn)
            yield layers.ReceiveHttp(ResponseProtocolError(self.stream_id, STALE, ErrorCode.GENERIC_SERVER_ERROR))
            return
        while _SKIPPED.match(bytes(self.buf)[:16]):
            if self.buf.maybe_extract_lines() is None:
                break
        if self.stream_id is not None and _has_long_head(self):
            self.state = self.done
            yield commands.CloseConnection(self.conn)
            yield layers.ReceiveHttp(ResponseProtocolError(self.stream_id, LONG_HEAD, ErrorCode.RESPONSE_TOO_LARGE))
        else:
            yield from super().read_headers(event)

    @override
    def read_body(self, event: events.Event) -> CommandGenerator[None]:
        if isinstance(self.body_reader, ChunkedReader):
            self.body_reader = _LenientChunks()  # type: ignore[assignment]
        yield from super().read_body(event)
        # mitmproxy goes by the headers, which cleaning has given a length. Five half-open sockets stall an origin.
        if isinstance(event, events.ConnectionClosed) and self.state == self.read_headers:
            yield commands.CloseConnection(self.conn)


class _LenientChunks:
    """Reads an origin's chunks as Chromium does: a line may end in a bare LF. Trailers are dropped."""

    def __init__(self) -> None:
        self._missing = 0
        self._next_line: Literal["size", "blank", "trailer"] = "size"

    def __call__(self, buf: Any) -> h11.Data | h11.EndOfMessage | None:
        while not self._missing:
            if (line := _next_line(buf)) is None:
                return None
            if self._next_line == "trailer":
                if not line:
                    return h11.EndOfMessage()
            elif self._next_line == "blank" and not line:
                self._next_line = "size"
            elif self._next_line == "size" and (size := _CHUNK_SIZE.fullmatch(line)):
                self._missing = int(size[1], 16)
                self._next_line = "blank" if self._missing else "trailer"
            else:
                raise h11.RemoteProtocolError("malformed chunk")
        if data := buf.maybe_extract_at_most(self._missing):
            self._missing -= len(data)
        return h11.Data(data) if data else None

    def read_eof(self) -> h11.EndOfMessage:
        raise h11.RemoteProtocolError("the last chunk is missing")


class BoundedServer(layers.Http1Server):
    @override
    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        return self._refuse_head() if _has_long_head(self) else super().read_headers(event)

    def _refuse_head(self) -> CommandGenerator[None]:
        self.state = self.done
        yield commands.SendData(self.conn, _http1.make_error_response(431, LONG_HEAD))
        yield commands.CloseConnection(self.conn)


class ChunkedReader(_http1.ChunkedReader):
    @override
    def __call__(self, buf: Any) -> h11.Data | h11.EndOfMessage | None:
        """A request's trailers are dropped, since nothing has read them."""
        event = super().__call__(buf)
        return h11.EndOfMessage() if isinstance(event, h11.EndOfMessage) else event


def _next_line(buf: Any) -> bytes | None:
    end = buf._data.find(b"\n")
    return bytes(buf.maybe_extract_at_most(end + 1)).rstrip(b"\r\n") if end >= 0 else None


def _has_long_head(connection: layers.Http1Connection) -> bool:
    if len(connection.buf) <= MAX_HEAD_BYTES:
        return False
    start = bytes(connection.buf)[:MAX_HEAD_BYTES]
    return b"\n\r\n" not in start and b"\n\n" not in start
