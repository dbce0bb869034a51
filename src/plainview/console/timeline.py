"""The latest of what happened in each task, kept up from the audit log."""

import threading
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

from plainview.audit import Position, read_new
from plainview.audit.format import Entry
from plainview.audit.lines import risk_of
from plainview.audit.snapshot import snapshot
from plainview.audit.story import PASSIVE_STEPS
from plainview.detect.values import ALERT_RISK, NOTE_RISK

# Of each kind, so that a page's hundred images can't push a refusal out of sight.
KEPT_OF_A_KIND = 100
KEPT_TASKS = 100
_URL_CHARACTERS = 2000
_SHOWN = ("seq", "time", "event", "method", "url", "status", "code", "reason", "remedy", "summary", "risk", "error")
_KINDS = {name: name for name in ("held", "approved", "denied", "action")} | {
    "tainted": "alert",
    "security-alert": "alert",
}
# What the proxy did with a request, and what the action gate found outside the proxy.
_JUDGED = ("request", "message", "fetch", "flagged", "screenshot")


class Timelines:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._position: Position | None = None
        self._kept: dict[str, dict[str, deque[dict[str, Any]]]] = {}
        self._lock = threading.Lock()

    def of(self, task_id: str) -> list[dict[str, Any]]:
        """Newest first."""
        with self._lock:
            self._catch_up()
            moments = [moment for kept in self._kept.get(task_id, {}).values() for moment in kept]
        return sorted(moments, key=lambda moment: -moment["seq"])

    def _catch_up(self) -> None:
        for entry, position in read_new(self._state_dir, self._position or self._recent()):
            self._position = position
            if isinstance(task := entry.get("task"), str):
                moment = _moment(entry)
                # The task that was heard of last goes to the end.
                self._kept[task] = self._kept.pop(task, defaultdict(lambda: deque(maxlen=KEPT_OF_A_KIND)))
                self._kept[task][moment["kind"]].append(moment)
                if len(self._kept) > KEPT_TASKS:
                    del self._kept[next(iter(self._kept))]

    def _recent(self) -> Position:
        """The start of the last two files, since years of rotated ones would take minutes to read."""
        with snapshot(self._state_dir) as log:
            return Position(log.archives[-2][0]) if log.archives[1:] else Position()


def _moment(entry: Entry) -> dict[str, Any]:
    moment = {name: entry[name] for name in (*_SHOWN, "withheld", "findings") if entry.get(name)}
    if entry["event"] == "step":
        moment |= {name: entry[name] for name in ("target", "intent") if entry.get(name)}
        moment |= {"method": entry.get("action"), "url": entry.get("destination") or entry.get("url", "")}
    if "url" in moment:
        moment["url"] = str(moment["url"])[:_URL_CHARACTERS]
    return moment | {"kind": _kind(entry)}


def _kind(entry: Entry) -> str:
    if entry["event"] == "step":
        if entry.get("outcome") == "refused":
            return "refused"
        return "routine" if entry.get("action") in PASSIVE_STEPS else "step"
    if entry["event"] not in _JUDGED:
        return _KINDS.get(entry["event"], "note")
    if entry.get("code") == "beacon" or entry["event"] == "fetch":
        return "routine"
    if entry.get("verdict") == "block" or entry.get("code"):
        return "refused"
    if risk_of(entry) >= NOTE_RISK:
        return "alert" if risk_of(entry) >= ALERT_RISK else "flagged"
    if entry.get("withheld"):
        return "withheld"
    return "read" if entry.get("content_sha256") and entry.get("method") == "GET" else "routine"
