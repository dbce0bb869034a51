"""Bounds what all connections together hold: how many there are, how many bytes, and for how long.

mitmproxy bounds none of these. Counting every byte as it moves would slow each request, so a connection is measured
after each MiB that it reads, and all of them once a second.
"""

import asyncio
import contextlib
import math
import resource
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import structlog
from mitmproxy.connection import Client, Connection, ConnectionState
from mitmproxy.proxy import events
from mitmproxy.proxy.server import ConnectionHandler

from plainview.policy.config.schema import Limits
from plainview.policy.decision import Decision, refusal
from plainview.proxy.mitm.connection import Peer

_MEASURE_BYTES = 1 << 20
# What asyncio takes from a socket at once. mitmproxy asks for a quarter of it, and pays for each piece.
_READ_BYTES = 256 << 10
_SWEEP_SECONDS = 1
_POLL_SECONDS = (0.002, 0.1)
_PARTING_SECONDS, _PARTING_POLL_SECONDS = 5, 0.01
# Large bodies make room first. Small exchanges may go this far past the limit, and so carry on meanwhile.
_SMALL_BYTES = 1 << 20
_HEADROOM = 1.25
_FILES_PER_CLIENT = 4
_OWN_FILES = 128
_MAX_FILES = 1 << 16
_MAKING_ROOM = Decision("block", "overloaded", "An idle connection made room for a new one.", quiet=True)

_handle_connection = ConnectionHandler.handle_connection

log = structlog.get_logger()


