"""The stages of a TRF."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from clusterrsa.analyses import word_groups
from clusterrsa.analyses.continuous import continuous_stage
from clusterrsa.analyses.inference import Size, map_coordinates, null_span, result_stage
from clusterrsa.analyses.inference.stages import extended
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.single_trials import Predictor, lookups
from clusterrsa.analyses.trf import costs, result, words
from clusterrsa.analyses.trf.ceiling import noise_ceiling
from clusterrsa.analyses.trf.fit import FEWEST_KERNELS, Fit, fit_subject
from clusterrsa.analyses.trf.predictors import word_features
from clusterrsa.errors import InputError
from clusterrsa.labelled.group import GroupTests
from clusterrsa.stage import Stage

# The time of a fit grows with the cube of its weights: features × lags.
_USUAL_WEIGHTS = 3000
_FEWEST_COMPONENTS = 4
_MOST_WEIGHTS = 20_000


class _Band(NamedTuple):
    """A model's predictors: the stage that gives them, their number, and its output's bytes."""

    label: str
    stage: Stage
    features: int
    size: float


class Plan:
    """Plans the fits of the trials in `tables`. Each model has a stage of its own."""

    def __init__(
        self,
        name: str,
        materials: Materials,
        tables: Mapping[str, pd.DataFrame],
        groups: pd.Series,
        fit: Fit,
        tests: GroupTests,
        components: int | None,
    ) -> None:
        self._name, self._materials, self._tables = name, materials, tables
        self._fit, self._tests = fit, tests
        self._subjects = word_groups.subject_parameters(tables, groups)
        self._rows = word_groups.analysed_rows(tables)
        self._continuous, samples = continuous_stage(materials)
        channels, lags = fit.view.shape
        if samples.most < fit.folds * FEWEST_KERNELS * lags:
            raise InputError(f"the recordings are too short for {fit.folds} folds. Lower folds.")
        self._components = components or max(_FEWEST_COMPONENTS, _USUAL_WEIGHTS // lags)
        self._shape = costs.Shape(
            subjects=len(tables),
            trials=max(map(len, tables.values())),
            samples=samples,
            channels=channels,
            lags=lags,
            folds=fit.folds,
            groups=int(groups.max()) + 1 if tests.permutations else 0,
        )

    def stages(
        self,
        scored: list[Predictor],
        covariates: list[Predictor],
        notes: list[str],
        partition: bool,
        ceiling: bool,
    ) -> list[Stage]:
        """The fits, and last the result."""
        models, held = list(map(self._band, scored)), list(map(self._band, covariates))
        fits = [self._fit_stage([*held, model], self._shape.groups) for model in models]
        bands = zip(models + held, scored + covariates, strict=True)
        worded = [band for band, predictor in bands if not predictor.model.sound]
        inputs: dict[str, Any] = {"fits": fits, "features": [band.stage for band in worded]}
        inputs["joint_fits"] = [
            self._fit_stage([*held, *(other for other in models if other is not model), model], 0)
            for model in models
            if partition
        ]
        if ceiling and len(self._tables) > 1:
            inputs["ceiling"] = self._ceiling_stage()
        widest = self._shape._replace(features=max(model.features for model in models))
        scores = Stage(
            f"{self._name}: scores",
            result.stack_fits,
            inputs,
            {
                "labels": [model.label for model in models],
                "featured": [band.label for band in worded],
                "coordinates": map_coordinates(self._materials, self._fit.view),
                "used": {
                    "components": self._components,
                    "covariates": [band.label for band in held],
                    "beyond_timing": self._fit.timing,
                },
                "notes": notes,
                "tests": self._tests,
            },
            **costs.of_stacking(widest, len(models), sum(band.size for band in worded)),
        )
        size = Size(widest.subjects, len(models), widest.channels)
        tested = scores, result.TESTED, self._tests, result.VARIABLES, size
        if widest.groups < 2:
            return [*fits, scores, result_stage(self._name, *tested)]
        cost = costs.of_pooling(widest, len(fits))
        pooled = Stage(
            f"{self._name}: agreement", words.pool_agreement, {"fits": fits}, version=2, **cost
        )
        null = Stage(
            f"{self._name}: flip words",
            words.flip_words,
            {"pooled": pooled},
            {"test": self._tests.map_test},
            span=null_span(self._tests, widest.channels, widest.groups**2, maps=len(fits)),
            memory=cost["memory"],
        )
        last: Stage = result_stage(self._name, *tested, words=[null])
        if len(models) > 1:
            sources, alpha = {"scores": scores, "pooled": pooled}, {"alpha": self._tests.alpha}
            last = extended(last, result.compare_on_new_words, sources, alpha, pooled.disk)
        return [*fits, scores, null, last]

    def _band(self, predictor: Predictor) -> _Band:
        model = predictor.model
        if model.sound:
            return _Band(predictor.label, model.stage, model.features, model.memory)
        shape = self._shape._replace(features=min(model.features, self._components))
        items = len(model.tokens or ()) if predictor.per_token else len(model.words)
        _, (lookup,), _ = lookups([predictor])
        stage = Stage(
            f"{self._name}: features of {predictor.label}",
            word_features,
            {"tables": self._materials.tables, "model": model.stage},
            {
                "rows": self._rows,
                "lookup": lookup,
                "components": shape.features,
                # Centred features leave the response that all words share to the onsets.
                "centred": self._fit.word_onsets,
            },
            **costs.of_features(shape, model.memory, model.features, items),
        )
        return _Band(predictor.label, stage, shape.features, stage.disk)

    def _fit_stage(self, bands: Sequence[_Band], groups: int) -> Stage:
        """The fit of the last band beside the others."""
        predictors = self._fit.word_onsets + sum(band.features for band in bands)
        if predictors * self._shape.lags > _MOST_WEIGHTS:
            raise InputError(
                f"{predictors} features at {self._shape.lags} lags are over {_MOST_WEIGHTS:,} "
                "weights. Lower components, narrow the window, or resample under [preprocess]."
            )
        shape = self._shape._replace(
            groups=groups, features=bands[-1].features, predictors=predictors + 2 * self._fit.timing
        )
        return Stage(
            f"{self._name}: {bands[-1].label}",
            fit_subject,
            {
                "continuous": self._continuous,
                "table": self._materials.tables,
                "survey": self._materials.surveys,
                "bands": [band.stage for band in bands],
            },
            {"fit": self._fit._replace(groups=groups)},
            self._subjects,
            version=2,
            **costs.of_fit(shape, sum(band.size for band in bands)),
        )

    def _ceiling_stage(self) -> Stage:
        tables, width = self._tables.values(), len(self._materials.times)
        has_tokens = all("token" in table and (table["token"] != "").all() for table in tables)
        key = "token" if has_tokens else "word"
        items = pd.concat([table[key] for table in tables]).nunique()
        return Stage(
            f"{self._name}: noise ceiling",
            noise_ceiling,
            {
                "continuous": self._continuous.only(self._tables),
                "tables": self._materials.tables,
            },
            {"rows": self._rows, "channels": self._fit.view.channels, "width": width, "key": key},
            **costs.of_ceiling(self._shape, items, width),
        )
