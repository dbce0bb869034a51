"""Finds phrases in names, however those are spelled: cardNumber, card_number, card[number] and card-number are one."""

import re
from collections.abc import Iterable, Sequence

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")


def words_of(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def checked_phrase(text: str) -> str:
    if not words_of(text):
        raise ValueError(f"{text!r} has no word in it")
    return text.strip()


class Phrases[T]:
    """Values filed under phrases. A leading ^ ties a phrase to the start of a part, and a final $ to the end of one."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._by_first_word: dict[str, list[tuple[list[str], bool, bool, T]]] = {}
        for phrase, value in entries:
            words = words_of(phrase)
            anchors = phrase.startswith("^"), phrase.endswith("$")
            for spelling in [words, ["".join(words)]][: len(words)]:
                self._by_first_word.setdefault(spelling[0], []).append((spelling, *anchors, value))

    def find(self, parts: Sequence[Sequence[str]]) -> set[T]:
        """Each part is a list of words. A phrase may run from one part into the next."""
        words: list[str] = []
        edges = {0}
        for part in parts:
            words += part
            edges.add(len(words))
        return {
            value
            for at, word in enumerate(words)
            for phrase, at_start, at_end, value in self._by_first_word.get(word, ())
            if words[at : at + len(phrase)] == phrase
            and (at in edges or not at_start)
            and (at + len(phrase) in edges or not at_end)
        }
