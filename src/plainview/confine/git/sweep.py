"""Disarms what no mount could stop: the hooks and settings of a repository that the agent made or moved.

The owner need not enter such a repository. `git status` does that for them, once it is staged as a submodule.
"""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path

from plainview.confine.git.config import origin_url, parse, render
from plainview.confine.git.layout import AGENTS_ORIGIN, MAX_FILE_BYTES, git_dirs_under, hooks_in, read
from plainview.confine.paths import inside, real

_CONFIGS = ("config", "config.worktree")
_TODO = "rebase-merge/git-rebase-todo"
_EXEC = re.compile(rb"^\s*(?:x|exec)\s", re.MULTILINE)
# What git writes as it clones, branches and fetches. None of these names a program or another file of settings.
_HARMLESS = re.compile(
    r"core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol"
    r"|sparsecheckout(?:cone)?)|extensions\.\w+|index\.sparse|user\.(?:name|email)|init\.defaultbranch|pull\.(?:rebase|ff)"
    r"|push\.(?:default|autosetupremote)|lfs\.repositoryformatversion|(?:commit|tag)\.gpgsign|submodule\.active"
    r"|remote\..+\.(?:url|pushurl|fetch|tagopt|mirror|promisor|partialclonefilter|gh-resolved)"
    r"|branch\..+\.(?:remote|pushremote|merge|rebase|description|vscode-merge-base)|submodule\..+\.(?:url|active|branch)"
)


@contextlib.contextmanager
def sweeping(writable: Sequence[Path], home: Path, tell: Callable[[str], None]) -> Iterator[None]:
    """Whatever appears during the block is set aside at its end. `home` is where a `.git` file could also lead."""
    before = dict(_survey(writable, home))
    marked = {file for file in before if os.path.lexists(file.with_name(AGENTS_ORIGIN))}
    try:
        yield
    finally:
        for file, content in dict(_survey(writable, home)).items():
            old = before.get(file, b"")
            try:
                if before.get(file) != content and (kept := _disarm(file, old, content, writable)):
                    tell(f"{file} could have made git run the agent's code. What it held is now in {kept.name}.")
                if file.name == "config" and (file in marked or _has_new_origin(old, content)):
                    _mark(file.with_name(AGENTS_ORIGIN))
            except OSError as error:
                tell(f"{file} may make git run the agent's code, and can't be moved: {error.strerror}")


def _has_new_origin(old: bytes, new: bytes) -> bool:
    return old != new and origin_url(parse(new)) not in ("", origin_url(parse(old)))


def _mark(file: Path) -> None:
    """A later start would otherwise send the owner's password to a repository of the agent's choice."""
    _make_writable(file.parent)
    with contextlib.suppress(FileExistsError), file.open("x") as new:
        new.write("An agent may have set `origin`. Until you delete this file, plainview sends no password there.\n")


def _survey(writable: Sequence[Path], home: Path) -> Iterator[tuple[Path, bytes]]:
    for git_dir in {found for folder in writable for found in git_dirs_under(folder)}:
        if inside(git_dir, [*writable, home]):
            yield from (
                (git_dir / name, _content(git_dir / name)) for name in _CONFIGS if os.path.lexists(git_dir / name)
            )
            # A link is set aside itself, since what it leads to may be the owner's.
            is_link = os.path.islink(git_dir / "hooks")  # noqa: PTH114
            yield from (
                (hook, _content(hook)) for hook in ([git_dir / "hooks"] if is_link else hooks_in(git_dir / "hooks"))
            )
            if _EXEC.search(todo := read(git_dir / _TODO)) or len(todo) > MAX_FILE_BYTES:
                yield git_dir / _TODO, todo


def _content(file: Path) -> bytes:
    """A link has a null byte, so that it is never taken for a harmless file of settings."""
    if not os.path.islink(file):  # noqa: PTH114
        return read(file)
    return b"\0".join([b"", bytes(real(file)), *map(read, (file, *hooks_in(file)))])


def _disarm(file: Path, old: bytes, new: bytes, writable: Sequence[Path]) -> Path | None:
    """Where the file went, unless it was harmless."""
    entries = parse(new) if file.name in _CONFIGS and len(new) <= MAX_FILE_BYTES and b"\0" not in new else None
    if entries is None:
        return _set_aside(file)
    owners = parse(old) or []

    def is_kept(key: str, value: str) -> bool:
        is_its_tree = key == "core.worktree" and inside(real(file.parent / value), writable)
        return (key, value) in owners or is_its_tree or bool(_HARMLESS.fullmatch(key))

    if (kept := [entry for entry in entries if is_kept(*entry)]) == entries:
        return None
    aside = _set_aside(file)
    with file.open("xb") as replacement:
        replacement.write(render(kept))
    return aside


def _set_aside(file: Path) -> Path:
    names = (file.with_name(f"{file.name}.untrusted{number or ''}") for number in count())
    _make_writable(file.parent)
    return file.rename(next(name for name in names if not os.path.lexists(name)))


def _make_writable(folder: Path) -> None:
    folder.chmod(stat.S_IMODE(folder.stat().st_mode) | stat.S_IWUSR)
