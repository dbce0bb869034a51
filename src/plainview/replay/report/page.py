"""The HTML report: one file with no script, in which everything from the capture is text."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from plainview.audit.html_file import write_html
from plainview.audit.lines import short_place, source_line
from plainview.content.formats.readable import readable
from plainview.content.values import UnreadableError
from plainview.detect.values import ALERT_RISK, NOTE_RISK
from plainview.errors import PlainviewError
from plainview.policy.tracing.reading import MAX_KEPT
from plainview.replay.capture import Capture
from plainview.replay.outcome import Outcome
from plainview.replay.report.passages import Row, side_by_side
from plainview.replay.report.summary import Tally
from plainview.replay.report.trails import Trails
from plainview.secrets.redaction import Redactor
from plainview.terminal import plural, printable

# Pages that are shown before and after: so many that are flagged, and as many that only had text withheld.
MAX_PAGES = 200
# Of the text of all pages together.
MAX_CHARACTERS = 50_000_000
_MAX_REDACTED_CHARACTERS = 8192


@dataclass(frozen=True, slots=True)
class Details:
    """What an exchange of the timeline opens to. `cut` counts the characters of `text` that are left out."""

    withheld: int
    rows: list[Row]
    fields: tuple[tuple[str, str], ...]
    text: str
    cut: int


class Report:
    """Use as a context manager. It is redacted when it is written, by which time all of the secrets are known."""

    def __init__(self, path: Path, capture: Capture, redactor: Redactor) -> None:
        """Raises PlainviewError."""
        self._path, self._capture, self._redactor = path.expanduser(), capture, redactor
        if not os.access(self._path.parent, os.W_OK) or self._path.is_dir():
            raise PlainviewError(f"--html {path}: can't write a file there")
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = 0
        self._start = 0.0
        self._pages = {True: 0, False: 0}
        self._trails = Trails()
        self._room = MAX_CHARACTERS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def add(self, outcome: Outcome) -> None:
        self._count += 1
        self._start = min(self._start or outcome.time, outcome.time)
        text = _text_of(outcome)
        limit = min(MAX_KEPT["pages"], self._room)
        # A secret holds no line break, or else is known by its start, so none is halved here.
        kept = text if len(text) <= limit else text[:limit].rpartition("\n")[0] or text[:limit].rpartition(" ")[0]
        self._room -= len(kept)
        details = Details(outcome.withheld, self._rows(outcome), outcome.fields, kept, len(text) - len(kept))
        findings = [replace(found, text=found.text[:_MAX_REDACTED_CHARACTERS]) for found in outcome.riskiest]
        outcome = replace(outcome, change=None, shown=None, request=None, log=[], findings=findings)
        pickle.dump((outcome, details), self._spool)
        self._trails.add(self._count, outcome, details.fields)

    def write(self, tally: Tally) -> None:
        """Raises PlainviewError."""
        write_html(
            self._path,
            "plainview.replay.report",
            "report.html",
            {"text": self._text, "lines": self._lines, "place": short_place, "source": source_line, "plural": plural},
            capture=self._capture,
            tally=tally,
            trails=self._trails.all,
            timeline=self._timeline(),
            start=self._start,
            started=datetime.fromtimestamp(self._start, UTC),
            note_risk=NOTE_RISK,
            alert_risk=ALERT_RISK,
        )

    def _rows(self, outcome: Outcome) -> list[Row]:
        is_flagged = outcome.risk >= NOTE_RISK
        if not outcome.change or self._pages[is_flagged] >= MAX_PAGES:
            return []
        self._pages[is_flagged] += 1
        try:
            return side_by_side(*outcome.change, outcome.findings)
        except UnreadableError:
            return []

    def _timeline(self) -> Iterator[tuple[Outcome, Details]]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._count))

    def _text(self, text: object, limit: int = 600) -> str:
        return printable(self._redactor.text(str(text), _MAX_REDACTED_CHARACTERS), limit)

    def _lines(self, text: str) -> str:
        return "\n".join(filter(None, map(printable, self._redactor.text(text).splitlines())))


def _text_of(outcome: Outcome) -> str:
    try:
        return readable(outcome.shown).text if outcome.shown else ""
    except UnreadableError:
        return ""
