"""The cheap half of the learned stage: a linear model over words and word pairs that picks sentences to read."""

import numpy as np
from numpy.typing import NDArray

from plainview.detect.sentences import Sentences
from plainview.detect.words import Hashes, Words

SLOT_BITS = 19
_SHIFT = 32 - SLOT_BITS
_OPENING = 0x51ED270B


def feature_slots(words: Words, sentences: Sentences) -> tuple[Hashes, Hashes]:
    """For each word, the slot of its own weight and that of the pair which it ends."""
    previous = np.roll(words.hashes, 1)
    previous[sentences.firsts] = _OPENING
    pairs = (previous * np.uint32(0x9E3779B1) + (words.hashes ^ (words.hashes >> 13))) * np.uint32(0x85EBCA6B)
    return words.hashes >> _SHIFT, pairs >> _SHIFT


def damping(sentences: Sentences) -> NDArray[np.float64]:
    return np.asarray(1 / np.sqrt(sentences.lengths + 4))


def sift(weights: NDArray[np.int8], words: Words, sentences: Sentences) -> NDArray[np.float64]:
    """Score every sentence. Higher is more like an injection."""
    singles, pairs = feature_slots(words, sentences)
    sums = np.add.reduceat(weights.take(singles).astype(np.int32) + weights.take(pairs), sentences.firsts)
    return np.asarray(sums * damping(sentences))
