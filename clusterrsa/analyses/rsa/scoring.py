"""The models' side, each subject's scores, and the noise ceiling."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import xarray as xr

from clusterrsa.analyses.materials import Model
from clusterrsa.analyses.rsa.scope import MAP, PASS, PRODUCT, RANK, Scope, Subjects
from clusterrsa.kernels import group, regression
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.comparison import Comparison, in_form
from clusterrsa.kernels.relabelling import Chance, filled
from clusterrsa.labelled.models import word_similarity
from clusterrsa.stage import Stage


def model_stage(name: str, model: Model, words: Sequence[str]) -> Stage:
    return Stage(
        f"{name}: {model.label}",
        model_pairs,
        {"block": model.stage},
        {"label": model.label, "words": tuple(words)},
        memory=model.memory + len(words) * (32 * len(words) + 40 * model.features),
        seconds=len(words) ** 2 * (RANK + PRODUCT * model.features),
        disk=4 * len(words) ** 2,
    )


def scores_stage(scope: Scope) -> Stage:
    recipe, models = scope.recipe, len(scope.models)
    each_value = 4 * RANK * models if scope.comparator.statistic == "concordance" else PASS
    outputs = 48 * recipe.per_time / recipe.pairs * models * (scope.subjects + 2)
    span = scope.over_time(24 * recipe.per_time + outputs, each_value * recipe.per_time)
    return scope.across_subjects("scores", scores, {}, with_models=True, span=span)


def ceiling_stage(scope: Scope, raw: bool) -> Stage:
    recipe = scope.recipe
    parameters = {"raw": raw, "identical": recipe.metric.identical}
    memory = 80 * recipe.per_time + 40 * scope.subjects * recipe.patches.sites
    span = scope.over_time(memory, RANK * recipe.per_time)
    return scope.across_subjects("noise ceiling", ceiling, parameters, with_models=False, span=span)


def model_pairs(block: xr.Dataset, label: str, words: Sequence[str]) -> xr.Dataset:
    """A model's similarity of each pair, counted from that of identical words."""
    matrix = word_similarity(block, label, words)
    identical = float(np.nanmax(matrix))
    pairs = matrix[~np.tri(len(words), dtype=bool)] - identical
    return xr.Dataset({"closeness": ("pair", pairs)}, attrs={"identical": identical})


def compared(
    comparator: Comparator,
    models: Sequence[xr.Dataset],
    covariates: Sequence[xr.Dataset],
    kept: np.ndarray,
) -> Comparison:
    """The comparison with these `model_pairs`, over the kept pairs."""
    sides = ([block["closeness"].values[kept] for block in side] for side in (models, covariates))
    return Comparison(comparator, *(np.reshape(side, (-1, kept.sum())) for side in sides))


def each_subject(
    blocks: Iterable[xr.Dataset],
    comparator: Comparator,
    models: Sequence[xr.Dataset],
    covariates: Sequence[xr.Dataset],
) -> Iterator[tuple[xr.Dataset, np.ndarray, Comparison]]:
    """Each subject's geometry and kept pairs, with the comparison over those pairs."""
    last = None
    for block in blocks:
        kept = block.variables["kept"].values
        if last is None or not np.array_equal(kept, last):
            comparison, last = compared(comparator, models, covariates, kept), kept
        yield block, kept, comparison


def rows_of(block: xr.Dataset, name: str = "values") -> np.ndarray:
    """A geometry's lists of pairs, one row for each time, channel and repeat."""
    values = block.variables[name].values
    return values.reshape(-1, values.shape[-1])


def on_map(rows: np.ndarray, block: xr.Dataset) -> np.ndarray:
    """Results for `rows_of`, as (time, channel, ...) with the repeats averaged."""
    gridded = rows.reshape(*block.variables["values"].shape[:3], *rows.shape[1:])
    return gridded[:, :, 0] if gridded.shape[2] == 1 else gridded.mean(2)


