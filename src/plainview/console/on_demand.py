"""The proxy's console. It runs in a process of its own, which starts when somebody first connects."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from plainview.console.address import ConsoleAddress

_RESTART_SECONDS = 2


@contextlib.contextmanager
def console_on_demand(state_dir: Path, store_url: str | None = None) -> Iterator[ConsoleAddress]:
    """Needs a running event loop."""
    with contextlib.closing(ConsoleAddress(state_dir)) as door:
        starter = _Starter(door, state_dir, store_url or "")
        try:
            yield door
        finally:
            starter.stop()


class _Starter:
    def __init__(self, door: ConsoleAddress, state_dir: Path, store_url: str) -> None:
        self._door, self._state_dir, self._store_url = door, state_dir, store_url
        self._loop = asyncio.get_running_loop()
        self._process: subprocess.Popen[bytes] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._await_visitor()

    def stop(self) -> None:
        self._loop.remove_reader(self._door.listener)
        if self._timer:
            self._timer.cancel()
        if self._process:
            self._process.kill()
            self._process.communicate()

    def _await_visitor(self) -> None:
        if self._process and self._process.poll() is None:
            self._timer = self._loop.call_later(_RESTART_SECONDS, self._await_visitor)
        else:
            self._loop.add_reader(self._door.listener, self._start)

    def _start(self) -> None:
        self.stop()
        self._process = None
        self._timer = self._loop.call_later(_RESTART_SECONDS, self._await_visitor)
        listener = self._door.listener.fileno()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "plainview.console", str(listener), str(self._state_dir)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener],
            start_new_session=True,
        )
        assert self._process.stdin
        self._process.stdin.write(f"{self._door.token} {self._store_url}\n".encode())
