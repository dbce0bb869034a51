"""Logs what the policy would have stopped, and what every request needs, for `plainview policy suggest`."""

import time
from dataclasses import asdict
from typing import Any

import structlog

from plainview.policy import Decision, Request
from plainview.policy.actions.classify import classify
from plainview.policy.decide import in_context
from plainview.policy.explain.suggest import sight
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime

log = structlog.get_logger()


def record_observation(runtime: Runtime, exchange: Exchange, request: Request, decision: Decision) -> None:
    """The entry is `observed` if the request would have been stopped, and otherwise `seen`."""
    task = exchange.task
    doubt = "secret-leak" if decision.code == "secret-leak" else "tainted" if task.tainted_by else ""
    download = exchange.flow.response is not None and not request.is_message
    policy = exchange.policy
    nature = in_context(policy, task, request, classify(policy.actions, request), exchange.memory, time.time())
    sighting = sight(request, nature, task.run, doubt, download=download)
    if decision.quiet or sighting.nature == "heartbeat":
        return
    needs = {name: value for name, value in asdict(sighting).items() if value}
    fields: dict[str, Any] = {"method": request.method, "url": request.url}
    if decision.allowed:
        runtime.audit.append("seen", task=task.id, **fields, **needs)
        return
    fields |= {"code": decision.code, "reason": decision.reason}
    runtime.audit.append("observed", task=task.id, would=decision.verdict, **fields, **needs)
    log.info(f"would {decision.verdict}", **fields)
