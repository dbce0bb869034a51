"""git's settings, as git itself reads them. None of the commands used here runs anything that a repository names."""

import os
import subprocess
from collections.abc import Iterable
from itertools import batched
from pathlib import Path
from typing import NamedTuple

_SECONDS = 10
# A credential helper must not ask: the terminal is about to be the agent's.
_QUIET = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GCM_INTERACTIVE": "never"}

type Entry = tuple[str, str]


class Setting(NamedTuple):
    scope: str
    file: Path
    key: str
    value: str


def git(*arguments: str | Path, given: bytes = b"") -> str | None:
    """Its output, or None if it fails or is not installed. It starts outside any repository."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            input=given,
            capture_output=True,
            cwd="/",
            env=os.environ | _QUIET,
            timeout=_SECONDS,
            start_new_session=True,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout)


def settings_in(folder: Path) -> list[Setting]:
    """All that apply there. A later one overrides an earlier one."""
    listed = git("-C", folder, "config", "--list", "--null", "--show-scope", "--show-origin") or ""
    top = top_of(folder) or folder
    return [
        Setting(scope, top / origin.removeprefix("file:"), *_entry(entry))
        for scope, origin, entry in batched(listed.split("\0")[:-1], 3)
    ]


def top_of(folder: Path) -> Path | None:
    """The root of the working tree that holds the folder."""
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)


def parse(text: bytes) -> list[Entry] | None:
    """Of one file, without following what it includes."""
    listed = git("config", "--list", "--null", "--no-includes", "--file", "-", given=text)
    return None if listed is None else list(map(_entry, listed.split("\0")[:-1]))


def origin_url(entries: Iterable[Entry] | None) -> str:
    """git fetches from the first."""
    return next((value for key, value in entries or () if key == "remote.origin.url"), "")


def render(entries: Iterable[Entry]) -> bytes:
    lines, last = [], ""
    for key, value in entries:
        group, _, name = key.rpartition(".")
        section, dot, subsection = group.partition(".")
        if group != last:
            lines.append(f"[{section} {_quoted(subsection)}]\n" if dot else f"[{section}]\n")
        lines.append(f"\t{name} = {_quoted(value)}\n")
        last = group
    return os.fsencode("".join(lines))


def _entry(text: str) -> Entry:
    key, has_value, value = text.partition("\n")
    return key, value if has_value else "true"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
