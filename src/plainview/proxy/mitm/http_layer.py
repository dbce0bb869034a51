"""The changes to mitmproxy's HTTP layer that its hooks can't make.

Stock mitmproxy decides whether to stream before it has seen a byte of the body, can't replace a response that is still
arriving, filters a stream only synchronously, and quotes the origin in its error pages.
"""

import contextlib
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal, override

from mitmproxy.connection import ConnectionState, Server
from mitmproxy.http import Headers, Response
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator, Layer
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.layers.http import (
    DropStream,
    ErrorCode,
    GetHttpConnection,
    HttpResponseHeadersHook,
    RequestData,
    RequestEndOfMessage,
    RequestHeaders,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseHeaders,
    ResponseProtocolError,
    ResponseTrailers,
    SendHttp,
)

from plainview.content.decode.flow import GATHER_SECONDS, route_response
from plainview.content.decode.media import media_type
from plainview.content.decode.readers import is_framed, reader_of
from plainview.content.decode.routing import Route
from plainview.content.limits import MAX_BODY_BYTES
from plainview.content.values import Document
from plainview.policy.decision import Decision, refusal
from plainview.proxy.exchange import Exchange
from plainview.proxy.mitm import http1_layer, tls_layer
from plainview.proxy.mitm.heads import MalformedHeadError, tidy_http2
from plainview.proxy.mitm.hooks import (
    Chunk,
    GiveUp,
    IssuerMissingHook,
    Nudge,
    ResponseChunkHook,
    ResponseRoutedHook,
    ResponseTrailersHook,
    SliceSentHook,
)

MAX_REQUEST_BYTES = 128 << 20
# What the objects of one exchange take, and of one piece of a body.
_EXCHANGE_BYTES = 16 << 10
_PIECE_BYTES = 48
_RELEASED_BYTES = 64 << 10
_SLICE_BYTES = 256 << 10
_JOINED_BYTES = 64 << 10
# A filter gets this much of a compressed stream at a time, since it may inflate a thousandfold.
_CODED_SLICE_BYTES = 8 << 10


def too_large(what: str, limit: int) -> Decision:
    return refusal("too-large", f"The {what} is larger than the {limit >> 20} MiB that plainview can inspect.")


class Deaf(Layer):
    @override
    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        return _nothing()


def no_origin(http: layers.HttpLayer) -> Server:
    """For a stream that has no connection to an origin, but may yet tell it to hang up."""
    http.connections[server := Server(address=None)] = Deaf(http.context.fork())
    return server


