"""Moves an idle connection to an origin from one client's layers to another's, with its TLS and HTTP state."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import override
from weakref import WeakValueDictionary

from mitmproxy.connection import Connection, Server
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator, Layer
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.server import ConnectionHandler, ConnectionIO

from plainview.proxy.mitm.buffers import Buffers
from plainview.proxy.mitm.connection_limits import PacedReader
from plainview.proxy.mitm.http1_layer import OriginClient
from plainview.proxy.mitm.http_layer import Deaf, no_origin

# As many as a browser opens. mitmproxy has a further one wait until one of these closes.
CONNECTIONS_PER_ORIGIN = 6

_open_connection = ConnectionHandler.open_connection
# By the id of the connection.
_holders: WeakValueDictionary[str, ConnectionHandler] = WeakValueDictionary()


class _Reopen(commands.OpenConnection):
    """It passes the outer layers as a dial would, which is how they learn where the connection's data goes."""

    def __init__(self, connection: Server, io: ConnectionIO) -> None:
        super().__init__(connection)
        self.io = io


class _Arrival(Layer):
    """Holds a connection's place in its new layer until its socket is read there."""

    def __init__(self, http: layers.HttpLayer, stack: Layer, reopen: _Reopen) -> None:
        super().__init__(http.context.fork())
        self._http, self._stack, self._reopen = http, stack, reopen

    @override
    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        connection, last = self._reopen.connection, self._stack.context.layers[-1]
        if not (error := (yield self._reopen)):
            self._http.connections[connection] = self._stack
            if isinstance(last, OriginClient):
                last.may_be_stale = True
            elif isinstance(last, layers.Http2Client):
                last.our_stream_id.clear()
                last.their_stream_id.clear()
        yield layers.RegisterHttpConnection(connection, error)


def move(connection: Server, to: layers.HttpLayer, wanted: layers.GetHttpConnection) -> CommandGenerator[bool]:
    """Answer `wanted` with the connection. Returns False, and changes nothing, if that is closed or in use."""
    holder = _holders.get(connection.id)
    io = holder.transports.get(connection) if holder and connection.connected else None
    if not (holder and io and io.handler and isinstance(io.reader, PacedReader) and io.reader.is_waiting):
        return False
    # The layers of a tunnel come after those around it.
    homes = [http for http in Buffers.under(holder.layer).http_layers if connection in http.connections]
    if not homes or homes[-1] is to or not _is_at_rest(homes[-1].connections[connection]):
        return False
    del holder.transports[connection]
    io.reader.is_given_up = True
    io.handler.cancel()
    stack = _take_out(homes[-1], connection)
    arrival = _Arrival(to, stack, _Reopen(connection, io))
    to.connections[connection] = arrival
    to.waiting_for_establishment[connection].append(wanted)
    yield from to.event_to_child(arrival, events.Start())
    if connection.alpn == b"h2" and (seconds := to.context.options.http2_ping_keepalive) > 0:
        to.command_sources[wakeup := commands.RequestWakeup(seconds)] = stack  # The timer for its pings stayed behind.
        yield wakeup
    return True


def _is_at_rest(stack: Layer) -> bool:
    last = stack.context.layers[-1]
    if isinstance(last, layers.Http2Client):
        return not (last.streams or last.stream_queue)
    return isinstance(last, layers.Http1Client) and last.stream_id is None and not last.buf


def _take_out(http: layers.HttpLayer, connection: Connection) -> Layer:
    """Whatever its earlier exchanges and timers still have to say must not reach it."""
    stack = http.connections.pop(connection)
    for stream in http.streams.values():
        if stream.context.server is connection:
            stream.context.server = no_origin(http)
    for command, source in http.command_sources.items():
        if source is stack:
            http.command_sources[command] = Deaf(http.context.fork())
    return stack


async def open_connection(handler: ConnectionHandler, command: commands.OpenConnection) -> None:
    connection = command.connection
    _holders[connection.id] = handler
    if not isinstance(command, _Reopen):
        handler.max_conns.default_factory = partial(asyncio.Semaphore, CONNECTIONS_PER_ORIGIN)
        await _open_connection(handler, command)
        return
    io = command.io
    assert io.handler and io.writer and isinstance(io.reader, PacedReader)
    try:
        await asyncio.wait([io.handler])
        handler.transports[connection] = ConnectionIO(asyncio.current_task(), io.reader.source, io.writer)
        await handler.server_event(events.OpenConnectionCompleted(command, None))
    except asyncio.CancelledError:
        io.writer.close()
        handler.transports.pop(connection, None)
        await handler.server_event(events.OpenConnectionCompleted(command, "connection cancelled"))
        raise
    await handler.handle_connection(connection)


def patches() -> Iterator[tuple[object, str, object]]:
    yield ConnectionHandler, "open_connection", open_connection
