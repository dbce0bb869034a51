"""The policy that a task's proxy has, kept in the store so that the action gate decides by the same one."""

from functools import lru_cache
from pathlib import Path

from plainview.errors import PlainviewError
from plainview.policy import Policy, Task
from plainview.policy.config.additions import already_says
from plainview.tasks.registry import Tasks
from plainview.tasks.stores.store import Store


def publish_policy(tasks: Tasks, task_id: str, policy: Policy, file: str | Path) -> None:
    """A line that `always` put in the last policy stops being the task's own, so that deleting it there ends it."""
    last, _ = tasks.store.read(_key(task_id))
    tasks.store.update(_key(task_id), lambda _: policy.model_dump_json(exclude_unset=True))
    shown = {"policy_mode": policy.mode, "policy_budget": policy.actions.budget, "policy_file": str(file)}

    def follow(task: Task) -> Task:
        own = [line for line in task.additions if not (last and already_says(_parse(last), line))]
        return task.but(additions=own, **shown)

    tasks.change(task_id, follow)


def published_policy(store: Store, task_id: str) -> Policy:
    """With what the owner has added for the task. Raises PlainviewError."""
    document, _ = store.read(_key(task_id))
    if document is None:
        raise PlainviewError(
            f"no proxy has served the task {task_id} from this state folder or store; start the proxy first"
        )
    return Tasks(store).get(task_id).amended(_parse(document))


def withdraw_policy(store: Store, task_id: str) -> None:
    store.update(_key(task_id), lambda _: None)


def _key(task_id: str) -> str:
    return f"policy/{task_id}"


@lru_cache(maxsize=8)
def _parse(document: str) -> Policy:
    return Policy.model_validate_json(document)
