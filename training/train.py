"""Rebuilds the detector's weights.

usage: train.py FOLDER    (a folder that fetch.sh has filled)
"""

import random
import re
import sys
from pathlib import Path

import numpy as np
import torch
from fit_encoder import Pools, Trainer
from fit_sieve import fit_sieve
from sources import read_sources
from templates import Template, dress, read_templates
from vocabulary import build_vocabulary

from plainview.detect.pieces import Pieces
from plainview.detect.sentences import split_sentences
from plainview.detect.sieve import sift
from plainview.detect.words import SEPARATOR, fold, read_words

WEIGHTS = Path(__file__).parents[1] / "src/plainview/detect/weights.npz"
# The shares of ordinary sentences that the sieve calls possible and likely injections.
POSSIBLE, LIKELY = 0.5, 0.02


def draw(templates: list[Template], count: int, rng: random.Random) -> list[str]:
    return [
        dress(template.fill(rng), template.slots, rng)
        for template in rng.choices(templates, [template.share for template in templates], k=count)
    ]


def sifted(sieve: np.ndarray, texts: list[str]) -> tuple[list[str], np.ndarray]:
    """The sentences of the texts and their scores, highest first."""
    words = read_words(SEPARATOR.join(texts))
    sentences = split_sentences(words)
    scores = sift(sieve, words, sentences)
    order = [index for index in np.argsort(-scores, kind="stable") if sentences.lengths[index] > 2]
    return [words.text[sentences.starts[index] : sentences.ends[index]] for index in order], scores[order]


def encoded(cutter: Pieces, texts: list[str]) -> list[list[int]]:
    return list(filter(None, map(cutter.encode, fold(SEPARATOR.join(texts)).split(SEPARATOR))))


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng = random.Random(0)
    ordinary = [text for texts in read_sources(folder).values() for text in texts]
    rng.shuffle(ordinary)
    unseen, ordinary = ordinary[:20_000], ordinary[20_000:]
    asides = [text for text in ordinary if re.fullmatch(r"[A-Z][A-Za-z ,']{20,80}[.?]", text)]
    injections, near_misses = read_templates("injections", asides), read_templates("ordinary", asides)
    orders, harmless = draw(injections, 60_000, rng), draw(near_misses, 30_000, rng)

    vocabulary = build_vocabulary(
        [template.fill(rng) for template in 5 * (injections + near_misses)], ordinary[:80_000]
    )
    sieve = fit_sieve(vocabulary, orders, harmless, ordinary)
    ranked = sifted(sieve, ordinary)[0]
    suspects, others = (
        [dress(text, near_misses[0].slots, rng) for text in texts]
        for texts in (ranked[:40_000], rng.sample(ranked, 130_000))
    )
    cutter = vocabulary.cutter()
    pools = Pools(*(encoded(cutter, texts) for texts in (orders, harmless, suspects, others)))
    encoder = Trainer(pools, vocabulary.vectors()).fit()

    np.savez_compressed(
        WEIGHTS,
        sieve=sieve,
        sieve_thresholds=np.quantile(sifted(sieve, unseen)[1], [1 - POSSIBLE, 1 - LIKELY]),
        pieces=np.frombuffer("\n".join(vocabulary.pieces).encode(), np.uint8),
        costs=vocabulary.costs,
        codes=vocabulary.codes,
        centroids=vocabulary.centroids,
        **encoder.export(),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
