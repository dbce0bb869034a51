"""The policy that a task's proxy has, kept in the store so that the action gate decides by the same one."""

from functools import lru_cache

from plainview.errors import PlainviewError
from plainview.policy import Policy
from plainview.tasks.store import Store


def publish_policy(store: Store, task_id: str, policy: Policy) -> None:
    store.update(_key(task_id), lambda _: policy.model_dump_json(exclude_unset=True))


def published_policy(store: Store, task_id: str) -> Policy:
    """Raises PlainviewError."""
    document, _ = store.read(_key(task_id))
    if document is None:
        raise PlainviewError(
            f"no proxy has served the task {task_id} from this state folder or store; start the proxy first"
        )
    return _parse(document)


def _key(task_id: str) -> str:
    return f"policy/{task_id}"


@lru_cache(maxsize=8)
def _parse(document: str) -> Policy:
    return Policy.model_validate_json(document)
