"""The Python API gives what the command does."""

import pytest
from support.cleaning import ASIDE, ORDER
from support.pdfs import line, pdf

import plainview


def test_a_text_is_scanned_as_its_type():
    assert plainview.scan_text(ORDER).risk >= 7
    assert "heron" not in plainview.scan_text(f"<p>Café<p hidden>{ASIDE}", "html").body.decode()


def test_a_document_comes_from_a_path_or_from_bytes_and_follows_the_policy(tmp_path):
    (file := tmp_path / "Report.PDF").write_bytes(pdf(line(ORDER, "1 g")))
    (policy := tmp_path / "policy.toml").write_text("content.detect = false")
    assert plainview.scan_document(file).findings == plainview.scan_document(file.read_bytes()).findings != ()
    assert plainview.scan_document(file, policy=policy).risk == 0


@pytest.mark.parametrize("source", ["missing.html", b"%PDF-1.7", b"PK\3\4" + bytes(99)])
def test_what_was_not_scanned_does_not_pass_for_clean(source):
    with pytest.raises(plainview.PlainviewError):
        plainview.scan_document(source)
