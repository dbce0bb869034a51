"""What one start of `plainview run` allows: its folders and its policy."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plainview.confine.git.access import BRANCHES, PASSWORD_VARIABLE, project_login
from plainview.confine.known import Agent, agent_for
from plainview.confine.paths import existing, inside
from plainview.errors import PlainviewError
from plainview.policy import Policy


@dataclass(frozen=True)
class Plan:
    command: Sequence[str]
    # Besides the current folder.
    writable: Sequence[Path] = ()
    shared: Sequence[Path] = ()
    # The files that the proxy obeys, and those that it writes.
    obeyed: Sequence[Path] = ()
    written: Sequence[Path] = ()

    @property
    def agent(self) -> Agent:
        return agent_for(self.command[0])

    @property
    def folders(self) -> list[Path]:
        return existing([Path.cwd(), *self.writable])


def stop_searching(plan: Plan) -> str:
    """Keep this process and the proxy from finding a program or a module that the agent has left for them.

    Returns the PATH as it was, which the agent gets.
    """
    path = os.get_exec_path()
    folders = [folder for folder in plan.folders if folder != Path("/")]  # The view refuses that one.
    kept = [entry for entry in path if not inside(Path(entry).resolve(), folders)]
    os.environ["PATH"] = os.pathsep.join(kept) or os.defpath
    if not sys.flags.safe_path:  # `python -m` puts the current folder first.
        del sys.path[0]
    return os.pathsep.join(path)


def shipped_policy(
    plan: Plan, load: Callable[[dict[str, list[Any]]], Policy], tell: Callable[[str], None]
) -> dict[str, list[Any]]:
    """The keys that a known agent gets when its owner names no policy file. `load` adds keys to the owner's own."""
    if not (agent := plan.agent).presets:
        return {}
    keys: dict[str, list[Any]] = {"presets": list(agent.presets), "allow": list(agent.allow)}
    policy = load(keys)
    try:
        login = project_login(Path.cwd(), plan.folders, policy)
    except PlainviewError as reason:
        tell(f"the agent can't push, since {reason}")
        return keys
    if login:
        os.environ[PASSWORD_VARIABLE] = login.password
        where = f"branches named {BRANCHES} to {login.remote}"
        tell(f"the agent may push {where}, with git's password, which it does not see.")
        return keys | login.policy_keys
    return keys
