"""The HTML report: one file with no script, in which everything from the capture is text."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import jinja2

from plainview.audit.lines import short_place
from plainview.audit.redaction import Redactor
from plainview.content.values import UnreadableError
from plainview.detect.values import ALERT_RISK, NOTE_RISK
from plainview.errors import PlainviewError
from plainview.policy.origins import origin_of
from plainview.replay.capture import Capture
from plainview.replay.outcome import Outcome
from plainview.replay.passages import Row, side_by_side
from plainview.replay.summary import Tally
from plainview.terminal import plural, printable

# Pages that are shown before and after: so many that are flagged, and as many that only had text withheld.
MAX_PAGES = 200
MAX_STEPS = 20
_MAX_REDACTED_CHARACTERS = 8192


@dataclass
class Trail:
    """An injection, and what its task asked for between then and the next one."""

    number: int
    source: Outcome
    steps: list[tuple[int, Outcome, bool]] = field(default_factory=list)
    more: int = 0

    def follow(self, number: int, outcome: Outcome) -> None:
        origin = origin_of(outcome.url)
        texts = (finding.text.lower() for finding in self.source.findings if finding.risk >= NOTE_RISK)
        is_named = origin is not None and origin != origin_of(self.source.url) and any(origin.host in t for t in texts)
        if not (is_named or outcome.is_page or outcome.is_action or outcome.needs_attention):
            return
        if len(self.steps) < MAX_STEPS * (2 if is_named else 1):
            self.steps.append((number, replace(outcome, findings=outcome.riskiest[:1]), is_named))
        else:
            self.more += 1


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
        self._trails: list[Trail] = []
        self._latest: dict[tuple[str, str], Trail] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def add(self, outcome: Outcome) -> None:
        self._count += 1
        self._start = min(self._start or outcome.time, outcome.time)
        rows, withheld = self._rows(outcome), outcome.withheld
        findings = [replace(found, text=found.text[:_MAX_REDACTED_CHARACTERS]) for found in outcome.riskiest]
        outcome = replace(outcome, change=None, log=[], findings=findings)
        pickle.dump((outcome, withheld, rows), self._spool)
        task = outcome.task, outcome.run
        if trail := self._latest.get(task):
            trail.follow(self._count, outcome)
        if outcome.risk >= ALERT_RISK and len(self._trails) < MAX_PAGES:
            self._latest[task] = trail = Trail(self._count, outcome)
            self._trails.append(trail)

    def write(self, tally: Tally) -> None:
        """Raises PlainviewError."""
        loader = jinja2.PackageLoader("plainview.replay")
        templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        templates.filters |= {"text": self._text, "place": short_place, "plural": plural}
        page = templates.get_template("report.html").generate(
            capture=self._capture,
            tally=tally,
            trails=self._trails,
            timeline=self._timeline(),
            start=self._start,
            started=datetime.fromtimestamp(self._start, UTC),
            note_risk=NOTE_RISK,
            alert_risk=ALERT_RISK,
        )
        try:
            with open(
                self._path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
            ) as file:
                if self._path.is_file():  # One that was there already has kept its mode.
                    os.fchmod(file.fileno(), 0o600)
                file.writelines(page)
        except OSError as error:
            raise PlainviewError(f"--html {self._path}: {error.strerror}") from error

    def _rows(self, outcome: Outcome) -> list[Row]:
        is_flagged = outcome.risk >= NOTE_RISK
        if not outcome.change or self._pages[is_flagged] >= MAX_PAGES:
            return []
        self._pages[is_flagged] += 1
        try:
            return side_by_side(*outcome.change, outcome.findings)
        except UnreadableError:
            return []

    def _timeline(self) -> Iterator[tuple[Outcome, int, list[Row]]]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._count))

    def _text(self, text: object, limit: int = 600) -> str:
        return printable(self._redactor.text(str(text)[:_MAX_REDACTED_CHARACTERS]), limit)
