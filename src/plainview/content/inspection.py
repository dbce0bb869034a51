"""The state that all the parts of one document share while it is cleaned.

Cleaning has two phases, so that the detector is called once. Building a job reads its part of the document and asks
for the texts that it needs judged. After the scan, `finish` returns the part as the agent may have it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from plainview.content import marks, seal
from plainview.content.limits import MAX_EMBEDDING
from plainview.content.values import Finding, Settings, Sheets, UnreadableError
from plainview.detect import load_detector
from plainview.detect.values import NOTE_RISK, Detection

_SEAL = re.compile(seal.PATTERN)
# The reason for a finding in a URL or in base64, which any mark would break.
IN_A_TOKEN = "flagged value"


class Job(Protocol):
    @property
    def is_quiet(self) -> bool:
        """After the scan: true only if `finish` would change and report nothing, so that it need not be called."""
        ...

    def finish(self, where: str) -> str: ...


class Inspection:
    def __init__(self, settings: Settings, sheets: Sheets, url: str = "") -> None:
        self.settings = settings
        self.sheets = sheets
        self.url = url
        self.sealer = seal.Sealer(settings.seal_key)
        # Every edit must be a splice that can be undone, and a lower risk than `least_marked` gets no mark.
        self.splices = False
        self.least_marked = NOTE_RISK
        self.findings: list[Finding] = []
        self.verdicts: dict[str, Detection] = {}
        # Flagged sentences that stay in sight, with their spacing normalised.
        self.shown: set[str] = set()
        self._asked: dict[str, None] = {}
        self._harmless: set[str] = set()
        self._depths: Counter[str] = Counter()

    def ask(self, text: str) -> str:
        """Have `text` judged by the next scan, and return its key in `verdicts`, which has the same offsets."""
        text = self.without_own_work(text)
        self._asked[text] = None
        return text

    def preview(self, likely: Iterable[str]) -> None:
        """Judge what has been asked so far, and texts that probably will be, so that `scan` has little left to do."""
        if self.settings.detector.classifier:  # It is promised one call for each document.
            return
        texts = [*map(self.without_own_work, likely), *self._asked]
        if self._are_harmless(texts):
            self._harmless = set(texts)

    def scan(self, around: int = 0) -> None:
        texts = [text for text in self._asked if text not in self.verdicts]
        # A few texts by themselves meet a lower threshold than in their page. If any is flagged, the page decides.
        if self._harmless and self._are_harmless([text for text in texts if text not in self._harmless]):
            self.verdicts.update(dict.fromkeys(texts, Detection()))
        elif texts:
            self.verdicts.update(zip(texts, load_detector(self.settings.detector).scan(texts, around), strict=True))
        self._asked.clear()

    def run(self, job: Job, source: str, where: str) -> str:
        self.scan()
        return source if job.is_quiet else job.finish(where)

    def _are_harmless(self, texts: list[str]) -> bool:
        return not texts or not any(found.spans for found in load_detector(self.settings.detector).scan(texts))

    def without_own_work(self, text: str) -> str:
        """`text` with spaces in place of the seals and marks from an earlier cleaning."""
        if "[" not in text and seal.PREFIX not in text:
            return text
        key = self.settings.seal_key
        text = _SEAL.sub(lambda match: match[0] if self.sealer.open(match[0]) is None else " " * len(match[0]), text)
        text = marks.MARK.sub(lambda match: " " * len(match[0]) if marks.is_own(match, key) else match[0], text)
        for notice in (marks.REDACTED, marks.disclaimer(key), seal.UNRESTORABLE):
            text = text.replace(notice, " " * len(notice))
        return text

    def mark_for(self, findings: Sequence[Finding]) -> str:
        """One mark that stands for all of the flagged findings, or "" if there are none."""
        flagged = sorted(
            (finding for finding in findings if finding.risk >= self.least_marked), key=lambda finding: -finding.risk
        )
        rules = (rule for finding in flagged for rule in finding.rules)
        return marks.mark(flagged[0].risk, rules, self.settings.seal_key) if flagged else ""

    def missing_mark(self, since: int, text: str) -> str:
        """The mark that `text` needs if something flagged was withheld from it: the findings from `since` on."""
        mark = self.mark_for([finding for finding in self.findings[since:] if finding.reason != IN_A_TOKEN])
        return mark if mark and not self.has_mark(text) else ""

    def has_mark(self, text: str) -> bool:
        return any(marks.own_marks(text, self.settings.seal_key))

    @contextmanager
    def splicing(self, least_marked: int | None) -> Iterator[None]:
        """Surrounds the cleaning of a format that is edited in its source or, with None, of one that is not."""
        outer = self.splices, self.least_marked, self.sealer
        self.splices, self.least_marked = least_marked is not None, least_marked or NOTE_RISK
        self.sealer = seal.Sealer(self.settings.seal_key, for_good=self.splices)
        try:
            yield
        finally:
            self.splices, self.least_marked, self.sealer = outer

    @contextmanager
    def embedded(self, what: str = "documents", limit: int = MAX_EMBEDDING) -> Iterator[None]:
        """Surrounds the reading of a document that lies inside another."""
        if self._depths[what] >= limit:
            raise UnreadableError("too-large", f"{what} are embedded more than {limit} deep")
        self._depths[what] += 1
        try:
            yield
        finally:
            self._depths[what] -= 1


def within(outer: str, inner: str) -> str:
    """The place of a finding in a document that is itself at `outer`."""
    return f"{outer} >> {inner}" if outer and inner else outer or inner
