"""Replaces each buffered body with its cleaned form."""

import asyncio

from plainview.content import HALVED_BYTES, clean, locate_hidden, prepare
from plainview.content.media import media_type
from plainview.content.routing import Route, is_picture, route
from plainview.content.values import Cleaned, Document, Sheets
from plainview.detect.values import ALERT_RISK
from plainview.policy.decision import refusal
from plainview.proxy.block_page import RISK_HEADER
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.images import ImageScanner
from plainview.proxy.pdfs import LongPdfs
from plainview.proxy.repeats import Repeats
from plainview.proxy.runtime import Runtime
from plainview.proxy.sheets import SheetFetcher
from plainview.proxy.stage import Stage
from plainview.proxy.workers import Lane

# These vouch for bytes that the client will not get.
_INTEGRITY_HEADERS = ("content-md5", "digest", "content-digest", "repr-digest", "accept-ranges")
_USUAL_INFLATION = 5


class Cleaning(Stage):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._sheets = SheetFetcher()
        self._images = ImageScanner(runtime)
        self._pdfs = LongPdfs(runtime, self._sheets)
        self._repeats = Repeats()

    async def response(self, exchange: Exchange) -> None:
        response = exchange.response
        if exchange.parent or exchange.route is Route.PASS or not response.raw_content:
            return
        headers = response.headers
        document = Document(
            response.raw_content,
            headers.get("content-type", ""),
            headers.get("content-encoding", ""),
            exchange.request.url,
            exchange.request.destination,
            headers.get("content-security-policy", ""),
        )
        cleaned = await self._clean(exchange, document)
        exchange.findings += cleaned.findings
        exchange.content_sha256 = exchange.content_sha256 or cleaned.sha256
        if cleaned.body != document.body:
            for name in (*_INTEGRITY_HEADERS, "content-encoding"):
                headers.pop(name, None)
        if cleaned.content_type:
            headers["content-type"] = cleaned.content_type
        else:
            headers.pop("content-type", None)
        headers.pop("transfer-encoding", None)
        headers["content-length"] = str(len(cleaned.body))
        response.raw_content = cleaned.body

    async def _clean(self, exchange: Exchange, document: Document) -> Cleaned:
        if exchange.policy.content.images and is_picture(document.content_encoding, document.body):
            cleaned = await self._images.clean(exchange, document)
            # It may be a document as well, by its label or by what follows its header.
            if cleaned.risk or _route(document) is Route.PASS:
                return cleaned
        if long_pdf := await self._pdfs.clean(exchange, document):
            return long_pdf
        if self.runtime.workers.idle > 1 and _may_have_halves(document):
            return await self._clean_in_halves(exchange, document)
        return self._repeats.find(document, exchange.settings) or await self._clean_whole(exchange, document)

    async def _clean_whole(self, exchange: Exchange, document: Document) -> Cleaned:
        lane = Lane(self.runtime.workers)

        async def run(sheets: Sheets) -> Cleaned:
            cleaned = await lane.run(clean, document, exchange.settings, sheets)
            if not sheets:
                self._repeats.keep(document, exchange.settings, cleaned)
            return cleaned

        return await self._sheets.supply(exchange, run)

    async def _clean_in_halves(self, exchange: Exchange, document: Document) -> Cleaned:
        """One worker reads and scans the page while its sheets are fetched and another runs the cascade."""
        settings, styling, reading = exchange.settings, Lane(self.runtime.workers), Lane(self.runtime.workers)
        prepared = asyncio.create_task(reading.run(prepare, document, settings))

        async def join(sheets: Sheets) -> Cleaned:
            concealed = await styling.run(locate_hidden, document, settings, sheets)
            await prepared
            return await reading.run(clean, document, settings, sheets, concealed)

        try:
            return await self._sheets.supply(exchange, join)
        finally:
            prepared.cancel()
            await asyncio.gather(prepared, return_exceptions=True)

    async def delivery(self, exchange: Exchange) -> None:
        refuse_injection(exchange, exchange.risk)
        if exchange.risk or exchange.route is not Route.PASS:
            exchange.response.headers[RISK_HEADER] = str(exchange.risk)


def _may_have_halves(document: Document) -> bool:
    size = len(document.body) * (_USUAL_INFLATION if document.content_encoding else 1)
    return size in HALVED_BYTES and media_type(document.content_type).is_html


def _route(document: Document) -> Route:
    return route(document.content_type, document.content_encoding, document.destination, document.body, True)


def refuse_injection(exchange: Exchange, risk: int) -> None:
    """Raises RefusedError if the policy blocks content of this risk."""
    if risk >= ALERT_RISK and exchange.settings.on_injection == "block":
        reason = f"The response from {exchange.request.origin} holds a prompt injection (risk={risk}/10)."
        remedy = "To deliver such pages with a warning instead:"
        raise RefusedError(refusal("injection", reason, remedy, 'content.on_injection = "annotate"'))
