"""Keeps stored time limits true when the system's clock is set.

A limit is stored as a time of day, which any machine can read, beside a stamp: the boot, and when it began by the clock
of that moment. A later reader in the same boot sees by how much the clock has been set since, and moves the limit too.
"""

import contextlib
import time
from functools import cache
from pathlib import Path

# Less is the ordinary steering of the clock.
_LEAST_SECONDS = 1


def stamp(old: str = "") -> str:
    """`old` stays if it still holds, so that a document which has not changed is not written again."""
    if not _boot():
        return ""
    return old if old.startswith(f"{_boot()} ") and not set_since(old) else f"{_boot()} {_boot_time():.3f}"


def set_since(old: str) -> float:
    """Seconds by which the clock has been set forward. 0 for a stamp of another machine or boot."""
    boot, _, boot_time = old.partition(" ")
    seconds = _boot_time() - float(boot_time) if boot and boot == _boot() else 0
    return seconds if abs(seconds) >= _LEAST_SECONDS else 0


@cache
def _boot() -> str:
    """Only Linux names its boots."""
    with contextlib.suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return ""


def _boot_time() -> float:
    """This clock goes on while the machine sleeps, as a limit must."""
    return time.time() - time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
