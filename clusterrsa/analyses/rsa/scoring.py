"""The models' similarities, each subject's scores against them, and the noise ceiling.

A subject's geometry has `values(time, channel, repeat, kept_pair)` in the comparator's form,
perhaps the raw `similarity` too, and `kept(pair)`, which marks the pairs that the subject has.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import xarray as xr

from clusterrsa.analyses.materials import Model
from clusterrsa.analyses.rsa import scoring_costs
from clusterrsa.analyses.rsa.scope import MAP, Scope, Subjects
from clusterrsa.analyses.rsa.sites import alike_sites, recorded_sites
from clusterrsa.kernels import draws, group, regression
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.comparison import Comparison, in_batches, in_form, standardised
from clusterrsa.kernels.mixture import CELLS, Cells
from clusterrsa.kernels.relabelling import Chance, filled, word_count
from clusterrsa.kernels.user_functions import relabelled_scores
from clusterrsa.labelled.models import word_similarity
from clusterrsa.labelled.montages import widened
from clusterrsa.stage import Stage

# Scores that are equal in theory differ by this much in single precision, and count as ties.
TIE = 1e-6


def model_stage(name: str, model: Model, words: Sequence[str]) -> Stage:
    cost = scoring_costs.model_pairs(model, len(words))
    return Stage(
        f"{name}: {model.label}",
        model_pairs,
        {"model": model.stage},
        {"label": model.label, "words": tuple(words)},
        memory=cost.memory,
        seconds=cost.seconds,
        disk=cost.disk,
    )


def scores_stage(scope: Scope) -> Stage:
    span = scoring_costs.scores_span(scope)
    return scope.across_subjects(
        "scores", scores, {}, with_models=True, with_mixture=True, span=span
    )


def ceiling_stage(scope: Scope, raw: bool) -> Stage:
    parameters = {"raw": raw, "identical": scope.recipe.metric.identical}
    span = scoring_costs.ceiling_span(scope)
    return scope.across_subjects("noise ceiling", ceiling, parameters, with_models=False, span=span)


def model_pairs(model: xr.Dataset, label: str, words: Sequence[str]) -> xr.Dataset:
    """`closeness(pair)`: a model's similarities less `identical`, that of a word to itself."""
    matrix = word_similarity(model, label, words)
    identical = float(np.nanmax(matrix))
    upper = ~np.tri(len(words), dtype=bool)
    closeness = matrix[upper]
    closeness -= identical
    return xr.Dataset({"closeness": ("pair", closeness)}, attrs={"identical": identical})


def model_values(model: xr.Dataset, comparator: Comparator) -> np.ndarray:
    """The pairs of `model_pairs` as `Comparison` takes them. A user's function sees them raw."""
    closeness = model["closeness"].values
    if comparator.form == "values":
        return closeness + model.attrs["identical"]
    return closeness


def compared(
    comparator: Comparator,
    models: Sequence[xr.Dataset],
    covariates: Sequence[xr.Dataset],
    kept: np.ndarray,
) -> Comparison:
    """The comparison with these `model_pairs`, over the kept pairs."""

    def stacked(side: Sequence[xr.Dataset]) -> np.ndarray:
        rows = np.empty((len(side), np.count_nonzero(kept)))
        for row, model in zip(rows, side, strict=True):
            values = model_values(model, comparator)
            row[:] = values if len(row) == len(values) else values[kept]
        return rows

    return Comparison(comparator, stacked(models), stacked(covariates), kept)


def each_subject(
    geometries: Iterable[xr.Dataset],
    comparator: Comparator,
    models: Sequence[xr.Dataset],
    covariates: Sequence[xr.Dataset],
) -> Iterator[tuple[xr.Dataset, np.ndarray, Comparison]]:
    """Each subject's geometry, kept pairs and comparison.

    Consecutive subjects with the same pairs share one `Comparison`, so the models are ranked once.
    """
    previous = None
    for geometry in geometries:
        kept = geometry.variables["kept"].values
        if previous is None or not np.array_equal(kept, previous):
            comparison = compared(comparator, models, covariates, kept)
        previous = kept
        yield geometry, kept, comparison


def rows_of(geometry: xr.Dataset, name: str = "values") -> np.ndarray:
    """A geometry as (row, kept pair), with one row for each time, channel and repeat."""
    values = geometry.variables[name].values
    return values.reshape(-1, values.shape[-1])


