"""Cuts a flowing body into windows that can each be judged, and holds back no more than an unfinished unit."""

import codecs
import re
from dataclasses import dataclass, replace

from plainview.content.decode.kinds import Format, format_of
from plainview.content.decode.media import media_type
from plainview.content.decode.settled import settled_end
from plainview.content.limits import MAX_BODY_BYTES, MAX_MESSAGE_BYTES
from plainview.content.values import Document, Settings, UnreadableError
from plainview.detect.invisible import INVISIBLE

WINDOW_BYTES = 256 << 10
_OPENING_BYTES = 4096
_EVENT_END = re.compile(rb"(?:\r\n?+|\n){2,}")
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)*[{\[]\s*"')
# A line break ends a string too, or one stray quote would hold up all that follows.
_STRING_BODY = re.compile(rb'(?:[^"\\\n]++|\\.)*+', re.DOTALL)
_WHOLE_STRINGS = re.compile(rb'(?:[^"]++|"%b["\n])*+' % _STRING_BODY.pattern, re.DOTALL)
_WORD_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + bytes(range(0x80, 0x100))
_LONGEST_WORD = 64
# Markup can hide text far from where it stands, so a string that has any is never divided.
_MARKUP_IN_STRING = re.compile(rb"<|\\u003[cC]|\][:(]")
_BETWEEN_ESCAPES = re.compile(rb"[ -\[\]-~]{12}")
_INVISIBLE_RUN = re.compile(f"[{INVISIBLE}]*")
_SIZED_PART = re.compile(
    rb"\r?\n(?:[^\r\n]+\r?\n){0,20}?content-length: *(\d{1,9})\r?\n(?:[^\r\n]+\r?\n){0,20}\r?\n", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Window:
    """`document` has a piece of the body, between `prefix` and `suffix`, which only make it whole for its reader."""

    document: Document
    format: Format
    # The start of the whole body.
    opening: bytes
    prefix: bytes = b""
    suffix: bytes = b""


class Splitter:
    """`head` is the response, with no body or content coding.

    A body that is not `live` is cut in the same places however it arrives, so that it is always cleaned alike.
    """

    def __init__(self, head: Document, settings: Settings, *, live: bool) -> None:
        self._head, self._settings, self._live = head, settings, live
        self._media = media_type(head.content_type)
        self._format: Format | None = None
        self._opening = self._prefix = b""
        self._waiting, self._pending = bytearray(), bytearray()
        # How much of `_pending` has been searched for a place to cut, and whether that ended in a string of JSON.
        self._searched = 0
        self._in_string = False

    @property
    def held(self) -> int:
        return len(self._waiting) + len(self._pending)

    def feed(self, data: bytes, *, last: bool = False) -> list[Window]:
        """The windows that `data` completes. Raises UnreadableError if a unit grows past its limit."""
        self._waiting += data
        windows = []
        while len(self._waiting) >= (1 if self._live or last else WINDOW_BYTES):
            block = self._waiting[:WINDOW_BYTES]
            del self._waiting[:WINDOW_BYTES]
            self._opening += block[: _OPENING_BYTES - len(self._opening)]
            self._format = self._format or format_of(replace(self._head, body=bytes(block)), self._settings)
            self._pending += block
            if window := self._cut():
                windows.append(window)
            if len(self._pending) > (
                limit := MAX_BODY_BYTES if self._format in ("multipart", "markdown") else MAX_MESSAGE_BYTES
            ):
                raise UnreadableError(
                    "too-large", f"a unit of the stream is larger than the limit of {limit >> 20} MiB"
                )
        if last and (window := self._take(len(self._pending))):
            windows.append(window)
        return windows

    def _cut(self) -> Window | None:
        if self._format == "events":
            ends = [end.end() for end in _EVENT_END.finditer(self._pending, max(self._searched - 2, 0))]
            self._searched = len(self._pending)
            return self._take(ends[-1] if ends else 0)
        if self._format == "multipart":
            return self._cut_parts()
        if self._format == "markdown":
            return self._cut_markdown()
        if self._opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            bom = self._opening[:2]
            end = self._pending.rfind(b"\n\0" if bom == codecs.BOM_UTF16_LE else b"\0\n") + 2
            return self._take(end if end > 1 and not end % 2 else len(self._pending) & ~1, bom)
        if self._format == "json" or _JSON_START.match(self._opening):
            return self._cut_json()
        end = self._pending.rfind(b"\n") + 1
        if (self._live and self._media.essence != "text/csv") or (not end and len(self._pending) >= WINDOW_BYTES):
            end = self._whole_characters()
        return self._take(end)

    def _cut_markdown(self) -> Window | None:
        """What is held is searched anew each time, so a long stretch has to grow by a quarter first."""
        size = len(self._pending)
        if b"\0" in self._opening or _OPENING_BYTES < self._searched > size * 4 // 5:  # The first is UTF-16.
            return None
        self._searched = size
        return self._take(settled_end(bytes(self._pending)))

    def _cut_json(self) -> Window | None:
        """Anywhere between strings."""
        pending, at, end = self._pending, self._searched, 0
        while at < len(pending):
            at = _end(_STRING_BODY if self._in_string else _WHOLE_STRINGS, pending, at)
            end = end if self._in_string else at
            if at == len(pending) or pending[at] == ord("\\"):
                break
            at, self._in_string = at + 1, not self._in_string
            end = end if self._in_string else at
        self._searched = at
        if not end and len(pending) > MAX_MESSAGE_BYTES - WINDOW_BYTES and not _MARKUP_IN_STRING.search(pending):
            plain = _BETWEEN_ESCAPES.search(pending, at - WINDOW_BYTES, at)
            return self._take(plain.end() - 1, b'"', b'"') if plain else None
        tail = pending[max(end - _LONGEST_WORD, 0) : end]
        return self._take(end - len(tail) + len(tail.rstrip(_WORD_BYTES)))

    def _cut_parts(self) -> Window | None:
        """After the last boundary, or after a part that has come to its stated length."""
        boundary = b"--" + self._media.boundary.encode(errors="replace")
        pending, searched, self._searched = self._pending, self._searched, len(self._pending)
        start = pending.rfind(b"\n" + boundary, max(searched - len(boundary), 0)) + 1
        has_boundary = start > 0 or (pending.startswith(boundary) and not self._prefix)
        end = start + len(boundary) if has_boundary else 0
        sized = _SIZED_PART.match(pending, end) if has_boundary or self._prefix else None
        if sized and sized.end() + int(sized[1]) <= len(pending):
            return self._take(sized.end() + int(sized[1]))
        return self._take(end, boundary)

    def _whole_characters(self) -> int:
        """Invisible characters at the end wait too, since the rest of their message may follow."""
        if self._pending[-1] < 0x80:
            return len(self._pending)
        decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        text = decoder.decode(bytes(self._pending[-WINDOW_BYTES:]))
        invisible = text[len(text) - _end(_INVISIBLE_RUN, text[::-1], 0) :]
        return len(self._pending) - len(decoder.getstate()[0]) - len(invisible.encode())

    def _take(self, end: int, next_prefix: bytes = b"", suffix: bytes = b"") -> Window | None:
        if end <= 0 or not self._format:
            return None
        document = replace(self._head, body=self._prefix + self._pending[:end] + suffix)
        window = Window(document, self._format, self._opening, self._prefix, suffix)
        del self._pending[:end]
        self._prefix, self._searched = next_prefix, max(self._searched - end, 0)
        return window


def _end[T: (str, bytes)](pattern: re.Pattern[T], data: T | bytearray, start: int) -> int:
    match = pattern.match(data, start)  # type: ignore[call-overload, arg-type, unused-ignore]
    return match.end() if match else start
