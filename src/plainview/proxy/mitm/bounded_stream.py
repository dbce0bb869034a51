"""What one exchange holds and waits for, so that the limits on memory and time can be kept."""

from dataclasses import replace
from itertools import pairwise
from typing import Literal, override

from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.layers.http import (
    DropStream,
    RequestData,
    ResponseData,
    ResponseEndOfMessage,
    SendHttp,
)

from plainview.policy.decision import Decision, refusal
from plainview.proxy.exchange import Exchange
from plainview.proxy.mitm.hooks import (
    GiveUp,
    Nudge,
    SliceSentHook,
)

MAX_REQUEST_BYTES = 128 << 20
# What the objects of one exchange take, and of one piece of a body.
_EXCHANGE_BYTES = 16 << 10
_PIECE_BYTES = 48
_RELEASED_BYTES = 64 << 10
SLICE_BYTES = 256 << 10


def too_large(what: str, limit: int) -> Decision:
    return refusal("too-large", f"The {what} is larger than the {limit >> 20} MiB that plainview can inspect.")


class BoundedStream(layers.HttpStream):
    # Off where other addons may keep flows.
    frees_bodies = True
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
        if isinstance(event, GiveUp) and self.has_exchange:
            if not self.awaited:
                return nothing()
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
    def send_response(self, already_streamed: bool = False) -> CommandGenerator[None]:
        """Encrypting a large body in one go would hold up every other request."""
        for command in super().send_response(already_streamed):
            event = command.event if isinstance(command, SendHttp) else None
            if not isinstance(event, ResponseData) or len(event.data) <= SLICE_BYTES or self.exchange.parent:
                yield command
                continue
            for start in range(0, len(event.data), SLICE_BYTES):
                if start:
                    yield SliceSentHook(self.exchange)
                yield SendHttp(
                    ResponseData(self.stream_id, event.data[start : start + SLICE_BYTES]), self.context.client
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


def nothing() -> CommandGenerator[None]:
    yield from ()
