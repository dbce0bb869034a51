"""A piece of a document can't be judged, so a range of one is answered with the whole, as HTTP permits."""

import asyncio
from collections import deque

from mitmproxy import http

from plainview.content.routing import Route
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.fetch import fetch
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage

_OK = 200
_PARTIAL_CONTENT = 206
_REMEMBERED = 256
_RANGE_HEADERS = ("range", "if-range", "host", "content-length")


class Ranges(Stage):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        # Players ask for a film in hundreds of ranges, so what was seen to be no document is not fetched again.
        self._passed: deque[int] = deque(maxlen=_REMEMBERED)

    async def response_head(self, exchange: Exchange) -> None:
        if exchange.parent and exchange.route is not Route.CLEAN:
            exchange.answer(http.Response.make(204))  # Its route was all that `response` below had to know.
        elif exchange.route is Route.PASS and _may_be_of_a_document(exchange) and _file(exchange) not in self._passed:
            # The middle of a PDF looks like the middle of an archive.
            whole = await _whole(exchange)
            if whole.route is Route.CLEAN and (whole.refused or whole.response.status_code == _OK):
                exchange.route = Route.CLEAN
            elif whole.route is Route.PASS:
                self._passed.append(_file(exchange))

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
    is_start = exchange.response.headers.get("content-range", "").startswith("bytes 0-")
    return _is_range(exchange) and exchange.request.destination != "resource" and not is_start


def _file(exchange: Exchange) -> int:
    """Stands for one version of what a range was cut from."""
    headers = exchange.response.headers
    length = headers.get("content-range", "").rpartition("/")[2]
    return hash((exchange.task.run, exchange.request.url, length, headers.get("etag"), headers.get("last-modified")))


async def _whole(exchange: Exchange) -> Exchange:
    request = exchange.request
    headers = {name: value for name, value in request.headers.items() if name not in _RANGE_HEADERS}
    async with asyncio.timeout(exchange.policy.content.timeout):
        return await fetch(exchange, request.url, headers)
