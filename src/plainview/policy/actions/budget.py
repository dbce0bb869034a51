"""Which writes cost a unit of budget under the action gate: the first after each step, and no poll."""

import hashlib
import re
from typing import Literal

from plainview.policy.request import Request
from plainview.policy.task import Task, Writes

# A script's write that comes later than this after the last gesture was not caused by it.
STEP_SECONDS = 15
FREE_PER_MINUTE = 120
_MAX_POLLS = 32
_SHAPE_BYTES = 4096
_NUMBER = re.compile(rb"[0-9]+")

type Role = Literal["first", "further", "poll"]


def after_step(task: Task, now: float, *, is_gesture: bool, paid: bool) -> Task:
    """The task once the gate has passed a step that could cause writes."""
    return task.but(writes=(task.writes or Writes()).but(step_time=now, is_gesture=is_gesture, paid=paid))


def role_of(task: Task, request: Request, now: float) -> Role:
    """With no gate, each write is a first one."""
    if not (writes := task.writes):
        return "first"
    is_settled = writes.paid or not writes.is_gesture
    if _shape(request) in writes.polls or (is_settled and _is_unprompted(writes, request, now)):
        return "poll"
    return "further" if writes.paid else "first"


def noting_polls(task: Task, request: Request, now: float) -> Task:
    """A write that a page makes by itself is known again when it happens to follow a gesture."""
    writes = task.writes
    if not writes or not _is_unprompted(writes, request, now) or (shape := _shape(request)) in writes.polls:
        return task
    return task.but(writes=writes.but(polls=[*writes.polls, shape][-_MAX_POLLS:]))


def with_free_write(task: Task, now: float) -> Task | None:
    """The task after a write that costs nothing, or None if it has had too many of them this minute."""
    if not (writes := task.writes):
        return None
    minute = int(now // 60)
    free = writes.free if writes.minute == minute else 0
    return task.but(writes=writes.but(minute=minute, free=free + 1)) if free < FREE_PER_MINUTE else None


def as_paid(task: Task) -> Task:
    """The task once its last step has had its first write."""
    return task.but(writes=task.writes.but(paid=True)) if task.writes else task


def without_limits(task: Task) -> Task:
    """For judging a free write by every check but the budgets."""
    return task.but(spent=-1, elevations=[elevation.but(spent=-1) for elevation in task.elevations])


def _is_unprompted(writes: Writes, request: Request, now: float) -> bool:
    """Sending a form is never polling."""
    return request.label != "navigation" and (not writes.is_gesture or now - writes.step_time > STEP_SECONDS)


def _shape(request: Request) -> str:
    """A poll differs from the last by its counters and times."""
    varying = _NUMBER.sub(b"0", request.target.encode(errors="replace") + b" " + request.body[:_SHAPE_BYTES])
    return hashlib.sha256(f"{request.method} {request.origin} ".encode() + varying).hexdigest()[:12]
