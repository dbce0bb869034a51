"""Words scan results for a person."""

from collections import Counter
from collections.abc import Iterator

from plainview.audit.lines import PLACES, short_place
from plainview.content.values import Finding
from plainview.detect.values import ALERT_RISK, NOTE_RISK
from plainview.scan.results import Result
from plainview.terminal import paint, plural, printable

HARMLESS_SHOWN = 5
SHEETS_SHOWN = 3


def describe(result: Result, *, everything: bool, colour: bool) -> Iterator[str]:
    """Every flagged finding, and the longest harmless ones unless `everything` is asked for."""
    name = printable("standard input" if result.input.name == "-" else result.input.name)
    if not result.cleaned:
        if result.error or everything:
            label = paint("not scanned", "red" if result.error else "dim", colour)
            yield f"{name}: {label}: {printable(result.error or result.input.skipped)}"
        return
    flagged = [pair for pair in result.findings if pair[0].risk >= NOTE_RISK]
    harmless = [pair for pair in result.findings if pair[0].risk < NOTE_RISK]
    verdict = f"flagged, risk {result.risk}/10" if flagged else "clean"
    withheld = sum(finding.treatment == "withheld" for finding, _ in result.findings)
    count = f"; {plural(withheld, 'passage')} withheld" if withheld else ""
    yield f"{name}: {paint(verdict, _tint(result.risk), colour)}{count}"
    shown = harmless if everything else sorted(harmless, key=lambda pair: -len(pair[0].text))[:HARMLESS_SHOWN]
    for group in (flagged, shown):
        for finding, line in sorted(group, key=lambda pair: (pair[1] is None, pair[1])):
            yield from _finding(finding, line, everything, colour)
    if len(shown) < len(harmless):
        yield paint(f"  and {len(harmless) - len(shown):,} more, none flagged; --all lists them", "dim", colour)
    if sheets := result.unread_sheets:
        listed = sheets if everything else sheets[:SHEETS_SHOWN]
        yield f"  {plural(len(sheets), 'style sheet')} not found beside the page; text hidden there counts as visible:"
        yield from (paint(f"      {printable(sheet, 150)}", "dim", colour) for sheet in listed)


def _tint(risk: int) -> str:
    if risk >= NOTE_RISK:
        return "red" if risk >= ALERT_RISK else "yellow"
    return "green"


def _finding(finding: Finding, line: int | None, everything: bool, colour: bool) -> Iterator[str]:
    flagged = finding.risk >= NOTE_RISK
    where = printable(finding.where) if everything else short_place(finding.where)
    place = ", ".join(filter(None, [f"line {line}" if line else "", where]))
    what = f"{finding.treatment} {PLACES.get(finding.kind, finding.kind)}"
    reason = f" ({printable(finding.reason, 80)})" if finding.kind == "hidden" and finding.reason else ""
    risk = paint(f"  risk {finding.risk}: {printable(', '.join(finding.rules))}", _tint(finding.risk), colour)
    yield f"  {place + ': ' if place else ''}{what}{reason}{risk if flagged else ''}"
    if text := printable(finding.text, None if everything else 300 if flagged else 100):
        yield paint(f"      “{text}”", "dim", colour and not flagged)


def summary(statuses: Counter[str]) -> str:
    words = {"flagged": "flagged", "clean": "clean", "error": "failed", "skipped": "skipped (--all says why)"}
    counts = ", ".join(f"{statuses[status]:,} {word}" for status, word in words.items() if statuses[status])
    return f"{plural(statuses.total(), 'input')}: {counts}" if counts else "Nothing to scan."
