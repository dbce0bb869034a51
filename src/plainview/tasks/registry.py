"""The life of a task. Every change is one atomic step in the store, so processes and replicas agree."""

import os
import re
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from pydantic import ValidationError

from plainview.errors import PlainviewError
from plainview.policy.decision import Decision
from plainview.policy.origins import Origin
from plainview.policy.task import DEFAULT_TASK, EVERY_ORIGIN, Alert, Elevation, Task
from plainview.system import clock
from plainview.tasks.readings import reading_journals
from plainview.tasks.stores.store import LostStateError, News, Store

MAX_ALERTS = 20
MAX_TAINTED_ORIGINS = 200
MAX_ELEVATIONS = 100
MAX_ADDITIONS = 500
ENDED_KEPT_SECONDS = 86400
STOPPED = "everything was stopped"
_STOP_KEY = "stopped"
_TASK_ID = re.compile(r"[A-Za-z0-9][\w.@-]{0,127}", re.ASCII)


class TaskRunningError(PlainviewError):
    """Starting the task would take its credentials from an agent that is still at work."""


def is_task_id(text: str) -> bool:
    return bool(_TASK_ID.fullmatch(text))


def named_task_id(given: str | None = None) -> str:
    """The given name, else TASK_ID, else "". Raises PlainviewError."""
    task_id = (given or os.environ.get("TASK_ID", "")).strip()
    if task_id and not is_task_id(task_id):
        raise PlainviewError(f"{task_id!r} can't name a task: use up to 128 letters, digits, '.', '_', '@' and '-'")
    return task_id


def task_id_or_default(given: str | None = None) -> str:
    return named_task_id(given) or DEFAULT_TASK


