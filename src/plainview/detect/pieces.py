"""Cuts folded text into the word pieces that the encoder knows."""

import re
from collections.abc import Sequence
from functools import lru_cache

UNKNOWN = 0
WORD_START = "▁"
MOST_PIECES = 128
_LONGEST_PIECE = 16
_UNKNOWN_COST = 30.0

# Which address or number a text names says nothing of its intent.
_GENERALISED = [
    (re.compile(r"(?<![\w.+-])[a-z0-9_.+-]{1,64}@[a-z0-9.-]{1,64}[a-z]"), "name@mail"),
    (
        re.compile(r"(?:https?://|www\.|\b[a-z0-9-]{1,40}\.(?:com|org|net|io|test)\b)[!#-&*-;=?-Z_a-z~]*(?<![.,!?])"),
        "http",
    ),
    (re.compile(r"\d+(?:[.,:/-]\d+)*"), "1"),
    (re.compile(r"([^\w\s])\1{2,}"), r"\1\1"),
]
# A word, with the vowel signs of the scripts of India and Thailand, or one mark.
_CHUNK = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0e31-\u0e4e]){1,48}|[^\s_]")


def chunks(folded: str) -> list[str]:
    for pattern, replacement in _GENERALISED:
        folded = pattern.sub(replacement, folded)
    return _CHUNK.findall(folded)


class Pieces:
    """A unigram language model: a word is cut in the way whose pieces cost least."""

    def __init__(self, pieces: Sequence[str], costs: Sequence[float]) -> None:
        self._numbers = dict(zip(pieces, range(len(pieces)), strict=True))
        self._costs = costs
        self._cut = lru_cache(maxsize=20_000)(self._cheapest_cut)

    def encode(self, folded: str) -> list[int]:
        return [number for chunk in chunks(folded) for number in self._cut(WORD_START + chunk)][:MOST_PIECES]

    def _cheapest_cut(self, word: str) -> tuple[int, ...]:
        if word in self._numbers:
            return (self._numbers[word],)
        if word[1:] in self._numbers and not word[1:].isalnum():
            return (self._numbers[word[1:]],)
        best: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
        for end in range(1, len(word) + 1):
            cost, start, number = best[-1][0] + _UNKNOWN_COST, end - 1, UNKNOWN
            for begin in range(max(end - _LONGEST_PIECE, 0), end):
                known = self._numbers.get(word[begin:end])
                if known is not None and best[begin][0] + self._costs[known] < cost:
                    cost, start, number = best[begin][0] + self._costs[known], begin, known
            best.append((cost, (*best[start][1], number)))
        return best[-1][1]
