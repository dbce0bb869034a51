"""The files of one chain, as a writer sees them. Any number of processes take turns, under a lock on the head."""

import contextlib
import errno
import fcntl
import os
import time
import weakref
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from plainview.audit import format as stored
from plainview.audit import signing
from plainview.audit.format import Entry, Head
from plainview.audit.locking import PATIENCE_SECONDS, holder_of, try_lock
from plainview.audit.recovery import last_entry, recover
from plainview.audit.settings import AuditSettings
from plainview.system.state_dir import secret_key

_DAY = 86400
_CHAINS: "weakref.WeakSet[Chain]" = weakref.WeakSet()


def _close_in_child() -> None:
    """A forked child would share its parent's lock, and keep it held if the parent were killed."""
    for chain in _CHAINS:
        chain.close()


os.register_at_fork(after_in_child=_close_in_child)


class _File:
    """An open file that notices when its name has come to mean another file."""

    def __init__(self, path: Path, flags: int) -> None:
        self._name = str(path)
        self._flags = flags | os.O_RDWR | os.O_CREAT
        self._inode = 0
        self.fd = -1

    def size(self) -> int | None:
        """None if it has to be opened, or opened again."""
        try:
            status = os.stat(self._name)  # noqa: PTH116 (Path.stat takes twice as long, on every append)
        except FileNotFoundError:
            return None
        return status.st_size if self.fd >= 0 and status.st_ino == self._inode else None

    def open(self) -> None:
        self.close()
        self.fd = os.open(self._name, self._flags, 0o600)
        os.fchmod(self.fd, 0o600)
        self._inode = os.fstat(self.fd).st_ino

    def close(self) -> None:
        fd, self.fd = self.fd, -1
        if fd >= 0:
            os.close(fd)


