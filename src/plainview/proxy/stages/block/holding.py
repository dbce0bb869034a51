"""Keeps a request waiting until a person answers, the time runs out or its client leaves."""

import asyncio
import time

import structlog

from plainview.policy import Decision, Request
from plainview.policy.actions.table import trust_of
from plainview.policy.explain.describe import describe
from plainview.policy.leaks import open_web
from plainview.proxy.evidence import trace_of
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime
from plainview.proxy.stages.block.leak_search import off_loop_if, weight
from plainview.system.state_dir import for_folder
from plainview.tasks.approvals import POLL_SECONDS, Approval
from plainview.tasks.holding import Hold, Question

_DRAINING = "This replica is stopping; send the request again."

log = structlog.get_logger()


async def hold(runtime: Runtime, exchange: Exchange, request: Request, decision: Decision) -> Decision:
    """What becomes of a request whose verdict is `hold`."""
    question = await _question(runtime, exchange, request, decision)
    waiting = Hold(runtime.approvals, runtime.audit, exchange.policy, exchange.task, decision, question)
    if await runtime.call(waiting.open):
        _announce(runtime, waiting.approval)
    # A client that has left must not use up the approval, which is then kept for its retry.
    while not (exchange.abandoned or await runtime.call(waiting.poll) or runtime.draining):
        await asyncio.sleep(POLL_SECONDS)
    if exchange.abandoned or runtime.draining:
        await runtime.call(waiting.leave)
    return waiting.result(_DRAINING if runtime.draining else "")


async def _question(runtime: Runtime, exchange: Exchange, request: Request, decision: Decision) -> Question:
    own_kinds, is_read = exchange.policy.actions.sensitive, decision.rule == open_web.RULE
    return Question(
        noun="request",
        request=request,
        # A download is asked about once its request has left, so that request's approval does not cover it.
        subject="download" if "download" in decision.kinds else "request",
        method=request.method,
        description=await runtime.workers.run(describe, request, decision.kinds, own_kinds, is_read),
        kinds=decision.kinds,
        page=request.headers.get("referer") or request.headers.get("origin"),
        trust=trust_of(exchange.policy, exchange.task, request, time.time()),
        traced=(await off_loop_if(weight(request), trace_of, exchange, request))[0],
    )


def _announce(runtime: Runtime, approval: Approval) -> None:
    remedy = for_folder(f"plainview approvals approve {approval.id}", runtime.state_dir)
    log.info("held", approval=approval.id, remedy=remedy, **approval.log_fields())
    for notify in runtime.on_held:
        notify(approval)