class Peers:
    def __init__(self, limits: Callable[[], Limits]) -> None:
        self._limits = limits
        self._peers: dict[Client, Peer] = {}
        self._connected: set[Peer] = set()
        self._held = 0
        self._sweeper: asyncio.Task[None] | None = None

    def admit(self, client: Client) -> Decision | None:
        """Called for each request of a client. The refusal, if there is no room for it."""
        if peer := self._peers.get(client):
            peer.used = time.monotonic()
        return self._overloaded() if self._held > (self._limits().buffer_mb << 20) * _HEADROOM else None

    async def pace(self, peer: Peer, sender: Connection) -> None:
        """Returns once there is room for more of what the sender has."""
        pause = _POLL_SECONDS[0]
        self._measure(peer)
        await self._make_room()
        while peer.is_backed_up(sender):
            await asyncio.sleep(pause)
            pause = min(2 * pause, _POLL_SECONDS[1])
            self._measure(peer)

    async def finish_writes(self, peer: Peer) -> None:
        """Of a client that has left, since mitmproxy will close its connections to origins once it hears of that."""
        deadline = time.monotonic() + _PARTING_SECONDS
        self._measure(peer)
        for stream in peer.buffers.streams:
            stream.exchange.abandoned = True
        while any(stream.has_unsent_write for stream in peer.buffers.streams) and time.monotonic() < deadline:
            await asyncio.sleep(_PARTING_POLL_SECONDS)

    async def handle(self, handler: ConnectionHandler, connection: Connection) -> None:
        """In the place of mitmproxy's `handle_connection`."""
        peer, io = self._peer_of(handler), handler.transports[connection]
        io.reader = PacedReader(io.reader, self, peer, connection)  # type: ignore[assignment]
        if connection is handler.client:
            self._seat(peer)
        try:
            with contextlib.suppress(_GivenUpError):
                await _handle_connection(handler, connection)
        finally:
            if connection is handler.client:
                self._connected.discard(peer)
            if isinstance(io.writer, asyncio.StreamWriter):
                peer.linger(io.writer.transport)
            if connection in handler.transports:
                await asyncio.shield(_close(handler, connection))

    def _peer_of(self, handler: ConnectionHandler) -> Peer:
        if handler.client not in self._peers:
            self._peers[handler.client] = Peer(handler)
            handler.timeout_watchdog.timeout = math.inf  # type: ignore[assignment]
            if not self._sweeper or self._sweeper.done():
                self._sweeper = asyncio.create_task(self._sweep())
        return self._peers[handler.client]

    def _seat(self, newcomer: Peer) -> None:
        """When all places are taken, the connection that has been idle longest gives up its own."""
        places = min(self._limits().connections, (_raise_file_limit() - _OWN_FILES) // _FILES_PER_CLIENT)
        if len(self._connected) >= places:
            for peer in sorted((peer for peer in self._connected if peer.is_idle), key=lambda p: p.used):
                self._measure(peer)
                if peer.is_idle:
                    peer.hang_up(_MAKING_ROOM)
                    self._connected.remove(peer)
                    break
            else:
                reason = f"All {places} connections that plainview can serve are busy."
                newcomer.hang_up(refusal("overloaded", reason, "", f"limits.connections = {2 * places}"))
                return
        self._connected.add(newcomer)

    def _measure(self, peer: Peer) -> None:
        before = peer.held
        peer.measure()
        self._held += peer.held - before

    async def _make_room(self) -> None:
        while self._held > self._limits().buffer_mb << 20:
            largest = max(self._peers.values(), key=lambda peer: peer.sheddable)
            if not self._must_shed(largest):
                return
            self._measure(largest)
            if self._must_shed(largest):
                await largest.shed(self._overloaded())
                self._measure(largest)

    def _must_shed(self, peer: Peer) -> bool:
        limit = (self._limits().buffer_mb << 20) * (1 if peer.sheddable >= _SMALL_BYTES else _HEADROOM)
        return peer.sheddable > 0 and self._held > limit

    def _overloaded(self) -> Decision:
        limit = self._limits().buffer_mb
        reason = f"Exchanges in progress hold more than the {limit} MiB that plainview may buffer."
        return refusal(
            "overloaded", reason, "Try again, or allow more in the policy:", f"limits.buffer_mb = {2 * limit}"
        )

    async def _sweep(self) -> None:
        while self._peers:
            await asyncio.sleep(min(_SWEEP_SECONDS, self._limits().peer_timeout / 4))
            for number, peer in enumerate(list(self._peers.values()), 1):
                try:
                    await self._tend(peer)
                except Exception as error:  # The others still need their limits.
                    log.error("internal error", reason=repr(error), exc_info=error)
                if number % 32 == 0:
                    await asyncio.sleep(0)
            await self._make_room()

    async def _tend(self, peer: Peer) -> None:
        if peer.stirred or peer.held:
            self._measure(peer)
            peer.tidy()
        await peer.enforce_patience(time.monotonic(), self._limits().peer_timeout)
        if peer.has_ended:
            self._held -= self._peers.pop(peer.handler.client).held
            await peer.finish()


class _GivenUpError(Exception):
    """Ends mitmproxy's reading of a socket, which it would close after any error that it knows."""


class PacedReader:
    def __init__(self, source: Any, peers: Peers, peer: Peer, sender: Connection) -> None:
        self.source, self._peers, self._peer, self._sender = source, peers, peer, sender
        self.is_waiting = False
        # Set before its task is cancelled, if the socket is to stay open for another reader.
        self.is_given_up = False
        self._unmeasured = 0

    async def read(self, size: int) -> bytes:
        if self._unmeasured >= _MEASURE_BYTES:
            self._unmeasured = 0
            await self._peers.pace(self._peer, self._sender)
        self.is_waiting = True
        try:
            data: bytes = await self.source.read(max(size, _READ_BYTES))
        except asyncio.CancelledError:
            if self.is_given_up:
                raise _GivenUpError from None
            raise
        except OSError:  # mitmproxy takes it for the end too.
            data = b""
        finally:
            self.is_waiting = False
        if not data and self._sender is self._peer.handler.client:
            await self._peers.finish_writes(self._peer)
        self._unmeasured += len(data)
        self._peer.stirred = True
        return data


async def _close(handler: ConnectionHandler, connection: Connection) -> None:
    """mitmproxy leaves a socket open, and tells no layer, if its task is cancelled between two events."""
    connection.state = ConnectionState.CLOSED
    await handler.server_event(events.ConnectionClosed(connection))
    if writer := handler.transports.pop(connection).writer:
        writer.close()


@cache
def _raise_file_limit() -> int:
    """Many systems start a process with 256 or 1,024, and let it ask for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MAX_FILES if hard == resource.RLIM_INFINITY else min(hard, _MAX_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return wanted
        return soft
    return wanted
