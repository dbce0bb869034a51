"""Replaces each buffered body with its cleaned form."""

import asyncio

from plainview.content import HALVED_BYTES, Halves, clean, locate_hidden, prepare
from plainview.content.decode.media import media_type
from plainview.content.decode.routing import Route, is_picture, route
from plainview.content.values import Cleaned, Document, Sheets
from plainview.detect.values import ALERT_RISK
from plainview.policy.decision import refusal
from plainview.policy.tracing.reading import clean_and_read
from plainview.proxy.block_page import RISK_HEADER
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.bodies import is_fetched_whole, replace_body, set_length
from plainview.proxy.stages.clean.clean_cache import Repeats
from plainview.proxy.stages.clean.images import ImageScanner
from plainview.proxy.stages.clean.pdfs import LongPdfs
from plainview.proxy.stages.clean.sheets import SheetFetcher
from plainview.proxy.workers.pool import Lane

WITHHELD_HEADER = "Plainview-Withheld"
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
        is_own = exchange.parent and not is_fetched_whole(exchange)
        if is_own or exchange.route is Route.PASS or not response.raw_content:
            return
        headers = response.headers
        document = Document(
            response.raw_content,
            headers.get("content-type", ""),
            headers.get("content-encoding", ""),
            exchange.request.url,
            exchange.request.destination,
            headers.get("content-security-policy", ""),
            exchange.reader,
        )
        set_length(response, len(document.body))
        if not (cleaned := await self._clean(exchange, document)):
            return
        exchange.findings += cleaned.findings
        exchange.content_sha256 = exchange.content_sha256 or cleaned.sha256
        is_page = exchange.is_shown and media_type(document.content_type).is_html
        if (cleaned.is_changed or is_page) and cleaned.body != document.body:
            replace_body(response, cleaned.body)
        if cleaned.content_type:
            headers["content-type"] = cleaned.content_type
        else:
            headers.pop("content-type", None)

    async def _clean(self, exchange: Exchange, document: Document) -> Cleaned | None:
        may_show = exchange.content.images and exchange.reader != "program"
        if may_show and is_picture(document.content_encoding, document.body):
            exchange.reader = "client"  # The guard can't judge a picture that a script shows.
            cleaned = await self._images.clean(exchange, document)
            # It may be a document as well, by its label or by what follows its header.
            if cleaned.risk or _route(document) is Route.PASS:
                return cleaned
        if not exchange.is_shown:
            return await self._clean_whole(exchange, document) if exchange.reader == "program" else None
        if long_pdf := await self._pdfs.clean(exchange, document):
            return long_pdf
        if self.runtime.workers.idle > 1 and _may_have_halves(document):
            return await self._clean_in_halves(exchange, document)
        return self._repeats.find(document, exchange.settings) or await self._clean_whole(exchange, document)

    async def _clean_whole(self, exchange: Exchange, document: Document) -> Cleaned:
        lane = Lane(self.runtime.workers)

        async def run(sheets: Sheets) -> Cleaned:
            if self.runtime.workers.has_policy_loaded:
                cleaned, reading = await lane.run(clean_and_read, document, exchange.settings, sheets, Halves)
                exchange.read_ahead = (cleaned, reading) if reading else None
            else:
                cleaned = await lane.run(clean, document, exchange.settings, sheets, Halves)
            if not sheets:
                self._repeats.keep(document, exchange.settings, cleaned)
            return cleaned

        return await self._sheets.supply(exchange, run)

    async def _clean_in_halves(self, exchange: Exchange, document: Document) -> Cleaned:
        """One worker reads and scans the page while its sheets are fetched and another runs the cascade."""
        settings, workers = exchange.settings, self.runtime.workers
        styling, reading = Lane(workers, document), Lane(workers, document)
        # Not started at once, since the other half leads to the sheets and so goes first.
        prepared = asyncio.Task(reading.run(prepare, Document, settings, Halves))

        async def join(sheets: Sheets) -> Cleaned:
            concealed = await styling.run(locate_hidden, Document, settings, sheets, Halves)
            await prepared
            return await reading.run(clean, Document, settings, sheets, Halves, concealed)

        try:
            return await self._sheets.supply(exchange, join)
        finally:
            prepared.cancel()
            await asyncio.gather(prepared, return_exceptions=True)

    async def delivery(self, exchange: Exchange) -> None:
        headers = exchange.response.headers
        refuse_injection(exchange, exchange.risk)
        if exchange.risk or (exchange.route is not Route.PASS and (exchange.is_shown or exchange.reader == "program")):
            headers[RISK_HEADER] = str(exchange.risk)
        if withheld := sum(finding.treatment == "withheld" for finding in exchange.findings):
            headers[WITHHELD_HEADER] = str(withheld)


def _may_have_halves(document: Document) -> bool:
    size = len(document.body) * (_USUAL_INFLATION if document.content_encoding else 1)
    return size in HALVED_BYTES and media_type(document.content_type).is_html


def _route(document: Document) -> Route:
    return route(document.content_type, document.content_encoding, document.destination, document.body, True)


def refuse_injection(exchange: Exchange, risk: int) -> None:
    """Raises RefusedError if the policy blocks content of this risk."""
    if risk >= ALERT_RISK and exchange.settings.on_injection == "block" and exchange.is_shown:
        reason = f"The response from {exchange.request.origin} holds a prompt injection (risk={risk}/10)."
        remedy = "To deliver such pages with a warning instead:"
        raise RefusedError(refusal("injection", reason, remedy, 'content.on_injection = "annotate"'))
