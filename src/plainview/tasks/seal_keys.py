"""The keys of seals and marks. Each origin has its own, so that none can have another's hidden text opened."""

import hmac
from functools import lru_cache

from plainview.policy.origins import Origin
from plainview.tasks.stores.store import Store

SEAL_SECRET = "seal"


def seal_key(store: Store, origin: Origin | None) -> bytes:
    return _derived(store.secret(SEAL_SECRET), origin)


@lru_cache(maxsize=1024)
def _derived(secret: bytes, origin: Origin | None) -> bytes:
    return hmac.digest(secret, str(origin).encode(), "sha256")
