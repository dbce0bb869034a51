"""Which entries a person asked to see."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from plainview.audit.format import CHECKPOINT, OPENED, Entry
from plainview.audit.lines import is_refusal, risk_of
from plainview.audit.reading import Position, merge_entries, read_new
from plainview.detect.values import NOTE_RISK

_POLL_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class Selection:
    """An entry must meet every condition that is set; `blocked` and `flagged` together mean either."""

    task: str | None = None
    url: str = ""
    events: Sequence[str] = ()
    blocked: bool = False
    flagged: bool = False

    def __call__(self, entry: Entry) -> bool:
        wanted = entry["event"] in self.events if self.events else entry["event"] not in (OPENED, CHECKPOINT)
        if not wanted:
            return False
        if self.task is not None and entry.get("task") != self.task:
            return False
        if self.url.lower() not in str(entry.get("url", "")).lower():
            return False
        if self.blocked and is_refusal(entry):
            return True
        return risk_of(entry) >= NOTE_RISK if self.flagged else not self.blocked


def replica_names(state_dirs: Sequence[Path]) -> dict[str, Path]:
    short_names = len({folder.name for folder in state_dirs}) == len(state_dirs)
    return {folder.name if short_names else str(folder): folder for folder in state_dirs}


def select(state_dirs: Sequence[Path], selection: Selection, last: int | None, follow: bool) -> Iterator[Entry]:
    """The matching entries of these logs in order of time, or their `last` few; with `follow`, then each new one."""
    folders = replica_names(state_dirs)
    positions = dict.fromkeys(folders, Position())

    def new_in(name: str) -> Iterator[Entry]:
        for entry, position in read_new(folders[name], positions[name], "" if follow else selection.task or ""):
            positions[name] = position
            if selection(entry):
                yield entry

    def new() -> Iterable[Entry]:
        return merge_entries({name: new_in(name) for name in folders}) if len(folders) > 1 else new_in(*folders)

    yield from new() if last is None else deque(new(), last)
    while follow:
        time.sleep(_POLL_SECONDS)
        yield from new()
