"""One Chromium process with a throwaway profile, which never outlives the program that started it."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from shutil import rmtree
from typing import IO, Self

from plainview.browser import lockdown
from plainview.browser.quarantine import DownloadWatcher, Incoming
from plainview.errors import PlainviewError

START_SECONDS = 90
STOP_SECONDS = 8

# Chromium quits when its DevTools pipe (descriptors 3 and 4) closes, which happens however we end, SIGKILL included.
# `cat` ends with the last of Chromium's processes, so nothing writes to the folder once it is deleted.
KEEPER = """
trap : HUP INT TERM
folder=$1; shift
{ { "$@" 3<&0 </dev/null 2>&1 && : >"$folder/quit"; } | cat >&2; } 4>&1
test -e "$folder/quit"; crashed=$?
rm -rf "$folder"
exit $crashed
"""


class SandboxError(PlainviewError):
    """This machine does not let Chromium set up its sandbox."""


class ChromiumProcess:
    """A context manager. Inside it, `ws_url` accepts CDP clients, and `folder` holds all that the browser stores."""

    folder: Path
    ws_url: str

    def __init__(
        self,
        program: Path,
        switches: Sequence[str],
        cdp_port: int,
        on_download: Callable[[Incoming], None] | None = None,
    ) -> None:
        self._on_download = on_download
        self._program = program
        self._switches = switches
        self._cdp_port = cdp_port

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            self.folder = Path(tempfile.mkdtemp(prefix="plainview-browser-"))
            stack.callback(rmtree, self.folder, ignore_errors=True)
            log = stack.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
            self._keeper = stack.enter_context(self._spawn(log))
            assert self._keeper.stdin
            watch = DownloadWatcher(self._keeper.stdin, self.folder / "downloads", self._on_download).watch
            watcher = threading.Thread(
                target=watch, args=[self._keeper.stdout], name="plainview-downloads", daemon=True
            )
            watcher.start()
            stack.callback(watcher.join, STOP_SECONDS)
            stack.callback(self._stop)
            self.ws_url = self._wait_for_devtools(log)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def running(self) -> bool:
        return self._keeper.poll() is None

    @property
    def crashed(self) -> bool:
        """It has ended, and not because a person or a client closed it."""
        return bool(self._keeper.poll())

    def _spawn(self, log: IO[bytes]) -> subprocess.Popen[bytes]:
        preferences = self.folder / "profile" / "Default" / "Preferences"
        preferences.parent.mkdir(parents=True)
        preferences.write_text(json.dumps(lockdown.PREFERENCES))
        chromium = [
            str(self._program),
            f"--user-data-dir={self.folder / 'profile'}",
            f"--remote-debugging-port={self._cdp_port}",
            "--remote-debugging-pipe",
            *self._switches,
            "about:blank",
        ]
        return subprocess.Popen(
            ["/bin/sh", "-c", KEEPER, "plainview-browser", str(self.folder), *chromium],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=lockdown.environment(self.folder),
            start_new_session=True,
        )

    def _wait_for_devtools(self, log: IO[bytes]) -> str:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            running = self.running
            log.seek(0)
            output = log.read().decode(errors="replace")
            if not running:
                raise self._failure(output)
            # With the port taken, Chromium moves to [::1], and clients would attach to whatever took it.
            if "DevTools listening on ws://[::1]" in output or "Cannot start http server for devtools" in output:
                raise PlainviewError(f"port {self._cdp_port} is in use; choose another with --cdp-port")
            if listening := re.search(r"DevTools listening on (ws://127\.0\.0\.1:\S+)\n", output):
                return listening[1]
            time.sleep(0.02)
        raise PlainviewError(f"{self._program} did not start within {START_SECONDS} s")

    def _failure(self, output: str) -> PlainviewError:
        if re.search(r"No usable sandbox|SUID sandbox helper|Failed to move to new namespace", output):
            return SandboxError(
                f"{self._program} can't set up its sandbox here; install the system's Chromium or Chrome package, "
                "allow unprivileged user namespaces, or accept the risk with --no-sandbox"
            )
        lines = output.strip().splitlines() or ["it gave no reason"]
        cause = next((line for line in lines if re.search(r"FATAL|Missing X server", line)), lines[-1])
        return PlainviewError(f"{self._program} did not start: {re.sub(r'^\[.*?\] ', '', cause)}")

    def _stop(self) -> None:
        assert self._keeper.stdin
        self._keeper.stdin.close()
        try:
            self._keeper.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(self._keeper.pid, signal.SIGKILL)
