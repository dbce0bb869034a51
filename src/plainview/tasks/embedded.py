"""The store that needs no server: SQLite, in the state folder or in memory."""

import contextlib
import functools
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from plainview.state import KEY_BYTES, exclusive, secret_key
from plainview.tasks.store import News, StoreError

FILE = "tasks.db"
FORMAT_VERSION = 1
_BUSY_SECONDS = 5
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS documents (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS journals (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, entry BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS journal_order ON journals (name, id);
CREATE TABLE IF NOT EXISTS expiring (key TEXT PRIMARY KEY, value TEXT NOT NULL, due REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS expiring_order ON expiring (due);
PRAGMA user_version = {FORMAT_VERSION};
"""


class EmbeddedStore:
    """Several processes may share one folder. With no folder, the state lasts as long as the object."""

    remote = False

    def __init__(self, state_dir: Path | None = None) -> None:
        self._name = str(state_dir / FILE) if state_dir else ":memory:"
        self._lock = threading.RLock()
        self._last_read: tuple[object, tuple[str | None, dict[str, News]]] | None = None
        self._key = functools.cache(
            lambda name: secret_key(state_dir, name) if state_dir else secrets.token_bytes(KEY_BYTES)
        )
        with self._guarded(), exclusive(state_dir, "tasks") if state_dir else contextlib.nullcontext():
            if state_dir:
                (state_dir / FILE).touch(0o600)
            self._db = sqlite3.connect(self._name, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise StoreError(f"{self._name} was written by a newer plainview; upgrade to open it")
            if not version:
                self._db.executescript(_SCHEMA)
            self._db.execute("PRAGMA synchronous = NORMAL")

    def read(self, key: str, cursors: Mapping[str, str] = {}) -> tuple[str | None, dict[str, News]]:
        with self._guarded():
            # Each request asks, and the answer is the same until another connection or this one has written.
            asked = (self._db.execute("PRAGMA data_version").fetchone(), self._db.total_changes, key, dict(cursors))
            if self._last_read and self._last_read[0] == asked:
                return self._last_read[1]
            answer = self._get(key), {name: self._news(name, cursor) for name, cursor in cursors.items()}
            self._last_read = None if any(news.entries for news in answer[1].values()) else (asked, answer)
            return answer

    def update(self, key: str, change: Callable[[str | None], str | None]) -> None:
        with self._guarded(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            after = change(before := self._get(key))
            if after is None:
                self._db.execute("DELETE FROM documents WHERE key = ?", (key,))
            elif after != before:
                self._db.execute("REPLACE INTO documents VALUES (?, ?)", (key, after))

    def expire(self, key: str, document: str, seconds: int) -> None:
        """Those that are due go now."""
        due, now = "FROM expiring WHERE due <= ?", time.time()
        with self._guarded(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.execute("REPLACE INTO expiring VALUES (?, ?, ?)", (key, document, now + seconds))
            self._db.execute(f"DELETE FROM documents WHERE (key, value) IN (SELECT key, value {due})", (now,))
            self._db.execute(f"DELETE {due}", (now,))

    def scan(self, prefix: str) -> list[str]:
        with self._guarded():
            rows = self._db.execute("SELECT value FROM documents WHERE key >= ? AND key < ?", (prefix, prefix + "\x7f"))
            return [value for (value,) in rows]

    def append(self, journal: str, entry: bytes, keep: int | None = None) -> None:
        with self._guarded():
            self._db.execute("INSERT INTO journals (name, entry) VALUES (?, ?)", (journal, entry))
            if keep:
                oldest = "SELECT id FROM journals WHERE name = :name ORDER BY id DESC LIMIT 1 OFFSET :keep"
                query = f"DELETE FROM journals WHERE name = :name AND id <= ({oldest})"
                self._db.execute(query, {"name": journal, "keep": keep})

    def drop(self, journal: str) -> None:
        with self._guarded():
            self._db.execute("DELETE FROM journals WHERE name = ?", (journal,))

    def secret(self, name: str) -> bytes:
        with self._guarded():
            return self._key(name)

    def close(self) -> None:
        with self._guarded():
            self._db.close()

    def _get(self, key: str) -> str | None:
        row = self._db.execute("SELECT value FROM documents WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def _news(self, journal: str, cursor: str) -> News:
        query = "SELECT id, entry FROM journals WHERE name = ? AND id > ? ORDER BY id"
        rows = self._db.execute(query, (journal, int(cursor or 0))).fetchall()
        return News([entry for _, entry in rows], str(rows[-1][0]) if rows else cursor)

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"{self._name}: {error}") from error
