"""Holds an action that carries a value from a page with less trust than its destination."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from plainview.policy.actions.granted import shown_values
from plainview.policy.actions.table import trust_in
from plainview.policy.config.schema import Policy
from plainview.policy.decision import Decision
from plainview.policy.origins import Origin, origin_of
from plainview.policy.task import Task
from plainview.policy.tracing.sources import Source, Sources
from plainview.policy.tracing.values import Value

RULE = "traced"
REASON = "It carries a mail address, an account number or a URL from a page with less trust than its destination."
_REMEDY = "`plainview why` shows that page."


@dataclass(frozen=True, slots=True)
class Trace:
    """Where the values of a request came from, which of them need approval, and all that the task has read."""

    sources: tuple[Source, ...] = ()
    doubted: tuple[Value, ...] = ()
    read: Sources = field(default_factory=Sources)


def trace(policy: Policy, task: Task, to: Origin, values: Iterable[Value], read: Sources, now: float) -> Trace:
    """A URL of the destination itself sends nothing elsewhere, so it needs no approval."""

    def trust(source: Source) -> int:
        return trust_in(policy, task, origin_of(source.url), now)

    sources = tuple(source for value in values if (source := min(read.trace(value), key=trust, default=None)))
    if not sources:
        return Trace(read=read)
    level, approved = trust_in(policy, task, to, now), shown_values(policy, to)
    lower = (source.value for source in sources if trust(source) < level)
    return Trace(sources, tuple(v for v in lower if v.origin != to and v.text.casefold() not in approved), read)


def with_tracing(action: Decision, traced: Trace) -> Decision:
    """`action` is what the table says."""
    if action.verdict == "block" or not traced.doubted:
        return action
    if action.allowed:
        action = Decision("hold", "not-approved", REASON, _REMEDY, rule=RULE, kinds=action.kinds)
    return replace(action, traced=frozenset(value.keys[0] for value in traced.doubted))
