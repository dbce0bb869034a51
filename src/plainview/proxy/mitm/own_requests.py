"""Sends the proxy's own requests through mitmproxy's layers, and so through the stages."""

from mitmproxy import ctx, http
from mitmproxy.addons.clientplayback import ReplayHandler

from plainview.proxy.exchange import Exchange


async def send(flow: http.HTTPFlow, page: Exchange) -> None:
    """On a connection that is closed afterwards."""
    handler = ReplayHandler(flow, ctx.options)
    try:
        await handler.replay()
    finally:
        close(handler)


# For what the page's client is likely to follow up at the same origin. `speed/lending.py` replaces it.
send_ahead = send


def close(handler: ReplayHandler) -> None:
    for transport in handler.transports.values():
        if transport.handler:
            transport.handler.cancel()
