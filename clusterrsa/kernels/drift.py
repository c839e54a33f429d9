"""The forms that slow changes over a session can take."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

MOST_COSINES = 7
_ITEMS_PER_COSINE = 10
_TINY = 1e-30
# Noise is taken to fade over one of these numbers of trials, or a mix of them.
_FADING_TRIALS = (1, 4, 16)


def slow_cosines(places: np.ndarray, items: int) -> np.ndarray:
    """(place, cosine): the slowest cosines that so many items can spare, at places from 0 to 1."""
    count = min(items // _ITEMS_PER_COSINE, MOST_COSINES)
    return np.cos(np.pi * np.outer(places, np.arange(1, count + 1)))


def damp_drift(signal: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """The signal (..., word), with no slow cosine over the `trials` stronger than the rest.

    Strong drift skews the similarities' noise, which ranks turn into a bias that no fit removes.
    A signal without drift is left nearly as it is.
    """
    basis = np.linalg.qr(_cosines_at(trials))[0].astype(np.float32)
    rows = signal.reshape(-1, len(trials))
    amounts = rows @ basis
    power = np.sum(amounts**2, 0, dtype=float)
    usual = (np.sum(rows**2, dtype=float) - power.sum()) / (len(trials) - 1 - len(power))
    excess = 1 - np.sqrt(np.clip(usual / np.maximum(power, _TINY), 0, 1))
    return signal - ((amounts * excess.astype(np.float32)) @ basis.T).reshape(signal.shape)


def drift_products(trials: np.ndarray) -> Iterator[np.ndarray]:
    """Matrices (word, word) whose mixes are the products that drift gives to words' responses.

    `trials` (word) is each word's place among the trials. Slow drift may be the same in every
    subject, so it is allowed any shape. Faster changes only make near words alike on average.
    """
    cosines = _cosines_at(trials).T.astype(np.float32)
    for first, second in combinations_with_replacement(cosines, 2):
        products = np.outer(first, second)
        yield products + products.T
    apart = np.abs(trials - trials[:, None]).astype(np.float32)
    for fading in _FADING_TRIALS:
        yield np.exp(-apart / fading)


def _cosines_at(trials: np.ndarray) -> np.ndarray:
    return slow_cosines((trials + 0.5) / (trials.max() + 1), len(trials))
