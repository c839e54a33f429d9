"""The response that all words share: to their onsets, their lasting, their spacing and the sound.

Where words follow each other closely, it differs from trial to trial with the timing of the
neighbours. Word vectors encode that timing, so it would pass for a response to meaning.

It is fitted to the signal's changes from sample to sample. Those are the same in every epoch that
holds the sample, whatever baselines the epochs have lost.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from clusterrsa.kernels.lagged import lagged_gram, lagged_products, predict
from clusterrsa.kernels.sums import add_outer, lay_out_changes
from clusterrsa.labelled.timeline import RESPONSE, Timeline

# With fewer samples for each coefficient, a fit would take the words' own responses with it.
_SAMPLES_PER_COEFFICIENT = 3
# Settles the coefficients that the timing leaves open, as when words come at a fixed pace.
_RIDGE = 1e-7
_BASELINE_ROWS = 1000
# The variance of a baseline's mean, over that which independent samples would give.
_FLAT_MEAN = 0.4


@dataclass(frozen=True)
class SharedResponse:
    """A fit for each block of the session. Apart, they keep the blocks' noise independent.

    Attributes
    ----------
    kernels
        (block, channel, predictor, lag), for the timeline's predictors. It is 0 in a block that
        was too short to fit.
    blocks
        (trial): the trial's block.
    epoch
        The samples of an epoch, counted from its word's onset.
    baseline
        The samples of an epoch whose mean the stored trials have lost, if any.
    """

    timeline: Timeline
    kernels: np.ndarray
    blocks: np.ndarray
    epoch: range
    baseline: range

    @classmethod
    def fit(
        cls,
        timeline: Timeline,
        pieces: Iterable[tuple[slice, np.ndarray]],
        blocks: np.ndarray,
        times: np.ndarray,
    ) -> Self:
        """From all the trials (trial, channel, time), in pieces, and their rising blocks."""
        first = round(times[0] * timeline.rate)
        epoch = range(first, first + len(times))
        kernels, examples = [], []
        fit = None
        for piece, eeg in pieces:
            rows = np.arange(piece.start, piece.start + len(eeg))
            step = max(1, len(blocks) * eeg.shape[1] // _BASELINE_ROWS)
            examples.append(eeg.reshape(-1, len(times))[::step].copy())
            for block in np.unique(blocks[rows]):
                members = np.flatnonzero(blocks == block)
                fit = fit or _Fit(_Stretch(timeline, members, epoch), eeg.shape[1])
                here = np.intersect1d(rows, members, assume_unique=True)
                fit.add(here, eeg[here[0] - piece.start : here[-1] + 1 - piece.start])
                if here[-1] == members[-1]:
                    kernels.append(fit.solve())
                    fit = None
        return cls(timeline, np.array(kernels), blocks, epoch, find_baseline(np.vstack(examples)))

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self | None:
        """None if the dataset holds no fit."""
        timeline = Timeline.from_dataset(dataset)
        if timeline is None or "kernels" not in dataset:
            return None
        return cls(
            timeline,
            dataset.variables["kernels"].values,
            dataset.variables["blocks"].values,
            range(*dataset.attrs["epoch"]),
            range(*dataset.attrs["baseline"]),
        )

    def to_dataset(self) -> xr.Dataset:
        dataset = self.timeline.to_dataset().assign(
            kernels=(("block", "channel", "predictor", "lag"), self.kernels),
            blocks=("trial", self.blocks),
        )
        return dataset.assign_attrs(
            epoch=[self.epoch.start, self.epoch.stop],
            baseline=[self.baseline.start, self.baseline.stop],
        )

    def predictions(
        self, rows: np.ndarray, channels: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each block: its `rows`, the response (channel, sample), and their epochs' starts."""
        for block in np.unique(self.blocks[rows]):
            members = rows[self.blocks[rows] == block]
            stretch = _Stretch(self.timeline, members, self.epoch)
            yield members, stretch.response(self.kernels[block, channels]), stretch.starts(members)


