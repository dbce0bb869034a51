"""Where a repository keeps its files (gitrepository-layout(5))."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from plainview.confine.paths import real

MAX_FILE_BYTES = 1 << 20
# Beside a config whose `origin` was set while an agent could write it.
AGENTS_ORIGIN = "origin.untrusted"


def read(file: Path) -> bytes:
    """Its start. An agent may have left a pipe, or a file of any size."""
    with contextlib.suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                return opened.read(MAX_FILE_BYTES + 1)
    return b""


def followed(pointer: Path) -> Path | None:
    """What a `.git` folder, link or file stands for, or where a `commondir` or `gitdir` file leads."""
    if os.path.isdir(pointer):  # noqa: PTH112
        return real(pointer)
    text = os.fsdecode(read(pointer).partition(b"\0")[0]).rstrip("\r\n")
    text = text.removeprefix("gitdir: ") if pointer.name.lower() == ".git" else text
    return real(pointer.parent / text) if text else None


def common_dir(git_dir: Path) -> Path:
    """Where the hooks and the config are, which the worktrees of one repository share."""
    return followed(git_dir / "commondir") or git_dir


def git_dirs_under(root: Path) -> Iterator[Path]:
    """Each folder that git could take for a repository's, and each that such a folder or a `.git` points to."""
    open_up(root)
    for folder, folders, files in root.walk():
        names = {name.lower() for name in (*folders, *files)}
        for name in folders:
            open_up(folder / name)
        if ".git" in names and (target := followed(folder / ".git")):
            yield from (target, common_dir(target))
        if "head" in names and not names.isdisjoint(("objects", "commondir")):
            yield from (folder, common_dir(folder))


def open_up(folder: Path) -> None:
    """git can pass through a folder that can't be listed."""
    with contextlib.suppress(OSError):
        if (mode := folder.lstat().st_mode) & stat.S_IXUSR and not mode & stat.S_IRUSR:
            folder.chmod(stat.S_IMODE(mode) | stat.S_IRUSR)


def hooks_in(folder: Path) -> list[Path]:
    open_up(real(folder))
    with contextlib.suppress(OSError):
        return sorted(hook for hook in folder.iterdir() if "." not in hook.name)  # git knows no hook with a dot.
    return []
