"""The settings and stages of `kind = "trf"`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from clusterrsa.analyses import word_groups
from clusterrsa.analyses.continuous import continuous_stage
from clusterrsa.analyses.inference import Size, map_coordinates, null_span, result_stage
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.single_trials import Predictor, SingleTrials, lookups, untimed
from clusterrsa.analyses.trf import costs, result, words
from clusterrsa.analyses.trf.fit import FEWEST_KERNELS, Fit, fit_subject
from clusterrsa.analyses.trf.predictors import word_features
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.group import GroupTests
from clusterrsa.schema import Variable
from clusterrsa.settings import OneOrMore, Window
from clusterrsa.stage import Stage

# The time of a fit grows with the cube of its weights: features × lags.
_USUAL_WEIGHTS = 3000
_FEWEST_COMPONENTS = 4
_MOST_WEIGHTS = 20_000


class _Band(NamedTuple):
    stage: Stage
    features: int
    size: float


class Trf(SingleTrials):
    """How well words and sound predict the continuous EEG that the fit has not seen."""

    variables: ClassVar[Mapping[str, Variable]] = result.VARIABLES

    window: Window | None = Field(
        default=None, description="The kernels' lags in seconds. Default: the whole epoch."
    )
    word_onsets: bool = Field(
        default=True, description="Make an impulse at every word's onset a covariate."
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

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        scored, covariates, notes = self._roles(materials)
        worded = [predictor for predictor in scored + covariates if not predictor.model.sound]
        tables, dropped = self.chosen_trials(materials, worded)
        view = self.view(materials)
        self._check(materials, tables, scored, covariates)
        tests = self.group_tests(materials, over_time=False, channels=view.channels)
        groups = word_groups.word_groups(tables)
        continuous, samples = continuous_stage(materials)
        shape = costs.Shape(
            subjects=len(tables),
            trials=max(map(len, tables.values())),
            samples=samples,
            channels=len(view.channels),
            lags=len(view.samples),
            folds=self.folds,
            groups=int(groups.max()) + 1 if self.permutations else 0,
        )
        if samples < self.folds * FEWEST_KERNELS * shape.lags:
            raise InputError(f"the recordings are too short for {self.folds} folds. Lower folds.")
        components = self.components or max(_FEWEST_COMPONENTS, _USUAL_WEIGHTS // shape.lags)
        bands = {
            predictor.label: self._band(name, materials, tables, predictor, shape, components)
            for predictor in scored + covariates
        }
        own = word_groups.subject_parameters(tables, groups)
        inputs = {"continuous": continuous, "table": materials.tables, "survey": materials.surveys}

        def fit_stage(label: str, beside: Sequence[str], count: int) -> Stage:
            fitted = [bands[other] for other in (*beside, label)]
            sized = self._sized(shape._replace(groups=count), fitted)
            return Stage(
                f"{name}: {label}",
                fit_subject,
                {**inputs, "bands": [band.stage for band in fitted]},
                {"fit": Fit(view, self.folds, self.penalties, self.word_onsets, count)},
                own,
                **costs.of_fit(sized, sum(band.size for band in fitted)),
            )

        labels, held = [p.label for p in scored], [p.label for p in covariates]
        fits = [fit_stage(label, held, shape.groups) for label in labels]
        joint = []
        for label in labels if self.partition else ():
            joint.append(fit_stage(label, held + [other for other in labels if other != label], 0))
        widest = shape._replace(features=max(bands[label].features for label in labels))
        scores = Stage(
            f"{name}: scores",
            result.stack_fits,
            {"fits": fits, "joint_fits": joint, "features": [bands[p.label].stage for p in worded]},
            {
                "labels": labels,
                "featured": [predictor.label for predictor in worded],
                "coordinates": map_coordinates(materials, view),
                "used": {"components": components, "covariates": held},
                "notes": notes + dropped + self.correction_notes(tests.method),
            },
            **costs.of_stacking(widest, len(labels), sum(band.size for band in bands.values())),
        )
        null = [_words_stage(name, fits, tests, widest)] if shape.groups > 1 else []
        size = Size(shape.subjects, len(labels), shape.channels)
        last = result_stage(name, scores, "gain", tests, self.variables, size, words=null)
        return [*fits, scores, *null, last]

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

    def _band(
        self,
        name: str,
        materials: Materials,
        tables: Mapping[str, pd.DataFrame],
        predictor: Predictor,
        shape: costs.Shape,
        components: int,
    ) -> _Band:
        model = predictor.model
        if model.sound:
            return _Band(model.stage, model.features, model.memory)
        features = min(model.features, components)
        items = len(model.tokens or ()) if predictor.per_token else len(model.words)
        stage = Stage(
            f"{name}: features of {predictor.label}",
            word_features,
            {"tables": materials.tables, "model": model.stage},
            {
                "rows": word_groups.analysed_rows(tables),
                "lookup": lookups([predictor])[1][0],
                "components": features,
                # Centred features leave the response that all words share to the onsets.
                "centred": self.word_onsets,
            },
            **costs.of_features(
                shape._replace(features=features), model.memory, model.features, items
            ),
        )
        return _Band(stage, features, stage.disk)

    def _sized(self, shape: costs.Shape, bands: Sequence[_Band]) -> costs.Shape:
        predictors = self.word_onsets + sum(band.features for band in bands)
        if predictors * shape.lags > _MOST_WEIGHTS:
            raise InputError(
                f"{predictors} features at {shape.lags} lags are over {_MOST_WEIGHTS:,} weights. "
                "Lower components, narrow the window, or resample under [preprocess]."
            )
        return shape._replace(features=bands[-1].features, predictors=predictors)


def _words_stage(name: str, fits: list[Stage], tests: GroupTests, shape: costs.Shape) -> Stage:
    cost = costs.of_pooling(shape, len(fits))
    pooled = Stage(f"{name}: agreement", words.pool_agreement, {"fits": fits}, **cost)
    return Stage(
        f"{name}: flip words",
        words.flip_words,
        {"pooled": pooled},
        {"test": tests.map_test},
        span=null_span(tests, shape.channels, shape.groups**2, maps=len(fits)),
        memory=cost["memory"],
    )
