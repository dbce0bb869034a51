"""Lets the requests of an HTTP/2 client share connections to an origin that speaks only HTTP/1.

The client's protocol is settled before anything is dialled, so this pairing is common. Stock mitmproxy would open a
connection, with a TLS handshake, for each request. The proxy's own requests for style sheets count as such a client.
"""

from collections import deque
from collections.abc import Iterator
from copy import copy
from dataclasses import replace

from mitmproxy.connection import Connection, Server
from mitmproxy.proxy import events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.layers.http import GetHttpConnection, GetHttpConnectionCompleted

from plainview.proxy.mitm.http1_layer import OriginClient
from plainview.proxy.mitm.http_layer import Deaf
from plainview.proxy.mitm.speed import lending, moving
from plainview.proxy.mitm.speed.moving import CONNECTIONS_PER_ORIGIN

_get_connection = layers.HttpLayer.get_connection
_handle_event = layers.HttpLayer._handle_event
_send = OriginClient.send


def get_connection(http: layers.HttpLayer, wanted: GetHttpConnection, *, reuse: bool = True) -> CommandGenerator[None]:
    """mitmproxy passes `reuse=False` for those that waited for a connection which turned out to be HTTP/1."""
    connections = _connections_for(http, wanted)
    if http.context.client.alpn == b"h2" and (not reuse or any(map(_is_http1, connections))):
        vars(http).setdefault("_queue", deque()).append(wanted)
    elif not connections:
        yield from _add_connection(http, wanted, reuse=reuse)
    else:
        # A page waits for its sheets, so these don't wait to learn whether one connection will do.
        is_unknown = _errands(http) and not any(connection.tls_established for connection in connections)
        is_urgent = is_unknown and len(connections) < CONNECTIONS_PER_ORIGIN
        yield from _get_connection(http, wanted, reuse=reuse and not is_urgent)


def handle_event(http: layers.HttpLayer, event: events.Event) -> CommandGenerator[None]:
    yield from _handle_event(http, event)
    queue: deque[GetHttpConnection] | None = vars(http).get("_queue")
    while queue:
        connections = _connections_for(http, queue[0])
        if idle := next((connection for connection in connections if _is_idle(http, connection)), None):
            answer = GetHttpConnectionCompleted(queue[0], (idle, None))
            yield from http.event_to_child(http.command_sources.pop(queue.popleft()), answer)
        elif len(connections) < CONNECTIONS_PER_ORIGIN:
            yield from _add_connection(http, queue.popleft(), reuse=False)
        else:
            break
    if (errands := _errands(http)) and errands.expects_browser:
        yield from _open_spares(http, errands)


def _add_connection(http: layers.HttpLayer, wanted: GetHttpConnection, *, reuse: bool) -> CommandGenerator[None]:
    if not (yield from lending.borrow(http, wanted)):
        yield from _get_connection(http, wanted, reuse=reuse)


def _errands(http: layers.HttpLayer) -> lending.Errands | None:
    client = http.connections.get(http.context.client)
    return client if isinstance(client, lending.Errands) else None


def _open_spares(http: layers.HttpLayer, errands: lending.Errands) -> CommandGenerator[None]:
    """A browser needs several to an HTTP/1 origin, and their handshakes can pass while the sheets arrive."""
    first = next((each for each in http.connections if each.connected and each.tls_established), None)
    if not (isinstance(first, Server) and first.address):
        return
    errands.expects_browser = False
    wanted = GetHttpConnection(first.address, True, None)
    if _is_http1(first) and wanted.connection_spec_matches(first):
        for _ in range(CONNECTIONS_PER_ORIGIN - len(_connections_for(http, wanted))):
            http.command_sources[spare := copy(wanted)] = Deaf(http.context.fork())
            yield from _get_connection(http, spare, reuse=False)


def _connections_for(http: layers.HttpLayer, wanted: GetHttpConnection) -> list[Connection]:
    """Those that are open, or being opened."""
    return [
        connection
        for connection in http.connections
        if (connection.connected or connection in http.waiting_for_establishment)
        and wanted.connection_spec_matches(connection)
    ]


def _is_http1(connection: Connection) -> bool:
    return connection.alpn != b"h2" and (connection.tls_established or (connection.connected and not connection.tls))


def _is_idle(http: layers.HttpLayer, connection: Connection) -> bool:
    last = http.connections[connection].context.layers[-1]
    return isinstance(last, layers.Http2Client) or (isinstance(last, layers.Http1Client) and last.stream_id is None)


def send(client: OriginClient, event: layers.HttpEvent) -> CommandGenerator[None]:
    """mitmproxy closes the connection after a request that it remembers as HTTP/2."""
    yield from _send(client, event)
    if isinstance(event, layers.RequestHeaders) and event.request.is_http2:
        client.request = copy(event.request)
        client.request.data = replace(event.request.data, http_version=b"HTTP/1.1")


def patches() -> Iterator[tuple[object, str, object]]:
    yield layers.HttpLayer, "get_connection", get_connection
    yield layers.HttpLayer, "_handle_event", handle_event
    yield OriginClient, "send", send
    yield from moving.patches()
    yield from lending.patches()
