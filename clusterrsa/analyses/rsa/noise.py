"""Weighting a subject's word averages by their noise."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa.recipe import Recipe
from clusterrsa.errors import InputError
from clusterrsa.kernels.covariance import shrunk_covariance, whitening
from clusterrsa.kernels.estimators import Pooling
from clusterrsa.kernels.whitening import WaveformWhitener, channel_covariance, channel_whitener
from clusterrsa.labelled.channels import adjacency
from clusterrsa.labelled.trials import PIECE_BYTES, View, group_means, read_patterns, word_codes

# The noise is estimated from at most this many rows, and from this many values of them.
MOST_ROWS = 2000
_VALUES_FOR_EACH_CHANNEL = 20_000


class Weighted(NamedTuple):
    """A signal (channel, time, fold, word), and its sites as arrays of channel numbers.

    Its patches are `width` long. Its power is roughly `gain` times that before the weighting.
    """

    signal: np.ndarray
    sites: list[np.ndarray]
    width: int
    gain: float


class Noise:
    """Whitens by noise rows (channel, time, row), by a covariance of channels, or not at all."""

    def __init__(
        self, recipe: Recipe, rows: np.ndarray | None = None, covariance: np.ndarray | None = None
    ) -> None:
        self._recipe, self._covariance = recipe, covariance
        self._waveform = None
        if rows is None:
            return
        step = max(1, rows[0].size // _VALUES_FOR_EACH_CHANNEL)
        self._covariance = channel_covariance(np.ascontiguousarray(rows[:, :: min(step, 8)]))
        if recipe.waveform and recipe.patches.width > 1:
            self._waveform = WaveformWhitener(rows, recipe.patches.rate, recipe.emphasis)

    def weighted(self, signal: np.ndarray) -> Iterator[Weighted]:
        """The signal for its sites in turn. Each is whitened alone, so that maps stay local."""
        sites, width = _sites(self._recipe), self._recipe.patches.width
        if self._covariance is None:
            yield Weighted(signal, sites, width, 1)
            return
        whitener = channel_whitener if self._recipe.whiten else whitening
        for channels in sites:
            covariance = self._covariance[np.ix_(channels, channels)]
            local = signal if len(channels) == len(signal) else signal[channels]
            if self._waveform:
                local = self._waveform(local.reshape(*local.shape[:2], -1))
                width = local.shape[1]
            else:
                local = whitener(covariance) @ local.reshape(len(local), -1)
            local = local.reshape(len(channels), -1, *signal.shape[2:])
            gain = 1 / (np.diag(covariance).max() or 1)
            yield Weighted(local, [np.arange(len(channels))], width, gain)


def noise_rows(trials: xr.Dataset, signal: np.ndarray, pooling: Pooling, view: View) -> np.ndarray:
    """Centred rows (channel, time, row), each with the noise of one trial.

    The sums (channel, time, block, word) serve where each holds few of its word's trials, and save
    reading the trials again.
    """
    used = np.flatnonzero(pooling.groups >= 0)
    if len(pooling.shares) == 1:
        rows = read_patterns(trials, used[:: -(-len(used) // MOST_ROWS)], view)
        return np.ascontiguousarray((rows - rows.mean(0)).transpose(1, 2, 0))
    variances = np.bincount(pooling.groups[used], pooling.weights[used] ** 2, pooling.shares.size)
    filled = np.flatnonzero(variances)
    filled = filled[:: -(-len(filled) // MOST_ROWS)]
    rows = signal.reshape(*signal.shape[:2], -1).take(filled, axis=2)
    rows *= (variances[filled] ** -0.5).astype(np.float32)
    return rows


def residual_covariance(trials: xr.Dataset, words: tuple[str, ...], view: View) -> xr.Dataset:
    """How channels covary in what is left of the trials after their words' averages."""
    codes = word_codes(trials, words)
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
    if radius is None:
        return [np.flatnonzero(row) for row in adjacency(recipe.view.channels, positions)]
    return [np.flatnonzero(np.linalg.norm(positions - own, axis=1) <= radius) for own in positions]
