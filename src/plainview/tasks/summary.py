"""A task's state, for programs and for people."""

import time
from typing import Any

from plainview.policy.task import Elevation, Task
from plainview.terminal import printable


def task_facts(task: Task) -> dict[str, Any]:
    """`mode` and `budget` are the ones in force, or None while no proxy has said what its policy gives."""
    facts = task.model_dump(mode="json", include={"id", "started", "status", "pause_reason", "origins", "spent"})
    return facts | {
        "mode": task.mode or task.policy_mode,
        "budget": task.policy_budget if task.budget is None else task.budget,
        "expires": task.expires,
        "tainted": bool(task.tainted_by),
        "tainted_by": list(task.tainted_by),
        "private": task.private or None,
        "additions": list(task.additions),
        "alerts": [alert.model_dump(mode="json") for alert in task.alerts],
        "elevations": [elevation.model_dump(mode="json") for elevation in _in_force(task)],
    }


def task_lines(task: Task) -> list[str]:
    facts = task_facts(task)
    budget = "the policy's budget" if facts["budget"] is None else facts["budget"]
    rows = [
        ("mode", facts["mode"] or "as the policy says"),
        ("actions", f"{task.spent} of {budget}"),
        ("origins", ", ".join(task.origins)),
        ("expires", _local(task.expires) if task.expires and task.status != "ended" else ""),
        ("paused", task.pause_reason),
        ("tainted", ", ".join(task.tainted_by)),
        ("private", task.private),
        *(("elevated", _elevation_line(elevation)) for elevation in _in_force(task)),
        *(("allowed", line) for line in task.additions),
        *(("alert", f"risk {alert.risk}/10 at {alert.url}") for alert in task.alerts),
    ]
    return [f"task {task.id}: {task.status}", *(f"  {name:<9}{printable(text, 300)}" for name, text in rows if text)]


def _in_force(task: Task) -> list[Elevation]:
    return [elevation for elevation in task.elevations if not elevation.revoked and elevation.expires > time.time()]


def _local(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def _elevation_line(elevation: Elevation) -> str:
    until = _local(elevation.expires)
    expects = " ".join([*map(str.upper, elevation.methods), *elevation.paths, *elevation.kinds])
    line = f"{', '.join(elevation.origins)} until {until}, {elevation.spent} of {elevation.budget} actions"
    return f"{line}, expecting {expects}" if expects else line
