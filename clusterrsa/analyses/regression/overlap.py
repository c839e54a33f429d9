"""One subject's regression where responses overlap, with a lag for each sample of an epoch."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from clusterrsa.analyses.regression.slow import Epochs
from clusterrsa.kernels.deconvolution import deconvolve, impulse_trains, remove_means, residuals
from clusterrsa.labelled.continuous import epoch_samples, fitted_signal, stretches
from clusterrsa.labelled.trials import View

# A fit that drift cannot move has a constant for each stretch of so many epochs' length.
_STEADY_EPOCHS = 4


class Overlapping(NamedTuple):
    """The trials of these `events` in the signal. `baseline` is the study's."""

    continuous: xr.Dataset
    events: np.ndarray
    view: View
    baseline: range | None

    def fit(
        self,
        matrix: np.ndarray,
        with_residuals: bool,
        further: np.ndarray | None = None,
        steady: bool = False,
    ) -> tuple[np.ndarray, Epochs | None]:
        """Coefficients (column, channel, time) of a design that starts with the intercept.

        They are NaN, and there are no residuals, if they cannot be told apart. The words that are
        not analysed share one response. `further` (predictor, sample) are fitted too.
        """
        continuous = self.continuous
        signal, clean, levelled = fitted_signal(continuous, self.view.channels)
        lags, firsts = continuous.sizes["time"], epoch_samples(continuous, self.events)
        if steady:
            levelled = _cut(stretches(clean), _STEADY_EPOCHS * lags)
            remove_means(signal, levelled)
        analysed = np.isin(continuous["word_event"].values, self.events)
        others = continuous["word_sample"].values[~analysed]
        # Centred predictors are far from the intercept, which keeps the equations well conditioned.
        means = np.append(0, matrix[:, 1:].mean(0))
        parts = [] if further is None else [further]
        parts.append(impulse_trains(others, np.ones((len(others), 1)), len(clean)))
        parts.append(impulse_trains(firsts, matrix - means, len(clean)))
        trains = np.vstack(parts)
        del parts

        kernels, estimable = deconvolve(trains, signal, clean, lags, levelled)
        intercept = len(trains) - len(means)
        coefficients = self._as_viewed(kernels[:, intercept:].swapaxes(0, 1))
        coefficients[0] -= np.tensordot(means, coefficients, 1)
        if not estimable[intercept + 1 :].all():
            return np.full_like(coefficients, np.nan), None
        if not with_residuals:
            return coefficients, None
        left = residuals(trains, signal, clean, kernels, levelled)
        windows = sliding_window_view(left, lags, axis=1).swapaxes(0, 1)
        return coefficients, lambda rows: self._as_viewed(windows[firsts[rows]])

    def _as_viewed(self, responses: np.ndarray) -> np.ndarray:
        """New responses (..., time) with the view's baseline and window."""
        baseline = self.baseline if self.view.baseline is True else self.view.baseline
        window = responses[..., self.view.samples]
        if isinstance(baseline, range):
            window -= responses[..., baseline].mean(-1, keepdims=True)
        return window


def _cut(parts: np.ndarray, length: int) -> np.ndarray:
    """Stretches (stretch, 2), each cut evenly into pieces of about this length."""
    pieces = []
    for first, stop in parts:
        edges = np.linspace(first, stop, max(1, round((stop - first) / length)) + 1).astype(int)
        pieces.append(np.column_stack([edges[:-1], edges[1:]]))
    return np.vstack(pieces)
