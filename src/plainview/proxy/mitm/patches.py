"""Every name in mitmproxy that plainview replaces, and every internal one that it reads."""

import asyncio
import os
import sys
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

from mitmproxy import version
from mitmproxy.net.http import http1
from mitmproxy.proxy import layer, server
from mitmproxy.proxy.layers import http, tls, websocket
from mitmproxy.proxy.layers.http import _http1, _http2, _http_h2
from mitmproxy.proxy.utils import ReceiveBuffer

from plainview.errors import PlainviewError
from plainview.proxy.mitm import heads, http1_layer, http_layer, pins, tls_layer, two_way, websocket_layer
from plainview.proxy.mitm.connection_limits import Peers
from plainview.proxy.mitm.speed import SPEED_VARIABLE

type Patch = tuple[Any, str, Any]

# Most of these are read only under load or after a fault, so their loss would show late.
READ: dict[type, str] = {
    layer.Layer: "_paused _paused_event_queue context",
    http.HttpLayer: "command_sources connections streams waiting_for_establishment",
    http.HttpStream: (
        "child_layer client_state server_state request_body_buf response_body_buf state_done state_errored"
    ),
    http.Http1Connection: "body_reader buf done request state stream_id",
    _http1.ReceiveBuffer: "_data",
    _http2.Http2Connection: "h2_conf h2_conn streams",
    _http2.Http2Client: "our_stream_id stream_queue their_stream_id",
    _http_h2.BufferedH2Connection: "stream_buffers",
    ReceiveBuffer: "_chunks",
    tls.TLSLayer: "conn tls",
    tls.ClientTLSLayer: "recv_buffer",
    websocket.WebsocketLayer: "client_ws server_ws start",
    websocket.WebsocketConnection: "frame_buf",
    server.ConnectionHandler: (
        "close_connection layer max_conns server_event timeout_watchdog transports wakeup_timer"
    ),
    server.TimeoutWatchdog: "timeout",
}


def listed(peers: Peers, *, stock: bool) -> Iterator[Patch]:
    """mitmproxy looks each of these up when it needs one, so they may be replaced after it has loaded."""
    yield http, "HttpStream", two_way.TwoWayStream
    yield http, "Http1Client", http1_layer.OriginClient
    yield http, "Http1Server", http1_layer.BoundedServer
    yield http, "Http2Client", heads.LenientHttp2Client
    yield http1, "read_response_head", heads.read_response_head
    yield tls.ServerTLSLayer, "start_tls", tls_layer.start_tls
    yield tls.ServerTLSLayer, "on_handshake_error", tls_layer.on_handshake_error
    yield _http1, "ChunkedReader", http1_layer.ChunkedReader
    yield websocket, "WebsocketConnection", websocket_layer.BoundedConnection
    yield websocket.Fragmentizer, "FRAGMENT_SIZE", sys.maxsize
    yield server.ConnectionHandler, "handle_connection", lambda handler, connection: peers.handle(handler, connection)
    loop = asyncio.get_running_loop()
    yield loop, "getaddrinfo", pins.pinned(loop.getaddrinfo)
    yield http_layer.InspectedStream, "frees_bodies", not stock
    if os.environ.get(SPEED_VARIABLE) != "off":
        yield from _for_speed(stock)


def _for_speed(stock: bool) -> Iterator[Patch]:
    """Imported late, so that with the variable off nothing in them has to fit a new mitmproxy."""
    from plainview.proxy.mitm.speed import reuse

    yield from reuse.patches()
    if not stock:  # These assume that the addons are plainview's own, and never change.
        from plainview.proxy.mitm.speed import dispatch, shortcuts

        yield from dispatch.patches()
        yield from shortcuts.patches()


def replaced(patches: Iterable[Patch]) -> Iterator[tuple[Any, str]]:
    """Each patched name with its owner, and each method that a patch's class marks with `@override`."""
    for owner, name, replacement in patches:
        yield owner, name
        for kind in replacement.__mro__ if isinstance(replacement, type) else ():
            methods = vars(kind).items()
            yield from ((kind.__base__, key) for key, method in methods if hasattr(method, "__override__"))


def verify(patches: Iterable[Patch]) -> None:
    needed = [*replaced(patches), *((owner, name) for owner, names in READ.items() for name in names.split())]
    if gone := [f"{getattr(owner, '__name__', owner)}.{name}" for owner, name in needed if not _has(owner, name)]:
        raise PlainviewError(
            f"mitmproxy {version.VERSION} lacks {', '.join(gone)}, which plainview relies on; "
            "reinstall plainview to get a release that it was tested with"
        )


def _has(owner: type | ModuleType, name: str) -> bool:
    """The attribute of an instance is known by its annotation, or by the constructor that sets it."""
    return hasattr(owner, name) or any(
        name in getattr(base, "__annotations__", ()) or name in _set_by_constructor(base)
        for base in getattr(owner, "__mro__", ())
    )


def _set_by_constructor(kind: type) -> tuple[str, ...]:
    code = getattr(vars(kind).get("__init__"), "__code__", None)
    return code.co_names if code else ()
