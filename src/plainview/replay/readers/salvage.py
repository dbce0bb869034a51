"""A zip that is cut off has lost its table of contents, but each member still has a header of its own."""

import io
import struct
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, cast

type Opener = Callable[[], IO[bytes]]

_HEADER = struct.Struct("<4s2xHH8xI4xHH")
_MEMBER = b"PK\3\4"
# A program that streams a zip writes each member's size after it.
_SIZE_FOLLOWS = 8
_TRAILER = b"PK\7\x08"
_TRAILER_BYTES = 24
_ZIP64 = b"\1\0"
_BLOCK_BYTES = 1 << 20


def members(file: io.BufferedReader) -> Iterator[tuple[str, Opener, bool]]:
    """Each member's name, a way to open it, and whether it is whole."""
    end, position = file.seek(0, io.SEEK_END), file.seek(0)
    while len(header := file.read(_HEADER.size)) == _HEADER.size and header.startswith(_MEMBER):
        _, flags, method, size, name_bytes, extra_bytes = _HEADER.unpack(header)
        name, extra, start = file.read(name_bytes).decode(errors="replace"), file.read(extra_bytes), file.tell()
        if flags & _SIZE_FOLLOWS:
            size = _streamed_size(file, start)
        elif size == 0xFFFFFFFF and extra.startswith(_ZIP64):
            size = int.from_bytes(extra[12:20], "little")
        info = zipfile.ZipInfo(name)
        info.compress_type, info.compress_size, info.file_size = method, min(size, end - start), 1 << 62
        yield name, partial(_open, Path(file.name), start, info), start + size < end
        position = file.seek(min(start + size, end))
        file.seek(position + max(file.read(_TRAILER_BYTES + len(_MEMBER)).find(_MEMBER), 0))


def _streamed_size(file: IO[bytes], start: int) -> int:
    """Up to the trailer that names its own distance from the start, or else to the end of the file."""
    offset = 0
    while len(block := file.read(_BLOCK_BYTES + _TRAILER_BYTES)) > 0:
        at = -1
        while (at := block.find(_TRAILER, at + 1)) >= 0:
            if int.from_bytes(block[at + 8 : at + 12], "little") == (offset + at) & 0xFFFFFFFF:
                return offset + at
        offset += _BLOCK_BYTES
        file.seek(start + offset)
    return offset


def _open(path: Path, start: int, info: zipfile.ZipInfo) -> IO[bytes]:
    file = path.open("rb")
    file.seek(start)
    return cast(IO[bytes], zipfile.ZipExtFile(file, "r", info, None, True))
