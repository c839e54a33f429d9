"""Damps the slow changes of a session, so that they do not pass for the agreement of many words.

Trials that are near in time share their drift. Where a predictor changes slowly too, their errors
add up. So the test over words uses generalised least squares: the predictors and the EEG both pass
a filter along the trials, which makes the residuals about white.

A drift that subjects share can be too weak to see in each, and still add up. It matters only to a
predictor that changes slowly in the same way for all, so the filter also makes that part white.
With neither drift nor such a predictor, it changes next to nothing.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

# Changes within so many trials are not slow.
STRETCH = 8
_LEAST_GAIN = 1e-3
# The test over words also takes this many blocks of the session as its sample. So the cosines from
# this one on need not be white.
BLOCKS = 32

# Gives the epochs (trial, ...) of some rows of the design.
Epochs = Callable[[np.ndarray], np.ndarray]


class Damped(NamedTuple):
    """A filtered design and its residuals, and the filter's gain for the slowest changes."""

    matrix: np.ndarray
    residuals: Epochs
    least_gain: float


def shared_gains(designs: Sequence[np.ndarray]) -> np.ndarray:
    """Gains for the first `BLOCKS` cosines over the session that whiten the mean predictors.

    `designs` (trial, column) are the subjects', with their trials in time order.
    """
    from scipy.fft import dct

    spectra = [dct(own, axis=0, norm="ortho")[:BLOCKS] for own in designs if len(own) >= BLOCKS]
    if not spectra:
        return np.ones(BLOCKS)
    fastest = np.mean(np.square(spectra)[:, BLOCKS // 2 :], (0, 1))
    shared = np.mean(spectra, 0) ** 2 / np.where(fastest > 0, fastest, np.inf)
    powers = np.max([_by_octave(column) for column in shared.T], 0)
    return _whitening(powers)


def damped(matrix: np.ndarray, residuals: Epochs, most: np.ndarray) -> Damped:
    """Filter a design (trial, column), whose trials are in time order, and its residuals.

    `most` are the study's `shared_gains`.
    """
    count = len(matrix) // STRETCH
    if count < 2:
        return Damped(matrix, residuals, 1)
    stretch_of = np.arange(len(matrix)) * count // len(matrix)
    stretches = np.split(np.arange(len(matrix)), np.flatnonzero(np.diff(stretch_of)) + 1)
    means, variances = _means_and_variances(residuals, stretches)
    gains = _gains(means, variances * count / len(matrix))
    gains[:BLOCKS] = np.minimum(gains[:BLOCKS], most[:count])
    slow_residuals = _removed(means, gains)
    slow_matrix = _removed(np.array([matrix[rows].mean(0) for rows in stretches]), gains)
    return Damped(
        matrix - slow_matrix[stretch_of],
        lambda rows: residuals(rows) - slow_residuals[stretch_of[rows]],
        gains.min(),
    )


def _means_and_variances(
    epochs: Epochs, stretches: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Each stretch's mean (stretch, ...), and the variance (...) within stretches."""
    means = np.empty((len(stretches), *epochs(stretches[0]).shape[1:]), np.float32)
    variances = np.zeros(means.shape[1:])
    for number, rows in enumerate(stretches):
        own = epochs(rows)
        means[number] = own.mean(0)
        variances += own.var(0, ddof=1) / len(stretches)
    return means, variances


def _gains(means: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The gain of each cosine along the stretches, whose means vary as `expected` if none drifts.

    An octave has one gain at all points of the map. No gain exceeds that of a faster octave, since
    the fit itself takes up some of the slowest changes.
    """
    from scipy.fft import dct

    varying = expected > 0
    if not varying.any():
        return np.ones(len(means))
    spectrum = dct(means[:, varying], axis=0, norm="ortho", overwrite_x=True)
    powers = np.square(spectrum, out=spectrum) @ (1 / expected[varying]) / varying.sum()
    return _whitening(np.maximum.accumulate(_by_octave(powers)[::-1])[::-1])


def _by_octave(powers: np.ndarray) -> np.ndarray:
    """Each cosine's power as the mean of its octave. The constant takes the slowest one's."""
    octaves = np.log2(np.maximum(np.arange(len(powers)), 1)).astype(int)
    return (np.bincount(octaves[1:], powers[1:]) / np.bincount(octaves[1:]))[octaves]


def _whitening(powers: np.ndarray) -> np.ndarray:
    """The gains that bring powers over 1 down to 1."""
    return np.clip(powers, 1, _LEAST_GAIN**-2) ** -0.5


def _removed(means: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """What the filter takes from the stretches' means (stretch, ...)."""
    from scipy.fft import dct, idct

    spectrum = dct(means, axis=0, norm="ortho")
    spectrum *= (1 - gains).reshape(-1, *[1] * (means.ndim - 1))
    return idct(spectrum, axis=0, norm="ortho", overwrite_x=True)
