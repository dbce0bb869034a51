"""The log stays whole through concurrent writers, kills and failing writes, and a restart hides no tampering."""

import json
import multiprocessing
import os
import random
import resource
import signal
import threading
import time
from pathlib import Path

import pytest
from support.proxy import eventually

from plainview.audit import AuditLog, AuditSettings, read_entries, verify
from plainview.content.values import Finding

FORK = multiprocessing.get_context("fork")
SMALL = AuditSettings(rotate_bytes=20_000)
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def steps(folder):
    return [entry for entry in read_entries(folder) if entry["event"] == "step"]


def in_child(work):
    child = FORK.Process(target=work)
    child.start()
    child.join()
    return child.exitcode


def test_an_entry_holds_its_fields_and_the_files_are_private(tmp_path):
    finding = Finding("hidden", "withheld", "display: none", "p", "Grüße\u2028\ud800", 8, ("override",))
    with AuditLog(tmp_path) as log:
        log.append("step", url="https://shop.example/a", findings=[finding], where=Path("/a"), ratio=float("nan"))
    (entry,) = steps(tmp_path)
    assert entry["findings"][0]["rules"] == ["override"] and entry["findings"][0]["text"].startswith("Grüße")
    assert (entry["v"], entry["url"], entry["where"], entry["ratio"]) == (1, "https://shop.example/a", "/a", "nan")
    assert all(json.loads(line) for line in (tmp_path / "audit.jsonl").read_text().splitlines())
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize(("event", "fields"), [("log-pruned", {"through": 9}), ("step", {"seq": 1})])
def test_the_logs_own_names_are_refused(tmp_path, event, fields):
    with AuditLog(tmp_path) as log, pytest.raises(ValueError, match="for itself"):
        log.append(event, **fields)


def test_processes_and_threads_share_one_chain_across_rotation(tmp_path):
    def write(log, writer):
        for number in range(150):
            log.append("step", writer=writer, number=number)

    def process(name, inherited):
        log = inherited or AuditLog(tmp_path, SMALL)
        threads = [threading.Thread(target=write, args=(log, f"{name}{index}")) for index in range(2)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]

    with AuditLog(tmp_path, SMALL) as log:
        children = [FORK.Process(target=process, args=pair) for pair in (("a", None), ("b", log), ("c", log))]
        [child.start() for child in children]
        while any(child.is_alive() for child in children):
            assert verify(tmp_path).problems == []
    assert len({(entry["writer"], entry["number"]) for entry in steps(tmp_path)}) == 900 == len(steps(tmp_path))
    assert verify(tmp_path).problems == []


def test_processes_may_race_to_start_the_log(tmp_path):
    children = [FORK.Process(target=lambda: AuditLog(tmp_path).append("step")) for _ in range(6)]
    [child.start() for child in children]
    [child.join() for child in children]
    assert len(steps(tmp_path)) == 6 and verify(tmp_path).problems == []


def test_kill_9_at_random_moments_loses_no_acknowledged_entry(tmp_path):
    def write(round_, pipe):
        log = AuditLog(tmp_path, SMALL)
        for number in range(10**6):
            log.append("step", round=round_, number=number, padding="x " * (number % 7 * 500))
            os.write(pipe, b".")

    chance = random.Random(1)
    expected = set()
    for round_ in range(30):
        reader, writer = os.pipe()
        child = FORK.Process(target=write, args=(round_, writer))
        child.start()
        os.close(writer)
        with os.fdopen(reader, "rb") as acknowledgements:
            assert acknowledgements.read(1)
            time.sleep(chance.random() * 0.01)
            child.kill()
            child.join()
            expected |= {(round_, number) for number in range(1 + len(acknowledgements.read()))}
        assert verify(tmp_path).problems == []
    assert expected <= {(entry["round"], entry["number"]) for entry in steps(tmp_path)}


