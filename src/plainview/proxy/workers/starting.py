"""Starts and kills the processes of one pool."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from plainview.proxy.workers import template
from plainview.proxy.workers.process import WARM_UP
from plainview.system.forking import CAN_FORK, forked
from plainview.system.imports import LOADING_VARIABLES

# Ctrl-C does not reach another group, so the proxy decides when its workers stop.
_APART: dict[str, Any] = {"stdout": subprocess.DEVNULL, "process_group": 0}

type Kill = Callable[[], None]
type _Running = tuple[subprocess.Popen[bytes], socket.socket]

_prepared: list[_Running] = []


def start_afresh(channel: socket.socket, *, is_ahead: bool) -> Kill:
    """A worker that loads by itself: everything if it is started ahead of need, and else only what its jobs use."""
    return partial(_kill, _python("process", *[WARM_UP] * is_ahead, stdin=channel))


def prepare_template() -> None:
    """Have this process's first template be a copy of it as it is now. `forked` says when it may be called."""
    if CAN_FORK:
        _prepared.append(_started(partial(forked, template.main, **_APART)))


def is_template_prepared() -> bool:
    return bool(_prepared)


class Template:
    """One process that has loaded everything, of which each worker is a copy. template.py is its side."""

    def __init__(self) -> None:
        self._running = _prepared.pop() if _prepared else None

    def copy(self, channel: socket.socket) -> Kill:
        """If that fails, the channel is found closed."""
        self._clear_up()
        self._running = self._running or _started(partial(_python, "template"))
        lifeline, theirs = socket.socketpair()
        with theirs, contextlib.suppress(OSError):
            socket.send_fds(self._running[1], [b"+"], [channel.fileno(), theirs.fileno()])

        def kill() -> None:
            lifeline.close()
            self._clear_up()

        return kill

    def close(self) -> None:
        if self._running:
            (process, orders), self._running = self._running, None
            _kill(process)
            orders.close()

    def _clear_up(self) -> None:
        """Nothing else would kill the copies of a template that has died."""
        if self._running and self._running[0].poll() is not None:
            self.close()


def _started(start: Callable[..., subprocess.Popen[bytes]]) -> _Running:
    orders, theirs = socket.socketpair()
    orders.setblocking(False)
    with theirs:
        return start(stdin=theirs), orders


def _python(module: str, *arguments: str, stdin: socket.socket) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", f"{__package__}.{module}", *arguments]
    return subprocess.Popen(command, stdin=stdin.fileno(), env=LOADING_VARIABLES | dict(os.environ), **_APART)


def _kill(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    # Tearing down a large process takes long enough to stall other requests.
    threading.Thread(target=process.wait).start()
