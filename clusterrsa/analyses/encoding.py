"""Ridge regression from word vectors to every channel and time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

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
    untimed,
)
from clusterrsa.errors import InputError, listing
from clusterrsa.kernels.ridge import TARGETS_AT_ONCE
from clusterrsa.labelled import group
from clusterrsa.labelled.encoding import TUNING_TIMES, Folds, encode, narrowed
from clusterrsa.labelled.group import GroupTests, estimate_variables
from clusterrsa.labelled.models import trial_features
from clusterrsa.labelled.trials import READING_MEMORY, View, read_patterns
from clusterrsa.schema import Variable, columns
from clusterrsa.settings import OneOrMore
from clusterrsa.stage import Stage

# EEG and contextual vectors both change slowly, so trials within this many seconds are alike.
_USUAL_GAP = 10.0

VARIABLES = {
    **group.VARIABLES,
    "score": Variable("Correlation of the EEG with its held-out prediction, covariates included"),
    "covariate_score": Variable("Held-out correlation from the covariates alone"),
    **estimate_variables("gain", "The score less the covariates' score; `p_group` tests this"),
    "penalty": Variable("Ridge penalty of each fold, over the features' total sum of squares"),
    "word_fold": Variable("Group of words that is held out"),
    "time_fold": Variable("Part of the session that is held out"),
    "n_trials": Variable("Trials analysed"),
}


class Encoding(SingleTrials):
    """How well word vectors predict the EEG of words and times that the fit has not seen."""

    variables: ClassVar[Mapping[str, Variable]] = VARIABLES

    folds: int = Field(
        5,
        ge=3,
        le=10,
        description="Groups of words, and parts of the session. Each combination is predicted "
        "from the other words in the other parts.",
    )
    penalties: OneOrMore[Annotated[float, Field(ge=1e-7, le=1e6)]] = Field(
        (1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 10),
        min_length=1,
        description="Ridge penalties that each fold chooses from, as multiples of the features' "
        "total sum of squares.",
    )
    min_gap: float | None = Field(
        None,
        ge=0,
        description="Fewest seconds between a training trial and a test trial. "
        "Default: 10, or less in a session of under 150 s, but at least an epoch.",
    )

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        scored, covariates, skipped = self._with_features(*self.predictors(materials))
        tables, notes = self.chosen_trials(materials, scored + covariates)
        require_onsets(tables, self.min_gap)
        if self.min_gap is None and (subjects := untimed(tables)):
            notes.append(f"Onsets are unknown for {listing(subjects)}, so folds have no gap.")
        view = self.view(materials)
        tests = self.group_tests(materials, over_time=True, channels=view.channels)
        if self.min_gap is None:
            folds = Folds(self.folds, float(np.ptp(materials.times)), materials.seed, _USUAL_GAP)
        else:
            folds = Folds(self.folds, self.min_gap, materials.seed)
        if not any(len(folds.assign(table)) for table in tables.values()):
            raise InputError(
                f"no subject has {folds.needs}. Use more words, or lower folds or min_gap."
            )
        fit = _Fit(view, folds, self.penalties)
        fits = [_fit_stage(name, materials, tables, fit, model, covariates) for model in scored]
        size = Size(len(tables), len(scored), view.size)
        scores = Stage(
            f"{name}: scores",
            gather_scores,
            {"fits": fits},
            {
                "labels": [predictor.label for predictor in scored],
                "positions": materials.positions_of(view.channels),
                "tests": tests,
                "notes": skipped + notes + self.correction_notes(tests.method),
            },
            memory=summary_memory(tests, size),
            disk=24 * size.values,
        )
        tested = "gain" if covariates else "score"
        return [*fits, result_stage(name, scores, tested, tests, VARIABLES, size)]

    def _with_features(
        self, scored: list[Predictor], covariates: list[Predictor]
    ) -> tuple[list[Predictor], list[Predictor], list[str]]:
        """A model of pairs cannot predict. It is refused if named, and else left out."""
        usable = [predictor for predictor in scored if predictor.model.features]
        named = covariates + (scored if self.models is not None or not usable else [])
        if refused := [predictor.label for predictor in named if not predictor.model.features]:
            raise InputError(
                f"{listing(refused)} only compares pairs of words, and so cannot predict a trial. "
                "Use word vectors or word properties."
            )
        skipped = [predictor.label for predictor in scored if predictor not in usable]
        notes = [f"Models of word pairs are left out: {listing(skipped)}."] if skipped else []
        return usable, covariates, notes


@dataclass(frozen=True)
class _Fit:
    view: View
    folds: Folds
    penalties: tuple[float, ...]

    def memory(self, trials: int, features: int) -> float:
        cells, tuning = self.folds.count**2, TUNING_TIMES * len(self.view.channels)
        batch = max(tuning, min(TARGETS_AT_ONCE, self.view.size))
        for_trials = trials * (4 * self.view.size + 8 * batch + 32 * features)
        return for_trials + 8 * features * ((cells + 12) * features + (cells + 2) * batch)

    def seconds(self, trials: int, features: int) -> float:
        return 6e-11 * trials * features * self.view.size + 1e-9 * self.folds.count**2 * features**3


def _fit_stage(
    name: str,
    materials: Materials,
    tables: Mapping[str, pd.DataFrame],
    fit: _Fit,
    model: Predictor,
    covariates: list[Predictor],
) -> Stage:
    """One stage for each model, so that adding a model leaves the others' results as they are."""
    predictors = [model, *covariates]
    models, places, model_memory = lookups(predictors)
    items = [(max(map(p.items, tables.values())), p.model.features) for p in predictors]
    size = max(map(len, tables.values())), sum(map(min, items))
    looking_up = sum(32 * count * features for count, features in items)
    return Stage(
        f"{name}: {model.label}",
        fit_subject,
        {"trials": materials.trials, "models": models},
        {"model": places[0], "covariates": places[1:], "fit": fit},
        {subject: {"rows": table.index.to_numpy()} for subject, table in tables.items()},
        memory=fit.memory(*size) + looking_up + model_memory + READING_MEMORY,
        seconds=fit.seconds(*size),
        disk=16 * len(tables) * fit.view.size,
    )


