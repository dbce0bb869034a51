"""Held requests at a terminal."""

import json
import os
import select
import sys
import termios
import time
from pathlib import Path

from plainview.audit.lines import render
from plainview.audit.selection import Selection
from plainview.audit.selection import select as select_entries
from plainview.console.answers import Choice, settle
from plainview.errors import PlainviewError
from plainview.tasks import Approval
from plainview.tasks.approvals import Lasts
from plainview.tasks.held import held_facts, held_rows, lasting_in_words, time_left
from plainview.tasks.owner import Owner
from plainview.tasks.reviews import under_review
from plainview.terminal import paint, printable, show, wants_colour

REVIEWED_ENTRIES = 40
_POLL_SECONDS = 0.2
_QUESTION = "[a]pprove once, for the [t]ask or al[w]ays; [d]eny, [p]ause and review, or [s]kip? "
_CHOICES: dict[tuple[str, ...], tuple[Choice, Lasts]] = {
    ("a", "approve", "once"): ("approve", "once"),
    ("t", "task"): ("approve", "task"),
    ("w", "always"): ("approve", "always"),
    ("d", "deny"): ("deny", "once"),
    ("p", "pause"): ("pause", "once"),
}


def say(text: str) -> None:
    show(text, sys.stdout)


def show_held(held: Approval, fate: str = "") -> None:
    colour = wants_colour(sys.stdout)
    say(f"{paint(held.id, 'yellow', colour)}  {printable(held.summary)}")
    for name, value in [*held_rows(held), ("task", f"{held.task} ({fate or time_left(held)})")]:
        say(f"  {paint(name.ljust(8), 'dim', colour)}{printable(value)}")
    say("")


def answer(owner: Owner, state_dir: Path, approval_id: str, choice: Choice, lasts: Lasts = "once") -> None:
    held = settle(owner, approval_id, choice, lasts)
    say(f"{'Approved' if choice == 'approve' else 'Denied'} {held.id}: {printable(held.summary)}")
    if choice == "approve" and lasts != "once":
        say(printable(lasting_in_words(held)))
    if choice == "pause":
        for entry in select_entries([state_dir], Selection(task=held.task), REVIEWED_ENTRIES, follow=False):
            say(render(entry, colour=wants_colour(sys.stdout)))
        say("")
        for withdrawn in under_review(owner.store, owner.task(held.task)):
            show_held(withdrawn, "not sent")
        say(f"The task is paused. Its whole log: plainview audit show --task {held.task}")
        say(f"To let it go on: plainview task resume {held.task}")


def print_each(owner: Owner, as_json: bool) -> None:
    shown: set[str] = set()
    while True:
        waiting = owner.approvals.pending()
        for held in (held for held in waiting if held.id not in shown):
            if as_json:
                say(json.dumps(held_facts(held)))
            else:
                show_held(held)
        shown = {held.id for held in waiting}
        time.sleep(_POLL_SECONDS)


def ask_about_each(owner: Owner, state_dir: Path) -> None:
    """Raises EOFError on Ctrl-D."""
    say("Waiting for held requests. Ctrl-C stops.\n")
    asked: set[str] = set()
    while True:
        waiting = owner.approvals.pending()
        asked &= {held.id for held in waiting}
        held = next((held for held in waiting if held.id not in asked), None)
        if held is None:
            time.sleep(_POLL_SECONDS)
            continue
        asked.add(held.id)
        # What was typed before this request was shown is no answer to it.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        show_held(held)
        try:
            if choice := _ask(owner, held):
                answer(owner, state_dir, held.id, *choice)
        except PlainviewError as error:
            say(printable(str(error)))
        say("")


def _ask(owner: Owner, held: Approval) -> tuple[Choice, Lasts] | None:
    print(_QUESTION, end="", flush=True)
    while any(waiting.id == held.id for waiting in owner.approvals.pending()):
        if not select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
            continue
        if not (line := os.read(sys.stdin.fileno(), 1024)):
            raise EOFError
        typed = line.decode(errors="replace").strip().lower()
        if typed in ("s", "skip"):
            return None
        if choice := next((choice for words, choice in _CHOICES.items() if typed in words), None):
            return choice
        print(_QUESTION, end="", flush=True)
    say("\nIt was answered elsewhere, or withdrawn.")
    return None
