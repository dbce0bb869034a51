"""Policy lines that an owner adds while an agent works. A line extends the lists and tables that it names."""

import threading
import tomllib
from typing import Any

from cachetools import LRUCache, cached

from plainview.policy.config.loading import parse_policy
from plainview.policy.config.schema import Policy


def keys_of(line: str) -> dict[str, Any]:
    """Raises PlainviewError unless the line is a valid policy by itself."""
    read = parse_policy(line, "the policy line").model_dump(mode="json")
    return _as_lists(tomllib.loads(line), read)


def _as_lists(keys: dict[str, Any], read: dict[str, Any]) -> dict[str, Any]:
    """One item may stand for a list, and must then extend a list and not replace it."""

    def as_read(value: Any, parsed: Any) -> Any:
        if isinstance(value, dict):
            return _as_lists(value, parsed or {})
        return [value] if isinstance(value, str) and isinstance(parsed, list) else value

    return {key: as_read(value, read.get(key)) for key, value in keys.items()}


def merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    if old is not None and isinstance(new, list):
        items = old if isinstance(old, list) else [old]
        return [*items, *(item for item in new if item not in items)]
    return new


def with_additions(policy: Policy, lines: tuple[str, ...], *, read_only: bool = False) -> Policy:
    """A task that was started `read_only` gets none of the policy's own grants."""
    drops_grants = read_only and bool(policy.grants)
    return _extended(policy, lines, drops_grants)[0] if lines or drops_grants else policy


def already_says(policy: Policy, line: str) -> bool:
    return with_additions(policy, (line,)).model_dump() == policy.model_dump()


@cached(LRUCache(256), key=lambda policy, *rest: (id(policy), *rest), lock=threading.Lock())
def _extended(policy: Policy, lines: tuple[str, ...], drops_grants: bool) -> tuple[Policy, Policy]:
    """The first policy is kept too, so that no other can come to have its id."""
    keys = policy.model_dump(mode="json", exclude_unset=True, exclude={"grants"} if drops_grants else None)
    for line in lines:
        keys = merged(keys, keys_of(line))
    return Policy.model_validate(keys), policy
