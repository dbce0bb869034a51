import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from plainview.tasks.embedded import FILE, EmbeddedStore
from plainview.tasks.store import StoreError


def test_updates_from_several_connections_are_atomic(tmp_path):
    def count(_):
        with closing(EmbeddedStore(tmp_path)) as store:
            for _ in range(50):
                store.update("n", lambda n: str(int(n or 0) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    with closing(EmbeddedStore(tmp_path)) as store:
        assert store.read("n")[0] == "200"


def test_a_journal_gives_only_what_is_new_and_keeps_its_bound():
    with closing(EmbeddedStore()) as store:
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
        EmbeddedStore(tmp_path)
    (tmp_path / FILE).write_text("not a database" * 100)
    with pytest.raises(StoreError, match=FILE):
        EmbeddedStore(tmp_path)
