"""Answers that last, given to a real proxy."""

import subprocess
import sys

import pytest
from support.holding import FORM, held_request
from support.proxy import Proxy, eventually, running_proxy

from plainview.errors import PlainviewError

ACTING = '# Mine\nmode = "action"\ntrust.medium = ["127.0.0.1:*"]\nactions.approval_timeout = 60\n'


@pytest.fixture(scope="module")
def shared():
    with running_proxy("127.0.0.1:*") as proxy:
        yield proxy


@pytest.fixture
def proxy(shared):
    shared.reset(ACTING)
    return shared


def plainview(state_dir, *arguments):
    command = [sys.executable, "-m", "plainview", *arguments, "--state-dir", state_dir]
    return subprocess.run(command, capture_output=True, text=True)


def test_an_answer_for_the_task_releases_its_like_and_ends_with_the_task(proxy, site):
    with (
        proxy.owner() as owner,
        held_request(proxy, site.url + "/items/7/delete") as (held, first),
        held_request(proxy, site.url + "/items/8/delete") as (_, second),
        held_request(proxy, site.url + "/pay") as (payment, _),
    ):
        told = plainview(proxy.state_dir, "approvals", "approve", held.id, "--for", "task").stdout
        assert f"kind deletion on {site.url}" in told
        assert (first.result().blocked, second.result().blocked) == (None, None)
        assert proxy.fetch(site.url + "/items/9/delete", "POST", b"a=b", FORM).blocked is None
        assert [waiting.id for waiting in owner.approvals.pending()] == [payment.id]
        owner.start()
    entry = next(entry for entry in proxy.audit("approved") if entry["approval"] == held.id)
    assert entry["lasts"] == "task" and entry["by"].endswith(" via terminal")
    with held_request(proxy, site.url + "/items/9/delete"):
        assert proxy.policy_file.read_text().startswith(ACTING + "\n#")


def test_always_outlasts_the_task_and_ends_when_its_lines_are_deleted(proxy, site):
    def reloaded(change):
        reloads = len(proxy.audit("policy-reloaded"))
        change()
        eventually(lambda: len(proxy.audit("policy-reloaded")) > reloads)

    with proxy.owner() as owner:
        with held_request(proxy, site.url + "/items/7/delete") as (held, _):
            reloaded(lambda: owner.answer(held.id, "approved", "always"))
        saved = proxy.policy_file.read_text()
        assert "# Mine" in saved and "[[grants]]" in saved
        reloaded(lambda: proxy.policy_file.write_text(ACTING))
        with held_request(proxy, site.url + "/items/8/delete"):
            reloaded(lambda: proxy.policy_file.write_text(saved))
        owner.start()
    assert proxy.fetch(site.url + "/items/9/delete", "POST", b"a=b", FORM).blocked is None


def test_a_request_goes_on_waiting_if_its_answer_cannot_be_kept(proxy, site):
    with proxy.owner() as owner, held_request(proxy, site.url + "/items/7/delete") as (held, reply):
        proxy.policy_file.write_text("allow = [")
        with pytest.raises(PlainviewError, match="not valid TOML"):
            owner.answer(held.id, "approved", "always")
        assert not reply.done() and not owner.task().additions
        assert "not valid TOML" in owner.answer_or_once(held.id, "always")
        assert reply.result().blocked is None


def test_allow_names_an_origin_or_a_read_until_it_is_revoked(proxy, other_site):
    url = other_site.serve("/search", "<p>Kettles")
    assert plainview(proxy.state_dir, "allow", other_site.url, "--read", url).returncode == 0
    assert proxy.fetch(url, "POST", b"q=a", FORM).blocked is None
    assert proxy.fetch(url + "/save", "POST", b"q=a", FORM).blocked == "low-trust"
    assert plainview(proxy.state_dir, "allow", "--revoke").returncode == 0
    assert proxy.fetch(url).blocked == "not-allowed"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["https://a.example/path?x"], "a plain path"),
        (["*", "--act"], "names no origin"),
        (["a.example", "--kind", "paymant"], "is not one of"),
        (["--line", "limits.connections = 5"], "--for always"),
    ],
)
def test_allow_names_the_cause_of_a_mistake(tmp_path, arguments, cause):
    done = plainview(tmp_path, "allow", *arguments)
    assert done.returncode == 2 and cause in done.stderr


def test_with_no_policy_file_always_is_read_by_later_starts(tmp_path, site):
    assert plainview(tmp_path, "allow", site.url, "--for", "always").returncode == 0
    with Proxy(state_dir=tmp_path) as proxy, proxy.owner() as owner:
        owner.start()
        assert proxy.fetch(site.serve("/", "<p>Kettles")).status == 200
