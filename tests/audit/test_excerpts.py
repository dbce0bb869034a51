"""A secret that straddles the end of an excerpt is not logged up to the cut."""

import json

from hypothesis import given
from hypothesis import strategies as st
from support.proxy import running_proxy

from plainview.agent import Gate
from plainview.audit.excerpts import MAX_EXCERPT
from plainview.content.values import Finding
from plainview.secrets.redaction import Redactor

KEY = "AKIA" + "Q7ZX3M5TPL2WV6RB"


def straddling(limit):
    return ("the " * limit)[: limit - 13] + f" {KEY} and more words"


def test_neither_the_proxy_nor_the_gate_logs_the_start_of_a_key(site):
    with running_proxy("127.0.0.1:*") as proxy, Gate(proxy.state_dir) as gate:
        proxy.fetch(site.serve("/", f"<p>Hello</p><p hidden>{straddling(MAX_EXCERPT)}</p>"))
        texts = [straddling(MAX_EXCERPT), straddling(1000)]
        gate.report([Finding("visible", "reported", "flagged", "", text, 4) for text in texts], site.url)
        log = (proxy.state_dir / "audit.jsonl").read_text()
    assert sum("findings" in json.loads(line) for line in log.splitlines()) == 2
    assert KEY[:6] not in log


@given(st.integers(0, 80))
def test_no_cut_shows_part_of_a_key(limit):
    text = f"één {KEY} twee {KEY} drie"
    cut = Redactor().text(text, limit)
    assert "één [redacted] twee [redacted] drie".startswith(cut)
    assert len(cut) <= limit
