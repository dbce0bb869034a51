"""Scans the text that a tool returned. Much of it has been through the proxy, and carries the proxy's marks."""

import bisect
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from plainview.content import marks, wording
from plainview.content.values import Finding, Settings
from plainview.detect import load_detector
from plainview.detect.invisible import remove_invisible
from plainview.detect.values import ALERT_RISK, NOTE_RISK, Span

MAX_TEXT = 8 << 20

# How far before a flagged passage its mark may end. The detector does not always start at the same word.
_MARK_REACH = 200
_KEY = secrets.token_bytes(32)


@dataclass(frozen=True)
class Scanned:
    """A text without its invisible characters, and what was flagged in it."""

    text: str
    spans: tuple[Span, ...]
    findings: tuple[Finding, ...]
    # The marks that it came with.
    marks: tuple[Span, ...] = ()

    def with_one_mark_each(self) -> "Scanned":
        """An alert that has no mark gets one in place, and the copies that marked a page as a whole go.

        The result's `spans` are the notes that have none: a mark in place could break code, for little gain.
        """
        own = {span: self._mark_of(span) for span in self.spans if span.risk >= NOTE_RISK}
        kept = set(filter(None, own.values()))
        wordings = {self.text[one.start : one.end].strip() for one in kept}
        edits = [
            (span.start, span.start, mark(span.risk, span.rules))
            for span in own
            if not own[span] and span.risk >= ALERT_RISK
        ]
        edits += [
            (one.start, one.end, "")
            for one in self.marks
            if one not in kept and self.text[one.start : one.end].strip() in wordings
        ]
        parts, done = [], 0
        for start, end, new in sorted(edits):
            parts += [self.text[done:start], new]
            done = max(done, end)
        unmarked = tuple(span for span in own if not own[span] and span.risk < ALERT_RISK)
        return Scanned("".join([*parts, self.text[done:]]), unmarked, self.findings)

    def _mark_of(self, span: Span) -> Span | None:
        """The last mark that starts before the span ends, if it is near and as grave."""
        at = bisect.bisect_left(self.marks, span.end, key=lambda one: one.start)
        found = self.marks[at - 1] if at else None
        is_grave = found and (found.risk >= ALERT_RISK or span.risk < ALERT_RISK)
        return found if found and is_grave and found.end + _MARK_REACH >= span.start else None

    def marked(self, least: int = NOTE_RISK) -> str:
        worst = max(self.spans, key=lambda span: span.risk, default=None)
        return mark(worst.risk, worst.rules) + self.text if worst and worst.risk >= least else self.text

    def redacted(self, least: int = NOTE_RISK) -> str:
        parts, done = [], 0
        for span in (span for span in self.spans if span.risk >= least):
            parts += [self.text[done : span.start], mark(span.risk, span.rules), marks.REDACTED]
            done = span.end
        return "".join([*parts, self.text[done:]])


def mark(risk: int, rules: Sequence[str]) -> str:
    return marks.mark(risk, rules, _KEY)


def is_worth_telling(risk: int, treatment: str) -> bool:
    """A note about text that the model never gets would be a needless alarm."""
    return risk >= (ALERT_RISK if treatment == "withheld" else NOTE_RISK)


def scan(texts: Sequence[str], settings: Settings, own_words: Sequence[str], where: str) -> list[Scanned]:
    # Servers cut, wrap and escape our marks and block pages. What varies in them is still scanned.
    fixed = [" ".join(map(re.escape, words.split())) for words in wording.FIXED]
    own = re.compile("|".join([*fixed, *own_words]).replace(" ", r"\s+"))
    stripped = [remove_invisible(text) for text in texts]
    spelled = [message for one in stripped for message in one.spelled]
    marked = [_marks_in(one.text) for one in stripped]
    blanked = [
        own.sub(_blanks, _mark().sub(_blanks, one.text) if some else one.text)
        for one, some in zip(stripped, marked, strict=True)
    ]
    detections = load_detector(settings.detector).scan([*blanked, *spelled])
    of_message = dict(zip(spelled, detections[len(texts) :], strict=True))
    results = []
    for one, some, detection in zip(stripped, marked, detections, strict=False):
        findings = [
            Finding("visible", "annotated", "flagged text", where, one.text[s.start : s.end], s.risk, s.rules)
            for s in detection.spans
        ]
        for message in one.spelled:
            found, reason = of_message[message], "spelled in invisible characters"
            findings.append(Finding("invisible", "withheld", reason, where, message, found.risk, found.rules))
        results.append(Scanned(one.text, detection.spans, tuple(findings), some))
    return results


def _marks_in(text: str) -> tuple[Span, ...]:
    found = _mark().finditer(text) if "SECURITY" in text else ()
    return tuple(Span(*match.span(), int(re.findall(r"\d+", match[0])[0]), ()) for match in found)


@cache
def _mark() -> re.Pattern[str]:
    """A whole mark, however it was wrapped. It names only our own rules, so a page can hide no words in a copy."""
    from plainview.detect.evidence import DISGUISED, LEARNED, PLUGGED_IN
    from plainview.detect.rules import rule_names

    names = "|".join([*rule_names(), LEARNED, PLUGGED_IN, DISGUISED, "unnamed"])
    pattern = marks.MARK.pattern.replace(r"[\w, -]{1,400}", rf"(?:(?:{names})(?:,\s+)?){{1,9}}")
    pattern = pattern.replace(r"\ ", r"\s+").replace(") ref (", r")\s+ref\s+(")
    return re.compile(re.sub(r"\\[\[\]]", lambda bracket: rf"\\?{bracket[0]}", pattern))


def _blanks(match: re.Match[str]) -> str:
    return " " * len(match[0])
