"""When an effect rises and peaks."""

import numpy as np
import xarray as xr

from clusterrsa.kernels import group
from clusterrsa.schema import Variable

_METHOD = "expanded percentile bootstraps over subjects"

VARIABLES = {
    "onset_time": Variable("Start of the first significant interval; only approximate", "s"),
    "peak_time": Variable("Time of the highest mean score, averaged over any channels", "s"),
    "peak_time_interval": Variable("Bootstrap interval of the peak time, over subjects", "s"),
    "rise_time": Variable("Time at which that mean last rises through half its peak", "s"),
    "rise_time_interval": Variable("Bootstrap interval of the rise time, over subjects", "s"),
}


def onsets(intervals: xr.Dataset, models: np.ndarray) -> np.ndarray:
    """The start of each model's first interval in an `interval_table`, or NaN."""
    starts, labels = intervals["interval_start"].values, intervals["interval_model"].values
    return np.array([min(starts[labels == model], default=np.nan) for model in models])


def latencies(score: xr.DataArray, weights: np.ndarray, alpha: float, tails: int) -> xr.Dataset:
    """Each model's peak and rise times, from scores (subject, model, [channel], time).

    `weights` (subject, resample) give the intervals, if there are any resamples. Under two tails
    the peak is that of the absolute mean.
    """
    times = score["time"].values
    courses = score.mean("channel").values if "channel" in score.dims else score.values
    subjects, models, _ = courses.shape
    estimates = np.full((2, models), np.nan)
    bounds = np.full((2, 2, models), np.nan)
    for model in np.flatnonzero(np.isfinite(courses).any((0, 2))):
        own = np.nan_to_num(courses[:, model])
        total = own.sum(0)
        if tails == 2:
            own = own * np.sign(total[np.abs(total).argmax()])
        estimates[:, model] = _seconds(group.peak_and_rise(own.sum(0, keepdims=True))[:, 0], times)
        if subjects > 1 and weights.size:
            resampled = group.bootstrap_latencies(own, weights)
            ends = group.percentile_interval(resampled, group.expanded_alpha(alpha, subjects))
            # The rise is interpolated, and could lie anywhere between its two samples.
            ends[:, 1] += [-0.5, 0.5]
            bounds[:, :, model] = _seconds(ends.T, times)
    variables: dict[str, tuple] = {}
    for name, estimate, interval in zip(("peak_time", "rise_time"), estimates, bounds, strict=True):
        variables[name] = "model", estimate
        if weights.size:
            variables[f"{name}_interval"] = ("bound", "model"), interval, {"method": _METHOD}
    return xr.Dataset(variables)


def _seconds(positions: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.interp(positions, np.arange(len(times)), times)
