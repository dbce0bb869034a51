"""Ends the tasks whose time is up. Their credentials stop working without this; it cuts streams and frees memory."""

import contextlib
import threading
from collections.abc import Iterator

from plainview.errors import PlainviewError
from plainview.policy import Task
from plainview.tasks.owner import Owner

SWEEP_SECONDS = 5


def ended_if_due(owner: Owner, task: Task) -> Task:
    """Of several replicas, only one ends it. Raises PlainviewError and OSError."""
    if task.status == "ended" or not task.has_expired:
        return task
    is_ours = False

    def claim(now: Task) -> Task:
        nonlocal is_ours
        is_ours = now.run == task.run and now.status != "ended"
        return now.but(status="ended") if is_ours else now

    task = owner.tasks.change(task.id, claim)
    return owner.via("expiry", "the gateway").end(task.id) if is_ours else task


@contextlib.contextmanager
def sweeping(owner: Owner) -> Iterator[None]:
    closing = threading.Event()

    def sweep() -> None:
        while not closing.wait(SWEEP_SECONDS):
            with contextlib.suppress(PlainviewError, OSError):  # Requests report a store or a log that fails.
                for task in owner.tasks.all():
                    ended_if_due(owner, task)

    threading.Thread(target=sweep, daemon=True).start()
    try:
        yield
    finally:
        closing.set()
