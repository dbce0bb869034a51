"""Scans the text that the guard finds in a live page, which the page's scripts may have written."""

import hashlib
import hmac
import json
from dataclasses import replace

from pydantic import BaseModel

from plainview.content.inspection import Inspection
from plainview.content.passages import Passage
from plainview.content.values import Finding, Settings
from plainview.detect.values import ALERT_RISK

_WHERE = "live page"
_IN_EDITOR = "editor or field in live page"


class Rendered(BaseModel):
    """What js/scan.js sends. A visible passage comes as the text of each of its nodes."""

    key: str
    url: str
    visible: list[list[str]]
    hidden: list[str]
    labels: list[str]
    # How many passages of the page earlier reports have had judged.
    earlier: int = 0
    # The positions in `visible` of what is in an editor or a field.
    drafts: frozenset[int] = frozenset()
    # From earlier answers: each stands for a flagged sentence that the task has been told of.
    receipts: frozenset[str] = frozenset()


def scan_rendered(report: bytes, settings: Settings, run: str) -> tuple[bytes, str, list[Finding]]:
    """The guard's answer, the page's address, and what is new to this run of the task.

    Raises ValueError for a bad report.
    """
    # A script can cut a string between two surrogates, which Pydantic's own JSON parser would refuse.
    text = json.dumps(json.loads(report), ensure_ascii=False).encode(errors="replace")
    rendered = Rendered.model_validate_json(text)
    # Only a page that the proxy delivered from this origin has its key, so no other can get the origin distrusted.
    if not hmac.compare_digest(rendered.key.encode(), settings.seal_key.hex().encode()):
        raise ValueError("not from this origin's guard")
    answer, findings = _scan(rendered, settings)
    if settings.on_injection == "block" and any(finding.risk >= ALERT_RISK for finding in findings):
        # The page has been delivered, so the most that can be held back is the text itself.
        answer, findings = _scan(rendered, replace(settings, on_injection="redact"))
    receipts = {finding: _receipt(finding, rendered.url, run) for finding in findings if _counts_once(finding)}
    news = [finding for finding in findings if receipts.get(finding) not in rendered.receipts]
    return json.dumps({**answer, "receipts": list(receipts.values())}).encode(), rendered.url, news


def _counts_once(finding: Finding) -> bool:
    """Each keystroke rewrites an editor's text and its unseen copies, and must not undo the owner's `task clear`.

    Elsewhere in sight, a sentence that is written again may open a new message.
    """
    return finding.risk > 0 and (finding.kind != "visible" or finding.where == _IN_EDITOR)


def _receipt(finding: Finding, url: str, run: str) -> str:
    facts = [run, url, finding.kind, finding.risk >= ALERT_RISK, finding.text.split()]
    return hashlib.blake2s(json.dumps(facts).encode(), digest_size=16).hexdigest()


def _scan(rendered: Rendered, settings: Settings) -> tuple[dict[str, object], list[Finding]]:
    inspection = Inspection(settings, {})
    visible = [Passage(inspection, pieces, editable=True) for pieces in rendered.visible]
    hidden = [Passage(inspection, [text]) for text in rendered.hidden]
    labels = [Passage(inspection, [text]) for text in rendered.labels]
    inspection.scan(around=rendered.earlier)

    changed = {}
    for index, passage in enumerate(visible):
        # What needs no change is harmless, or was annotated and logged on its way to the page.
        if not passage.is_quiet and passage.rewritten() != rendered.visible[index]:
            changed[index] = passage.finish_pieces(_IN_EDITOR if index in rendered.drafts else _WHERE)
    for passage in hidden:
        if not inspection.has_mark(passage.text):
            passage.report(_WHERE, "hidden", "withheld" if settings.withhold else "reported", "hidden when rendered")
    flagged = []
    for index, passage in enumerate(labels):
        if not passage.is_quiet and not inspection.has_mark(passage.text):
            passage.report(_WHERE, "label", "withheld" if settings.withhold else "reported", "flagged label")
            flagged.append(index)

    answer = {
        "visible": changed,
        "labels": flagged if settings.withhold else [],
        "mark": inspection.mark_for(inspection.findings),
        "risk": max((finding.risk for finding in inspection.findings), default=0),
    }
    return answer, inspection.findings
