"""A held request as it is shown, and the three answers to it."""

import time
from typing import Any, Literal

from plainview.tasks import Approval
from plainview.tasks.owner import Owner

type Choice = Literal["approve", "deny", "pause"]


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


def settle(owner: Owner, approval_id: str, choice: Choice) -> Approval:
    """Raises PlainviewError unless that request is waiting."""
    held = owner.answer(approval_id, "approved" if choice == "approve" else "denied")
    if choice == "pause":
        owner.pause(held.task, f"paused to review request {held.id}")
    return held
