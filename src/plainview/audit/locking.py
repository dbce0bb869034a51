"""Takes the log's lock without waiting for ever on a holder that is stuck."""

import contextlib
import fcntl
import os
import time
from pathlib import Path

# A holder keeps the lock for one write, or at most one sync.
PATIENCE_SECONDS = 3.0
_LONGEST_PAUSE = 0.002


def try_lock(descriptor: int, mode: int, seconds: float) -> bool:
    deadline, pause = time.monotonic() + seconds, _LONGEST_PAUSE / 32
    while True:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(pause := min(2 * pause, _LONGEST_PAUSE))
        else:
            return True


def holder_of(descriptor: int) -> str:
    """The process that has the lock, as far as the system tells."""
    status = os.fstat(descriptor)
    file = f"{os.major(status.st_dev):02x}:{os.minor(status.st_dev):02x}:{status.st_ino}"
    with contextlib.suppress(OSError):
        for lock in map(str.split, Path("/proc/locks").read_text().splitlines()):
            if lock[1] == "FLOCK" and lock[5] == file and int(lock[4]) > 0:
                return f"process {lock[4]}"
    return "another process"
