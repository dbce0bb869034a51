"""gzip that can be read on after damage. A WARC compresses each record apart, so the others are still good."""

import contextlib
import io
import zlib
from typing import IO, Self

from plainview.text import Blocks

_MAGIC = b"\x1f\x8b\x08"
_GZIP = zlib.MAX_WBITS | 16
_BLOCK_BYTES = 1 << 16
# Enough of a member to see how its content starts.
_PROBE_BYTES = 1024


class DamageError(OSError):
    """The next read goes on at the next WARC record."""


def gunzip(stream: IO[bytes]) -> io.BufferedReader:
    """A read raises EOFError at a cut, and DamageError at damage."""
    return io.BufferedReader(Blocks(_Members(stream)))


class _Members:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._input = b""
        self._member = zlib.decompressobj(_GZIP)
        self._is_lost = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        while True:
            if self._is_lost or self._member.eof:
                self._start_member()
            data = self._input = self._input or self._stream.read(_BLOCK_BYTES)
            try:
                block = self._member.decompress(data, _BLOCK_BYTES)
            except zlib.error as error:
                self._is_lost = True
                raise DamageError("its compressed data is damaged") from error
            self._input = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
            if block:
                return block
            if not data and not self._member.eof:
                self._is_lost = True
                raise EOFError

    def _start_member(self) -> None:
        """Raises StopIteration if there is none."""
        if self._is_lost:
            self._input = self._next_record(self._input[1:])
        while not (data := self._input.lstrip(b"\0\r\n")):
            if not (data := self._stream.read(_BLOCK_BYTES)):
                raise StopIteration
            self._input = data
        self._input, self._member, self._is_lost = data, zlib.decompressobj(_GZIP), False

    def _next_record(self, data: bytes) -> bytes:
        while True:
            more = self._stream.read(_BLOCK_BYTES)
            data += more
            at, end = -1, len(data) - _PROBE_BYTES * bool(more)
            while 0 <= (at := data.find(_MAGIC, at + 1)) < end:
                with contextlib.suppress(zlib.error):
                    if zlib.decompressobj(_GZIP).decompress(data[at : at + _PROBE_BYTES], 5) == b"WARC/":
                        return data[at:]
            if not more:
                return b""
            data = data[-_PROBE_BYTES:]
