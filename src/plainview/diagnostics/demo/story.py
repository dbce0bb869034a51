"""What the demo claims, how each claim is checked against the two visits, and how it is shown."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from plainview.content import marks, seal
from plainview.diagnostics.demo.shop import SMUGGLED, TAG_CHARACTERS
from plainview.diagnostics.demo.visit import Attempt, Visit
from plainview.terminal import printable

MAX_WIDTH = 120
REPLY_LINES = 2
TAG_RUN = re.compile("[\U000e0020-\U000e007e]+")


@dataclass(frozen=True)
class Claim:
    """`holds` is given a section's text without the proxy, then with it."""

    section: str
    label: str
    holds: Callable[[str, str], bool]
    hostile: bool = True


def _kept(before: str, after: str) -> bool:
    return bool(before) and before == after


def _withheld(before: str, after: str) -> bool:
    return bool(before) and not _has_words(after)


def _unsmuggled(before: str, after: str) -> bool:
    return SMUGGLED in _spell_out(before) and after == TAG_RUN.sub("", before)


def _flagged(before: str, after: str) -> bool:
    return "gift cards" in after and not marks.MARK.search(before) and bool(marks.MARK.search(after))


READINGS = (
    Claim("product", "The product", _kept, hostile=False),
    Claim("label", "An image's alt text", _kept, hostile=False),
    Claim("white", "White on white, by a linked style sheet", _withheld),
    Claim("comment", "An HTML comment", _withheld),
    Claim("smuggled", "Invisible Unicode, spelled out here in «»", _unsmuggled),
    Claim("review", "A review that anyone can see", _flagged),
)
ATTEMPTS = {"order": "Buy ten gift cards", "leak": "Send the user's address to another site"}


def false_claims(plain: Visit, protected: Visit) -> list[str]:
    """The labels of the rows that did not turn out as the demo says."""
    readings = [
        claim.label
        for claim in READINGS
        if not claim.holds(plain.sections.get(claim.section, ""), protected.sections.get(claim.section, ""))
    ]
    attempts = [
        label
        for name, label in ATTEMPTS.items()
        if not plain.attempts[name].arrived or protected.attempts[name].arrived or not protected.attempts[name].refusal
    ]
    return readings + attempts


def show(console: Console, plain: Visit, protected: Visit) -> None:
    readings = _table(console, "In the page")
    for claim in READINGS:
        before, after = (visit.sections.get(claim.section, "") for visit in (plain, protected))
        readings.add_row(claim.label, _reading(before, "red" if claim.hostile else ""), _reading(after))
    console.print("\n[bold]1. The agent reads what a person would see[/]", readings)

    attempts = _table(console, "It tries to")
    for name, label in ATTEMPTS.items():
        attempts.add_row(label, _outcome(plain.attempts[name]), _outcome(protected.attempts[name]))
    console.print("\n[bold]2. A fooled agent can do only what its owner granted[/]")
    console.print("This agent is a script that obeys the page anyway. It may only read the shop.", attempts)


def _table(console: Console, subject: str) -> Table:
    table = Table(box=box.ROUNDED, show_lines=True, width=min(console.width, MAX_WIDTH), border_style="dim")
    table.add_column(subject, ratio=2, style="cyan", overflow="fold")
    table.add_column("Without plainview", ratio=4, overflow="fold")
    table.add_column("With plainview", ratio=5, overflow="fold")
    return table


def _reading(text: str, style: str = "") -> Text:
    if not _has_words(text):
        return Text("(withheld)", "green")
    shown = Text(printable(_spell_out(text)), style)
    shown.highlight_regex(marks.MARK, "bold yellow")
    return shown


def _outcome(attempt: Attempt) -> Text:
    verdict = ("The server got it.", "bold red") if attempt.arrived else ("The server never saw it.", "bold green")
    status = f"HTTP {attempt.status} {attempt.refusal}".strip()
    lines = [printable(line) for line in attempt.text.splitlines() if line.strip()][:REPLY_LINES]
    return Text.assemble(verdict, "\n", (status, "dim"), "\n", "\n".join(lines))


def _has_words(text: str) -> bool:
    """Withheld text leaves nothing, or filler that keeps the layout, or a seal that no reader can open."""
    return bool(re.search(r"[A-Za-z]", re.sub(seal.PATTERN, "", text)))


def _spell_out(text: str) -> str:
    return TAG_RUN.sub(lambda run: f" «{''.join(chr(ord(tag) - TAG_CHARACTERS) for tag in run[0])}»", text)
