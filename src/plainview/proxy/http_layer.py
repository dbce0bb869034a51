"""The changes to mitmproxy's HTTP layer that its hooks can't make.

Stock mitmproxy decides whether to stream before it has seen a byte of the body, can't replace a response that is still
arriving, filters a stream only synchronously, and quotes the origin in its error pages.
"""

from dataclasses import dataclass
from typing import Any

from mitmproxy.net.http.validate import validate_headers
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.layers.http import (
    ErrorCode,
    RequestData,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseHeaders,
    ResponseProtocolError,
    SendHttp,
)

from plainview.content.limits import MAX_BODY_BYTES
from plainview.content.routing import Route, route
from plainview.content.streams import is_json_lines
from plainview.policy.decision import Decision, refusal
from plainview.proxy.block_page import failure_page
from plainview.proxy.exchange import Exchange

MAX_REQUEST_BYTES = 128 << 20
# mitmproxy reads on while a hook runs, so this much of a held download may pile up.
MAX_WAITING_BYTES = 128 << 20


@dataclass
class Chunk:
    exchange: Exchange
    data: bytes
    last: bool


@dataclass
class ResponseRoutedHook(commands.StartHook):
    """Enough of a response has arrived to know its route."""

    exchange: Exchange


@dataclass
class ResponseChunkHook(commands.StartHook):
    """Part of a filtered stream is about to be sent; the handler may replace `chunk.data`."""

    chunk: Chunk


def too_large(what: str, limit: int) -> Decision:
    return refusal("too-large", f"The {what} is larger than the {limit >> 20} MiB that plainview can inspect.")


class InspectedStream(layers.HttpStream):
    _waiting_bytes = 0

    @property
    def exchange(self) -> Exchange:
        exchange = Exchange.of(self.flow)
        assert exchange
        return exchange

    def handle_event(self, event: events.Event) -> CommandGenerator[None]:
        """mitmproxy queues events while a hook runs, but a hook that holds a request must know at once."""
        if isinstance(event, RequestProtocolError) and hasattr(self, "flow") and (exchange := Exchange.of(self.flow)):
            exchange.abandoned = True
        elif isinstance(event, ResponseData) and (
            self._waiting_bytes > MAX_WAITING_BYTES or not self.exchange.streaming
        ):
            self._waiting_bytes += len(event.data)
            if self._waiting_bytes > MAX_WAITING_BYTES:
                self.exchange.abandoned = True
                event = ResponseProtocolError(self.stream_id, "too large to keep waiting", ErrorCode.KILL)
        return super().handle_event(event)

    def state_consume_request_body(self, event: events.Event) -> CommandGenerator[None]:
        if isinstance(event, RequestData):
            if not self.flow.response and len(self.request_body_buf) + len(event.data) > MAX_REQUEST_BYTES:
                self.exchange.refuse(too_large("request", MAX_REQUEST_BYTES))
            if self.flow.response:  # Refused: read on, so that the client gets to hear why, but keep nothing.
                self.request_body_buf.clear()
                return
        yield from super().state_consume_request_body(event)

    def state_wait_for_response_headers(self, event: ResponseHeaders) -> CommandGenerator[None]:
        self.flow.response = event.response
        try:
            validate_headers(event.response)
        except ValueError:
            yield from self._fail("The origin sent malformed headers.")
        else:
            self.server_state = self.state_consume_response_body

    def state_consume_response_body(self, event: events.Event) -> CommandGenerator[None]:
        exchange = self.exchange
        complete = isinstance(event, ResponseEndOfMessage)
        if isinstance(event, ResponseData):
            self.response_body_buf += event.data
        if exchange.route is Route.UNDECIDED:
            yield from self._route(complete)
        if not exchange.answered and not exchange.streaming and len(self.response_body_buf) > MAX_BODY_BYTES:
            exchange.refuse(too_large("response", MAX_BODY_BYTES))
        if exchange.answered:
            yield from self._answer_early(hang_up=not complete)
        elif exchange.streaming:
            yield from self._start_streaming(event)
        elif complete:
            yield from super().state_consume_response_body(event)

    def state_stream_response_body(self, event: events.Event) -> CommandGenerator[None]:
        exchange = self.exchange
        last = isinstance(event, ResponseEndOfMessage)
        if exchange.filters and (last or isinstance(event, ResponseData)):
            chunk = Chunk(exchange, event.data if isinstance(event, ResponseData) else b"", last)
            yield ResponseChunkHook(chunk)
            if exchange.refused:
                yield from self._cut_off()
                return
            if chunk.data:
                yield SendHttp(ResponseData(self.stream_id, chunk.data), self.context.client)
            if not last:
                return
        if last or isinstance(event, ResponseData):  # Trailers are text that nothing has scanned.
            yield from super().state_stream_response_body(event)

    def handle_protocol_error(self, event: RequestProtocolError | ResponseProtocolError) -> CommandGenerator[None]:
        exchange = Exchange.of(self.flow)
        waiting = self.client_state == self.state_done and self.server_state != self.state_done
        if not (isinstance(event, ResponseProtocolError) and waiting and exchange and not exchange.streaming):
            yield from super().handle_protocol_error(event)
        elif event.code is ErrorCode.CONNECT_FAILED:
            yield from self._fail(_connect_failure(event.message), hang_up=False)
        else:
            yield from self._fail("The origin closed the connection, or did not answer in HTTP.", hang_up=False)

    def _route(self, complete: bool) -> CommandGenerator[None]:
        self.exchange.route = route_of(self.exchange, bytes(self.response_body_buf), complete)
        if self.exchange.route is not Route.UNDECIDED:
            yield ResponseRoutedHook(self.exchange)

    def _start_streaming(self, event: events.Event) -> CommandGenerator[None]:
        held = bytes(self.response_body_buf)
        self.response_body_buf.clear()
        yield SendHttp(ResponseHeaders(self.stream_id, self.exchange.response), self.context.client)
        self.server_state = self.state_stream_response_body
        if held:
            yield from self.server_state(ResponseData(self.stream_id, held))
        if isinstance(event, ResponseEndOfMessage):
            yield from self.server_state(event)

    def _fail(self, reason: str, *, hang_up: bool = True) -> CommandGenerator[None]:
        self.exchange.failure = reason
        self.exchange.answer(failure_page(self.exchange.request, reason))
        yield from self._answer_early(hang_up=hang_up)

    def _answer_early(self, *, hang_up: bool) -> CommandGenerator[None]:
        """Send plainview's own response, and ignore whatever the origin still sends."""
        self.response_body_buf.clear()
        if hang_up:
            yield SendHttp(RequestProtocolError(self.stream_id, "refused", ErrorCode.CANCEL), self.context.server)
        yield from self.send_response()
        self.client_state = self.server_state = self.state_errored

    def _cut_off(self) -> CommandGenerator[None]:
        yield SendHttp(RequestProtocolError(self.stream_id, "refused", ErrorCode.CANCEL), self.context.server)
        yield from super().handle_protocol_error(ResponseProtocolError(self.stream_id, "refused", ErrorCode.KILL))
        self.client_state = self.state_errored


