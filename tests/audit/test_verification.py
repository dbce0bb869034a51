"""Every change to a log shows, with its place, before and after a restart, and from a copy with the public key."""

import hashlib
import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from plainview.audit import AuditLog, AuditSettings, read_entries, verify
from plainview.audit.signing import read_public_key


def fill(folder, count=4, **options):
    with AuditLog(folder, AuditSettings(**options)) as log:
        for number in range(count):
            log.append("request", url=f"https://shop.example/{number}", verdict="block")
    return folder


def edit(change):
    def tamper(folder):
        log = folder / "audit.jsonl"
        log.write_text("".join(change(log.read_text().splitlines(keepends=True))))

    return tamper


def delete(*names):
    return lambda folder: [(folder / name).unlink() for name in names]


def rehashed(lines):
    """Follows the documented format, as anyone without the key could."""
    previous = "0" * 64
    for line in lines:
        body, _, rest = line.replace('"block"', '"allow"').rpartition(',"hash":"')
        previous = hashlib.sha256((previous + body).encode()).hexdigest()
        yield f'{body},"hash":"{previous}{rest[64:]}'


cut = edit(lambda lines: lines[:-2])
TAMPERING = {
    "edited": (edit(lambda x: [*x[:2], x[2].replace("block", "allow"), *x[3:]]), "line 3: the entry was edited"),
    "renumbered": (edit(lambda x: [*x[:2], x[2].replace('"seq":3', '"seq":99'), *x[3:]]), "line 3: the entry was"),
    "rehashed": (edit(rehashed), "line 2: the entry was edited"),
    "cut": (cut, "cut short: entries 5 to 6 are missing"),
    "cut inside a line": (edit(lambda x: [*x[:-1], x[-1][:50]]), "cut short: entry 6 is missing"),
    "line removed": (edit(lambda x: x[:2] + x[3:]), "line 3: entry 3 is missing"),
    "start removed": (edit(lambda x: x[2:]), "entries 1 to 2 are missing"),
    "swapped": (edit(lambda x: [x[0], x[2], x[1], *x[3:]]), "line 3: entry 2 is repeated or out of order"),
    "repeated": (edit(lambda x: [*x, x[2]]), "line 7: entry 3 is repeated"),
    "junk": (edit(lambda x: [*x[:2], "[]\n", *x[2:]]), "line 3: not an audit entry"),
    "added without a line break": (edit(lambda x: [*x, '{"v":1,"seq":7,"verdict":"allow"} ']), "line 7: the line is"),
    "emptied": (edit(lambda x: []), "entries 1 to 6 are missing"),
    "deleted": (delete("audit.jsonl"), "audit.jsonl was deleted"),
    "deleted with its head": (delete("audit.jsonl", "audit.head"), "there is no audit log"),
    "cut, head deleted": (lambda folder: (cut(folder), delete("audit.head")(folder)), "audit.head was deleted"),
    "cut, key deleted": (lambda folder: (cut(folder), delete("audit.key")(folder)), "audit.key is missing"),
}


@pytest.mark.parametrize("name", TAMPERING)
def test_tampering_is_located_and_no_restart_hides_it(tmp_path, name):
    tamper, expected = TAMPERING[name]
    assert verify(fill(tmp_path)).problems == []
    tamper(tmp_path)
    assert expected in "\n".join(verify(tmp_path).problems)
    for _ in range(2):
        fill(tmp_path, 10, rotate_bytes=1500, retention_days=30)
        assert verify(tmp_path).problems
    with AuditLog(tmp_path) as log:
        log.append("later")
    assert "later" in [entry["event"] for entry in read_entries(tmp_path)]


@pytest.mark.parametrize("name", TAMPERING)
def test_tampering_under_a_running_writer_shows(tmp_path, name):
    with AuditLog(fill(tmp_path)) as log:
        TAMPERING[name][0](tmp_path)
        log.append("later")
    assert verify(tmp_path).problems and "later" in [entry["event"] for entry in read_entries(tmp_path)]


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(at=st.floats(0, 1, exclude_max=True), removed=st.integers(0, 3), inserted=st.binary(max_size=3))
def test_any_change_of_bytes_shows(tmp_path, at, removed, inserted):
    log = tmp_path / "audit.jsonl"
    original = (log if log.exists() else fill(tmp_path) / log.name).read_bytes()
    offset = int(at * (len(original) - 4))
    changed = original[:offset] + inserted + original[offset + removed :]
    log.write_bytes(changed)
    problems = verify(tmp_path).problems
    log.write_bytes(original)
    assert bool(problems) == (changed != original)


@pytest.mark.parametrize("index", [0, 1, -1])
def test_a_deleted_archive_shows(tmp_path, index):
    sorted(fill(tmp_path, 30, rotate_bytes=1500).glob("audit-*.jsonl"))[index].unlink()
    (problem,) = verify(tmp_path).problems
    assert "missing" in problem


def copy_of(folder):
    copy = folder.with_name("copy")
    shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("audit.key", "audit.head", "audit.pub"))
    return copy, read_public_key(folder / "audit.pub")


def test_a_copy_verifies_with_the_public_key_alone(tmp_path):
    copy, key = copy_of(fill(tmp_path / "log", 30, rotate_bytes=1500))
    assert verify(copy, key).problems == []
    other = read_public_key(fill(tmp_path / "other") / "audit.pub")
    assert "not signed with this key" in verify(copy, other).problems[0]
    assert verify(tmp_path / "log", other).problems


@pytest.mark.parametrize(
    ("change", "expected"),
    [(rehashed, "not the ones that it signed"), (lambda x: rehashed(x[:-1]), "entries 1 to 5 are not signed")],
)
def test_a_rewritten_copy_fails_with_or_without_its_checkpoints(tmp_path, change, expected):
    copy, key = copy_of(fill(tmp_path / "log"))
    edit(change)(copy)
    assert expected in verify(copy, key).problems[0]


def test_a_kept_checkpoint_shows_that_the_whole_folder_was_set_back(tmp_path):
    shutil.copytree(fill(tmp_path / "log"), tmp_path / "old")
    with AuditLog(fill(tmp_path / "log")) as log:
        kept = json.loads(json.dumps(log.checkpoint()))
    assert verify(tmp_path / "log", checkpoint=kept).problems == verify(tmp_path / "old").problems == []
    assert "cut short" in verify(tmp_path / "old", checkpoint=kept).problems[0]
    assert "differs" in verify(fill(tmp_path / "old", 20), checkpoint=kept).problems[0]


def test_a_claim_of_pruning_does_not_get_around_a_kept_checkpoint(tmp_path):
    with AuditLog(fill(tmp_path)) as log:
        kept = log.checkpoint()
    fill(tmp_path, 10, rotate_bytes=1500, retention_days=1e-12)
    assert verify(tmp_path).problems == []
    assert "no longer in the log" in verify(tmp_path, checkpoint=kept).problems[0]


def test_a_log_in_format_1_verifies_and_goes_on(tmp_path, request):
    """The sample stands for users' stored logs, so it is never to be written again."""
    shutil.copytree(request.path.with_name("format-1"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "audit.key").write_bytes(bytes(32))
    assert verify(tmp_path).problems == [] and verify(tmp_path).entries == 8
    assert verify(fill(tmp_path)).problems == []
