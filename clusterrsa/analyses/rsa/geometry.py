"""The neural side: each subject's similarity of every pair of words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa.recipe import FEWEST_WORDS, Recipe
from clusterrsa.analyses.rsa.scope import PASS, PRODUCT, RANK
from clusterrsa.errors import InputError, listing
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.comparison import form_dtype, in_form
from clusterrsa.kernels.covariance import shrunk_covariance, whitening
from clusterrsa.kernels.draws import generator
from clusterrsa.kernels.estimators import Pooling, pool_trials
from clusterrsa.kernels.products import CACHED_VALUES, centre_and_turn
from clusterrsa.kernels.similarity import FlatPattern, patch_similarities
from clusterrsa.kernels.sums import extremes
from clusterrsa.labelled.channels import adjacency
from clusterrsa.labelled.trials import (
    PIECE_BYTES,
    READING_MEMORY,
    View,
    group_means,
    group_sums,
    read_patterns,
    trial_weights,
    word_codes,
)
from clusterrsa.stage import Span, Stage, each

GRID = ("time", "channel", "repeat")
# Patterns whose power is this small a part of the signal's are rounding error.
_FLAT = 1e-11


@dataclass(frozen=True)
class Coverage:
    """One subject's words, and their pairs that have an estimate in every repeat.

    `own` marks pairs among the pairs of the subject's words, and `kept` among all pairs.
    """

    words: list[str]
    poolings: list[Pooling]
    own: np.ndarray
    kept: np.ndarray


def geometry_stage(
    name: str, materials: Materials, recipe: Recipe, comparator: Comparator, raw: bool
) -> Stage:
    """The stage of `geometry`, split by subject and time."""
    inputs, channels = {"trials": materials.trials}, len(materials.channels)
    words, epoch = len(recipe.words), channels * len(materials.times)
    reading = PASS * materials.trial_count * epoch
    if recipe.metric.whitened:
        inputs["noise"] = Stage(
            f"{name}: noise",
            noise_covariance,
            dict(inputs),
            {"words": recipe.words, "view": recipe.view},
            each(materials.subjects),
            memory=2 * READING_MEMORY + 12 * words * epoch + 800 * channels**2,
            seconds=10 * reading,
        )
    if recipe.estimator != "crossblock" and recipe.drawn is None:
        inputs["trials"] = materials.to_average(recipe.words, recipe.view)
    form_size = np.dtype(form_dtype(comparator, recipe.pairs)).itemsize
    stored = (form_size + 4 * raw) * recipe.per_time
    features = recipe.patches.width * len(recipe.view.channels) / min(4, recipe.patches.sites)
    seconds = (RANK + PRODUCT * features * recipe.blocks) * recipe.per_time
    repeated = materials.trial_count * (4 * epoch + 40 * recipe.repeats) * (recipe.repeats > 1)
    sums, squares = 16 * recipe.blocks * words * epoch, (200 + 18 * recipe.repeats) * recipe.pairs
    by_channel = recipe.patches.sites * 8 * max(words**2, CACHED_VALUES) * (recipe.blocks > 1)
    return Stage(
        f"{name}: similarities",
        geometry,
        inputs,
        {"recipe": recipe, "comparator": comparator, "raw": raw},
        {subject: {"subject": subject} for subject in materials.subjects},
        Span("time", recipe.grid[0], stored, seconds),
        memory=READING_MEMORY + repeated + sums + squares + by_channel,
        seconds=reading * (1 + recipe.repeats / 5),
        disk=stored * recipe.grid[0] * len(materials.subjects),
    )


def cover(trials: xr.Dataset, recipe: Recipe, subject: str) -> Coverage:
    """Pool a subject's trials, from their coordinates alone."""
    coverage = _coverage(word_codes(trials, recipe.words), trial_weights(trials), recipe, subject)
    if (pairs := coverage.own.sum()) < FEWEST_WORDS:
        fewer = " Raise equal_counts, or lower repeats." if recipe.drawn else ""
        raise InputError(
            f"too few pairs of words ({pairs}) can be compared between blocks of the session. "
            "The trials are very few, or ordered by word. If their order is not their order in "
            f'time, add an onset column; otherwise lower blocks or set estimator = "plain".{fewer}'
        )
    return coverage


