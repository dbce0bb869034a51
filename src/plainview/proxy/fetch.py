"""Requests that the proxy makes for a page. They go through the same stages as a client's."""

from collections.abc import Mapping
from typing import Self
from urllib.parse import quote

from mitmproxy import connection, ctx, http
from mitmproxy.addons.clientplayback import ReplayHandler

from plainview.policy import Request
from plainview.proxy.exchange import Exchange
from plainview.proxy.pipeline import PARENT_KEY

# Where a replayed flow keeps the coroutine function that answers in the network's place.
SOURCE_KEY = "plainview-source"
_URL_PUNCTUATION = "!$%&'()*+,/:;=?@[]^|"


class _OwnClient(connection.Client):
    def copy(self) -> Self:
        """The replay handler asks for one, which is slow to make, and nothing else uses this client."""
        return self


async def fetch(page: Exchange, url: str, headers: Mapping[str, str]) -> Exchange:
    """GET the URL. The exchange that is returned has a response, which may be a block page."""
    wanted = Request.to("GET", url)
    origin, asker = wanted.origin, page.flow.client_conn
    client = _OwnClient(peername=asker.peername, sockname=asker.sockname, timestamp_start=asker.timestamp_start)
    flow = http.HTTPFlow(client, connection.Server(address=None))
    flow.request = http.Request.make("GET", f"{origin}{quote(wanted.target, safe=_URL_PUNCTUATION)}")
    flow.request.headers = http.Headers(Host=origin.authority)
    flow.request.headers.update(headers)
    flow.metadata[PARENT_KEY] = page
    await page.flow.metadata.get(SOURCE_KEY, _send)(flow)
    exchange = Exchange.of(flow)
    assert exchange
    return exchange


async def _send(flow: http.HTTPFlow) -> None:
    handler = ReplayHandler(flow, ctx.options)
    try:
        await handler.replay()
    finally:
        for transport in handler.transports.values():
            if transport.handler:
                transport.handler.cancel()
