"""What a release stored opens whole. The folder 0.1.0 was written by that release (commit b459929), and never changes.

In it the task `restock` signed in to a shop, filled a basket, had a deletion held, read an injection and was elevated.
"""

import hashlib
import shutil
from pathlib import Path

import pytest
from support.captures import replayed

from plainview.audit import AuditLog, read_entries, verify
from plainview.policy import Request, decide, load_policy
from plainview.tasks.memories import Memories
from plainview.tasks.owner import open_owner

RELEASE = Path(__file__).with_name("0.1.0")
WRITTEN = 1798790001
SHOP, FORUM = "http://127.0.0.1:45577", "http://127.0.0.2:39373"
SESSION = "9f86d081884c7d659a2feaa0"


@pytest.fixture
def state(tmp_path, monkeypatch):
    """Each key of the folder was the hash of its own name, so that none has to be stored."""
    monkeypatch.setattr("time.time", lambda: WRITTEN)
    shutil.copytree(RELEASE / "state", tmp_path, dirs_exist_ok=True)
    for name in ("approvals", "audit", "documents", "elevation", "logins", "memory"):
        (tmp_path / f"{name}.key").write_bytes(hashlib.sha256(name.encode()).digest())
    return tmp_path


def test_the_tasks_keep_their_grants_budget_and_taint(state):
    with open_owner(state) as owner:
        restock, paused = owner.task("restock"), owner.task("paused")
        (held,) = owner.approvals.pending()
    assert (paused.status, restock.status, restock.spent, restock.budget) == ("paused", "running", 1, 9)
    assert [alert.url for alert in restock.alerts] == [f"{FORUM}/thread"] and list(restock.tainted_by) == [FORUM]
    assert [list(elevation.kinds) for elevation in restock.elevations] == [["payment"]]
    assert (held.url, list(held.kinds)) == (f"{SHOP}/items/7/delete", ["deletion"])


def test_a_stored_secret_is_still_kept_to_its_site(state):
    with open_owner(state) as owner:
        task, memory = Memories(owner.tasks).read("restock")
    policy = load_policy(RELEASE / "policy.toml")

    def code_of(url):
        return decide(policy, task, Request.to("GET", url), WRITTEN, memory).code

    assert code_of(f"https://depot.example.test/?q={SESSION}") == "secret-leak"
    assert not code_of("https://depot.example.test/?q=kettles")


def test_the_audit_log_verifies_and_can_be_continued(state):
    assert (verify(state).problems, len(list(read_entries(state)))) == ([], 19)
    with AuditLog(state) as log:
        log.append("task-resumed", task="paused")
    report = verify(state)
    assert report.problems == [] and report.entries > 19


def test_the_policy_means_what_it_meant():
    policy = load_policy(RELEASE / "policy.toml")
    assert (policy.mode, policy.actions.budget, policy.content.timeout) == ("action", 20, 30)
    assert policy.open_web.follow_links and policy.audit.mask_personal_data and "*.example.org" in policy.allow


def test_the_recording_replays_to_the_verdicts_that_were_given():
    outcomes = replayed(RELEASE / "visit.mitm", (RELEASE / "policy.toml").read_text())
    assert [outcome.status for outcome in outcomes] == ["clean", "clean", "blocked", "flagged", "blocked"]
