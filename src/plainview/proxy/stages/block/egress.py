"""Asks the policy about each request, WebSocket message and download, and carries out its answer."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from mitmproxy.websocket import WebSocketMessage

from plainview.policy import Decision, Request, Task, decide
from plainview.policy.actions.budget import as_paid
from plainview.policy.actions.classify import classify, is_download
from plainview.policy.actions.confirmation import confirmable
from plainview.policy.actions.saving import with_download
from plainview.policy.actions.table import has_budget
from plainview.policy.decide import check_origin, decide_download
from plainview.policy.handover import left_for_form, redeem
from plainview.policy.leaks import open_web
from plainview.policy.parse.beacons import is_background
from plainview.policy.parse.downloads import is_asked_to_be_saved
from plainview.policy.tracing.reading import Reading
from plainview.policy.tracing.sources import OWN
from plainview.proxy.evidence import action_evidence
from plainview.proxy.exchange import Exchange, RefusedError
from plainview.proxy.stage import Stage
from plainview.proxy.stages.block.holding import hold
from plainview.proxy.stages.block.leak_search import carried_by, off_loop_if, weight
from plainview.proxy.stages.block.observe import record_observation
from plainview.proxy.stages.reading import note_read
from plainview.proxy.stages.task_state import follow_task, refresh_task
from plainview.tasks import StoreError

# Quick, so that it can run inside the store's atomic step. Whatever is slow was done in making it.
type _Judge = Callable[[Task], Decision]
type _MakeJudge = Callable[[Exchange, Request], Awaitable[_Judge]]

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
        request = exchange.request
        exchange.decision = decision = await self._enforce(exchange, request, self._request_judge)
        if not decision.rule.startswith("approval "):
            return
        if said := await off_loop_if(weight(request), confirmable, request, decision.kinds, self.runtime.redact):
            change = partial(left_for_form, request=request, said=said, allowed=decision, now=time.time())
            await self.runtime.call(self.runtime.tasks.change, exchange.task.id, change)

    async def response_head(self, exchange: Exchange) -> None:
        request, response = exchange.request, exchange.response
        if response.status_code >= 300 or request.method == "HEAD" or exchange.parent:
            return
        if is_file := is_download(request, response.headers):
            await refresh_task(self.runtime, exchange)
            await self._enforce(exchange, request, self._download_judge)
        if is_file or is_asked_to_be_saved(request):
            noting = partial(with_download, url=request.url, standing="allowed" if is_file else "wanted")
            await self.runtime.call(self.runtime.tasks.change, exchange.task.id, noting)

    async def message(self, exchange: Exchange, message: WebSocketMessage) -> None:
        exchange.policy = self.runtime.policy_of(exchange.task)  # A socket outlives reloads, pauses and elevations.
        await follow_task(self.runtime, exchange)
        if message.from_client:
            request = replace(exchange.request, body=message.content, is_message=True)
            await self._enforce(exchange, request, self._request_judge)
            return
        decision = check_origin(exchange.policy, exchange.task, exchange.request)
        if not decision.allowed and not _is_only_observed(exchange, decision):
            raise RefusedError(replace(decision, quiet=True))

    async def _request_judge(self, exchange: Exchange, request: Request) -> _Judge:
        policy, memory = exchange.policy, exchange.memory
        carried = await carried_by(self.runtime, exchange, request)
        nature = await off_loop_if(weight(request), classify, policy.actions, request)
        return lambda task: decide(policy, task, request, time.time(), memory, carried=carried, nature=nature)

    async def _download_judge(self, exchange: Exchange, request: Request) -> _Judge:
        return lambda task: decide_download(exchange.policy, task, request, time.time())

    async def _enforce(self, exchange: Exchange, request: Request, make_judge: _MakeJudge) -> Decision:
        """Raises RefusedError unless the request may go."""
        runtime, decide_for = self.runtime, await make_judge(exchange, request)
        decision = decide_for(exchange.task)
        while (decision.spends or not decision.allowed) and await runtime.workers.backlog.settle(exchange.task.id):
            decision = decide_for(exchange.task)  # The values of the last page are known now.
        is_action = decision.spends or (decision.verdict == "hold" and decision.rule != open_web.RULE)
        if is_action and exchange.stale:
            raise StoreError("no action is judged by what was last known of a task")
        follows_a_step = exchange.task.handovers or (is_action and exchange.task.writes)
        if follows_a_step and (is_action or decision.verdict == "hold") and not exchange.stale:
            decision = await runtime.call(self._redeem, exchange, request, decide_for)
        elif decision.spends:
            decision = await runtime.call(runtime.tasks.spend, exchange.task.id, decide_for)
        if _is_only_observed(exchange, decision):
            record_observation(runtime, exchange, request, decision)
            return Decision("allow", rule="observe", reach=decision.reach)
        exchange.once |= is_action or decision.verdict == "hold"
        if decision.verdict == "hold":
            decision = await self._ask(exchange, request, decision, make_judge)
            if decision.allowed and is_action and exchange.task.writes:
                await runtime.call(runtime.tasks.change, exchange.task.id, as_paid)
        if not decision.allowed:
            raise RefusedError(decision)
        if is_action:
            await self._record_action(exchange, request, decision)
        return decision

    async def _record_action(self, exchange: Exchange, request: Request, decision: Decision) -> None:
        """Before it leaves, so that no crash can hide it. A value that no page had shown is the agent's own."""
        kept, keys = await off_loop_if(weight(request), action_evidence, self.runtime, exchange, request)
        facts: dict[str, object] = {
            "method": request.method,
            "url": request.url,
            "kinds": sorted(decision.kinds),
            "rule": decision.rule,
        }
        facts |= {"message": True} if request.is_message else {"flow": exchange.flow_id}
        self.runtime.audit.append("action", task=exchange.task.id, durable=False, **facts, **kept)
        await note_read(self.runtime, exchange, Reading(OWN, keys))

    def _redeem(self, exchange: Exchange, request: Request, decide_for: _Judge) -> Decision:
        decisions: list[Decision] = []

        def change(task: Task) -> Task:
            task, decision = redeem(exchange.policy, task, request, decide_for, time.time())
            decisions.append(decision)
            return task

        self.runtime.tasks.change(exchange.task.id, change)
        return decisions[-1]

    async def _ask(self, exchange: Exchange, request: Request, held: Decision, make_judge: _MakeJudge) -> Decision:
        answer = await hold(self.runtime, exchange, request, held)
        if not answer.allowed:
            return answer
        # The task may have been stopped, or the policy have changed, while the request waited.
        exchange.policy = self.runtime.policy_of(exchange.task)
        await refresh_task(self.runtime, exchange)
        decide_for = await make_judge(exchange, request)

        def confirm(task: Task) -> Decision:
            now = decide_for(task)
            spends = held.rule != open_web.RULE and has_budget(exchange.policy, task)  # A read costs nothing.
            return (
                now if now.verdict == "block" else replace(answer, spends=spends, reach=now.reach, traced=held.traced)
            )

        return await self.runtime.call(self.runtime.tasks.spend, exchange.task.id, confirm)


def _is_only_observed(exchange: Exchange, decision: Decision) -> bool:
    """Chromium's own background requests are no part of the job, so observing lets none out."""
    return exchange.policy.observe and decision.rule != _ALWAYS_ENFORCED and not is_background(exchange.request)
