"""What the proxy keeps of a request that it sends as an action, holds or refuses, for `plainview why`."""

import time
from typing import Any

from plainview.policy import Decision, Request
from plainview.policy.actions.classify import ParsedRequest
from plainview.policy.actions.traced import Trace, trace
from plainview.policy.explain.describe import describe
from plainview.policy.tracing.values import Value, values_in
from plainview.proxy.exchange import Exchange
from plainview.proxy.runtime import Runtime

# A refusal is logged on the event loop, where a larger request is not taken apart.
_MAX_REFUSED_BYTES = 1 << 16


def trace_of(exchange: Exchange, request: Request) -> tuple[Trace, tuple[Value, ...]]:
    """With the values themselves. A navigation's own address is one of them."""
    values = ParsedRequest(request).values
    address = values_in([("(address)", request.url)]) if request.method == "GET" and not request.is_message else ()
    read = exchange.memory.sources
    return trace(exchange.policy, exchange.task, request.origin, values + address, read, time.time()), values


def action_evidence(runtime: Runtime, exchange: Exchange, request: Request) -> tuple[dict[str, Any], list[str]]:
    """The fields for its entry, and the keys of the values that it carries."""
    traced, values = trace_of(exchange, request)
    fields = describe(request, frozenset()).fields
    kept = runtime.audit.evidence.note(exchange.policy, traced.read, fields, traced.sources)
    return kept, [value.keys[0] for value in values]


def refusal_evidence(
    runtime: Runtime, exchange: Exchange, decision: Decision | None, request: Request
) -> dict[str, Any]:
    """The fields for its entry. A refusal that nobody needs to hear of has none, nor has one before any task."""
    if not decision or decision.allowed or decision.quiet or not exchange.task.run:
        return {}
    note, size = runtime.audit.evidence.note, len(request.body)
    if size + len(request.target) > _MAX_REFUSED_BYTES:
        return note(exchange.policy, exchange.memory.sources, [("(body)", f"{size:,} bytes, which were not kept")])
    if request.label == "subresource" and not size:  # A page may have hundreds refused, and their URLs say all.
        return note(exchange.policy, exchange.memory.sources)
    return action_evidence(runtime, exchange, request)[0]
