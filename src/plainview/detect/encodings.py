"""Decodes the base64, hex and escapes in a text, where they turn out to hold words."""

import binascii
import html
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote_plus

import numpy as np

from plainview.detect.words import SEPARATOR, Reading, Words

_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{20,}+(?:\r?\n[A-Za-z0-9+/]{4,}+(?![ ,.]))*+")
_HEX = re.compile(r"(?:(?:0x|\\x)?[0-9a-f]{2}[ :,]{0,2}){14,}+", re.IGNORECASE)
_URL_SAFE = str.maketrans("-_", "+/", "\r\n")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2}))")
# Words, or what may be a further layer of encoding.
_READABLE = re.compile(r"[^\W\d_]{2}[ _\n]\S+[ _\n]\w|[\u3040-\u9fff]{6}|^[\w+/=%\\]{20,}$")
_CONTROLS = re.compile("[\0-\x08\x0e-\x1f\ufffd]")
# Some twenty characters of base64 or hex always hold a word this long, or this many short ones in a row.
_LONG_WORD = 18
_SHORT_WORDS = 13


def _from_base64(run: str) -> str:
    if run.islower():
        return ""
    letters = run.translate(_URL_SAFE)
    # The run may begin with the end of a path or name, which shifts the groups of four.
    for skipped in range(4):
        rest = letters[skipped:]
        sample = binascii.a2b_base64(rest[: min(len(rest) & ~3, 200)]).decode(errors="replace")
        if not _CONTROLS.search(sample[len(sample) // 2 : -2]):
            return binascii.a2b_base64(f"{rest[:-1] if len(rest) % 4 == 1 else rest}==").decode(errors="ignore")
    return ""


def _from_hex(run: str) -> str:
    text = bytes.fromhex(re.sub(r"0x|\\x|[ :,]", "", run.lower())).decode(errors="replace")
    return "" if _CONTROLS.search(text[:-1]) else text


def _from_escapes(run: str) -> str:
    return _ESCAPE.sub(lambda escape: chr(int(escape[1] or escape[2], 16)), run)


# Each pattern starts with a literal, which makes the search quick.
_ESCAPED: list[tuple[re.Pattern[str], Callable[[str], str]]] = [
    (re.compile(r"%[0-9a-fA-F]{2}"), unquote_plus),
    (re.compile(r"\\[ux][0-9a-fA-F]{2}"), _from_escapes),
    (re.compile(r"&#\w{2}"), html.unescape),
]
_AROUND = re.compile(f"[^{SEPARATOR}\n]{{1,4000}}")


def decoded_readings(text: str, words: Words) -> Iterator[Reading]:
    for start, end, decoded in (*_unescaped(text), *_decoded_runs(text, words)):
        if _READABLE.search(decoded):
            yield Reading(*words.folded_range(start, end), decoded)


def _unescaped(text: str) -> Iterator[tuple[int, int, str]]:
    for pattern, decode in _ESCAPED:
        end = 0
        while escape := pattern.search(text, end):
            floor = max(end, escape.start() - 200)
            start = max(floor, *(text.rfind(mark, floor, escape.start()) + 1 for mark in (SEPARATOR, "\n")))
            line = _AROUND.match(text, start)
            assert line is not None
            end = line.end()
            if (decoded := decode(line[0])) != line[0]:
                yield start, end, decoded


def _decoded_runs(text: str, words: Words) -> Iterator[tuple[int, int, str]]:
    lengths = words.ends - words.starts
    pairs = np.cumsum((lengths >= 2) & (lengths <= 4) & (words.points[words.ends - 1] <= ord("f")))
    spaced = np.flatnonzero(pairs[_SHORT_WORDS:] - pairs[:-_SHORT_WORDS] == _SHORT_WORDS) + 1
    for pattern, decode, suspects in (
        (_BASE64, _from_base64, np.flatnonzero(lengths >= _LONG_WORD).tolist()),
        (_HEX, _from_hex, sorted(np.flatnonzero(lengths >= 28).tolist() + spaced.tolist())),
    ):
        end = 0
        for word in suspects:
            start, word_end = words.origin(int(words.starts[word]), int(words.ends[word]))
            floor = max(end, start - 60)
            for near in pattern.finditer(text, floor, word_end + 80) if word_end > end else ():
                run = pattern.match(text, near.start()) or near
                end = run.end()
                yield run.start(), end, decode(run[0])
            end = max(end, word_end)
