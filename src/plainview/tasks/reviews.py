"""The requests that a pause withdrew, kept so that the owner can review them for as long as it lasts."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from plainview.policy.task import Task
from plainview.tasks.approvals import MAX_HELD_PER_TASK, Approval
from plainview.tasks.stores.store import Store

_LIST = TypeAdapter(list[Approval])


def keep_for_review(store: Store, task: Task, withdrawn: Sequence[Approval]) -> None:
    def add(document: str | None) -> str:
        return _LIST.dump_json([*_of_run(document, task), *withdrawn][-MAX_HELD_PER_TASK:]).decode()

    if withdrawn:
        store.update(_key(task), add)


def under_review(store: Store, task: Task) -> list[Approval]:
    return _of_run(store.read(_key(task))[0], task) if task.status == "paused" else []


def end_review(store: Store, task: Task) -> None:
    store.update(_key(task), lambda _: None)


def _of_run(document: str | None, task: Task) -> list[Approval]:
    return [held for held in _LIST.validate_json(document or "[]") if held.run == task.run]


def _key(task: Task) -> str:
    return f"review/{task.id}"
