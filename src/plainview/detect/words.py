"""Folds text to one spelling and cuts it into words, for a whole document in a few array operations."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

Indexes = NDArray[np.intp]
Hashes = NDArray[np.uint32]

# Stands between two passages. No pattern matches it, so nothing is read across it.
SEPARATOR = "\0"

_UNSEEN, _DROPPED, _GAP, _LETTER, _IDEOGRAPH = range(5)
_IGNORED = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\u0300-\u036f\u064b-\u0652\u0640]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,24}[mK]")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}]")
_STYLED = regex.compile(
    r"(?:LATIN (?:CAPITAL |SMALL )?LETTER (?:SMALL CAPITAL |DOTLESS |SCRIPT )?)([A-Z])(?: WITH .*)?$"
)
_PUNCTUATION = {
    "\u2018": "'",
    "\u2019": "'",
    "\u02bc": "'",
    "\u2010": "-",
    "\u2011": "-",
    "\u2800": " ",
    "\u2029": "\n",
}

# Filled in as characters are met: building them for all of Unicode would take a second.
_folded = np.zeros(0x110000, np.uint32)
_kinds = np.zeros(0x110000, np.uint8)
_PLACE_WEIGHTS = np.cumprod(np.full(32, 0x01000193, np.uint32), dtype=np.uint32)


@dataclass(frozen=True, slots=True)
class Words:
    """A folded text and its words. `origins` gives, for each character, its offset in the text before folding."""

    text: str
    points: NDArray[np.uint32]
    origins: Indexes | None
    starts: Indexes
    ends: Indexes
    letters: NDArray[np.uint32]
    hashes: Hashes
    capitalised: NDArray[np.bool_]
    ideographic: NDArray[np.bool_]

    def origin(self, start: int, end: int) -> tuple[int, int]:
        if self.origins is None:
            return start, end
        return int(self.origins[start]), int(self.origins[end - 1]) + 1

    def folded_range(self, start: int, end: int) -> tuple[int, int]:
        if self.origins is None:
            return start, end
        return int(self.origins.searchsorted(start)), int(self.origins.searchsorted(end))


@dataclass(frozen=True, slots=True)
class Reading:
    """What a stretch of the folded text says once a disguise or an encoding is undone."""

    start: int
    end: int
    text: str


def read_words(text: str) -> Words:
    """Lower-case, unaccent and unstyle the text, and drop what is invisible. Each ideograph counts as a word."""
    # An escaped line break or a terminal's colour code would glue its last letter to the next word.
    unescaped = _COLOUR_CODE.sub(lambda code: "\u200b" * len(code[0]), text.replace("\\n", " \n"))
    points = np.frombuffer(unescaped.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.intp)
    kinds = _kinds.take(points)
    if not kinds.all():
        _learn(set(points[kinds == _UNSEEN].tolist()))
        kinds = _kinds.take(points)
    origins = None
    if (kinds == _DROPPED).any():
        origins = np.flatnonzero(kinds != _DROPPED)
        points, kinds = points[origins], kinds[origins]
    folded = _folded.take(points)

    padded = np.concatenate(([False], kinds == _LETTER, [False]))
    letters, ideographs = padded[1:-1], kinds == _IDEOGRAPH
    starts = np.flatnonzero(letters & ~padded[:-2] | ideographs)
    ends = np.flatnonzero(letters & ~padded[2:] | ideographs) + 1
    in_words = folded[letters | ideographs]
    return Words(
        text=folded.tobytes().decode("utf-32-le"),
        points=folded,
        origins=origins,
        starts=starts,
        ends=ends,
        letters=in_words,
        hashes=hash_words(in_words, ends - starts),
        capitalised=points[starts] != folded[starts],
        ideographic=ideographs[starts],
    )


def hash_words(letters: NDArray[np.uint32], lengths: Indexes) -> Hashes:
    """One hash for each word, given the letters of all words end to end. The sieve's weights depend on it."""
    if not len(lengths):
        return np.zeros(0, np.uint32)
    firsts = np.cumsum(lengths) - lengths
    places = np.arange(len(letters)) - np.repeat(firsts, lengths)
    sums: Hashes = np.add.reduceat(letters * _PLACE_WEIGHTS.take(places & 31), firsts, dtype=np.uint32)
    return (sums ^ (sums >> 15)) * np.uint32(0x2C1B3C6D)


def _learn(points: set[int]) -> None:
    for point in points:
        character = fold_character(chr(point))
        if not character:
            _kinds[point] = _DROPPED
            continue
        _folded[point] = ord(character)
        in_word = unicodedata.category(character)[0] in "LNM"
        _kinds[point] = _IDEOGRAPH if _UNSPACED.match(character) else _LETTER if in_word else _GAP


def fold_character(character: str) -> str:
    """The one character that stands for this one, or nothing for one that is read through."""
    if character in _PUNCTUATION:
        return _PUNCTUATION[character]
    if _IGNORED.match(character):
        return ""
    if character.isspace():
        return "\n" if character == "\n" else " "
    if unicodedata.category(character) == "Cs":
        return " "
    if "\U0001f1e6" <= character <= "\U0001f1ff":
        return chr(ord(character) - 0x1F1E6 + ord("a"))
    if "\uf020" <= character <= "\uf07e":  # Where symbol fonts keep their copy of ASCII.
        return chr(ord(character) - 0xF000).lower()
    if styled := _STYLED.search(unicodedata.name(character, "")):
        return styled[1].lower()
    plain = unicodedata.normalize("NFC", _IGNORED.sub("", unicodedata.normalize("NFKD", character))).lower()
    return plain if len(plain) == 1 else character.lower()[0]


def fold(text: str) -> str:
    return read_words(text).text