def count_pair_sets(materials: Materials, recipe: Recipe) -> int:
    """The most different sets of kept pairs that the subjects can have."""
    if recipe.estimator != "crossblock":
        return len({(row > 0).tobytes() for row in materials.counts[list(recipe.words)].to_numpy()})
    if recipe.repeats > 1:
        return len(materials.subjects)
    words, sets = pd.Index(recipe.words), set()
    for subject in materials.subjects:
        codes = words.get_indexer(materials.trial_table(subject)["word"])
        sets.add(np.packbits(_coverage(codes, np.ones(len(codes)), recipe, subject).kept).tobytes())
    return len(sets)


def _coverage(codes: np.ndarray, sizes: np.ndarray, recipe: Recipe, subject: str) -> Coverage:
    present = np.bincount(codes + 1, minlength=len(recipe.words) + 1)[1:] > 0
    codes, count = np.where(codes < 0, -1, np.cumsum(present)[codes] - 1), int(present.sum())
    poolings = [
        pool_trials(recipe.estimator, drawn, sizes, count, recipe.blocks, recipe.metric.distance)
        for drawn in _draws(codes, recipe, subject)
    ]
    usable = np.logical_and.reduce([pooling.usable(recipe.metric.distance) for pooling in poolings])
    upper = ~np.tri(len(present), dtype=bool)
    own, kept = usable[upper[:count, :count]], np.outer(present, present)[upper]
    kept[kept] = own
    words = [word for word, there in zip(recipe.words, present, strict=True) if there]
    return Coverage(words, poolings, own, kept)


def noise_covariance(trials: xr.Dataset, words: tuple[str, ...], view: View) -> xr.Dataset:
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


def geometry(
    trials: xr.Dataset,
    recipe: Recipe,
    comparator: Comparator,
    raw: bool,
    subject: str,
    span: range,
    noise: xr.Dataset | None = None,
) -> xr.Dataset:
    """The kept pairs' `values` in the comparator's form and, if `raw`, their `similarity`."""
    coverage = cover(trials, recipe, subject)
    shape = (len(span), *recipe.grid[1:], int(coverage.own.sum()))
    values = np.empty(shape, form_dtype(comparator, shape[-1]))
    similarity = np.empty(shape if raw else 0, np.float32)
    if recipe.repeats > 1:
        trials, coverage = _in_memory(trials, coverage)
    covariance = None if noise is None else noise["covariance"].values
    whole = coverage.own.all()
    for repeat, pooling in enumerate(coverage.poolings):
        # A copy, so that what it works out is freed after its repeat.
        batches = _similarities(trials, recipe, replace(pooling), coverage.words, covariance, span)
        for site, times, pairs in batches:
            pairs = pairs if whole else pairs.compress(coverage.own, 1)
            values[times, site, repeat] = in_form(comparator, pairs, recipe.metric.identical)
            if raw:
                similarity[times, site, repeat] = pairs
    dims = (*GRID, "kept_pair")
    variables = {"values": (dims, values), "kept": (("pair",), coverage.kept)}
    return xr.Dataset(variables | ({"similarity": (dims, similarity)} if raw else {}))


