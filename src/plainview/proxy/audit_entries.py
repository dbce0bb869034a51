"""One entry in the audit log for each request, and a live line for each refusal and finding."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

import structlog

from plainview.audit.excerpts import excerpts, riskiest
from plainview.content.values import Finding
from plainview.policy import Decision, Request
from plainview.policy.explain.remedy import remedy_of
from plainview.proxy.evidence import refusal_evidence
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime
from plainview.secrets.redaction import Redactor
from plainview.system.state_dir import for_folder

_MAX_SHEETS = 20

log = structlog.get_logger()


def record_exchange(runtime: Runtime, exchange: Exchange) -> None:
    """Raises OSError if the audit log can't be written."""
    response = exchange.flow.response
    fields = _fields(runtime, exchange, exchange.decision, exchange.findings)
    unread = [{"url": url, "reason": reason} for url, reason in islice(exchange.unread_sheets.items(), _MAX_SHEETS)]
    fields |= _present(status=response and response.status_code, content_sha256=exchange.content_sha256)
    fields |= _present(flow=exchange.once and exchange.flow_id, error=exchange.failure, unread_sheets=unread)
    if exchange.parent:  # Not a client's request, so it has no verdict.
        runtime.audit.append("fetch", page=exchange.parent.request.url, **fields)
        return
    fields["verdict"] = "block" if exchange.refused else "allow"
    runtime.audit.append(
        "request", **fields, **refusal_evidence(runtime, exchange, exchange.decision, exchange.request)
    )
    if exchange.failure and exchange.answered and not exchange.abandoned:
        log.warning("origin unreachable", url=exchange.request.url, reason=exchange.failure)
    elif exchange.findings or (exchange.decision and exchange.refused and not exchange.decision.quiet):
        # The client need not wait for this line.
        asyncio.get_running_loop().call_soon(partial(log.info, "request", **fields))


def record_message(
    runtime: Runtime, exchange: Exchange, decision: Decision | None = None, findings: Sequence[Finding] = ()
) -> None:
    """Something refused or found after the exchange's own entry was written: in a stream, a WebSocket or a page."""
    fields = _fields(runtime, exchange, decision, findings)
    runtime.audit.append("message", **fields, **refusal_evidence(runtime, exchange, decision, _refused_in(exchange)))
    if not (decision and decision.quiet):
        log.info("request", verdict="block" if decision and not decision.allowed else "allow", **fields)


def _refused_in(exchange: Exchange) -> Request:
    """The WebSocket message that was last judged, or else the request itself."""
    searched = exchange.searched[0] if exchange.searched else None
    return searched if searched and searched.is_message else exchange.request


def _fields(
    runtime: Runtime, exchange: Exchange, decision: Decision | None, findings: Sequence[Finding]
) -> dict[str, Any]:
    fields: dict[str, Any] = {"method": exchange.request.method, "url": exchange.request.url, "task": exchange.task.id}
    if decision:
        remedy = for_folder(remedy_of(decision, exchange.task), runtime.state_dir)
        fields |= _present(code=decision.code, reason=decision.reason, remedy=remedy, rule=decision.rule)
        fields |= _present(
            policy_line=decision.policy_line, advice=decision.advice, sent=exchange.sent and exchange.refused
        )
    if findings or exchange.content_sha256:
        quoted = riskiest(findings)
        for finding in quoted:  # The logs remember fewer secrets than tasks do.
            for found in exchange.memory.needles.find(finding.text.encode(errors="replace")):
                for secret in exchange.memory.owners(exchange.memory.needle_spelled(found.value)):
                    Redactor().add(secret.value)
                Redactor().add(found.value)
        fields["risk"] = quoted[0].risk if quoted else 0
        fields |= _present(
            withheld=sum(finding.treatment == "withheld" for finding in findings),
            findings=excerpts(quoted, runtime.audit.redactor),
        )
    return fields


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
