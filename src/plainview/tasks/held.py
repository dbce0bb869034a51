"""A held request, for programs and for people."""

import time
from typing import Any

from plainview.tasks.approvals import Approval


def held_facts(held: Approval) -> dict[str, Any]:
    return held.model_dump(mode="json", exclude={"run", "fingerprint", "state"})


def held_rows(held: Approval) -> list[tuple[str, str]]:
    """Names and values to stand under the summary. A row with no name goes on from the one before."""
    fields = [f"{name} = {value}" for name, value in held.fields]
    alerts = [f"risk {alert.risk}/10 at {alert.url}" for alert in held.alerts] or ["none"]
    return [
        ("request", f"{held.method} {held.url}"),
        *(("" if number else "fields", field) for number, field in enumerate(fields)),
        ("from", held.triggered_by_url or "no page: the agent sent it itself"),
        ("trust", held.trust_level),
        ("why", held.reason),
        *(("" if number else "alerts", alert) for number, alert in enumerate(alerts)),
    ]


def time_left(held: Approval) -> str:
    seconds = held.deadline - time.time()
    return f"{seconds:.0f} s left" if seconds > 0 else "timed out, but an approval serves its retry"
