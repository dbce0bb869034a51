"""A held request, for programs and for people."""

import time
from typing import Any

from plainview.audit.lines import source_line
from plainview.policy.explain.grants import grant_in_words
from plainview.tasks.approvals import Approval


def held_facts(held: Approval) -> dict[str, Any]:
    facts = held.model_dump(mode="json", exclude={"run", "fingerprint", "state", "grants", "traced", "heard", "clock"})
    return facts | {"lasting": lasting_in_words(held), "policy_lines": [grant.line for grant in held.grants]}


def lasting_in_words(held: Approval) -> str:
    """What the answers `task` and `always` would cover."""
    if not held.grants:
        return "No answer can last, since plainview can't show whom it would cover. Each approves this once."
    words = f"A lasting answer lets the agent {'; and '.join(map(grant_in_words, held.grants))}."
    if held.is_for_access:
        words = "`once` and `task` grant this until the task ends, and `always` adds it to the policy."
    if held.alerts and any(grant.acts for grant in held.grants):
        words += " While the task is tainted, each action still waits for you."
    return words


def held_rows(held: Approval) -> list[tuple[str, str]]:
    """Names and values to stand under the summary. A row with no name goes on from the one before."""
    fields = [f"{name} = {value}" for name, value in held.fields]
    alerts = [f"risk {alert.risk}/10 at {alert.url}" for alert in held.alerts] or ["none"]
    if held.is_for_access:
        return [*held.fields, *(("" if number else "alerts", alert) for number, alert in enumerate(alerts))]
    return [
        ("request", f"{held.method} {held.url}"),
        *(("" if number else "fields", field) for number, field in enumerate(fields)),
        *(("" if number else "traced", source_line(source)) for number, source in enumerate(held.sources)),
        ("from", held.triggered_by_url or "no page: the agent sent it itself"),
        ("trust", held.trust_level),
        ("why", held.reason),
        *(("" if number else "alerts", alert) for number, alert in enumerate(alerts)),
        ("lasting", lasting_in_words(held)),
    ]


def time_left(held: Approval) -> str:
    seconds = held.deadline - time.time()
    return f"{seconds:.0f} s left" if seconds > 0 else "no longer waiting, but an approval serves its retry"
