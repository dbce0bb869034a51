"""Cleans server-sent events, JSON lines and WebSocket messages as they flow."""

from mitmproxy.websocket import WebSocketMessage

from plainview.content import clean
from plainview.content.codings import Decompressor
from plainview.content.routing import Route
from plainview.content.streams import Splitter, clean_message
from plainview.content.values import Cleaned, Document
from plainview.proxy.cleaning import refuse_injection
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime
from plainview.proxy.sheets import SheetFetcher
from plainview.proxy.stage import Stage
from plainview.proxy.task_state import report_findings


class Streams(Stage):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._sheets = SheetFetcher()

    async def response_head(self, exchange: Exchange) -> None:
        if exchange.route is not Route.EVENTS:
            return
        headers, run = exchange.response.headers, self.runtime.workers.run
        content_type = headers.get("content-type", "")
        decompressor, splitter = Decompressor(headers.get("content-encoding", "")), Splitter(content_type)
        for name in ("content-encoding", "content-length"):
            headers.pop(name, None)

        async def clean_events(chunk: bytes, *, last: bool) -> bytes:
            exchange.kept += len(chunk := decompressor.feed(chunk))
            events = splitter.feed(chunk) + (splitter.close() if last else b"")
            if not events:
                return b""
            batch = Document(events, content_type, url=exchange.request.url)
            cleaned = await self._sheets.supply(exchange, lambda sheets: run(clean, batch, exchange.settings, sheets))
            exchange.kept -= len(events)
            return await self._accept(exchange, cleaned)

        exchange.filters.append(clean_events)

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        if message.from_client:
            return
        run, url = self.runtime.workers.run, exchange.request.url
        cleaned = await self._sheets.supply(
            exchange, lambda sheets: run(clean_message, message.content, exchange.settings, sheets, url)
        )
        message.content = await self._accept(exchange, cleaned)

    async def _accept(self, exchange: Exchange, cleaned: Cleaned) -> bytes:
        refuse_injection(exchange, cleaned.risk)
        await report_findings(self.runtime, exchange, cleaned.findings)
        return cleaned.body
