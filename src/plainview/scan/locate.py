"""Finds the line of the source on which a finding stands. The parser keeps no positions, so this searches."""

import bisect
import html
import itertools
import re
from collections import defaultdict
from collections.abc import Sequence

from plainview.content.values import Finding

# Each search reads the whole source, so their number is bounded; the riskiest findings go first.
MAX_SEARCHES = 300
_NEEDLE_CHARACTERS = 120
_ENOUGH_CHARACTERS = 30
_MAX_REPEATS = 20
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_JSON_ESCAPE = re.compile(r"\\u([0-9A-Fa-f]{4})|\\[nrt]")
_NOT_LETTERS = re.compile(r"[^\w\n]+")
_LINE_BREAK = re.compile(r"\r\n?")
_TAG_CHARACTERS = {0xE0000 + code: code for code in range(0x20, 0x7F)}


def _letters(text: str) -> list[str]:
    """The letters and digits of each line, however the source escapes, spaces or hides them."""
    text = re.sub(r"&#?\w{1,32};?", lambda match: html.unescape(match[0][:12]).replace("\n", ""), text)
    text = _JSON_ESCAPE.sub(lambda match: chr(int(match[1] or "20", 16)).replace("\n", ""), text)
    return _NOT_LETTERS.sub("", text if text.isascii() else text.translate(_TAG_CHARACTERS)).split("\n")


class _Source:
    def __init__(self, text: str) -> None:
        lines = _letters(text)
        self._letters = "".join(lines)
        self._line_ends = list(itertools.accumulate(map(len, lines)))

    def lines_of(self, needle: str, count: int) -> Sequence[int]:
        """One line for each of `count` findings with this text, or none if there is any doubt which is which."""
        lines: list[int] = []
        at = -len(needle)
        while len(lines) <= count + _MAX_REPEATS and (at := self._letters.find(needle, at + len(needle))) >= 0:
            lines.append(bisect.bisect_right(self._line_ends, at) + 1)
        if at < 0 and len(set(lines)) == 1:
            return lines[:1] * count
        return lines if len(lines) == count else ()


def _needle(text: str) -> str:
    """A finding may join passages that stand apart in the source, so it takes no more lines than it needs."""
    needle = ""
    for line in _letters(text[: 4 * _NEEDLE_CHARACTERS]):
        if len(needle) < _ENOUGH_CHARACTERS:
            needle += line
    return needle[:_NEEDLE_CHARACTERS]


def line_numbers(source: str, findings: Sequence[Finding]) -> list[int | None]:
    """For each finding its line, counted from 1, or None."""
    places = defaultdict(list)
    for index, finding in enumerate(findings):
        if needle := _needle(finding.text):
            places[needle].append(index)
    needles = sorted(places, key=lambda needle: -max(findings[index].risk for index in places[needle]))
    source = _LINE_BREAK.sub("\n", source)
    # Text may run across tags; a label stands inside one.
    prose, markup = _Source(_TAG.sub(lambda tag: "\n" * tag[0].count("\n"), source)), _Source(source)
    numbers: list[int | None] = [None] * len(findings)
    for needle in needles[:MAX_SEARCHES]:
        indexes = places[needle]
        lines = markup.lines_of(needle, len(indexes))
        if not lines and findings[indexes[0]].kind != "label":
            lines = prose.lines_of(needle, len(indexes))
        for index, line in zip(indexes, lines, strict=False):
            numbers[index] = line
    return numbers
