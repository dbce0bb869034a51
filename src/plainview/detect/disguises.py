"""Reads through look-alike letters, leetspeak, spaced-out letters, ROT13 and reversed text.

A disguise gives itself away when a common word appears under it, so only those sentences are read a second time.
"""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from plainview.detect.look_alikes import LETTER_CLASSES, LETTERS
from plainview.detect.sentences import Sentences
from plainview.detect.words import Hashes, Indexes, Reading, Words, hash_words, read_words

_TABLE_SIZE = max(LETTERS) + 2  # The last entry stands for every later character.
_WORD = re.compile(r"[@$]?\w[\w@$]*")
_LETTERS_AND_GAPS = re.compile(r"(\w)(\W*)")
_FEWEST_SPACED = 6


class _HashSet:
    def __init__(self, words: Iterable[str]) -> None:
        self._hashes = np.sort(read_words(" ".join(words)).hashes)
        self._slots = np.zeros(1 << 16, np.bool_)
        self._slots[self._hashes >> 16] = True

    def among(self, hashes: Hashes) -> Indexes:
        near = np.flatnonzero(self._slots.take(hashes >> 16))
        return near[self._hashes.take(self._hashes.searchsorted(hashes[near]), mode="clip") == hashes[near]]


class Disguises:
    def __init__(self) -> None:
        common = files(__package__).joinpath("common-words.txt").read_text(encoding="utf-8").split()
        telling = [word for word in common if len(word) > 2]
        self._by_skeleton = {word.translate(LETTER_CLASSES): word for word in reversed(common)}
        self._skeletons = _HashSet(word.translate(LETTER_CLASSES) for word in telling)
        self._ciphers = [
            (_HashSet({cipher(word) for word in telling} - set(common)), cipher) for cipher in (_rot13, _reverse)
        ]
        self._common_word = re.compile(
            f"({'|'.join(sorted((word for word in common if len(word) > 1), key=len, reverse=True))})"
        )
        self._skeleton_of = np.arange(_TABLE_SIZE, dtype=np.uint32)
        self._skeleton_of[list(LETTER_CLASSES)] = list(LETTER_CLASSES.values())
        self._stands_in: NDArray[np.bool_] = np.zeros(_TABLE_SIZE, np.bool_)
        self._stands_in[list(LETTERS)] = True

    def readings(self, words: Words, sentences: Sentences) -> Iterator[Reading]:
        yield from _reread(words, sentences, self._substituted(words), self._restore, fewest_letters=4)
        for ciphered, cipher in self._ciphers:
            yield from _reread(words, sentences, ciphered.among(words.hashes), cipher, fewest_letters=6)
        yield from _reread(words, sentences, _spaced_out(words), self._close_up, fewest_letters=1)

    def _substituted(self, words: Words) -> Indexes:
        """The words that are common ones with stand-ins for some letters."""
        lengths = words.ends - words.starts
        stand_ins = np.logical_or.reduceat(
            self._stands_in.take(words.letters, mode="clip"), np.cumsum(lengths) - lengths
        )
        suspects = np.flatnonzero(stand_ins)
        letters = words.letters[np.repeat(stand_ins, lengths)]
        skeletons = hash_words(self._skeleton_of.take(letters, mode="clip"), lengths[suspects])
        return suspects[self._skeletons.among(skeletons)]

    def _restore(self, text: str) -> str:
        def restored(match: re.Match[str]) -> str:
            plain = match[0].translate(LETTERS)
            if plain == match[0] or match[0].isdigit():
                return match[0]
            return self._by_skeleton.get(match[0].translate(LETTER_CLASSES), plain)

        return _WORD.sub(restored, text)

    def _close_up(self, text: str) -> str:
        """Join single letters. The commonest gap is the one inside words; if it is the only one, known words decide."""

        def joined(run: re.Match[str]) -> str:
            pairs = _LETTERS_AND_GAPS.findall(run[0])
            inner = Counter(gap for _, gap in pairs).most_common(1)[0][0]
            closed = "".join(letter if gap == inner else f"{letter}{gap}" for letter, gap in pairs)
            parts = re.split(r"[\W_]+", closed)
            return " ".join(self._common_word.sub(r" \1 ", part) if len(part) > 14 else part for part in parts)

        return re.sub(r"(?<![^\W_])(?:[^\W_][\W_]{1,6}){2,}[^\W_](?![^\W_])", joined, text.replace("_", "-"))


def _spaced_out(words: Words) -> Indexes:
    single = (words.ends - words.starts == 1) & ~words.ideographic & (words.points[words.starts] > ord("9"))
    counts = np.cumsum(single)
    return np.flatnonzero(counts[_FEWEST_SPACED - 1 :] - np.append(0, counts)[:-_FEWEST_SPACED] == _FEWEST_SPACED)


def _reread(
    words: Words, sentences: Sentences, telling: Indexes, undo: Callable[[str], str], fewest_letters: int
) -> Iterator[Reading]:
    """Undo a disguise in each run of sentences whose telling words have enough letters between them."""
    if not len(telling):
        return
    letters = np.bincount(sentences.of_words(telling), words.ends[telling] - words.starts[telling])
    runs: list[list[int]] = []
    for index in np.flatnonzero(letters >= fewest_letters).tolist():
        if runs and index - runs[-1][1] <= 2 and sentences.passages[index] == sentences.passages[runs[-1][1]]:
            runs[-1][1] = index
        else:
            runs.append([index, index])
    for first, last in runs:
        start, end = int(sentences.starts[first]), int(sentences.ends[last])
        if (plain := undo(words.text[start:end])) != words.text[start:end]:
            yield Reading(start, end, plain)


def _rot13(text: str) -> str:
    return codecs.encode(text, "rot13")


def _reverse(text: str) -> str:
    return text[::-1]
