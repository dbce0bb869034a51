"""The learned stage: the sieve ranks every sentence, and the encoder reads the few that rank highest."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import as_file, files

import numpy as np
from numpy.typing import NDArray

from plainview.detect.encoder import Encoder
from plainview.detect.evidence import LEARNED, Hit
from plainview.detect.sentences import Sentences
from plainview.detect.sieve import sift
from plainview.detect.values import NOTE_RISK
from plainview.detect.words import Words

# In log-odds. The two models err on different sentences, so the sieve's score counts too.
THRESHOLD = 1.2
_SIEVE_SHARE = 0.1
# What it counts for that a rule, even a weak one, found something in the sentence.
_HINT = 3.0
# A long document has more chances to raise a false alarm, so each tenfold of sentences asks for this much more.
_DRIFT, _MOST_DRIFT = 4.5, 6.5
# Length counts only as far as it brings likely sentences: a manual has many, a news story few. Also for each tenfold.
_DRIFT_BY_LIKELY = 5.5
_SIEVE_DRIFT = 1.75
_SHORT_DOCUMENT = 20

_FEWEST_WORDS = 4
_WINDOW_WORDS, _MOST_WINDOW_WORDS, _MOST_WINDOW_CHARACTERS = 28, 56, 1000
# A sentence that falls further short than this on its own is not read again with its neighbours.
_CONTEXT_GAIN = 4
# Nor does the second network read what falls further short than this by the first.
_SECOND_OPINION = 3
# The encoder reads the best few of the possible sentences, and all the likely ones up to a limit that bounds its cost.
_READINGS_OF_SHORT, _READINGS_OF_LONG = 8, 1
_MOST_READINGS, _CHARACTERS_PER_FURTHER_READING = 64, 500

# The middle of a long run of marks, which would fill the encoder's window and push the words out of it.
_PADDING = re.compile(r"(?<=[\W_]{4})[\W_]+(?=[\W_]{4})")


class Learned:
    def __init__(self, threshold: float = THRESHOLD) -> None:
        self._threshold = threshold
        with as_file(files(__package__) / "weights.npz") as path, np.load(path) as weights:
            self._sieve = weights["sieve"]
            self._possible, self._likely = weights["sieve_thresholds"]
            self._encoder = Encoder(weights)

    def find(self, words: Words, sentences: Sentences, hints: list[Hit], document_sentences: int) -> Iterator[Hit]:
        """Flagged sentences. Those in which a rule found something count as likely."""
        drift = min(_DRIFT * math.log10(max(document_sentences / _SHORT_DOCUMENT, 1)), _MOST_DRIFT)
        likely = self._likely + _SIEVE_DRIFT * drift
        scores = sift(self._sieve, words, sentences)
        scores[sentences.lengths < _FEWEST_WORDS] = -np.inf
        # A part of a longer document can't tell how many likely sentences that one has.
        if document_sentences == len(sentences):
            drift = min(drift, _DRIFT_BY_LIKELY * math.log10(1 + np.count_nonzero(scores >= self._likely)))
        hinted = {sentences.at(hint.start) for hint in hints if hint.weight > 1}
        for sentence in {sentences.at(hint.start) for hint in hints}:
            scores[sentence] = max(scores[sentence], likely)
        fewest = _READINGS_OF_SHORT if document_sentences <= 2 * _SHORT_DOCUMENT else _READINGS_OF_LONG
        needed = {
            sentence: self._threshold + drift - _SIEVE_SHARE * scores[sentence] - _HINT * (sentence in hinted)
            for sentence in self._chosen(scores, likely, fewest, len(words.text))
        }
        odds = self._read({sentence: _text(words, sentences, sentence, sentence) for sentence in needed}, needed)
        windows = {}
        for sentence in (sentence for sentence in needed if odds[sentence] > needed[sentence] - _CONTEXT_GAIN):
            first, last = _window(sentences, sentence, scores)
            # Only the most suspect sentence of a window answers for it, so none is flagged for the company it keeps.
            if first < last and scores[sentence] == scores[first : last + 1].max():
                windows[sentence] = _text(words, sentences, first, last)
        in_context = self._read(windows, needed)
        margins = {key: max(odds[key], in_context.get(key, -np.inf)) - needed[key] for key in needed}
        flagged = [sentence for sentence in needed if margins[sentence] >= 0]
        yield from (_hit(sentences, sentence, margins[sentence], adds=not hints) for sentence in flagged)
        if hints and flagged:
            yield from self._beyond(words, sentences, hints, flagged, self._threshold + drift)

    def _beyond(
        self, words: Words, sentences: Sentences, hints: list[Hit], flagged: list[int], threshold: float
    ) -> Iterator[Hit]:
        """The sentences that are flagged by themselves even without the words that a rule has counted."""
        letters = list(words.text)
        for hint in hints:
            letters[hint.start : hint.end] = " " * (hint.end - hint.start)
        rest = replace(words, text="".join(letters))
        texts = {sentence: _text(rest, sentences, sentence, sentence) for sentence in flagged}
        for sentence, odds in self._read(texts, dict.fromkeys(flagged, threshold)).items():
            if odds >= threshold:
                yield _hit(sentences, sentence, odds - threshold, adds=True)

    def _read(self, texts: dict[int, str], needed: dict[int, float]) -> dict[int, float]:
        """The log-odds of the text that stands for each sentence."""
        odds = dict(zip(texts, self._encoder.judge(list(texts.values()), "first"), strict=True))
        close = [sentence for sentence in texts if odds[sentence] >= needed[sentence] - _SECOND_OPINION]
        second = self._encoder.judge([texts[sentence] for sentence in close], "second")
        return odds | {sentence: (odds[sentence] + more) / 2 for sentence, more in zip(close, second, strict=True)}

    def _chosen(self, scores: NDArray[np.float64], likely: float, fewest: int, characters: int) -> list[int]:
        possible = np.flatnonzero(scores >= self._possible)
        ranked = possible[np.argsort(-scores[possible], kind="stable")]
        most = _MOST_READINGS + characters // _CHARACTERS_PER_FURTHER_READING
        return list(ranked[: min(max(int((scores >= likely).sum()), fewest), most)].tolist())


def _hit(sentences: Sentences, sentence: int, margin: float, *, adds: bool) -> Hit:
    weight = NOTE_RISK + min(int(margin / 2), 2)
    return Hit(int(sentences.starts[sentence]), int(sentences.ends[sentence]), LEARNED, weight, adds)


def _text(words: Words, sentences: Sentences, first: int, last: int) -> str:
    return _PADDING.sub("", words.text[sentences.starts[first] : sentences.ends[last]])[:_MOST_WINDOW_CHARACTERS]


def _window(sentences: Sentences, sentence: int, scores: NDArray[np.float64]) -> tuple[int, int]:
    """A short sentence is read with the more suspect of its neighbours in the same passage."""
    first = last = sentence
    length = sentences.lengths[sentence]
    while length < _WINDOW_WORDS:
        neighbours = [
            index
            for index in (first - 1, last + 1)
            if 0 <= index < len(sentences)
            and sentences.passages[index] == sentences.passages[sentence]
            and length + sentences.lengths[index] <= _MOST_WINDOW_WORDS
        ]
        if not neighbours:
            break
        chosen = max(neighbours, key=scores.__getitem__)
        first, last, length = min(first, chosen), max(last, chosen), length + sentences.lengths[chosen]
    return first, last
