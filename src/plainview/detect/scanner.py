"""Runs the stages over all the passages of a document at once."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from plainview.detect.disguises import Disguises
from plainview.detect.encodings import decoded_readings
from plainview.detect.evidence import DISGUISED, Evidence, Hit, weigh
from plainview.detect.learned import Learned
from plainview.detect.plugin import Classifier
from plainview.detect.rules import Rules
from plainview.detect.sentences import Sentences, split_sentences
from plainview.detect.values import NOTE_RISK, Detection
from plainview.detect.words import SEPARATOR, Words, read_words

MOST_LAYERS = 3
_CLEAN = Detection()
# Bounds the working memory, which is some fifty bytes to a character.
_SLICE = 250_000
_OVERLAP = 1000


class Scanner:
    def __init__(self, learned: Learned | None, classifier: Classifier | None = None) -> None:
        self._rules = Rules()
        self._disguises = Disguises()
        self._learned = learned
        self._classifier = classifier

    def scan(self, texts: Sequence[str], around: int = 0) -> list[Detection]:
        distinct = list(dict.fromkeys(texts))
        found = self._examine(distinct, MOST_LAYERS, around)
        if self._classifier:
            for index, hit in self._classifier.find(distinct):
                found[index].append(Evidence(hit, hit.start, hit.end))
        by_text = {distinct[index]: evidence for index, evidence in found.items()}
        return [
            Detection(tuple(weigh(texts, index, by_text[text]))) if text in by_text else _CLEAN
            for index, text in enumerate(texts)
        ]

    def warm_up(self) -> None:
        self._rules.compile()

    def _examine(self, texts: list[str], layers: int, around: int = 0) -> dict[int, list[Evidence]]:
        """The evidence by passage. `around` counts the sentences of the text that they are part of."""
        joined = SEPARATOR.join(texts)
        if joined.count(SEPARATOR) >= len(texts):
            # A passage's own separators would split it, and so hide a phrase.
            joined = SEPARATOR.join(text.replace(SEPARATOR, "\u200b") for text in texts)
        evidence = [
            (at, item)
            for at in range(0, len(joined), _SLICE)
            for item in self._evidence(joined[at : at + _SLICE + _OVERLAP], layers, around)
        ]
        offsets = list(accumulate((len(text) + 1 for text in texts), initial=0)) if evidence else []
        found = defaultdict(list)
        for at, item in evidence:
            index = bisect_right(offsets, at + item.hit.end - 1) - 1
            found[index].append(_moved(item, offsets[index] - at, len(texts[index])))
        return found

    def _evidence(self, text: str, layers: int, around: int) -> Iterator[Evidence]:
        words = read_words(text)
        if not len(words.starts):
            return
        sentences = split_sentences(words)
        size = max(around, len(sentences))
        hits = self._rules.find(words)
        if self._learned:
            hits += list(self._learned.find(words, sentences, hits, size))
        if layers:
            hits += self._unmasked(text, words, sentences, layers, size, hits)
        for hit in hits:
            start = min(int(sentences.starts[sentences.at(hit.start)]), hit.start)
            end = max(int(sentences.ends[sentences.at(hit.end - 1)]), hit.end)
            yield Evidence(
                Hit(*words.origin(hit.start, hit.end), hit.rule, hit.weight, hit.adds), *words.origin(start, end)
            )

    def _unmasked(
        self, text: str, words: Words, sentences: Sentences, layers: int, size: int, plain: list[Hit]
    ) -> list[Hit]:
        """What only another reading of the text shows counts for the whole stretch that was read."""
        readings = [*self._disguises.readings(words, sentences), *decoded_readings(text, words)]
        if not readings:
            return []
        plain, hits = sorted(plain, key=_end), []
        distinct = list(dict.fromkeys(reading.text for reading in readings))
        found = {distinct[index]: items for index, items in self._examine(distinct, layers - 1, size).items()}
        for reading in readings:
            known = plain[bisect_right(plain, reading.start, key=_end) : bisect_right(plain, reading.end, key=_end)]
            seen = Counter((hit.rule, hit.weight, hit.adds) for hit in known)
            new = (
                Counter((item.hit.rule, item.hit.weight, item.hit.adds) for item in found.get(reading.text, ())) - seen
            )
            hits += [Hit(reading.start, reading.end, *kind) for kind in new]
            if any(weight >= NOTE_RISK for _, weight, _ in new):
                hits.append(Hit(reading.start, reading.end, DISGUISED, 1))
        return hits


def _end(hit: Hit) -> int:
    return hit.end


def _moved(item: Evidence, passage_start: int, length: int) -> Evidence:
    """From offsets of the joined text to offsets of the passage."""

    def move(offset: int) -> int:
        return min(max(offset - passage_start, 0), length)

    hit = replace(item.hit, start=move(item.hit.start), end=move(item.hit.end))
    return Evidence(hit, move(item.start), move(item.end))
