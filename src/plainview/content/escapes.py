"""The ways in which one text is written inside another, with the offsets that let either be edited in place."""

import binascii
import html
import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import quote, quote_plus, unquote_plus

from plainview.content.decode.entities import unescape

# The source between the quotes, and the closing quote if there is one.
JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)("?)', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_REFERENCE = re.compile(r"&#?\w{1,32};")


@dataclass(frozen=True, slots=True)
class Escaping:
    """`escapes` matches one escape, and `forbidden` what may not stand outside of one."""

    escapes: re.Pattern[str]
    unescape: Callable[[str], str]
    escape: Callable[[str], str]
    forbidden: re.Pattern[str] = re.compile(".", re.DOTALL)

    def read(self, source: str) -> str:
        return self.escapes.sub(lambda match: self.unescape(match[0]), source)

    def fits(self, source: str) -> bool:
        return not self.forbidden.search(self.escapes.sub("", source))

    def spelling(self, text: str, spellings: Sequence[str]) -> int | None:
        """The index of the first of `spellings` that is a way to write `text`."""
        return next(
            (at for at, source in enumerate(spellings) if self.fits(source) and self.read(source) == text), None
        )


class Offsets:
    """From offsets in a text to offsets in its source. An escape that stands for nothing lies outside of a stretch."""

    def __init__(self, source: str, escaping: Escaping) -> None:
        # After each escape: how far the text has come, and how far the source is ahead of it.
        self._ends, self._shifts, self._is_empty = [0], [0], [False]
        for match in escaping.escapes.finditer(source):
            size = len(escaping.unescape(match[0]))
            self._shifts.append(self._shifts[-1] + len(match[0]) - size)
            self._ends.append(match.end() - self._shifts[-1])
            self._is_empty.append(not size)

    def span(self, start: int, end: int) -> tuple[int, int]:
        first = start + self._shifts[bisect_right(self._ends, start) - 1]
        index = bisect_left(self._ends, end)
        if index == len(self._ends) or self._ends[index] != end or self._is_empty[index]:
            index -= 1
        return first, max(first, end + self._shifts[index])


def from_json(source: str) -> str:
    """The value of what stands between a string's quotes. Raises ValueError."""
    return _SURROGATE.sub("\ufffd", json.loads(f'"{source}"', strict=False))


def _as_readable(reference: str) -> str:
    text = unescape(reference)
    return reference if _PUNCTUATION.search(text) else text


def _utf8_escapes(sign: str, gap: str = "") -> str:
    """A pattern for the escaped bytes of one character."""
    trail = f"(?:{gap}{sign}[89abAB][0-9a-fA-F])"
    return f"{sign}(?:[c-fC-F][0-9a-fA-F]{trail}{{1,3}}|[0-9a-fA-F]{{2}})"


def quoted_printable(encoding: str, newline: str) -> Escaping:
    """Of a text in this Python encoding. One of several bytes to a character is read rightly only if it is UTF-8."""
    soft_break = r"=\r?\n"
    byte = _utf8_escapes("=", f"(?:{soft_break})?") if encoding == "utf-8" else "=[0-9a-fA-F]{2}"
    return Escaping(
        re.compile(f"{soft_break}|{byte}"),
        lambda escape: binascii.a2b_qp(escape).decode(encoding, "replace"),
        lambda text: re.sub(r"\r?\n", newline, binascii.b2a_qp(text.encode(encoding), istext=False).decode()),
        re.compile("="),
    )


JSON = Escaping(
    re.compile(r'\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]'),
    from_json,
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    re.compile(r'["\\\0-\x1f]'),
)
XML_TEXT = Escaping(_REFERENCE, unescape, lambda text: html.escape(text, quote=False), re.compile(r"[<&]|\]\]>"))
ATTRIBUTE = Escaping(_REFERENCE, unescape, html.escape, re.compile(r'[<&"]'))
# Only the character references that could not be taken for markup once resolved.
HARMLESS_REFERENCES = Escaping(_REFERENCE, _as_readable, str)
FORM = Escaping(
    re.compile(rf"\+|{_utf8_escapes('%')}"),
    lambda escape: unquote_plus(escape, errors="surrogateescape"),
    lambda text: quote_plus(text, safe="*").replace("~", "%7E"),
)
PATH = Escaping(re.compile(_utf8_escapes("%")), FORM.unescape, lambda text: quote(text, safe=""))
