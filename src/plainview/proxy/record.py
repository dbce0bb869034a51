"""One entry in the audit log for each request, and a live line for each refusal and finding."""

import asyncio
from collections.abc import Sequence
from dataclasses import fields as fields_of
from functools import partial
from typing import Any

import structlog

from plainview.audit.redaction import Redactor
from plainview.content.values import Finding
from plainview.policy import Decision
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime

MAX_FINDINGS = 20
MAX_EXCERPT = 300
_FINDING_FIELDS = [field.name for field in fields_of(Finding)]

log = structlog.get_logger()


def record_exchange(runtime: Runtime, exchange: Exchange) -> None:
    """Raises OSError if the audit log can't be written."""
    response = exchange.flow.response
    fields = _fields(exchange, exchange.decision, exchange.findings)
    fields |= _present(status=response and response.status_code, content_sha256=exchange.content_sha256)
    fields |= _present(error=exchange.failure)
    if exchange.parent:  # Not a client's request, so it has no verdict.
        runtime.audit.append("fetch", page=exchange.parent.request.url, **fields)
        return
    fields["verdict"] = "block" if exchange.refused else "allow"
    runtime.audit.append("request", **fields)
    if exchange.failure and exchange.answered:
        log.warning("origin unreachable", url=exchange.request.url, reason=exchange.failure)
    elif exchange.findings or (exchange.decision and exchange.refused and not exchange.decision.quiet):
        # The client need not wait for this line.
        asyncio.get_running_loop().call_soon(partial(log.info, "request", **fields))


def record_message(
    runtime: Runtime, exchange: Exchange, decision: Decision | None = None, findings: Sequence[Finding] = ()
) -> None:
    """Something refused or found after the exchange's own entry was written: in a stream, a WebSocket or a page."""
    fields = _fields(exchange, decision, findings)
    runtime.audit.append("message", **fields)
    if not (decision and decision.quiet):
        log.info("request", verdict="block" if decision and not decision.allowed else "allow", **fields)


def _fields(exchange: Exchange, decision: Decision | None, findings: Sequence[Finding]) -> dict[str, Any]:
    fields: dict[str, Any] = {"method": exchange.request.method, "url": exchange.request.url, "task": exchange.task.id}
    if decision:
        remedy = f"{decision.remedy} {decision.policy_line}".strip()
        fields |= _present(code=decision.code, reason=decision.reason, remedy=remedy, rule=decision.rule)
    if findings or exchange.content_sha256:
        riskiest = sorted(findings, key=lambda finding: -finding.risk)[:MAX_FINDINGS]
        for finding in riskiest:  # The logs remember fewer secrets than tasks do.
            for found in exchange.memory.needles.find(finding.text.encode(errors="replace")):
                for secret in exchange.memory.owners(exchange.memory.needle_spelled(found.value)):
                    Redactor().add(secret.value)
                Redactor().add(found.value)
        fields["risk"] = riskiest[0].risk if riskiest else 0
        fields |= _present(
            withheld=sum(finding.treatment == "withheld" for finding in findings),
            findings=[_excerpt(finding) for finding in riskiest],
        )
    return fields


def _excerpt(finding: Finding) -> dict[str, Any]:
    return {name: getattr(finding, name) for name in _FINDING_FIELDS} | {"text": finding.text[:MAX_EXCERPT]}


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