def on_map(rows: np.ndarray, geometry: xr.Dataset, fill: float = np.nan) -> np.ndarray:
    """Results (row, ...) for `rows_of`, as (time, channel, ...) with the repeats averaged.

    A channel that the subject lacks has the value `fill`.
    """
    times, channels, repeats = geometry.variables["values"].shape[:3]
    gridded = rows.reshape(times, channels, repeats, *rows.shape[1:])
    averaged = gridded[:, :, 0] if repeats == 1 else gridded.mean(2)
    return widened(averaged, recorded_sites(geometry), 1, fill)


def held_out(
    mixture: xr.Dataset, subject: int, geometry: xr.Dataset, comparison: Comparison
) -> np.ndarray:
    """The fitted mixture's predictions of one subject's `rows_of`, centred and of length 1."""
    weights = mixture["weights"].values[subject][:, :, recorded_sites(geometry)]
    by_row = np.repeat(weights, geometry.sizes["repeat"], 2).reshape(CELLS, -1, weights.shape[3])
    cells = Cells(geometry.variables["kept"].values, comparison.model_directions)
    return standardised(cells.predictions(by_row))


def scores(
    geometry: Subjects,
    models: list[xr.Dataset],
    covariates: list[xr.Dataset],
    comparator: Comparator,
    span: range,
    mixture: xr.Dataset | None = None,
) -> xr.Dataset:
    """`score(subject, time, channel, model)` and `n_pairs(subject)`.

    A comparator that is not centred adds `offset`, the mean score over relabellings of the words.
    A correlation with several models adds `semipartial`, `multiple_r` and `multiple_r_chance`.
    """
    found: dict[str, list] = defaultdict(list)
    joint = None
    subjects = each_subject(geometry.values(), comparator, models, covariates)
    for subject, (own, kept, comparison) in zip(geometry, subjects, strict=True):
        rows = rows_of(own)
        statistics = {"score": comparison.scores(rows)}
        if comparator.form == "distances":
            statistics["offset"] = comparison.chance(rows)
        if comparator.function:
            statistics["offset"] = _sampled_chance(rows, kept, models, comparator, subject)
        if comparator.is_correlation and len(models) > 1:
            if joint is None or joint.comparison is not comparison:
                joint = _JointRegression(comparison, kept)
            statistics |= joint.statistics(statistics["score"], rows)
        if mixture is not None:
            predictions = held_out(mixture, len(found["n_pairs"]), own, comparison)
            mixed = _mixed_scores(comparison.directions(rows), predictions, statistics["score"])
            statistics["score"] = np.column_stack([statistics["score"], mixed])
            blank = np.full(len(rows), np.nan)
            statistics["semipartial"] = np.column_stack([statistics["semipartial"], blank])
        found["n_pairs"].append(kept.sum())
        for name, values in statistics.items():
            found[name].append(on_map(values, own))
    dims = ("subject", *MAP, "model")
    stacked = {name: np.array(values) for name, values in found.items()}
    return xr.Dataset({name: (dims[: values.ndim], values) for name, values in stacked.items()})


def _mixed_scores(rows: np.ndarray, predictions: np.ndarray, singles: np.ndarray) -> np.ndarray:
    """The mixture's score of each row. Where it is one model, it must tie with that one."""
    mixed = (rows * predictions).sum(1, dtype=float)
    mixed[~(predictions.any(1) & rows.any(1))] = np.nan
    tied_rows, tied_models = np.nonzero(np.abs(singles - mixed[:, None]) < TIE)
    mixed[tied_rows] = singles[tied_rows, tied_models]
    return mixed


def _sampled_chance(
    rows: np.ndarray,
    kept: np.ndarray,
    models: Sequence[xr.Dataset],
    comparator: Comparator,
    subject: str,
) -> np.ndarray:
    """The mean score (row, model) of a user's comparator over some relabellings of the words.

    Each subject has their own draws, so that the error of this mean averages out in the group.
    """
    assert comparator.function
    numbers = range(scoring_costs.CHANCE_DRAWS)
    orders = draws.permutations(0, f"chance of {subject}", numbers, word_count(len(kept)))
    means = []
    for model in models:
        values = model_values(model, comparator)
        means.append(group.mean(relabelled_scores(comparator.function, rows, kept, values, orders)))
    return np.column_stack(means)