class InspectedStream(layers.HttpStream):
    # Off where other addons may keep flows.
    frees_bodies = True
    _uploaded = 0
    _has_gathered = False
    _next_routing = 0
    _filtered_bytes = _SLICE_BYTES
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

    @property
    def may_be_sent_again(self) -> bool:
        """A browser would try again on another connection, but it can't tell our 502 from the origin's."""
        exchange = self.exchange
        is_read = exchange.request.method in ("GET", "HEAD") and not (exchange.request.body or exchange.once)
        return is_read and not (exchange.answered or exchange.abandoned)

    @property
    def _http(self) -> layers.HttpLayer:
        http = self.context.layers[self.context.layers.index(self) - 1]
        assert isinstance(http, layers.HttpLayer)
        return http

    def waited(self, now: float) -> float:
        """Seconds since the first call that found the same thing awaited."""
        if (awaited := self.awaited) != self._waiting[0]:
            self._waiting = awaited, now
        return now - self._waiting[1] if awaited else 0

    def giving_up(self, decision: Decision) -> GiveUp:
        """The event to give to the connection's handler. It reaches this stream, through any tunnel."""
        nudge = Nudge()
        for parent, child in pairwise(self.context.layers):
            if isinstance(parent, layers.HttpLayer):
                parent.command_sources[nudge] = child
        return GiveUp(nudge, decision)

    def release(self) -> None:
        """An exchange is part of reference cycles, and the collector counts objects, not bytes."""
        request, response = self.flow.request, self.flow.response
        self.request_body_buf.clear()
        self.response_body_buf.clear()
        if self.exchange.kept:
            self.exchange.filters.clear()
        if not self.frees_bodies:
            return
        if len(request.raw_content or b"") > _RELEASED_BYTES:
            request.raw_content, self.exchange.searched = b"", None
            self.exchange.request = replace(self.exchange.request, body=b"")
        if response and len(response.raw_content or b"") > _RELEASED_BYTES and not self.exchange.parent:
            response.raw_content = b""

    @override
    def handle_event(self, event: events.Event) -> CommandGenerator[None]:
        """mitmproxy queues events while a hook runs, but a hook that holds a request must know at once."""
        if isinstance(event, RequestProtocolError) and self.has_exchange:
            self.exchange.abandoned = True
        elif isinstance(event, ResponseData) and self._paused_event_queue:
            # A filter makes a trip to a worker for each piece, and an origin may send each row as a chunk.
            waiting = self._paused_event_queue[-1]
            if isinstance(waiting, ResponseData) and len(waiting.data) < _JOINED_BYTES:
                waiting.data += event.data
                return _nothing()
        elif isinstance(event, events.Wakeup) and not self.child_layer:
            self._has_gathered = True
            if self.awaited != "response" or self.exchange.route is not Route.UNDECIDED:
                return _nothing()
            event = ResponseData(self.stream_id, b"")
        elif isinstance(event, GiveUp) and self.has_exchange:
            if not self.awaited:
                return _nothing()
            self.exchange.refuse(event.reply)
            self.release()
            event = (RequestData if self.awaited == "request" else ResponseData)(self.stream_id, b"")
            self._uploaded, self.server_state = MAX_REQUEST_BYTES + 1, self.state_consume_response_body
        return super().handle_event(event)

    @override
    def start_request_stream(self) -> CommandGenerator[None]:
        """Another addon may ask for this, which would send the request before it is judged."""
        self.client_state = self.state_consume_request_body
        yield from ()

    @override
    def make_server_connection(self) -> CommandGenerator[bool]:
        if self.exchange.fetched:
            yield from self._receive(self.exchange.fetched)
            return False
        connection, error = yield from self._dial()
        if error == tls_layer.NO_ISSUER:
            yield IssuerMissingHook(self.exchange)
            connection, error = yield from self._dial()
        if error:
            yield from self.handle_protocol_error(
                ResponseProtocolError(self.stream_id, error, ErrorCode.CONNECT_FAILED)
            )
            return False
        self.context.server = self.flow.server_conn = connection
        return True

    def _receive(self, response: Response) -> CommandGenerator[None]:
        """As if it came from the origin."""
        self.context.server = no_origin(self._http)
        body, response.raw_content = response.raw_content or b"", None
        yield from self.server_state(ResponseHeaders(self.stream_id, response))
        self.response_body_buf += body
        yield from self.server_state(ResponseEndOfMessage(self.stream_id))

    def _dial(self) -> CommandGenerator[tuple[Any, str | None]]:
        """mitmproxy would answer with the error of an earlier attempt, and never dial again."""
        http, request = self._http, self.flow.request
        for failed in [connection for connection in http.connections if connection.error]:
            if failed not in http.waiting_for_establishment:
                failed.error, failed.state = None, ConnectionState.CLOSED
        wanted = GetHttpConnection((request.host, request.port), request.scheme == "https", self.flow.server_conn.via)
        reply: tuple[Any, str | None] = yield wanted
        return reply

    @override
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

    @override
    def flow_done(self) -> CommandGenerator[None]:
        yield from super().flow_done()
        self.release()

    @override
    def state_consume_request_body(self, event: events.Event) -> CommandGenerator[None]:
        if isinstance(event, RequestData):
            self._uploaded += len(event.data)
            if self._uploaded > MAX_REQUEST_BYTES:
                yield from self._answer_upload()
                return
            if self.flow.response:  # Refused: read on, since many clients listen only once they have sent it all.
                return
        yield from super().state_consume_request_body(event)

    @override
    def state_wait_for_response_headers(self, event: ResponseHeaders) -> CommandGenerator[None]:
        self.flow.response = event.response
        try:
            if event.response.is_http2:
                tidy_http2(event.response.headers)
        except MalformedHeadError as error:
            yield from self._fail(str(error))
            return
        yield HttpResponseHeadersHook(self.flow)
        if not (yield from self.check_killed(True)):
            self.server_state = self.state_consume_response_body
            headers = event.response.headers
            is_open = not (event.end_stream or "content-length" in headers or event.response.status_code == 101)
            if is_open and not media_type(headers.get("content-type", "")).is_html:
                yield commands.RequestWakeup(GATHER_SECONDS)

    @override
    def state_consume_response_body(self, event: events.Event) -> CommandGenerator[None]:
        exchange = self.exchange
        complete = isinstance(event, ResponseEndOfMessage)
        if isinstance(event, ResponseData):
            self.response_body_buf += event.data
        elif isinstance(event, ResponseTrailers):
            yield from self._take_trailers(event.trailers)
        is_due = complete or len(self.response_body_buf) >= self._next_routing
        if exchange.route is Route.UNDECIDED and not exchange.answered and is_due:
            yield from self._route(complete)
        if not exchange.answered and not exchange.streaming and len(self.response_body_buf) > MAX_BODY_BYTES:
            exchange.refuse(too_large("response", MAX_BODY_BYTES))
        if exchange.answered:
            yield from self._answer_early(hang_up=not complete)
        elif exchange.streaming:
            yield from self._start_streaming(event)
        elif complete:
            yield from super().state_consume_response_body(event)

    @override
    def state_stream_response_body(self, event: events.Event) -> CommandGenerator[None]:
        exchange = self.exchange
        if isinstance(event, ResponseTrailers):
            yield from self._take_trailers(event.trailers)
            if exchange.refused:
                yield from self._cut_off()
            return
        last = isinstance(event, ResponseEndOfMessage)
        if exchange.filters:
            data = event.data if isinstance(event, ResponseData) else b""
            for start in range(0, len(data) or 1, self._filtered_bytes):
                chunk = Chunk(exchange, data[start : start + self._filtered_bytes], last)
                yield ResponseChunkHook(chunk)
                if exchange.refused:
                    yield from self._cut_off()
                    return
                if chunk.data:
                    yield SendHttp(ResponseData(self.stream_id, chunk.data), self.context.client)
            if not last:
                return
        yield from super().state_stream_response_body(event)

    @override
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
        elif event.message == http1_layer.STALE and self.may_be_sent_again:
            if (yield from self.make_server_connection()):
                yield SendHttp(RequestHeaders(self.stream_id, self.flow.request, True), self.context.server)
                yield SendHttp(RequestEndOfMessage(self.stream_id), self.context.server)
        else:
            yield from self._fail(_failure(event, exchange.unreachable_advice), hang_up=False)

    def _take_trailers(self, trailers: Headers) -> CommandGenerator[None]:
        """gRPC ends each call with them. mitmproxy can send them only over HTTP/2."""
        with contextlib.suppress(MalformedHeadError):
            tidy_http2(trailers)
            if self.flow.request.is_http2 and not self.exchange.answered:
                self.exchange.response.trailers = trailers
                yield ResponseTrailersHook(self.exchange)

    def _route(self, complete: bool) -> CommandGenerator[None]:
        arrived = bytes(self.response_body_buf)
        if len(arrived) > _SLICE_BYTES:  # Looking at all of it again after each chunk would take quadratic time.
            self._next_routing = min(len(arrived) * 5 // 4, MAX_BODY_BYTES + 1)
        self.exchange.route = route_of(self.exchange, arrived, complete, waited=self._has_gathered)
        if self.exchange.route is not Route.UNDECIDED:
            if "content-encoding" in self.exchange.response.headers:
                self._filtered_bytes = _CODED_SLICE_BYTES
            yield ResponseRoutedHook(self.exchange)

    def _start_streaming(self, event: events.Event) -> CommandGenerator[None]:
        held = bytes(self.response_body_buf)
        self.response_body_buf.clear()
        yield SendHttp(ResponseHeaders(self.stream_id, self.exchange.response), self.context.client)
        self.server_state = self.state_stream_response_body
        if held:
            yield from self.server_state(ResponseData(self.stream_id, held))
        if isinstance(event, ResponseEndOfMessage) and not self.exchange.refused:
            yield from self.server_state(event)

    def _fail(self, reason: str, *, hang_up: bool = True) -> CommandGenerator[None]:
        if not self.exchange.answered:
            self.exchange.fail(reason)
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


def route_of(exchange: Exchange, first_bytes: bytes, complete: bool, *, waited: bool = False) -> Route:
    """It also tells the exchange its reader."""
    request, headers = exchange.request, exchange.response.headers
    content_type, coding = headers.get("content-type", ""), headers.get("content-encoding", "")
    exchange.reader = reader_of(request.method, request.origin.scheme, request.headers)
    if request.destination == "data" and is_framed(media_type(content_type), coding, first_bytes):
        exchange.reader = "program" if exchange.reader == "client" else exchange.reader
    if (complete and not first_bytes) or exchange.bare or (exchange.parent and request.destination == "resource"):
        return Route.CLEAN  # Nothing to stream, or a certificate or style sheet that the proxy itself is waiting for.
    if exchange.model:
        return Route.PASS
    start = Document(first_bytes, content_type, coding, request.url, request.destination, reader=exchange.reader)
    length = int(declared) if (declared := headers.get("content-length", "")).isdecimal() else None
    settings = replace(exchange.settings, images=True) if exchange.content.images else exchange.settings
    return route_response(start, settings, length, complete=complete, waited=waited)


def _nothing() -> CommandGenerator[None]:
    yield from ()


def _failure(event: ResponseProtocolError, unreachable_advice: str) -> str:
    """mitmproxy's own messages quote the origin."""
    message = event.message
    if event.code is not ErrorCode.CONNECT_FAILED:
        own = message.removeprefix("Cannot parse HTTP response: ")
        is_own = own.startswith(MalformedHeadError.PREFIX)
        return own if is_own else "The origin closed the connection, or did not answer in HTTP."
    if message.startswith("Certificate verify failed"):
        advice = "If the origin's certificate comes from a private CA, name that CA with --upstream-ca."
        if message == tls_layer.NO_ISSUER:
            advice += " An intermediate certificate is fetched from a private address only if the policy names it."
        return f"{message}. {advice}"
    if "TLS" in message:
        return "The TLS handshake with the origin failed."
    return f"The origin accepted no connection. {unreachable_advice}".strip()
