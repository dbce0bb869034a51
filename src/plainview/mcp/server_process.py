"""The wrapped server's process. It imports little, so that the server can load while the wrapper does."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence

from plainview.errors import PlainviewError

_STOP_SECONDS = 2

type ServerProcess = subprocess.Popen[bytes]


@contextlib.contextmanager
def server_process(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[ServerProcess]:
    """Raises PlainviewError."""
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, env=environment, start_new_session=True)
    except OSError as error:
        raise PlainviewError(f"{command[0]} did not start: {error.strerror}") from error
    with process:
        try:
            yield process
        finally:
            _stop(process)


def _stop(process: ServerProcess) -> None:
    """In the order that the protocol asks for: the end of its input, SIGTERM, and SIGKILL."""
    assert process.stdin
    process.stdin.close()
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
        try:
            os.killpg(process.pid, number)
        except (ProcessLookupError, PermissionError):  # Nothing of it is left.
            return
