"""Lets the agent's calls to its own model through, past every stage that does not ask to see them.

Only brokered headers are ever changed. The tool results in a call count as read by its task.
"""

import asyncio
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import unquote_plus

from cachetools import LRUCache
from mitmproxy import http

from plainview.policy.config.models import Model
from plainview.policy.decide import check_origin
from plainview.policy.model_calls import (
    KEY_HEADERS,
    KEY_PARAMETER,
    decide_model_call,
    is_key_for,
    is_model_socket,
    model_for,
)
from plainview.policy.model_calls.tool_results import inspect_call
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.runtime import Runtime
from plainview.proxy.stage import Stage
from plainview.proxy.stages.broker.credentials import add_headers
from plainview.proxy.stages.reading import note_read
from plainview.proxy.stages.task_state import refresh_task, report_findings

# Past either limit a result is only scanned again.
_REMEMBERED_TASKS = 256
_REMEMBERED_RESULTS = 10_000


class ModelCalls(Stage):
    sees_model_calls = True

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._scanned: LRUCache[tuple[str, str], LRUCache[bytes, None]] = LRUCache(_REMEMBERED_TASKS)

    async def request_head(self, exchange: Exchange) -> None:
        policy, request = exchange.policy, exchange.request
        if model := model_for(policy, request):
            self._judge(exchange, model, "")
            exchange.model = model
        elif (
            is_model_socket(policy, request) and not (decision := check_origin(policy, exchange.task, request)).allowed
        ):
            exchange.refuse(replace(decision, quiet=True))
            exchange.response.status_code = (
                HTTPStatus.UPGRADE_REQUIRED
            )  # Codex retries on any other, and on this POSTs.

    async def request(self, exchange: Exchange) -> None:
        model, request, sent = exchange.model, exchange.request, exchange.flow.request
        if not model:
            return
        scanned = self._scanned.setdefault((exchange.task.id, exchange.task.run), LRUCache(_REMEMBERED_RESULTS))
        async with asyncio.timeout(exchange.content.timeout):
            job = request, exchange.settings, frozenset(scanned), model.remote_tools
            remote_use, results = await self.runtime.workers.run(inspect_call, *job)
        for result in results:
            if result.id not in scanned:
                await report_findings(self.runtime, exchange, result.findings, result.reading.url)
                await note_read(self.runtime, exchange, result.reading)
                scanned[result.id] = None
        await refresh_task(self.runtime, exchange)
        self._judge(exchange, model, remote_use)
        for name in request.headers:
            if name.startswith(("plainview-", "proxy-")):
                sent.headers.pop(name, None)
        if self._is_brokered(exchange):
            _drop_keys(sent)
        add_headers(sent, [key for key in self.runtime.keys if key.credential.covers(exchange.task.id, request)])

    async def response_head(self, exchange: Exchange) -> None:
        if exchange.model:
            headers = exchange.response.headers
            for name in [name for name in headers if name.lower().startswith("plainview-")]:
                del headers[name]

    def _judge(self, exchange: Exchange, model: Model, remote_use: str) -> None:
        is_brokered = self._is_brokered(exchange)
        exchange.decision = decide_model_call(
            exchange.policy, exchange.task, exchange.request, model, remote_use, is_brokered=is_brokered
        )
        if not exchange.decision.allowed:
            raise RefusedError(exchange.decision)

    def _is_brokered(self, exchange: Exchange) -> bool:
        return any(is_key_for(key.credential, exchange.task, exchange.request) for key in self.runtime.keys)


def _drop_keys(sent: http.Request) -> None:
    """None of the agent's stays, since a provider that gets two may choose the stranger's."""
    for name in KEY_HEADERS:
        sent.headers.pop(name, None)
    path, _, query = sent.path.partition("?")
    kept = "&".join(pair for pair in query.split("&") if unquote_plus(pair.partition("=")[0]) != KEY_PARAMETER)
    sent.path = f"{path}?{kept}" if kept else path