class _JointRegression:
    """Multiple regression of neural similarities on all the models that are defined."""

    def __init__(self, comparison: Comparison, kept: np.ndarray) -> None:
        self.comparison = comparison
        self._kept = kept
        self._defined = np.isfinite(np.diag(comparison.among))
        if self._defined.any():
            among = comparison.among[np.ix_(self._defined, self._defined)]
            self._to_semipartial = regression.semipartial(np.eye(len(among)), among)
            self._whitener = regression.whitener(among)
            self._chance = Chance(filled(comparison.span, kept))

    def statistics(self, scores: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
        """From the rows (row, kept pair) and their scores (row, model)."""
        semipartial = np.full_like(scores, np.nan)
        multiple_r = chance = np.full(len(scores), np.nan)
        if self._defined.any():
            defined = scores[:, self._defined]
            semipartial[:, self._defined] = defined @ self._to_semipartial
            multiple_r = regression.multiple_r(defined, self._whitener)
            chance = np.concatenate([self._chance_of(some) for some in in_batches(rows)])
        return {"semipartial": semipartial, "multiple_r": multiple_r, "multiple_r_chance": chance}

    def _chance_of(self, rows: np.ndarray) -> np.ndarray:
        if len(self.comparison.covariates) or self.comparison.comparator.statistic == "whitened":
            rows = self.comparison.directions(rows)
        return self._chance.length(filled(rows, self._kept))


def ceiling(
    geometry: Subjects,
    covariates: list[xr.Dataset],
    comparator: Comparator,
    raw: bool,
    identical: float,
    span: range,
) -> xr.Dataset:
    """`noise_ceiling(time, channel, bound)`: subjects' mean score with the group as their model.

    The upper bound takes the mean of all subjects, and the lower bound that of the other subjects.
    """
    parts = [_bounds(own, covariates, comparator, raw, identical) for own in alike_sites(geometry)]
    return xr.Dataset({"noise_ceiling": ((*MAP, "bound"), np.fmax.reduce(parts))})


def _bounds(
    geometry: Subjects,
    covariates: list[xr.Dataset],
    comparator: Comparator,
    raw: bool,
    identical: float,
) -> np.ndarray:
    """The ceiling (time, channel, bound) of subjects who have the same sites."""
    total, holders = pooled(geometry, comparator, raw)
    origin = identical if raw else 0
    bounds = []
    previous = None
    for own, kept, comparison in each_subject(geometry.values(), comparator, [], covariates):
        rows = rows_of(own)
        sums = total if kept.all() else total.compress(kept, 1)
        counts = holders[kept]
        if comparison is not previous:
            everyone = in_form(comparator, sums / counts, origin)
        previous = comparison
        upper = comparison.paired(rows, everyone)

        others_sums = np.subtract(sums, _contribution(own, comparator, raw), dtype=np.float32)
        shared = counts > 1
        if shared.all():
            others = in_form(comparator, others_sums / (counts - 1), origin)
            lower = comparison.paired(rows, others)
        elif shared.sum() > 2:
            others = in_form(comparator, others_sums[:, shared] / (counts[shared] - 1), origin)
            on_shared = compared(comparator, [], covariates, kept & (holders > 1))
            lower = on_shared.paired(in_form(comparator, rows[:, shared]), others)
        else:
            lower = np.full(len(rows), np.nan)
        bounds.append(on_map(np.column_stack([lower, upper]), own))
    return group.mean(np.array(bounds))


def pooled(geometry: Subjects, comparator: Comparator, raw: bool) -> tuple[np.ndarray, np.ndarray]:
    """The sum over subjects (row, pair), and how many subjects have each pair."""
    total = holders = None
    for own in geometry.values():
        kept = own.variables["kept"].values
        rows = _contribution(own, comparator, raw)
        if total is None or holders is None:
            total = np.zeros((len(rows), len(kept)), np.float32)
            holders = np.zeros(len(kept), np.float32)
        total += filled(rows, kept)
        holders += kept
    assert total is not None and holders is not None
    return total, holders


def _contribution(geometry: xr.Dataset, comparator: Comparator, raw: bool) -> np.ndarray:
    """What a subject adds to the pool (row, kept pair)."""
    if raw:
        return rows_of(geometry, "similarity")
    rows = rows_of(geometry)
    pairs, kept_pairs = geometry.sizes["pair"], rows.shape[1]
    if comparator.form == "ranks" and kept_pairs < pairs:
        # Ranks among fewer pairs span less, and would give this subject less weight.
        return rows * np.float32(pairs / kept_pairs)
    return rows
