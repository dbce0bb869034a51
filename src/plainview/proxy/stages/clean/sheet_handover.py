"""Gives a browser the style sheet that the proxy has just fetched for its page, so that the origin sends it once.

The browser's request passes every stage as usual, and so does the response.
"""

from dataclasses import dataclass

from cachetools import TTLCache
from mitmproxy import http

from plainview.content.decode.media import media_type
from plainview.content.decode.readers import is_chromium
from plainview.policy.leaks.narrowing import is_ordinary_header
from plainview.proxy.exchange import Exchange, lowered
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.bodies import is_fetched_whole, set_length

MAX_KEPT_BYTES = 16 << 20
KEPT_SECONDS = 10
_ENTRY_OVERHEAD = 2048
# An origin may go by these without saying so in `Vary`.
_TELLING = frozenset(("cookie", "origin", "range", "user-agent", "cache-control", "pragma"))
# The coding is checked against the response. Chromium sends the second only on HTTPS, and the third only on HTTP.
_UNCOMPARED = frozenset(("accept-encoding", "sec-fetch-dest", "proxy-connection"))


@dataclass(frozen=True, slots=True)
class _Kept:
    sent: http.Headers
    response: http.Response

    @property
    def size(self) -> int:
        fields = self.sent.fields + self.response.headers.fields
        return len(self.response.raw_content or b"") + sum(len(value) for _, value in fields) + _ENTRY_OVERHEAD


class SheetHandover(Stage):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._kept: TTLCache[tuple[str, ...], _Kept] = TTLCache(
            MAX_KEPT_BYTES, KEPT_SECONDS, getsizeof=lambda kept: kept.size
        )

    async def request(self, exchange: Exchange) -> None:
        request = exchange.request
        if not self._kept or exchange.parent or exchange.once or request.method != "GET" or request.body:
            return
        if request.headers.get("accept", "").startswith("text/css"):
            kept = self._kept.pop(_key(exchange), None)
            if kept and _answers(kept, exchange.flow.request.headers):
                exchange.fetched = kept.response

    async def delivery(self, exchange: Exchange) -> None:
        page, response = exchange.parent, exchange.response
        if not page or is_fetched_whole(exchange) or not is_chromium(page.request.headers):
            return
        if response.status_code == 200 and media_type(response.headers.get("content-type", "")).essence == "text/css":
            kept = _Kept(exchange.flow.request.headers, response.copy())
            set_length(kept.response, len(response.raw_content or b""))
            if kept.size <= MAX_KEPT_BYTES:
                self._kept[_key(exchange)] = kept


def _key(exchange: Exchange) -> tuple[str, ...]:
    return exchange.task.id, exchange.task.run, exchange.request.url


def _answers(kept: _Kept, sent: http.Headers) -> bool:
    """Whether the origin would say the same to a request with these headers."""
    headers = kept.response.headers
    varied = _listed(headers.get("vary", ""))
    readable = _listed(sent.get("accept-encoding", "")) | {"identity"}
    if "*" in varied or not _listed(headers.get("content-encoding", "")) <= readable:
        return False
    if "cookie" in sent and sent.get("sec-fetch-site") == "cross-site":  # The proxy sends only a page's own cookies.
        return False
    return _telling(kept.sent, varied) == _telling(sent, varied)


def _telling(headers: http.Headers, varied: set[str]) -> set[tuple[str, str]]:
    """HTTP/2 sends each cookie in a field of its own."""
    named, compared = _TELLING | varied, (field for field in lowered(headers) if field[0] not in _UNCOMPARED)
    fields = [(name, value) for name, value in compared if name in named or not is_ordinary_header(name)]
    return {(name, part) for name, value in fields for part in (value.split("; ") if name == "cookie" else [value])}


def _listed(value: str) -> set[str]:
    return {item.strip().lower() for item in value.split(",")} - {""}
