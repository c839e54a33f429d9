"""Taking known artefacts out of similarities, by least squares over the pairs of words."""

from collections.abc import Iterable, Iterator

import numpy as np

from clusterrsa.kernels.jit import jit_sums

# Each pattern takes a little of a true effect with it, so few pairs get few patterns.
_PAIRS_PER_PATTERN = 20
_COLLINEAR = 1e-4


class Artefacts:
    """At most `most` patterns (pair), whose amounts are fitted to each list of similarities."""

    def __init__(self, patterns: Iterable[np.ndarray], pairs: int, most: int) -> None:
        rows, count = np.empty((most, pairs), np.float32), 0
        for pattern in patterns:
            deviations = np.subtract(pattern, pattern.mean(), out=rows[count], casting="same_kind")
            length = np.linalg.norm(deviations)
            if length > _COLLINEAR * np.linalg.norm(pattern):
                deviations /= length
                count += 1
        self._patterns = rows[:count]
        gram = (self._patterns @ self._patterns.T).astype(float)
        eigenvalues, eigenvectors = np.linalg.eigh(gram)
        leading = np.arange(count) >= count - max(1, pairs // _PAIRS_PER_PATTERN)
        kept = leading & (eigenvalues > _COLLINEAR)
        inverse = (eigenvectors[:, kept] / eigenvalues[kept]) @ eigenvectors[:, kept].T
        self._inverse = inverse.astype(np.float32)

    def remove(self, similarities: np.ndarray) -> None:
        """Subtract the fit from each row (row, pair), in place. The rows keep their means."""
        amounts = similarities @ self._patterns.T @ self._inverse
        similarities -= amounts @ self._patterns


@jit_sums
def as_angles(products: np.ndarray, lengths: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """What products (word, word) add to the correlation or cosine of each `usable` pair.

    The mean over words is taken from the responses, which centres the products' rows and columns.
    Then each is divided by the `lengths` (word) of its two patterns.
    """
    words = len(products)
    means = np.empty(words, np.float32)
    for word in range(words):
        total, count = 0.0, 0
        for other in range(words):
            total += products[word, other] * usable[word, other]
            count += usable[word, other]
        means[word] = total / max(count, 1)
    means -= means.mean() / 2
    scales = 1 / lengths
    pairs, done = np.empty(words * (words - 1) // 2 + 1, np.float32), 0
    for word in range(words):
        for other in range(word + 1, words):
            centred = products[word, other] - means[word] - means[other]
            pairs[done] = centred * scales[word] * scales[other]
            done += usable[word, other]
    return pairs[:done]


def as_distances(products: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """What products (word, word) add to the negated squared distance of each `usable` pair."""
    selves = np.diag(products)
    return (2 * products - selves - selves[:, None])[np.triu(usable, 1)]


def count_patterns(counts: np.ndarray, usable: np.ndarray) -> Iterator[np.ndarray]:
    """Smooth functions of each `usable` pair's trial counts, which set the noise in averages."""
    upper = np.triu(usable, 1)
    for noise in (1 / counts, counts**-0.5):
        yield (noise + noise[:, None])[upper]
        yield (noise * noise[:, None])[upper]
