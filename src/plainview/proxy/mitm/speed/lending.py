"""Lets the proxy's requests for a page's style sheets share connections with the page's client.

They start on the connection that brought the page, and leave what they used or opened for the client's next requests.
A connection never leaves its run of a task, and serves only a request for which its address has been checked.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import override
from weakref import WeakValueDictionary

from mitmproxy import ctx, http
from mitmproxy.addons.clientplayback import ReplayHandler
from mitmproxy.connection import Server
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as layers

from plainview.content.decode.readers import is_chromium
from plainview.proxy.exchange import Exchange
from plainview.proxy.mitm import own_requests
from plainview.proxy.mitm.http_layer import InspectedStream
from plainview.proxy.mitm.speed.moving import move

_LINGER_SECONDS = 5

# A task's id and run, and an origin's scheme, host and port.
type _Key = tuple[str, str, str, str, int]

_runners: dict[_Key, "_Runner"] = {}
# The client that last needed a connection there.
_clients: WeakValueDictionary[_Key, layers.HttpLayer] = WeakValueDictionary()


@dataclass
class _Errand(events.ConnectionEvent):
    flow: http.HTTPFlow


class Errands(layers.HttpConnection):
    """Stands for a client that sends many requests at once, and ignores the answers."""

    # A browser is about to ask this origin for more.
    expects_browser = False
    _stream_ids = count(1)

    @override
    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if isinstance(event, _Errand):
            stream_id, flow = next(self._stream_ids), event.flow
            yield layers.ReceiveHttp(layers.RequestHeaders(stream_id, flow.request, True, replay_flow=flow))
            yield layers.ReceiveHttp(layers.RequestEndOfMessage(stream_id))


class _Runner(ReplayHandler):
    """Makes one task's requests to one origin."""

    def __init__(self, key: _Key, first: http.HTTPFlow) -> None:
        super().__init__(first, ctx.options)
        self._key = key
        self._waiting: dict[http.HTTPFlow, asyncio.Event] = {}
        self._closing: asyncio.TimerHandle | None = None
        self.client.tls = True  # Or a plain origin would be expected to speak HTTP/2.
        self.client.alpn, self.client.alpn_offers = b"h2", [b"h2", b"http/1.1"]
        self.layer.connections[self.client] = self._errands = Errands(self.layer.context.fork(), self.client)

    async def run(self, flow: http.HTTPFlow, page: Exchange) -> None:
        self._errands.expects_browser = is_chromium(page.request.headers) and _connections_of_client(self._key) < 2
        flow.client_conn.id = self.client.id  # Addresses are pinned for a client.
        flow.server_conn.via = self.layer.context.server.via
        self._waiting[flow] = done = asyncio.Event()
        if self._closing:
            self._closing.cancel()
        try:
            await self.server_event(_Errand(self.client, flow))
            await done.wait()
        finally:
            del self._waiting[flow]
            # A server that closes each connection may serve one at a time, and an idle one would then stall it.
            if not (done.is_set() and flow.server_conn.connected):
                self._retire()
            if not self._waiting:
                seconds = _LINGER_SECONDS if _runners.get(self._key) is self else 0
                self._closing = asyncio.get_running_loop().call_later(seconds, self._close)

    @override
    async def handle_hook(self, hook: commands.StartHook) -> None:
        await ctx.master.addons.handle_lifecycle(hook)
        if isinstance(hook, layers.HttpResponseHook | layers.HttpErrorHook) and hook.flow in self._waiting:
            self._waiting[hook.flow].set()

    def _retire(self) -> None:
        if _runners.get(self._key) is self:
            del _runners[self._key]

    def _close(self) -> None:
        self._retire()
        vars(self.layer).pop("_queue", None)  # Nobody waits for those requests any more.
        own_requests.close(self)
        for timer in self.wakeup_timer:
            timer.cancel()


async def send_ahead(flow: http.HTTPFlow, page: Exchange) -> None:
    key = _key(page, flow.request)
    if key not in _runners:
        _runners[key] = _Runner(key, flow)
    await _runners[key].run(flow, page)


def borrow(http: layers.HttpLayer, wanted: layers.GetHttpConnection) -> CommandGenerator[bool]:
    """Returns whether there was a connection to answer `wanted` with."""
    stream = http.command_sources.get(wanted)
    # The origin may be closing it just now.
    if not (isinstance(stream, InspectedStream) and stream.may_be_sent_again):
        return False
    exchange = stream.exchange
    if not exchange.parent:
        _clients[_key(exchange, exchange.flow.request)] = http
    for connection in _on_offer(exchange):
        is_checked = connection.peername and connection.peername[0] in exchange.addresses
        is_spoken = connection.alpn != b"h2" or http.context.client.alpn == b"h2"
        fits = is_checked and is_spoken and wanted.connection_spec_matches(connection)
        if fits and (yield from move(connection, http, wanted)):
            return True
    return False


def _on_offer(exchange: Exchange) -> list[Server]:
    runner = _runners.get(_key(exchange, exchange.flow.request))
    if exchange.parent:
        return [exchange.parent.flow.server_conn] if runner and runner.client == exchange.flow.client_conn else []
    return [connection for connection in runner.transports if isinstance(connection, Server)] if runner else []


def _connections_of_client(key: _Key) -> int:
    connections = layer.connections if (layer := _clients.get(key)) else {}
    return sum(isinstance(connection, Server) and connection.connected for connection in connections)


def _key(exchange: Exchange, request: http.Request) -> _Key:
    return exchange.task.id, exchange.task.run, request.scheme, request.host, request.port


def patches() -> Iterator[tuple[object, str, object]]:
    yield own_requests, "send_ahead", send_ahead
