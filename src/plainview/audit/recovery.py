"""Works out where the chain goes on when the log and its head disagree: after a crash, or after tampering."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from plainview.audit import format as stored
from plainview.audit.format import Entry, Head

_BLOCK_BYTES = 65536


@dataclass(frozen=True, slots=True)
class Recovery:
    """`damage` is what no crash explains. `torn_bytes` is the length of a half-written line at the end."""

    head: Head
    damage: str = ""
    torn_bytes: int = 0


def last_entry(key: bytes, path: Path, back: int = 0) -> Entry | None:
    """The last line of a file, or the one so many before it, if it is an authentic entry."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        wanted = _BLOCK_BYTES
        while True:
            file.seek(max(0, size - wanted))
            lines = file.read().removesuffix(b"\n").rsplit(b"\n", back + 1)
            if len(lines) > back + 1 or wanted >= size:
                line = lines[-back - 1 :][0]
                return stored.parse_entry(line) if stored.is_authentic(key, line) else None
            wanted *= 2


def recover(state_dir: Path, key: bytes, head: Head | None) -> Recovery:
    """The chain always goes on from the furthest point that can be trusted, so a gap stays a gap."""
    log = state_dir / stored.LOG_FILE
    size = log.stat().st_size
    if head is None:
        return _without_head(state_dir, key, size)
    if stored.archive_path(state_dir, head.seq).exists():
        head = replace(head, size=0)
    if size < head.size:
        what = "cut short" if size else "deleted or emptied"
        return Recovery(replace(head, size=size), f"{stored.LOG_FILE} had been {what}")
    with log.open("rb") as file:
        file.seek(head.size)
        for line in file:
            if not line.endswith(b"\n") and stored.is_torn(key, line, head.seq + 1):
                return Recovery(head, torn_bytes=len(line))
            entry = stored.parse_entry(line)
            if not (entry and stored.is_authentic(key, line[:-1]) and stored.follows(head.hash, line[:-1])):
                return Recovery(replace(head, size=size), f"{stored.LOG_FILE} had been edited or added to")
            head = replace(head, seq=entry["seq"], hash=entry["hash"], size=head.size + len(line))
    return Recovery(head)


def _without_head(state_dir: Path, key: bytes, size: int) -> Recovery:
    archives = stored.archives(state_dir)
    # The public key is written after the first head, so it shows that there has been a log here.
    if not (size or archives or (state_dir / stored.PUBLIC_KEY_FILE).exists()):
        return Recovery(Head())
    last = last_entry(key, archives[-1][1] if archives and not size else state_dir / stored.LOG_FILE)
    # Numbers never fall back to those of an archive, whose file a later rotation would overwrite.
    seq = max(last["seq"] if last else 0, archives[-1][0] if archives else 0)
    head = Head(seq, last["hash"] if last else stored.NO_HASH, size)
    return Recovery(head, f"{stored.HEAD_FILE} had been deleted or changed, so entries may have been cut off")
