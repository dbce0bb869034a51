"""Lets a gRPC client keep its request open while it waits for answers.

Once the client pauses after a whole message, what it has sent is judged as a request and sent on. So is each later
message, and a refusal ends the call.
"""

from typing import override

from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import HttpRequestHook, RequestData, RequestEndOfMessage, RequestHeaders, SendHttp

from plainview.broker.frames import Frames
from plainview.content.decode.media import media_type
from plainview.proxy.mitm.bounded_stream import MAX_REQUEST_BYTES, too_large
from plainview.proxy.mitm.hooks import RequestContinuedHook
from plainview.proxy.mitm.http_layer import InspectedStream

_PAUSE_SECONDS = 0.1
# A call that is opened before its first message is judged once more, and few servers speak first.
_FIRST_PAUSE_SECONDS = 1.0


class _Pause(commands.RequestWakeup):
    """Tells these timers from that of the response."""


class _Paused(RequestData):
    """The client has sent nothing for a while."""


class TwoWayStream(InspectedStream):
    _frames: Frames | None = None
    _pause: _Pause | None = None
    _is_whole = True
    _is_open = False

    @override
    def handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if isinstance(event, events.Wakeup) and isinstance(event.command, _Pause) and not self.child_layer:
            event = (_Paused if event.command is self._pause else RequestData)(self.stream_id, b"")
        return super().handle_event(event)

    @override
    def state_wait_for_request_headers(self, event: RequestHeaders) -> CommandGenerator[None]:
        yield from super().state_wait_for_request_headers(event)
        if event.request.is_http2 and not event.end_stream:
            essence = media_type(event.request.headers.get("content-type", "")).essence
            if essence.partition("+")[0] == "application/grpc":
                self._frames, self._pause = Frames(), _Pause(_FIRST_PAUSE_SECONDS)
                yield self._pause

    @override
    def state_consume_request_body(self, event: events.Event) -> CommandGenerator[None]:
        if isinstance(event, _Paused) and self._is_whole:
            yield from self._open()
            return
        if self._frames and isinstance(event, RequestData) and event.data:
            self._is_whole = self._frames.ends_with(event.data)
            self._pause = _Pause(_PAUSE_SECONDS) if self._is_whole else None
            if self._pause:
                yield self._pause
        yield from super().state_consume_request_body(event)

    @override
    def state_done(self, event: events.Event) -> CommandGenerator[None]:
        """To mitmproxy an open request is over, so that it relays the response and its end as for any other."""
        if not (self._is_open and self._frames and self.flow.live):
            return
        if isinstance(event, RequestEndOfMessage):
            self._is_open = False
            yield SendHttp(event, self.context.server)
        elif isinstance(event, RequestData) and event.data:
            self.request_body_buf += event.data
            if len(self.request_body_buf) > MAX_REQUEST_BYTES:
                self.exchange.refuse(too_large("request", MAX_REQUEST_BYTES))
            if self.exchange.answered or self._frames.ends_with(event.data):
                yield from self._continue()

    def _open(self) -> CommandGenerator[None]:
        self._gather()
        self.client_state = self.state_done
        yield HttpRequestHook(self.flow)
        if (yield from self.check_killed(True)):
            return
        if self.flow.response:
            yield from self._answer_early(hang_up=False)
        elif (yield from self.make_server_connection()):
            if self.context.server.alpn != b"h2":
                yield from self._fail("The origin does not speak HTTP/2, which gRPC needs.", hang_up=False)
                return
            self._is_open = True
            self.flow.request.headers.pop("content-length", None)
            yield SendHttp(RequestHeaders(self.stream_id, self.flow.request, False), self.context.server)
            yield from self._send_gathered()

    def _continue(self) -> CommandGenerator[None]:
        self._gather()
        yield RequestContinuedHook(self.exchange)
        if not self.exchange.answered:
            yield from self._send_gathered()
        elif self.exchange.streaming:
            yield from self._cut_off()
        else:
            yield from self._answer_early(hang_up=True)

    def _gather(self) -> None:
        self.flow.request.raw_content = bytes(self.request_body_buf)
        self.request_body_buf.clear()

    def _send_gathered(self) -> CommandGenerator[None]:
        if messages := self.flow.request.raw_content:
            yield SendHttp(RequestData(self.stream_id, messages), self.context.server)
