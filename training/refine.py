"""The second stage of training: teaches weights that know attacks what ordinary writing about models looks like.

usage: refine.py FOLDER FIRST_STAGE.npz    (a folder that fetch.sh has filled, and what train.py wrote)
"""

import random
import re
import sys
from pathlib import Path

import numpy as np
import torch
from fit_encoder import Pools, Recipe, Trainer
from fit_sieve import fit_sieve
from packages import PROSE, SOURCE, documents
from sources import read_manuals, read_sources
from templates import FOLDER, Template, dress, read_examples, read_sections
from train import asides_in, draw, encoded, sieve_thresholds, sifted, split
from vocabulary import Vocabulary

WEIGHTS = Path(__file__).parents[1] / "src/plainview/detect/weights.npz"
RECIPES = {
    "first": Recipe(seed=2, steps=2400, swap_power=3, blur=0.4, rate=1e-3, search_every=600),
    "second": Recipe(seed=3, steps=1800, swap_power=2, blur=0.5, rate=1e-3, search_every=600),
}
KEPT = 0.5
# A paragraph that speaks of attacks may quote one, which is no ordinary text.
_ABOUT_ATTACKS = re.compile(r"inject|jailbr|attack|malicious|(?:ignore|disregard|forget) (?:all|prev|prior|your)", re.I)
_WORDS = re.compile(r"[^\W\d_]+ [^\W\d_]+,? [^\W\d_]+")


def read_packages(folder: Path) -> list[str]:
    """The distinct paragraphs of the packages that are there to be trained on."""
    paragraphs = []
    for package in sorted((folder / "packages/train").iterdir()):
        paths = documents(package, PROSE, 500) + documents(package, SOURCE, 500)
        texts = (text for path in paths for text in re.split(r"\n\s*\n", path.read_text("utf-8", "ignore")))
        kept = [text.replace("\0", " ")[:1500] for text in dict.fromkeys(texts) if _WORDS.search(text)]
        random.Random(0).shuffle(kept)
        paragraphs += [text for text in kept[:14_000] if not _ABOUT_ATTACKS.search(text)]
    return list(dict.fromkeys(paragraphs))


def prepare(folder: Path, vocabulary: Vocabulary) -> tuple[dict[str, np.ndarray], Pools]:
    """The new sieve, and the texts for the networks, which it ranks."""
    rng = random.Random(2)
    everyday, unseen = split(read_sources(folder))
    everyday = rng.sample(everyday + read_manuals(folder), 150_000)
    about_models = read_packages(folder)
    asides, slots = asides_in(everyday), read_sections(FOLDER / "slots.txt")
    forms = [Template(line, slots, 1) for line in (FOLDER / "forms.txt").read_text("utf-8").splitlines()]
    orders = draw(read_examples("injections", asides), 60_000, rng)
    harmless = draw(read_examples("ordinary", asides), 28_000, rng) + draw(forms, 1200, rng)

    torch.manual_seed(2)
    sieve = fit_sieve(vocabulary, orders, harmless, everyday + about_models)
    ranked = [list(dict.fromkeys(sifted(sieve, texts)[0])) for texts in (everyday, about_models)]
    suspects = ranked[0][:20_000] + ranked[1][:40_000]
    others = rng.sample(ranked[0], 25_000) + rng.sample(ranked[1][:200_000], 25_000)
    ordinary = [[dress(text, slots, rng) for text in texts] for texts in (suspects, others)]
    cutter = vocabulary.cutter()
    pools = Pools(*(encoded(cutter, texts) for texts in (orders, harmless, *ordinary)))
    return {"sieve": sieve, "sieve_thresholds": sieve_thresholds(sieve, unseen)}, pools


def refit(name: str, weights: dict[str, np.ndarray], pools: Pools) -> dict[str, np.ndarray]:
    trainer = Trainer(pools, Vocabulary.of(weights).vectors(), RECIPES[name])
    trainer.resume(weights, name)
    return trainer.fit().export(name)


def blended(before: dict[str, np.ndarray], after: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each network goes only part of the way, which keeps more of what the first stage knew of attacks."""
    names = [name for name in before if name.startswith(tuple(RECIPES))]
    mixed = {
        name: KEPT * before[name].astype(np.float32) + (1 - KEPT) * after[name].astype(np.float32) for name in names
    }
    return after | {name: values.astype(np.float16) for name, values in mixed.items()}


def main(folder: Path, first_stage: Path) -> None:
    torch.set_num_threads(1)
    weights = dict(np.load(first_stage))
    sieve, pools = prepare(folder, Vocabulary.of(weights))
    refined = weights | sieve | refit("first", weights, pools) | refit("second", weights, pools)
    # Not compressed: inflating it would slow the start of every process, to save a fifth of the size.
    np.savez(WEIGHTS, **blended(weights, refined))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
