"""Text files as editors and shells save them: UTF-8, or UTF-16 behind a byte order mark, as PowerShell's `>` writes."""

import io
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, override

import webencodings

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BLOCK_BYTES = 1 << 16


def decode_file(data: bytes) -> str:
    """Raises UnicodeDecodeError."""
    return str(webencodings.decode(data, webencodings.UTF8, "strict")[0])


def as_utf8(stream: io.BufferedIOBase) -> io.BufferedReader:
    """The same for a stream. Bytes that are not UTF-8 stay, for the reader to place; broken UTF-16 raises an error."""
    blocks = iter(partial(stream.read1, _BLOCK_BYTES), b"")
    texts, _ = webencodings.iter_decode(blocks, webencodings.UTF8, "surrogateescape")
    return io.BufferedReader(Blocks(text.encode(errors="surrogateescape") for text in texts))


class Blocks(io.RawIOBase):
    """A stream of the blocks that an iterator gives. None of them may be empty."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._rest = memoryview(b"")

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        room, rest = memoryview(buffer), self._rest or memoryview(next(self._blocks, b""))
        size = min(len(room), len(rest))
        room[:size], self._rest = rest[:size], rest[size:]
        return size
