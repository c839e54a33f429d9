"""The neural side: each subject's similarity of every pair of words."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa import costs
from clusterrsa.analyses.rsa.coverage import Coverage, cover
from clusterrsa.analyses.rsa.noise import Noise, features, residual_covariance
from clusterrsa.analyses.rsa.recipe import Recipe
from clusterrsa.analyses.speech import Pace, timeline_stage
from clusterrsa.errors import InputError, listing
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.comparison import form_dtype, in_form
from clusterrsa.kernels.cross_time import cross_time_similarities
from clusterrsa.kernels.drift import damp_drift
from clusterrsa.kernels.estimators import Pooling
from clusterrsa.kernels.products import centre_and_turn
from clusterrsa.kernels.similarity import FlatPattern, patch_similarities
from clusterrsa.kernels.sums import extremes
from clusterrsa.labelled.overlap import known_artefacts
from clusterrsa.labelled.shared_response import SharedResponse
from clusterrsa.labelled.timeline import Timeline
from clusterrsa.labelled.trials import View, group_sums, read_patterns
from clusterrsa.stage import Stage, each

GRID = ("time", "channel", "repeat")
# Patterns whose power is this small a part of the signal's are rounding error.
_FLAT = 1e-11


def geometry_stage(
    name: str, materials: Materials, pace: Pace, recipe: Recipe, comparator: Comparator, raw: bool
) -> Stage:
    """The stage of `geometry`, split by subject and time."""
    inputs = {"trials": materials.trials}
    if recipe.metric.whitened and not recipe.whiten:
        inputs["residuals"] = Stage(
            f"{name}: noise",
            residual_covariance,
            dict(inputs),
            {"words": recipe.words, "view": recipe.view},
            each(materials.subjects),
            **costs.residual_covariance(materials, recipe),
        )
    if recipe.remove_shared or recipe.remove_overlap:
        inputs["timing"] = timeline_stage(
            materials, pace, recipe.words, recipe.blocks, recipe.remove_shared
        )
    needs_trials = recipe.drawn or recipe.whiten or recipe.remove_drift
    if recipe.estimator != "crossblock" and not needs_trials:
        inputs["trials"] = materials.to_average(recipe.words, recipe.view)
    return Stage(
        f"{name}: similarities",
        geometry,
        inputs,
        {"recipe": recipe, "comparator": comparator, "raw": raw},
        {subject: {"subject": subject} for subject in materials.subjects},
        version=3,
        **costs.geometry(materials, pace, recipe, comparator, raw),
    )


def geometry(
    trials: xr.Dataset,
    recipe: Recipe,
    comparator: Comparator,
    raw: bool,
    subject: str,
    span: range,
    residuals: xr.Dataset | None = None,
    timing: xr.Dataset | None = None,
) -> xr.Dataset:
    """The kept pairs' `values` in the comparator's form and, if `raw`, their `similarity`.

    Both are (time, channel, repeat, kept_pair), and `kept` marks those pairs among all. See
    `sites` for a subject who lacks some of a searchlight's channels.
    """
    recorded, recipe = recipe.view.recorded(trials), recipe.own(trials)
    coverage = cover(trials, recipe, subject)
    session = _Session(trials, recipe, coverage, residuals, timing)
    shape = (len(span), *recipe.grid[1:], int(coverage.own.sum()))
    values = np.empty(shape, form_dtype(comparator, shape[-1]))
    similarity = np.empty(shape if raw else 0, np.float32)
    for repeat, pooling in enumerate(coverage.poolings):
        # A copy, so that the matrices that it caches are freed after its repeat.
        for site, times, pairs in session.similarities(replace(pooling), span):
            values[times, site, repeat] = in_form(comparator, pairs, recipe.metric.identical)
            if raw:
                similarity[times, site, repeat] = pairs
    dims = (*GRID, "kept_pair")
    variables = {"values": (dims, values), "kept": (("pair",), coverage.kept)}
    if raw:
        variables["similarity"] = dims, similarity
    if "channel" in recipe.patches.dims and not recorded.all():
        variables["recorded"] = ("site",), recorded
    return xr.Dataset(variables)


class _Session:
    """One subject's trials, with what all repeats share."""

    def __init__(
        self,
        trials: xr.Dataset,
        recipe: Recipe,
        coverage: Coverage,
        residuals: xr.Dataset | None,
        timing: xr.Dataset | None,
    ) -> None:
        self._recipe, self._coverage = recipe, coverage
        self._trials, self._rows = trials, np.arange(trials.sizes["trial"])
        self._shared = self._timeline = self._noise = None
        if timing is not None:
            self._shared = SharedResponse.from_dataset(timing)
            self._timeline = Timeline.from_dataset(timing) if recipe.remove_overlap else None
        if not recipe.whiten:
            covariance = None if residuals is None else residuals["covariance"].values
            self._noise = Noise(recipe, covariance=covariance)
        self._view = recipe.view
        if recipe.repeats > 1:
            self._read_once()

    def similarities(
        self, pooling: Pooling, span: range
    ) -> Iterator[tuple[int, slice, np.ndarray]]:
        """A site, some of the span's times, and their similarities (time, kept pair)."""
        recipe, own = self._recipe, self._coverage.own
        signal, floor = self._centred_sums(pooling)
        starts = np.array(recipe.patches.starts[span.start : span.stop])
        cells = recipe.patches.cells
        assert self._noise is not None
        artefacts, done = None, 0
        for local, sites, width, gain in self._noise.weighted(pooling.folded(signal)):
            if not done:
                # One site of a searchlight cannot speak for the others.
                whole = local if recipe.patches.sites == 1 else signal
                artefacts = known_artefacts(
                    self._timeline, pooling, recipe.metric, whole, own, recipe.remove_drift
                )
            estimate = pooling, recipe.metric, floor * gain
            if cells is None:
                batches = patch_similarities(local, starts, width, sites, *estimate)
            else:
                batches = cross_time_similarities(local, width, cells[:, span], *estimate)
            try:
                for site, times, pairs in batches:
                    if not own.all():
                        pairs = pairs.compress(own, 1)
                    if artefacts:
                        artefacts.remove(pairs)
                    yield done + site, times, pairs
            except FlatPattern as flat:
                site, patch, word = flat.args
                window = span[patch] if cells is None else patch
                raise self._flat_error(word, window, done + site) from None
            done += len(sites)

    def _read_once(self) -> None:
        """Keep the trials that the repeats draw from, as the analysis sees them."""
        drawn = np.any([pooling.groups >= 0 for pooling in self._coverage.poolings], 0)
        self._rows = np.flatnonzero(drawn)
        eeg = read_patterns(self._trials, self._rows, self._view, self._shared)
        channels = {"channel": np.array(self._view.channels, object)}
        self._trials = xr.Dataset({"eeg": (("trial", "channel", "time"), eeg)}, channels)
        self._view, self._shared = View(self._view.channels, range(eeg.shape[2])), None

    def _centred_sums(self, pooling: Pooling) -> tuple[np.ndarray, float]:
        """The `features` (channel, time, block, word), and the power under which they are flat."""
        groups, weights = pooling.groups[self._rows], pooling.weights[self._rows]
        shape = pooling.shares.shape
        sums = group_sums(
            self._trials, groups, weights, pooling.shares.size, self._view, True, self._shared
        )
        sums = sums.reshape(len(sums), *shape, -1)
        floor = _FLAT * _power_unless_flat(sums, self._coverage.words)
        signal = features(self._recipe, centre_and_turn(sums, pooling.shares))
        if self._recipe.remove_drift:
            signal = damp_drift(signal, pooling.places)
        if self._noise is None:
            held = replace(pooling, groups=groups, weights=weights)
            self._noise = Noise.estimate(self._recipe, self._trials, self._view, signal, held)
        return signal, floor

    def _flat_error(self, word: int, patch: int, site: int) -> InputError:
        recipe, place = self._recipe, ""
        if recipe.grid[0] > 1:
            place += f" at {recipe.patches.times[patch]:g} s"
        if recipe.patches.sites > 1:
            place += f" around {recipe.view.channels[site]}"
        return InputError(
            f"the pattern of {self._coverage.words[word]!r} is flat{place} once the mean over "
            "words is removed, so its similarity is undefined. Look for zeroed or copied data, or "
            "leave that part out with `window`, `channels` or `exclude`."
        )


def _power_unless_flat(sums: np.ndarray, words: list[str]) -> float:
    """The rough power of sums (channel, block, word, time). A constant average is refused."""
    # One channel nearly always shows that every word varies, and spares a pass over the rest.
    lowest, highest = extremes(sums[:1].sum(1))
    if (highest == lowest).any():
        lowest, highest = extremes(sums.sum(1))
    flat = highest == lowest
    if len(sums) * sums.shape[3] > 2 and flat.any():
        raise InputError(
            f"the response to {listing(np.array(words)[flat])} is flat: it has one value at every "
            "channel and time. Reject those trials, or list the words in `exclude`."
        )
    return float(np.median(np.maximum(highest, -lowest))) ** 2 / 10
