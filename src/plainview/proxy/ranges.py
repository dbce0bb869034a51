"""A piece of a document can't be judged, so a range of one is answered with the whole, as HTTP permits."""

import asyncio

from mitmproxy import http

from plainview.content.routing import Route
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.fetch import fetch
from plainview.proxy.stage import Stage

_OK = 200
_PARTIAL_CONTENT = 206
_RANGE_HEADERS = ("range", "if-range", "host", "content-length")


class Ranges(Stage):
    async def response_head(self, exchange: Exchange) -> None:
        if exchange.parent and exchange.route is not Route.CLEAN:
            exchange.answer(http.Response.make(204))  # Its route was all that `response` below had to know.
        elif exchange.route is Route.PASS and _may_be_of_a_document(exchange):
            # The middle of a PDF looks like the middle of an archive.
            whole = await _whole(exchange)
            if whole.route is Route.CLEAN and (whole.refused or whole.response.status_code == _OK):
                exchange.route = Route.CLEAN

    async def response(self, exchange: Exchange) -> None:
        if not _is_range(exchange):
            return
        whole = await _whole(exchange)
        if whole.decision and whole.refused:
            raise RefusedError(whole.decision)
        if whole.route is Route.PASS:
            exchange.route = Route.PASS  # A stretch of a film or an archive that only looked like text.
        elif not whole.answered:
            exchange.flow.response = whole.response
        else:
            exchange.answer(whole.response)


def _is_range(exchange: Exchange) -> bool:
    is_partial = exchange.response.status_code == _PARTIAL_CONTENT
    return is_partial and not exchange.parent and exchange.request.method == "GET"


def _may_be_of_a_document(exchange: Exchange) -> bool:
    """Players ask for a film in hundreds of ranges, and hand none of them to a reader."""
    headers = exchange.response.headers
    is_media = headers.get("content-type", "").lower().startswith(("video/", "audio/"))
    is_start = headers.get("content-range", "").startswith("bytes 0-")
    return _is_range(exchange) and exchange.request.destination != "resource" and not (is_media or is_start)


async def _whole(exchange: Exchange) -> Exchange:
    request = exchange.request
    headers = {name: value for name, value in request.headers.items() if name not in _RANGE_HEADERS}
    async with asyncio.timeout(exchange.policy.content.timeout):
        return await fetch(exchange, request.url, headers)
