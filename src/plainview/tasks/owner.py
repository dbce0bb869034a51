"""What a task's owner can do. Commands, the console and host applications all come through here, so all are logged."""

import os
import pwd
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from plainview.audit import AuditLog
from plainview.errors import PlainviewError
from plainview.policy.config.grants import Grant
from plainview.policy.task import Elevation, Task
from plainview.system.state_dir import named_state_dir, prepare_state_dir
from plainview.tasks.approvals import Answer, Approval, Approvals, Lasts
from plainview.tasks.lasting import add_lines, covered_by
from plainview.tasks.registry import STOPPED, Tasks
from plainview.tasks.reviews import end_review, keep_for_review
from plainview.tasks.running import meant_task_id
from plainview.tasks.stores import open_store
from plainview.tasks.stores.store import Store
from plainview.tasks.tokens import sign_elevation

ELEVATION_BUDGET = 50


class Owner:
    """A `task_id` of None is the one that `meant` gives. Methods raise PlainviewError."""

    def __init__(self, store: Store, audit: AuditLog, channel: str = "python", name: str = "") -> None:
        """The log says who acted, by default the user of this process, and through which channel."""
        self.by = f"{name or _user()} via {channel}"
        self.store = store
        self.audit = audit
        self.tasks = Tasks(store)
        self.approvals = Approvals(store)

    def via(self, channel: str, name: str = "") -> "Owner":
        return Owner(self.store, self.audit, channel, name)

    def meant(self, task_id: str | None = None) -> str:
        """The given name, else TASK_ID, else the only task that is running, else the default."""
        return meant_task_id(self.tasks, self.audit.state_dir, task_id)

    def task(self, task_id: str | None = None) -> Task:
        task_id = self.meant(task_id)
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
        logged: Mapping[str, object] = {},
    ) -> Task:
        """`fields` are further fields of the task, such as a gateway's `login`, and `logged` of its entry."""
        with _user_input():
            task = self.tasks.start(self.meant(task_id), mode, budget, allow, fields)
        self.approvals.withdraw(task.id)
        end_review(self.store, task)
        return self._logged("task-started", task, mode=task.mode, budget=budget, allow=list(allow), **logged)

    def end(self, task_id: str | None = None) -> Task:
        task = self.tasks.end(self.task(task_id).id)
        self.approvals.withdraw(task.id)
        end_review(self.store, task)
        return self._logged("task-ended", task)

    def pause(
        self, task_id: str | None = None, reason: str = "paused by its owner", cause: Approval | None = None
    ) -> Task:
        """`cause` is a request that was just denied, and is to be reviewed with those that the pause withdraws."""
        task = self.tasks.pause(self.task(task_id).id, reason)
        self._withdraw_for_review(task, cause)
        return self._logged("task-paused", task, reason=reason)

    def resume(self, task_id: str | None = None) -> Task:
        task = self.tasks.resume(self.task(task_id).id)
        end_review(self.store, task)
        return self._logged("task-resumed", task)

    def stop_all(self) -> None:
        """Pause every task, and those that start later, until `resume_all`."""
        self.tasks.stop_all(True)
        # All are paused before any is logged, so that a full disk can't leave one running.
        paused = [self.tasks.pause(task.id, STOPPED) for task in self.tasks.all() if task.status == "running"]
        for task in paused:
            self._withdraw_for_review(task)
            self._logged("task-paused", task, reason=STOPPED)
        self.audit.append("all-stopped", durable=True, by=self.by)

    def resume_all(self) -> None:
        """Undo `stop_all`. A task that was paused for another reason stays so."""
        self.audit.append("all-resumed", durable=True, by=self.by)
        self.tasks.stop_all(False)
        for task in self.tasks.all():
            if task.status == "paused" and task.pause_reason == STOPPED:
                self.resume(task.id)

    def clear(self, task_id: str | None = None) -> Task:
        return self._logged("taint-cleared", self.tasks.clear(self.task(task_id).id))

    def elevate(self, elevation: Elevation, task_id: str | None = None) -> Task:
        task = self.tasks.elevate(self.meant(task_id), elevation)
        return self._logged("elevated", task, elevation=elevation.model_dump(exclude_defaults=True))

    def token(self, elevation: Elevation, task_id: str | None = None) -> str:
        """The elevation as a token, which takes effect when a request presents it."""
        task = self.tasks.get(self.meant(task_id))
        self._logged("token-signed", task, elevation=elevation.model_dump(exclude_defaults=True))
        return sign_elevation(self.store, task, elevation)

    def revoke(self, task_id: str | None = None) -> Task:
        return self._logged("elevations-revoked", self.tasks.revoke(self.task(task_id).id))

    def answer(self, approval_id: str, answer: Answer, lasts: Lasts = "once") -> Approval:
        """A lasting approval also answers the task's other waiting requests that it covers."""
        lines: list[str] = []

        def grant_and_log(held: Approval) -> None:
            span: Lasts = "once"
            if answer == "approved" and held.grants:
                span = "task" if held.is_for_access and lasts == "once" else lasts
            if span != "once":
                lines.extend(grant.line for grant in held.grants)
                add_lines(self.tasks, self.audit, self.by, held.task, lines, span, run=held.run)
            facts = {"task": held.task, "approval": held.id, "method": held.method, "url": held.url, "by": self.by}
            self.audit.append(answer, durable=True, **facts, **({"lasts": span} if answer == "approved" else {}))

        held = self.approvals.answer(approval_id, answer, grant_and_log)
        self._release(held.task, lines)
        return held

    def answer_or_once(self, approval_id: str, lasts: Lasts | None) -> str:
        """For a channel that can't ask again. None denies. Returns why the approval could not last, if it could not."""
        try:
            self.answer(approval_id, "approved" if lasts else "denied", lasts or "once")
        except PlainviewError as error:
            if lasts in (None, "once"):
                raise
            self.answer_or_once(approval_id, "task" if lasts == "always" else "once")
            return str(error)
        return ""

    def allow(
        self,
        lines: Sequence[str],
        lasts: Literal["task", "always"] = "task",
        task_id: str | None = None,
        file: Path | None = None,
    ) -> str:
        """Add policy lines for a task, and with `always` to its proxy's policy file or `file`. Says where they went."""
        # A remedy names its task, so this tells of a command that was run with another state folder.
        task_id = self.task(task_id).id if task_id else self.meant()
        where = add_lines(self.tasks, self.audit, self.by, task_id, lines, lasts, file=file)
        self._release(task_id, lines)
        return where

    def disallow(self, task_id: str | None = None) -> Task:
        task = self.tasks.change(self.task(task_id).id, lambda task: task.but(additions=()))
        return self._logged("allowed-revoked", task)

    def _withdraw_for_review(self, task: Task, cause: Approval | None = None) -> None:
        waiting = [held for held in self.approvals.pending() if held.task == task.id]
        self.approvals.withdraw(task.id)
        keep_for_review(self.store, task, [cause.but(alerts=task.alerts), *waiting] if cause else waiting)

    def _release(self, task_id: str, lines: Sequence[str]) -> None:
        for held in covered_by(lines, self.approvals.pending(), self.tasks.get(task_id)) if lines else ():
            with suppress(PlainviewError):  # Someone else has answered it.
                self.answer(held.id, "approved")

    def _logged(self, event: str, task: Task, **fields: object) -> Task:
        self.audit.append(event, durable=True, task=task.id, by=self.by, **fields)
        return task


@contextmanager
def open_owner(
    state_dir: str | Path | None = None, store_url: str | None = None, channel: str = "python"
) -> Iterator[Owner]:
    """Act on the tasks of the proxy that uses this folder, or this shared store. Changes apply to it at once."""
    folder = prepare_state_dir(named_state_dir(state_dir))
    with closing(open_store(folder, store_url)) as store, AuditLog(folder) as audit:
        yield Owner(store, audit, channel)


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


def new_grant(origin: str, act: bool = False, kinds: Sequence[str] = (), recipients: Sequence[str] = ()) -> Grant:
    """Raises PlainviewError."""
    with _user_input():
        return Grant.model_validate({"origin": origin, "act": act, "kinds": kinds, "recipients": recipients})


def _user() -> str:
    """Not from the environment, where anybody can claim any name."""
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"


@contextmanager
def _user_input() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        raise PlainviewError(f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}") from error
