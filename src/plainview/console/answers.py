"""The three answers to a held request."""

from typing import Literal

from plainview.tasks import Approval
from plainview.tasks.approvals import Lasts
from plainview.tasks.owner import Owner

type Choice = Literal["approve", "deny", "pause"]


def settle(owner: Owner, approval_id: str, choice: Choice, lasts: Lasts = "once") -> Approval:
    """Raises PlainviewError unless that request is waiting."""
    held = owner.answer(approval_id, "approved" if choice == "approve" else "denied", lasts)
    if choice == "pause":
        owner.pause(held.task, f"paused to review request {held.id}", held)
    return held
