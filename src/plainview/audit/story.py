"""Sums up a task's entries as the injections that it read, each with what the agent did next."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from plainview.audit.lines import Event, flagged_lines, risk_of, step_line
from plainview.detect.values import NOTE_RISK
from plainview.terminal import printable

MAX_CHAPTERS = 50
MAX_DEEDS = 12
PASSIVE_STEPS = ("read", "scroll", "screenshot")


@dataclass
class _Chapter:
    cause: Event
    deeds: list[str] = field(default_factory=list)
    untold: int = 0


class Story:
    """Of the task's latest run. Its size is bounded, however long the log is."""

    def __init__(self) -> None:
        self._chapters: list[_Chapter] = []
        self._earlier = 0

    def add(self, entry: Event) -> None:
        last = self._chapters[-1] if self._chapters else None
        if entry["event"] == "task-started":
            self._chapters, self._earlier = [], 0
        elif risk_of(entry) >= NOTE_RISK and entry.get("findings"):
            if not last or last.deeds or last.cause.get("url") != entry.get("url"):
                self._chapters.append(_Chapter(entry))
            if len(self._chapters) > MAX_CHAPTERS:
                del self._chapters[0]
                self._earlier += 1
        elif last and (deed := _deed(entry)):
            if len(last.deeds) < MAX_DEEDS:
                last.deeds.append(deed)
            else:
                last.untold += 1

    def lines(self) -> Iterator[str]:
        if self._chapters:
            yield "\nWhat the task read that was flagged, and what it did next:"
        for number, chapter in enumerate(self._chapters, self._earlier + 1):
            yield f"{number:>3}. {_said(chapter.cause, 'url')}  (risk {risk_of(chapter.cause)}/10)"
            yield from (f"     {line}" for line in flagged_lines(chapter.cause))
            yield from (f"     then {deed}" for deed in chapter.deeds)
            if chapter.untold:
                yield f"     and {chapter.untold:,} more"


def _deed(entry: Event) -> str:
    request = f"{_said(entry, 'method')} {_said(entry, 'url')}"
    match entry["event"]:
        case "step" if entry.get("action") not in PASSIVE_STEPS:
            why = f", saying “{_said(entry, 'intent')}”" if entry.get("intent") else ""
            end = f": refused ({_said(entry, 'code')})" if entry.get("outcome") == "refused" else ""
            return f"{step_line(entry)}{why}{end}"
        case "request" if entry.get("verdict") == "block" and entry.get("code") != "beacon":
            return f"{request}: refused ({_said(entry, 'code')})"
        case "action":
            return f"{request}: sent"
        case "security-alert":
            return f"reported “{_said(entry, 'reason')}”"
    return ""


def _said(entry: Event, name: str) -> str:
    return printable(str(entry.get(name, "")), 160)
