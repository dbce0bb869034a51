"""Looks for plainview's own work in a git pack (gitformat-pack(5)), whose objects can't be restored.

Source code may quote seals and marks, so only those count that one of the proxy's keys has made.
"""

import contextlib
import re
import zlib
from collections.abc import Iterator, Sequence

from plainview.content import marks, seal
from plainview.content.limits import MAX_PACK_BYTES, MAX_PACK_OBJECTS
from plainview.content.strip.traces import UnrestorableError

_HEADER_BYTES = 12
_NUMBER = re.compile(rb"[\x80-\xff]{0,9}[\0-\x7f]")
_OFFSET_DELTA, _REFERENCE_DELTA = 6, 7
_INPUT_BYTES = 1 << 18
_PIECE_BYTES = 4 << 20
_OVERLAP_BYTES = 1 << 16
# Python follows deltas and tries keys slowly, so each has an allowance of about a second.
_MAX_DELTA_STEPS = 2_000_000
_MAX_TRIED_BYTES = 16 << 20
_TRIAL_BYTES = 100
_SEAL = re.compile(seal.PATTERN.encode())
_MARK = re.compile(rb"\[SECURITY (?:(?!\[SECURITY )[^\0]){1,600}? ref [0-9a-f]{6}\]")
_DISCLAIMER = re.compile(marks.DISCLAIMER.pattern.encode())
# How a changed Office file and a changed PDF end.
_CHANGED_FILE = re.compile(rb"PK\x05\x06.{18}%b|%%%b\nstartxref" % ((seal.UNRESTORABLE.encode(),) * 2), re.DOTALL)
_ENDING_BYTES = 1024


def check_pack(pack: memoryview, id_bytes: int, keys: Sequence[bytes]) -> None:
    """Raises UnrestorableError. What lies past the limits, or past damage that git would refuse, is not read."""
    sealers, room = [seal.Sealer(key) for key in keys], _MAX_TRIED_BYTES
    tried: set[bytes] = set()
    for text in _texts(pack, id_bytes):
        if _CHANGED_FILE.search(text[-_ENDING_BYTES:]):
            raise UnrestorableError("a commit of a document that plainview had to change")
        for found in (found for pattern in (_SEAL, _MARK, _DISCLAIMER) for found in pattern.findall(text)):
            if found in tried:
                continue
            if room <= 0:
                return
            tried.add(found)
            room -= (len(found) + _TRIAL_BYTES) * len(keys)
            trace = found.decode(errors="replace")
            if trace.startswith(seal.PREFIX) and any(sealer.open_spelled(trace) for sealer in sealers):
                raise UnrestorableError("a commit with withheld text, which plainview can't put back in a git pack")
            if any(trace == marks.disclaimer(key) or any(marks.own_marks(trace, key)) for key in keys):
                raise UnrestorableError("a commit with a warning that plainview can't take out of a git pack")


def _texts(pack: memoryview, id_bytes: int) -> Iterator[bytes]:
    """Each object, a large one in pieces that overlap. Of a delta, what it adds."""
    at, room, steps = _HEADER_BYTES, MAX_PACK_BYTES, _MAX_DELTA_STEPS
    with contextlib.suppress(zlib.error, IndexError):
        for _ in range(min(int.from_bytes(pack[8:_HEADER_BYTES]), MAX_PACK_OBJECTS)):
            kind, at = pack[at] >> 4 & 7, _after_number(pack, at)
            at = _after_number(pack, at) if kind == _OFFSET_DELTA else at + id_bytes * (kind == _REFERENCE_DELTA)
            is_delta = kind in (_OFFSET_DELTA, _REFERENCE_DELTA)
            inflater, text, wanted = zlib.decompressobj(), bytearray(), _ENDING_BYTES
            while not inflater.eof:
                if room <= 0 or not (given := pack[at : at + wanted]):
                    return
                text += (inflated := inflater.decompress(given, _PIECE_BYTES))
                at += len(given) - len(inflater.unused_data if inflater.eof else inflater.unconsumed_tail)
                room, wanted = room - len(inflated), min(wanted * 4, _INPUT_BYTES)
                if len(text) > _PIECE_BYTES:
                    yield bytes(text)
                    text, is_delta = text[-_OVERLAP_BYTES:], False
            if is_delta and steps > 0:
                added = _additions(bytes(text))
                steps -= len(added)
                yield b"".join(added)
            else:
                yield bytes(text)


def _after_number(data: bytes | memoryview, at: int) -> int:
    if not (number := _NUMBER.match(data, at)):
        raise IndexError(at)
    return number.end()


def _additions(delta: bytes) -> list[bytes]:
    """A delta adds text 127 bytes at a time, which would break up a seal. A zero byte stands for what it copies."""
    at, parts = _after_number(delta, _after_number(delta, 0)), []
    while at < len(delta):
        is_copy, argument = divmod(delta[at], 0x80)
        end = at + 1 + (argument.bit_count() if is_copy else argument)
        parts.append(b"\0" if is_copy else delta[at + 1 : end])
        at = end
    return parts
