"""A refusal's remedy as its owner reads it. A policy line becomes a command, since a pasted line can break a file."""

import shlex
import tomllib
from functools import lru_cache
from typing import Any

from plainview.policy.decision import Decision
from plainview.policy.task import DEFAULT_TASK, Task


def remedy_of(decision: Decision, task: Task | None = None, policy_file: str = "") -> str:
    if not decision.policy_line:
        return decision.remedy
    # A gateway has no one file to edit.
    words = [
        "plainview",
        "allow",
        *_arguments(decision.policy_line),
        "--for",
        "task" if task and task.login else "always",
    ]
    if policy_file:
        words += ["--policy", policy_file]
    elif task and task.id not in ("", DEFAULT_TASK):
        words += ["--task", task.id]
    return f"{decision.remedy} `{shlex.join(words)}`".strip()


@lru_cache(maxsize=256)
def _arguments(policy_lines: str) -> tuple[str, ...]:
    return tuple(
        word for line in policy_lines.splitlines() for word in _shorthand(tomllib.loads(line)) or ["--line", line]
    )


def _shorthand(keys: dict[str, Any]) -> list[str]:
    match keys:
        case {"allow": [str(origin)]}:
            return [origin]
        case {"grants": [dict(grant)]} if grant.keys() <= {"origin", "act", "kinds"}:
            kinds = [word for kind in grant.get("kinds", ()) for word in ("--kind", kind)]
            return [grant["origin"], *(["--act"] if grant.get("act") else []), *kinds]
    return []
