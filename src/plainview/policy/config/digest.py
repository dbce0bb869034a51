"""The hash by which the audit log names a policy."""

import hashlib
import threading
from typing import Any

from cachetools import LRUCache, cached

from plainview.policy.config.schema import Policy


def stated_keys(policy: Policy) -> str:
    """As JSON, without defaults. Comments, layout and where a key was given make no difference."""
    return policy.model_dump_json(exclude_defaults=True)


def policy_facts(policy: Policy) -> dict[str, Any]:
    """For the log: its hash, and what it grants. Credentials and webhooks are only hashed."""
    granted = policy.model_dump(mode="json", exclude_defaults=True, exclude={"credentials", "notify"})
    return {"policy_sha256": sha256_of(policy), "policy": {"mode": policy.mode} | granted}


def sha256_of(policy: Policy) -> str:
    return _with_hash(policy)[1]


@cached(LRUCache(512), key=id, lock=threading.Lock())
def _with_hash(policy: Policy) -> tuple[Policy, str]:
    """The cache keeps the policy, so that no other can get its id."""
    return policy, hashlib.sha256(stated_keys(policy).encode()).hexdigest()
