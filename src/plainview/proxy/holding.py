"""Keeps a request waiting until a person answers, the time runs out or its client leaves."""

import asyncio
import secrets
import time
from dataclasses import replace

import structlog

from plainview.policy import Decision, Request
from plainview.policy.actions import trust_of
from plainview.policy.describe import describe
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime
from plainview.tasks.approvals import LATE_SECONDS, POLL_SECONDS, REFUSALS, Approval, TooManyHeldError

_DRAINING = "This replica is stopping; send the request again."

log = structlog.get_logger()


async def hold(runtime: Runtime, exchange: Exchange, request: Request, decision: Decision) -> Decision:
    """What becomes of a request whose verdict is `hold`."""
    asked = await _approval_for(runtime, exchange, request, decision)
    try:
        approval = await runtime.call(runtime.approvals.ask, asked)
    except TooManyHeldError:
        return _refused(decision, REFUSALS["crowded"])
    if approval.id == asked.id:
        _announce(runtime, approval)
    outcome = "pending"
    # A client that has left must not use up the approval, which is then kept for its retry.
    while not exchange.abandoned:
        outcome = await runtime.call(runtime.approvals.collect, approval)
        if outcome != "pending" or time.time() >= asked.deadline or runtime.draining:
            break
        await asyncio.sleep(POLL_SECONDS)
    if outcome == "approved":
        return Decision("allow", rule=f"approval {approval.id}", reach=decision.reach, kinds=decision.kinds)
    if outcome == "pending":
        remedy = f"Run `plainview approvals approve {approval.id}`, and the same request will pass once."
        decision = replace(decision, remedy=f"{remedy} {decision.remedy}")
    return _refused(decision, _DRAINING if outcome == "pending" and runtime.draining else REFUSALS[outcome])


async def _approval_for(runtime: Runtime, exchange: Exchange, request: Request, decision: Decision) -> Approval:
    task, now, redact = exchange.task, time.time(), runtime.redact
    description = await runtime.workers.run(describe, request, decision.kinds, exchange.policy.actions.sensitive)
    deadline = now + exchange.policy.actions.approval_timeout
    trigger = request.headers.get("referer") or request.headers.get("origin")
    # A download is asked about once its request has left, so that request's approval does not cover it.
    subject = "download" if "download" in decision.kinds else "request"
    return Approval(
        id=secrets.token_hex(4),
        task=task.id,
        run=task.run,
        fingerprint=await runtime.call(runtime.approvals.fingerprint, task, request, subject),
        created=now,
        deadline=deadline,
        expires=deadline + LATE_SECONDS,
        summary=redact(description.summary),
        method=request.method,
        url=redact(request.url),
        fields=tuple((redact(name), redact(value)) for name, value in description.fields),
        kinds=tuple(sorted(decision.kinds)),
        reason=decision.reason,
        triggered_by_url=trigger and redact(trigger),
        trust_level=str(trust_of(exchange.policy, task, request, now)),
        alerts=task.alerts,
    )


def _announce(runtime: Runtime, approval: Approval) -> None:
    fields = approval.log_fields()
    runtime.audit.append("held", approval=approval.id, **fields)
    log.info("held", remedy=f"plainview approvals approve {approval.id}", **fields)
    for notify in runtime.on_held:
        notify(approval)


def _refused(decision: Decision, outcome: str) -> Decision:
    return replace(decision, verdict="block", reason=f"{decision.reason} {outcome}")
