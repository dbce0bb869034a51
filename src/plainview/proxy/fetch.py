"""Requests that the proxy makes for a page. They go through the same stages as a client's."""

from collections.abc import Mapping
from urllib.parse import quote

from mitmproxy import connection, http

from plainview.policy import Decision, Request
from plainview.proxy.exchange import Exchange
from plainview.proxy.mitm import own_requests
from plainview.proxy.pipeline import OwnClient

# Where a replayed flow keeps the coroutine function that answers in the network's place.
SOURCE_KEY = "plainview-source"
MAX_REDIRECTS = 5
REDIRECTS = (301, 302, 303, 307, 308)
_URL_PUNCTUATION = "!$%&'()*+,/:;=?@[]^|"


async def fetch(
    page: Exchange, url: str, headers: Mapping[str, str], decision: Decision | None = None, *, ahead: bool = False
) -> Exchange:
    """GET the URL. The exchange that is returned has a response, which may be a block page.

    A request that comes with its `decision` passes only the checks on addresses. One that is made `ahead` of the
    page's client shares its connections.
    """
    wanted = Request.to("GET", url)
    origin, asker = wanted.origin, page.flow.client_conn
    client = OwnClient(peername=asker.peername, sockname=asker.sockname, timestamp_start=asker.timestamp_start)
    client.page, client.decision = page, decision
    flow = http.HTTPFlow(client, connection.Server(address=None))
    flow.request = http.Request.make("GET", f"{origin}{quote(wanted.target, safe=_URL_PUNCTUATION)}")
    flow.request.headers = http.Headers(Host=origin.authority)
    flow.request.headers.update(headers)
    if source := page.flow.metadata.get(SOURCE_KEY):
        await source(flow)
    else:
        await (own_requests.send_ahead if ahead else own_requests.send)(flow, page)
    exchange = Exchange.of(flow)
    assert exchange
    return exchange
