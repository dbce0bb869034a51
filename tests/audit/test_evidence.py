"""Page text is kept encrypted, within its bound and the log's retention, and a change to it shows."""

import os
import random

from plainview.audit import AuditSettings
from plainview.audit.evidence import Evidence
from plainview.policy import Policy
from plainview.policy.tracing.reading import read_text
from plainview.policy.tracing.sources import Sources
from plainview.secrets.redaction import Redactor

POLICY = Policy()
KEY = "AKIA" + "Q7ZX3M5TPL2WV6RB"


def note(evidence, text):
    (read := Sources()).keep(read_text("https://example.test/", text).text)
    return evidence.note(POLICY, read).get("evidence")


def text_of(evidence, name):
    kept = (item := evidence.get(name)) and evidence.text(item["texts"][0][0])
    return kept and kept["text"]


def test_text_is_encrypted_and_redacted_and_a_swapped_file_is_not_shown(tmp_path):
    evidence = Evidence(tmp_path, AuditSettings())
    Redactor().add("heron-lantern-7")
    one, two = note(evidence, f"Kettle {KEY} heron-lantern-7 ada@example.org"), note(evidence, "Toaster")
    assert text_of(Evidence(tmp_path, AuditSettings()), one) == "Kettle [redacted] [redacted] ada@example.org"
    assert not any(b"Kettle" in file.read_bytes() for file in (tmp_path / "evidence").iterdir())
    (tmp_path / "evidence" / two).replace(tmp_path / "evidence" / one)
    assert (evidence.get(one), evidence.get("../evidence.key")) == (None, None)


def test_the_oldest_make_room(tmp_path):
    evidence, chance = Evidence(tmp_path, AuditSettings(evidence_bytes=1 << 20)), random.Random(1)
    names = [note(evidence, " ".join(f"w{chance.randrange(99999)}" for _ in range(9000))) for _ in range(60)]
    assert sum(file.stat().st_size for file in (tmp_path / "evidence").iterdir()) <= 1 << 20
    assert text_of(evidence, names[-1]) and not text_of(evidence, names[0])


def test_text_lasts_as_long_as_the_last_entry_that_names_it(tmp_path):
    evidence = Evidence(tmp_path, AuditSettings(retention_days=1))
    old, _ = note(evidence, "Kettle"), note(evidence, "Toaster")
    for file in (tmp_path / "evidence").iterdir():
        os.utime(file, (0, 0))
    again = note(evidence, "Toaster")
    evidence.prune()
    assert (text_of(evidence, old), text_of(evidence, again)) == (None, "Toaster")


def test_with_no_room_nothing_is_kept(tmp_path):
    assert note(Evidence(tmp_path, AuditSettings(evidence_bytes=0)), "Kettle") is None
    assert list(tmp_path.iterdir()) == []
