"""What a proxy and its workers take, from /proc."""

import contextlib
import os
import re
from pathlib import Path


def workers_of(pid):
    """The proxy's own, and those that its template has forked."""
    return [worker for child in _children_of(pid) for worker in _children_of(child) or [child]]


def _children_of(pid):
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"PPid:\t{pid}\n" in (text := status.read_text()) and "VmRSS" in text:
                found.append(int(status.parent.name))
    return found


def memory_mib(*pids, gauge="VmRSS"):
    """Resident memory. `VmHWM` is the most that each process has had."""
    total = 0
    for pid in pids:
        with contextlib.suppress(OSError, TypeError):  # A worker may have been replaced.
            total += int(re.search(rf"{gauge}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return total / 1024


def open_files(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def cpu_seconds(*pids):
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(sum(map(int, each[11:15])) for each in fields) / os.sysconf("SC_CLK_TCK")


def is_running(pid):
    return memory_mib(pid) > 0
