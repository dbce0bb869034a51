"""A reader gets each entry once, in order, across rotation."""

import pytest

from plainview.audit import AuditLog, AuditSettings, Position, read_entries, read_new


def test_a_follower_misses_and_repeats_nothing(tmp_path):
    seen, position = [], None
    with AuditLog(tmp_path, AuditSettings(rotate_bytes=1500)) as log:
        for burst in (1, 0, 3, 25, 1, 1, 7):
            for _ in range(burst):
                log.append("step")
            for entry, reached in read_new(tmp_path, position):
                seen.append(entry)
                position = reached
        assert seen == list(read_entries(tmp_path))
    assert [entry["seq"] for entry in seen] == list(range(1, len(seen) + 1))
    assert next(read_new(tmp_path, Position(seq=20)))[0]["seq"] == 21


def test_an_archive_that_cannot_be_opened_is_an_error_and_not_a_hang(tmp_path):
    (tmp_path / "audit-000000000005.jsonl").symlink_to(tmp_path / "unmounted")
    with pytest.raises(FileNotFoundError):
        list(read_entries(tmp_path))


def test_a_missing_log_and_a_half_written_line_give_no_entries(tmp_path):
    assert list(read_entries(tmp_path / "none")) == []
    (tmp_path / "audit.jsonl").write_text('{"v":1,"seq":1,')
    assert list(read_entries(tmp_path)) == []
