"""The files of the owner's repositories that are read-only while the agent runs."""

import contextlib
import fcntl
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from plainview.confine.git.config import Setting, parse, settings_in, top_of
from plainview.confine.git.layout import common_dir, followed, git_dirs_under, hooks_in, read
from plainview.confine.paths import existing, inside, real
from plainview.errors import PlainviewError

# A mount can't keep a file from being made, so one that changes nothing stands in its place.
_OWN_COMMON_DIR = b"./\n"
_NO_SETTINGS = b"# Kept empty by plainview while an agent runs.\n"


def outside_git_dirs(writable: Sequence[Path]) -> list[Path]:
    """A linked worktree or a submodule commits to a folder elsewhere."""
    return [found for folder in writable if (found := repository_of(folder)) and not inside(found, writable)]


def repository_of(tree: Path) -> Path | None:
    """The folder with a working tree's config. An agent can point to any folder, so that one must point back."""
    if not (git_dir := followed(tree / ".git")):
        return None
    if (common := common_dir(git_dir)) == git_dir:
        is_its_own = git_dir == tree / ".git" or tree in _trees_named_in(git_dir)
    else:
        is_its_own = git_dir.parent == common / "worktrees" and followed(git_dir / "gitdir") == tree / ".git"
    return common if is_its_own and read(common / "HEAD") and os.path.isdir(common / "objects") else None  # noqa: PTH112


def _trees_named_in(git_dir: Path) -> list[Path]:
    return [real(git_dir / tree) for key, tree in parse(read(git_dir / "config")) or () if key == "core.worktree"]


@contextlib.contextmanager
def read_only_parts(writable: Sequence[Path]) -> Iterator[list[Path]]:
    """Of the repositories at, above and directly in these folders, with their submodules and worktrees.

    Deeper ones are mostly a build's, which must be able to delete them. The sweep covers those, unless their settings
    name files elsewhere.
    """
    trees = {top for folder in writable if (top := top_of(folder))}
    trees |= {
        tree
        for folder in writable
        for tree, folders, files in folder.walk()
        if ".git" in (*folders, *files) and (tree.parent == folder or _names_writable_files(tree, writable))
    }
    roots = [common_dir(git_dir) for tree in trees if (git_dir := followed(tree / ".git"))]
    git_dirs = {each for root in roots if inside(root, writable) for each in (root, *git_dirs_under(root))}
    with contextlib.ExitStack() as stack:
        parts = _Parts(writable, stack)
        for git_dir in existing(each for each in git_dirs if inside(each, writable)):
            trees.update(parts.add_git_dir(git_dir))
        for tree in trees:
            parts.add_tree(tree)
        yield parts.paths


def _names_writable_files(tree: Path, writable: Sequence[Path]) -> bool:
    named = (_named_by(setting, tree) for setting in settings_in(tree))
    return any(path and inside(real(path), writable) for path in named)


def _named_by(setting: Setting, tree: Path) -> Path | None:
    """The hooks, the further settings or the program that git would take from there."""
    path = os.path.expanduser(setting.value)  # noqa: PTH111
    if path and setting.key.startswith(("include.", "includeif.")):
        return setting.file.parent / path
    is_program = setting.key == "core.fsmonitor" and os.path.lexists(tree / path)
    return tree / path if path and (is_program or setting.key == "core.hookspath") else None


class _Parts:
    def __init__(self, writable: Sequence[Path], stack: contextlib.ExitStack) -> None:
        self.paths: list[Path] = []
        self._writable, self._stack = writable, stack

    def add_git_dir(self, git_dir: Path) -> list[Path]:
        """Returns the working trees that it names."""
        self._add_file(git_dir / "commondir", _OWN_COMMON_DIR)
        self._add_file(git_dir / "config.worktree", _NO_SETTINGS)
        if common_dir(git_dir) == git_dir:
            self._add_file(git_dir / "config", _NO_SETTINGS)
            self._add_hooks(real(git_dir / "hooks"))  # If it is a link, the sweep watches that.
            return _trees_named_in(git_dir)
        pointer = followed(git_dir / "gitdir")
        is_agents = pointer and inside(pointer, self._writable)
        # git would prune a worktree that the agent can't see.
        self._add(git_dir / "gitdir" if is_agents else git_dir)
        return [pointer.parent] if pointer and is_agents else []

    def add_tree(self, tree: Path) -> None:
        if (tree / ".git").is_file():
            self._add(tree / ".git")
        for setting in settings_in(tree):
            self._add(setting.file)
            if not (path := _named_by(setting, tree)):
                continue
            if setting.key == "core.hookspath":
                self._add_hooks(path)
                if path.name == "_":  # Husky's hooks run the scripts in the folder above.
                    self._add_hooks(path.parent)
            elif setting.key == "core.fsmonitor":
                self._add(path)
            else:
                self._add_file(path, _NO_SETTINGS)

    def _add(self, path: Path) -> bool:
        """Anything else is read-only or hidden already, and must not be shown for this."""
        if real(path) in self._writable:
            raise PlainviewError(f"git runs hooks from {real(path)}, so the agent must not write there; move them")
        if is_exposed := inside(real(path), self._writable):
            self.paths.append(path)  # The view refuses it if it leads through a link that could be replaced.
        return is_exposed

    def _add_hooks(self, folder: Path) -> None:
        if self._add(folder):
            with contextlib.suppress(OSError):  # Nor could the agent make it, then.
                real(folder).mkdir(parents=True, exist_ok=True)
        for hook in hooks_in(folder):
            if hook.is_symlink():
                self._add(hook)

    def _add_file(self, file: Path, neutral: bytes) -> None:
        if self._add(file):
            with contextlib.suppress(OSError):
                self._stack.enter_context(_standing_in(real(file), neutral))


@contextlib.contextmanager
def _standing_in(file: Path, neutral: bytes) -> Iterator[None]:
    """Deleting a file lifts every sandbox's mount on it, so the last one to end does that."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError), file.open("xb") as new:
        new.write(neutral)
    if read(file) != neutral:
        yield
        return
    with file.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if read(file) == neutral:
                    file.unlink()
