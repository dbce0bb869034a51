"""Fetches the style sheets that a page's static pass needs, as the page's browser would."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from urllib.parse import urljoin

import structlog
from cachetools import TLRUCache
from mitmproxy import http

from plainview.content.limits import MAX_BODY_BYTES
from plainview.content.values import UNREAD_SHEET, Document, MissingSheetsError, Sheets
from plainview.policy import Request
from plainview.policy.config.schema import Content
from plainview.policy.decide import check_origin
from plainview.policy.origins import Origin
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.fetch import MAX_REDIRECTS, REDIRECTS, fetch
from plainview.proxy.mitm.bounded_stream import too_large

MAX_CACHED_BYTES = 32 << 20
MAX_CACHE_SECONDS = 3600
_ENTRY_OVERHEAD = 1024
_PARALLEL_FETCHES = 8
_ABSENT = (404, 410)
_MAX_AGE = re.compile(r"\bmax-age=(\d{1,10})")
# The browser would be given the sheet, so the page can't be judged without it.
_FATAL_CODES = ("too-large", "internal-error", "audit-failed", "overloaded")

UNREAD_HEADER = "Plainview-Unread-Sheets"

log = structlog.get_logger()

type _Key = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class _Cached:
    sheet: Document
    seconds: int
    size: int


class _UnreadError(Exception):
    def __init__(self, reason: str, *, is_refused: bool = False) -> None:
        super().__init__(reason)
        self.is_refused = is_refused


class _Patience:
    """How long one page waits for its sheets. A third of its time is left for cleaning it."""

    def __init__(self, content: Content) -> None:
        self._each = min(content.sheet_timeout, content.timeout / 3)
        self._end = time.monotonic() + content.timeout * 2 / 3
        self._silent: set[Origin] = set()

    async def fetch(self, page: Exchange, request: Request) -> Exchange:
        """Raises _UnreadError."""
        if request.origin in self._silent:
            raise _UnreadError("Its origin was too slow with another style sheet.")
        if (seconds := min(self._each, self._end - time.monotonic())) <= 0:
            raise _UnreadError("The page's other style sheets took all the time.")
        try:
            async with asyncio.timeout(seconds):
                return await fetch(page, request.url, request.headers, ahead=True)
        except TimeoutError:
            self._silent.add(request.origin)
            raise _UnreadError(f"It did not arrive within {seconds:.2g} s.") from None


class SheetFetcher:
    def __init__(self) -> None:
        self._cache: TLRUCache[_Key, _Cached] = TLRUCache(
            MAX_CACHED_BYTES, lambda _, cached, now: now + cached.seconds, getsizeof=lambda cached: cached.size
        )

    async def supply[T](self, page: Exchange, job: Callable[[Sheets], Awaitable[T]], seconds: float = 0) -> T:
        """Run a job again with each set of sheets that it asks for. Raises TimeoutError past the time-out."""
        sheets: dict[str, Document | None] = {}
        patience = _Patience(page.content)
        try:
            async with asyncio.timeout(seconds or page.content.timeout):
                while True:
                    try:
                        return await job(sheets)
                    except MissingSheetsError as missing:
                        await self._fetch_all(page, missing.urls, sheets, patience)
        finally:
            page.kept -= _size(sheets)
            sheets.clear()

    async def _fetch_all(
        self, page: Exchange, urls: Iterable[str], sheets: dict[str, Document | None], patience: _Patience
    ) -> None:
        unfetched = iter(dict.fromkeys(url for url in urls if url not in sheets))

        async def fetch_on() -> None:
            for url in unfetched:
                try:
                    sheets[url] = sheet = await self._follow(page, url, patience)
                except _UnreadError as error:
                    sheets[url] = sheet = UNREAD_SHEET if page.reader == "client" else None
                    _report(page, url, error)
                page.kept += len(sheet.body) if sheet else 0
                if _size(sheets) > MAX_BODY_BYTES:
                    raise RefusedError(too_large("sum of the page's style sheets", MAX_BODY_BYTES))

        fetchers = [asyncio.create_task(fetch_on()) for _ in range(_PARALLEL_FETCHES)]
        try:
            await asyncio.gather(*fetchers)
        finally:
            for fetcher in fetchers:
                fetcher.cancel()

    async def _follow(self, page: Exchange, url: str, patience: _Patience) -> Document | None:
        """None if no browser would get it. Raises _UnreadError if a person's might."""
        for _ in range(MAX_REDIRECTS + 1):
            try:
                request = _sheet_request(page.request, url)
            except ValueError:
                return None
            if not (decision := check_origin(page.policy, page.task, request)).allowed and not page.policy.observe:
                raise _UnreadError(decision.reason, is_refused=True)
            # A task learns what a sheet refers to by fetching it, so each run has its own copies.
            key = (("run", page.task.run), ("url", request.url), ("cookie", request.headers.get("cookie", "")))
            if cached := self._cache.get(key):
                return cached.sheet
            response = _response_of(await patience.fetch(page, request))
            if response.status_code in _ABSENT:
                return None
            if 200 <= response.status_code < 300:
                return self._keep(key, request.url, response)
            if response.status_code not in REDIRECTS:
                raise _UnreadError(f"The origin answered {response.status_code}.")
            url = urljoin(url, response.headers.get("location", ""))
        raise _UnreadError(f"It was redirected more than {MAX_REDIRECTS} times.")

    def _keep(self, key: _Key, url: str, response: http.Response) -> Document:
        headers = response.headers
        sheet = Document(
            response.raw_content or b"", headers.get("content-type", ""), headers.get("content-encoding", ""), url
        )
        control = headers.get("cache-control", "").lower()
        if (age := _MAX_AGE.search(control)) and "no-store" not in control and "no-cache" not in control:
            size = len(sheet.body) + len(sheet.content_type) + sum(len(text) for _, text in key) + _ENTRY_OVERHEAD
            if size <= MAX_CACHED_BYTES:
                self._cache[key] = _Cached(sheet, min(int(age[1]), MAX_CACHE_SECONDS), size)
        return sheet


def _response_of(exchange: Exchange) -> http.Response:
    """Raises _UnreadError if it is not the origin's, and RefusedError if the page must be refused for that."""
    if exchange.decision and exchange.refused:
        if exchange.decision.code in _FATAL_CODES:
            raise RefusedError(exchange.decision)
        raise _UnreadError(exchange.decision.reason, is_refused=True)
    if exchange.failure or not exchange.flow.response:
        raise _UnreadError(exchange.failure or "The exchange was cut short.")
    return exchange.flow.response


def _report(page: Exchange, url: str, error: _UnreadError) -> None:
    """The owner chose a refusal, so it is no cause for a warning."""
    if not page.recorded:
        page.unread_sheets[url] = str(error)
        page.response.headers[UNREAD_HEADER] = str(len(page.unread_sheets))
    if not error.is_refused:
        log.warning("style sheet not read", url=url, page=page.request.url, reason=str(error))


def _size(sheets: Sheets) -> int:
    return sum(len(sheet.body) for sheet in sheets.values() if sheet)


def _sheet_request(page: Request, url: str) -> Request:
    same_origin = Request.to("GET", url).origin == page.origin
    copied = ("user-agent", "accept-language", *(("cookie", "authorization") if same_origin else ()))
    headers = {name: page.headers[name] for name in copied if name in page.headers}
    headers |= {
        "accept": "text/css,*/*;q=0.1",
        "accept-encoding": "gzip, br",
        "sec-fetch-dest": "style",
        "referer": page.url if same_origin else f"{page.origin}/",
    }
    return Request.to("GET", url, headers)
