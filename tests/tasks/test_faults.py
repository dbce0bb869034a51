"""A store that is deleted, locked or damaged, and a clock that is set: each fails closed, says why and recovers."""

import contextlib
import shutil
import sqlite3
import time
from unittest import mock

import pytest
from support.holding import FORM
from support.proxy import eventually, running_proxy

from plainview.agent import Gate, Step
from plainview.audit import verify
from plainview.policy.origins import origin_of
from plainview.tasks import StoreError
from plainview.tasks.owner import new_elevation, open_owner
from plainview.tasks.stores import sqlite

ACTING = 'mode = "action"\ntrust.medium = ["127.0.0.1:*"]\nactions.approval_timeout = 0.1\n'


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with running_proxy("127.0.0.1:*", state_dir=tmp_path_factory.mktemp("faults") / "state") as proxy:
        yield proxy


@pytest.fixture
def proxy(shared):
    shared.reset(ACTING)
    return shared


def act(proxy, site):
    return proxy.fetch(site.url + "/notes", "POST", b"a=b", FORM)


@pytest.fixture
def own_proxy(tmp_path):
    with running_proxy("127.0.0.1:*", policy=ACTING, state_dir=tmp_path / "state") as proxy:
        yield proxy


def test_stop_all_reaches_a_proxy_whose_state_was_deleted(own_proxy, site):
    proxy = own_proxy
    assert act(proxy, site).blocked is None
    shutil.rmtree(proxy.state_dir)
    assert "state folder was deleted" in act(proxy, site).text
    with proxy.owner() as owner:
        owner.stop_all()
        assert act(proxy, site).blocked == "paused" and len(site.received) == 1
        owner.resume_all()
        assert act(proxy, site).blocked is None and owner.task().spent == 2
    with Gate(proxy.state_dir) as gate:
        gate.check(Step("read", site.url))
    [loss] = verify(proxy.state_dir).problems
    assert loss.endswith("are missing")


def test_a_damaged_store_names_its_remedy_and_following_it_lifts_no_taint(proxy, site):
    with proxy.owner() as owner:
        owner.tasks.change("default", lambda task: task.but(tainted_by=["https://forum.example"]))
    assert act(proxy, site).blocked == "not-approved"
    file = proxy.state_dir / sqlite.FILE
    (draft := file.with_name("draft")).write_bytes(b"not a database" * 500)
    for companion in proxy.state_dir.glob(f"{sqlite.FILE}-*"):
        companion.unlink()
    draft.replace(file)
    with pytest.raises(StoreError, match=f"damaged .* Run `rm {file}`"), proxy.owner():
        pass
    assert "Delete the damaged tasks.db" in proxy.fetch(site.url).text
    file.unlink()
    eventually(lambda: act(proxy, site).blocked == "not-approved")
    assert not site.received


def test_a_locked_store_is_waited_for_once(tmp_path):
    store = sqlite.SqliteStore(tmp_path)

    def patience():
        return store._db.execute("PRAGMA busy_timeout").fetchone()[0]

    with contextlib.closing(store), contextlib.closing(sqlite3.connect(tmp_path / sqlite.FILE)) as other:
        usual = patience()
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StoreError, match="locked by another process"):
            store.append("journal", b"a")
        assert patience() <= usual / 50 and store.read("key")[0] is None
        other.rollback()
        store.append("journal", b"a")
        assert patience() == usual


@pytest.mark.parametrize("step", [-86400, 86400])
def test_setting_the_clock_neither_stretches_nor_cuts_a_limit(proxy, site, step):
    real, origin = time.time, origin_of(site.url)
    assert proxy.fetch(site.url + "/items/7", "DELETE").blocked == "not-approved"
    with open_owner(proxy.state_dir) as owner:
        owner.elevate(new_elevation([site.url], 300))
        with mock.patch("time.time", lambda: real() + step):
            [held] = owner.approvals.pending()
            assert held.deadline <= time.time() < held.expires < time.time() + 601
            for task in (owner.task(), owner.clear(), owner.task()):
                assert task.elevations_on(origin, time.time()) and not task.elevations_on(origin, time.time() + 301)
        assert owner.task().elevations_on(origin, real()) and not owner.task().elevations_on(origin, real() + 301)
