"""Fetches the style sheets that a page's static pass needs, as the page's browser would."""

import asyncio
import re
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from urllib.parse import urljoin

from mitmproxy import http

from plainview.content.limits import MAX_BODY_BYTES
from plainview.content.values import Document, MissingSheetsError, Sheets
from plainview.policy import Request
from plainview.policy.decide import check_origin
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.fetch import fetch
from plainview.proxy.http_layer import too_large

MAX_REDIRECTS = 5
MAX_CACHED_BYTES = 32 << 20
MAX_CACHE_SECONDS = 3600
_ENTRY_OVERHEAD = 1024
_PARALLEL_FETCHES = 8
_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_AGE = re.compile(r"\bmax-age=(\d{1,10})")
# The browser would be given the sheet, so the page can't be judged without it.
_FATAL_CODES = ("too-large", "internal-error", "audit-failed", "overloaded", "too-slow")

type _Key = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class _Cached:
    sheet: Document
    expires: float
    size: int


class SheetFetcher:
    def __init__(self) -> None:
        self._cache: OrderedDict[_Key, _Cached] = OrderedDict()
        self._cached_bytes = 0

    async def supply[T](self, page: Exchange, job: Callable[[Sheets], Awaitable[T]], seconds: float = 0) -> T:
        """Run a job again with each set of sheets that it asks for. Raises TimeoutError past the time-out."""
        sheets: dict[str, Document | None] = {}
        try:
            async with asyncio.timeout(seconds or page.policy.content.timeout):
                while True:
                    try:
                        return await job(sheets)
                    except MissingSheetsError as missing:
                        await self._fetch_all(page, missing.urls, sheets)
        finally:
            page.kept -= _size(sheets)
            sheets.clear()

    async def _fetch_all(self, page: Exchange, urls: Iterable[str], sheets: dict[str, Document | None]) -> None:
        unfetched = iter(dict.fromkeys(url for url in urls if url not in sheets))

        async def fetch_on() -> None:
            for url in unfetched:
                sheets[url] = sheet = await self._follow(page, url)
                page.kept += len(sheet.body) if sheet else 0
                if _size(sheets) > MAX_BODY_BYTES:
                    raise RefusedError(too_large("sum of the page's style sheets", MAX_BODY_BYTES))

        fetchers = [asyncio.create_task(fetch_on()) for _ in range(_PARALLEL_FETCHES)]
        try:
            await asyncio.gather(*fetchers)
        finally:
            for fetcher in fetchers:
                fetcher.cancel()

    async def _follow(self, page: Exchange, url: str) -> Document | None:
        for _ in range(MAX_REDIRECTS + 1):
            try:
                request = _sheet_request(page.request, url)
            except ValueError:
                return None
            if not check_origin(page.policy, page.task, request).allowed and not page.policy.observe:
                return None
            # A task learns what a sheet refers to by fetching it, so each run has its own copies.
            key = (("run", page.task.run), ("url", request.url), ("cookie", request.headers.get("cookie", "")))
            if (cached := self._cache.get(key)) and cached.expires > time.monotonic():
                self._cache.move_to_end(key)
                return cached.sheet
            exchange = await fetch(page, request.url, request.headers)
            if exchange.decision and exchange.decision.code in _FATAL_CODES:
                raise RefusedError(exchange.decision)
            response = exchange.flow.response
            if not response or response.status_code not in _REDIRECTS:
                is_sent = response and 200 <= response.status_code < 300
                return self._keep(key, request.url, response) if response and is_sent else None
            url = urljoin(url, response.headers.get("location", ""))
        return None

    def _keep(self, key: _Key, url: str, response: http.Response) -> Document:
        headers = response.headers
        sheet = Document(
            response.raw_content or b"", headers.get("content-type", ""), headers.get("content-encoding", ""), url
        )
        control = headers.get("cache-control", "").lower()
        if (age := _MAX_AGE.search(control)) and "no-store" not in control and "no-cache" not in control:
            self._forget(key)
            size = len(sheet.body) + len(sheet.content_type) + sum(len(text) for _, text in key) + _ENTRY_OVERHEAD
            self._cache[key] = _Cached(sheet, time.monotonic() + min(int(age[1]), MAX_CACHE_SECONDS), size)
            self._cached_bytes += size
            while self._cached_bytes > MAX_CACHED_BYTES:
                self._forget(next(iter(self._cache)))
        return sheet

    def _forget(self, key: _Key) -> None:
        if cached := self._cache.pop(key, None):
            self._cached_bytes -= cached.size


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
