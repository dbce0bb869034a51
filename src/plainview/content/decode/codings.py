"""Undoes content codings, with a cap on what they may inflate to."""

import sys
import zlib
from collections.abc import Callable
from typing import Any

import brotli

from plainview.content.limits import MAX_BODY_BYTES, MAX_CODINGS
from plainview.content.values import UnreadableError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Takes the next bytes and a cap. Once the result reaches the cap, the rest is dropped.
type Stage = Callable[[bytes, int], bytes]

_UNSUPPORTED = frozenset({"aes128gcm", "compress", "dcb", "dcz", "exi", "pack200-gzip", "sdch", "x-compress"})
_MAX_MEMBERS = 10_000
# The first byte of a frame of data, and of the frames that a decoder skips.
_ZSTD_STARTS = tuple(bytes([first]) for first in (0x28, *range(0x50, 0x60)))


class _Members:
    """gzip and zstd bodies may be several streams end to end. Bytes that start no stream are ignored."""

    def __init__(self, start: Callable[[], Any], magic: bytes | tuple[bytes, ...]) -> None:
        self._start = start
        self._magic = magic
        self._member = start()

    def __call__(self, data: bytes, cap: int) -> bytes:
        output = bytearray()
        for _ in range(_MAX_MEMBERS):
            if self._member.eof and data.startswith(self._magic):
                self._member = self._start()
            if self._member.eof or not data or len(output) >= cap:
                return bytes(output)
            output += self._member.decompress(data, cap - len(output))
            data = self._member.unused_data
        raise UnreadableError("too-large", f"the body is more than {_MAX_MEMBERS} compressed streams")


class _Deflate:
    """Servers send `deflate` both with and without the zlib header."""

    def __init__(self) -> None:
        self._head = b""
        self._stream: Any = None

    def __call__(self, data: bytes, cap: int) -> bytes:
        if self._stream is None:
            data = self._head = self._head + data
            if len(data) < 2:
                return b""
            has_header = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
            self._stream = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
        return b"" if self._stream.eof else bytes(self._stream.decompress(data, cap))


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    def __call__(self, data: bytes, cap: int) -> bytes:
        return bytes(self._stream.process(data, output_buffer_limit=cap))


def _gzip() -> Stage:
    return _Members(lambda: zlib.decompressobj(zlib.MAX_WBITS | 16), b"\x1f")


_STAGES: dict[str, Callable[[], Stage]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _Deflate,
    "br": _Brotli,
    "zstd": lambda: _Members(zstd.ZstdDecompressor, _ZSTD_STARTS),
}
READABLE_CODINGS = frozenset({*_STAGES, "identity"})


class Decompressor:
    """Decodes one body piece by piece. Like Chromium, it accepts a stream that is cut short.

    A name that is no coding, such as `none` or `utf-8`, is ignored. Every failure is an UnreadableError.
    """

    def __init__(self, content_encoding: str) -> None:
        names = [name.strip() for name in content_encoding.lower().split(",")]
        if unsupported := _UNSUPPORTED.intersection(names):
            raise UnreadableError("unreadable", f"the content coding {min(unsupported)} is not supported")
        self._names = [name for name in reversed(names) if name in _STAGES]
        if len(self._names) > MAX_CODINGS:
            raise UnreadableError("too-large", f"the body has more than {MAX_CODINGS} content codings")
        self._stages = [_STAGES[name]() for name in self._names]

    def feed(self, data: bytes, limit: int = MAX_BODY_BYTES) -> bytes:
        """What the next bytes decode to, which must be no more than `limit` bytes."""
        for index in range(len(self._stages)):
            if len(data) <= limit:
                data = self._run(index, data, limit + 1)
        if len(data) > limit:
            raise UnreadableError("too-large", f"the body is larger than the limit of {limit / 2**20:g} MiB")
        return data

    def peek(self, data: bytes, size: int) -> bytes:
        """The first `size` bytes of what `data` decodes to. The decompressor is spent afterwards."""
        for index in range(len(self._stages)):
            data = self._run(index, data, size * (len(self._stages) - index))
        return data[:size]

    def _run(self, index: int, data: bytes, cap: int) -> bytes:
        try:
            return self._stages[index](data, cap) if data else b""
        except (zlib.error, brotli.error, zstd.ZstdError) as error:
            raise UnreadableError("unreadable", f"the body is not valid {self._names[index]}") from error


def decompress(body: bytes, content_encoding: str) -> bytes:
    return Decompressor(content_encoding).feed(body)
