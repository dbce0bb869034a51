"""Cuts a multipart form into its parts, if it is written so plainly that no origin could cut it elsewhere."""

import re
from dataclasses import dataclass

from plainview.policy.request import Request

MAX_BYTES = 32 << 20
MAX_PARTS = 4000
_MAX_HEAD_BYTES = 2000

_CHARSET = r"(?:; *charset=\"?[\w-]+\"?)?"
_CONTENT_TYPE = re.compile(
    rf"multipart/form-data *{_CHARSET}; *boundary=(\"?)(?P<boundary>[\w'+./=:*-]{{1,200}})\1{_CHARSET};?",
    re.ASCII | re.IGNORECASE,
)
_DISPOSITION = re.compile(
    r"form-data; *name=(?:\"(?P<quoted>[^\"\\\r\n]*)\"|(?P<bare>[\w.-]+))"
    r"(?:; *filename=(?P<file>\"[^\"\r\n]*\"|[\w.-]+)(?:; *filename\*=[^\s;]+)?)?",
    re.IGNORECASE,
)
_HEADER = re.compile(
    r"(content-(?:disposition|type|length|transfer-encoding(?=: *(?:binary|[78]bit)$))): *([^\r\n]*)", re.IGNORECASE
)


class UnreadableBodyError(Exception):
    """Its message completes "The body can't be read: ..."."""


@dataclass(frozen=True, slots=True)
class Part:
    """Its content stands at `start:end` of the body. `file` is None for a plain field."""

    head: bytes
    name: str
    file: str | None
    content_type: str
    start: int
    end: int


def read_parts(request: Request) -> list[Part]:
    """Raises UnreadableBodyError."""
    declared = _CONTENT_TYPE.fullmatch(request.headers.get("content-type", "").strip())
    if not declared or request.is_message or re.search("boundary=", declared["boundary"], re.IGNORECASE):
        raise UnreadableBodyError("its parts have no clear boundary")
    body, boundary = request.body, declared["boundary"].encode()
    if len(body) > MAX_BYTES:
        raise UnreadableBodyError("it is too large")
    delimiter = b"\r\n--" + boundary
    before, *pieces = (b"\r\n" + body).split(delimiter, MAX_PARTS + 1)
    # Some parsers find the boundary without its dashes, or after a bare line feed.
    if before.strip() or not pieces or body.count(boundary) != len(pieces) or pieces.pop().rstrip() != b"--":
        raise _malformed()
    parts, position = [], len(before) - 2
    for piece in pieces:
        position += len(delimiter)
        parts.append(_part(piece, position))
        position += len(piece)
    return parts


def without_boundary(request: Request) -> list[bytes] | None:
    """Each part's head and content, which a client's retry repeats under a new boundary. None for any other body."""
    try:
        parts = [] if "content-encoding" in request.headers else read_parts(request)
    except UnreadableBodyError:
        return None
    return [piece for part in parts for piece in (part.head, request.body[part.start : part.end])] or None


def _part(piece: bytes, position: int) -> Part:
    head_end = piece.find(b"\r\n\r\n", 0, _MAX_HEAD_BYTES)
    if head_end < 0 or not piece.startswith(b"\r\n"):
        raise _malformed()
    head = piece[2:head_end]
    lines = head.decode(errors="replace").split("\r\n")
    headers = {header[1].lower(): header[2] for header in map(_HEADER.fullmatch, lines) if header}
    disposition = _DISPOSITION.fullmatch(headers.get("content-disposition", ""))
    if not disposition or len(headers) != len(lines):
        raise _malformed()
    name, file = disposition["quoted"] or disposition["bare"] or "", disposition["file"]
    span = position + head_end + 4, position + len(piece)
    return Part(head, name, file and file.strip('"'), headers.get("content-type", ""), *span)


def _malformed() -> UnreadableBodyError:
    return UnreadableBodyError("its parts are malformed")
