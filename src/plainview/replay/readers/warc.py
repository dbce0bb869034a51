"""WARC, record by record. A request and its response are separate records, in either order."""

import io
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from mitmproxy import http
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader

from plainview.replay.entry import MAX_KEPT_BYTES, Entry, Fault, request_to, response_with
from plainview.replay.readers.gunzip import DamageError

_ANSWERS = ("response", "revisit", "resource")
# How long a record waits for its other half, which crawlers write next to it.
_MAX_WAITING = 64
_BLOCK_BYTES = 1 << 16
_NO_LENGTH = "it has no valid Content-Length"

# It would otherwise print the URLs that it mends, raw and unredacted.
logging.getLogger("warcio").addHandler(logging.NullHandler())


@dataclass(eq=False)
class _Half:
    entry: Entry
    # The record's own id, and those of the records that it says it belongs with.
    ids: set[str]
    size: int

    @property
    def is_request(self) -> bool:
        return self.entry.response is None


def read_warc(stream: io.BufferedReader) -> Iterator[Entry | Fault]:
    waiting: list[_Half] = []
    for half in _halves(stream):
        if isinstance(half, Fault):
            yield half
        elif other := _other_half(half, waiting):
            waiting.remove(other)
            asked, answer = (half, other) if half.is_request else (other, half)
            answer.entry.request = asked.entry.request
            yield answer.entry
        else:
            waiting.append(half)
            while len(waiting) > _MAX_WAITING or sum(earlier.size for earlier in waiting[:-1]) > MAX_KEPT_BYTES:
                yield waiting.pop(0).entry
    yield from (half.entry for half in waiting)


def _other_half(half: _Half, waiting: list[_Half]) -> _Half | None:
    others = [other for other in waiting if other.is_request != half.is_request and other.entry.url == half.entry.url]
    linked = [other for other in others if other.ids & half.ids]
    return (linked or others)[-1] if others else None


def _halves(stream: io.BufferedReader) -> Iterator[_Half | Fault]:
    loader = ArcWarcRecordLoader(verify_http=False, arc2warc=False)
    number, in_step = 0, True
    while True:
        half: _Half | Fault | None = None
        try:
            if not (line := stream.readline(_BLOCK_BYTES)):
                return
            if line.startswith(b"WARC/"):
                number, in_step = number + 1, True
                half = _read_record(f"record {number}", loader, stream, line)
            elif line.strip() and in_step:
                half = Fault(f"after record {number}", "bytes that are no record were skipped")
        except EOFError:
            yield Fault(f"record {number}", "the file is cut off")
            return
        except DamageError:
            half = Fault(f"near record {number}", "compressed data that is damaged was skipped")
        if half:
            in_step = not isinstance(half, Fault)
            yield half


def _read_record(position: str, loader: Any, stream: io.BufferedReader, first_line: bytes) -> _Half | Fault | None:
    """Raises EOFError if the file ends inside the record."""
    try:
        record = loader.parse_record_stream(stream, first_line, "warc")
        if not (record.rec_headers.get_header("Content-Length") or "").isdecimal():
            raise ValueError(_NO_LENGTH)
        half = _half(position, record)
    except (ArchiveLoadFailed, ValueError, TypeError, AttributeError) as error:
        if not stream.peek(1):
            raise EOFError from error
        # Without a length, warcio asks the stream for its position.
        return Fault(position, _NO_LENGTH) if isinstance(error, io.UnsupportedOperation) else Fault.of(position, error)
    while record.raw_stream.read(_BLOCK_BYTES):
        pass
    if record.raw_stream.limit:
        raise EOFError
    return half


def _time(date: str | None) -> float:
    return datetime.fromisoformat(date).timestamp() if date else 0


def _half(position: str, record: Any) -> _Half | None:
    field, kind, head = record.rec_headers.get_header, record.rec_type, record.http_headers
    url = field("WARC-Target-URI") or ""
    if kind != "request" and kind not in _ANSWERS:
        return None
    if not url.lower().startswith(("http:", "https:")):  # A crawler's own notes, screenshots and DNS answers.
        if not url:
            raise ValueError("it has no WARC-Target-URI")
        return None
    entry = Entry(position, _time(field("WARC-Date")), url)
    pairs = head.headers if head else [("Content-Type", record.content_type or "")] if kind == "resource" else []
    headers = http.Headers((name.encode(), value.encode()) for name, value in pairs if not name.startswith(":"))
    is_chunked = "chunked" in headers.pop("transfer-encoding", "").lower()
    body = (ChunkedDataReader(record.raw_stream) if is_chunked else record.raw_stream).read(MAX_KEPT_BYTES)
    if kind == "request":
        entry.request = request_to(head.protocol if head else "GET", url, headers, body)
    else:
        entry.request = request_to("GET", url, http.Headers(), b"")
        length = "" if is_chunked else headers.get("content-length", "")
        is_short = length.isdecimal() and len(body) < min(int(length), MAX_KEPT_BYTES)
        is_lacking = not body and (kind == "revisit" or is_short)
        if headers.get("content-encoding", "").lower() == "gzip" and body and not body.startswith(b"\x1f\x8b"):
            del headers["content-encoding"]  # Crawlers that drive a browser get the body decoded.
        entry.response = response_with(
            int(head.get_statuscode()) if head else 200, headers, None if is_lacking else body
        )
        entry.partial = (is_short and bool(body)) or bool(field("WARC-Truncated"))
        entry.digest = (field("WARC-Payload-Digest") or "").rpartition(":")[2].lower()
        if kind == "revisit":
            entry.original = field("WARC-Refers-To-Target-URI") or "", _time(field("WARC-Refers-To-Date"))
    names = ("warc-record-id", "warc-concurrent-to")
    return _Half(entry, {value for name, value in record.rec_headers.headers if name.lower() in names}, len(body))