def scores(
    geometry: Subjects,
    models: list[xr.Dataset],
    covariates: list[xr.Dataset],
    comparator: Comparator,
    span: range,
) -> xr.Dataset:
    """Each subject's scores, and what regression on all the models adds."""
    found: dict[str, list[np.ndarray]] = {"n_pairs": []}
    joint = None
    for block, kept, comparison in each_subject(geometry.values(), comparator, models, covariates):
        rows = rows_of(block)
        own = {"score": comparison.scores(rows)}
        if comparator.form == "distances":
            own["offset"] = comparison.chance(rows)
        if comparator.is_correlation and len(models) > 1:
            if joint is None or joint.comparison is not comparison:
                joint = _Regression(comparison, kept)
            own |= joint.statistics(own["score"], rows)
        found["n_pairs"].append(kept.sum())
        for name, values in own.items():
            found.setdefault(name, []).append(on_map(values, block))
    dims = ("subject", *MAP, "model")
    return xr.Dataset({name: (dims[: v[0].ndim + 1], np.array(v)) for name, v in found.items()})


class _Regression:
    """Regression on all the models of a comparison that are defined."""

    def __init__(self, comparison: Comparison, kept: np.ndarray) -> None:
        self.comparison, self._kept = comparison, kept
        self._defined = defined = np.isfinite(np.diag(comparison.among))
        if defined.any():
            among = comparison.among[np.ix_(defined, defined)]
            self._to_unique = regression.semipartial(np.eye(len(among)), among)
            self._whitener = regression.whitener(among)
            self._chance = Chance(filled(comparison.span, kept))

    def statistics(self, scores: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
        unique, (multiple, chance) = np.full_like(scores, np.nan), np.full((2, len(scores)), np.nan)
        if (known := scores[:, self._defined]).size:
            unique[:, self._defined] = known @ self._to_unique
            multiple = regression.multiple_r(known, self._whitener)
            rows = self.comparison.directions(rows) if len(self.comparison.covariates) else rows
            chance = self._chance.length(filled(rows, self._kept))
        return {"semipartial": unique, "multiple_r": multiple, "multiple_r_chance": chance}


def ceiling(
    geometry: Subjects,
    covariates: list[xr.Dataset],
    comparator: Comparator,
    raw: bool,
    identical: float,
    span: range,
) -> xr.Dataset:
    """Subjects' mean score with the pool of the others as their model, and with the pool of all."""
    total, holders = pooled(geometry, comparator, raw)
    origin, bounds, whole = identical if raw else 0, [], None
    for block, kept, comparison in each_subject(geometry.values(), comparator, [], covariates):
        rows, own = rows_of(block), _contribution(block, comparator, raw)
        sums, counts = (total, holders) if kept.all() else (total.compress(kept, 1), holders[kept])
        if whole is None or whole[0] is not comparison:
            whole = comparison, in_form(comparator, sums / counts, origin)
        upper, others = comparison.paired(rows, whole[1]), counts > 1
        rest = np.subtract(sums, own, dtype=np.float32)
        if others.all():
            lower = comparison.paired(rows, in_form(comparator, rest / (counts - 1), origin))
        elif others.sum() > 2:
            pool = in_form(comparator, rest[:, others] / (counts[others] - 1), origin)
            shared = compared(comparator, [], covariates, kept & (holders > 1))
            lower = shared.paired(in_form(comparator, rows[:, others]), pool)
        else:
            lower = np.full(len(rows), np.nan)
        bounds.append(on_map(np.column_stack([lower, upper]), block))
    return xr.Dataset({"noise_ceiling": ((*MAP, "bound"), group.mean(np.array(bounds)))})


def pooled(geometry: Subjects, comparator: Comparator, raw: bool) -> tuple[np.ndarray, np.ndarray]:
    """The sum over subjects of each row and pair, and how many subjects have each pair."""
    total = holders = None
    for block in geometry.values():
        kept, own = block.variables["kept"].values, _contribution(block, comparator, raw)
        if total is None or holders is None:
            total, holders = (
                np.zeros((len(own), len(kept)), np.float32),
                np.zeros(len(kept), np.float32),
            )
        total += filled(own, kept)
        holders += kept
    assert total is not None and holders is not None
    return total, holders


def _contribution(block: xr.Dataset, comparator: Comparator, raw: bool) -> np.ndarray:
    rows = rows_of(block, "similarity" if raw else "values")
    stretch = block.sizes["pair"] / rows.shape[1]
    # Ranks among fewer pairs span less. Those of all pairs stay whole, so that their ties survive.
    return rows if raw or comparator.form != "ranks" or stretch == 1 else rows * np.float32(stretch)
