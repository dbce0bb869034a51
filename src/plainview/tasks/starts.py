"""Gives each start of `plainview mcp`, `browser` and `run` its task."""

import contextlib
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from plainview.audit import AuditLog
from plainview.policy.task import DEFAULT_TASK, Task
from plainview.system.state_dir import exclusive, prepare_state_dir
from plainview.tasks.owner import Owner
from plainview.tasks.published import withdraw_policy
from plainview.tasks.registry import named_task_id
from plainview.tasks.running import holding, is_held, lock_file
from plainview.tasks.stores import open_store


@dataclass
class Start:
    task_id: str
    # None if TASK_ID named the task, which then outlives the command.
    _owner: Owner | None = None
    is_finished: bool = False

    def finish(self) -> None:
        """The job came to an ordinary end. Without this call, the next start resumes the task."""
        if self._owner and not self.is_finished:
            self.is_finished = True
            self._owner.end(self.task_id)


@contextlib.contextmanager
def task_for_start(state_dir: Path, store_url: str | None, command: str) -> Iterator[Start]:
    """`command` is the subcommand, and then what it runs. Raises PlainviewError."""
    if named := named_task_id():
        yield Start(named)
        return
    folder = prepare_state_dir(state_dir)
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(contextlib.closing(open_store(folder, store_url, resident=True)))
        owner = Owner(store, stack.enter_context(AuditLog(folder)))
        with exclusive(folder, "starts"):
            task_id = _resumed(owner, folder, command) or _begun(owner, folder, command)
            stack.enter_context(holding(folder, task_id, "command"))
        start = Start(task_id, owner)
        try:
            yield start
        finally:
            if start.is_finished:
                withdraw_policy(store, task_id)
                for file in (lock_file(folder, task_id, "command"), lock_file(folder, task_id, "proxy")):
                    file.unlink(missing_ok=True)


def _resumed(owner: Owner, folder: Path, command: str) -> str | None:
    """A page can provoke a crash, which must not rid the task of a taint or refill its budget."""
    unfinished = [
        task
        for task in owner.tasks.all()
        if task.started_by and task.status != "ended" and lock_file(folder, task.id, "command").exists()
    ]
    left = [task for task in unfinished if not is_held(folder, task.id, "command")]
    if not (task := max(left, key=lambda task: (task.started_by == command, task.started), default=None)):
        return None
    owner.audit.append("task-continued", durable=True, task=task.id, reason=f"{task.started_by} ended abnormally")
    return task.id


def _begun(owner: Owner, folder: Path, command: str) -> str:
    task_id = f"{command.partition(' ')[0]}-{secrets.token_hex(3)}"
    prepared = owner.tasks.find(DEFAULT_TASK)
    if not prepared or is_held(folder, DEFAULT_TASK, "proxy") or not _is_for_the_next_start(prepared):
        return owner.start(task_id, fields={"started_by": command}).id
    # The run stays, since a session and a token are bound to it.
    fields = prepared.model_dump(exclude={"id", "started", "first_use"}) | {"started_by": command}
    owner.tasks.start(DEFAULT_TASK)
    return owner.start(task_id, prepared.mode, prepared.budget, prepared.origins, fields).id


def _is_for_the_next_start(task: Task) -> bool:
    """What a plain proxy left of its own job stays where it is."""
    is_elevated = any(not each.revoked and each.expires > time.time() for each in task.elevations)
    has_grants = task.mode or task.budget is not None or task.origins or task.session or task.additions or is_elevated
    has_history = task.spent or task.alerts or task.private
    return task.status != "ended" and bool(has_grants or not has_history)
