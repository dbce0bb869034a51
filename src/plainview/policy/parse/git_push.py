"""What a git push would change, from the commands that precede its pack (gitprotocol-pack(5))."""

import re
from dataclasses import dataclass
from itertools import dropwhile
from typing import Literal

from plainview.content.decode.codings import Decompressor
from plainview.content.values import UnreadableError
from plainview.policy.request import Request
from plainview.policy.urls.paths import certain_segments, possible_segments

SERVICE = "git-receive-pack"
MAX_COMMAND_BYTES = 1 << 19
_LENGTH = re.compile(rb"[0-9a-fA-F]{4}")
_ID = r"([0-9a-fA-F]{40}|[0-9a-fA-F]{64})"
_COMMAND = re.compile(rf"{_ID} {_ID} (refs(?:/(?!\.)[^\x00- \x7f~^:?*\[\\/]{{1,255}}){{1,50}})")


@dataclass(frozen=True, slots=True)
class RefUpdate:
    change: Literal["create", "update", "delete"]
    ref: str
    old: str
    new: str


@dataclass(frozen=True, slots=True)
class Push:
    """`repository` is its path without `.git`, or "" if origins could differ on which one is meant."""

    repository: str
    updates: tuple[RefUpdate, ...] = ()
    options: tuple[str, ...] = ()
    # Where the pack starts in the body, if it has one.
    pack_at: int | None = None
    unreadable: bool = False

    @property
    def is_probe(self) -> bool:
        """Before a large push, git sends an empty one to learn whether it is signed in."""
        return bool(self.repository) and not (self.updates or self.unreadable)

    @property
    def kinds(self) -> frozenset[str]:
        """Commands that we can't read could delete anything."""
        deletes = self.unreadable or any(update.change == "delete" for update in self.updates)
        is_opaque = self.unreadable or self.pack_at is not None or self.options or not deletes
        return frozenset(["deletion"] * deletes + ["unreadable"] * bool(is_opaque))

    @property
    def fields(self) -> list[tuple[str, str]]:
        refs = [(each.change, f"{each.ref} ({each.old[:8]}..{each.new[:8]})") for each in self.updates]
        return [
            *[("repository", self.repository)] * bool(self.repository),
            *refs,
            *(("option", o) for o in self.options),
        ]


def read_push(request: Request) -> Push | None:
    """None unless an origin could take the request for a push. It costs the same whatever the size of the pack."""
    if request.method != "POST" or request.is_message or not _could_be_push(request):
        return None
    *folders, last = (None if request.query else certain_segments(request.path)) or [""]
    repository = "/" + "/".join(folders).removesuffix(".git") if last == SERVICE else ""
    try:
        start = request.body[:MAX_COMMAND_BYTES]
        if coding := request.headers.get("content-encoding"):
            start = Decompressor(coding).peek(request.body, MAX_COMMAND_BYTES)
        lines, end = _packets(start, 0)
        options, end = _packets(start, end) if _LENGTH.match(start, end) else ([], end)
        updates, rest = tuple(map(_update, _commands(lines))), start[end : end + 4]
    except (UnreadableError, ValueError):
        return Push(repository, unreadable=True)
    if rest not in (b"", b"PACK") or (not updates and (rest or lines or options)):
        return Push(repository, unreadable=True)
    return Push(repository, updates, tuple(options), end if rest else None)


def without_pack(request: Request) -> bytes:
    """The body. A pack is compressed object by object, so no search could find anything in it."""
    push = None if "content-encoding" in request.headers else read_push(request)
    return request.body[: push.pack_at] if push else request.body


def _could_be_push(request: Request) -> bool:
    if SERVICE in request.headers.get("content-type", "").lower():
        return True
    is_near = "%" in request.path or SERVICE in request.path.lower()
    return is_near and any(segments[-1:] == (SERVICE,) for segments in possible_segments(request.path))


def _packets(data: bytes, at: int) -> tuple[list[str], int]:
    """The lines up to the next flush, and where that ends. Raises ValueError."""
    lines: list[str] = []
    while length := _LENGTH.match(data, at):
        if not (size := int(length[0], 16)):
            return lines, at + 4
        if size <= 4:
            break
        lines.append(data[at + 4 : at + size].partition(b"\0")[0].decode())
        at += size
    raise ValueError("not a list of packets")


def _commands(lines: list[str]) -> list[str]:
    """A signed push has them in its certificate, between the header and the signature."""
    lines = list(dropwhile(lambda line: line.startswith("shallow "), lines))
    if lines and lines[0].removesuffix("\n") == "push-cert" and lines.index("push-cert-end\n") == len(lines) - 1:
        signed = "".join(lines[1:-1]).partition("\n\n")[2]
        return signed.rpartition("\n-----BEGIN ")[0].split("\n")
    return [line.removesuffix("\n") for line in lines]


def _update(command: str) -> RefUpdate:
    if not (match := _COMMAND.fullmatch(command)):
        raise ValueError("not a command")
    old, new, ref = match.groups()
    return RefUpdate("delete" if not new.strip("0") else "update" if old.strip("0") else "create", ref, old, new)
