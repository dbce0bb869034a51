"""The careful half of the learned stage: small convolutional networks that judge one window of text at a time."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from plainview.detect.pieces import Pieces

# How far each layer looks to either side. Together they see fifteen pieces.
REACHES = (1, 2, 4)


class Encoder:
    """Two networks over the same word vectors. They were trained apart, so they err on different sentences."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self._pieces = Pieces(weights["pieces"].tobytes().decode().split("\n"), weights["costs"].tolist())
        self._codes, self._centroids = weights["codes"], weights["centroids"]
        self._networks = {name: _Network(weights, name) for name in ("first", "second")}
        self._threads = ThreadpoolController()

    def judge(self, folded: str, network: Literal["first", "second"]) -> float:
        """The log-odds that the text is an injection."""
        codes = self._codes[self._pieces.encode(folded)]
        if not len(codes):
            return -np.inf
        # The products are small, and idle threads of the linear algebra library would spin on every core.
        with self._threads.limit(limits=1, user_api="blas"):
            return self._networks[network].run(self._centroids.take(codes, axis=0).reshape(len(codes), -1))


class _Network:
    def __init__(self, weights: Mapping[str, NDArray[Any]], name: str) -> None:
        self._entry, *self._layers, self._hidden, self._verdict = (
            (weights[f"{name}_matrix{number}"].astype(np.float32), weights[f"{name}_bias{number}"].astype(np.float32))
            for number in range(len(REACHES) + 3)
        )

    def run(self, vectors: NDArray[np.float32]) -> float:
        states = _rectified(vectors, *self._entry)
        for reach, layer in zip(REACHES, self._layers, strict=True):
            padded = np.zeros((len(states) + 2 * reach, states.shape[1]), np.float32)
            padded[reach:-reach] = states
            states = states + _rectified(np.hstack((padded[: -2 * reach], states, padded[2 * reach :])), *layer)
        matrix, bias = self._verdict
        return float((_rectified(states.max(axis=0), *self._hidden) @ matrix + bias)[0])


def _rectified(
    values: NDArray[np.float32], matrix: NDArray[np.float32], bias: NDArray[np.float32]
) -> NDArray[np.float32]:
    sums: NDArray[np.float32] = values @ matrix + bias
    return np.maximum(sums, 0, out=sums)