@pytest.mark.parametrize("fatal_call", range(1, 40))
def test_death_before_any_system_call_leaves_a_log_that_verifies_and_goes_on(tmp_path, fatal_call):
    """It covers each step of an append, a rotation and a pruning, and a write that stops halfway."""
    settings = AuditSettings(rotate_bytes=600, retention_days=1e-12)
    with AuditLog(tmp_path, settings) as log:
        log.append("step")

    def write():
        calls = iter(range(1, 10**6))

        def mortal(real):
            def call(*arguments, **options):
                if next(calls) == fatal_call:
                    if real.__name__ == "write":
                        real(arguments[0], arguments[1][: fatal_call * 7 % len(arguments[1])])
                    os.kill(os.getpid(), signal.SIGKILL)
                return real(*arguments, **options)

            return call

        for name in ("write", "pwrite", "rename", "unlink", "open", "ftruncate"):
            setattr(os, name, mortal(getattr(os, name)))
        log = AuditLog(tmp_path, settings)
        for _ in range(20):
            log.append("step")

    assert in_child(write) == -signal.SIGKILL and verify(tmp_path).problems == []
    with AuditLog(tmp_path) as log:
        log.append("step", after=True)
    assert verify(tmp_path).problems == [] and steps(tmp_path)[-1]["after"]


@pytest.mark.parametrize("room", [0, 1, 150])
def test_a_write_that_finds_no_room_raises_and_the_log_goes_on(tmp_path, room):
    def write():
        log = AuditLog(tmp_path)
        log.append("step", number=1, padding="x " * 300)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "audit.jsonl").stat().st_size + room, limits[1]))
        for _ in range(2):
            with pytest.raises(OSError, match="too large"):
                log.append("step", number=2, durable=True)
        assert verify(tmp_path).problems == []
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        log.append("step", number=3, durable=True)

    assert in_child(write) == 0 and verify(tmp_path).problems == []
    assert [entry["number"] for entry in steps(tmp_path)] == [1, 3]


def test_a_power_cut_may_leave_the_head_far_behind(tmp_path):
    with AuditLog(tmp_path) as log:
        stale = (tmp_path / "audit.head").read_bytes()
        for _ in range(5):
            log.append("step")
    (tmp_path / "audit.head").write_bytes(stale)
    with AuditLog(tmp_path) as log:
        log.append("step")
    assert verify(tmp_path).problems == [] and len(steps(tmp_path)) == 6


def test_a_running_writer_notices_log_and_head_being_set_back_together(tmp_path):
    with AuditLog(tmp_path) as log:
        earlier = {name: (tmp_path / name).read_bytes() for name in ("audit.jsonl", "audit.head")}
        log.append("step")
        for name, content in earlier.items():
            (tmp_path / name).write_bytes(content)
        log.append("step")
    assert "entry 2 is missing" in verify(tmp_path).problems[0]


def test_rotation_keeps_everything_and_pruning_takes_only_what_is_past_retention(tmp_path, monkeypatch):
    with AuditLog(tmp_path, AuditSettings(rotate_bytes=2000, retention_days=30)) as log:
        for number in range(50):
            log.append("step", number=number)
        assert len(list(tmp_path.glob("audit-*.jsonl"))) > 3 and len(steps(tmp_path)) == 50
        later = time.time() + 31 * 86400
        monkeypatch.setattr(time, "time", lambda: later)
        log.append("step", number=50)
    report = verify(tmp_path)
    assert report.problems == [] and report.first > 50
    assert [entry["number"] for entry in steps(tmp_path)] == [50]


def test_a_quiet_log_is_signed_and_pruned_by_the_age_of_its_entries(tmp_path, monkeypatch):
    with AuditLog(tmp_path, AuditSettings(retention_days=30, checkpoint_seconds=0.05)) as log:
        with monkeypatch.context() as past:
            past.setattr("plainview.audit.format.timestamp", lambda: "2020-01-01T00:00:00.000000Z")
            log.append("step")
            log.keep_tended()
            eventually(lambda: (report := verify(tmp_path)).signed_through == report.last)
        later = time.time() + 2 * 86400
        monkeypatch.setattr(time, "time", lambda: later)
        eventually(lambda: not steps(tmp_path))
    assert verify(tmp_path).problems == []


def test_an_archive_cannot_be_backdated_to_have_it_pruned(tmp_path):
    with AuditLog(tmp_path, AuditSettings(rotate_bytes=2000)) as log:
        for _ in range(30):
            log.append("step")
    oldest = min(tmp_path.glob("audit-*.jsonl"))
    oldest.write_text(oldest.read_text().replace('"time":"2', '"time":"1'))
    os.utime(oldest, (0, 0))
    AuditLog(tmp_path, AuditSettings(retention_days=30)).close()
    assert oldest.exists() and verify(tmp_path).problems
