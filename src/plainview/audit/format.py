"""The stored format, version 1, as docs/reference/audit.md specifies it. It cannot change for lines once written."""

import hashlib
import hmac
import json
import re
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

VERSION = 1
LOG_FILE = "audit.jsonl"
HEAD_FILE = "audit.head"
PUBLIC_KEY_FILE = "audit.pub"
KEY_NAME = "audit"
# Within one disk sector, so that it is overwritten whole or not at all.
HEAD_BYTES = 512
NO_HASH = "0" * 64

OPENED = "log-opened"
CHECKPOINT = "log-checkpoint"
PRUNED = "log-pruned"
RECOVERED = "log-recovered"
DAMAGED = "log-damaged"
RESUMED = "log-resumed"
OWN_EVENTS = frozenset({OPENED, CHECKPOINT, PRUNED, RECOVERED, DAMAGED, RESUMED})
OWN_FIELDS = frozenset({"v", "seq", "time", "event", "hash", "mac"})

_ARCHIVE = re.compile(r"audit-(\d{12,})\.jsonl")
_MAC_BYTES = len(',"mac":""}') + 32
_HASH_BYTES = len(',"hash":""') + 64
_encode = json.JSONEncoder(separators=(",", ":")).encode

type Entry = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Head:
    """Where the log ends. It is kept beside the log, since a chain alone does not show that its end was cut off."""

    seq: int = 0
    hash: str = NO_HASH
    size: int = 0
    opened_at: int = 0
    signed_at: int = 0


def archive_path(state_dir: Path, last_seq: int) -> Path:
    return state_dir / f"audit-{last_seq:012}.jsonl"


def archives(state_dir: Path) -> list[tuple[int, Path]]:
    """The rotated files, oldest first, each with the number of its last entry."""
    named = ((_ARCHIVE.fullmatch(path.name), path) for path in state_dir.glob("audit-*.jsonl"))
    return sorted((int(name[1]), path) for name, path in named if name)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def _mac(key: bytes, data: bytes) -> bytes:
    return b',"mac":"%b"}' % hashlib.blake2b(data, key=key, digest_size=16).hexdigest().encode()


def is_authentic(key: bytes, line: bytes) -> bool:
    """Whether a holder of `key` wrote this line. Here and below, a line is given without its line break."""
    return hmac.compare_digest(line[-_MAC_BYTES:], _mac(key, line[:-_MAC_BYTES]))


def _link(previous: str, body: bytes) -> str:
    return hashlib.sha256(previous.encode() + body).hexdigest()


def follows(previous: str, line: bytes) -> bool:
    """Whether this line was written after the entry whose hash is `previous`, and is unchanged."""
    body = line[: -_HASH_BYTES - _MAC_BYTES]
    return line[len(body) : -_MAC_BYTES] == b',"hash":"%b"' % _link(previous, body).encode()


def encode_entry(key: bytes, head: Head, event: str, fields: Entry) -> tuple[bytes, str]:
    """The line that comes after `head`, with its line break, and its hash."""
    body = _encode({"v": VERSION, "seq": head.seq + 1, "time": timestamp(), "event": event, **fields})[:-1].encode()
    digest = _link(head.hash, body)
    body += b',"hash":"%b"' % digest.encode()
    return body + _mac(key, body) + b"\n", digest


def parse_entry(line: bytes) -> Entry | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    kinds = {"v": int, "seq": int, "time": str, "event": str, "hash": str}
    if isinstance(entry, dict) and all(isinstance(entry.get(name), kind) for name, kind in kinds.items()):
        return entry if entry["hash"].isascii() else None
    return None


def is_torn(key: bytes | None, rest: bytes, seq: int) -> bool:
    """Whether `rest`, which has no line break, is what an interrupted write of entry `seq` leaves behind."""
    start = b'{"v":%d,"seq":%d,' % (VERSION, seq)
    if not (rest.startswith(start) or start.startswith(rest)):
        return False
    try:
        json.JSONDecoder().raw_decode(rest.decode(errors="replace"))
    except (ValueError, RecursionError):
        return True
    return key is not None and is_authentic(key, rest)


def encode_head(key: bytes, head: Head) -> bytes:
    body = b'{"v":%d,"seq":%d,"hash":"%b","size":%d,"opened_at":%d,"signed_at":%d' % (
        (VERSION, head.seq, head.hash.encode(), head.size, head.opened_at, head.signed_at)
    )
    return (body + _mac(key, body)).ljust(HEAD_BYTES - 1) + b"\n"


def parse_head(key: bytes, data: bytes) -> Head | None:
    if not is_authentic(key, data.rstrip()):
        return None
    stored = json.loads(data)
    names = asdict(Head())
    return Head(**{name: stored[name] for name in names}) if stored.keys() >= names.keys() else None
