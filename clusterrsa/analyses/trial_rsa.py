"""Representational similarity between single trials."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from clusterrsa.analyses.inference import Size, result_stage, summary_memory
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.single_trials import (
    Lookup,
    Predictor,
    SingleTrials,
    lookups,
    merge_notes,
    require_onsets,
    stack_subjects,
)
from clusterrsa.errors import InputError, listing
from clusterrsa.kernels import pairs, regression
from clusterrsa.labelled import group
from clusterrsa.labelled.group import GroupTests, brief_variables, estimate_variables
from clusterrsa.labelled.pairs import TrialPairs, neural_similarity
from clusterrsa.labelled.trials import READING_MEMORY, View, session_clock
from clusterrsa.schema import Variable, columns
from clusterrsa.stage import Stage, each

# Pairs are counted in 32 bits.
MOST_TRIALS = 90_000
_FEWEST_PAIRS = 3

VARIABLES = {
    **group.VARIABLES,
    "score": Variable("Spearman correlation of EEG and model over pairs of trials"),
    **estimate_variables(
        "adjusted_score",
        "The score less what slow changes and shared words explain; `p_group` tests this",
    ),
    **brief_variables("semipartial", "The score of the model's ranks less the other models'"),
    **estimate_variables(
        "adjusted_semipartial", "`semipartial`, adjusted like the score; `p_semipartial` tests this"
    ),
    "n_trials": Variable("Trials analysed"),
    "n_pairs": Variable("Pairs of trials in the score"),
}


class TrialRsa(SingleTrials):
    """Spearman correlation between EEG and model similarities over pairs of single trials."""

    variables: ClassVar[Mapping[str, Variable]] = VARIABLES

    min_gap: float = Field(
        10, ge=0, description="Leave out pairs whose onsets are fewer seconds apart than this."
    )
    same_word: bool = Field(False, description="Keep the pairs of two trials of one word.")
    adjust: bool | None = Field(
        None,
        description="Test `adjusted_score`, from which slow changes and shared words are removed, "
        "in place of `score`. Default: true, unless every pair is kept.",
    )
    semipartial: bool = Field(
        False, description="Also give each model's score with the other models removed from it."
    )

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        scored, covariates = self.predictors(materials)
        tables, notes = self.chosen_trials(materials, scored + covariates)
        view = self.view(materials, from_onset=True)
        tests = self.group_tests(materials, over_time=False)
        self._check(tables, view, scored)
        if self.permutations and "permutations" in self.model_fields_set:
            notes.append("`permutations` is not used: single trials are tested across subjects.")
        neural = _neural_stage(name, materials, tables, view)
        scores = self._score_stage(name, materials, tables, neural, scored, covariates)
        size = Size(len(tables), len(scored), 1)
        gathered = Stage(
            f"{name}: all scores",
            gather_scores,
            {"scores": scores},
            {"tests": tests, "notes": notes},
            memory=summary_memory(tests, size),
        )
        tested = "adjusted_score" if scores.parameters["adjust"] else "score"
        return [neural, scores, result_stage(name, gathered, tested, tests, VARIABLES, size)]

    def _check(
        self, tables: Mapping[str, pd.DataFrame], view: View, scored: Sequence[Predictor]
    ) -> None:
        require_onsets(tables, self.min_gap)
        if view.size < 3:
            raise InputError(
                f"a correlation between trials needs at least 3 values, and window and channels "
                f"leave {view.size}. Widen them."
            )
        if self.semipartial and len(scored) < 2:
            raise InputError("semipartial needs at least two models. Add one, or remove the key.")
        if (most := max(map(len, tables.values()))) > MOST_TRIALS:
            raise InputError(
                f"a subject has {most:,} trials, and the limit is {MOST_TRIALS:,}. "
                "Use fewer words, with `top` or `subset`."
            )
        enough = [
            table
            for table in tables.values()
            if len(table) >= 3 and (self.same_word or table["word"].nunique() > 1)
        ]
        if not enough:
            raise InputError("no subject has 3 trials, of more than one word. Use more words.")
        if all(np.ptp(session_clock(table)) < self.min_gap for table in enough):
            raise InputError(
                f"no two trials are min_gap = {self.min_gap:g} seconds apart. Lower it, or check "
                "that onsets are in seconds."
            )

    def _score_stage(
        self,
        name: str,
        materials: Materials,
        tables: Mapping[str, pd.DataFrame],
        neural: Stage,
        scored: list[Predictor],
        covariates: list[Predictor],
    ) -> Stage:
        predictors, labels = covariates + scored, [predictor.label for predictor in scored]
        models, places, model_memory = lookups(predictors)
        size = pairs.triangle_size(max(map(len, tables.values())))
        held = 1 + len(covariates) + self.semipartial * (len(scored) - 1)
        building = max(_levels_memory(p, table) for p in predictors for table in tables.values())
        every_pair = self.same_word and not self.min_gap
        return Stage(
            f"{name}: scores",
            score_subject,
            {
                "neural": neural,
                "trials": materials.tables,
                "survey": materials.surveys,
                "models": models,
            },
            {
                "covariates": places[: len(covariates)],
                "scored": dict(zip(labels, places[len(covariates) :], strict=True)),
                "min_gap": self.min_gap,
                "same_word": self.same_word,
                "adjust": not every_pair if self.adjust is None else self.adjust,
                "semipartial": self.semipartial,
                "reach": float(np.ptp(materials.times)),
            },
            each(tables),
            # Each pair has a level, two flags and its ranks.
            memory=size * (6 + 4 * (held + 1)) + building + model_memory + pairs.COUNTING_MEMORY,
            seconds=size * sum(1e-8 + 2e-11 * p.model.features * p.per_token for p in predictors),
        )


def _neural_stage(
    name: str, materials: Materials, tables: Mapping[str, pd.DataFrame], view: View
) -> Stage:
    """It knows nothing of models or of which pairs count, so changing those does not repeat it."""
    most = max(map(len, tables.values()))
    size = pairs.triangle_size(most)
    return Stage(
        f"{name}: trial similarities",
        neural_similarity,
        {"trials": materials.trials},
        {"view": view},
        {subject: {"rows": table.index.to_numpy()} for subject, table in tables.items()},
        memory=4 * (most * view.size + size) + pairs.strip_memory(most) + READING_MEMORY,
        seconds=size * (2e-11 * view.size + 5e-9),
        disk=sum(4 * pairs.triangle_size(len(table)) for table in tables.values()),
    )


def _levels_memory(predictor: Predictor, table: pd.DataFrame) -> float:
    items = predictor.items(table)
    if predictor.model.features == 0:
        # A table in double precision, and the copies that sorting half of it makes.
        return 44 * items**2
    vectors = 32 * items * predictor.model.features
    return 4 * pairs.triangle_size(items) + pairs.strip_memory(items) + vectors


def score_subject(
    neural: xr.Dataset,
    trials: xr.Dataset,
    survey: xr.Dataset,
    models: Sequence[xr.Dataset],
    covariates: Sequence[Lookup],
    scored: Mapping[str, Lookup],
    min_gap: float,
    same_word: bool,
    adjust: bool,
    semipartial: bool,
    reach: float,
) -> xr.Dataset:
    """One subject's score for each model."""
    table, events = columns(trials, "trial").iloc[neural["row"].values], columns(survey, "event")
    chosen = TrialPairs.choose(table, events, min_gap, same_word, reach if adjust else 0)
    kept, count = int(np.count_nonzero(chosen.kept)), 1 + len(covariates) + len(scored)

    def ranked() -> Iterator[np.ndarray]:
        yield pairs.pair_ranks(neural["level"].values, chosen.kept)
        for block, layer, per_token in [*covariates, *scored.values()]:
            yield chosen.model_ranks(models[block], layer, per_token)

    correlations = np.zeros((1 + adjust, count, count))
    if kept >= _FEWEST_PAIRS:
        held = count if semipartial else 1 + len(covariates)
        correlations = chosen.correlations(ranked(), count, held, adjust)
    block = xr.Dataset({"n_trials": len(table), "n_pairs": kept})
    for prefix, matrix in zip(("", "adjusted_"), correlations, strict=False):
        for statistic, values in _statistics(matrix, len(covariates), semipartial).items():
            block[prefix + statistic] = "model", values
    block = block.assign_coords(model=np.array(list(scored), object))
    return block.assign_attrs(notes=_notes(block, neural.attrs["flat"]))


