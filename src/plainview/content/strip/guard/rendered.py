"""Scans the text that the guard finds in a live page, which the page's scripts may have written."""

import hashlib
import hmac
import json
from dataclasses import replace
from typing import Self

from pydantic import BaseModel

from plainview.content import marks
from plainview.content.flag.passages import Passage
from plainview.content.flag.relayed import is_worth_telling
from plainview.content.inspection import Inspection
from plainview.content.values import Finding, Settings
from plainview.detect.values import ALERT_RISK

_WHERE = "live page"
_IN_EDITOR = "editor or field in live page"


class Report(BaseModel):
    """What js/report/proxy.js sends."""

    key: str
    url: str

    @classmethod
    def read(cls, body: bytes, seal_key: bytes) -> Self:
        """Raises ValueError for a bad report."""
        # A script can cut a string between two surrogates, which Pydantic's own JSON parser would refuse.
        report = cls.model_validate_json(json.dumps(json.loads(body), ensure_ascii=False).encode(errors="replace"))
        # Only a page that the proxy delivered from this origin has its key, so no other can get the origin distrusted.
        if not hmac.compare_digest(report.key.encode(), seal_key.hex().encode()):
            raise ValueError("not from this origin's guard")
        return report


class Typing(Report):
    # The page's address, if the words are in that and were not typed.
    address: str = ""


class Picture(Report):
    address: str


class Frame(Report):
    markup: str


class Rendered(Report):
    """A visible passage comes as the text of each of its nodes."""

    visible: list[list[str]]
    hidden: list[str]
    labels: list[str]
    # How many passages of the page earlier reports have had judged.
    earlier: int = 0
    # The positions in `visible` of what is in an editor or a field.
    drafts: frozenset[int] = frozenset()
    # And of what is in no node.
    apart: frozenset[int] = frozenset()
    # From earlier answers: each stands for a flagged sentence that the task has been told of.
    receipts: frozenset[str] = frozenset()


def scan_rendered(report: bytes, settings: Settings, run: str) -> tuple[bytes, str, list[Finding]]:
    """The guard's answer, the page's address, and what is new to this run of the task.

    Raises ValueError for a bad report.
    """
    rendered = Rendered.read(report, settings.seal_key)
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
    # A finding that is annotated where it stands needs no second mark. The others share the page's.
    unmarked: list[Finding] = []
    for index, passage in enumerate(visible):
        before = len(inspection.findings)
        # What needs no change is harmless, or was annotated and logged on its way to the page.
        if not passage.is_quiet and passage.rewritten() != rendered.visible[index]:
            changed[index] = passage.finish_pieces(_IN_EDITOR if index in rendered.drafts else _WHERE)
        if index in rendered.drafts or index in rendered.apart:
            unmarked += inspection.findings[before:]
    before = len(inspection.findings)
    for passage in hidden:
        if not inspection.has_mark(passage.text):
            passage.report(_WHERE, "hidden", "withheld" if settings.withhold else "reported", "hidden when rendered")
    flagged = []
    for index, passage in enumerate(labels):
        if not passage.is_quiet and not inspection.has_mark(passage.text):
            passage.report(_WHERE, "label", "withheld" if settings.withhold else "reported", "flagged label")
            flagged.append(index)

    unmarked += [found for found in inspection.findings[before:] if is_worth_telling(found.risk, found.treatment)]
    page_marks = [(max((finding.risk for finding in unmarked), default=0), inspection.mark_for(unmarked))]
    # An annotation that has been withheld along with its text marks the page instead.
    carried = (match for text in rendered.hidden for match in marks.own_marks(text, settings.seal_key))
    rated = ((int(match[0].partition("risk=")[2].partition("/")[0]), match[0]) for match in carried)
    risk, mark = max(page_marks + [pair for pair in rated if is_worth_telling(pair[0], "withheld")])
    answer = {
        "visible": changed,
        "labels": flagged if settings.withhold else [],
        "mark": mark,
        "risk": risk,
    }
    return answer, inspection.findings
