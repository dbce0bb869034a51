"""A secret could be read a few bytes at a time. So a wider range is asked for, scrubbed, and then cut."""

import re
from dataclasses import dataclass
from typing import Self

_RANGE = re.compile(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))", re.IGNORECASE)
_CONTENT_RANGE = re.compile(r"bytes (\d{1,18})-(\d{1,18})/(\d{1,18})", re.IGNORECASE)


@dataclass
class Window:
    """The part of a wider response that the client asked for."""

    content_range: str
    skip: int
    length: int

    def cut(self, chunk: bytes) -> bytes:
        """Call it with each chunk in turn."""
        kept = chunk[self.skip : self.skip + self.length]
        self.skip = max(0, self.skip - len(chunk))
        self.length -= len(kept)
        return kept


@dataclass(frozen=True, slots=True)
class ByteRange:
    """With no `first`, the `last` bytes of the body. With no `last`, all from `first` on."""

    first: int | None
    last: int | None
    margin: int

    @classmethod
    def parse(cls, header: str, margin: int) -> Self | None:
        """None unless the header names a single range."""
        match = _RANGE.fullmatch(header.strip())
        if not match:
            return None
        last = match[2] or match[3]
        return cls(int(match[1]) if match[1] else None, int(last) if last else None, margin)

    @property
    def widened(self) -> str:
        first = "" if self.first is None else max(0, self.first - self.margin)
        return f"bytes={first}-{'' if self.last is None else self.last + self.margin}"

    def window(self, content_range: str) -> Window | None:
        """None if the response does not say where it lies, or has no asked byte with a whole margin around it."""
        match = _CONTENT_RANGE.fullmatch(content_range.strip())
        if not match:
            return None
        start, end, size = map(int, match.groups())
        first = max(0, size - (self.last or 0)) if self.first is None else self.first
        last = end if end == size - 1 else end - self.margin
        if self.first is not None and self.last is not None:
            last = min(last, self.last)
        if first > last or start > max(0, first - self.margin):
            return None
        return Window(f"bytes {first}-{last}/{size}", first - start, last - first + 1)