def _draws(codes: np.ndarray, recipe: Recipe, subject: str) -> Iterator[np.ndarray]:
    if recipe.drawn is None:
        yield codes
        return
    for repeat in range(recipe.repeats):
        luck = generator(recipe.seed, f"equal counts of {subject}", repeat).random(len(codes))
        order = np.argsort(codes + luck)
        turn = np.empty(len(codes), int)
        turn[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
        yield np.where(turn < recipe.drawn, codes, -1)


def _in_memory(trials: xr.Dataset, coverage: Coverage) -> tuple[xr.Dataset, Coverage]:
    """Read once the trials that the repeats draw from."""
    rows = np.flatnonzero(np.any([pooling.groups >= 0 for pooling in coverage.poolings], 0))
    everything = View(tuple(trials["channel"].values), range(trials.sizes["time"]))
    eeg = trials["eeg"].dims, read_patterns(trials, rows, everything)
    poolings = [
        replace(p, groups=p.groups[rows], weights=p.weights[rows]) for p in coverage.poolings
    ]
    return trials.drop_vars("eeg").isel(trial=rows).assign(eeg=eeg), replace(
        coverage, poolings=poolings
    )


def _similarities(
    trials: xr.Dataset,
    recipe: Recipe,
    pooling: Pooling,
    words: list[str],
    covariance: np.ndarray | None,
    span: range,
) -> Iterator[tuple[int, slice, np.ndarray]]:
    patches, shares = recipe.patches, pooling.shares
    sums = group_sums(
        trials, pooling.groups, pooling.weights, shares.size, recipe.view, channel_first=True
    )
    sums = sums.reshape(len(sums), *shares.shape, -1)
    floor = _FLAT * _power_unless_flat(sums, words)
    starts = np.array(patches.starts[span.start : span.stop])
    signal = centre_and_turn(sums, shares)
    done = 0
    for local, sites, scale in _whitened(pooling.folded(signal), _sites(recipe), covariance):
        try:
            for site, times, pairs in patch_similarities(
                local,
                starts,
                patches.width,
                sites,
                pooling,
                recipe.metric,
                floor * scale,
            ):
                yield done + site, times, pairs
        except FlatPattern as flat:
            site, patch, word = flat.args
            raise _flat_error(recipe, words[word], span[patch], done + site) from None
        done += len(sites)


def _whitened(
    signal: np.ndarray, sites: list[np.ndarray], covariance: np.ndarray | None
) -> Iterator[tuple[np.ndarray, list[np.ndarray], float]]:
    """Signals, their sites and their change in power. Each site is whitened by itself."""
    if covariance is None:
        yield signal, sites, 1
        return
    for channels in sites:
        local, own = signal[channels], covariance[np.ix_(channels, channels)]
        local = (whitening(own) @ local.reshape(len(local), -1)).reshape(local.shape)
        yield local, [np.arange(len(channels))], 1 / np.diag(own).max()


def _power_unless_flat(sums: np.ndarray, words: list[str]) -> float:
    averages = sums[:, 0] if sums.shape[1] == 1 else sums.sum(1)
    lowest, highest = extremes(averages)
    if averages.size > 2 * len(words) and (flat := highest == lowest).any():
        raise InputError(
            f"the response to {listing(np.array(words)[flat])} is flat: it has one value at every "
            "channel and time. Reject those trials, or list the words in `exclude`."
        )
    return float(np.median(np.maximum(highest, -lowest))) ** 2 / 10


def _sites(recipe: Recipe) -> list[np.ndarray]:
    positions, radius = recipe.patches.positions, recipe.patches.radius
    if positions is None or len(positions) == 1:
        return [np.arange(len(recipe.view.channels))]
    if radius is None:
        return [np.flatnonzero(row) for row in adjacency(recipe.view.channels, positions)]
    return [np.flatnonzero(np.linalg.norm(positions - own, axis=1) <= radius) for own in positions]


def _flat_error(recipe: Recipe, word: str, patch: int, site: int) -> InputError:
    place = f" at {recipe.patches.times[patch]:g} s" if recipe.grid[0] > 1 else ""
    place += f" around {recipe.view.channels[site]}" if recipe.patches.sites > 1 else ""
    return InputError(
        f"the pattern of {word!r} is flat{place} once the mean over words is removed, so its "
        "similarity is undefined. Look for zeroed or copied data, or leave that part out with "
        "`window`, `channels` or `exclude`."
    )
