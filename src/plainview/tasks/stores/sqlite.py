"""The store that needs no server: SQLite, in the state folder or in memory."""

import contextlib
import os
import secrets
import shlex
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from plainview.system.state_dir import KEY_BYTES, exclusive, secret_key
from plainview.tasks.stores.store import LostStateError, News, StoreError

FILE = "tasks.db"
FORMAT_VERSION = 1
_BUSY_SECONDS = 2
# Once a holder of the lock is known to be stuck, nobody waits long for it again.
_STUCK_SECONDS = 0.002
# Whoever is deleting the folder must not find it filling up again.
_DELETION_SECONDS = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS documents (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS journals (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, entry BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS journal_order ON journals (name, id);
CREATE TABLE IF NOT EXISTS expiring (key TEXT PRIMARY KEY, value TEXT NOT NULL, due REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS expiring_order ON expiring (due);
PRAGMA user_version = {FORMAT_VERSION};
"""


class SqliteStore:
    """Several processes may share one folder. With no folder, the state lasts as long as the object."""

    remote = False

    def __init__(self, state_dir: Path | None = None) -> None:
        self._name = str(state_dir / FILE) if state_dir else ":memory:"
        self._lock = threading.RLock()
        self._last_read: tuple[object, tuple[str | None, dict[str, News]]] | None = None
        self._dir = state_dir
        self._keys: dict[str, bytes] = {}
        self._inode: int | None = None
        self._missed_since: float | None = None
        self._is_stuck = self._is_closed = False
        with self._translated():
            self._open()

    def read(self, key: str, cursors: Mapping[str, str] = {}) -> tuple[str | None, dict[str, News]]:
        with self._guarded():
            # Each request asks, and the answer is the same until another connection or this one has written.
            asked = (self._db.execute("PRAGMA data_version").fetchone(), self._db.total_changes, key, dict(cursors))
            if self._last_read and self._last_read[0] == asked:
                return self._last_read[1]
            answer = self._get(key), self._news(cursors)
            after = {name: news.cursor for name, news in answer[1].items()}
            self._last_read = (*asked[:-1], after), (answer[0], {name: News([], at) for name, at in after.items()})
            return answer

    def update(self, key: str, change: Callable[[str | None], str | None]) -> None:
        with self._writing():
            after = change(before := self._get(key))
            if after is None:
                self._db.execute("DELETE FROM documents WHERE key = ?", (key,))
            elif after != before:
                self._db.execute("REPLACE INTO documents VALUES (?, ?)", (key, after))

    def expire(self, key: str, document: str, seconds: int) -> None:
        """Those that are due go now."""
        due, now = "FROM expiring WHERE due <= ?", time.time()
        with self._writing():
            self._db.execute("REPLACE INTO expiring VALUES (?, ?, ?)", (key, document, now + seconds))
            self._db.execute(f"DELETE FROM documents WHERE (key, value) IN (SELECT key, value {due})", (now,))
            self._db.execute(f"DELETE {due}", (now,))

    def scan(self, prefix: str) -> list[str]:
        with self._guarded():
            rows = self._db.execute("SELECT value FROM documents WHERE key >= ? AND key < ?", (prefix, prefix + "\x7f"))
            return [value for (value,) in rows]

    def append(self, journal: str, entry: bytes, keep: int | None = None) -> None:
        with self._writing():
            self._db.execute("INSERT INTO journals (name, entry) VALUES (?, ?)", (journal, entry))
            if keep:
                oldest = "SELECT id FROM journals WHERE name = :name ORDER BY id DESC LIMIT 1 OFFSET :keep"
                query = f"DELETE FROM journals WHERE name = :name AND id <= ({oldest})"
                self._db.execute(query, {"name": journal, "keep": keep})

    def drop(self, journal: str) -> None:
        with self._writing():
            self._db.execute("DELETE FROM journals WHERE name = ?", (journal,))

    def secret(self, name: str) -> bytes:
        """Only its first use looks at the folder, since every request needs a key."""
        if name not in self._keys:
            with self._guarded():
                key = secret_key(self._dir, name) if self._dir else secrets.token_bytes(KEY_BYTES)
                self._keys.setdefault(name, key)
        return self._keys[name]

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._db.close()

    def _get(self, key: str) -> str | None:
        row = self._db.execute("SELECT value FROM documents WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def _news(self, cursors: Mapping[str, str]) -> dict[str, News]:
        entries: dict[str, list[bytes]] = {journal: [] for journal in cursors}
        last = dict(cursors)
        if cursors:
            query = " UNION ALL ".join(["SELECT id, name, entry FROM journals WHERE name = ? AND id > ?"] * len(last))
            values = [value for journal, cursor in cursors.items() for value in (journal, int(cursor or 0))]
            for number, journal, entry in sorted(self._db.execute(query, values)):
                entries[journal].append(entry)
                last[journal] = str(number)
        return {journal: News(entries[journal], last[journal]) for journal in cursors}

    def _open(self) -> None:
        with exclusive(self._dir, "tasks") if self._dir else contextlib.nullcontext():
            if self._dir and not (self._dir / FILE).exists():
                for companion in ("-wal", "-shm"):  # Of a deleted file, which another process may still have open.
                    Path(self._name + companion).unlink(missing_ok=True)
                (self._dir / FILE).touch(0o600)
            inode = self._current_inode()
            db = sqlite3.connect(self._name, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            with contextlib.ExitStack() as on_failure:
                on_failure.callback(db.close)
                version = db.execute("PRAGMA user_version").fetchone()[0]
                if version > FORMAT_VERSION:
                    raise StoreError(f"{self._name} was written by a newer plainview; upgrade to open it")
                if not version:
                    db.executescript(_SCHEMA)
                db.execute("PRAGMA synchronous = NORMAL")
                on_failure.pop_all()
        self._db, self._inode = db, inode

    def _current_inode(self) -> int | None:
        try:
            return os.stat(self._name).st_ino if self._dir else None  # noqa: PTH116 (quicker, and each request asks)
        except FileNotFoundError:
            return None

    def _follow_file(self) -> None:
        """A deleted file would go on working for this process alone, which would then hear of no pause."""
        inode = self._current_inode()
        if inode == self._inode or not self._dir or self._is_closed or self._db.in_transaction:
            return
        self._missed_since = self._missed_since or time.monotonic()
        if not self._dir.is_dir():
            raise LostStateError(f"{self._dir} was deleted", "The state folder was deleted. Start plainview again.")
        if inode is None and time.monotonic() < self._missed_since + _DELETION_SECONDS:
            raise LostStateError(f"{self._name} was deleted", "The task store was deleted. Try again in a second.")
        old = self._db
        self._keys = {name: secret_key(self._dir, name, key) for name, key in self._keys.items()}
        self._open()
        old.close()
        self._last_read, self._missed_since, self._is_stuck = None, None, False
        # Readers' cursors are of the old file, so new entries must count on from beyond them.
        with self._writing():
            self._db.execute("INSERT INTO journals VALUES (?, '', '')", (time.time_ns() // 1000,))
            self._db.execute("DELETE FROM journals WHERE name = ''")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._guarded(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._set_stuck(False)
            yield

    def _set_stuck(self, is_stuck: bool) -> None:
        if is_stuck != self._is_stuck:
            self._is_stuck = is_stuck
            self._db.execute(f"PRAGMA busy_timeout = {1000 * (_STUCK_SECONDS if is_stuck else _BUSY_SECONDS):.0f}")

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock, self._translated():
            self._follow_file()
            yield

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            code, file = getattr(error, "sqlite_errorcode", 0) & 0xFF, shlex.quote(self._name)
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                remedy = "A running proxy then puts its own task back; other tasks start afresh."
                message = f"{self._name} is damaged ({error}). Run `rm {file}`. {remedy}"
                raise LostStateError(message, f"Delete the damaged {FILE} in the state folder. {remedy}") from error
            if code == sqlite3.SQLITE_BUSY:
                if hasattr(self, "_db"):
                    self._set_stuck(True)
                message = f"{self._name} is locked by another process; `fuser -v {file}` lists those that have it open"
                raise StoreError(message, f"End the process that keeps {FILE} in the state folder locked.") from error
            raise StoreError(f"{self._name}: {error}") from error
