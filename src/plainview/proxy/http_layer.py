"""The changes to mitmproxy's HTTP layer that its hooks can't make.

Stock mitmproxy decides whether to stream before it has seen a byte of the body, can't replace a response that is still
arriving, filters a stream only synchronously, and quotes the origin in its error pages.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

from mitmproxy.net.http.validate import validate_headers
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.layers.http import (
    DropStream,
    ErrorCode,
    RequestData,
    RequestEndOfMessage,
    RequestHeaders,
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
from plainview.proxy import http1_layer
from plainview.proxy.block_page import failure_page
from plainview.proxy.dispatch import with_hooks_inline
from plainview.proxy.exchange import Exchange

MAX_REQUEST_BYTES = 128 << 20
# What the objects of one exchange take, and of one piece of a body.
_EXCHANGE_BYTES = 16 << 10
_PIECE_BYTES = 48
_RELEASED_BYTES = 64 << 10
_SLICE_BYTES = 256 << 10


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


@dataclass(eq=False)
class _Nudge(commands.Command):
    """Stands in the place of the command that an event must answer to find its way to a stream."""


@dataclass
class SliceSentHook(commands.StartHook):
    """Part of a large response has been sent, and other requests may have a turn."""

    exchange: Exchange


@dataclass
class GiveUp(events.CommandCompleted):
    """Stop waiting for a body, and refuse."""

    command: _Nudge
    reply: Decision


def too_large(what: str, limit: int) -> Decision:
    return refusal("too-large", f"The {what} is larger than the {limit >> 20} MiB that plainview can inspect.")


class InspectedStream(layers.HttpStream):
    _uploaded = 0
    _waiting: tuple[str | None, float] = None, 0

    @property
    def exchange(self) -> Exchange:
        exchange = Exchange.of(self.flow)
        assert exchange
        return exchange

    @property
    def has_exchange(self) -> bool:
        return hasattr(self, "flow") and Exchange.of(self.flow) is not None

    @property
    def is_in_hook(self) -> bool:
        layer = self.child_layer or self
        return layer._paused is not None and isinstance(layer._paused.command, commands.StartHook)

    @property
    def awaited(self) -> Literal["request", "response"] | None:
        """What has to arrive whole before the exchange can go on."""
        if self._paused:
            return None
        if self.client_state == self.state_consume_request_body:
            return "request"
        gathering = (self.state_wait_for_response_headers, self.state_consume_response_body)
        return "response" if self.client_state == self.state_done and self.server_state in gathering else None

    @property
    def size(self) -> int:
        size = _EXCHANGE_BYTES + len(self.flow.request.data.path) + self.exchange.kept
        for message in filter(None, (self.flow.request, self.flow.response)):
            size += len(message.raw_content or b"") + sum(
                len(name) + len(text) for name, text in message.headers.fields
            )
        buffers = (self.request_body_buf, self.response_body_buf)
        return size + sum(len(buffer) + _PIECE_BYTES * len(buffer._chunks) for buffer in buffers)

    def waited(self, now: float) -> float:
        """Seconds since the first call that found the same thing awaited."""
        if (awaited := self.awaited) != self._waiting[0]:
            self._waiting = awaited, now
        return now - self._waiting[1] if awaited else 0

    def giving_up(self, decision: Decision) -> GiveUp:
        """The event to give to the connection's handler. It reaches this stream, through any tunnel."""
        nudge = _Nudge()
        for parent, child in pairwise(self.context.layers):
            if isinstance(parent, layers.HttpLayer):
                parent.command_sources[nudge] = child
        return GiveUp(nudge, decision)

    def release(self) -> None:
        """An exchange is part of reference cycles, and the collector counts objects, not bytes."""
        request, response = self.flow.request, self.flow.response
        self.request_body_buf.clear()
        self.response_body_buf.clear()
        if len(request.raw_content or b"") > _RELEASED_BYTES:
            request.raw_content, self.exchange.searched = b"", None
            self.exchange.request = replace(self.exchange.request, body=b"")
        if response and len(response.raw_content or b"") > _RELEASED_BYTES and not self.exchange.parent:
            response.raw_content = b""
        if self.exchange.kept:
            self.exchange.filters.clear()

    def handle_event(self, event: events.Event) -> CommandGenerator[None]:
        """mitmproxy queues events while a hook runs, but a hook that holds a request must know at once."""
        if isinstance(event, RequestProtocolError) and self.has_exchange:
            self.exchange.abandoned = True
        elif isinstance(event, GiveUp) and self.has_exchange:
            if not self.awaited:
                return _nothing()
            self.exchange.refuse(event.reply)
            self.release()
            event = (RequestData if self.awaited == "request" else ResponseData)(self.stream_id, b"")
            self._uploaded, self.server_state = MAX_REQUEST_BYTES + 1, self.state_consume_response_body
        return super().handle_event(event)

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        return with_hooks_inline(super()._handle_event(event))

    def send_response(self, already_streamed: bool = False) -> CommandGenerator[None]:
        """Encrypting a large body in one go would hold up every other request."""
        for command in super().send_response(already_streamed):
            event = command.event if isinstance(command, SendHttp) else None
            if not isinstance(event, ResponseData) or len(event.data) <= _SLICE_BYTES or self.exchange.parent:
                yield command
                continue
            for start in range(0, len(event.data), _SLICE_BYTES):
                if start:
                    yield SliceSentHook(self.exchange)
                yield SendHttp(
                    ResponseData(self.stream_id, event.data[start : start + _SLICE_BYTES]), self.context.client
                )

    def flow_done(self) -> CommandGenerator[None]:
        yield from super().flow_done()
        self.release()

    def state_consume_request_body(self, event: events.Event) -> CommandGenerator[None]:
        if isinstance(event, RequestData):
            self._uploaded += len(event.data)
            if self._uploaded > MAX_REQUEST_BYTES:
                yield from self._answer_upload()
                return
            if self.flow.response:  # Refused: read on, since many clients listen only once they have sent it all.
                return
        yield from super().state_consume_request_body(event)

    def state_wait_for_response_headers(self, event: ResponseHeaders) -> CommandGenerator[None]:
        self.flow.response = event.response
        try:
            validate_headers(event.response)
        except ValueError:
            yield from self._fail("The origin sent malformed headers.")
            return
        if event.response.headers.get("transfer-encoding", "chunked").lower() in ("chunked", "identity"):
            self.server_state = self.state_consume_response_body
        else:  # mitmproxy passes such a body on as it is, and a client might inflate it.
            yield from self._fail("The origin used a transfer coding other than chunked.")

    def state_consume_response_body(self, event: events.Event) -> CommandGenerator[None]:
        exchange = self.exchange
        complete = isinstance(event, ResponseEndOfMessage)
        if isinstance(event, ResponseData):
            self.response_body_buf += event.data
        if exchange.route is Route.UNDECIDED and not exchange.answered:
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
            if exchange:
                self.release()
        elif event.code is ErrorCode.RESPONSE_TOO_LARGE:
            exchange.refuse(refusal("too-large", http1_layer.LONG_HEAD))
            yield from self._answer_early(hang_up=False)
        elif event.message == http1_layer.STALE and self._may_be_sent_again():
            if (yield from self.make_server_connection()):
                yield SendHttp(RequestHeaders(self.stream_id, self.flow.request, True), self.context.server)
                yield SendHttp(RequestEndOfMessage(self.stream_id), self.context.server)
        elif event.code is ErrorCode.CONNECT_FAILED:
            yield from self._fail(_connect_failure(event.message), hang_up=False)
        else:
            yield from self._fail("The origin closed the connection, or did not answer in HTTP.", hang_up=False)

    def _may_be_sent_again(self) -> bool:
        """A browser would try again on another connection, but it can't tell our 502 from the origin's."""
        exchange = self.exchange
        is_read = exchange.request.method in ("GET", "HEAD") and not (exchange.request.body or exchange.once)
        return is_read and not (exchange.answered or exchange.abandoned)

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
        if not self.exchange.answered:
            self.exchange.failure = reason
            self.exchange.answer(failure_page(self.exchange.request, reason))
        yield from self._answer_early(hang_up=hang_up)

    def _answer_upload(self) -> CommandGenerator[None]:
        """Answer a request that may never end, and ignore the rest of it."""
        self.request_body_buf.clear()
        self.flow.request.raw_content = b""  # A recording leaves out a request that has none, as never judged.
        if not self.flow.response:
            self.exchange.refuse(too_large("request", MAX_REQUEST_BYTES))
        yield from self.send_response()
        if self.client_state != self.state_errored:
            yield SendHttp(ResponseEndOfMessage(self.stream_id), self.context.client)
        self.client_state = self.server_state = self.state_errored
        self.flow.live = False
        yield DropStream(self.stream_id)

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


def _nothing() -> CommandGenerator[None]:
    yield from ()


def _connect_failure(message: str) -> str:
    if message.startswith("Certificate verify failed"):
        return f"{message}. If the origin's certificate comes from a private CA, name that CA with --upstream-ca."
    return "The TLS handshake with the origin failed." if "TLS" in message else "The origin accepted no connection."


def install() -> None:
    """The HTTP layer looks this name up each time that it needs one."""
    module: Any = layers
    module.HttpStream = InspectedStream
    http1_layer.install()
