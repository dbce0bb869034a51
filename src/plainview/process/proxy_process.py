"""The proxy as a child process, since mitmproxy allows only one in each."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Self

from plainview.errors import PlainviewError
from plainview.process.spare import PIPED, Spare
from plainview.system.state_dir import CA_FILE

_COMMAND = (sys.executable, "-P", "-m", "plainview")
_START_SECONDS = 60
_STOP_SECONDS = 10


class ProxyProcess:
    """Runs `plainview proxy` for the length of a `with` block. It also stops if this process dies.

    Without a `state_dir` it gets a temporary one. `on_event` is called, from another thread, with each log line.
    """

    url: str
    port: int
    state_dir: Path

    def __init__(
        self,
        state_dir: Path | None = None,
        policy: Path | None = None,
        allow: Sequence[str] = (),
        upstream_ca: Path | None = None,
        port: int = 0,
        on_event: Callable[[dict[str, Any]], None] | None = None,
        reserved_ports: Sequence[int] = (),
        arguments: Sequence[str] = (),
        variables: Mapping[str, str] = {},
        spare: Spare | None = None,
    ) -> None:
        options: list[tuple[str, object]] = [("port", port), ("policy", policy), ("upstream-ca", upstream_ca)]
        options += [*(("allow", origin) for origin in allow), *(("reserve-port", port) for port in reserved_ports)]
        self._arguments = [*(f"--{name}={value}" for name, value in options if value is not None), *arguments]
        self._given_state_dir, self._variables = state_dir, variables
        self._on_event, self._spare = on_event, spare
        self._announced = threading.Event()
        self._listening: dict[str, Any] | None = None

    @property
    def ca(self) -> Path:
        return self.state_dir / CA_FILE

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def __enter__(self) -> Self:
        with self._starting():
            return self

    @contextlib.contextmanager
    def while_starting(self, stack: contextlib.ExitStack) -> Iterator[None]:
        """In the block, `state_dir` is known. After it the proxy listens, until `stack` is closed."""
        with self._starting():
            yield
        stack.push(self)

    @contextlib.contextmanager
    def _starting(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            folder = self._given_state_dir or stack.enter_context(tempfile.TemporaryDirectory(prefix="plainview-"))
            self.state_dir = Path(folder).expanduser()
            arguments = ["proxy", f"--state-dir={folder}", "--until-eof", *self._arguments]
            # A proxy with a throwaway folder has throwaway tasks.
            unwanted = {"PLAINVIEW_LISTEN"} if self._given_state_dir else {"PLAINVIEW_LISTEN", "PLAINVIEW_STORE"}
            environment = {name: value for name, value in os.environ.items() if name not in unwanted}
            environment |= self._variables
            if self._spare:
                self._process, self._errors = self._spare.become(arguments, environment), self._spare.errors
            else:
                self._errors = stack.enter_context(tempfile.TemporaryFile("w+"))
                self._process = subprocess.Popen([*_COMMAND, *arguments], stderr=self._errors, env=environment, **PIPED)
            self._reader = threading.Thread(target=self._read_events, args=(self._process.stdout,), daemon=True)
            self._reader.start()
            stack.callback(self._stop)
            yield
            self._wait()
            self._cleanup = stack.pop_all()

    def _wait(self) -> None:
        self._announced.wait(_START_SECONDS)
        if not self._listening:
            self._stop()
            self._errors.seek(0)
            raise PlainviewError(self._errors.read().replace("plainview: ", "").strip() or "the proxy did not start")

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _read_events(self, lines: IO[str]) -> None:
        try:
            for line in lines:
                event = json.loads(line)
                if event["event"] == "listening":
                    self._listening, self.url = event, event["url"]
                    self.port = int(self.url.rpartition(":")[2])
                    self._announced.set()
                if self._on_event:
                    # A failing callback must not leave the proxy blocked on a full pipe.
                    with contextlib.suppress(Exception):
                        self._on_event(event)
        finally:
            self._announced.set()
            lines.close()

    def _stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._process.terminate()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._reader.join(_STOP_SECONDS)
