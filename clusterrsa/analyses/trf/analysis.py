"""The settings of `kind = "trf"`."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from clusterrsa.analyses.continuous import words_overlap
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.single_trials import Predictor, SingleTrials, untimed
from clusterrsa.analyses.trf import result
from clusterrsa.analyses.trf.fit import Fit
from clusterrsa.analyses.trf.plan import Plan
from clusterrsa.analyses.trf.presentation import present
from clusterrsa.analyses.word_groups import groups_for
from clusterrsa.errors import InputError, listing
from clusterrsa.schema import Variable
from clusterrsa.settings import OneOrMore, Window
from clusterrsa.stage import Stage


class Trf(SingleTrials):
    """How well words and sound predict the continuous EEG that the fit has not seen."""

    variables: ClassVar[Mapping[str, Variable]] = result.VARIABLES
    present: ClassVar = staticmethod(present)
    fits_neighbours: ClassVar = True

    window: Window | None = Field(
        default=None, description="The kernels' lags in seconds. Default: the whole epoch."
    )
    word_onsets: bool = Field(
        default=True,
        description="Make an impulse at every word's onset a covariate. Where epochs overlap, the "
        "tests then also allow for each word's lasting, and for the time since the last.",
    )
    envelope: bool = Field(
        default=True,
        description="Make the study's audio envelope a covariate, unless it is a model to score.",
    )
    folds: int = Field(
        default=5, ge=3, le=10, description="Parts of the recording that are held out in turn."
    )
    penalties: OneOrMore[Annotated[float, Field(ge=1e-9, le=1e9)]] | None = Field(
        default=None,
        min_length=1,
        description="Ridge penalties that each model and covariate chooses from, as multiples of "
        "its features' mean sum of squares. Default: 0.001 to 1,000, and beyond as needed.",
    )
    components: int | None = Field(
        default=None,
        ge=1,
        description="Wider vectors are reduced to this many principal components. Default: "
        "3,000 divided by the number of lags.",
    )
    partition: bool = Field(
        default=False,
        description="Also fit all models together, for each one's unique and shared variance.",
    )
    noise_ceiling: bool = Field(
        default=True, description="Estimate the noise ceiling from the other subjects."
    )

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        scored, covariates, notes = self._roles(materials)
        worded = [predictor for predictor in scored + covariates if not predictor.model.sound]
        tables, dropped = self.chosen_trials(materials, worded)
        view = self.view(materials)
        self._check(materials, tables, scored, covariates)
        tests = self.group_tests(materials, over_time=False, channels=view.channels)
        timing = self.word_onsets and words_overlap(materials)
        fit = Fit(view, self.folds, self.penalties, self.word_onsets, timing)
        groups = groups_for(self, materials, tables)
        plan = Plan(name, materials, tables, groups, fit, tests, self.components)
        notes += dropped + self.correction_notes(tests.method)
        return plan.stages(scored, covariates, notes, self.partition, self.noise_ceiling)

    def _roles(self, materials: Materials) -> tuple[list[Predictor], list[Predictor], list[str]]:
        """The predictors to score and the covariates, of which sound comes first, and notes."""
        models, covariates = self.predictors(materials)
        scored = [predictor for predictor in models if predictor.model.features]
        named = covariates + (models if self.models is not None or not scored else [])
        if refused := [predictor.label for predictor in named if not predictor.model.features]:
            raise InputError(
                f"{listing(refused)} only compares pairs of words, and so cannot predict a signal. "
                "Use word vectors, word properties or sound."
            )
        skipped = [predictor.label for predictor in models if predictor not in scored]
        notes = [f"Models of word pairs are left out: {listing(skipped)}."] if skipped else []
        envelope = materials.envelope if self.envelope else None
        if envelope is not None:
            others = [predictor for predictor in scored if predictor.model is not envelope]
            if others and self.models is None:
                scored = others
            if all(predictor.model is not envelope for predictor in scored + covariates):
                covariates.insert(0, Predictor(envelope.label, envelope, True))
        return scored, covariates, notes

    def _check(
        self,
        materials: Materials,
        tables: Mapping[str, pd.DataFrame],
        scored: list[Predictor],
        covariates: list[Predictor],
    ) -> None:
        if self.baseline is not True:
            raise InputError("baseline does not apply: a TRF fits the signal as it was recorded.")
        if np.isnan(materials.rate):
            raise InputError('a TRF needs more than one sample. Use kind = "regression".')
        if not any(map(len, tables.values())):
            raise InputError("no trial is left to fit. Choose more words.")
        if self.partition and len(scored) < 2:
            raise InputError("partition needs two models or more. Add one, or remove it.")
        sounds = [predictor.label for predictor in scored + covariates if predictor.model.sound]
        if sounds and (subjects := untimed(tables)):
            raise InputError(
                f"{listing(sounds)} needs each trial's onset, which the files of "
                f"{listing(subjects)} do not give. Add an `onset` column in seconds."
            )
