"""A model as a band of predictors over time: an impulse at each word, or the sound itself.

Predictors lead by the first lag, so that the kernels' lags count from 0.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.single_trials import Lookup
from clusterrsa.analyses.word_groups import pooled_table
from clusterrsa.kernels.deconvolution import impulse_trains
from clusterrsa.labelled.continuous import timing_predictors, word_timing
from clusterrsa.labelled.models import trial_features
from clusterrsa.labelled.sound import on_run_clock


def word_features(
    tables: Mapping[str, xr.Dataset],
    model: xr.Dataset,
    rows: Mapping[str, np.ndarray],
    lookup: Lookup,
    components: int,
    centred: bool,
) -> xr.Dataset:
    """`features` (item, feature), and the `item` (trial) of each trial of `pooled_table`.

    Wider vectors become their leading principal components, which hold `variance_kept`.
    """
    table = pooled_table(tables, rows)
    features, items = trial_features(model, lookup.layer, table, lookup.per_token)
    features, counts = features.astype(float), np.bincount(items)
    mean, kept = np.average(features, 0, counts), 1.0
    reduced = features.shape[1] > components
    if centred or reduced:
        features -= mean
    if reduced:
        axes, kept = _principal_axes(features * np.sqrt(counts)[:, None], components)
        features = features @ axes
    variables = {"features": (("item", "feature"), features), "item": ("trial", items)}
    return xr.Dataset(variables, attrs={"variance_kept": kept, "reduced": reduced})


def _principal_axes(centred: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """Axes (feature, component), each with its largest weight positive, and their variance."""
    from scipy.linalg import eigh

    covariance, size = centred.T @ centred, centred.shape[1]
    variances, axes = eigh(covariance, subset_by_index=(size - count, size - 1))
    axes = axes[:, ::-1]
    signs = np.sign(axes[np.abs(axes).argmax(0), np.arange(count)])
    return axes * signs, float(variances.sum() / (covariance.trace() or 1))


def is_sound(band: xr.Dataset) -> bool:
    """Whether a band's dataset is an audio model, and not the output of `word_features`."""
    return "signal" in band


class Timeline(NamedTuple):
    """Where one subject's predictors lie in their continuous signal.

    Attributes
    ----------
    events
        All the subject's events.
    samples
        Where the impulse of each analysed trial lies.
    place
        Those trials among the study's.
    first_lag
        The kernels' first sample, counted from the start of an epoch.
    """

    continuous: xr.Dataset
    events: pd.DataFrame
    samples: np.ndarray
    place: slice
    first_lag: int

    def onsets(self) -> np.ndarray:
        """An impulse (1, sample) at every word, whether it is analysed or not."""
        samples = self.continuous["word_sample"].values + self.first_lag
        return impulse_trains(samples, np.ones((len(samples), 1)), self.continuous.sizes["sample"])

    def timing(self) -> np.ndarray:
        """The rhythm of speech (2, sample): 1 while a word lasts, and each onset's adaptation."""
        timing = word_timing(self.continuous, self.events)
        return timing_predictors(self.continuous, timing, self.first_lag)

    def heights(self, band: xr.Dataset) -> np.ndarray:
        """The features (trial, feature) of a word model."""
        return band["features"].values[band["item"].values[self.place]]

    def predictors(self, band: xr.Dataset) -> np.ndarray:
        """A band's predictors (feature, sample)."""
        length, rate = self.continuous.sizes["sample"], self.continuous.attrs["rate"]
        if not is_sound(band):
            return impulse_trains(self.samples, self.heights(band), length)
        lead = round(self.continuous["time"].values[self.first_lag] * rate)
        sound = np.zeros((band["signal"].shape[1], length))
        runs = (
            self.continuous[f"run_{name}"].values for name in ("label", "start", "first", "stop")
        )
        for label, start, first, stop in zip(*runs, strict=True):
            times = start + np.arange(stop - first) / rate
            sound[:, first + lead : stop + lead] = on_run_clock(
                band, self.events, label, times, rate
            ).T
        return sound