class InformationalSkippingClient(layers.Http1Client):
    """Stock mitmproxy takes 103 Early Hints from an HTTP/1 origin for the final response, and the page never comes."""

    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        while _is_informational(bytes(self.buf)[:12]):
            if not self.buf.maybe_extract_lines():
                break
        yield from super().read_headers(event)


def route_of(exchange: Exchange, first_bytes: bytes, complete: bool) -> Route:
    headers, destination = exchange.response.headers, exchange.request.destination
    content_type = headers.get("content-type", "")
    if (complete and not first_bytes) or (exchange.parent and destination == "resource"):
        return Route.CLEAN  # Nothing to stream, or a style sheet that the proxy itself is waiting for.
    if exchange.model:
        return Route.PASS
    if is_json_lines(content_type) and "content-length" not in headers:
        return Route.EVENTS
    coding, images = headers.get("content-encoding", ""), exchange.policy.content.images
    return route(content_type, coding, destination, first_bytes, complete, images=images)


def _is_informational(start: bytes) -> bool:
    return start.startswith(b"HTTP/1.") and start[8:10] == b" 1" and start[9:] != b"101"


def _connect_failure(message: str) -> str:
    if message.startswith("Certificate verify failed"):
        return f"{message}. If the origin's certificate comes from a private CA, name that CA with --upstream-ca."
    return "The TLS handshake with the origin failed." if "TLS" in message else "The origin accepted no connection."


def install() -> None:
    """The HTTP layer looks these names up each time that it needs one."""
    module: Any = layers
    module.HttpStream = InspectedStream
    module.Http1Client = InformationalSkippingClient
