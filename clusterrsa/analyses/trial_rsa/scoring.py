"""One subject's scores, and all subjects' scores together."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.single_trials import Lookup, merge_notes, stack_subjects
from clusterrsa.analyses.trial_tests import CONTROLLED
from clusterrsa.errors import listing
from clusterrsa.kernels import pair_sums, pairs, regression
from clusterrsa.labelled.group import GroupTests
from clusterrsa.labelled.items import word_groups
from clusterrsa.labelled.pairs import Gram, TrialPairs, neural_similarity
from clusterrsa.schema import columns

# Models and conditions are compared over this many groups of words.
WORD_GROUPS = 50
_FEWEST_PAIRS = 3
# The controls are fitted to ranks by straight lines, so they leave a little even of themselves.
_LEFT_BY_CONTROLS = 0.15


@dataclass(frozen=True)
class Scoring:
    """Which pairs count, and what is computed from them.

    Attributes
    ----------
    reach
        Words within so many seconds of a trial are heard in its epoch.
    residuals
        What the test over words needs the EEG's residuals summed by, if it runs.
    """

    min_gap: float
    same_word: bool
    adjust: bool
    semipartial: bool
    reach: float
    residuals: Literal["word", "trial"] | None


def correlate_and_score(
    signal: xr.Dataset,
    rows: np.ndarray,
    pattern: Mapping[str, Any],
    timeline: xr.Dataset | None = None,
    **others: Any,
) -> xr.Dataset:
    """`neural_similarity` with the settings in `pattern`, and `score_subject` with the `others`."""
    neural = neural_similarity(signal, rows, timeline=timeline, **pattern)
    return score_subject(neural, overwrite=True, **others)


def score_subject(
    neural: xr.Dataset,
    trials: xr.Dataset,
    survey: xr.Dataset,
    models: Sequence[xr.Dataset],
    covariates: Sequence[Lookup],
    scored: Mapping[str, Lookup],
    controls: pd.DataFrame,
    scoring: Scoring,
    overwrite: bool = False,
) -> xr.Dataset:
    """One subject's scores for each model, and what the tests over words need.

    The triangles of ranks are numbered: the EEG, the covariates, and then the models. Each has up
    to three forms: as it is, adjusted, and controlled. With `overwrite`, the EEG's ranks take the
    place of its similarities.
    """
    table = columns(trials, "trial").iloc[neural["row"].values]
    events, reach = columns(survey, "event"), scoring.reach * scoring.adjust
    chosen = TrialPairs.choose(
        table, neural["block"].values, events, scoring.min_gap, scoring.same_word, reach
    )
    kept = int(np.count_nonzero(chosen.kept))
    controlled = len(controls.columns) > 0
    count = 1 + len(covariates) + len(scored)
    held = count if scoring.semipartial else 1 + len(covariates)
    tested = int(scoring.adjust)
    groups = word_groups(table["word"], WORD_GROUPS)
    grams = [
        Gram(count, held, groups if form == tested else None, WORD_GROUPS)
        for form in range(1 + scoring.adjust + controlled)
    ]

    def ranked() -> Iterator[np.ndarray]:
        yield pairs.pair_ranks(neural["level"].values, chosen.kept, overwrite=overwrite)
        for place, layer, per_token in [*covariates, *scored.values()]:
            yield chosen.model_ranks(models[place], layer, per_token)

    if kept >= _FEWEST_PAIRS:
        fit = chosen.property_fit(controls) if controlled else None
        for ranks in ranked():
            for gram, form in zip(grams, chosen.forms(ranks, scoring.adjust, fit), strict=True):
                gram.add(form, copy=gram is not grams[-1])
            del ranks, form

    result = xr.Dataset({"n_trials": len(table), "n_pairs": kept})
    least = 1e-6 * grams[0].matrix.diagonal()
    for prefix, gram in zip(("", "adjusted_"), grams[: 1 + tested], strict=False):
        statistics = _statistics(gram.matrix, least, len(covariates), scoring.semipartial)
        result.update({prefix + name: ("model", values) for name, values in statistics.items()})
    if controlled:
        least = np.maximum(least, _LEFT_BY_CONTROLS * grams[tested].matrix.diagonal())
        least[: 1 + len(covariates)] = 1e-6 * grams[0].matrix.diagonal()[: 1 + len(covariates)]
        statistics = _statistics(grams[-1].matrix, least, len(covariates), False)
        result[CONTROLLED] = "model", statistics["score"]
    result["influence"] = ("word_group", "model"), _influence(grams[tested], len(covariates))
    if scoring.residuals:
        result.update(_residuals(grams[tested:], len(covariates), table, scoring.residuals))
    result = result.assign_coords(model=np.array(list(scored), object))
    return result.assign_attrs(notes=_notes(result, neural.attrs["flat"]))


def _statistics(
    gram: np.ndarray, least: np.ndarray, covariates: int, semipartial: bool
) -> dict[str, np.ndarray]:
    """Partial correlations from the triangles' products. One of less power than `least` is flat."""
    lengths = np.sqrt(np.where(gram.diagonal() > least, gram.diagonal(), np.inf))
    correlations = gram / np.outer(lengths, lengths)
    covariates_last = np.roll(np.arange(1, len(gram)), -covariates)
    scores, among = regression.partial(
        correlations[0, covariates_last],
        correlations[np.ix_(covariates_last, covariates_last)],
        covariates,
    )
    if not correlations[0, 0]:
        scores[:] = np.nan
    if not semipartial:
        return {"score": scores}
    defined = np.isfinite(scores)
    unique = np.full_like(scores, np.nan)
    unique[defined] = regression.semipartial(scores[defined], among[np.ix_(defined, defined)])
    return {"score": scores, "semipartial": unique}


