"""Logs what the policy would have stopped, for `plainview policy suggest`."""

from typing import Any

import structlog

from plainview.policy import Decision, Request
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime

log = structlog.get_logger()


def record_observation(runtime: Runtime, exchange: Exchange, request: Request, decision: Decision) -> None:
    if decision.allowed or decision.quiet:
        return
    fields: dict[str, Any] = {
        "method": request.method,
        "url": request.url,
        "code": decision.code,
        "reason": decision.reason,
    }
    runtime.audit.append("observed", task=exchange.task.id, would=decision.verdict, label=request.label, **fields)
    log.info(f"would {decision.verdict}", **fields)
