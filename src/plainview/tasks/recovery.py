"""What a proxy does when its store has lost a task, so that the loss grants nothing."""

import hashlib
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from pydantic import ValidationError

from plainview.errors import PlainviewError
from plainview.policy.decision import Decision
from plainview.policy.task import Task
from plainview.tasks.registry import MAX_ALERTS, Tasks
from plainview.tasks.stores.store import LostStateError, News, Store, StoreError

SECRETS_LOST = "the store lost this task while the proxy was stopped, and with it the secrets that it guarded"
# Each replica reads its task this often, so that it has a copy to put back.
FOLLOW_SECONDS = 0.5
_SETTLING_SECONDS = 3 * FOLLOW_SECONDS
_STRICTNESS = ("running", "paused", "ended")


class UnknownTaskError(LostStateError):
    """The task was never created, has expired, or was lost."""


class _UnsettledError(Exception):
    """Other replicas may have yet to put back what they know was spent."""


class CreatedTasks(Tasks):
    """For a gateway. Only the admin API creates a task, so one that is lost stays so."""

    def _fresh(self, task_id: str) -> Task:
        raise UnknownTaskError(f"the store has no task named {task_id}")


class RecoveringTasks(Tasks):
    """For a proxy that serves one task. It keeps a copy, and puts that back after a loss.

    The copy of a task in a shared store is a file in the state folder, so that it outlasts the proxy.
    """

    def __init__(self, store: Store, state_dir: Path, name: str, on_loss: Callable[[Task], None]) -> None:
        """`name` stands for the store and the task. Raises PlainviewError."""
        super().__init__(store)
        file = state_dir / f"task-{hashlib.sha256(name.encode()).hexdigest()[:16]}.json"
        self._file = file if store.remote else None
        self._on_loss = on_loss
        self._settles = 0.0
        # Held around each call, so that the copy never goes back in time.
        self._lock = threading.RLock()
        try:
            self._last = Task.model_validate_json(file.read_bytes()) if self._file and file.exists() else None
        except (OSError, ValidationError) as error:
            raise PlainviewError(f"{self._file} is damaged; delete it to go by the store alone") from error
        if self._last and self._last.status == "running" and self._last.private:
            self._last = self._last.but(status="paused", pause_reason=SECRETS_LOST)

    def get_with_news(self, task_id: str, cursors: Mapping[str, str]) -> tuple[Task, dict[str, News]]:
        with self._lock:
            task, news = super().get_with_news(task_id, cursors)
            if self._was_lost(task):
                task = self.change(task_id, lambda task: task)
            self._keep(task)
            return task, news

    def change(self, task_id: str, change: Callable[[Task], Task]) -> Task:
        lost = False

        def restore_and_change(task: Task) -> Task:
            nonlocal lost
            if (lost := self._was_lost(task)) and self.store.remote:
                self._settles = time.monotonic() + _SETTLING_SECONDS
            return change(_strictest(self._last, task) if lost and self._last else task)

        with self._lock:
            task = super().change(task_id, restore_and_change)
            self._keep(task)
        if lost:
            self._on_loss(task)
        return task

    def spend(self, task_id: str, decide: Callable[[Task], Decision]) -> Decision:
        def once_settled(task: Task) -> Decision:
            if time.monotonic() < self._settles:
                raise _UnsettledError
            return decide(task)

        while True:
            try:
                return super().spend(task_id, once_settled)
            except _UnsettledError:
                self.get_with_news(task_id, {})
                time.sleep(max(self._settles - time.monotonic(), 0))

    def may_go_unread(self, task_id: str) -> bool:
        is_harmless = self._last is None or (self._last.status == "running" and not self._last.private)
        return self.store.remote and is_harmless

    def _was_lost(self, task: Task) -> bool:
        return self._last is not None and task.first_use not in ("", self._last.first_use)

    def _keep(self, task: Task) -> None:
        if not self._file:
            self._last = task
        elif task is not self._last and task != self._last:
            self._last, draft = task, self._file.with_suffix(f".{threading.get_native_id()}")
            try:
                draft.write_text(task.model_dump_json())
                draft.replace(self._file)
            except OSError as error:
                draft.unlink(missing_ok=True)
                raise StoreError(f"{self._file}: {error.strerror}") from error


def _strictest(ours: Task, theirs: Task) -> Task:
    """Other replicas put their copies back too, and each may know of something that the rest had yet to read."""
    if theirs.run != theirs.first_use and theirs.started > ours.started:
        return theirs  # A replica has put back a later run than ours.
    stopped = max(ours, theirs, key=lambda task: _STRICTNESS.index(task.status))
    return ours.but(
        first_use=theirs.first_use,
        status=stopped.status,
        pause_reason=stopped.pause_reason,
        spent=max(ours.spent, theirs.spent),
        tainted_by=list(dict.fromkeys([*ours.tainted_by, *theirs.tainted_by])),
        alerts=list(dict.fromkeys([*ours.alerts, *theirs.alerts]))[-MAX_ALERTS:],
        private=ours.private or theirs.private,
        elevations=[elevation.but(revoked=True) for elevation in ours.elevations],
        additions=(),
        handovers=(),
    )
