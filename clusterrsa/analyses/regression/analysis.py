"""The settings and stages of `kind = "regression"`."""

from collections.abc import Mapping
from math import prod
from typing import ClassVar, NamedTuple

import pandas as pd
from pydantic import Field

from clusterrsa.analyses import word_groups
from clusterrsa.analyses.base import Value
from clusterrsa.analyses.continuous import Length, continuous_stage, words_overlap
from clusterrsa.analyses.inference import (
    Size,
    map_coordinates,
    null_memory,
    null_span,
    result_stage,
)
from clusterrsa.analyses.inference.costs import scores_memory
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.regression import costs, result, words
from clusterrsa.analyses.regression.design import MOST_COLUMNS, Terms, design_matrix
from clusterrsa.analyses.regression.fit import Fit, fit_subject
from clusterrsa.analyses.regression.presentation import present
from clusterrsa.analyses.regression.slow import BLOCKS
from clusterrsa.analyses.single_trials import Predictor, SingleTrials, lookups, untimed
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.labelled.group import GroupTests
from clusterrsa.schema import Variable
from clusterrsa.settings import OneOrMore
from clusterrsa.stage import Stage

# A model with more features or classes than this is no predictor unless it is named.
_USUAL_WIDTH = 8


class _Design(NamedTuple):
    stage: Stage
    tables: dict[str, pd.DataFrame]
    shape: costs.Shape
    notes: list[str]
    ready: bool


