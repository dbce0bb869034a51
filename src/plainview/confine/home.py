"""The agent's own home, and what goes into it from the owner's.

An agent can leave links in its home, so plainview neither writes nor mounts there. It lays out a skeleton, and
entry.py copies that in from inside the sandbox.
"""

import contextlib
import hashlib
import json
import os
import pwd
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from plainview.confine.known import Agent
from plainview.confine.paths import existing, inside
from plainview.errors import PlainviewError

# Where the agent finds it. The owner's keeps its own path, since toolchains have that written into them.
HOME = Path("/run/plainview/home")
XDG_VARIABLES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


def owners_homes() -> list[Path]:
    """A system account's home may be `/` or `/usr/sbin`, which is not its own."""
    homes = [Path.home(), *(Path(folder) for name in XDG_VARIABLES if (folder := os.environ.get(name)))]
    with contextlib.suppress(KeyError, OSError):
        registered = Path(pwd.getpwuid(os.getuid()).pw_dir)
        homes += [registered] if registered.stat().st_uid == os.getuid() else []
    return [home for home in existing(homes) if home != Path("/")]


def own_home(state_dir: Path, work: Path) -> Path:
    """One for each working folder, so that an agent keeps its sessions and sees no other project's."""
    home = state_dir / "homes" / f"{work.name[:40]}-{hashlib.sha256(bytes(work)).hexdigest()[:12]}"
    home.mkdir(parents=True, exist_ok=True)
    return home


def settings_of(agent: Agent, names: Iterable[str]) -> dict[Path, Path]:
    """The owner's files that exist, by their place in the agent's home."""
    moved = os.environ.get(agent.folder_variable)
    places = {name: Path(os.path.normpath(Path(agent.folder, name))) for name in names}
    files = {place: Path(moved, place.name) if moved else Path.home() / place for place in places.values()}
    return {place: file for place, file in files.items() if os.path.exists(file)}  # noqa: PTH110


def write_sign_in(folder: Path, agent: Agent, variables: Mapping[str, str]) -> dict[Path, Path]:
    """For an agent that takes its key from a file, that file by its place in the home."""
    if not (key := next(filter(None, map(variables.get, agent.key_variables)), None)):
        return {}
    (folder / agent.key_file).write_text(json.dumps({agent.key_variables[0]: key}))
    return {Path(agent.folder, agent.key_file): folder / agent.key_file}


def places_of(paths: Iterable[Path]) -> Iterator[tuple[Path, Path]]:
    """For those that lie in the owner's home, the same place in the agent's."""
    for path in (Path(os.path.abspath(path.expanduser())) for path in paths):  # noqa: PTH100
        for home in {Path.home(), Path.home().resolve()}.intersection(path.parents):
            yield path.relative_to(home), path


def write_skeleton(folder: Path, links: Mapping[Path, Path], copies: Mapping[Path, Path]) -> Path:
    folder.mkdir()
    for place, source in {**copies, **links}.items():
        if inside(place.parent, links):  # It is there already, and writing it would follow that link.
            continue
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        if place in links:
            (folder / place).symlink_to(source)
            continue
        try:
            (folder / place).write_bytes(_without_other_projects(source.read_bytes()))
            os.utime(folder / place, (source.stat().st_mtime,) * 2)
        except OSError as error:
            raise PlainviewError(f"can't copy {source} for the agent: {error.strerror}") from error
    return folder


def _without_other_projects(data: bytes) -> bytes:
    """Claude Code keeps every project's prompts and servers in one file with its settings."""
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
        settings = json.loads(data)
        own = {folder: entry for folder, entry in settings["projects"].items() if folder == str(Path.cwd())}
        return json.dumps(settings | {"projects": own}).encode()
    return data
