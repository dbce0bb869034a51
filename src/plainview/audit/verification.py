"""Checks that a log is whole and unchanged, and says where it is not."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from plainview.audit import format as stored
from plainview.audit import signing
from plainview.audit.format import Entry, Head
from plainview.audit.snapshot import Snapshot, lines, snapshot
from plainview.errors import PlainviewError
from plainview.system.state_dir import KEY_BYTES

MAX_PROBLEMS = 20


@dataclass(slots=True)
class Report:
    """The log is intact if there are no `problems`. Entries before `first` were pruned."""

    entries: int = 0
    first: int = 0
    last: int = 0
    signed_through: int = 0
    problems: list[str] = field(default_factory=list)
    more_problems: int = 0


def verify(state_dir: Path, public_key: Ed25519PublicKey | None = None, checkpoint: Entry | None = None) -> Report:
    """Check by the folder's own key, or by `public_key` alone. `checkpoint` is one that was kept elsewhere.

    Raises OSError if the files can't be read, and PlainviewError if a later release wrote them.
    """
    state_dir = state_dir.expanduser()
    key = _own_key(state_dir, public_key)
    if key:
        public_key = signing.signing_key(key).public_key()
    while True:
        with snapshot(state_dir) as log:
            if not (log.active or log.archives or log.head):
                return Report(problems=[f"there is no audit log in {state_dir}: it was deleted, or never written"])
            try:
                return _Walk(key, public_key, checkpoint).check(log)
            except FileNotFoundError:
                # Start again only if an archive was pruned under us.
                if stored.archives(state_dir) == log.archives:
                    raise


def _own_key(state_dir: Path, public_key: Ed25519PublicKey | None) -> bytes | None:
    """Whoever rewrites a log can bring a key of their own, so it counts only if it belongs to the one given."""
    with contextlib.suppress(FileNotFoundError):
        key = (state_dir / f"{stored.KEY_NAME}.key").read_bytes()
        if len(key) == KEY_BYTES and public_key in (None, signing.signing_key(key).public_key()):
            return key
    return None


def _entries(first: int, last: int) -> str:
    return f"entry {first} is" if first == last else f"entries {first} to {last} are"


class _Walk:
    """One pass over the lines. After a fault it goes on from the faulty line, so that each is reported once."""

    def __init__(self, key: bytes | None, public_key: Ed25519PublicKey | None, kept: Entry | None) -> None:
        self._key = key
        self._public_key = public_key
        self._kept = kept
        self._report = Report()
        self._head: Head | None = None
        self._hash = stored.NO_HASH
        self._pruned_through = 0
        self._unreadable = 0

    def check(self, log: Snapshot) -> Report:
        self._check_keys(log)
        for name, file, size in log.files():
            for number, line in enumerate(lines(file, size), 1):
                if line.endswith(b"\n"):
                    self._check_line(line[:-1], f"{name}, line {number}")
                elif name != stored.LOG_FILE or not stored.is_torn(self._key, line, self._report.last + 1):
                    self._fault(f"{name}, line {number}: the line is unfinished, and no crash explains it")
        self._check_ends(log)
        return self._report

    def _fault(self, problem: str) -> None:
        if len(self._report.problems) < MAX_PROBLEMS:
            self._report.problems.append(problem)
        else:
            self._report.more_problems += 1

    def _check_keys(self, log: Snapshot) -> None:
        if self._key:
            self._head = stored.parse_head(self._key, log.head or b"")
            if not self._head:
                self._fault(f"{stored.HEAD_FILE} was deleted or changed, so entries may have been cut off")
        elif not self._public_key:
            self._fault(f"{stored.KEY_NAME}.key is missing or damaged; check a copy of a log with --public-key")
        if self._kept and self._public_key and not signing.is_signed(self._public_key, self._kept):
            self._fault("the checkpoint that you kept was not signed with this log's key")
            self._kept = None

    def _check_line(self, line: bytes, where: str) -> None:
        report = self._report
        entry = stored.parse_entry(line)
        if not entry:
            self._fault(f"{where}: not an audit entry")
            self._unreadable += 1
            return
        if entry["v"] > stored.VERSION and self._key and stored.is_authentic(self._key, line):
            raise PlainviewError(f"{where} is in format {entry['v']}; upgrade plainview to verify it")
        seq = entry["seq"]
        if not report.entries:
            report.first = seq
            if seq > 1:
                report.last, self._hash = seq - 1, str(entry.get("previous"))
        report.entries += 1
        if self._key and not stored.is_authentic(self._key, line):
            # Its number may be what was changed.
            seq = min(seq, report.last + 1)
            self._fault(f"{where}: the entry was edited" + (", or its line ending" if line.endswith(b"\r") else ""))
        elif fault := self._link_fault(line, seq) or self._content_fault(entry):
            self._fault(f"{where}: {fault}")
        if seq > report.last:
            report.last, self._hash, self._unreadable = seq, entry["hash"], 0

    def _link_fault(self, line: bytes, seq: int) -> str:
        last = self._report.last
        if seq <= last:
            return f"entry {seq} is repeated or out of order"
        if seq > last + 1:
            return f"{_entries(last + 1, seq - 1)} missing" if seq > last + 1 + self._unreadable else ""
        if stored.follows(self._hash, line):
            return ""
        return f"entry {seq} does not follow from the line before it" if self._key else "the entry was edited"

    def _content_fault(self, entry: Entry) -> str:
        seq, event = entry["seq"], entry["event"]
        if self._head and self._head.seq == seq and self._head.hash != entry["hash"]:
            return f"entry {seq} is not the one that {stored.HEAD_FILE} names"
        if self._kept and self._kept.get("through") == seq and self._kept.get("through_hash") != entry["hash"]:
            return f"the log up to entry {seq} differs from the one that your checkpoint signed"
        if event == stored.DAMAGED:
            return f"at {entry['time']} a writer found that {entry.get('reason')}"
        if event == stored.PRUNED and isinstance(entry.get("through"), int):
            self._pruned_through = max(self._pruned_through, entry["through"])
        if event == stored.CHECKPOINT and self._public_key:
            if not signing.is_signed(self._public_key, entry):
                return "the checkpoint was not signed with this key"
            if (entry["through"], entry["through_hash"]) != (seq - 1, self._hash):
                return "the entries before this checkpoint are not the ones that it signed"
            self._report.signed_through = seq
        return ""

    def _check_ends(self, log: Snapshot) -> None:
        report = self._report
        if report.first > self._pruned_through + 1:
            self._fault(f"the log starts too late: {_entries(self._pruned_through + 1, report.first - 1)} missing")
        kept = self._kept.get("through") if self._kept else 0
        if isinstance(kept, int) and 0 < kept < report.first:
            # Whoever has the key can write a log that claims to have been pruned.
            self._fault(f"your checkpoint ends at entry {kept}, which is no longer in the log; check with a later one")
        end = max(self._head.seq if self._head else 0, kept if isinstance(kept, int) else 0)
        if end > report.last:
            what = "cut short" if log.active else "deleted"
            self._fault(f"{stored.LOG_FILE} was {what}: {_entries(report.last + 1, end)} missing")
        if self._key or not self._public_key or report.problems:
            return
        if not report.entries:
            self._fault(f"{stored.LOG_FILE} is empty")
        elif report.signed_through < report.last:
            unsigned = _entries(max(report.signed_through + 1, report.first), report.last)
            self._fault(f"{unsigned} not signed; run `plainview audit checkpoint` before copying a log that is in use")
