"""What a task's owner can do. Commands, the console and host applications all come through here, so all are logged."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import ValidationError

from plainview.audit import AuditLog
from plainview.errors import PlainviewError
from plainview.policy.task import Elevation, Task
from plainview.state import named_state_dir, prepare_state_dir
from plainview.tasks.approvals import Answer, Approval, Approvals
from plainview.tasks.registry import STOPPED, Tasks, task_id_or_default
from plainview.tasks.store import Store, open_store
from plainview.tasks.tokens import sign_elevation

ELEVATION_BUDGET = 50


class Owner:
    """A `task_id` of None means TASK_ID, or else the default task. Methods raise PlainviewError."""

    def __init__(self, store: Store, audit: AuditLog) -> None:
        self.store = store
        self.audit = audit
        self.tasks = Tasks(store)
        self.approvals = Approvals(store)

    def task(self, task_id: str | None = None) -> Task:
        task_id = task_id_or_default(task_id)
        if task := self.tasks.find(task_id):
            return task
        known = ", ".join(task.id for task in self.tasks.all()[-10:]) or "none"
        raise PlainviewError(f"there is no task named {task_id} here (known: {known})")

    def start(
        self,
        task_id: str | None = None,
        mode: str | None = None,
        budget: int | None = None,
        allow: Sequence[str] = (),
        fields: Mapping[str, object] = {},
    ) -> Task:
        """`fields` are further fields of the task, such as a gateway's `login`."""
        with _user_input():
            task = self.tasks.start(task_id_or_default(task_id), mode, budget, allow, fields)
        self.approvals.withdraw(task.id)
        return self._logged("task-started", task, mode=task.mode, budget=budget, allow=list(allow))

    def end(self, task_id: str | None = None) -> Task:
        task = self.tasks.end(self.task(task_id).id)
        self.approvals.withdraw(task.id)
        return self._logged("task-ended", task)

    def pause(self, task_id: str | None = None, reason: str = "paused by its owner") -> Task:
        task = self.tasks.pause(self.task(task_id).id, reason)
        self.approvals.withdraw(task.id)
        return self._logged("task-paused", task, reason=reason)

    def resume(self, task_id: str | None = None) -> Task:
        return self._logged("task-resumed", self.tasks.resume(self.task(task_id).id))

    def stop_all(self) -> None:
        """Pause every task, and those that start later, until `resume_all`."""
        self.tasks.stop_all(True)
        # All are paused before any is logged, so that a full disk can't leave one running.
        paused = [self.tasks.pause(task.id, STOPPED) for task in self.tasks.all() if task.status == "running"]
        for task in paused:
            self.approvals.withdraw(task.id)
            self._logged("task-paused", task, reason=STOPPED)
        self.audit.append("all-stopped", durable=True)

    def resume_all(self) -> None:
        """Undo `stop_all`. A task that was paused for another reason stays so."""
        self.audit.append("all-resumed", durable=True)
        self.tasks.stop_all(False)
        for task in self.tasks.all():
            if task.status == "paused" and task.pause_reason == STOPPED:
                self.resume(task.id)

    def clear(self, task_id: str | None = None) -> Task:
        return self._logged("taint-cleared", self.tasks.clear(self.task(task_id).id))

    def elevate(self, elevation: Elevation, task_id: str | None = None) -> Task:
        task = self.tasks.elevate(task_id_or_default(task_id), elevation)
        return self._logged("elevated", task, elevation=elevation.model_dump(exclude_defaults=True))

    def token(self, elevation: Elevation, task_id: str | None = None) -> str:
        """The elevation as a token, which takes effect when a request presents it."""
        task = self.tasks.get(task_id_or_default(task_id))
        self._logged("token-signed", task, elevation=elevation.model_dump(exclude_defaults=True))
        return sign_elevation(self.store, task, elevation)

    def revoke(self, task_id: str | None = None) -> Task:
        return self._logged("elevations-revoked", self.tasks.revoke(self.task(task_id).id))

    def answer(self, approval_id: str, answer: Answer) -> Approval:
        held = self.approvals.answer(approval_id, answer)
        self.audit.append(answer, durable=True, task=held.task, approval=held.id, method=held.method, url=held.url)
        return held

    def _logged(self, event: str, task: Task, **fields: object) -> Task:
        self.audit.append(event, durable=True, task=task.id, **fields)
        return task


@contextmanager
def open_owner(state_dir: str | Path | None = None, store_url: str | None = None) -> Iterator[Owner]:
    """Act on the tasks of the proxy that uses this folder, or this shared store. Changes apply to it at once."""
    folder = prepare_state_dir(named_state_dir(state_dir))
    with closing(open_store(folder, store_url)) as store, AuditLog(folder) as audit:
        yield Owner(store, audit)


def new_elevation(
    origins: Sequence[str],
    seconds: float,
    budget: int = ELEVATION_BUDGET,
    methods: Sequence[str] = (),
    paths: Sequence[str] = (),
    kinds: Sequence[str] = (),
) -> Elevation:
    """An elevation whose time starts now. Raises PlainviewError."""
    if wrong := [path for path in paths if not path.startswith("/")]:
        raise PlainviewError(f"the path {wrong[0]!r} must start with /")
    expected = {"origins": origins, "budget": budget, "methods": methods, "paths": paths, "kinds": kinds}
    with _user_input():
        return Elevation.model_validate({"id": secrets.token_hex(6), "expires": time.time() + seconds, **expected})


@contextmanager
def _user_input() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        raise PlainviewError(f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}") from error
