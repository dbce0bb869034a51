"""Each start has a task of its own, which a crash does not shed."""

import pytest

from plainview import PlainviewError
from plainview.broker.session import KEY_NAME, change_session, session_of
from plainview.policy.origins import origin_of
from plainview.policy.task import Alert
from plainview.tasks.owner import new_elevation, open_owner
from plainview.tasks.running import holding
from plainview.tasks.starts import task_for_start
from plainview.tasks.tokens import read_elevation

SHOP = "https://shop.example"


@pytest.fixture
def owner(tmp_path, monkeypatch):
    monkeypatch.delenv("TASK_ID", raising=False)
    with open_owner(tmp_path) as owner:
        yield owner


@pytest.fixture
def start(tmp_path, owner):
    return lambda command="mcp playwright-mcp": task_for_start(tmp_path, None, command)


def taint(owner, task_id):
    owner.tasks.taint(task_id, origin_of(SHOP), Alert(time=1, url=SHOP, risk=9))


def test_an_ordinary_end_ends_the_task(owner, start, tmp_path):
    with start() as first:
        taint(owner, first.task_id)
        first.finish()
    assert (owner.task(first.task_id).status, list((tmp_path / "running").iterdir())) == ("ended", [])
    with start() as second:
        assert second.task_id != first.task_id
        assert not owner.task().tainted_by


def test_after_an_abnormal_exit_the_same_command_resumes_its_task(owner, start, tmp_path):
    with start() as browser, start("mcp mcp-server-fetch") as fetcher:
        taint(owner, browser.task_id)
    with holding(tmp_path, browser.task_id, "proxy"), start() as again:
        assert again.task_id == browser.task_id != fetcher.task_id
        assert owner.task().tainted_by


def test_a_named_task_outlives_its_starts(owner, start, monkeypatch):
    monkeypatch.setenv("TASK_ID", "restock")
    taint(owner, "restock")
    with start() as named:
        named.finish()
    assert (named.task_id, owner.task().status, bool(owner.task().tainted_by)) == ("restock", "running", True)


def test_what_was_prepared_goes_to_the_next_start_and_no_further(owner, start):
    prepared = owner.start(mode="action", budget=3, allow=[SHOP])
    owner.elevate(new_elevation([SHOP], 60))
    token = owner.token(new_elevation([SHOP], 60))
    change_session(owner.tasks, prepared, lambda session: session.but(sites=["shop.example"]))
    with start() as first, start() as second:
        given, plain = owner.task(first.task_id), owner.task(second.task_id)
    assert (given.mode, given.budget, given.origins, len(given.elevations)) == ("action", 3, (SHOP,), 1)
    assert session_of(given, owner.store.secret(KEY_NAME)).sites == ("shop.example",)
    assert read_elevation(owner.store, given, token)
    for other in (plain, owner.task("default")):
        assert not (other.mode or other.elevations or other.session or read_elevation(owner.store, other, token))


def test_a_plain_proxy_keeps_the_default_task(owner, start, tmp_path):
    taint(owner, "default")
    with start() as after:
        assert not owner.task().tainted_by
        after.finish()
    assert owner.task("default").tainted_by
    owner.start(mode="action")
    with holding(tmp_path, "default", "proxy"), start() as beside:
        assert (owner.task(beside.task_id).mode, owner.task("default").mode) == (None, "action")


def test_no_name_means_the_only_running_task_and_else_lists_them(owner, start):
    with start() as first:
        assert owner.pause().id == first.task_id
        with (
            start("run aider") as second,
            pytest.raises(PlainviewError, match=rf"{first.task_id}.*{second.task_id} \(run aider"),
        ):
            owner.resume()
