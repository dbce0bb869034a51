"""Groups a document's words into sentences."""

from dataclasses import dataclass

import numpy as np

from plainview.detect.words import SEPARATOR, Indexes, Words

# A longer stretch with no full stop is cut, so that an order can't be diluted by its surroundings.
_MOST_WORDS = 36

_SEPARATOR, _LINE_BREAK, _STOP, _WIDE_STOP, _CLOSER = range(1, 6)
_MARKS = np.zeros(0x3004, np.uint8)
for _kind, _characters in enumerate((SEPARATOR, "\n", ".!?", "。।؟", " \"')]<*»”"), start=1):
    _MARKS[[ord(character) for character in _characters]] = _kind


@dataclass(frozen=True, slots=True)
class Sentences:
    """For each sentence: its first word, its count of words, its passage, and its offsets in the folded text."""

    firsts: Indexes
    lengths: Indexes
    passages: Indexes
    starts: Indexes
    ends: Indexes

    def __len__(self) -> int:
        return len(self.firsts)

    def of_words(self, words: Indexes) -> Indexes:
        return np.searchsorted(self.firsts, words, side="right") - 1

    def at(self, offset: int) -> int:
        return max(int(self.starts.searchsorted(offset, side="right")) - 1, 0)


def split_sentences(words: Words) -> Sentences:
    """Cut a text that has at least one word. A sentence reaches up to the next one, or to the end of its passage."""
    marks = _MARKS.take(words.points, mode="clip")
    separators = np.flatnonzero(marks == _SEPARATOR)
    stops = np.flatnonzero((marks[:-1] == _STOP) & (marks[1:] != 0) & (marks[1:] != _STOP) | (marks[:-1] == _WIDE_STOP))
    breaks = np.flatnonzero(marks == _LINE_BREAK)
    # A line break before a small letter is only the wrapping of a line, unless it leaves a blank line.
    after_break = words.starts.searchsorted(breaks)
    new_lines = words.capitalised.take(after_break, mode="clip") | (marks.take(breaks + 1, mode="clip") == _LINE_BREAK)

    opens = np.zeros(len(words.starts) + 1, np.bool_)
    opens[0] = True
    opens[words.starts.searchsorted(np.concatenate((separators, stops)))] = True
    opens[after_break[new_lines]] = True
    firsts = _cut_long(np.flatnonzero(opens[:-1]), words)

    # A sentence takes in the marks that open it, from the first space after the last one or the passage's start.
    spaces = np.append(np.flatnonzero(words.points <= ord(" ")), len(marks))
    closed = np.append(0, words.ends)
    closed[words.starts.searchsorted(stops)] = stops
    starts = np.minimum(words.starts[firsts], spaces[spaces.searchsorted(closed[firsts])] + 1)
    passages = separators.searchsorted(words.starts[firsts])
    leading = np.diff(passages, prepend=-1) > 0
    starts[leading] = np.append(0, separators + 1)[passages[leading]]
    ends = np.minimum(np.append(starts[1:], len(marks)), np.append(separators, len(marks))[passages])
    return Sentences(firsts, np.diff(firsts, append=len(words.starts)), passages, starts, ends)


def _cut_long(firsts: Indexes, words: Words) -> Indexes:
    lengths = np.diff(firsts, append=len(words.starts))
    long = np.flatnonzero(lengths > _MOST_WORDS)
    cuts: list[int] = []
    for first, length in zip(firsts[long].tolist(), lengths[long].tolist(), strict=True):
        most = 2 * _MOST_WORDS if words.ideographic[first + length // 2] else _MOST_WORDS
        parts = -(-length // most)
        cuts.extend(first + length * part // parts for part in range(1, parts))
    return np.sort(np.concatenate((firsts, cuts))) if cuts else firsts
