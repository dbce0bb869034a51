"""A copy of this process that waits to become another plainview command."""

import contextlib
import json
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

from plainview.system.forking import CAN_FORK, forked

PIPED: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}


@dataclass(frozen=True)
class Spare:
    process: subprocess.Popen[str]
    errors: IO[str]

    def become(self, arguments: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[str]:
        print(json.dumps([arguments, environment]), file=self.process.stdin, flush=True)
        return self.process


@contextlib.contextmanager
def spare_process() -> Iterator[Spare | None]:
    """None where the system can't fork. `forked` says when it may be called."""
    if not CAN_FORK:
        yield None
        return
    with tempfile.TemporaryFile("w+") as errors, forked(_wait, stderr=errors, **PIPED) as process:
        try:
            yield Spare(process, errors)
        finally:
            process.kill()


def _wait() -> None:
    if line := sys.stdin.readline():
        sys.argv[1:], environment = json.loads(line)
        os.environ.clear()
        os.environ.update(environment)
        runpy.run_module("plainview", run_name="__main__")