def find_baseline(epochs: np.ndarray) -> range:
    """The samples whose mean is about 0 in all the epochs (row, time), or an empty range.

    Files and arrays seldom say which baseline they have lost.
    """
    epochs = epochs.astype(float)
    running = np.cumsum(np.pad(epochs, ((0, 0), (1, 0))), axis=1)
    products = running.T @ running
    squares = np.diag(products)
    starts, stops = np.triu_indices(len(products), 1)
    squared_sums = squares[starts] + squares[stops] - 2 * products[starts, stops]
    variances = squared_sums / (stops - starts)
    flattest = variances.argmin()
    if variances[flattest] >= _FLAT_MEAN * np.median((epochs**2).sum(0)):
        return range(0)
    return range(int(starts[flattest]), int(stops[flattest]))


class _Stretch:
    """The part of the clock that some trials' epochs cover, and the lags before it."""

    def __init__(self, timeline: Timeline, rows: np.ndarray, epoch: range) -> None:
        first_lag, last_lag = (round(seconds * timeline.rate) for seconds in RESPONSE)
        self.lags = last_lag - first_lag + 1
        self._epoch_starts = timeline.trial_onsets + epoch.start
        self._start = self._epoch_starts[rows[0]] - self.lags
        stop = self._epoch_starts[rows[-1]] + len(epoch)
        self._predictors = timeline.predictors(self._start - first_lag, stop - first_lag)
        self.changes = np.diff(self._predictors, axis=1, prepend=np.float32(0))

    def starts(self, rows: np.ndarray) -> np.ndarray:
        return self._epoch_starts[rows] - self._start

    def products(self, changes: np.ndarray, count: int) -> np.ndarray:
        """X'y (channel, predictor, lag) of the first predictors' changes and the signal's."""
        # An onset changes twice, so it is quicker to take the difference afterwards.
        sparse = np.vstack([self._predictors[:1], self.changes[1:count]])
        products = lagged_products(sparse, changes, self.lags + 1)
        products[:, 0, :-1] -= products[:, 0, 1:]
        return products[:, :, :-1]

    def response(self, kernels: np.ndarray) -> np.ndarray:
        """(channel, sample), from kernels (channel, predictor, lag)."""
        # Sound starts and stops seldom. So each such step gets the running sum of its kernel, and
        # the level that this ends at is held for as long as the sound lasted.
        sparse, kernels = self._predictors.copy(), kernels.copy()
        sparse[1] = self.changes[1]
        kernels[:, 1] = np.cumsum(kernels[:, 1], axis=1)
        signal = predict(sparse, kernels)
        add_outer(signal, self.lags, kernels[:, 1, -1].copy(), self._predictors[1])
        return signal


class _Fit:
    """Least squares in one block, whose trials may come in several pieces."""

    def __init__(self, stretch: _Stretch, channels: int) -> None:
        samples = stretch.changes.shape[1]
        self._stretch = stretch
        self._signal = np.zeros((channels, samples), np.float32)
        self._observed = np.zeros(samples, bool)

    def add(self, rows: np.ndarray, eeg: np.ndarray) -> None:
        lay_out_changes(eeg, self._stretch.starts(rows), self._signal, self._observed)

    def solve(self) -> np.ndarray:
        """(channel, predictor, lag). A short block gets only the first predictors, or none."""
        from scipy.linalg import cho_factor, cho_solve

        lags, channels = self._stretch.lags, len(self._signal)
        kernels = np.zeros((channels, len(self._stretch.changes), lags), np.float32)
        predictors = self._stretch.changes[
            : self._observed.sum() // (_SAMPLES_PER_COEFFICIENT * lags)
        ]
        size = len(predictors) * lags
        if not size:
            return kernels
        gram = lagged_gram(predictors, self._observed, lags).reshape(size, size)
        scales = np.diag(gram).reshape(-1, lags).max(1)
        gram[np.diag_indices(size)] += _RIDGE * np.where(scales > 0, scales, 1).repeat(lags)
        products = self._stretch.products(self._signal, len(predictors)).reshape(channels, size)
        factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
        solution = cho_solve(factor, products.T, check_finite=False)
        kernels[:, : len(predictors)] = solution.T.reshape(channels, -1, lags)
        return kernels
