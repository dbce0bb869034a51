"""A capture, indexed on disk: entries come in the order of time, and a page finds its sheets wherever they are."""

import pickle
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self, cast
from urllib.parse import unquote

from plainview.errors import PlainviewError
from plainview.policy.origins import split_url
from plainview.replay.behind_proxy import Undoing
from plainview.replay.entry import Entry, Fault, may_have_body
from plainview.replay.readers import read_capture

_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE entries (id INTEGER PRIMARY KEY, time REAL, asked TEXT, fetched INTEGER, worth INTEGER, digest TEXT);
CREATE TABLE contents (id INTEGER PRIMARY KEY, entry BLOB);
CREATE TABLE bodies (id INTEGER PRIMARY KEY, body BLOB);
CREATE INDEX by_request ON entries (asked, time);
CREATE INDEX by_digest ON entries (digest);
"""
# An entry whose time is absent or absurd follows the one before it.
_LATEST = 1e11
# How well an entry answers a request.
_NOTHING, _PART, _WHOLE = range(3)


class Capture:
    """Use as a context manager. The index is a temporary file that has no name, and goes with the process."""

    def __init__(self, path: Path, on_progress: Callable[[int, int], None] = lambda done, size: None) -> None:
        """Raises PlainviewError if the file can't be opened, or holds nothing but faults."""
        self.name = path.name
        self.faults: list[Fault] = []
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        try:
            self._index(path.expanduser(), on_progress)
        except OSError as error:
            raise PlainviewError(f"{path}: {error.strerror or error}") from error
        except sqlite3.Error as error:
            raise PlainviewError(f"{path}: can't be indexed in the temporary folder ({error})") from error
        if self.faults and not len(self):
            raise PlainviewError("\n".join(f"{path}: {fault}" for fault in self.faults))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM entries WHERE NOT fetched").fetchone()[0])

    def __iter__(self) -> Iterator[Entry]:
        """What clients asked for."""
        undoing = Undoing()
        for (number,) in self._db.execute("SELECT id FROM entries WHERE NOT fetched ORDER BY time, id"):
            undoing.undo(entry := self._load(number))
            yield entry

    def nearest(self, url: str, time: float) -> Entry | None:
        """The fullest answer to a GET of the URL, and of those the nearest in time."""
        return self._first("asked = ? ORDER BY worth DESC, abs(time - ?)", _asked("GET", url), time)

    def nth(self, method: str, url: str, earlier: int) -> Entry | None:
        """The answer to a request that has been made `earlier` times before. The last answer repeats."""
        asked, answered = _asked(method, url), "asked = ? AND worth ORDER BY time"
        entry = self._first(f"{answered}, id", asked, offset=earlier)
        return entry or self._first(f"{answered} DESC, id DESC", asked)

    def _index(self, path: Path, on_progress: Callable[[int, int], None]) -> None:
        size, time = path.stat().st_size, 0.0
        with path.open("rb") as file:
            for item in read_capture(file, path.parent):
                if isinstance(item, Fault):
                    self.faults.append(item)
                else:
                    item.time = time = item.time if 0 < item.time < _LATEST else time
                    self._add(item)
                if size:
                    on_progress(file.tell(), size)

    def _add(self, entry: Entry) -> None:
        request, response = entry.request, entry.response
        if request and response and not response.raw_content:
            if not may_have_body(request.method, response.status_code):
                response.raw_content = b""
            elif response.status_code == 304:
                response.raw_content = None
        is_whole = response and not entry.lacks_body and response.status_code != 206
        worth = _WHOLE if is_whole else _PART if entry.original or not entry.lacks_body else _NOTHING
        fetched = bool(entry.recorded and entry.recorded.fetched)
        row = (
            entry.time,
            request and _asked(request.method, entry.url),
            fetched,
            worth,
            entry.digest if is_whole else "",
        )
        number = self._db.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        if response and (body := response.raw_content):  # Apart, since pickling and binding would each copy it.
            self._db.execute("INSERT INTO bodies VALUES (?, zeroblob(?))", (number, len(body)))
            with self._db.blobopen("bodies", "body", cast(int, number)) as blob:
                blob.write(body)
            response.raw_content = b""
        self._db.execute("INSERT INTO contents VALUES (?, ?)", (number, pickle.dumps(entry)))

    def _first(self, condition: str, *values: Any, offset: int = 0) -> Entry | None:
        row = self._db.execute(
            f"SELECT id FROM entries WHERE {condition} LIMIT 1 OFFSET ?", (*values, offset)
        ).fetchone()
        return self._load(row[0]) if row else None

    def _load(self, number: int) -> Entry:
        with self._db.blobopen("contents", "entry", number, readonly=True) as blob:
            entry: Entry = pickle.loads(blob.read())
        if entry.response and self._db.execute("SELECT 1 FROM bodies WHERE id = ?", (number,)).fetchone():
            with self._db.blobopen("bodies", "body", number, readonly=True) as blob:
                entry.response.raw_content = blob.read()
        if entry.original and entry.response and entry.lacks_body and (original := self._original_of(entry)):
            assert original.response
            stored, headers = original.response.headers, entry.response.headers
            headers = entry.response.headers = headers or stored
            headers.set_all("content-encoding", stored.get_all("content-encoding"))
            entry.response.raw_content, entry.partial = original.response.raw_content, original.partial
        return entry

    def _original_of(self, entry: Entry) -> Entry | None:
        assert entry.original
        url, time = entry.original
        original = self._first("digest = ?", entry.digest) if entry.digest else None
        named = f"asked = ? AND worth = {_WHOLE} AND abs(time - ?) < 1"
        return original or self._first(named, _asked("GET", url), time)


def _asked(method: str, url: str) -> str:
    try:
        origin, target = split_url(url)
    except ValueError:
        return ""
    return f"{method} {origin}{unquote(target)}".encode(errors="replace").decode()
