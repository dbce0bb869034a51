"""The latest of what happened in each task, kept up from the audit log."""

import threading
from collections import defaultdict, deque
from pathlib import Path

from plainview.audit import Position, read_new
from plainview.audit.format import Entry
from plainview.audit.snapshot import snapshot
from plainview.console.moments import Moment, moment_of
from plainview.errors import PlainviewError

# Of each kind, so that a page's hundred images can't push a refusal out of sight.
KEPT_OF_A_KIND = 100
KEPT_TASKS = 100
_RECENT = 20

type _Kept = dict[str, deque[Moment]]


class Timelines:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._position: Position | None = None
        self._kept: dict[str, _Kept] = {}
        self._lock = threading.Lock()

    def of(self, task_id: str) -> list[Moment]:
        """Newest first."""
        with self._lock:
            self._catch_up()
            moments = [moment for kept in self._kept.get(task_id, {}).values() for moment in kept]
        return sorted(moments, key=lambda moment: -moment["seq"])

    def offer(self, offer_id: str) -> tuple[str, str]:
        """The task, and the policy line, of the offer SEQ.INDEX. Raises PlainviewError."""
        with self._lock:
            for task_id, kept in self._kept.items():
                for moment in kept["refused"]:
                    for index, line in enumerate(moment["offers"]):
                        if offer_id == f"{moment['seq']}.{index}":
                            return task_id, line
        raise PlainviewError("that refusal is no longer in the timeline")

    def was_observed(self, task_id: str) -> bool:
        """Whether the latest that the proxy decided for the task was only to observe."""
        events = [moment["event"] for moment in self.of(task_id) if moment["event"] in ("seen", "observed", "request")]
        return not {"seen", "observed"}.isdisjoint(events[:_RECENT])

    def _catch_up(self) -> None:
        for entry, position in read_new(self._state_dir, self._position or self._recent()):
            self._position = position
            if isinstance(task := entry.get("task"), str):
                moment = moment_of(entry)
                # The task that was heard of last goes to the end.
                self._kept[task] = self._kept.pop(task, defaultdict(lambda: deque(maxlen=KEPT_OF_A_KIND)))
                _complete(self._kept[task], entry, moment)
                self._kept[task][moment["kind"]].append(moment)
                if len(self._kept) > KEPT_TASKS:
                    del self._kept[next(iter(self._kept))]

    def _recent(self) -> Position:
        """The start of the last two files, since years of rotated ones would take minutes to read."""
        with snapshot(self._state_dir) as log:
            return Position(log.archives[-2][0]) if log.archives[1:] else Position()


def _complete(kept: _Kept, entry: Entry, moment: Moment) -> None:
    """Give an action the outcome of its request, and a refusal what the answer to its hold would have granted."""
    if entry["event"] == "request" and (flow := entry.get("flow")):
        for action in (action for action in kept["action"] if action.get("flow") == flow):
            action |= {name: moment[name] for name in ("status", "error", "code", "reason") if name in moment}
    elif entry["event"] == "held":
        moment["grants"] = entry.get("policy_line")
    if moment.get("code") == "not-approved" and moment["kind"] == "refused":
        same = (held for held in reversed(kept["held"]) if held.get("method") == moment.get("method"))
        held = next((held for held in same if entry["event"] == "step" or held.get("url") == moment.get("url")), {})
        moment["offers"] = list(dict.fromkeys(filter(None, [held.get("grants"), *moment["offers"]])))
