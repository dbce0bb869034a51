"""The files of a log at one moment, so that a reader is not misled by writers that carry on."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from plainview.audit import format as stored
from plainview.audit.locking import PATIENCE_SECONDS, try_lock


@dataclass(frozen=True, slots=True)
class Snapshot:
    """`head` and `active` are None where the file is missing."""

    head: bytes | None
    archives: list[tuple[int, Path]]
    active: BinaryIO | None
    active_size: int

    def files(self, after: int = 0) -> Iterator[tuple[str, BinaryIO, int]]:
        """Name, open file and size of each that may hold entries past number `after`, oldest first.

        Raises FileNotFoundError for an archive that has been pruned since.
        """
        for last_seq, path in self.archives:
            if last_seq > after:
                with path.open("rb") as file:
                    yield path.name, file, os.fstat(file.fileno()).st_size
        if self.active:
            yield stored.LOG_FILE, self.active, self.active_size


def lines(file: BinaryIO, size: int) -> Iterator[bytes]:
    """From the file's position up to `size`. Only the last may lack its line break."""
    left = size - file.tell()
    while left > 0 and (line := file.readline(left)):
        left -= len(line)
        yield line


@contextlib.contextmanager
def snapshot(state_dir: Path) -> Iterator[Snapshot]:
    """Writers wait only while it is taken. It needs no write access."""
    with contextlib.ExitStack() as stack:
        head = active = None
        with contextlib.ExitStack() as locked:
            with contextlib.suppress(FileNotFoundError):
                head_file = locked.enter_context((state_dir / stored.HEAD_FILE).open("rb"))
                # A holder that is stuck writes nothing, so the files are then read without the lock.
                try_lock(head_file.fileno(), fcntl.LOCK_SH, PATIENCE_SECONDS)
                head = head_file.read(stored.HEAD_BYTES)
            with contextlib.suppress(FileNotFoundError):
                active = stack.enter_context((state_dir / stored.LOG_FILE).open("rb"))
            taken = Snapshot(
                head, stored.archives(state_dir), active, os.fstat(active.fileno()).st_size if active else 0
            )
        yield taken
