"""Weighting a subject's word averages by their noise."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa.recipe import Recipe
from clusterrsa.errors import InputError
from clusterrsa.kernels.covariance import shrunk_covariance, whitening
from clusterrsa.kernels.estimators import Pooling
from clusterrsa.kernels.whitening import (
    WaveformWhitener,
    channel_covariance,
    channel_whitener,
    cosine_amplitudes,
)
from clusterrsa.labelled.channels import adjacency
from clusterrsa.labelled.montages import neighbourhoods
from clusterrsa.labelled.trials import PIECE_BYTES, View, group_means, read_patterns, word_codes

# The noise is estimated from at most this many rows, and from this many values of them.
MOST_ROWS = 2000
_VALUES_FOR_EACH_CHANNEL = 30_000
# Fewer sums than this, of more trials each than this, give way to the trials themselves.
_FEW_SUMS, _TRIALS_IN_A_SUM = 500, 1.5


class Weighted(NamedTuple):
    """A signal (channel, time, fold, word), and its sites as arrays of channel numbers.

    Its patches are `width` long. Its power is roughly `gain` times that before the weighting.
    """

    signal: np.ndarray
    sites: list[np.ndarray]
    width: int
    gain: float


class Noise:
    """Whitens each site by a covariance of the channels, or the waveform by its own whitener.

    With neither, it leaves the signal as it is.
    """

    def __init__(
        self,
        recipe: Recipe,
        covariance: np.ndarray | None = None,
        waveform: WaveformWhitener | None = None,
    ) -> None:
        self._recipe, self._covariance, self._waveform = recipe, covariance, waveform

    @classmethod
    def estimate(
        cls, recipe: Recipe, trials: xr.Dataset, view: View, signal: np.ndarray, pooling: Pooling
    ) -> Self:
        """From the `features` of the centred sums or, if they are whole averages, of some trials.

        A block's sum holds few trials of its word, so that it is mostly noise too. But where a
        word's trials come together, a few sums hold them all, and whitening by those would take
        the responses for noise.
        """
        used = np.flatnonzero(pooling.groups >= 0)
        variances: np.ndarray
        sums = np.count_nonzero(pooling.shares)
        massed = sums < min(_FEW_SUMS, len(used) / _TRIALS_IN_A_SUM) and not recipe.remove_shared
        if len(pooling.shares) == 1 or massed:
            some = read_patterns(trials, _thinned(used), view)
            turned = np.ascontiguousarray((some - some.mean(0)).transpose(1, 2, 0))
            signal, variances = features(recipe, turned), np.ones(len(some))
        else:
            variances = np.bincount(pooling.groups[used], pooling.weights[used] ** 2)
        signal = signal.reshape(*signal.shape[:2], -1)
        rows = _thinned(np.flatnonzero(variances))
        if not recipe.whitens_samples:
            # Neighbouring samples tell much the same of the channels.
            signal = signal[:, :: max(1, signal.shape[1] * len(rows) // _VALUES_FOR_EACH_CHANNEL)]
        noise = np.ascontiguousarray(signal).take(rows, axis=2)
        noise *= (variances[rows] ** -0.5).astype(np.float32)
        if not recipe.whitens_samples:
            return cls(recipe, channel_covariance(noise))
        emphasis = np.ones(recipe.patches.width) if recipe.emphasis is None else recipe.emphasis
        return cls(recipe, waveform=WaveformWhitener(noise, recipe.patches.rate, emphasis))

    def weighted(self, signal: np.ndarray) -> Iterator[Weighted]:
        """The `features`, site by site. Each site is whitened alone, so that maps stay local."""
        sites, width = _sites(self._recipe), self._recipe.patches.width
        if self._waveform:
            white = self._waveform(signal.reshape(*signal.shape[:2], -1))
            white = white.reshape(len(white), -1, *signal.shape[2:])
            yield Weighted(white, sites, white.shape[1], 1 / self._waveform.power)
            return
        if self._covariance is None:
            yield Weighted(signal, sites, width, 1)
            return
        whitener = channel_whitener if self._recipe.whiten else whitening
        for channels in sites:
            covariance = self._covariance[np.ix_(channels, channels)]
            local = signal if len(channels) == len(signal) else signal[channels]
            local = (whitener(covariance) @ local.reshape(len(local), -1)).reshape(local.shape)
            gain = 1 / (np.diag(covariance).max() or 1)
            yield Weighted(local, [np.arange(len(channels))], width, gain)


def features(recipe: Recipe, signal: np.ndarray) -> np.ndarray:
    """The signal (channel, time, ...) itself, or its cosines' amplitudes if they are whitened."""
    if not recipe.whitens_samples:
        return signal
    amplitudes = cosine_amplitudes(signal.reshape(*signal.shape[:2], -1), recipe.patches.rate)
    return amplitudes.reshape(len(signal), -1, *signal.shape[2:])


def residual_covariance(trials: xr.Dataset, words: tuple[str, ...], view: View) -> xr.Dataset:
    """How channels covary in what is left of the trials after their words' averages."""
    view, codes = view.own(trials), word_codes(trials, words)
    means, counts = group_means(trials, codes, len(words), view)
    rows = np.flatnonzero((codes >= 0) & (counts[codes] > 1))
    if not len(rows):
        raise InputError("no word repeats, so the noise cannot be estimated. Use another metric.")
    batches = np.array_split(rows, min(len(rows), 1 + 4 * len(rows) * view.size // PIECE_BYTES))
    residuals = (read_patterns(trials, batch, view) - means[codes[batch]] for batch in batches)
    covariance = shrunk_covariance(residuals, len(rows) - int((counts > 1).sum()))
    return xr.Dataset({"covariance": (("channel", "other_channel"), covariance)})


def _sites(recipe: Recipe) -> list[np.ndarray]:
    positions, radius = recipe.patches.positions, recipe.patches.radius
    if positions is None or len(positions) == 1:
        return [np.arange(len(recipe.view.channels))]
    if recipe.patches.links is not None:
        return neighbourhoods(recipe.patches.links, len(positions))
    if radius is None:
        return [np.flatnonzero(row) for row in adjacency(recipe.view.channels, positions)]
    return [np.flatnonzero(np.linalg.norm(positions - own, axis=1) <= radius) for own in positions]


def _thinned(rows: np.ndarray) -> np.ndarray:
    return rows[:: math.ceil(len(rows) / MOST_ROWS)]
