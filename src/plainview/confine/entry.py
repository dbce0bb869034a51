"""Runs first inside the sandbox: furnishes the home, hands plainview a listening socket, and becomes the command.

usage: entry.py CHANNEL_FD PORT SKELETON COMMAND...
"""

import contextlib
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

_NOT_FOUND = 127
_LINKS_FILE = ".plainview-links"


def furnish(skeleton: Path, home: Path) -> None:
    """Make the skeleton's links in place of the last start's, and copy its files where they are newer."""
    places = [Path(folder, name).relative_to(skeleton) for folder, _, names in skeleton.walk() for name in names]
    links = {str(place): (skeleton / place).readlink() for place in places if (skeleton / place).is_symlink()}
    with contextlib.suppress(OSError, ValueError):
        for place in set((home / _LINKS_FILE).read_text().split("\0")).difference(links):
            if (home / place).is_symlink():
                (home / place).unlink()
    for source, path in ((skeleton / place, home / place) for place in places):
        try:
            _put(source, path)
        except OSError as error:
            print(f"plainview: can't set up {path}: {error.strerror}", file=sys.stderr)
    with contextlib.suppress(OSError, ValueError):
        (home / _LINKS_FILE).write_text("\0".join(links))


def _put(source: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not source.is_symlink():
        if not path.exists() or path.stat().st_mtime < source.stat().st_mtime:
            shutil.copy2(source, path)
    elif not (path.is_symlink() and path.readlink() == source.readlink()):
        if os.path.lexists(path):
            path.rename(f"{path}.{os.urandom(3).hex()}.old")
        path.symlink_to(source.readlink())


def main() -> None:
    channel, port, skeleton, *command = sys.argv[1:]
    furnish(Path(skeleton), Path.home())
    with socket.socket(fileno=int(channel)) as outside, socket.create_server(("127.0.0.1", int(port))) as listener:
        socket.send_fds(outside, [b"."], [listener.fileno()])
        outside.recv(1)  # plainview hangs up once it passes signals on, so the command misses none.
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"plainview: {command[0]}: {error.strerror} in the sandbox", file=sys.stderr)
        sys.exit(_NOT_FOUND)


if __name__ == "__main__":
    main()
