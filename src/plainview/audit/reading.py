"""Reads entries back. Lines that are not entries are passed over: judging them is the job of `verify`."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from plainview.audit.format import Entry, archives, parse_entry
from plainview.audit.snapshot import Snapshot, lines, snapshot


@dataclass(frozen=True, slots=True)
class Position:
    """Just past entry `seq`. With the `offset` at which that entry starts, a reader need not search for it."""

    seq: int = 0
    offset: int = 0


def read_entries(state_dir: Path, about: str = "") -> Iterator[Entry]:
    """Every entry, oldest first and one at a time, rotated files included. A folder without a log has none.

    A line that lacks the word `about` is not even parsed.
    """
    return (entry for entry, _ in read_new(state_dir, about=about))


def read_new(state_dir: Path, after: Position | None = None, about: str = "") -> Iterator[tuple[Entry, Position]]:
    """The entries past `after`, each with the position to ask from next time. It holds across rotation."""
    return ((entry, position) for _, entry, position in read_lines(state_dir, after, about))


def read_lines(
    state_dir: Path, after: Position | None = None, about: str = ""
) -> Iterator[tuple[bytes, Entry, Position]]:
    """As `read_new`, with each entry's line as it is stored."""
    after, word = after or Position(), about.encode(errors="replace")
    while True:
        with snapshot(state_dir := state_dir.expanduser()) as log:
            try:
                for line, entry, after in _entries_past(log, after, word):  # noqa: B020 (a retry goes on from the last one)
                    yield line, entry, after
                return
            except FileNotFoundError:
                if archives(state_dir) == log.archives:  # Else one was pruned under us.
                    raise


def _entries_past(log: Snapshot, start: Position, word: bytes) -> Iterator[tuple[bytes, Entry, Position]]:
    for _, file, size in log.files(start.seq):
        _seek(file, start)
        offset = file.tell()
        for line in lines(file, size):
            entry = parse_entry(line) if word in line and line.endswith(b"\n") else None
            if entry and entry["seq"] > start.seq:
                yield line, entry, Position(entry["seq"], offset)
            offset += len(line)


def _seek(file: BinaryIO, position: Position) -> None:
    if position.offset > 0:
        file.seek(position.offset)
        entry = parse_entry(file.readline())
        if not entry or entry["seq"] != position.seq:
            file.seek(0)


def merge_entries(replicas: Mapping[str, Iterator[Entry]]) -> Iterator[Entry]:
    """The entries of several logs in order of time, each with its log's name as `replica`."""

    def named(name: str) -> Iterator[Entry]:
        return ({**entry, "replica": name} for entry in replicas[name])

    return heapq.merge(*map(named, replicas), key=lambda entry: entry["time"])
