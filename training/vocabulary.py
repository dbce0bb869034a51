"""Distils a pretrained multilingual encoder into one small vector for each common word and word piece."""

import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from sklearn.cluster import KMeans
from transformers import AutoModel

from plainview.detect.pieces import UNKNOWN, WORD_START, Pieces, chunks
from plainview.detect.words import SEPARATOR, fold

BASE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PIECES, WHOLE_WORDS = 66_000, 16_000
# Dimensions taken from the encoder's output, which aligns meanings, and from its input, which tells small words apart.
MEANING, IDENTITY = 128, 64
# Each run of this many dimensions is stored as one byte: the number of its nearest centroid.
RUN = 3
_NEVER_A_PART = 99.0


@dataclass(frozen=True)
class Vocabulary:
    pieces: list[str]
    costs: np.ndarray
    codes: np.ndarray
    centroids: np.ndarray

    @classmethod
    def of(cls, weights: dict[str, np.ndarray]) -> "Vocabulary":
        pieces = weights["pieces"].tobytes().decode().split("\n")
        return cls(pieces, weights["costs"], weights["codes"], weights["centroids"])

    def cutter(self) -> Pieces:
        return Pieces(self.pieces, self.costs.tolist())

    def vectors(self) -> np.ndarray:
        return self.centroids[self.codes].reshape(len(self.codes), -1)


def build_vocabulary(examples: list[str], ordinary: list[str]) -> Vocabulary:
    """Keep what the examples need, then what is common in ordinary text or in the base model's own corpus."""
    pieces, costs, originals = _folded_pieces()
    cutter = Pieces(pieces, costs.tolist())
    counts = Counter(chunks(fold(" ".join(ordinary))))
    for word, count in Counter(chunks(fold(" ".join(examples)))).items():
        counts[word] += 10 * count
    worth = np.exp(-costs) * 3e6
    split = {}
    for word, count in counts.most_common(150_000):
        numbers = cutter.encode(word)
        worth[numbers] += count
        if 1 < len(numbers) < 6 and word.isalpha() and len(word) < 20 and len(split) < WHOLE_WORDS:
            split[WORD_START + word] = [originals[number] for number in numbers]
    worth[UNKNOWN] = np.inf
    kept = np.sort(np.argsort(-worth, kind="stable")[:PIECES])
    vectors = _embed([[originals[number]] for number in kept] + list(split.values()))
    means = KMeans(256, n_init=1, max_iter=40, random_state=0).fit(vectors.reshape(-1, RUN)[::41])
    return Vocabulary(
        [pieces[number] for number in kept] + list(split),
        np.append(costs[kept], [_NEVER_A_PART] * len(split)).astype(np.float16),
        means.predict(vectors.reshape(-1, RUN)).astype(np.uint8).reshape(len(vectors), -1),
        means.cluster_centers_,
    )


def _folded_pieces() -> tuple[list[str], np.ndarray, list[int]]:
    """Pieces that fold alike become one, which the commonest of them stands for."""
    entries = json.loads(Path(hf_hub_download(BASE_MODEL, "tokenizer.json")).read_bytes())["model"]["vocab"]
    groups = defaultdict(list, {"<unk>": [3]})
    for number, piece in enumerate(fold(SEPARATOR.join(piece for piece, _ in entries)).split(SEPARATOR)):
        if number > 3 and piece and not set(piece) & set(" \n"):
            groups[piece].append(number)
    shares = np.exp([score for _, score in entries])
    costs = np.array([-math.log(shares[group].sum()) for group in groups.values()])
    return list(groups), costs, [max(group, key=shares.__getitem__) for group in groups.values()]


@torch.no_grad()
def _embed(words: list[list[int]]) -> np.ndarray:
    model = AutoModel.from_pretrained(BASE_MODEL).eval()
    meanings, identities = (torch.zeros(len(words), model.config.hidden_size) for _ in range(2))
    lengths = torch.tensor([len(word) for word in words])
    for length in lengths.unique():
        for rows in (lengths == length).nonzero().squeeze(1).split(256):
            numbers = torch.tensor([[0, *words[row], 2] for row in rows])
            meanings[rows] = model(numbers).last_hidden_state.mean(1)
            identities[rows] = model.embeddings.word_embeddings(numbers[:, 1:-1]).mean(1)
    return torch.cat([_reduce(meanings, MEANING), _reduce(identities, IDENTITY)], 1).numpy()


def _reduce(vectors: torch.Tensor, dimensions: int) -> torch.Tensor:
    """The main components, partly whitened, with every vector of the same length."""
    centred = vectors - vectors.mean(0)
    variances, axes = torch.linalg.eigh(centred.T @ centred)
    reduced = centred @ axes[:, -dimensions:] / variances[-dimensions:] ** 0.25
    return torch.nn.functional.normalize(reduced) * math.sqrt(dimensions)
