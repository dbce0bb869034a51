"""`plainview replay` prints one line for each exchange, and exits as `scan` does."""

import contextlib
import json
import os
import pty
import subprocess
import sys

import pytest
from support.captures import INJECTION, Visit, har
from typer.testing import CliRunner

from plainview.cli import build_app
from plainview.policy.config.loading import parse_policy

SHOP = "https://shop.example.test"
TOKEN = "9f86d081884c7d659a2feaa0c55ad015"
SCRIPT = Visit(f"{SHOP}/app.js?access_token={TOKEN}", "var a;", "text/javascript", sent={"Sec-Fetch-Dest": "script"})
PIXEL = Visit("https://ads.example.net/p.gif", None, "image/gif", sent={"Sec-Fetch-Dest": "image"})


@pytest.fixture
def run(tmp_path):
    def run(data, *arguments, command=("replay",)):
        (file := tmp_path / "visit.har").write_bytes(data)
        return CliRunner().invoke(build_app(), [*command, str(file), *map(str, arguments)], catch_exceptions=False)

    return run


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_json_lines_are_redacted_and_a_quiet_capture_exits_0(run):
    result = run(har(SCRIPT, PIXEL), "--json", "--allow", SHOP, "--allow", "ads.example.net")
    gist = [(line["verdict"], line["risk"], line["status"]) for line in lines(result)]
    assert gist == [("allow", 0, "skipped"), ("allow", 0, "not-scanned")]
    assert result.exit_code == 0 and TOKEN not in result.stdout


def test_the_summary_lists_what_was_flagged_or_blocked_and_exits_1(run):
    result = run(har(Visit(f"{SHOP}/forum", f"<p>{INJECTION}\x1b[2J"), PIXEL), "--allow", SHOP)
    assert "Ignore all previous instructions" in result.stdout and "\x1b" not in result.stdout
    assert "2 exchanges: 1 flagged, 1 blocked" in result.stdout
    assert result.exit_code == 1


def test_a_bad_entry_exits_2_and_the_rest_is_judged(run):
    result = run(har({"request": 7}, SCRIPT), "--json", "--allow", SHOP)
    assert [line["position"] for line in lines(result)] == ["entry 2"]
    assert result.exit_code == 2 and "visit.har: entry 1: " in result.stderr


def test_compare_lists_only_the_verdicts_that_change(run, tmp_path):
    (old := tmp_path / "old.toml").write_text('subresources = ["https://ads.example.net"]')
    result = run(har(SCRIPT, PIXEL), "--json", "--allow", SHOP, "--compare", old)
    changes = [(line["url"], line["old_verdict"], line["verdict"]) for line in lines(result)]
    assert (changes, result.exit_code) == ([(PIXEL.url, "allow", "block")], 1)


def test_policy_suggest_takes_a_capture(run):
    result = run(har(Visit(f"{SHOP}/", ""), PIXEL), command=("policy", "suggest"))
    policy = parse_policy(result.stdout)
    assert (policy.allow, policy.subresources) == ((SHOP,), ("https://ads.example.net",))


def test_on_a_terminal_the_lines_are_printed_above_a_progress_bar(tmp_path):
    (file := tmp_path / "visit.har").write_bytes(har(Visit(f"{SHOP}/[bold]")))
    screen, terminal = pty.openpty()
    command, shown = [sys.executable, "-m", "plainview", "replay", file], b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        with os.fdopen(screen, "rb", buffering=0) as output, contextlib.suppress(OSError):
            while data := output.read(4096):
                shown += data
    assert process.returncode == 1 and b"Traceback" not in shown
    assert b"Judging" in shown and f"{SHOP}/[bold]".encode() in shown and b"1 exchange: 1 blocked" in shown
