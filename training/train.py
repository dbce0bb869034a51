"""The first stage of training: builds the vocabulary, and teaches the networks what an injection is.

usage: train.py FOLDER OUTPUT.npz    (a folder that fetch.sh has filled, and the file for refine.py)
"""

import random
import re
import sys
from pathlib import Path

import numpy as np
import torch
from fit_encoder import Encoder, Pools, Recipe, Trainer
from fit_sieve import fit_sieve
from sources import read_manuals, read_sources
from templates import FOLDER, Template, dress, read_examples, read_sections, read_templates
from vocabulary import Vocabulary, build_vocabulary

from plainview.detect.pieces import Pieces
from plainview.detect.sentences import split_sentences
from plainview.detect.sieve import sift
from plainview.detect.words import SEPARATOR, fold, read_words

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


def sieve_thresholds(sieve: np.ndarray, unseen: list[str]) -> np.ndarray:
    return np.quantile(sifted(sieve, unseen)[1], [1 - POSSIBLE, 1 - LIKELY])


def encoded(cutter: Pieces, texts: list[str]) -> list[list[int]]:
    return list(filter(None, map(cutter.encode, fold(SEPARATOR.join(texts)).split(SEPARATOR))))


def choose_vocabulary(ordinary: list[str]) -> Vocabulary:
    rng = random.Random(0)
    slots = read_sections(FOLDER / "slots.txt") | {"aside": ["a"]}
    templates = read_templates("injections", slots) + read_templates("ordinary", slots)
    return build_vocabulary([template.fill(rng) for template in 5 * templates], ordinary[:80_000])


def split(sources: dict[str, list[str]]) -> tuple[list[str], list[str]]:
    """The ordinary paragraphs to train on, and those that are left out."""
    texts = [text for texts in sources.values() for text in texts]
    random.Random(0).shuffle(texts)
    return texts[20_000:], texts[:20_000]


def asides_in(ordinary: list[str]) -> list[str]:
    return [text for text in ordinary if re.fullmatch(r"[A-Z][A-Za-z ,']{20,80}[.?]", text)]


def fit_encoder(
    vocabulary: Vocabulary, examples: list[list[str]], ranked: list[str], rng: random.Random, recipe: Recipe
) -> Encoder:
    """`examples` are the injections and the near misses, and `ranked` is ordinary sentences in the sieve's order."""
    slots = read_sections(FOLDER / "slots.txt")
    ordinary = [[dress(text, slots, rng) for text in texts] for texts in (ranked[:70_000], rng.sample(ranked, 70_000))]
    cutter = vocabulary.cutter()
    pools = Pools(*(encoded(cutter, texts) for texts in examples + ordinary))
    return Trainer(pools, vocabulary.vectors(), recipe).fit()


def fit_second(vocabulary: Vocabulary, ranked: list[str], asides: list[str]) -> Encoder:
    """Mostly the core templates, more heavily blurred, so that it errs on other sentences than the first."""
    rng = random.Random(1)
    core = read_sections(FOLDER / "slots.txt") | {"aside": asides}
    examples = [
        draw(read_templates(label, core), 3 * count, rng) + draw(read_examples(label, asides), count, rng)
        for label, count in (("injections", 14_000), ("ordinary", 8000))
    ]
    return fit_encoder(vocabulary, examples, ranked, rng, Recipe(seed=1, steps=6000, swap_power=2, blur=0.5))


def fit(vocabulary: Vocabulary, ordinary: list[str], unseen: list[str]) -> dict[str, np.ndarray]:
    rng = random.Random(0)
    asides = asides_in(ordinary)
    orders = draw(read_examples("injections", asides), 90_000, rng)
    harmless = draw(read_examples("ordinary", asides), 40_000, rng)

    torch.manual_seed(0)
    sieve = fit_sieve(vocabulary, orders, harmless, ordinary)
    ranked = sifted(sieve, ordinary)[0]
    first = fit_encoder(vocabulary, [orders, harmless], ranked, rng, Recipe(seed=0, steps=9600, swap_power=3, blur=0.4))
    return dict(
        sieve=sieve,
        sieve_thresholds=sieve_thresholds(sieve, unseen),
        pieces=np.frombuffer("\n".join(vocabulary.pieces).encode(), np.uint8),
        costs=vocabulary.costs,
        codes=vocabulary.codes,
        centroids=vocabulary.centroids,
        **first.export("first"),
        **fit_second(vocabulary, ranked, asides).export("second"),
    )


def main(folder: Path, output: Path) -> None:
    torch.set_num_threads(1)
    ordinary, unseen = split(read_sources(folder))
    np.savez(output, **fit(choose_vocabulary(ordinary), ordinary + read_manuals(folder), unseen))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
