"""How much each group of words adds to a subject's partial correlation.

Models and conditions are compared over words by the spread of these terms. A model's prediction is
a sum over words, so what a word adds to the correlation follows from its own part of that sum.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clusterrsa.kernels.lagged import predict

_VALUES_AT_ONCE = 1_000_000


class Words(NamedTuple):
    """The analysed trials, in time order: their impulses' samples, and their groups.

    `heights` (trial, feature) are the model's features, or None if it is a sound.
    """

    samples: np.ndarray
    groups: np.ndarray
    group_count: int
    heights: np.ndarray | None


def fold_influence(
    model: np.ndarray, weights: np.ndarray, gradient: np.ndarray, start: int, words: Words
) -> np.ndarray:
    """One fold's terms (group, channel), which sum to 0.

    Parameters
    ----------
    model, weights
        The model's predictors (feature, sample), and their weights (column, channel).
    gradient
        (channel, sample), from the sample `start` on: what a unit of prediction is worth there.
    """
    kernels = weights.T.reshape(len(gradient), len(model), -1)
    stop = start + gradient.shape[1]
    inside = np.flatnonzero((words.samples >= start) & (words.samples < stop))
    samples = words.samples[inside] - start
    if words.heights is None:
        products = _of_sound(predict(model[:, start:stop], kernels), gradient, samples)
    else:
        products = _of_impulses(words.heights[inside], kernels, gradient, samples)
    terms = np.zeros((words.group_count, len(gradient)))
    np.add.at(terms, words.groups[inside], products)
    # A group's due is in proportion to its trials.
    counts = np.bincount(words.groups[inside], minlength=words.group_count)
    terms -= np.outer(counts / max(1, len(inside)), terms.sum(0))
    return terms


def roles(held_out: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """The factor (channel) by which a word's part in training adds to its terms as a test.

    With signal S and noise k in the kernels, the held-out r goes with S / √(S + k), and the fitted
    r with √(S + k). So the factor is 2 - S / (S + k), or 2 less the ratio of the two.
    """
    reliability = np.divide(held_out, fitted, out=np.zeros(len(fitted)), where=fitted > 0)
    return 2 - reliability.clip(0, 1)


def _of_impulses(
    heights: np.ndarray, kernels: np.ndarray, gradient: np.ndarray, samples: np.ndarray
) -> np.ndarray:
    """(trial, channel): the product of each trial's predicted response with the gradient."""
    channels, _, lags = kernels.shape
    windows = sliding_window_view(np.pad(gradient, [(0, 0), (0, lags)]), lags, axis=1)
    products = np.empty((len(samples), channels))
    step = max(1, _VALUES_AT_ONCE // (channels * lags))
    for start in range(0, len(samples), step):
        some = slice(start, start + step)
        responses = heights[some] @ kernels
        products[some] = np.einsum("cnl,cnl->nc", responses, windows[:, samples[some]])
    return products


def _of_sound(prediction: np.ndarray, gradient: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """(trial, channel): the product of prediction and gradient, from each trial to the next."""
    prediction -= prediction.mean(1, keepdims=True)
    return np.add.reduceat(prediction * gradient, samples, axis=1).T