def _residual_weights(gram: np.ndarray, covariates: int) -> np.ndarray:
    """Row k mixes the triangles into the residuals of triangle k on the covariates, of length 1."""
    held = slice(1, 1 + covariates)
    weights = np.eye(len(gram))
    weights[:, held] -= gram[:, held] @ np.linalg.pinv(gram[held, held], 1e-9, hermitian=True)
    power = np.einsum("ka,ab,kb->k", weights, gram, weights)
    defined = power > regression.COLLINEAR * gram.diagonal()
    return weights / np.sqrt(np.where(defined, power, np.inf))[:, None]


def _influence(gram: Gram, covariates: int) -> np.ndarray:
    """(group, model): the sum over a group's pairs of x y - r (x² + y²) / 2."""
    weights = _residual_weights(gram.matrix, covariates)
    products = weights @ gram.by_group @ weights.T
    models = np.arange(1 + covariates, len(weights))
    shared = products[:, 0, models]
    r = shared.sum(0) / 2
    return shared - r * (products[:, :1, 0] + products[:, models, models]) / 2


def _residuals(
    grams: Sequence[Gram], covariates: int, table: pd.DataFrame, unit: str
) -> dict[str, tuple]:
    """The EEG's residual ranks (test, pair) of different words, summed by word or left by trial.

    `unit_row` has a trial for each unit. Half precision halves the storage, and `scale` undoes
    the scaling that it needs.
    """
    words = pd.factorize(table["word"])[0]
    units = words if unit == "word" else np.arange(len(table))
    examples = np.unique(units, return_index=True)[1]
    residuals = np.zeros((len(grams), pairs.triangle_size(len(examples))), np.float16)
    scales = np.zeros(len(grams))
    for test, gram in enumerate(grams):
        sums = np.zeros(residuals.shape[1], np.float32)
        weights = _residual_weights(gram.matrix, covariates)[0]
        for triangle, weight in zip(gram.held[: 1 + covariates], weights, strict=False):
            pair_sums.add_pairs(sums, triangle, units, words, weight)
        gram.held.clear()
        scales[test] = max(sums.max(initial=0), -sums.min(initial=0)) / 1000 or 1
        sums /= np.float32(scales[test])
        residuals[test] = sums
    return {
        "residual": (("test", "unit_pair"), residuals),
        "scale": ("test", scales),
        "unit_row": ("unit", table.index.to_numpy()[examples]),
    }


def _notes(scores: xr.Dataset, flat: int) -> list[str]:
    notes = [f"flat trials are left out ({flat})."] if flat else []
    if scores["n_pairs"] < _FEWEST_PAIRS:
        return [*notes, "too few pairs of trials remain for a score."]
    reasons = {
        "score": "it is the same for all pairs, or the covariates explain it",
        "adjusted_score": "nothing of it varies apart from slow changes and shared words",
        "semipartial": "the other models explain it",
    }
    told = np.zeros(scores.sizes["model"], bool)
    for statistic, reason in reasons.items():
        if statistic not in scores:
            continue
        untold = np.isnan(scores[statistic].values) & ~told
        if untold.any():
            labels = listing(scores["model"].values[untold])
            notes.append(f"there is no `{statistic}` for {labels}, because {reason}.")
            told |= untold
    return notes


def gather_scores(
    scores: Mapping[str, xr.Dataset],
    tests: GroupTests,
    notes: Sequence[str],
    used: Mapping[str, Any],
) -> xr.Dataset:
    """All subjects' values, with the statistics that `result_stage` does not add."""
    small = {
        subject: own.drop_dims(["test", "unit"], errors="ignore") for subject, own in scores.items()
    }
    result, own_notes = stack_subjects(small)
    adjusted = "adjusted_score" in result
    scored = result["adjusted_score" if adjusted else "score"].count("subject")
    result["influence"] = result["influence"].sum("subject") / np.maximum(scored, 1)
    if "semipartial" in result:
        tested = "adjusted_semipartial" if adjusted else "semipartial"
        unique = tests.brief(tested, result[tested])
        names = {f"p_{tested}{end}": f"p_semipartial{end}" for end in ("", "_uncorrected")}
        result.update(unique.rename(names))
    for name in ("score", "semipartial"):
        if adjusted and name in result:
            result.update(tests.estimates(name, result[name]))
    return result.assign_attrs(notes=[*notes, *merge_notes(own_notes)], used=json.dumps(used))
