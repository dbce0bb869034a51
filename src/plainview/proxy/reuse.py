"""Lets the requests of an HTTP/2 client share connections to an origin that speaks only HTTP/1.

The client's protocol is settled before anything is dialled, so this pairing is common. Stock mitmproxy would open a
connection, with a TLS handshake, for each request.
"""

from collections import deque
from typing import Any

from mitmproxy.connection import Connection
from mitmproxy.proxy import events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as layers
from mitmproxy.proxy.layers.http import GetHttpConnection, GetHttpConnectionCompleted

# mitmproxy has a further one wait until one of these closes.
_CONNECTIONS_PER_ORIGIN = 5

_get_connection = layers.HttpLayer.get_connection
_handle_event = layers.HttpLayer._handle_event


def get_connection(http: layers.HttpLayer, wanted: GetHttpConnection, *, reuse: bool = True) -> CommandGenerator[None]:
    """mitmproxy passes `reuse=False` for those that waited for a connection which turned out to be HTTP/1."""
    if http.context.client.alpn == b"h2" and (not reuse or any(map(_is_http1, _connections_for(http, wanted)))):
        vars(http).setdefault("_queue", deque()).append(wanted)
    else:
        yield from _get_connection(http, wanted, reuse=reuse)


def handle_event(http: layers.HttpLayer, event: events.Event) -> CommandGenerator[None]:
    yield from _handle_event(http, event)
    queue: deque[GetHttpConnection] | None = vars(http).get("_queue")
    while queue:
        connections = _connections_for(http, queue[0])
        if idle := next((connection for connection in connections if _is_idle(http, connection)), None):
            answer = GetHttpConnectionCompleted(queue[0], (idle, None))
            yield from http.event_to_child(http.command_sources.pop(queue.popleft()), answer)
        elif len(connections) < _CONNECTIONS_PER_ORIGIN:
            yield from _get_connection(http, queue.popleft(), reuse=False)
        else:
            break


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


def install() -> None:
    layer: Any = layers.HttpLayer
    layer.get_connection, layer._handle_event = get_connection, handle_event
