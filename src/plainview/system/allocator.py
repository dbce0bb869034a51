"""Tunes the C library's allocator, in a process that cleans one document after another."""

import contextlib
import ctypes

# M_MMAP_THRESHOLD and M_TRIM_THRESHOLD.
_SETTINGS = {-3: 8 << 20, -1: 16 << 20}


def keep_buffers() -> None:
    """Else glibc gives up each page's buffers, and the next page faults them in."""
    with contextlib.suppress(AttributeError):  # The C library is another.
        for setting, size in _SETTINGS.items():
            ctypes.CDLL(None).mallopt(setting, size)
