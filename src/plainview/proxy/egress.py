"""Asks the policy about each request, WebSocket message and download, and carries out its answer."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from mitmproxy.websocket import WebSocketMessage

from plainview.policy import Decision, Policy, Request, Task, decide, open_web
from plainview.policy.actions import has_budget
from plainview.policy.classify import is_download
from plainview.policy.decide import check_origin, decide_download
from plainview.policy.handover import redeem
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.holding import hold
from plainview.proxy.observe import record_observation
from plainview.proxy.searching import carried_by
from plainview.proxy.stage import Stage
from plainview.proxy.task_state import refresh_task

type _Judge = Callable[[Policy, Task, Request, float], Decision]

# A person has stopped the task, which observing must not undo.
_ALWAYS_ENFORCED = "task"


class Egress(Stage):
    async def request_head(self, exchange: Exchange) -> None:
        """Refuse early what no body could make acceptable, so that the body is not kept."""
        request = exchange.request
        if request.label != "subresource" and not exchange.policy.observe:
            decision = check_origin(exchange.policy, exchange.task, request)
            if not decision.allowed:
                raise RefusedError(decision)

    async def request(self, exchange: Exchange) -> None:
        if exchange.request.body:  # A slow upload may have outlasted a grant.
            await refresh_task(self.runtime, exchange)
        exchange.decision = await self._decide(exchange, exchange.request)

    async def response_head(self, exchange: Exchange) -> None:
        headers = {name.lower(): value for name, value in exchange.response.headers.items()}
        succeeded = exchange.response.status_code < 300 and exchange.request.method != "HEAD"
        if succeeded and not exchange.parent and is_download(exchange.request, headers):
            await refresh_task(self.runtime, exchange)
            await self._enforce(exchange, exchange.request, decide_download)

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        exchange.policy = self.runtime.policy  # A socket outlives reloads, pauses and elevations.
        await refresh_task(self.runtime, exchange)
        if message.from_client:
            await self._decide(exchange, replace(exchange.request, body=message.content, is_message=True))
        elif exchange.task.status != "running":
            raise RefusedError(replace(check_origin(exchange.policy, exchange.task, exchange.request), quiet=True))

    async def _decide(self, exchange: Exchange, request: Request) -> Decision:
        carried = await carried_by(self.runtime, exchange, request)
        return await self._enforce(exchange, request, partial(decide, memory=exchange.memory, carried=carried))

    async def _enforce(self, exchange: Exchange, request: Request, judge: _Judge) -> Decision:
        """Raises RefusedError unless the request may go."""
        runtime, policy = self.runtime, exchange.policy

        def decide_for(task: Task) -> Decision:
            return judge(policy, task, request, time.time())

        decision = decide_for(exchange.task)
        is_action = decision.spends or decision.verdict == "hold"
        if is_action and exchange.task.handovers:
            decision = await runtime.call(self._redeem, exchange, request, decide_for)
        elif decision.spends:
            decision = await runtime.call(runtime.tasks.spend, exchange.task.id, decide_for)
        if policy.observe and decision.rule != _ALWAYS_ENFORCED:
            record_observation(runtime, exchange, request, decision)
            return Decision("allow", rule="observe", reach=decision.reach)
        if decision.verdict == "hold":
            decision = await self._ask(exchange, request, decision, decide_for)
        if not decision.allowed:
            raise RefusedError(decision)
        if is_action:  # Written before it leaves, so that no crash can hide it.
            task, kinds = exchange.task.id, sorted(decision.kinds)
            runtime.audit.append(
                "action", task=task, method=request.method, url=request.url, kinds=kinds, rule=decision.rule
            )
        return decision

    def _redeem(self, exchange: Exchange, request: Request, decide_for: Callable[[Task], Decision]) -> Decision:
        decisions: list[Decision] = []

        def change(task: Task) -> Task:
            task, decision = redeem(exchange.policy, task, request, decide_for, time.time())
            decisions.append(decision)
            return task

        self.runtime.tasks.change(exchange.task.id, change)
        return decisions[-1]

    async def _ask(
        self, exchange: Exchange, request: Request, held: Decision, decide_for: Callable[[Task], Decision]
    ) -> Decision:
        answer = await hold(self.runtime, exchange, request, held)
        if not answer.allowed:
            return answer

        # The task may have been stopped, or the origin have lost its trust, while the request waited.
        def confirm(task: Task) -> Decision:
            now = decide_for(task)
            spends = held.rule != open_web.RULE and has_budget(exchange.policy, task)  # A read costs nothing.
            return now if now.verdict == "block" else replace(answer, spends=spends)

        return await self.runtime.call(self.runtime.tasks.spend, exchange.task.id, confirm)