def _statistics(matrix: np.ndarray, covariates: int, semipartial: bool) -> dict[str, np.ndarray]:
    """From the correlations among the EEG, the covariates and the models, in that order."""
    order = np.roll(np.arange(1, len(matrix)), -covariates)
    scores, among = regression.partial(matrix[0, order], matrix[np.ix_(order, order)], covariates)
    scores = scores if matrix[0, 0] else scores * np.nan
    if not semipartial:
        return {"score": scores}
    unique, defined = np.full_like(scores, np.nan), np.isfinite(scores)
    unique[defined] = regression.semipartial(scores[defined], among[np.ix_(defined, defined)])
    return {"score": scores, "semipartial": unique}


def _notes(block: xr.Dataset, flat: int) -> list[str]:
    notes = [f"flat trials are left out ({flat})."] if flat else []
    if block["n_pairs"] < _FEWEST_PAIRS:
        return [*notes, "too few pairs of trials remain for a score."]
    reasons = {
        "score": "it is the same for all pairs, or the covariates explain it",
        "adjusted_score": "nothing of it varies apart from slow changes and shared words",
        "semipartial": "the other models explain it",
    }
    told = np.zeros(block.sizes["model"], bool)
    for statistic, reason in reasons.items():
        if statistic in block and (new := np.isnan(block[statistic].values) & ~told).any():
            labels = listing(block["model"].values[new])
            notes.append(f"there is no `{statistic}` for {labels}, because {reason}.")
            told |= new
    return notes


def gather_scores(
    scores: Mapping[str, xr.Dataset], tests: GroupTests, notes: Sequence[str]
) -> xr.Dataset:
    """All subjects' values, with the statistics that `result_stage` does not add."""
    result, own_notes = stack_subjects(scores)
    adjusted = "adjusted_score" in result
    if "semipartial" in result:
        tested = "adjusted_semipartial" if adjusted else "semipartial"
        unique = tests.brief(tested, result[tested])
        names = {f"p_{tested}{end}": f"p_semipartial{end}" for end in ("", "_uncorrected")}
        result.update(unique.rename(names))
    for name in ("score", "semipartial"):
        if adjusted and name in result:
            result.update(tests.estimates(name, result[name]))
    return result.assign_attrs(notes=[*notes, *merge_notes(own_notes)])
