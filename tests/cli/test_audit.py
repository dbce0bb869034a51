"""`plainview audit` shows the log with filters, merges replicas, follows, and verifies with the right exit status."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from plainview.audit import AuditLog
from plainview.cli import build_app


def audit(*arguments):
    return CliRunner().invoke(build_app(), ["audit", *map(str, arguments)])


def urls(*arguments):
    return [json.loads(line).get("url") for line in audit("show", "--json", *arguments).stdout.splitlines()]


@pytest.fixture
def folder(tmp_path):
    with AuditLog(tmp_path / "east") as east, AuditLog(tmp_path / "west") as west:
        east.append("request", url="/a", verdict="allow", task="one", risk=0)
        west.append("request", url="/w", verdict="allow")
        east.append("request", url="/b", verdict="block", task="one", remedy="Allow it.")
        east.append("request", url="/c", verdict="allow", task="two", risk=8)
        east.append("approval", task="two", answer="denied")
    return tmp_path / "east"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ["/a", "/b", "/c", None]),
        ("--task one", ["/a", "/b"]),
        ("--blocked", ["/b"]),
        ("--flagged", ["/c"]),
        ("--blocked --flagged", ["/b", "/c"]),
        ("--url /C", ["/c"]),
        ("--event request --last 2", ["/b", "/c"]),
        ("--task two --blocked", []),
    ],
)
def test_filters(folder, options, expected):
    assert urls("--state-dir", folder, *options.split()) == expected


def test_replicas_are_merged_by_time_and_named(folder):
    both = ("--state-dir", folder, "--state-dir", folder.with_name("west"))
    assert urls(*both) == ["/a", "/w", "/b", "/c", None]
    shown = audit("show", *both).stdout
    assert "/w  [west]" in shown and "→ Allow it." in shown and "approval  answer: denied  [east two]" in shown


def test_follow_prints_new_entries(folder):
    command = [sys.executable, "-m", "plainview", "audit", "show", "--json", "-f", "--last", "1", "--state-dir", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child, AuditLog(folder) as log:
        try:
            assert json.loads(child.stdout.readline())["event"] == "approval"
            log.append("later")
            assert json.loads(child.stdout.readline())["event"] == "later"
        finally:
            child.kill()


def test_verify_exits_1_and_says_where(folder):
    kept = folder.with_name("kept.json")
    kept.write_text(audit("checkpoint", "--state-dir", folder).stdout, "utf-8-sig")
    options = ("--state-dir", folder, "--public-key", folder / "audit.pub", "--checkpoint", kept)
    assert audit("verify", *options).exit_code == 0
    log = folder / "audit.jsonl"
    log.write_text(log.read_text().replace('"block"', '"allow"'))
    result = audit("verify", *options)
    assert result.exit_code == 1 and "audit.jsonl, line 3: the entry was edited" in result.stdout


def test_a_wrong_folder_or_key_is_named(folder):
    assert "there is no audit log" in str(audit("show", "--state-dir", folder / "none").exception)
    assert audit("verify", "--state-dir", folder / "none").exit_code == 1
    result = audit("verify", "--state-dir", folder, "--public-key", folder / "audit.key")
    assert "not an Ed25519" in str(result.exception)
