"""One client's connection, with the connections to origins that serve it."""

import asyncio
import time
from collections.abc import Iterator

import structlog
from mitmproxy import ctx
from mitmproxy.connection import Connection, Server
from mitmproxy.proxy.layers.http import HttpErrorHook
from mitmproxy.proxy.server import ConnectionHandler

from plainview.policy.decision import Decision, refusal
from plainview.policy.explain.remedy import remedy_of
from plainview.proxy.mitm.buffers import Buffers

# A sender is not read while this much of what it sent is still waiting.
MAX_BACKLOG_BYTES = 4 << 20
MAX_UNPARSED_BYTES = 1 << 20
MAX_IDLE_ORIGINS = 32
# A body that waits for a worker has been copied into its job.
_COPIES_IN_A_HOOK = 2
_UNPARSED = refusal("too-large", f"A line or a ClientHello is longer than {MAX_UNPARSED_BYTES >> 20} MiB.")

log = structlog.get_logger()


class Peer:
    def __init__(self, handler: ConnectionHandler) -> None:
        self.handler = handler
        self.buffers = Buffers()
        # Bytes as last measured: all of them, and the most that one call of `shed` would free.
        self.held = self.sheddable = 0
        # Something has been read since the last sweep.
        self.stirred = True
        self.used = self._moved = time.monotonic()
        self._hung_up = False
        # Closed with data that the other side has yet to take, and since when.
        self._lingering: dict[asyncio.WriteTransport, float] = {}

    @property
    def has_ended(self) -> bool:
        is_open = any(io.handler and not io.handler.done() for io in self.handler.transports.values())
        return not (is_open or self._lingering or any(stream.is_in_hook for stream in self.buffers.streams))

    @property
    def is_idle(self) -> bool:
        """A refused upload does not count, or a gateway could be filled without credentials."""
        return all(stream.exchange.refused for stream in self.buffers.streams)

    def measure(self) -> None:
        self.buffers = buffers = Buffers.under(self.handler.layer)
        if buffers.unparsed > MAX_UNPARSED_BYTES:
            self.hang_up(_UNPARSED)
        busy = sum(size for stream, size in buffers.streams.items() if stream.is_in_hook)
        gathering = [size for stream, size in buffers.streams.items() if stream.awaited]
        unsent = sum(transport.get_write_buffer_size() for transport in self._transports())
        total = sum(buffers.streams.values()) + buffers.in_transit + unsent
        # A hook keeps its bodies until it returns, whatever becomes of the connection.
        self.held = _COPIES_IN_A_HOOK * busy + (0 if self._hung_up else total - busy)
        self.sheddable = 0 if self._hung_up else max([*gathering, total - busy - sum(gathering)])

    def is_backed_up(self, sender: Connection) -> bool:
        """An HTTP/2 origin is read on for as long as one of its streams has room."""
        if sender is self.handler.client:
            return self.buffers.from_client > MAX_BACKLOG_BYTES
        backlogs = [self.buffers.to_client[stream] for stream in self.buffers.fed_by(sender)]
        return min(backlogs, default=0) > MAX_BACKLOG_BYTES

    def linger(self, transport: asyncio.WriteTransport) -> None:
        """asyncio keeps a closed socket and its data for as long as the other side does not read."""
        if transport.get_write_buffer_size():
            self._lingering[transport], self.stirred = time.monotonic(), True

    async def shed(self, decision: Decision) -> None:
        for stream, size in self.buffers.streams.items():
            if stream.awaited and size == self.sheddable:
                await self.handler.server_event(stream.giving_up(decision))
                return
        self.hang_up(decision)

    def hang_up(self, decision: Decision) -> None:
        if self._hung_up:
            return
        self._hung_up = True
        if not decision.quiet:
            log.warning("hung up", code=decision.code, reason=decision.reason, remedy=remedy_of(decision))
        for stream in self.buffers.streams:
            if stream.awaited:
                stream.exchange.refuse(decision)
            else:
                stream.exchange.failure = decision.reason
        for transport in list(self._transports()):
            if transport.get_write_buffer_size() or not transport.is_closing():
                transport.abort()
        for io in self.handler.transports.values():
            if io.handler:
                io.handler.cancel("hung up")

    async def enforce_patience(self, now: float, seconds: float) -> None:
        """Give up on a body that has not arrived, and hang up on a connection that has no use or does not move."""
        streams = self.buffers.streams
        if streams:
            self.used = now
        if self.stirred or any(stream.is_in_hook or stream.awaited for stream in streams):
            self._moved, self.stirred = now, False
        for stream in streams:
            if stream.waited(now) > seconds:
                sender = "client" if stream.awaited == "request" else "origin"
                reason = f"The {sender} did not send its whole {stream.awaited} within {seconds:g} s."
                await self.handler.server_event(stream.giving_up(_too_slow(reason, seconds)))
        if now - min(self.used, self._moved) > seconds:
            reason = f"The connection made no progress for {seconds:g} s."
            self.hang_up(_too_slow(reason, seconds, quiet=not self.held))
        for transport, since in list(self._lingering.items()):
            if transport.get_write_buffer_size() and now - since > seconds:
                transport.abort()
            if not transport.get_write_buffer_size():
                del self._lingering[transport]

    def tidy(self) -> None:
        """Drop what mitmproxy would keep for as long as the client stays."""
        handler, transports = self.handler, self.handler.transports
        origins = [connection for connection in transports if isinstance(connection, Server)]
        for origin in origins:
            if (task := transports[origin].handler) and task.done() and not transports[origin].writer:
                del transports[origin]
        if len(transports) > MAX_IDLE_ORIGINS:
            idle = [origin for origin in origins if origin.connected and self.buffers.is_idle(origin)]
            for origin in idle[:-MAX_IDLE_ORIGINS]:
                handler.close_connection(origin)
        for address in handler.max_conns.keys() - {origin.address for origin in origins}:
            del handler.max_conns[address]
        self.buffers.forget_closed(transports)

    async def finish(self) -> None:
        """mitmproxy calls no hook for a request whose client left while it waited its turn at an origin."""
        for stream in self.buffers.streams:
            if not stream.exchange.recorded:
                await ctx.master.addons.handle_lifecycle(HttpErrorHook(stream.flow))
            stream.release()

    def _transports(self) -> Iterator[asyncio.WriteTransport]:
        yield from self._lingering
        for io in self.handler.transports.values():
            if isinstance(io.writer, asyncio.StreamWriter):
                yield io.writer.transport


def _too_slow(reason: str, seconds: float, *, quiet: bool = False) -> Decision:
    remedy, line = "Try again, or allow more seconds in the policy:", f"limits.peer_timeout = {2 * seconds:g}"
    return Decision("block", "too-slow", reason, remedy, line, quiet=quiet)
