"""Removing from pairs of trials what time, word identity and plain word properties make alike.

Triangles are laid out as in `pairs`, with trials in time order.
"""

from itertools import combinations_with_replacement

import numpy as np

from clusterrsa.kernels.jit import jit, jit_sums
from clusterrsa.kernels.pairs import triangle_row

_TOLERANCE = 1e-4
_MOST_SWEEPS = 200
# The fit of the word properties uses one pair in so many, within this range of counts.
_PAIRS_PER_SAMPLED_PAIR, FEWEST_SAMPLED, MOST_SAMPLED = 40, 50_000, 400_000


@jit
def kept_pairs(
    onsets: np.ndarray, words: np.ndarray, blocks: np.ndarray, min_gap: float, same_word: bool
) -> np.ndarray:
    """The triangle of pairs in different blocks that lie `min_gap` apart.

    Unless `same_word`, they must also differ in their word. An unknown onset is near no other.
    """
    kept = np.zeros(len(words) * (len(words) + 1) // 2, np.bool_)
    for trial in range(len(words)):
        keep = triangle_row(kept, trial)
        onset, word, block = onsets[trial], words[trial], blocks[trial]
        for other in range(trial):
            near = (abs(onset - onsets[other]) < min_gap) | (block == blocks[other])
            keep[other] = (not near) & (same_word | (word != words[other]))
    return kept


def without_shared_words(kept: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """The kept pairs whose rows of `heard` (trial, place) have no word in common. -1 is no word."""
    by_word = np.argsort(heard, axis=None, kind="stable")
    starts = np.searchsorted(heard.ravel()[by_word], np.arange(heard.max() + 2))
    kept = kept.copy()
    _drop_shared(kept, heard, by_word // heard.shape[1], starts)
    return kept


@jit
def _drop_shared(
    kept: np.ndarray, heard: np.ndarray, trials: np.ndarray, starts: np.ndarray
) -> None:
    """`trials[starts[word] : starts[word + 1]]` are the trials that hear a word, in order."""
    for trial in range(len(heard)):
        keep = triangle_row(kept, trial)
        for word in heard[trial]:
            if word < 0:
                continue
            for other in trials[starts[word] : starts[word + 1]]:
                if other >= trial:
                    break
                keep[other] = False


@jit
def remove_stretch_means(values: np.ndarray, kept: np.ndarray, length: int) -> None:
    """Replace a triangle by its residuals, once each trial's mean with each stretch is removed.

    Stretches hold `length` trials. The kept pairs between two stretches form a table with gaps,
    from which row and column effects are removed by least squares. That takes away whatever
    changes slowly, and whatever makes one trial resemble all others. Pairs that are not kept, and
    those within one stretch, become 0.
    """
    count = int(np.sqrt(2 * len(values)))
    for first in range(0, count, length):
        rows = min(length, count - first)
        table = np.empty((rows, length), np.float32)
        present = np.empty_like(table)
        for start in range(0, first, length):
            for row in range(rows):
                source = triangle_row(values, first + row)[start:]
                keep = triangle_row(kept, first + row)[start:]
                for column in range(length):
                    present[row, column] = keep[column]
                    table[row, column] = source[column] * np.float32(keep[column])
            _centre_table(table, present)
            for row in range(rows):
                target = triangle_row(values, first + row)[start:]
                for column in range(length):
                    target[column] = table[row, column]
        for row in range(rows):
            triangle_row(values, first + row)[first:] = 0


@jit_sums
def _centre_table(table: np.ndarray, present: np.ndarray) -> None:
    """Centre rows and columns in turn until both stay centred. Gaps hold 0."""
    rows, columns = table.shape
    in_row = np.zeros(rows, np.float32)
    in_column = np.zeros(columns, np.float32)
    power = np.float32(0)
    for row in range(rows):
        count = np.float32(0)
        for column in range(columns):
            count += present[row, column]
            in_column[column] += present[row, column]
            power += table[row, column] ** 2
        in_row[row] = max(count, np.float32(1))

    column_means = np.zeros(columns, np.float32)
    column_sums = np.zeros(columns, np.float32)
    for _ in range(_MOST_SWEEPS):
        for row in range(rows):
            total = np.float32(0)
            for column in range(columns):
                table[row, column] -= column_means[column] * present[row, column]
                total += table[row, column]
            row_mean = total / in_row[row]
            for column in range(columns):
                table[row, column] -= row_mean * present[row, column]
                column_sums[column] += table[row, column]
        power_of_columns = np.float32(0)
        for column in range(columns):
            column_means[column] = column_sums[column] / max(in_column[column], np.float32(1))
            power_of_columns += column_means[column] * column_sums[column]
            column_sums[column] = 0
        if power_of_columns <= _TOLERANCE**2 * power:
            return


class PropertyFit:
    """Removes from triangles what the trials' properties (trial, property) explain.

    A response may be tuned to a property, which makes pairs alike by -|a[i] - a[j]|, or rise with
    any mix of properties, which gives a[i] b[j] + b[i] a[j]. These terms are fitted on a sample of
    the kept pairs. A few percent of them stay in a triangle, which in the product of two triangles
    is a few percent of that.
    """

    def __init__(self, properties: np.ndarray, kept: np.ndarray, rng: np.random.Generator) -> None:
        properties = properties - properties.mean(0)
        self._properties = np.ascontiguousarray(properties.T, np.float32)
        self._products = list(combinations_with_replacement(range(properties.shape[1]), 2))
        size = np.clip(len(kept) // _PAIRS_PER_SAMPLED_PAIR, FEWEST_SAMPLED, MOST_SAMPLED)
        sample = (
            np.sort(rng.integers(len(kept), size=size))
            if size < len(kept)
            else np.arange(len(kept))
        )
        self._sample = sample[kept[sample]]
        first = ((np.sqrt(8 * self._sample + 1) - 1) // 2).astype(int)
        second = self._sample - first * (first + 1) // 2

        terms = []
        for values in self._properties:
            # Row effects are gone from the triangles, so they must not dilute the terms either.
            usual = _mean_distances(values)
            terms.append(usual[first] + usual[second] - np.abs(values[first] - values[second]))
            terms[-1] -= usual.mean()
        for a, b in self._products:
            one, other = self._properties[a], self._properties[b]
            terms.append(one[first] * other[second] + other[first] * one[second])
        design = np.array(terms)
        self._solver = np.linalg.pinv(design @ design.T, 1e-8, hermitian=True) @ design

    def subtract(self, values: np.ndarray) -> None:
        """Change a triangle that has been through `remove_stretch_means`. It needs that again."""
        count = len(self._properties)
        weights = self._solver @ values[self._sample]
        mixing = np.zeros((count, count))
        for (a, b), weight in zip(self._products, weights[count:], strict=True):
            mixing[a, b] += weight
            mixing[b, a] += weight
        slopes = (mixing @ self._properties).astype(np.float32)
        _subtract_terms(values, self._properties, weights[:count].astype(np.float32), slopes)


def _mean_distances(values: np.ndarray) -> np.ndarray:
    """Each value's mean absolute difference from all values."""
    ordered = np.sort(values).astype(float)
    lower = np.searchsorted(ordered, values)
    below = np.append(0, np.cumsum(ordered))[lower]
    return (values * (2 * lower - len(values)) + ordered.sum() - 2 * below) / len(values)


@jit_sums
def _subtract_terms(
    values: np.ndarray, properties: np.ndarray, nearness: np.ndarray, slopes: np.ndarray
) -> None:
    for trial in range(properties.shape[1]):
        row = triangle_row(values, trial)
        for number in range(len(properties)):
            own, weight, slope = properties[number], nearness[number], slopes[number, trial]
            value = own[trial]
            for other in range(trial):
                row[other] += weight * abs(value - own[other]) - slope * own[other]
