"""A replay as a person reads it in a terminal."""

import contextlib
import sys
from collections import Counter
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from plainview.audit.lines import short_place, source_line
from plainview.detect.values import ALERT_RISK, NOTE_RISK
from plainview.replay.outcome import Outcome
from plainview.secrets.redaction import Redactor
from plainview.terminal import paint, plural, printable

_MAX_FINDINGS = 3
_MAX_URL = 160
_MAX_TEXT = 160


class Tally:
    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.codes: Counter[str] = Counter()
        # Blocked exchanges are among these too.
        self.scanned = self.flagged = 0
        self.sent_anyway = 0
        self.withheld = 0
        self.lacking_sheets = 0
        self.needs_attention = False

    def add(self, outcome: Outcome) -> None:
        self.statuses[outcome.status] += 1
        self.codes.update(filter(None, [outcome.code]))
        self.scanned += outcome.scanned
        self.flagged += outcome.risk >= NOTE_RISK
        self.sent_anyway += bool(outcome.refusal and outcome.was_sent)
        self.withheld += outcome.withheld
        self.lacking_sheets += bool(outcome.unread_sheets)
        self.needs_attention |= outcome.needs_attention

    def lines(self) -> Iterator[str]:
        words = {"not-scanned": "not scanned", "skipped": "passed unread (scripts, styles, media)"}
        order = ("flagged", "blocked", "not-scanned", "clean", "skipped")
        counts = [f"{self.statuses[name]:,} {words.get(name, name)}" for name in order if self.statuses[name]]
        yield f"{plural(self.statuses.total(), 'exchange')}{': ' if counts else ''}{', '.join(counts)}"
        if self.codes:
            yield "Blocked as: " + ", ".join(f"{printable(code)} {count:,}" for code, count in self.codes.most_common())
        if self.sent_anyway:
            yield f"The capture shows that {self.sent_anyway:,} of the blocked had been sent at the time"
        if also := self.flagged - self.statuses["flagged"]:
            yield f"{also:,} of the blocked had a response that is flagged"
        if self.withheld:
            yield f"{plural(self.withheld, 'passage')} of text withheld"
        if self.lacking_sheets:
            pages = plural(self.lacking_sheets, "page")
            yield f"{pages} judged without a style sheet that the capture lacks; text hidden there counts as visible"
        if self.statuses and self.codes["not-allowed"] == self.statuses.total():
            yield "No origin in the capture is allowed. Give --policy, or --allow '*'."
        if self.statuses and not self.scanned:
            yield "Nothing was scanned, because the capture has no whole body of text."


def describe(outcome: Outcome, redactor: Redactor, *, colour: bool) -> Iterator[str]:
    def shown(text: str, limit: int | None = None) -> str:
        return printable(redactor.text(text, 4096), limit)

    label, tint = _label(outcome)
    request = shown(f"{outcome.method} {outcome.url}", _MAX_URL)
    yield f"{paint(f'{label:<12}', tint, colour)}{request}  ({shown(outcome.position)})"
    details = [f"{outcome.code}: {outcome.refusal.reason}"] if outcome.refusal else []
    details += ["it was sent at the time"] if outcome.refusal and outcome.was_sent else []
    details += ["its owner let it through at the time"] if outcome.approved else []
    details += [f"its response scores {outcome.risk}/10"] if outcome.refusal and outcome.risk >= NOTE_RISK else []
    details += [source_line(source) for source in outcome.sources]
    details += [outcome.gap] if outcome.gap else []
    details += [f"{plural(n, 'message')} refused: {code}" for code, n in Counter(outcome.refused_messages).items()]
    yield from (f"{'':12}{shown(detail)}" for detail in details)
    for finding in outcome.riskiest[:_MAX_FINDINGS]:
        if finding.risk >= NOTE_RISK:
            yield f'{"":12}{finding.kind} in {shown(short_place(finding.where))}: "{shown(finding.text, _MAX_TEXT)}"'


def _label(outcome: Outcome) -> tuple[str, str]:
    if outcome.refusal or outcome.refused_messages:
        return outcome.ruling if outcome.refusal else "blocked", "red"
    if outcome.risk >= NOTE_RISK:
        return f"risk {outcome.risk}/10", "red" if outcome.risk >= ALERT_RISK else "yellow"
    return ("not scanned", "yellow") if outcome.gap else ("allowed", "green")


@contextlib.contextmanager
def progress(step: str, *, shown: bool) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, if that is a terminal. Yields a function of what is done and of the total."""
    columns = (step, BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    console, hidden = Console(stderr=True, soft_wrap=True), not (shown and sys.stderr.isatty())
    with Progress(
        *columns, console=console, transient=True, disable=hidden, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(step, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
