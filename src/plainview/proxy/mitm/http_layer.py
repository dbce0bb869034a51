"""The changes to mitmproxy's HTTP layer that its hooks can't make.

Stock mitmproxy decides whether to stream before it has seen a byte of the body, can't replace a response that is still
arriving, filters a stream only synchronously, and quotes the origin in its error pages.
"""

import contextlib
from typing import Any, override

from mitmproxy.connection import ConnectionState, Server
from mitmproxy.http import Headers, Response
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator, Layer
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.layers.http import (
    ErrorCode,
    GetHttpConnection,
    HttpResponseHeadersHook,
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

from plainview.content.decode.flow import GATHER_SECONDS
from plainview.content.decode.media import media_type
from plainview.content.decode.routing import Route
from plainview.content.limits import MAX_BODY_BYTES
from plainview.policy.decision import refusal
from plainview.proxy.exchange import Exchange
from plainview.proxy.mitm import http1_layer, tls_layer
from plainview.proxy.mitm.bounded_stream import SLICE_BYTES, BoundedStream, nothing, too_large
from plainview.proxy.mitm.heads import MalformedHeadError, tidy_http2
from plainview.proxy.mitm.hooks import (
    Chunk,
    IssuerMissingHook,
    ResponseChunkHook,
    ResponseRoutedHook,
    ResponseTrailersHook,
)
from plainview.proxy.routing import route_of

# How mitmproxy ends a connection attempt whose client has gone.
_CLIENT_LEFT = "client disconnected"
_READS = ("GET", "HEAD")
_JOINED_BYTES = 64 << 10
# A filter gets this much of a compressed stream at a time, since it may inflate a thousandfold.
_CODED_SLICE_BYTES = 8 << 10


class Deaf(Layer):
    @override
    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        return nothing()


def no_origin(http: layers.HttpLayer) -> Server:
    """For a stream that has no connection to an origin, but may yet tell it to hang up."""
    http.connections[server := Server(address=None)] = Deaf(http.context.fork())
    return server


class InspectedStream(BoundedStream):
    _is_forwarded = False
    _has_gathered = False
    _next_routing = 0
    _filtered_bytes = SLICE_BYTES

    @property
    def may_be_sent_again(self) -> bool:
        """A browser would try again on another connection, but it can't tell our 502 from the origin's."""
        exchange = self.exchange
        is_read = exchange.request.method in _READS and not (exchange.request.body or exchange.once)
        return is_read and not (exchange.answered or exchange.abandoned)

    @property
    def has_unsent_write(self) -> bool:
        """A page may send one as it unloads. Without a proxy it would arrive, though its client has left."""
        if self.flow.request.method in _READS or self.flow.response or self.flow.error or self._is_forwarded:
            return False
        is_queued = any(isinstance(event, RequestEndOfMessage) for event in self._paused_event_queue)
        return is_queued or self.client_state == self.state_done

    @property
    def _http(self) -> layers.HttpLayer:
        http = self.context.layers[self.context.layers.index(self) - 1]
        assert isinstance(http, layers.HttpLayer)
        return http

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
                return nothing()
        elif isinstance(event, events.Wakeup) and not self.child_layer:
            self._has_gathered = True
            if self.awaited != "response" or self.exchange.route is not Route.UNDECIDED:
                return nothing()
            event = ResponseData(self.stream_id, b"")
        return super().handle_event(event)

    @override
    def check_killed(self, emit_error_hook: bool) -> CommandGenerator[bool]:
        return not self.has_unsent_write and (yield from super().check_killed(emit_error_hook))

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
        self._is_forwarded = True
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
        elif event.code is ErrorCode.CONNECT_FAILED and event.message == _CLIENT_LEFT:
            exchange.abandoned = True
            yield from self._fail("The client left before the request could be sent.", hang_up=False)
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
        if len(arrived) > SLICE_BYTES:  # Looking at all of it again after each chunk would take quadratic time.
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
