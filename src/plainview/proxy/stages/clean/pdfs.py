"""Gives a long PDF the time that its pages need, in a worker of its own so that no other page waits for it."""

import asyncio
import contextlib

from plainview.content import clean, count_pdf_pages
from plainview.content.decode import sniff
from plainview.content.decode.media import media_type
from plainview.content.decode.routing import PDF
from plainview.content.limits import PDF_PAGES_PER_TIMEOUT
from plainview.content.values import Cleaned, Document
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime
from plainview.proxy.stages.clean.sheets import SheetFetcher
from plainview.proxy.workers.pool import WorkerPool

_POLL_SECONDS = 0.5


class LongPdfs:
    def __init__(self, runtime: Runtime, sheets: SheetFetcher) -> None:
        self._runtime, self._sheets = runtime, sheets
        self._turn = asyncio.Lock()

    async def clean(self, exchange: Exchange, document: Document) -> Cleaned | None:
        """None for any other body. Raises TimeoutError, also once the client has left."""
        if media_type(document.content_type).essence != PDF and not sniff.is_pdf(document.body):
            return None
        timeout = exchange.content.timeout
        async with asyncio.timeout(timeout):
            pages = await self._runtime.workers.run(count_pdf_pages, document)
        if pages <= PDF_PAGES_PER_TIMEOUT:
            return None
        job = asyncio.create_task(self._clean(exchange, document, timeout * pages / PDF_PAGES_PER_TIMEOUT))
        try:
            while not job.done():
                if exchange.abandoned:
                    raise TimeoutError
                await asyncio.wait([job], timeout=_POLL_SECONDS)
            return job.result()
        finally:
            job.cancel()

    async def _clean(self, exchange: Exchange, document: Document, seconds: float) -> Cleaned:
        async with self._turn:
            with contextlib.closing(WorkerPool(1)) as pool:
                return await self._sheets.supply(
                    exchange, lambda sheets: pool.run(clean, document, exchange.settings, sheets), seconds
                )
