import sqlite3
from contextlib import closing

import pytest

from plainview.tasks.stores.sqlite import FILE, SqliteStore
from plainview.tasks.stores.store import StoreError


def test_a_cursor_outlasts_the_dropping_of_its_journal():
    with closing(SqliteStore()) as store:
        for entry in (b"a", b"b", b"c"):
            store.append("j", entry, keep=2)
        news = store.read("n", {"j": ""})[1]["j"]
        store.drop("j")
        store.append("j", b"d")
        assert (news.entries, store.read("n", {"j": news.cursor})[1]["j"].entries) == ([b"b", b"c"], [b"d"])


def test_a_damaged_or_newer_file_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="newer plainview"):
        SqliteStore(tmp_path)
    (tmp_path / FILE).write_text("not a database" * 100)
    with pytest.raises(StoreError, match=FILE):
        SqliteStore(tmp_path)
