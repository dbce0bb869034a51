"""Both stores keep the same promises, and the shared one a few more."""

import contextlib
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.proxy import eventually
from support.valkey import Valkey

from plainview.errors import PlainviewError
from plainview.policy import Decision
from plainview.policy.leaks.memory import Lesson, Secret
from plainview.tasks import StoreError, Tasks, open_store
from plainview.tasks.memories import Memories
from plainview.tasks.recovery import SECRETS_LOST, RecoveringTasks
from plainview.tasks.stores import valkey
from plainview.tasks.stores.store import LostStateError

SECRET = "0123456789abcdef" * 2
COOKIE = Secret("9f86d081884c7d659a2feaa0c55ad015", "example.test", "cookie")


@pytest.fixture(scope="module")
def server():
    with Valkey() as server:
        yield server


@pytest.fixture
def replica(server, tmp_path):
    """Opens the shared store as another proxy would, with a state folder of its own."""
    server.client.flushall()
    with contextlib.ExitStack() as stack:

        def replica():
            store = open_store(Path(tempfile.mkdtemp(dir=tmp_path)), server.url, resident=True)
            return stack.enter_context(contextlib.closing(store))

        yield replica


@pytest.fixture(params=["embedded", "shared", "shared with a secret"])
def connect(request, replica, tmp_path, monkeypatch):
    if "secret" in request.param:
        monkeypatch.setenv("PLAINVIEW_SECRET", SECRET)
    with contextlib.ExitStack() as stack:
        embedded = request.param == "embedded"
        yield (lambda: stack.enter_context(contextlib.closing(open_store(tmp_path)))) if embedded else replica


def test_updates_from_several_connections_are_atomic(connect):
    def count(store):
        for _ in range(30):
            store.update("n", lambda n: str(int(n or 0) + 1))

    stores = [connect() for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(count, stores * 2))
    assert stores[0].read("n")[0] == "180"
    assert len({store.secret("seal") for store in stores}) == 1
    assert stores[0].secret("seal") != stores[0].secret("memory")


def test_documents_are_listed_deleted_and_left_alone_by_a_change_that_fails(connect):
    store = connect()
    for key in ("a/1", "a/2", "a/3", "ab/1"):
        store.update(key, lambda _, key=key: f"é {key}")
    store.update("a/2", lambda _: None)
    with pytest.raises(ZeroDivisionError):
        store.update("a/1", lambda _: str(1 / 0))
    assert (store.scan("a/"), store.scan("b/"), store.read("a/2")[0]) == (["é a/1", "é a/3"], [], None)


def test_a_journal_gives_only_what_is_new_and_keeps_its_bound(connect):
    store = connect()
    for entry in (b"a", b"b", b"\xff"):
        store.append("j", entry, keep=2)
    news = store.read("n", {"j": ""})[1]["j"]
    assert (news.entries, store.read("n", {"j": news.cursor})[1]["j"].entries) == ([b"b", b"\xff"], [])
    store.append("j", b"d")
    assert store.read("n", {"j": news.cursor})[1]["j"].entries == [b"d"]
    store.drop("j")
    assert store.read("n", {"j": ""})[1]["j"].entries == []


def test_an_ended_task_expires_unless_it_is_started_again(replica, server):
    tasks, key = Tasks(replica()), "plainview:1:document:task/t"
    tasks.end("t")
    assert server.client.ttl(key) > 0
    tasks.start("t")
    assert server.client.ttl(key) == -1


def test_an_expiry_that_comes_late_spares_the_next_version(connect):
    store = connect()
    for key in ("restarted", "ended"):
        store.update(key, lambda _: "old")
    store.update("restarted", lambda _: "new")
    for key in ("restarted", "ended"):
        store.expire(key, "old", 0)
    assert store.scan("") == ["new"]


def test_a_proxy_restarted_without_its_store_does_not_take_a_stopped_or_private_task_for_new(replica, tmp_path):
    store = replica()
    for name, fields in {"paused": {"status": "paused"}, "private": {"private": "it logged in"}}.items():
        RecoveringTasks(store, tmp_path, name, print).change(name, lambda task, fields=fields: task.but(**fields))
        with pytest.raises(StoreError):
            Memories(RecoveringTasks(store, tmp_path, name, print)).last_known(name)
    assert Memories(RecoveringTasks(store, tmp_path, "new", print)).last_known("new")[0].status == "running"


