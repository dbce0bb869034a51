"""Serves the guard's script, and answers its reports of text and typing in a live page. Neither reaches the origin."""

import asyncio
import time
from dataclasses import replace
from urllib.parse import unquote

from mitmproxy import http

from plainview.content.formats.html.live_frame import clean_frame
from plainview.content.limits import MAX_BODY_BYTES
from plainview.content.strip.guard import SCAN_PATH, SCRIPT_PATH, source
from plainview.content.strip.guard.rendered import Typing, scan_rendered
from plainview.content.values import UnreadableError
from plainview.policy.decision import refusal
from plainview.policy.leaks.open_web import check_address, may_hear
from plainview.policy.tracing.reading import read_report
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.clean.flat_pictures import FlatPictures
from plainview.proxy.stages.reading import read_with
from plainview.proxy.stages.task_state import report_findings

_BAD_REPORT = refusal("reserved-path", "This path takes only the reports of the guard in a page of this origin.")
_HEADERS = {
    "Content-Type": "application/json",
    "Cache-Control": "no-store",
    # A sandboxed page has an origin of its own.
    "Access-Control-Allow-Origin": "*",
}


_SCRIPT_HEADERS = _HEADERS | {"Content-Type": "text/javascript", "Cache-Control": "max-age=31536000, immutable"}


class GuardScan(Stage):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._pictures = FlatPictures(runtime)

    async def response_head(self, exchange: Exchange) -> None:
        self._pictures.keep(exchange)

    async def response(self, exchange: Exchange) -> None:
        self._pictures.keep(exchange)

    async def request(self, exchange: Exchange) -> None:
        # A Content-Security-Policy that admits the path admits every spelling of it.
        path = unquote(exchange.request.path)
        if path == SCAN_PATH:
            exchange.answer(await self._answer(exchange))
        elif path == SCRIPT_PATH:
            exchange.answer(http.Response.make(200, source(), _SCRIPT_HEADERS))
            exchange.recorded = True

    async def _answer(self, exchange: Exchange) -> http.Response:
        request = exchange.request
        is_foreign = request.headers.get("origin", "null") not in ("null", str(request.origin))
        if request.method != "POST" or is_foreign or len(request.body) > MAX_BODY_BYTES:
            raise RefusedError(_BAD_REPORT)
        topic = request.target.partition("?")[2]
        try:
            async with asyncio.timeout(exchange.content.timeout):
                special = {"typing": self._note_typing, "picture": self._pictures.answer}.get(topic)
                answer = await (special(exchange) if special else self._scan(exchange, topic))
        except (ValueError, RecursionError, UnreadableError) as error:
            raise RefusedError(_BAD_REPORT) from error
        exchange.recorded = True
        return http.Response.make(200, answer, _HEADERS)

    async def _scan(self, exchange: Exchange, topic: str) -> bytes:
        request = exchange.request
        work = clean_frame if topic == "frame" else scan_rendered
        answer, page, findings = await self.runtime.workers.run(
            work, request.body, exchange.settings, exchange.task.run
        )
        # The log names the page, and has no entry for a scan that found nothing.
        target = page.removeprefix(str(request.origin)).partition("#")[0]
        exchange.request = replace(request, method="GET", target=target if target.startswith("/") else "/")
        await report_findings(self.runtime, exchange, findings)
        await read_with(self.runtime, exchange, len(request.body), read_report, exchange.request.url, request.body)
        return answer

    async def _note_typing(self, exchange: Exchange) -> bytes:
        task, origin = exchange.task, exchange.request.origin
        address = Typing.read(exchange.request.body, exchange.settings.seal_key).address
        if task.gated:
            return b"{}" if may_hear(exchange.policy, task, origin, time.time()) else b'{"refused":true}'
        is_composed = not address or check_address(exchange.policy, task, address, exchange.memory, time.time())
        if is_composed and not task.was_typed_on(origin):
            await self.runtime.call(self.runtime.tasks.change, task.id, lambda current: current.typed_at(origin))
        return b"{}"