def fit_subject(
    trials: xr.Dataset,
    models: Sequence[xr.Dataset],
    model: Lookup,
    covariates: Sequence[Lookup],
    rows: np.ndarray,
    fit: _Fit,
) -> xr.Dataset:
    """One subject's held-out correlations for one model."""
    table, view, count = (
        fit.folds.assign(columns(trials, "trial").iloc[rows]),
        fit.view,
        fit.folds.count,
    )

    def features(place: Lookup) -> np.ndarray:
        vectors, items = trial_features(models[place.block], place.layer, table, place.per_token)
        return narrowed(vectors).astype(np.float32)[items]

    if len(table):
        patterns = read_patterns(trials, table.index.to_numpy(), view)
        held = [features(covariate) for covariate in covariates]
        scores, penalty = encode(patterns, features(model), held, table, count, fit.penalties)
        notes = _notes(scores[0], model.layer)
    else:
        scores, penalty = np.full((2, *view.shape), np.nan), np.full((count, count), np.nan)
        notes = [f"there is no score, which needs {fit.folds.needs}."]
    dims = "channel", "time"
    block = xr.Dataset(
        {
            "score": (dims, scores[0]),
            "penalty": (("word_fold", "time_fold"), penalty),
            "n_trials": len(table),
        },
        {"channel": np.array(view.channels, object), "time": trials["time"].values[view.samples]},
        {"notes": notes},
    )
    # Covariates that never vary predict nothing, which is a correlation of 0.
    plain = np.where(np.isnan(scores[0]), scores[1], np.nan_to_num(scores[1]))
    return block.assign(covariate_score=(dims, plain)) if covariates else block


def _notes(score: np.ndarray, label: str) -> list[str]:
    if np.isnan(score).all():
        return [
            f"there is no score for {label!r}, because it or the EEG does not vary from trial to "
            "trial, or the covariates explain it."
        ]
    return ["there is no score where the EEG is flat."] if np.isnan(score).any() else []


def gather_scores(
    fits: Sequence[Mapping[str, xr.Dataset]],
    labels: Sequence[str],
    positions: np.ndarray,
    tests: GroupTests,
    notes: Sequence[str],
) -> xr.Dataset:
    """All subjects' scores and, where there are covariates, their gains."""
    blocks, own_notes = zip(*map(stack_subjects, fits), strict=True)
    stacked = xr.concat(
        blocks, "model", data_vars=["score", "penalty"], compat="override", coords="minimal"
    )
    stacked = stacked.assign_coords(model=np.array(labels, object)).transpose(
        "subject", "model", ...
    )
    if "covariate_score" in stacked:
        stacked["gain"] = stacked["score"] - stacked["covariate_score"]
        stacked.update(tests.estimates("score", stacked["score"]))
    result = stacked.assign_coords(
        channel_position=(("channel", "axis"), positions),
        word_fold=np.arange(stacked.sizes["word_fold"]),
        time_fold=np.arange(stacked.sizes["time_fold"]),
    )
    merged = merge_notes(note for of_model in own_notes for note in of_model)
    return result.assign_attrs(notes=[*notes, *merged])
