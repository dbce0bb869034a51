"""A piece of a document can't be judged, so a range of one is answered with the whole, as HTTP permits."""

import asyncio

from mitmproxy import http

from plainview.content.routing import Route
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.fetch import fetch
from plainview.proxy.stage import Stage

_PARTIAL_CONTENT = 206
_RANGE_HEADERS = ("range", "if-range", "host", "content-length")


class Ranges(Stage):
    async def response_head(self, exchange: Exchange) -> None:
        if exchange.parent and exchange.route is not Route.CLEAN:
            exchange.answer(http.Response.make(204))  # Its route was all that `response` below had to know.

    async def response(self, exchange: Exchange) -> None:
        request = exchange.request
        if exchange.response.status_code != _PARTIAL_CONTENT or exchange.parent or request.method != "GET":
            return
        headers = {name: value for name, value in request.headers.items() if name not in _RANGE_HEADERS}
        async with asyncio.timeout(exchange.policy.content.timeout):
            whole = await fetch(exchange, request.url, headers)
        if whole.decision and whole.refused:
            raise RefusedError(whole.decision)
        if whole.route is Route.PASS:
            exchange.route = Route.PASS  # A stretch of a film or an archive that only looked like text.
        elif not whole.answered:
            exchange.flow.response = whole.response
        else:
            exchange.answer(whole.response)
