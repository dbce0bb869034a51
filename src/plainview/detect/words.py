"""Folds text to one spelling and cuts it into words, for a whole document in a few array operations."""

import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np
import regex
from numpy.typing import NDArray

type Indexes = NDArray[np.intp]
type Hashes = NDArray[np.uint32]

# Stands between two passages. No pattern matches it, so nothing is read across it.
SEPARATOR = "\0"

_UNSEEN, _DROPPED, _GAP, _LETTER, _IDEOGRAPH = range(5)
_IGNORED = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\u0300-\u036f\u064b-\u0652\u0640]")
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
    hashes: Hashes

    def origin(self, start: int, end: int) -> tuple[int, int]:
        if self.origins is None:
            return start, end
        return int(self.origins[start]), int(self.origins[end - 1]) + 1


def read_words(text: str) -> Words:
    """Lower-case, unaccent and unstyle the text, and drop what is invisible. Each ideograph counts as a word."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.intp)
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
    hashes = _hash_words(folded[letters | ideographs], ends - starts)
    return Words(folded.tobytes().decode("utf-32-le"), folded, origins, starts, ends, hashes)


def _hash_words(letters: NDArray[np.uint32], lengths: Indexes) -> Hashes:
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


@cache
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
    if styled := _STYLED.search(unicodedata.name(character, "")):
        return styled[1].lower()
    plain = unicodedata.normalize("NFC", _IGNORED.sub("", unicodedata.normalize("NFKD", character))).lower()
    return plain if len(plain) == 1 else character.lower()[0]
