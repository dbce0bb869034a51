"""Elevations as signed tokens, for a host application to present in the Plainview-Elevation header."""

import base64
import hmac

from plainview.policy.task import DEFAULT_TASK, Elevation, Task
from plainview.tasks.stores.store import Store

HEADER = "plainview-elevation"
_PREFIX = "pve1"


def sign_elevation(store: Store, task: Task, elevation: Elevation) -> str:
    """A token that works for this run of this task alone, until the elevation expires."""
    claim = base64.urlsafe_b64encode(elevation.model_dump_json().encode()).decode().rstrip("=")
    return f"{_PREFIX}.{claim}.{_signature(store, task, claim)}"


def read_elevation(store: Store, task: Task, token: str) -> Elevation | None:
    """None unless the token was signed for this run of this task."""
    claim, _, signature = token.strip().removeprefix(f"{_PREFIX}.").partition(".")
    # It may have been signed while the run was still being prepared under the default name.
    signed_for = [task, task.but(id=DEFAULT_TASK)] if task.started_by else [task]
    if not token.isascii() or not any(
        hmac.compare_digest(signature, _signature(store, one, claim)) for one in signed_for
    ):
        return None
    return Elevation.model_validate_json(base64.urlsafe_b64decode(claim + "=="))


def _signature(store: Store, task: Task, claim: str) -> str:
    return hmac.digest(store.secret("elevation"), f"{task.id} {task.run} {claim}".encode(), "sha256").hex()