class Tasks:
    """A task that has never been heard of is started on first use, with the policy's grants and no more."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def find(self, task_id: str) -> Task | None:
        document, _ = self.store.read(_key(task_id))
        return _parse(document) if document else None

    def get(self, task_id: str) -> Task:
        return self.find(task_id) or self.change(task_id, lambda task: task)

    def get_with_news(self, task_id: str, cursors: Mapping[str, str]) -> tuple[Task, dict[str, News]]:
        document, news = self.store.read(_key(task_id), cursors)
        return _parse(document) if document else self.get(task_id), news

    def all(self) -> list[Task]:
        return sorted(map(_parse, self.store.scan(_key(""))), key=lambda task: task.started)

    def change(self, task_id: str, change: Callable[[Task], Task]) -> Task:
        changed: list[Task] = []

        def apply(document: str | None) -> str:
            task = change(_parse(document) if document else self._fresh(task_id))
            stamp = clock.stamp(task.clock) if task.has_time_limits else ""
            changed.append(task if stamp == task.clock else task.but(clock=stamp))
            return changed[-1].model_dump_json()

        self.store.update(_key(task_id), apply)
        task = changed[-1]
        # Elsewhere a task that was forgotten would start afresh under its name.
        if task.status == "ended" and (task.login or task.started_by or self.store.remote):
            self.store.expire(_key(task_id), task.model_dump_json(), ENDED_KEPT_SECONDS)
        return task

    def may_go_unread(self, task_id: str) -> bool:
        """Whether a task that could not be read from the store may be taken for a new one, and read the web."""
        return False

    def start(
        self,
        task_id: str,
        mode: str | None = None,
        budget: int | None = None,
        origins: Sequence[str] = (),
        fields: Mapping[str, object] = {},
    ) -> Task:
        """Begin afresh under this name. Whatever an earlier run was granted, spent or read is gone."""

        earlier: list[Task] = []

        def restart(old: Task) -> Task:
            if "login" in fields and old.login and old.status != "ended":
                raise TaskRunningError(f"the task {task_id} has not ended; end it first, or choose another id")
            earlier.append(old)
            inherited = {
                "policy_mode": old.policy_mode,
                "policy_budget": old.policy_budget,
                "policy_file": old.policy_file,
                "started_by": old.started_by,
                "gated": old.gated,
                # A browser that is running has cookies by now.
                "client": "shell" if old.client == "shell" else "",
            }
            grants = {"mode": mode, "budget": budget, "origins": origins, "first_use": ""}
            return self._fresh(task_id).but(**{**inherited, **grants, **fields})

        task = self.change(task_id, restart)
        self._forget(earlier[-1])
        return task

    def end(self, task_id: str) -> Task:
        ended = self.change(
            task_id,
            lambda task: task.but(
                status="ended", elevations=(), additions=(), origins=(), mode=None, session="", policy=""
            ),
        )
        self._forget(ended)
        return ended

    def make_private(self, task: Task, reason: str) -> Task:
        """The first reason stands, and a later run of the task is left alone."""
        return self.change(task.id, lambda now: now.but(private=now.private or reason) if now.run == task.run else now)

    def pause(self, task_id: str, reason: str) -> Task:
        """Refuse all of the task's requests until it is resumed."""
        return self.change(task_id, lambda t: t if t.status == "ended" else t.but(status="paused", pause_reason=reason))

    def resume(self, task_id: str) -> Task:
        return self.change(task_id, lambda t: t if t.status == "ended" else t.but(status="running", pause_reason=""))

    def all_stopped(self) -> bool:
        return self.store.read(_STOP_KEY)[0] is not None

    def stop_all(self, stopped: bool) -> None:
        """While this is on, every task that starts is paused from its first moment."""
        self.store.update(_STOP_KEY, lambda _: "{}" if stopped else None)

    def clear(self, task_id: str) -> Task:
        """Lift the taint. The task stays private, since it still knows what it read."""
        return self.change(task_id, lambda task: task.but(tainted_by=()))

    def taint(self, task_id: str, origin: Origin, alert: Alert) -> Task:
        def taint(task: Task) -> Task:
            name = str(origin) if len(task.tainted_by) < MAX_TAINTED_ORIGINS else EVERY_ORIGIN
            earlier = [seen for seen in task.alerts if seen.url != alert.url]
            origins = task.tainted_by if task.distrusts(origin) else (*task.tainted_by, name)
            return task.but(tainted_by=origins, alerts=[*earlier, alert][-MAX_ALERTS:])

        return self.change(task_id, taint)

    def elevate(self, task_id: str, elevation: Elevation) -> Task:
        """Granting the same elevation again changes nothing, so a token can't refill its budget."""

        def elevate(task: Task) -> Task:
            if task.status == "ended":
                raise PlainviewError(f"the task {task_id} has ended; start another with `plainview task new`")
            current = [known for known in task.elevations if known.expires > time.time()]
            if any(known.id == elevation.id for known in task.elevations):
                return task
            if len(current) >= MAX_ELEVATIONS:
                raise PlainviewError(f"the task {task_id} already has {MAX_ELEVATIONS} elevations")
            return task.but(elevations=[*current, elevation])

        return self.change(task_id, elevate)

    def add(self, task_id: str, lines: Sequence[str], run: str | None = None) -> Task:
        """Add policy lines for the task, or for one run of it."""

        def add(task: Task) -> Task:
            if task.status == "ended" or run not in (None, task.run):
                raise PlainviewError(f"the task {task_id} has ended; start another with `plainview task new`")
            additions = list(dict.fromkeys([*task.additions, *lines]))
            if len(additions) > MAX_ADDITIONS:
                raise PlainviewError(f"the task {task_id} already has {MAX_ADDITIONS} policy lines of its own")
            return task.but(additions=additions)

        return self.change(task_id, add)

    def revoke(self, task_id: str) -> Task:
        return self.change(task_id, lambda task: task.but(elevations=[e.but(revoked=True) for e in task.elevations]))

    def spend(self, task_id: str, decide: Callable[[Task], Decision]) -> Decision:
        """Decide and charge in one step, which is what keeps a budget exact under concurrency."""
        decisions: list[Decision] = []

        def charge(task: Task) -> Task:
            decisions.append(decision := decide(task))
            return task.charged(decision.elevation_id) if decision.spends else task

        self.change(task_id, charge)
        return decisions[-1]

    def _forget(self, task: Task) -> None:
        for journal in (*memory_journals(task), *reading_journals(task)):
            self.store.drop(journal)

    def _fresh(self, task_id: str) -> Task:
        run = secrets.token_hex(8)
        task = Task(id=task_id, run=run, started=time.time(), first_use=run)
        return task.but(status="paused", pause_reason=STOPPED) if self.all_stopped() else task


def memory_journals(task: Task) -> list[str]:
    """Where one run of a task keeps its secrets, its permits and the URLs that it was shown."""
    return [f"memory/{task.id}/{task.run}/{table}" for table in ("secrets", "permits", "shown")]


def _key(task_id: str) -> str:
    return f"task/{task_id}"


def _parse(document: str) -> Task:
    task = _as_stored(document)
    seconds = clock.set_since(task.clock)
    return task.later_by(seconds).but(clock=clock.stamp()) if seconds else task


@lru_cache(maxsize=256)
def _as_stored(document: str) -> Task:
    try:
        return Task.model_validate_json(document)
    except ValidationError as error:
        remedy = "Delete tasks.db in the state folder, or empty the shared store."
        raise LostStateError(f"a stored task is damaged. {remedy}", remedy) from error
