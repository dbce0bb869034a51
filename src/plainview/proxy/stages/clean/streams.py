"""Scans text as it flows: streams, large bodies and WebSocket messages."""

from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

from mitmproxy.websocket import WebSocketMessage

from plainview.content.decode.codings import Decompressor
from plainview.content.decode.media import media_type
from plainview.content.decode.routing import Route
from plainview.content.decode.windows import Splitter
from plainview.content.formats.streams import clean_message, clean_window
from plainview.content.limits import MAX_REPORTED_BYTES
from plainview.content.values import Document, Finding, MissingSheetsError, Trail, UnreadableError
from plainview.proxy.exchange import Exchange, StreamFilter
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.bodies import undo_coding, unknown_length
from plainview.proxy.stages.clean.cleaning import refuse_injection
from plainview.proxy.stages.clean.sheets import SheetFetcher
from plainview.proxy.stages.task_state import report_findings


class Streams(Stage):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._sheets = SheetFetcher()
        self._trails: WeakKeyDictionary[Exchange, Trail] = WeakKeyDictionary()

    async def response_head(self, exchange: Exchange) -> None:
        if exchange.route is Route.STREAM and exchange.reader != "script":
            exchange.filters.append(self._cleaner(exchange) if exchange.is_shown else self._reporter(exchange))

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        if message.from_client or exchange.reader != "client":
            return
        arguments = (message.content, exchange.request.url, self._trails.get(exchange, {}), exchange.settings)
        job = partial(self.runtime.workers.run, clean_message, *arguments)
        cleaned, self._trails[exchange] = await self._sheets.supply(exchange, job)
        await self._accept(exchange, cleaned.findings)
        message.content = cleaned.body

    def _cleaner(self, exchange: Exchange) -> StreamFilter:
        splitter = _splitter(exchange, exchange.response.headers.get("content-type", ""))
        trail: Trail = {}
        undo_coding(exchange)
        unknown_length(exchange)

        async def clean(chunk: bytes, *, last: bool) -> bytes:
            nonlocal trail
            held, output = splitter.held, []
            windows = splitter.feed(chunk, last=last)
            exchange.kept += splitter.held - held
            for window in windows:
                job = partial(self.runtime.workers.run, clean_window, window, trail, exchange.settings)
                cleaned, trail = await self._sheets.supply(exchange, job)
                await self._accept(exchange, cleaned.findings)
                output.append(cleaned.body)
            return b"".join(output)

        return clean

    def _reporter(self, exchange: Exchange) -> StreamFilter:
        """A program gets its bytes whatever they hold, so the scan stops at its limit or at what it can't read."""
        content_type = exchange.response.headers.get("content-type", "")
        coding, room = exchange.response.headers.get("content-encoding", ""), MAX_REPORTED_BYTES
        splitter = _splitter(exchange, content_type if media_type(content_type).is_json else "text/plain")
        decompressor = Decompressor(coding)

        async def report(chunk: bytes, *, last: bool) -> bytes:
            nonlocal room
            try:
                plain = decompressor.feed(chunk, room) if room > 0 else b""
                room -= len(plain)
                for window in splitter.feed(plain, last=last) if plain or last else ():
                    cleaned, _ = await self.runtime.workers.run(clean_window, window, {}, exchange.settings, {})
                    await self._accept(exchange, cleaned.as_report().findings)
            except (UnreadableError, MissingSheetsError):
                room = 0
            return chunk

        return report

    async def _accept(self, exchange: Exchange, findings: Sequence[Finding]) -> None:
        refuse_injection(exchange, max((finding.risk for finding in findings), default=0))
        if exchange.parent:  # A range will be cut from it, and answers for these.
            exchange.findings += findings
        else:
            await report_findings(self.runtime, exchange, findings)


def _splitter(exchange: Exchange, content_type: str) -> Splitter:
    request = exchange.request
    is_live = "content-length" not in exchange.response.headers or content_type.startswith("text/event-stream")
    return Splitter(Document(b"", content_type, "", request.url, request.destination), exchange.settings, live=is_live)
