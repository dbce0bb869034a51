"""Tells whether bytes hold a seal or a mark, in any encoding that the leak check reads."""

import contextlib
import re
import zlib
from collections.abc import Iterator
from itertools import islice

from plainview.content import seal
from plainview.content.limits import MAX_OFFICE_BYTES, MAX_OFFICE_MEMBERS
from plainview.secrets.encodings import base64_cores, decoded_runs, readings

# One of these is in each seal, mark and disclaimer.
_PLAIN = (b"pv-0-", b"pv-1-", b"SECURITY", b"not by plainview", b"not+by+plainview")
_ENCODED = tuple(
    dict.fromkeys(
        form
        for trace in _PLAIN[:4]
        for form in (trace.hex().encode(), trace.hex().upper().encode(), *base64_cores(trace))
    )
)
_SEAL = re.compile(seal.PATTERN.encode())
# A name such as `pv-1-postgres-data-x-large` has the shape of a seal, but not its mixture of letters.
_CIPHERTEXT = re.compile(rb"(?=.*[A-Z]).{20}")
# Loose enough for a mark whose dash or spaces a client has mangled.
_MARK = re.compile(
    rb"(plainview:[ +])?SECURITY[ +](?:NOTE|ALERT).{1,24}?(?:possible[ +]injection|HIGH[ +]CONFIDENCE)"
    rb"(?:(?!SECURITY).){1,600}?[ +]ref[ +]([0-9a-f]{6})\]",
    re.DOTALL,
)
_DISCLAIMER = re.compile(rb"\(ref[ +][0-9a-f]{6}\),[ +]not[ +]by[ +]plainview")
_SHORTEST_RUN = 24
# The head of a deflated member of a ZIP archive, with the lengths of its name and of what follows that.
_ZIP_MEMBER = re.compile(rb"PK\x03\x04.{4}\x08\0.{16}(..)(..)", re.DOTALL)
_GZIP_MEMBER = re.compile(rb"\x1f\x8b\x08")
_ARCHIVE_IN_BASE64 = re.compile(rb"(?:UEsDB|H4sI)[\w+/-]++")
_CHUNK = 1 << 14


class UnrestorableError(Exception):
    """A request holds a seal or a mark that can't be undone. The message says what, as the object of "holds"."""


def has_plain_traces(data: bytes) -> bool:
    return any(trace in data for trace in _PLAIN)


def may_need_restoring(data: bytes) -> bool:
    """A quick test, which is true of some bytes that hold nothing."""
    return any(any(map(reading.__contains__, _PLAIN + _ENCODED)) for reading in _readings(data))


def check_nothing_left(sent: bytes, restored: bytes) -> None:
    """Raises UnrestorableError if `restored`, which was made from `sent`, still holds a seal or a mark."""
    # A page's own imitation of a mark came with a disclaimer, and goes back without it. A true mark may lie in it.
    unmarked = (_MARK.sub(lambda mark: mark[0] if mark[1] else b"", text) for text in _decodings(sent))
    imitations = {mark[2] for text in unmarked for mark in _MARK.finditer(text)}
    for text in _decodings(restored):
        if seal.UNRESTORABLE.encode() in text:
            raise UnrestorableError("a copy that plainview had to change in a way that it can't undo")
        if any(_CIPHERTEXT.match(found) for found in _SEAL.findall(text)):
            raise UnrestorableError("withheld text that plainview can't put back for this origin or encoding")
        if _DISCLAIMER.search(text) or any(mark[2] not in imitations for mark in _MARK.finditer(text)):
            raise UnrestorableError("a warning that plainview added, and that it can't take out again here")


def _readings(data: bytes) -> Iterator[bytes]:
    """Without its zero bytes, UTF-16 reads as ASCII."""
    yield from _parts_with_traces(data)
    for reading, _ in readings(data.replace(b"\0", b"")):
        yield reading
        if archives := _ARCHIVE_IN_BASE64.findall(reading):
            yield from _parts_with_traces(decoded_runs(b" ".join(archives), _SHORTEST_RUN, len(reading)))


def _deflated(data: bytes) -> Iterator[tuple[int, int]]:
    """Where each compressed stream starts, and zlib's name for its header."""
    for member in _ZIP_MEMBER.finditer(data):
        yield member.end() + int.from_bytes(member[1], "little") + int.from_bytes(member[2], "little"), -zlib.MAX_WBITS
    for member in _GZIP_MEMBER.finditer(data):
        yield member.start(), 16 + zlib.MAX_WBITS


def _parts_with_traces(data: bytes) -> Iterator[bytes]:
    """Of the ZIP archives, Office files and gzip files anywhere in the bytes."""
    room = MAX_OFFICE_BYTES
    for start, header in islice(_deflated(data), MAX_OFFICE_MEMBERS):
        inflater, part, at = zlib.decompressobj(header), bytearray(), start
        with contextlib.suppress(zlib.error):
            while room > 0 and at < len(data) and not inflater.eof:
                part += (chunk := inflater.decompress(data[at : at + _CHUNK], room))
                room, at = room - max(len(chunk), _CHUNK // 16), at + _CHUNK
        if has_plain_traces(text := bytes(part)):
            yield text


def _decodings(data: bytes) -> Iterator[bytes]:
    for reading in _readings(data):
        yield reading
        if any(trace in reading for trace in _ENCODED):
            yield from _readings(decoded_runs(reading, _SHORTEST_RUN, _SHORTEST_RUN))
