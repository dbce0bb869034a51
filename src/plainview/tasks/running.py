"""Which tasks have a live process in this state folder. A lock says so, since no crash can leave one behind."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from plainview.errors import PlainviewError
from plainview.policy.task import DEFAULT_TASK, Task
from plainview.tasks.registry import Tasks, named_task_id

# A proxy may outlive by a moment the command that started it.
type Holder = Literal["proxy", "command"]


def lock_file(state_dir: Path, task_id: str, holder: Holder) -> Path:
    return state_dir / "running" / f"{task_id}.{holder}"


@contextlib.contextmanager
def holding(state_dir: Path, task_id: str, holder: Holder) -> Iterator[None]:
    file = lock_file(state_dir, task_id, holder)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    with file.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield


def is_held(state_dir: Path, task_id: str, holder: Holder) -> bool:
    try:
        with lock_file(state_dir, task_id, holder).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def meant_task_id(tasks: Tasks, state_dir: Path, given: str | None = None) -> str:
    """The given name, else TASK_ID, else the only task that is running, else the default. Raises PlainviewError."""
    if named := named_task_id(given):
        return named
    known = tasks.all()
    live = [task for task in known if is_held(state_dir, task.id, "command" if task.started_by else "proxy")]
    # Else those of other machines, and those that the next start will resume.
    running = live or [task for task in known if task.status != "ended" and (task.started_by or task.login)]
    if len(running) > 1:
        raise PlainviewError(f"{len(running)} tasks are running, so name one: {', '.join(map(_listed, running[-20:]))}")
    return running[0].id if running else DEFAULT_TASK


def _listed(task: Task) -> str:
    return f"{task.id} ({task.started_by})" if task.started_by else task.id
