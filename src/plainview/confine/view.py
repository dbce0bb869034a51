"""What the confined command sees of the machine, as bubblewrap arguments."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from plainview.errors import PlainviewError

# The sockets of the machine's services live in these: resolvers, D-Bus, container engines, agents and displays.
_EMPTIED = (Path("/run"), Path("/var/run"), Path("/tmp"), Path("/var/tmp"))


@dataclass(frozen=True)
class View:
    """Everything else can be read and not written."""

    writable: Sequence[Path]
    # Readable even in an emptied folder, and read-only even in a writable one: what plainview runs and obeys.
    protected: Sequence[Path]
    hidden: Sequence[Path]
    # Where plainview's processes look for modules. They run outside the sandbox, and import as they go.
    imported: Sequence[Path] = ()

    def arguments(self) -> list[str]:
        """Raises PlainviewError."""
        writable, protected, hidden = map(_existing, (self.writable, self.protected, self.hidden))
        emptied = _existing([*_EMPTIED, Path.home() / ".cache"])
        for folder in writable:
            # Whoever can write a shell's start-up files runs outside the sandbox at the next login.
            if Path.home().resolve().is_relative_to(folder) or folder in _EMPTIED:
                raise PlainviewError(f"{folder} is too much to let an agent write; give it a folder of its own")
            if secret := next((path for path in hidden if folder.is_relative_to(path)), None):
                raise PlainviewError(f"{folder} lies in {secret}, which the agent must not see")
        protected += self._importable(writable, protected)
        self._refuse_links(writable, protected)
        # A mount point can't be renamed, so nothing on the way to these can be swapped for the agent's own.
        pinned = {parent for path in (*protected, *hidden) for parent in path.parents if _inside(parent, writable)}
        mounts = {path: ["--ro-bind", str(path)] for path in protected}
        mounts |= {path: ["--bind", str(path)] for path in (*pinned.difference(_below(pinned, protected)), *writable)}
        mounts = {path: ["--tmpfs"] for path in emptied} | mounts
        shown = [*writable, *protected]
        sockets = [path for path in _existing(_sockets()) if _inside(path, shown) or not _inside(path, emptied)]
        for path in (*hidden, *sockets):
            if not any(parent in hidden for parent in path.parents):
                mounts[path] = ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull]
        arguments = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        for path in sorted(mounts):  # A folder comes before what is in it.
            arguments += [*mounts[path], str(path)]
        return arguments

    def _importable(self, writable: Sequence[Path], protected: Sequence[Path]) -> list[Path]:
        """The import folders that have to be made read-only."""
        paths = [path.resolve() for path in self.imported]
        exposed = [path for path in paths if path in writable or _can_write(path, writable, protected)]
        if path := next((path for path in exposed if path in writable or not path.exists()), None):
            raise PlainviewError(
                f"plainview imports modules from {path}, so the agent must not write there; set PYTHONPATH for the "
                "command alone (-- env PYTHONPATH=...), or install plainview in an environment of its own"
            )
        return exposed

    def _refuse_links(self, writable: Sequence[Path], protected: Sequence[Path]) -> None:
        """A mount lands on a link's target, and leaves the link free to be pointed elsewhere."""
        given = [path.expanduser().absolute() for path in (*self.protected, *self.hidden, *self.imported)]
        for link in (step for path in given for step in (path, *path.parents) if os.path.islink(step)):  # noqa: PTH114
            if _can_write(link.parent.resolve(), writable, protected):
                raise PlainviewError(f"{link} is a link that the agent could replace; use {link.resolve()} itself")


def _can_write(path: Path, writable: Sequence[Path], protected: Sequence[Path]) -> bool:
    """The innermost mount decides."""
    return next((step in writable for step in (path, *path.parents) if step in writable or step in protected), False)


def _existing(paths: Iterable[Path]) -> list[Path]:
    return sorted({path.expanduser().resolve() for path in paths if os.path.exists(path.expanduser())})  # noqa: PTH110


def _inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _below(paths: Iterable[Path], folders: Sequence[Path]) -> list[Path]:
    return [path for path in paths if _inside(path, folders)]


def _sockets() -> Iterator[Path]:
    """A socket with a path can be reached from any network namespace, and on a read-only mount too."""
    for line in Path("/proc/net/unix").read_text(errors="surrogateescape").splitlines()[1:]:
        name = "".join(line.split(None, 7)[7:])
        if name.startswith("/") and not name.startswith(("/dev/", "/proc/")):
            yield Path(name)
