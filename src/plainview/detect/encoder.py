"""The careful half of the learned stage: small convolutional networks that judge short windows of text."""

from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from plainview.detect.pieces import Pieces

# How far each layer looks to either side. Together they see fifteen pieces.
REACHES = (1, 2, 4)
_OFFSETS = np.array([[[-reach, 0, reach]] for reach in REACHES])
_BATCH = 16
_MOST_KNOWN = 4096

type Network = Literal["first", "second"]


class Encoder:
    """Two networks over the same word vectors. They were trained apart, so they err on different sentences."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self._pieces = Pieces(weights["pieces"].tobytes().decode().split("\n"), weights["costs"].tolist())
        self._codes, self._centroids = weights["codes"], weights["centroids"]
        self._networks = {name: _Network(weights, name) for name in ("first", "second")}
        self._known: dict[str, dict[str, float]] = {name: {} for name in self._networks}
        self._threads = ThreadpoolController().select(user_api="blas")

    def judge(self, folded: Sequence[str], network: Network) -> list[float]:
        """For each text, the log-odds that it is an injection."""
        known = self._known[network]
        if len(known) > _MOST_KNOWN:
            known = self._known[network] = {}
        new = {text: self._pieces.encode(text) for text in folded if text not in known}
        known.update((text, -np.inf) for text, pieces in new.items() if not pieces)
        for batch in batched((text for text, pieces in new.items() if pieces), _BATCH):
            codes = self._codes[[piece for text in batch for piece in new[text]]]
            vectors = self._centroids.take(codes, axis=0).reshape(len(codes), -1)
            # The products are small, and idle threads of the linear algebra library would spin on every core.
            with self._threads.limit(limits=1):
                odds = self._networks[network].run(vectors, np.array([len(new[text]) for text in batch]))
            known.update(zip(batch, odds.tolist(), strict=True))
        return [known[text] for text in folded]


class _Network:
    def __init__(self, weights: Mapping[str, NDArray[Any]], name: str) -> None:
        self._entry, *self._layers, self._hidden, self._verdict = (
            (weights[f"{name}_matrix{number}"].astype(np.float32), weights[f"{name}_bias{number}"].astype(np.float32))
            for number in range(len(REACHES) + 3)
        )

    def run(self, vectors: NDArray[np.float32], lengths: NDArray[np.intp]) -> NDArray[np.float32]:
        """`vectors` holds the pieces of several texts end to end, since one large product beats many small ones."""
        ends = np.cumsum(lengths)
        firsts, count = ends - lengths, len(vectors)
        seen = np.arange(count)[:, None] + _OFFSETS
        is_inside = (seen >= firsts.repeat(lengths)[:, None]) & (seen < ends.repeat(lengths)[:, None])
        seen[~is_inside] = count
        # The last row stays zero, and is what a piece sees beyond the ends of its text.
        padded = np.zeros((count + 1, len(self._entry[1])), np.float32)
        states = padded[:count]
        states += _rectified(vectors, *self._entry)
        for rows, layer in zip(seen, self._layers, strict=True):
            states += _rectified(padded.take(rows, axis=0).reshape(count, -1), *layer)
        matrix, bias = self._verdict
        odds: NDArray[np.float32] = _rectified(np.maximum.reduceat(states, firsts), *self._hidden) @ matrix + bias
        return odds[:, 0]


def _rectified(
    values: NDArray[np.float32], matrix: NDArray[np.float32], bias: NDArray[np.float32]
) -> NDArray[np.float32]:
    sums: NDArray[np.float32] = values @ matrix
    sums += bias
    return np.maximum(sums, 0, out=sums)
