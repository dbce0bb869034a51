"""Serves the guard's script, and answers its reports of the text in a live page. Neither reaches the origin."""

import asyncio
from dataclasses import replace
from urllib.parse import unquote

from mitmproxy import http

from plainview.content.limits import MAX_BODY_BYTES
from plainview.guard import SCAN_PATH, SCRIPT_PATH, source
from plainview.guard.rendered import scan_rendered
from plainview.policy.decision import refusal
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.stage import Stage
from plainview.proxy.task_state import report_findings

_BAD_REPORT = refusal("reserved-path", "This path takes only the reports of the guard in a page of this origin.")
_HEADERS = {
    "Content-Type": "application/json",
    "Cache-Control": "no-store",
    # A sandboxed page has an origin of its own.
    "Access-Control-Allow-Origin": "*",
}


_SCRIPT_HEADERS = _HEADERS | {"Content-Type": "text/javascript", "Cache-Control": "max-age=31536000, immutable"}


class GuardScan(Stage):
    async def request(self, exchange: Exchange) -> None:
        # A Content-Security-Policy that admits the path admits every spelling of it.
        path = unquote(exchange.request.path)
        if path == SCAN_PATH:
            exchange.answer(await self._scan(exchange))
        elif path == SCRIPT_PATH:
            exchange.answer(http.Response.make(200, source(), _SCRIPT_HEADERS))
            exchange.recorded = True

    async def _scan(self, exchange: Exchange) -> http.Response:
        request = exchange.request
        is_foreign = request.headers.get("origin", "null") not in ("null", str(request.origin))
        if request.method != "POST" or is_foreign or len(request.body) > MAX_BODY_BYTES:
            raise RefusedError(_BAD_REPORT)
        try:
            async with asyncio.timeout(exchange.policy.content.timeout):
                answer, page, findings = await self.runtime.workers.run(
                    scan_rendered, request.body, exchange.settings, exchange.task.run
                )
        except (ValueError, RecursionError) as error:
            raise RefusedError(_BAD_REPORT) from error
        # The log names the page, and has no entry for a scan that found nothing.
        target = page.removeprefix(str(request.origin)).partition("#")[0]
        exchange.request = replace(request, method="GET", target=target if target.startswith("/") else "/")
        await report_findings(self.runtime, exchange, findings)
        exchange.recorded = True
        return http.Response.make(200, answer, _HEADERS)
