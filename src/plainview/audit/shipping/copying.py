"""Keeps a copy of the log in a folder that holds no secret, for whatever ships it. The copy ends at a checkpoint."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

import structlog

from plainview.audit import format as stored
from plainview.audit.format import Entry
from plainview.audit.log import AuditLog
from plainview.audit.reading import Position, read_lines
from plainview.errors import PlainviewError
from plainview.system.state_dir import exclusive

INTERVAL_SECONDS = 5
# A shipper runs as another user of the folder's group.
_FOLDER_MODE, _FILE_MODE = 0o750, 0o640
_BATCH_BYTES = 4 << 20

log = structlog.get_logger()


class Copy:
    """Its methods raise OSError, and PlainviewError if `folder` can't hold this log's copy."""

    def __init__(self, audit: AuditLog, state_dir: Path, folder: Path) -> None:
        self._audit, self._source, self._folder = audit, state_dir.expanduser(), folder.expanduser()
        self._active = self._folder / stored.LOG_FILE
        # Where the copy ends: in the log, and as the size of its own newest file.
        self._position, self._size = Position(), -1
        if self._folder.resolve().is_relative_to(self._source.resolve()) or (self._folder / stored.HEAD_FILE).exists():
            raise PlainviewError(f"{folder} is a state folder or lies in one; give the copy a folder of its own")

    def update(self) -> int:
        """Sign and copy what is new. Returns the number of the copy's last entry."""
        with exclusive(self._source, "copy"):
            if self._size != self._active_size():
                self._resume()
            if next(read_lines(self._source, self._position), None):
                self._copy_through(self._audit.checkpoint()["through"] + 1)
        return self._position.seq

    def _active_size(self) -> int | None:
        return self._active.stat().st_size if self._active.exists() else None

    def _resume(self) -> None:
        """Go on from the copy's last whole line, once it is known to be this log's."""
        self._folder.mkdir(_FOLDER_MODE, parents=True, exist_ok=True)
        key, own = self._folder / stored.PUBLIC_KEY_FILE, (self._source / stored.PUBLIC_KEY_FILE).read_bytes()
        if not (key.exists() and key.stat().st_size):
            _append(key, own)
        elif key.read_bytes() != own:
            raise PlainviewError(f"{self._folder} holds the copy of another log; give each log a folder of its own")
        _append(self._active, b"")
        archives = stored.archives(self._folder)
        seq, end = archives[-1][0] if archives else 0, 0
        for line, _, position in read_lines(self._folder, Position(seq)):
            seq, end = position.seq, position.offset + len(line)
        if seq and not next(read_lines(self._source, Position(seq - 1)), None):
            raise PlainviewError(f"the copy in {self._folder} goes past the end of the log, which has been cut short")
        os.truncate(self._active, end)
        self._position, self._size = Position(seq), end

    def _copy_through(self, last: int) -> None:
        batch, position, pruned = bytearray(), self._position, 0
        self._size = -1  # Until it is done.
        for line, entry, reached in read_lines(self._source, position):
            begins_file = entry["event"] == stored.OPENED and position.seq
            if begins_file or len(batch) > _BATCH_BYTES:
                _append(self._active, batch)
                batch.clear()
            if begins_file and self._active_size():
                self._active.rename(stored.archive_path(self._folder, position.seq))
            batch += line
            position, pruned = reached, max(pruned, _pruned_through(entry))
            if position.seq >= last:
                break
        _append(self._active, batch)
        for seq, path in stored.archives(self._folder):
            if seq <= pruned:
                path.unlink()
        self._position, self._size = position, self._active.stat().st_size


@contextlib.contextmanager
def kept_copy(audit: AuditLog, state_dir: Path, folder: Path) -> Iterator[None]:
    """Keeps the copy up from a thread. Only a failure at the start is raised: the log itself is the record."""
    copy, closing = Copy(audit, state_dir, folder), threading.Event()
    try:
        copy.update()
    except OSError as error:
        raise PlainviewError(f"can't copy the audit log to {folder}: {error.strerror or error}") from error

    def follow() -> None:
        is_last, fault = False, ""
        while not is_last:
            is_last = closing.wait(INTERVAL_SECONDS)
            try:
                copy.update()
                fault = ""
            except (OSError, PlainviewError) as error:
                if fault != (fault := str(error)):
                    log.error("the audit log can't be copied", reason=fault)

    (thread := threading.Thread(target=follow, daemon=True)).start()
    try:
        yield
    finally:
        closing.set()
        thread.join(INTERVAL_SECONDS)


def _pruned_through(entry: Entry) -> int:
    through = entry.get("through")
    return through if entry["event"] == stored.PRUNED and isinstance(through, int) else 0


def _append(path: Path, data: bytes | bytearray) -> None:
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW, _FILE_MODE)) as file:
        file.write(data)
