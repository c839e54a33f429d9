"""Whitening lists of pairs, whose noise is correlated where two pairs share a word.

With S (pair, word) marking each pair's two words, that noise has the covariance V = I + S S' / 2
(Diedrichsen et al., 2021). The product x' V⁻¹ y is that of the two double-centred matrices. And
V^(-1/2) = I - S f(S'S) S' needs no matrix larger than (word, word).
"""

import numpy as np

from clusterrsa.kernels.jit import jit
from clusterrsa.kernels.relabelling import filled, square, word_count, word_sums


class PairWhitening:
    """Multiplies lists of the `kept` pairs by V^(-1/2). `kept` (pair) marks them among all."""

    def __init__(self, kept: np.ndarray) -> None:
        self._kept = kept
        self._words = word_count(len(kept))
        self._to_effects = None
        # With all pairs, S'S has one eigenvalue for the mean over words and one for all the rest.
        self._of_mean, self._of_rest = _shrinkage(np.array([2 * self._words - 2, self._words - 2]))
        if not kept.all():
            linked = square(kept.astype(float))
            eigenvalues, eigenvectors = np.linalg.eigh(linked + np.diag(linked.sum(0)))
            self._to_effects = eigenvectors * _shrinkage(eigenvalues) @ eigenvectors.T

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """The whitened rows (row, kept pair), as float32."""
        complete = filled(np.ascontiguousarray(rows, np.float32), self._kept)
        sums, _ = word_sums(complete, self._words)
        whitened = _less_word_effects(complete, self._effects(sums).astype(np.float32))
        if self._to_effects is None:
            return whitened
        return whitened.compress(self._kept, 1)

    def _effects(self, sums: np.ndarray) -> np.ndarray:
        """f(S'S) applied to the words' sums (row, word)."""
        if self._to_effects is not None:
            return sums @ self._to_effects
        total = sums.sum(1, keepdims=True)
        return sums * self._of_rest + total * ((self._of_mean - self._of_rest) / self._words)


def _shrinkage(eigenvalues: np.ndarray) -> np.ndarray:
    """f(λ) = (1 - (1 + λ / 2)^(-1/2)) / λ, in a form that holds at 0 too."""
    root = np.sqrt(1 + eigenvalues / 2)
    return 1 / (2 * root * (root + 1))


@jit
def _less_word_effects(rows: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Each pair's value (row, pair) less the effects (row, word) of its two words."""
    words = np.uint64(effects.shape[1])
    remainders = np.empty_like(rows)
    for number in range(len(rows)):
        row, own, out = rows[number], effects[number], remainders[number]
        done = np.uint64(0)
        for later in range(np.uint64(1), words):
            first = own[later - np.uint64(1)]
            for other in range(words - later):
                out[done + other] = row[done + other] - (first + own[later + other])
            done += words - later
    return remainders
