"""The noise ceiling of a TRF: how well the other subjects' signal predicts a subject's."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.word_groups import pooled_table
from clusterrsa.kernels.group import mean
from clusterrsa.labelled.continuous import epoch_samples, fitted_signal
from clusterrsa.labelled.montages import alike_columns


def noise_ceiling(
    continuous: Mapping[str, xr.Dataset],
    tables: Mapping[str, xr.Dataset],
    rows: Mapping[str, np.ndarray],
    channels: tuple[str, ...],
    width: int,
    key: str,
) -> xr.Dataset:
    """`noise_ceiling` (bound, channel): the mean correlation of subjects with the group's signal.

    Samples are matched by the latest word, whose item is in the column `key`, and by the time
    since its onset. The lower bound leaves the subject out of the group. An epoch has `width`
    samples.
    """
    names, subjects = np.array(channels, object), np.array(list(rows), object)
    recorded = np.array([np.isin(names, tables[name]["channel"].values) for name in subjects])
    bounds = np.full((2, len(channels)), np.nan)
    for holders, some in alike_columns(recorded):
        own = {subject: rows[subject] for subject in subjects[holders]}
        if sum(len(trials) > 0 for trials in own.values()) > 1:
            bounds[:, some] = _bounds(continuous, tables, own, tuple(names[some]), width, key)
    return xr.Dataset({"noise_ceiling": (("bound", "channel"), bounds)})


def _bounds(
    continuous: Mapping[str, xr.Dataset],
    tables: Mapping[str, xr.Dataset],
    rows: Mapping[str, np.ndarray],
    channels: tuple[str, ...],
    width: int,
    key: str,
) -> np.ndarray:
    """The ceiling (bound, channel) of subjects who all have these channels."""
    table = pooled_table(tables, rows)
    stops = np.cumsum([len(own) for own in rows.values()])[:-1]
    events = np.split(table["event"].to_numpy(), stops)
    items, labels = pd.factorize(table[key])
    size = len(labels) * width

    def subjects() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for subject, own_events, own_items in zip(
            rows, events, np.split(items, stops), strict=True
        ):
            if len(own_events):
                yield _matched(continuous[subject], own_events, own_items, channels)

    totals = np.zeros((1 + len(channels), size), np.float32)
    for signal, moments in subjects():
        totals += _sums(signal, moments, size)
    bounds = []
    for signal, moments in subjects():
        others = totals - _sums(signal, moments, size)
        bounds.append([_correlations(signal, sums[:, moments]) for sums in (others, totals)])
    return mean(np.array(bounds))


def _matched(
    continuous: xr.Dataset, events: np.ndarray, items: np.ndarray, channels: tuple[str, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The standardised signal (channel, sample) after these trials, and each sample's moment."""
    signal, clean, _ = fitted_signal(continuous, channels)
    width, before = continuous.sizes["time"], int((continuous["time"].values < -1e-9).sum())
    firsts, words = epoch_samples(continuous, events), np.sort(continuous["word_sample"].values)
    following = np.append(words, len(clean))[np.searchsorted(words, firsts, "right")]
    lags = np.arange(before, width)
    samples = firsts[:, None] + lags
    own = (samples < following[:, None] + before) & clean[samples]
    signal = signal[:, samples[own]]
    if own.any():
        signal -= signal.mean(1, keepdims=True)
        signal /= np.where(signal.any(1), signal.std(1), 1)[:, None]
    return signal, (items[:, None] * width + lags)[own]


def _sums(signal: np.ndarray, moments: np.ndarray, size: int) -> np.ndarray:
    """(1 + channel, moment): how many samples each moment has, and each channel's sum of them."""
    sums = np.empty((1 + len(signal), size), np.float32)
    for total, weights in zip(sums, [None, *signal], strict=True):
        total[:] = np.bincount(moments, weights, size)
    return sums


def _correlations(signal: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Of each channel with the means that `_sums` give, at the samples that have one."""
    known = sums[0] > 0
    signal, means = signal[:, known], sums[1:, known] / sums[0, known]
    lengths = np.linalg.norm(signal, axis=1) * np.linalg.norm(means, axis=1)
    return np.einsum("cs,cs->c", signal, means) / np.where(lengths > 0, lengths, np.nan)