class Chain:
    """Write inside `with chain:`, which takes the lock and catches up with other writers. Not for several threads."""

    def __init__(self, state_dir: Path, settings: AuditSettings) -> None:
        self._dir = state_dir
        self._settings = settings
        self._key = secret_key(state_dir, stored.KEY_NAME)
        self._signing_key = signing.signing_key(self._key)
        self._log = _File(state_dir / stored.LOG_FILE, os.O_APPEND)
        self._head_file = _File(state_dir / stored.HEAD_FILE, 0)
        self._head = Head()
        self._head_bytes: bytes | None = None
        self._names_synced = False
        self._is_stuck = False
        self._key_may_have_changed = False
        _CHAINS.add(self)

    def __enter__(self) -> None:
        while True:
            if self._head_file.fd < 0:
                self._head_file.open()
            # Once the holder is known to be stuck, nobody waits for it again.
            self._is_stuck = not try_lock(self._head_file.fd, fcntl.LOCK_EX, 0 if self._is_stuck else PATIENCE_SECONDS)
            if self._is_stuck:
                holder = holder_of(self._head_file.fd)
                raise OSError(errno.EWOULDBLOCK, f"{holder} holds the lock on {stored.HEAD_FILE} and does not let go")
            if self._head_file.size() is not None:
                break
            self._head_file.close()
            self._key_may_have_changed = True
        try:
            if self._key_may_have_changed:
                self._follow_key()
            self._catch_up()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        fcntl.flock(self._head_file.fd, fcntl.LOCK_UN)

    def close(self) -> None:
        self._log.close()
        self._head_file.close()

    def append(self, event: str, fields: Entry) -> None:
        now = time.time()
        if self._head.size >= self._settings.rotate_bytes or self._is_aged(now):
            self._rotate()
        if abs(now - self._head.signed_at) >= self._settings.checkpoint_seconds:  # The clock may have been set back.
            self.checkpoint()
        self._write(event, fields)

    def tend(self) -> None:
        """Rotate, prune and sign as time requires, which appends do not see to in a log that has gone quiet."""
        if self._is_aged(time.time()):
            self._rotate()
        else:
            self.prune()
        last = last_entry(self._key, self._dir / stored.LOG_FILE)
        if not last or last["event"] != stored.CHECKPOINT:
            self.checkpoint()

    def checkpoint(self) -> Entry:
        fields = signing.checkpoint_fields(self._signing_key, self._head.seq, self._head.hash, stored.timestamp())
        self._head = replace(self._head, signed_at=int(time.time()))
        self._write(stored.CHECKPOINT, fields)
        return fields

    def sync(self) -> None:
        os.fsync(self._log.fd)
        os.fsync(self._head_file.fd)
        if not self._names_synced:
            folder = os.open(self._dir, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
            self._names_synced = True

    def prune(self) -> None:
        """Delete the archives that are past retention, once the log says so: any other loss then still shows."""
        if self._settings.retention_days is None:
            return
        cutoff = time.time() - self._settings.retention_days * _DAY
        expired: list[Path] = []
        through = 0
        for _, path in stored.archives(self._dir):
            last = last_entry(self._key, path)
            # The closing checkpoint is as new as the rotation, which may have come months after the entries.
            newest = last and (last_entry(self._key, path, back=1) or last)
            if newest and datetime.fromisoformat(newest["time"]).timestamp() > cutoff:
                break
            expired.append(path)
            # An archive whose age can't be trusted goes only when a later one does.
            if last:
                through, count = last["seq"], len(expired)
        if through:
            self._write(stored.PRUNED, {"through": through, "retention_days": self._settings.retention_days})
            self.checkpoint()
            self.sync()
            for path in expired[:count]:
                path.unlink()

    def publish_key(self) -> None:
        file = self._dir / stored.PUBLIC_KEY_FILE
        pem = signing.to_pem(self._signing_key.public_key())
        if not file.exists() or file.read_bytes() != pem:
            self.sync()
            file.touch(0o600)
            file.write_bytes(pem)

    def _follow_key(self) -> None:
        """The folder may have been deleted and made again, and all its writers must share one key."""
        self._key = secret_key(self._dir, stored.KEY_NAME, self._key)
        self._signing_key = signing.signing_key(self._key)
        self._catch_up()
        self.publish_key()
        self._key_may_have_changed = False

    def _is_aged(self, now: float) -> bool:
        """Only whole files are pruned, so with a retention the log is also rotated by age."""
        retention = self._settings.retention_days
        return retention is not None and now - self._head.opened_at > min(retention, 1) * _DAY

    def _catch_up(self) -> None:
        data = os.pread(self._head_file.fd, stored.HEAD_BYTES, 0)
        size = self._log.size()
        if data == self._head_bytes and size == self._head.size and size:
            return
        if size is None:
            self._open_log()
        head = stored.parse_head(self._key, data)
        if self._head.seq and (head is None or head.seq < self._head.seq):
            head = replace(self._head, size=os.fstat(self._log.fd).st_size)
            self._resume(head, f"{stored.HEAD_FILE} had been deleted or set back")
        elif head and head.size == size and size:
            self._head, self._head_bytes = head, data
        else:
            recovery = recover(self._dir, self._key, head)
            if recovery.torn_bytes:
                os.ftruncate(self._log.fd, recovery.head.size)
            self._resume(recovery.head, recovery.damage)
            if recovery.torn_bytes:
                self._write(stored.RECOVERED, {"discarded_bytes": recovery.torn_bytes})

    def _resume(self, head: Head, damage: str) -> None:
        """Go on from `head`. Where there is damage, no head is stored before the entry that records it."""
        before = self._head
        self._head, self._head_bytes = head, None
        try:
            if damage:
                if head.size and os.pread(self._log.fd, 1, head.size - 1) != b"\n":
                    self._head = replace(head, size=head.size + os.write(self._log.fd, b"\n"))
                self._write(stored.DAMAGED, {"reason": damage, "previous": head.hash})
                self.sync()
            else:
                self._store_head(head)
                if not head.size:
                    self._begin_file()
        except OSError:
            self._head, self._head_bytes = before, None
            raise

    def _open_log(self) -> None:
        self._log.open()
        self._names_synced = False

    def _begin_file(self) -> None:
        now = int(time.time())
        self._head = replace(self._head, size=0, opened_at=now, signed_at=now)
        chain = signing.chain_name(self._signing_key.public_key())
        self._write(stored.OPENED, {"chain": chain, "previous": self._head.hash})

    def _rotate(self) -> None:
        self.checkpoint()
        self.sync()
        (self._dir / stored.LOG_FILE).rename(stored.archive_path(self._dir, self._head.seq))
        self._open_log()
        self._begin_file()
        self.prune()

    def _write(self, event: str, fields: Entry) -> None:
        """The line first and the head second: a crash between them leaves a line that the next writer adopts."""
        head = self._head
        line, digest = stored.encode_entry(self._key, head, event, fields)
        try:
            written = 0
            while written < len(line):
                written += os.write(self._log.fd, line[written:])
        except OSError:
            self._head_bytes = None
            with contextlib.suppress(OSError):
                os.ftruncate(self._log.fd, head.size)
            raise
        self._store_head(Head(head.seq + 1, digest, head.size + len(line), head.opened_at, head.signed_at))

    def _store_head(self, head: Head) -> None:
        data = stored.encode_head(self._key, head)
        if os.pwrite(self._head_file.fd, data, 0) < len(data):
            raise OSError(f"{stored.HEAD_FILE} could not be written whole")
        self._head, self._head_bytes = head, data