class Regression(SingleTrials):
    """The signed effect of a few predictors, fitted together, at every channel and time."""

    variables: ClassVar[Mapping[str, Variable]] = result.VARIABLES
    present: ClassVar = staticmethod(present)

    models: OneOrMore[str] | None = Field(
        default=None,
        description="The predictors. Default: every model that is a number or has a few classes.",
    )
    covariates: OneOrMore[str] = Field(
        default=(), description="Further predictors, which are fitted but not reported."
    )
    interactions: tuple[tuple[str, ...], ...] = Field(
        default=(),
        description='Products of predictors to fit too, such as `[["cloze", "class"]]`.',
    )
    reference: dict[str, Value] = Field(
        default={},
        description="The class that a predictor's others are compared with, such as `{ class = "
        '"function" }`. Default: the first in alphabetical order.',
    )
    deconvolve: bool | None = Field(
        default=None,
        description="Separate the responses of neighbouring words. Default: if their epochs "
        "overlap.",
    )

    def previews(self, name: str, materials: Materials) -> list[Stage]:
        design = self._design(name, materials)
        return [design.stage] if design.ready else []

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        design, view = self._design(name, materials), self.view(materials)
        tests = self.group_tests(materials, over_time=True, channels=view.channels, tails=2)
        groups = word_groups.groups_for(self, materials, design.tables)
        shape = design.shape._replace(groups=int(groups.max()) + 1 if self.permutations else 0)
        inputs = {"trials": materials.trials, "survey": materials.surveys, "design": design.stage}
        if self._deconvolves(materials, design.tables):
            inputs["continuous"], samples = continuous_stage(materials)
            shape = shape._replace(samples=samples)
        fits = Stage(
            f"{name}: fit",
            fit_subject,
            inputs,
            {"fit": Fit(view, materials.baseline, shape.groups)},
            word_groups.subject_parameters(design.tables, groups),
            version=2,
            **costs.of_fit(shape),
        )
        notes = design.notes + self.correction_notes(tests.method)
        coefficients = Stage(
            f"{name}: coefficients",
            result.stack_coefficients,
            {"fits": fits, "design": design.stage},
            {
                "coordinates": map_coordinates(materials, view),
                "notes": notes,
                "compared": bool(self.by) and shape.groups > 1,
            },
            **costs.of_gathering(shape),
        )
        size = Size(shape.subjects, shape.columns, view.size)
        nulls = [_words_stage(name, fits, tests, shape, view.size)] if shape.groups > 1 else []
        last = result_stage(
            name,
            coefficients,
            "coefficient",
            tests,
            self.variables,
            size,
            words=nulls,
            compare=False,
            unbiased=True,
        )
        return [design.stage, fits, coefficients, *nulls, last]

    def _design(self, name: str, materials: Materials) -> _Design:
        scored, covariates, notes = self._usable(*self.predictors(materials))
        predictors = {predictor.label: predictor for predictor in scored + covariates}
        self._check_names(predictors)
        tables, dropped = self.chosen_trials(materials, list(predictors.values()))
        if not any(map(len, tables.values())):
            raise InputError("no trial is left to fit. Choose more words.")
        models, places, model_bytes = lookups(list(predictors.values()))
        terms = Terms(
            dict(zip(predictors, places, strict=True)),
            tuple(predictor.label for predictor in covariates),
            self.interactions,
            {label: str(value) for label, value in self.reference.items()},
        )
        widths = {label: predictor.model.features for label, predictor in predictors.items()}
        products = sum(prod(widths[label] for label in labels) for labels in self.interactions)
        shape = costs.Shape(
            subjects=len(tables),
            trials=max(map(len, tables.values())),
            columns=min(sum(widths.values()) + products, MOST_COLUMNS),
            groups=0,
            channels=len(self.view(materials).channels),
            lags=len(materials.times),
            samples=Length(),
        )
        stage = Stage(
            f"{name}: design",
            design_matrix,
            {"tables": materials.tables, "models": models},
            {"rows": word_groups.analysed_rows(tables), "terms": terms},
            version=2,
            **costs.of_design(shape, model_bytes),
        )
        ready = all(predictor.model.ready for predictor in predictors.values())
        return _Design(stage, tables, shape, notes + dropped, ready)

    def _usable(
        self, scored: list[Predictor], covariates: list[Predictor]
    ) -> tuple[list[Predictor], list[Predictor], list[str]]:
        """Word vectors and models of pairs are refused if named, and else left out."""
        widest = _USUAL_WIDTH if self.models is None else MOST_COLUMNS
        usable = [predictor for predictor in scored if 0 < predictor.model.features <= widest]
        skipped = [predictor.label for predictor in scored if predictor not in usable]
        refused = [p.label for p in covariates if not 0 < p.model.features <= MOST_COLUMNS]
        if self.models is not None or not usable:
            refused += skipped
        if refused:
            raise InputError(
                f"{listing(refused)} is no number and no small set of classes, and so no predictor "
                'of a regression. For word vectors, use kind = "encoding" or "trf".'
            )
        notes = [f"Models of vectors or word pairs are left out: {listing(skipped)}."]
        return usable, covariates, notes if skipped else []

    def _check_names(self, predictors: Mapping[str, Predictor]) -> None:
        if any(len(labels) < 2 for labels in self.interactions):
            raise InputError('interactions: each needs two predictors, as in [["cloze", "class"]].')
        interacting = [label for labels in self.interactions for label in labels]
        for key, labels in (("interactions", interacting), ("reference", list(self.reference))):
            for label in labels:
                if label not in predictors:
                    hint = suggestion(label, predictors)
                    raise InputError(f"{key}: there is no predictor {label!r}. {hint}")

    def _deconvolves(self, materials: Materials, tables: Mapping[str, pd.DataFrame]) -> bool:
        if self.deconvolve and (subjects := untimed(tables)):
            raise InputError(
                f"deconvolve needs each trial's onset, which the files of {listing(subjects)} do "
                "not give. Add an `onset` column in seconds, or remove the setting."
            )
        return self.deconvolve is not False and words_overlap(materials)


def _words_stage(
    name: str, fits: Stage, tests: GroupTests, shape: costs.Shape, points: int
) -> Stage:
    shares = Stage(
        f"{name}: shares", words.pool_shares, {"fits": fits}, **costs.of_gathering(shape)
    )
    span = null_span(tests, points, shape.groups, maps=shape.columns)
    size = Size(shape.groups + BLOCKS, shape.columns, points)
    return Stage(
        f"{name}: flip words",
        words.flip_words,
        {"pooled": shares},
        {"test": tests.map_test},
        span=span,
        memory=null_memory(points, shape.groups) + scores_memory(size),
    )
