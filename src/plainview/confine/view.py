"""What the confined command sees of the machine, as bubblewrap arguments."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from plainview.confine.home import HOME
from plainview.confine.paths import existing, links_to, real
from plainview.errors import PlainviewError

# The sockets of the machine's services live in these: resolvers, D-Bus, container engines, agents and displays.
TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
_EMPTIED = (Path("/run"), Path("/var/run"), *TEMPORARY)


@dataclass(frozen=True)
class View:
    """Everything else can be read and not written."""

    writable: Sequence[Path]
    # Readable even in an emptied folder, and read-only even in a writable one: what plainview runs and obeys.
    protected: Sequence[Path]
    hidden: Sequence[Path]
    # Where plainview's processes look for modules. They run outside the sandbox, and import as they go.
    imported: Sequence[Path] = ()
    # The owner's word that these may be read. Unlike `protected`, none may lie in a hidden folder.
    shared: Sequence[Path] = ()
    # The agent finds these empty, but for what the other fields name in them. What it writes there is lost.
    emptied: Sequence[Path] = ()
    home: Path | None = None
    # Writable folders as the owner spelled them, so that the links on the way are there too.
    named: Sequence[Path] = ()

    def arguments(self) -> list[str]:
        """Raises PlainviewError."""
        writable, shared, hidden = map(existing, (self.writable, self.shared, self.hidden))
        protected, emptied = existing([*self.protected, *shared]), existing([*_EMPTIED, *self.emptied])
        for folder in writable:
            # Whoever can write a shell's start-up files runs outside the sandbox at the next login.
            if any(home.is_relative_to(folder) for home in (real(Path.home()), *self.emptied)) or folder in _EMPTIED:
                raise PlainviewError(f"{folder} is too much to let an agent write; give it a folder of its own")
        for folder in (*writable, *shared):
            if secret := next((path for path in hidden if folder.is_relative_to(path)), None):
                raise PlainviewError(f"{folder} lies in {secret}, which the agent must not see")
        protected += self._importable(writable, protected)
        self._refuse_links(writable, protected)
        # A mount point can't be renamed, so nothing on the way to these can be swapped for the agent's own.
        pinned = {parent for path in (*protected, *hidden) for parent in path.parents}
        mounts = {path: ["--tmpfs"] for path in emptied} | {path: ["--ro-bind", str(path)] for path in protected}
        mounts |= {
            path: ["--bind", str(path)] for path in (*pinned, *writable) if _can_write(path, writable, protected)
        }
        shown = [*writable, *protected]

        def is_seen(path: Path) -> bool:
            return _innermost(path, shown, emptied) is not False

        for path in (*hidden, *existing(_sockets())):
            if is_seen(path) and not any(parent in hidden for parent in path.parents):
                mounts[path] = ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull]
        for path in (*self.protected, *self.shared, *self.named):
            mounts |= {link: ["--symlink", str(real(link))] for link in links_to(path) if not is_seen(link)}
        if self.home:
            mounts[HOME] = ["--bind", str(self.home)]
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
        for link in (
            link for path in (*self.protected, *self.shared, *self.hidden, *self.imported) for link in links_to(path)
        ):
            if _can_write(link.parent, writable, protected):
                raise PlainviewError(f"{link} is a link that the agent could replace; use {real(link)} itself")


def _can_write(path: Path, writable: Sequence[Path], protected: Sequence[Path]) -> bool:
    return bool(_innermost(path, writable, protected))


def _innermost(path: Path, these: Sequence[Path], others: Sequence[Path]) -> bool | None:
    """Whether the mount that decides about the path is one of `these`. None if it lies in neither."""
    return next((step in these for step in (path, *path.parents) if step in these or step in others), None)


def _sockets() -> Iterator[Path]:
    """A socket with a path can be reached from any network namespace, and on a read-only mount too."""
    for line in Path("/proc/net/unix").read_text(errors="surrogateescape").splitlines()[1:]:
        name = "".join(line.split(None, 7)[7:])
        if name.startswith("/") and not name.startswith(("/dev/", "/proc/")):
            yield Path(name)
