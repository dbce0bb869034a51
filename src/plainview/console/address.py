"""The console's port and token, and how its owner finds them again."""

import contextlib
import fcntl
import html
import os
import secrets
import socket
from pathlib import Path

_LINKS = "consoles"


class ConsoleAddress:
    """A listening loopback port with a new token. `find_link` knows of it until it is closed or its process dies."""

    def __init__(self, state_dir: Path) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.token = secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self.port}/"
        # A fragment is sent to no server, and a cookie would go to every port of this machine.
        self.link = f"{self.url}#{self.token}"
        (state_dir / _LINKS).mkdir(mode=0o700, exist_ok=True)
        self._path = state_dir / _LINKS / str(self.port)
        self._lock = _write_private(self._path, self.link)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        os.close(self._lock)
        self.listener.close()


def find_link(state_dir: Path, url: str = "") -> str:
    """The link, with its token, to a running console of this folder, or to the one at `url`. Else ""."""
    for path in sorted((state_dir / _LINKS).glob("*")):
        with contextlib.suppress(FileNotFoundError), path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                if (link := file.read()).startswith(url):
                    return link
    return ""


def open_in_browser(state_dir: Path, link: str) -> None:
    """By way of a private file, since every user of the machine can read a command line."""
    import threading
    import webbrowser

    page = state_dir / "console.html"
    os.close(_write_private(page, f'<meta http-equiv="refresh" content="0; url={html.escape(link)}">'))
    threading.Thread(target=webbrowser.open, args=(page.as_uri(),)).start()  # Some browsers return only on exit.


def _write_private(path: Path, text: str) -> int:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    os.write(descriptor, text.encode())
    return descriptor
