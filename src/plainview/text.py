"""Text as it really arrives: files that editors and shells saved, and JSON that holds half an emoji."""

import io
import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, override

import webencodings

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BLOCK_BYTES = 1 << 16
# An escaped backslash and a whole pair are matched too, so that no match starts inside one.
_ESCAPE = re.compile(rb"\\\\|\\u(?i:d[89ab]..\\ud[c-f]..|(d[89a-f]..))")


def decode_file(data: bytes) -> str:
    """UTF-8, or UTF-16 behind a byte order mark, as PowerShell's `>` writes. Raises UnicodeDecodeError."""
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


def without_lone_surrogates(json_text: bytes) -> bytes:
    """With U+FFFD in the place of each. A script that shortens a text can leave one, and parsers reject it."""
    if b"\\ud" not in json_text and b"\\uD" not in json_text:
        return json_text
    return _ESCAPE.sub(lambda match: rb"\ufffd" if match[1] else match[0], json_text)
