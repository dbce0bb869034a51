"""Trains the sieve. A word's weight comes partly from its pretrained vector, so unseen synonyms get one too."""

from collections import Counter

import numpy as np
import regex
import torch
from torch import nn
from vocabulary import Vocabulary

from plainview.detect.pieces import WORD_START
from plainview.detect.sentences import split_sentences
from plainview.detect.sieve import SLOT_BITS, damping, feature_slots
from plainview.detect.words import SEPARATOR, read_words

STEPS = 900
SLOTS = 1 << SLOT_BITS


class Batches:
    """The sentences of many texts, as slots."""

    def __init__(self, texts: list[str]) -> None:
        words = read_words(SEPARATOR.join(texts))
        self.sentences = split_sentences(words)
        self.singles, self.pairs = (
            torch.from_numpy(slots.astype(np.int64)) for slots in feature_slots(words, self.sentences)
        )
        self.damping = torch.from_numpy(damping(self.sentences)).float()
        self.bounds = np.unique(self.sentences.passages.searchsorted(np.arange(len(texts) + 1)))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[torch.Tensor, ...]:
        """For some texts: the slots of their words, each word's sentence, and each sentence's damping and text."""
        texts = rng.integers(len(self.bounds) - 1, size=count)
        sentences, text_of = _ranges(self.bounds[texts], self.bounds[texts + 1] - self.bounds[texts])
        words, sentence_of = _ranges(self.sentences.firsts[sentences], self.sentences.lengths[sentences])
        return self.singles[words], self.pairs[words], sentence_of, self.damping[sentences], text_of


def _ranges(firsts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, torch.Tensor]:
    owners = np.repeat(np.arange(len(firsts)), lengths)
    return np.arange(len(owners)) + (firsts - np.cumsum(lengths) + lengths)[owners], torch.from_numpy(owners)


class Sieve(nn.Module):
    def __init__(self, rows: torch.Tensor, vectors: torch.Tensor) -> None:
        super().__init__()
        self.rows, self.vectors = rows, vectors
        self.own = nn.Parameter(torch.zeros(SLOTS))
        self.bias = nn.Parameter(torch.tensor(-3.0))
        self.meaning = nn.Sequential(
            nn.Linear(vectors.shape[1], 32, bias=False), nn.ReLU(), nn.Linear(32, 1, bias=False)
        )

    def by_meaning(self, slots: torch.Tensor) -> torch.Tensor:
        rows, places = self.rows[slots].unique(return_inverse=True)
        return self.meaning(self.vectors[rows]).squeeze(1)[places]

    def forward(self, singles, pairs, sentence_of, damping, text_of) -> torch.Tensor:  # noqa: ANN001
        """The score of each text's highest sentence: the other sentences of an injection may be harmless."""
        drop = nn.functional.dropout
        weights = drop(drop(self.own[singles], 0.4) + drop(self.own[pairs], 0.4) + self.by_meaning(singles), 0.15)
        scores = torch.zeros(len(damping)).index_add(0, sentence_of, weights) * damping + self.bias
        return torch.zeros(int(text_of[-1]) + 1).scatter_reduce(0, text_of, scores, "amax", include_self=False)


def word_vectors(vocabulary: Vocabulary, texts: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
    """For each slot a row of the vectors, which is that of its commonest word. Row 0 is zero."""
    words = read_words(SEPARATOR.join(texts))
    counts = Counter(
        words.text[start:end] for start, end in zip(words.starts.tolist(), words.ends.tolist(), strict=True)
    )
    whole = [
        piece[1:]
        for piece in vocabulary.pieces
        if regex.fullmatch(rf"{WORD_START}[\p{{Latin}}\p{{Cyrillic}}\p{{Greek}}\p{{Arabic}}]+", piece)
    ]
    known = list(dict.fromkeys([word for word, count in counts.most_common(70_000) if count > 1] + whole))
    cutter, table = vocabulary.cutter(), vocabulary.vectors()
    vectors = np.array([table[cutter.encode(word)].sum(axis=0) for word in known])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    listed = read_words(SEPARATOR.join(known))
    sentences = split_sentences(listed)
    rows = np.zeros(SLOTS, np.int64)
    rows[feature_slots(listed, sentences)[0][sentences.firsts][::-1]] = sentences.passages[::-1] + 1
    return torch.from_numpy(rows), torch.from_numpy(np.vstack([np.zeros_like(vectors[:1]), vectors]))


def fit_sieve(vocabulary: Vocabulary, injections: list[str], near_misses: list[str], ordinary: list[str]) -> np.ndarray:
    model = Sieve(*word_vectors(vocabulary, injections + near_misses + ordinary))
    groups = [
        (Batches(injections), 192, 1.0, 1.0),
        (Batches(near_misses), 64, 0.0, 0.3),
        (Batches(ordinary), 384, 0.0, 3.0),
    ]
    optimiser = torch.optim.Adam(
        [{"params": [model.own, model.bias], "lr": 0.04}, {"params": model.meaning.parameters()}], lr=0.006
    )
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.02, STEPS)
    rng = np.random.default_rng(0)
    for _ in range(STEPS):
        loss = 2e-5 * model.own.square().sum() + 2e-4 * sum(
            weights.square().sum() for weights in model.meaning.parameters()
        )
        for batches, count, label, weight in groups:
            scores = model(*batches.draw(count, rng))
            loss += weight * nn.functional.binary_cross_entropy_with_logits(scores, torch.full_like(scores, label))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        weights = (model.own + model.by_meaning(torch.arange(SLOTS))).numpy()
    return np.clip(np.round(weights * 8), -127, 127).astype(np.int8)
