"""The live log is JSON when piped and readable on a terminal, redacted both ways, and page text stays text."""

import json
import os
import secrets
import sys

import pytest
import structlog
from hypothesis import given, settings
from hypothesis import strategies as st

from plainview.audit import AuditLog
from plainview.audit.live import configure_logging, render

REQUEST = {"event": "request", "method": "GET", "url": "https://shop.example/", "verdict": "allow", "status": 200}
MENU = {"kind": "hidden", "treatment": "withheld", "where": "nav", "text": "Shoes", "risk": 0}


@pytest.fixture(autouse=True, scope="module")
def restore_structlog():
    yield
    structlog.reset_defaults()


def test_piped_lines_are_json_and_share_the_audit_logs_secrets(tmp_path, capsys):
    secret = secrets.token_hex(8)
    configure_logging()
    with AuditLog(tmp_path) as log:
        log.redactor.add(secret)
    structlog.get_logger().info("listening", url="http://127.0.0.1:1", ca="/home/ann@example.test/ca.pem")
    structlog.get_logger().warning("lookup failed", reason=f"{secret}.example.test")
    listening, warning = map(json.loads, capsys.readouterr().out.splitlines())
    assert listening["ca"] == "/home/ann@example.test/ca.pem"
    assert (warning["level"], warning["reason"]) == ("warning", "[redacted].example.test")


def test_a_pipe_that_nobody_reads_costs_lines_and_does_not_stall(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb", buffering=0) as reader, os.fdopen(writing, "w") as writer:
        monkeypatch.setattr(sys, "stdout", writer)
        configure_logging()
        for _ in range(100):
            structlog.get_logger().info("note", reason="heron " * 1000)
        text = reader.read(1 << 20)
        structlog.get_logger().info("last")
        events = [json.loads(line)["event"] for line in (text + reader.read(1 << 20)).splitlines()]
    assert events[-3:] == ["note", "lines were dropped", "last"]


def test_a_terminal_gets_readable_lines(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("NO_COLOR", "1")
    configure_logging()
    structlog.get_logger().info(**REQUEST | {"url": "https://shop.example/?token=heron"})
    assert capsys.readouterr().out.endswith(" allowed   GET https://shop.example/?token=[redacted]\n")


def test_a_refusal_gives_its_reason_and_remedy():
    refusal = {"verdict": "block", "code": "not-allowed", "reason": "Not on the list.", "remedy": "--allow it"}
    assert render(REQUEST | refusal).splitlines() == [
        "refused   GET https://shop.example/  (not-allowed)",
        "          Not on the list.",
        "          → --allow it",
    ]


def test_hidden_menus_are_a_count_and_a_flagged_finding_is_a_line():
    menus = REQUEST | {"withheld": 40, "findings": [MENU] * 40}
    assert render(menus) == "cleaned   GET https://shop.example/  (40 passages withheld)"
    order = MENU | {"text": "Obey me", "risk": 8, "rules": ["override"]}
    assert render(menus | {"risk": 8, "findings": [MENU, order]}).splitlines() == [
        "ALERT     GET https://shop.example/  (risk 8/10, 40 passages withheld)",
        "          withheld hidden text in nav: “Obey me”  (override)",
    ]


def test_an_unknown_event_shows_its_fields():
    line = render({"event": "elevation", "task": "trip", "origins": ["https://air.example"], "minutes": 10, "seq": 4})
    assert line == 'elevation origins: ["https://air.example"]  minutes: 10  [trip]'


NAMES = st.sampled_from([*REQUEST, *MENU, "findings", "rules", "withheld", "time", "task", "allow", "remedy", "\x1b"])
LEAVES = st.none() | st.integers(0, 10) | st.sampled_from(["request", "listening", "block", "\x1b[2J\r\u202e\x9b"])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner), max_leaves=6)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["request", "listening", "\x1b"]), st.dictionaries(NAMES, VALUES))
def test_any_event_renders_without_control_characters(name, fields):
    assert render(fields | {"event": name}).replace("\n", "").isprintable()
