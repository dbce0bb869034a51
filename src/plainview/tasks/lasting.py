"""How a lasting answer is kept: as policy lines of the task, and for `always` in the policy file too."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from plainview.audit import AuditLog
from plainview.errors import PlainviewError
from plainview.policy import Policy, Task, load_policy
from plainview.policy.actions.granted import includes
from plainview.policy.config.additions import keys_of, with_additions
from plainview.policy.origins import origin_of
from plainview.system.state_dir import ALWAYS_FILE
from plainview.tasks.approvals import Approval
from plainview.tasks.policy_file import add_to_file
from plainview.tasks.published import published_policy
from plainview.tasks.registry import Tasks

# A proxy reads these from its file alone.
_NOT_FOR_ONE_TASK = frozenset({"credentials", "notify", "audit", "limits"})


def add_lines(
    tasks: Tasks,
    audit: AuditLog,
    by: str,
    task_id: str,
    lines: Sequence[str],
    lasts: Literal["task", "always"],
    *,
    run: str | None = None,
    file: Path | None = None,
) -> str:
    """Says where the lines went. The task gets them either way, since a proxy need not follow its file."""
    task = tasks.get(task_id)
    own = [line for line in lines if _NOT_FOR_ONE_TASK.isdisjoint(keys_of(line))]
    _check_kinds(tasks, task, own, file)
    if lasts == "task" and len(own) < len(lines):
        raise PlainviewError("that setting concerns every task, so it needs --for always")
    if lasts == "always":
        if task.login and not file:
            raise PlainviewError("a gateway's policy is a file on each replica; allow it for the task, or edit those")
        file = file or Path(task.policy_file or audit.state_dir / ALWAYS_FILE)
        add_to_file(audit.state_dir, file, lines)
    saved = {"file": str(file)} if lasts == "always" else {}
    if lasts == "task" or task.status != "ended":
        tasks.add(task_id, own, run)
    audit.append("allowed", durable=True, task=task_id, by=by, lasts=lasts, lines=list(lines), **saved)
    return saved.get("file") or f"the task {task_id}"


def covered_by(lines: Sequence[str], waiting: Sequence[Approval], task: Task) -> list[Approval]:
    """The task's requests that would not have been held with these lines, and whose clients still wait."""
    added = with_additions(Policy(), tuple(lines))

    def is_covered(held: Approval) -> bool:
        if held.is_for_access or len(held.grants) != 1 or not (origin := origin_of(held.grants[0].origin)):
            return False
        if not held.grants[0].acts:
            return added.allowed_origins.names(origin)
        return not task.tainted_by and any(includes(grant, held.grants[0]) for grant in added.grants_on(origin))

    return [held for held in waiting if held.run == task.run and held.deadline > time.time() and is_covered(held)]


def _check_kinds(tasks: Tasks, task: Task, lines: Sequence[str], file: Path | None) -> None:
    policy = load_policy(file) if file else Policy()
    if not file:
        with suppress(PlainviewError):  # No proxy has served the task yet.
            policy = published_policy(tasks.store, task.id)
    known = with_additions(policy, tuple(lines)).actions.kinds
    named = (kind for grant in with_additions(Policy(), tuple(lines)).grants for kind in grant.kinds)
    if not task.login and (unknown := next((kind for kind in named if kind not in known), None)):
        raise PlainviewError(f"the kind {unknown} is not one of {', '.join(known)}")
