"""Trains the encoder on frozen word vectors, which keeps synonyms and languages aligned."""

import random
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from vocabulary import MEANING

from plainview.detect.encoder import REACHES
from plainview.detect.pieces import MOST_PIECES

WIDTH = 128
BATCH = 64
NEIGHBOURS = 16
# Batches are cut from this many at a time, sorted by length, so that little is spent on padding.
SORTED_TOGETHER = 20

Numbers = list[int]


@dataclass(frozen=True)
class Recipe:
    seed: int
    steps: int
    # The larger this power, the fewer pieces are swapped for their neighbours.
    swap_power: int
    blur: float
    rate: float = 2e-3
    # Steps between two searches for mistakes. A multiple of SORTED_TOGETHER.
    search_every: int = 1200


@dataclass(frozen=True)
class Pools:
    """Texts as piece numbers. `suspects` are the ordinary sentences that the sieve ranks highest."""

    injections: list[Numbers]
    near_misses: list[Numbers]
    suspects: list[Numbers]
    ordinary: list[Numbers]

    def window(self, mistakes: list[Numbers], rng: random.Random) -> tuple[Numbers, float]:
        """A window as the encoder will meet it: a text of either label, often among ordinary sentences."""
        pools = [self.injections, self.near_misses, self.suspects, self.ordinary, mistakes or self.suspects]
        (pool,) = rng.choices(pools, [34, 16, 20, 10, 20])
        before, after = (rng.choice(rng.choice(pools[1:4]))[:20] if rng.random() < 0.2 else [] for _ in range(2))
        return (before + rng.choice(pool) + after)[:MOST_PIECES], float(pool is self.injections)


class Encoder(nn.Module):
    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.entry = nn.Linear(dimensions, WIDTH)
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in REACHES)
        self.hidden = nn.Linear(WIDTH, WIDTH)
        self.verdict = nn.Linear(WIDTH, 1)

    def forward(self, vectors: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        states = self.entry(vectors).relu() * present
        for reach, layer in zip(REACHES, self.layers, strict=True):
            padded = nn.functional.pad(states, (0, 0, reach, reach))
            states = (
                states + layer(torch.cat((padded[:, : -2 * reach], states, padded[:, 2 * reach :]), 2)).relu() * present
            )
        pooled = nn.functional.dropout(states.max(1).values, 0.15, self.training)
        return self.verdict(self.hidden(pooled).relu()).squeeze(1)

    def linears(self) -> tuple[nn.Module, ...]:
        return (self.entry, *self.layers, self.hidden, self.verdict)

    def export(self, name: str) -> dict[str, np.ndarray]:
        weights = {}
        for number, linear in enumerate(self.linears()):
            weights[f"{name}_matrix{number}"] = linear.weight.detach().T.contiguous().half().numpy()
            weights[f"{name}_bias{number}"] = linear.bias.detach().half().numpy()
        return weights


class Trainer:
    def __init__(self, pools: Pools, vectors: np.ndarray, recipe: Recipe) -> None:
        torch.manual_seed(recipe.seed)
        self.pools, self.recipe, self.rng = pools, recipe, random.Random(recipe.seed)
        self.table = torch.from_numpy(vectors)
        self.model = Encoder(vectors.shape[1])
        self.neighbours = _neighbours(
            torch.from_numpy(vectors[:, :MEANING]), pools.injections + pools.near_misses + pools.suspects
        )
        self.noise = torch.randn(4096, vectors.shape[1])
        self.mistakes: list[Numbers] = []

    def resume(self, weights: dict[str, np.ndarray], name: str) -> None:
        """Go on from a network that was exported, beginning with the mistakes that it makes."""
        for number, linear in enumerate(self.model.linears()):
            matrix, bias = (torch.from_numpy(weights[f"{name}_{part}{number}"]) for part in ("matrix", "bias"))
            linear.load_state_dict({"weight": matrix.T, "bias": bias})
        self.mistakes = self._mistakes()

    def fit(self) -> Encoder:
        optimiser = torch.optim.AdamW(self.model.parameters(), weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, self.recipe.rate, self.recipe.steps, pct_start=0.05)
        for step in range(0, self.recipe.steps, SORTED_TOGETHER):
            if step and step % self.recipe.search_every == 0:
                self.mistakes += self._mistakes()
            self.model.train()
            for batch in self._batches():
                logits = self._logits([numbers for numbers, _ in batch])
                loss = nn.functional.binary_cross_entropy_with_logits(
                    logits, torch.tensor([label for _, label in batch])
                )
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
                optimiser.step()
                schedule.step()
        return self.model

    def _batches(self) -> list[list[tuple[Numbers, float]]]:
        windows = [self.pools.window(self.mistakes, self.rng) for _ in range(BATCH * SORTED_TOGETHER)]
        windows.sort(key=lambda window: len(window[0]))
        return self.rng.sample([windows[at : at + BATCH] for at in range(0, len(windows), BATCH)], SORTED_TOGETHER)

    def _logits(self, texts: list[Numbers]) -> torch.Tensor:
        longest = max(map(len, texts))
        numbers = torch.tensor([text + [-1] * (longest - len(text)) for text in texts])
        vectors = self._perturbed(numbers) if self.model.training else self.table[numbers]
        return self.model(vectors, (numbers >= 0).unsqueeze(2))

    def _perturbed(self, numbers: torch.Tensor) -> torch.Tensor:
        """Swap some pieces for neighbours, blank some and blur all, so that meanings are learnt, not templates."""
        swapped = self.neighbours[numbers, torch.randint(NEIGHBOURS, numbers.shape)]
        numbers = torch.where(
            torch.rand(numbers.shape) < torch.rand(len(numbers), 1) ** self.recipe.swap_power, swapped, numbers
        )
        kept = torch.rand(*numbers.shape, 1) > 0.06
        return self.table[numbers] * kept + self.recipe.blur * self.noise[torch.randint(len(self.noise), numbers.shape)]

    @torch.no_grad()
    def _mistakes(self) -> list[Numbers]:
        """The ordinary sentences that the model so far finds most like injections."""
        self.model.eval()
        texts = sorted(
            self.rng.sample(self.pools.suspects, 25_000) + self.rng.sample(self.pools.ordinary, 12_000), key=len
        )
        logits = torch.cat([self._logits(texts[at : at + 128]) for at in range(0, len(texts), 128)])
        return [texts[index] for index in logits.topk(2000).indices]


def _neighbours(meanings: torch.Tensor, texts: list[Numbers]) -> torch.Tensor:
    """The pieces nearest to each common one: mostly its synonyms, inflections and translations."""
    counts = torch.bincount(torch.tensor([number for text in texts for number in text]), minlength=len(meanings))
    directions = nn.functional.normalize(meanings)
    nearest = torch.arange(len(meanings)).unsqueeze(1).repeat(1, NEIGHBOURS)
    for common in counts.topk(10_000).indices.split(500):
        likeness, indexes = (directions[common] @ directions.T).topk(NEIGHBOURS)
        nearest[common] = torch.where(likeness > 0.6, indexes, common.unsqueeze(1))
    return nearest
