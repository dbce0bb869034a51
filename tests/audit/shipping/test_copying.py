"""A copy of the log holds no secret, follows rotation and retention, and verifies with the public key alone."""

import stat

import pytest
from support.proxy import running_proxy

from plainview.audit import AuditLog, AuditSettings, read_entries, verify
from plainview.audit.shipping.copying import Copy
from plainview.audit.signing import read_public_key
from plainview.errors import PlainviewError


@pytest.fixture
def folders(tmp_path):
    return tmp_path / "state", tmp_path / "copy"


def problems(state, copy):
    return verify(copy, read_public_key(state / "audit.pub")).problems


def write(log, count):
    for number in range(count):
        log.append("request", url=f"https://example.test/{number}")


@pytest.mark.parametrize("retention", [None, 1e-9])
def test_the_copy_verifies_after_each_update(folders, retention):
    state, folder = folders
    with AuditLog(state, AuditSettings(rotate_bytes=3000, retention_days=retention)) as log:
        copy = Copy(log, state, folder)
        for count in (0, 1, 30, 0, 7):
            write(log, count)
            copy = Copy(log, state, folder) if count == 7 else copy
            copy.update()
            assert problems(state, folder) == []
            assert list(read_entries(folder)) == list(read_entries(state))
        assert copy.update() == copy.update()
    assert {file.suffix for file in folder.iterdir()} == {".jsonl", ".pub"}
    assert stat.S_IMODE((folder / "audit.jsonl").stat().st_mode) & 0o137 == 0


def test_half_a_line_is_copied_again_and_an_edit_shows(folders):
    state, folder = folders
    with AuditLog(state) as log:
        write(log, 3)
        (copy := Copy(log, state, folder)).update()
        (file := folder / "audit.jsonl").write_bytes(file.read_bytes()[:-30])
        copy.update()
    assert problems(state, folder) == []
    file.write_text(file.read_text().replace("test/1", "test/9"))
    assert problems(state, folder)


def test_a_folder_takes_the_copy_of_one_log_and_is_no_state_folder(folders, tmp_path):
    state, folder = folders
    with AuditLog(state) as log, AuditLog(tmp_path / "other") as other:
        Copy(log, state, folder).update()
        with pytest.raises(PlainviewError, match="another log"):
            Copy(other, tmp_path / "other", folder).update()
        for wrong in (state, state / "copy", tmp_path / "other"):
            with pytest.raises(PlainviewError, match="of its own"):
                Copy(log, state, wrong)


def test_a_proxy_leaves_a_whole_copy_when_it_stops(folders, site):
    state, folder = folders
    with running_proxy(site.url, state_dir=state, arguments=[f"--audit-copy={folder}"]) as proxy:
        proxy.fetch(url := site.serve("/", "<p>Open from nine."))
    assert problems(state, folder) == [] and url in [entry.get("url") for entry in read_entries(folder)]