def test_with_a_secret_the_store_shows_nothing_and_takes_no_other(replica, server, monkeypatch):
    monkeypatch.setenv("PLAINVIEW_SECRET", SECRET)
    tasks = Tasks(replica())
    task = tasks.start("t", origins=["https://intranet.example.test"])
    assert "intranet" not in server.contents()
    server.client.set("plainview:1:document:task/t", task.but(budget=10**6).model_dump_json())
    with pytest.raises(LostStateError):
        tasks.find("t")
    for other in (SECRET.upper(), ""):
        monkeypatch.setenv("PLAINVIEW_SECRET", other)
        with pytest.raises(StoreError, match="the same PLAINVIEW_SECRET"):
            replica().read("n")


def test_secrets_whose_key_has_gone_are_not_taken_for_none(replica):
    memories = Memories(Tasks(first := replica()))
    memories.teach(memories.read("t")[0], Lesson((COOKIE,)))
    first.close()
    with pytest.raises(LostStateError, match="task new"):
        Memories(Tasks(replica())).read("t")


def test_a_hung_store_is_waited_for_once(replica, server, monkeypatch):
    monkeypatch.setattr(valkey, "TIMEOUT_SECONDS", 0.5)

    def is_probed():
        if is_free := store._probing.acquire(blocking=False):
            store._probing.release()
        return not is_free

    with server.hung():
        store = replica()
        with pytest.raises(StoreError):
            store.read("n")
        with pytest.raises(StoreError, match="does not answer"):
            store.read("n")
        eventually(is_probed)
        with pytest.raises(StoreError, match="does not answer"):
            store.read("n")

    def answers():
        with contextlib.suppress(StoreError):
            return store.read("n")

    eventually(answers)


def test_a_restarted_proxy_puts_back_a_lost_task_and_pauses_it_if_it_had_secrets(replica, server, tmp_path):
    store, losses = replica(), []
    RecoveringTasks(store, tmp_path, "t", losses.append).change("t", lambda t: t.but(spent=2, private="it logged in"))
    server.client.flushall()
    task, _ = RecoveringTasks(store, tmp_path, "t", losses.append).get_with_news("t", {})
    assert (task.spent, task.pause_reason, losses) == (2, SECRETS_LOST, [task])


def test_after_a_loss_nothing_is_spent_before_the_others_have_put_back_what_they_spent(replica, server, tmp_path):
    store, action = replica(), Decision("allow", spends=True)
    behind, ahead = (RecoveringTasks(store, tmp_path, name, print) for name in ("behind", "ahead"))
    behind.get_with_news("t", {})
    ahead.spend("t", lambda _: action)
    server.client.flushall()
    with ThreadPoolExecutor(1) as pool:
        spending = pool.submit(behind.spend, "t", lambda _: action)
        eventually(lambda: Tasks(store).find("t"))
        ahead.get_with_news("t", {})
    assert spending.result().spends and Tasks(store).get("t").spent == 2


def test_a_copy_of_an_earlier_run_does_not_bring_its_grants_back(replica, server, tmp_path):
    store = replica()
    stale, current = (RecoveringTasks(store, tmp_path, name, lambda task: None) for name in ("stale", "current"))
    Tasks(store).start("t", mode="action")
    stale.get_with_news("t", {})
    later = Tasks(store).start("t")
    current.get_with_news("t", {})
    server.client.flushall()
    restored = [tasks.get_with_news("t", {})[0] for tasks in (current, stale)]
    assert {(task.run, task.mode) for task in restored} == {(later.run, None)}


@pytest.mark.parametrize(
    "url", ["localhost", "http://h", "redis://:hunter22@h:x", "redis://h/db", "redis://h?socket_timeout=0"]
)
def test_a_bad_url_is_named_without_its_password(tmp_path, url):
    with pytest.raises(PlainviewError, match=r"^--store: write") as raised:
        open_store(tmp_path, url)
    assert "hunter22" not in str(raised.value)


def test_a_folder_whose_proxy_shares_a_store_never_falls_back_on_its_own(server, tmp_path, monkeypatch):
    server.client.flushall()
    with contextlib.closing(open_store(tmp_path, server.url, resident=True)) as shared:
        with pytest.raises(PlainviewError, match="kept its tasks in redis://"):
            open_store(tmp_path)
        monkeypatch.setenv("PLAINVIEW_STORE", server.url)
        with contextlib.closing(open_store(tmp_path)) as owners:
            owners.update("note", lambda _: "paused")
        assert shared.read("note")[0] == "paused"
    for resident in (True, False):
        with contextlib.closing(open_store(tmp_path, resident=resident)) as store:
            assert not store.remote
