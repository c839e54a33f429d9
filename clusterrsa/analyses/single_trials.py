"""What the kinds that keep every trial apart have in common."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from clusterrsa.analyses.base import ModelChoice, SignalChoice, WordChoice
from clusterrsa.analyses.inference import GroupInference
from clusterrsa.analyses.materials import Materials, Model
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.lexicon import token_keys
from clusterrsa.labelled.trials import session_clock
from clusterrsa.stage import Stage


class Lookup(NamedTuple):
    """Where a stage finds a model among its datasets, and whether it looks up tokens or words."""

    place: int
    layer: str
    per_token: bool


@dataclass(frozen=True)
class Predictor:
    """A model as it applies to trials: by token or by word."""

    label: str
    model: Model
    per_token: bool

    def items(self, table: pd.DataFrame) -> int:
        """The most distinct vectors that these trials can have."""
        return len(set(token_keys(table, self.model.keys if self.per_token else ["word"])))


class SingleTrials(GroupInference, SignalChoice, ModelChoice, WordChoice):
    """An analysis in which each trial is an item."""

    word_average: bool = Field(
        False,
        description="Also score each contextual model's vectors averaged over a word's "
        "occurrences, under the label `MODEL:average`.",
    )

    def modelled_words(self, materials: Materials) -> list[str]:
        return self.chosen_words(materials)

    def predictors(self, materials: Materials) -> tuple[list[Predictor], list[Predictor]]:
        """The predictors to score, and the covariates. Contextual models go by token."""
        models, covariates = self.chosen_models(materials)
        if self.word_average and all(model.tokens is None for model in models):
            raise InputError("word_average needs a model with a vector for each token. Remove it.")
        scored = []
        for model in models:
            scored.append(Predictor(model.label, model, model.tokens is not None))
            if self.word_average and model.tokens is not None:
                scored.append(Predictor(f"{model.label}:average", model, False))
        return scored, [Predictor(m.label, m, m.tokens is not None) for m in covariates]

    def chosen_trials(
        self, materials: Materials, predictors: Sequence[Predictor]
    ) -> tuple[dict[str, pd.DataFrame], list[str]]:
        """Each subject's trials that every predictor covers, indexed by row, and notes."""
        if materials.averaged:
            raise InputError(
                "this analysis needs single trials, and the EEG files hold averages. "
                'Use epochs or continuous recordings, or kind = "rsa".'
            )
        wanted = self.chosen_words(materials)
        words = materials.covered(wanted, [predictor.model for predictor in predictors])
        notes = []
        lacking = sorted(set(wanted) - set(words))
        if lacking:
            notes.append(f"Words that a model lacks are left out: {listing(lacking)}.")
        tables = {subject: materials.trial_table(subject) for subject in materials.subjects}
        tables = {subject: table[table["word"].isin(words)] for subject, table in tables.items()}
        for predictor in predictors:
            if predictor.per_token:
                tables = _with_vectors(tables, predictor.model, materials.drop_missing, notes)
        return tables, notes


def _with_vectors(
    tables: dict[str, pd.DataFrame], model: Model, drop: bool, notes: list[str]
) -> dict[str, pd.DataFrame]:
    """The trials for which a model of occurrences has a vector or a value."""
    bare = [subject for subject, table in tables.items() if "token" not in table]
    if bare and model.keys == ("token",):
        raise InputError(
            f"model {model.label!r} has a vector for each token, but the trials of {listing(bare)} "
            "have no tokens. Add a `token` column to their events or metadata."
        )
    keys = {subject: pd.Index(token_keys(table, model.keys)) for subject, table in tables.items()}
    tokens = pd.unique(np.concatenate(list(keys.values())))
    lacking = [token for token in tokens if token not in (model.tokens or ())]
    if not lacking:
        return tables
    problem = f"has no vector for {len(lacking)} of {len(tokens)} tokens: {listing(lacking)}."
    remedy = "Add them to the model"
    if model.keys != ("token",):
        words = dict.fromkeys(token.partition("|")[0] for token in lacking)
        problem = f"has no value for some trials of {listing(words)}."
        remedy = f"Fill in their {listing(model.keys[1:])}"
    if not drop:
        raise InputError(
            f'model {model.label!r} {problem} {remedy}, or set missing = "drop" under [words].'
        )
    notes.append(f"Model {model.label!r} {problem} Their trials are left out.")
    return {subject: table[~keys[subject].isin(lacking)] for subject, table in tables.items()}


def lookups(predictors: Sequence[Predictor]) -> tuple[list[Stage], list[Lookup], float]:
    """The distinct stages behind the predictors, each predictor's place, and their bytes."""
    sizes = {predictor.model.stage: predictor.model.memory for predictor in predictors}
    stages = list(sizes)
    places = [Lookup(stages.index(p.model.stage), p.model.label, p.per_token) for p in predictors]
    # A published model is read lazily, so only one of its layers is held at a time.
    lazy = [size for stage, size in sizes.items() if stage.publish]
    return stages, places, sum(sizes.values()) - sum(lazy) + max(lazy, default=0)


def untimed(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The subjects who have a trial of unknown onset."""
    return [subject for subject, table in tables.items() if np.isnan(session_clock(table)).any()]


def require_onsets(tables: Mapping[str, pd.DataFrame], min_gap: float | None) -> None:
    """Refuse a gap that cannot be measured."""
    subjects = untimed(tables)
    if min_gap and subjects:
        raise InputError(
            f"min_gap = {min_gap:g} needs each trial's onset, which the files of "
            f"{listing(subjects)} do not give. Add an `onset` column in seconds, or set "
            "min_gap = 0 if epochs do not overlap."
        )


def stack_subjects(datasets: Mapping[str, xr.Dataset]) -> tuple[xr.Dataset, list[tuple[str, str]]]:
    """Subjects' datasets joined along `subject`, and their notes as (subject, note)."""
    loaded = dict(datasets)
    stacked = xr.concat(
        loaded.values(), "subject", data_vars="all", join="override", combine_attrs="drop"
    )
    notes = [(subject, note) for subject, own in loaded.items() for note in own.attrs["notes"]]
    return stacked.assign_coords(subject=np.array(list(loaded), object)), notes


def merge_notes(notes: Iterable[tuple[str, str]]) -> list[str]:
    """Each note once, with the subjects to whom it applies."""
    subjects: dict[str, dict[str, None]] = defaultdict(dict)
    for subject, note in notes:
        subjects[note][subject] = None
    return [
        f"Subject{'s' * (len(names) > 1)} {listing(names)}: {note}"
        for note, names in subjects.items()
    ]
