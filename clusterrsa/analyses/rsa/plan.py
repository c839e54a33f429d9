"""The stages of an `rsa` analysis, and what each costs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from clusterrsa.analyses.materials import Materials, Model
from clusterrsa.analyses.rsa import design, geometry, permutation, scoring
from clusterrsa.analyses.rsa.grand_average import grand_average
from clusterrsa.analyses.rsa.parameters import Rsa
from clusterrsa.analyses.rsa.recipe import MOST_WORDS, Recipe, has_unequal_counts, make_recipe
from clusterrsa.analyses.rsa.result import Labels, conclude
from clusterrsa.analyses.rsa.two_factor import resample_words
from clusterrsa.errors import InputError, listing
from clusterrsa.kernels import draws
from clusterrsa.kernels.comparators import COMPARATORS
from clusterrsa.labelled.trials import READING_MEMORY
from clusterrsa.stage import Span, Stage, each
from clusterrsa.text import alphabetical

_DIMS = {"waveform": (), "time": ("time",), "searchlight": ("time", "channel")}
# Seconds on one core to rank a value, to pass over a value, and for a multiplication and addition.
_RANK, _PASS, _PRODUCT = 1e-8, 1e-9, 4e-11


class Plan:
    """Chooses the words and the estimator as it is made."""

    def __init__(self, analysis: Rsa, name: str, materials: Materials) -> None:
        self._analysis, self._name, self._materials = analysis, name, materials
        self._notes: list[str] = []
        self._comparator = COMPARATORS[analysis.comparator]
        self._waveform = analysis.features == "waveform"
        self._recipe = make_recipe(analysis, materials, self._words())
        self._subjects = len(materials.subjects)
        self._counts = materials.counts[list(self._recipe.words)]
        self._times, sites, repeats = self._recipe.grid
        # Values in one subject's similarities at one time.
        self._per_time = sites * repeats * self._recipe.pairs

    def stages(self) -> list[Stage]:
        """The neural side, which no model touches, and last the result."""
        analysis, recipe, several = self._analysis, self._recipe, self._subjects > 1
        searchlight = recipe.view.channels if analysis.features == "searchlight" else ()
        tests = analysis.group_tests(
            self._materials, over_time=not self._waveform, channels=searchlight
        )
        matrices = self._waveform if analysis.matrices is None else analysis.matrices
        neural = self.geometry(raw=self._waveform or matrices or analysis.pool == "raw")
        inputs: dict[str, Any] = {"scores": self._scores(neural), "among": self._among(self._pairs)}
        if recipe.estimator == "crossblock":
            inputs["design"] = self._block_design(self._pairs[0], self._labels)
        if self._counts_bias() and analysis.count_chance:
            corrected = self.geometry(False, replace(recipe, estimator="count_corrected"))
            inputs["corrected"] = self._scores(corrected)
        if analysis.noise_ceiling and several:
            inputs["ceiling"] = self._ceiling(neural)
        if analysis.permutations:
            inputs["permuted"] = self._permutations(neural, tests)
        if (resamples := self._word_resamples(tests.bootstrap)) and several:
            inputs["resampled"] = self._two_factor(neural, resamples)
        if self._waveform:
            inputs["grand"] = self._grand_average(neural, tests)
        if analysis.vocabulary_correlation:
            inputs["vocabulary"] = self._vocabulary()
        if matrices:
            inputs |= {"geometry": neural, "models": self._pairs[0]}
        points, models = self._times * recipe.patches.sites, len(self._labels)
        squares = 8 * recipe.pairs * points * matrices
        result = Stage(
            self._name,
            conclude,
            inputs,
            {"labels": self.labels(), "tests": tests},
            memory=tests.memory(self._subjects, models, points)
            + 8 * squares
            + 40 * recipe.pairs * models * matrices
            + 200 * points * models**2,
            seconds=0.1
            + 2
            * _RANK
            * points
            * models
            * (tests.bootstrap + tests.permutations * bool(searchlight)),
            disk=squares * (self._subjects + 1)
            + 8 * points * models * (4 * self._subjects + 3 * models),
        )
        return [neural, result]

    def previews(self) -> list[Stage]:
        """What can be said of the words and the models that are ready."""
        ready = [
            [s for s, m in zip(stages, side, strict=True) if m.ready]
            for stages, side in zip(self._pairs, self._models, strict=True)
        ]
        labels = [model.label for model in self._models[0] if model.ready]
        recipe = self._recipe
        summary = f"{len(recipe.words)} words; estimator {recipe.estimator!r}."
        stages = [
            Stage(self._name, design.noted, {}, {"notes": [summary, *self.labels().attrs["notes"]]})
        ]
        if recipe.estimator == "crossblock":
            stages.append(self._block_design(ready[0], labels))
        if labels and all(model.ready for side in self._models for model in side):
            stages.append(self._among(self._pairs))
        return stages

    def labels(self) -> Labels:
        recipe, counts = self._recipe, self._counts
        notes = list(self._notes)
        lacking = {
            s: counts.columns[row == 0]
            for s, row in zip(counts.index, counts.to_numpy(), strict=True)
        }
        notes += [
            f"Subject {subject!r} lacks {listing(words)}, left out for that subject only."
            for subject, words in lacking.items()
            if len(words)
        ]
        if self._counts_bias():
            notes.append(
                "Under `plain`, unequal trial counts alone raise the score of any model that "
                "encodes frequency. `p_group` and `p_words` do not allow for that."
            )
        if self._subjects == 1:
            notes.append("With one subject there is no test across subjects and no noise ceiling.")
        properties = self._materials.words.loc[list(recipe.words)]
        attrs = {"estimator": recipe.estimator, "notes": notes}
        return Labels(
            recipe, _DIMS[self._analysis.features], self._labels, counts, properties, attrs
        )

    def geometry(self, raw: bool, recipe: Recipe | None = None) -> Stage:
        """The stage that gives each subject's similarities."""
        recipe, materials = recipe or self._recipe, self._materials
        inputs = {"trials": materials.trials}
        groups, epoch = (
            recipe.blocks * len(recipe.words),
            len(materials.channels) * len(materials.times),
        )
        reading = 4 * _PASS * materials.trial_count * epoch
        if recipe.metric.whitened:
            inputs["noise"] = Stage(
                f"{self._name}: noise",
                geometry.noise_covariance,
                dict(inputs),
                {"words": recipe.words, "view": recipe.view},
                each(materials.subjects),
                memory=2 * READING_MEMORY
                + 12 * len(recipe.words) * epoch
                + 800 * len(materials.channels) ** 2,
                seconds=4 * reading,
            )
        stored = (2 if self._comparator.form == "ranks" and recipe.pairs < 2**15 else 4) + 4 * raw
        features = recipe.patches.width * len(recipe.view.channels) / min(4, recipe.patches.sites)
        each_value = 2 * _RANK + 2 * _PRODUCT * features * recipe.blocks
        held = materials.trial_count * (4 * epoch + 40 * recipe.repeats) * (recipe.repeats > 1)
        return Stage(
            f"{self._name}: similarities",
            geometry.geometry,
            inputs,
            {"recipe": recipe, "comparator": self._comparator, "raw": raw},
            {subject: {"subject": subject} for subject in materials.subjects},
            Span("time", self._times, stored * self._per_time, each_value * self._per_time),
            memory=READING_MEMORY
            + held
            + 16 * groups * epoch
            + (200 + 18 * recipe.repeats) * recipe.pairs,
            seconds=reading * (1 + recipe.repeats / 20),
            disk=stored * self._per_time * self._times * self._subjects,
        )

    def _words(self) -> list[str]:
        analysis, materials = self._analysis, self._materials
        words = analysis.chosen_words(materials)
        if analysis.equal_counts:
            fewest = materials.counts[words].min()
            words = [word for word in words if fewest[word] >= analysis.equal_counts]
        covered = materials.covered(words, [model for side in self._models for model in side])
        if dropped := alphabetical(set(words) - set(covered)):
            self._notes.append(f"A model lacks {listing(dropped)}, left out for all models.")
        return alphabetical(covered)

    @cached_property
    def _models(self) -> tuple[list[Model], list[Model]]:
        return self._analysis.chosen_models(self._materials)

    @property
    def _labels(self) -> list[str]:
        return [model.label for model in self._models[0]]

    @cached_property
    def _pairs(self) -> list[list[Stage]]:
        return [self._model_pairs(side, self._recipe.words) for side in self._models]

    def _model_pairs(self, models: list[Model], words: Sequence[str]) -> list[Stage]:
        return [
            Stage(
                f"{self._name}: {model.label}",
                scoring.model_pairs,
                {"block": model.stage},
                {"label": model.label, "words": tuple(words)},
                memory=model.memory + len(words) * (32 * len(words) + 40 * model.features),
                seconds=len(words) ** 2 * (_RANK + 2 * _PRODUCT * model.features),
                disk=4 * len(words) ** 2,
            )
            for model in models
        ]

    def _counts_bias(self) -> bool:
        recipe = self._recipe
        return (
            recipe.estimator == "plain"
            and not recipe.drawn
            and has_unequal_counts(self._counts.to_numpy())
        )

    def _comparing(self, pairs: int | None = None) -> float:
        """Bytes that a comparison with all the models holds."""
        return (pairs or self._recipe.pairs) * (64 * sum(map(len, self._models)) + 64)

    def _over_time(
        self,
        task: str,
        function: Any,
        inputs: dict,
        parameters: dict,
        memory: float,
        seconds: float,
    ) -> Stage:
        """A stage that goes through all subjects, at a cost for each time."""
        return Stage(
            f"{self._name}: {task}",
            function,
            inputs | {"covariates": self._pairs[1]},
            parameters | {"comparator": self._comparator},
            span=Span("time", self._times, memory, seconds * self._subjects),
            memory=self._comparing(),
            seconds=0.002 * self._subjects,
        )

    def _scores(self, neural: Stage) -> Stage:
        models, rows = len(self._labels), self._per_time / self._recipe.pairs
        each_value = (
            4 * _RANK * models if self._comparator.statistic == "concordance" else 2 * _PASS
        )
        memory = 24 * self._per_time + 48 * rows * models * (self._subjects + models)
        inputs = {"geometry": neural, "models": self._pairs[0]}
        return self._over_time(
            "scores", scoring.scores, inputs, {}, memory, each_value * self._per_time
        )

    def _ceiling(self, neural: Stage) -> Stage:
        parameters = {
            "raw": self._analysis.pool == "raw",
            "identical": self._recipe.metric.identical,
        }
        cost = (
            64 * self._per_time + 40 * self._subjects * self._recipe.patches.sites,
            2 * _RANK * self._per_time,
        )
        return self._over_time(
            "noise ceiling", scoring.ceiling, {"geometry": neural}, parameters, *cost
        )

    def _word_resamples(self, bootstrap: int) -> int:
        usual = (
            self._waveform
            and bootstrap
            and self._comparator.is_correlation
            and self._recipe.repeats == 1
        )
        given = self._analysis.word_bootstrap
        if given == 1:
            raise InputError("word_bootstrap: one resample has no variance. Use 1000, or 0.")
        return 1000 * bool(usual) if given is None else given

    def _two_factor(self, neural: Stage, count: int) -> Stage:
        models, words = len(self._labels), len(self._recipe.words)
        parameters = {"words": words, "count": count, "seed": self._materials.seed}
        memory = self._per_time * (24 + 64 * models * (count + models) / self._recipe.pairs)
        seconds = 3 * _PRODUCT * count * (models + 2) * self._per_time
        inputs = {"geometry": neural, "models": self._pairs[0]}
        stage = self._over_time(
            "word bootstrap", resample_words, inputs, parameters, memory, seconds
        )
        return replace(stage, memory=stage.memory + 40 * count * words)

    def _permutations(self, neural: Stage, tests: Any) -> list[Stage]:
        analysis, recipe, values = self._analysis, self._recipe, self._per_time * self._times
        apart = (
            self._waveform
            if analysis.subject_permutations is None
            else analysis.subject_permutations
        )
        groups = self._subjects if apart else len((self._counts > 0).drop_duplicates())
        shared = {"comparator": self._comparator, "apart": apart}
        directions = Stage(
            f"{self._name}: pooled subjects",
            permutation.summed_directions,
            {"geometry": neural, "covariates": self._pairs[1]},
            shared,
            memory=self._comparing() + 32 * values + 3 * self._subjects * recipe.pairs,
            seconds=3 * _PASS * values * self._subjects,
            disk=4 * groups * values / recipe.repeats,
        )
        seconds = _PASS * recipe.pairs + _PRODUCT * directions.disk / 4
        span = Span(
            "permutation",
            analysis.permutations,
            8,
            seconds,
            draws.BATCH,
            ("reached", "subject_reached"),
        )
        # The permutations do not depend on how intervals are drawn or on the test across subjects.
        tests = replace(tests, test="wilcoxon", bootstrap=0, alpha=0, min_duration=0)
        return [
            Stage(
                f"{self._name}: permutations of {label}",
                permutation.permute,
                {"directions": directions, "model": model, "covariates": self._pairs[1]},
                shared | {"tests": tests},
                span=span,
                memory=permutation.MEMORY + 200 * recipe.pairs + directions.disk,
            )
            for label, model in zip(self._labels, self._pairs[0], strict=True)
        ]

    def _grand_average(self, neural: Stage, tests: Any) -> Stage:
        interval, pairs = self._analysis.grand_interval, self._recipe.pairs
        resampled = interval == "bootstrap"
        return Stage(
            f"{self._name}: grand average",
            grand_average,
            {"geometry": neural, "models": self._pairs[0], "covariates": self._pairs[1]},
            {
                "comparator": self._comparator,
                "identical": self._recipe.metric.identical,
                "interval": interval,
                "tests": tests,
            },
            memory=self._comparing()
            + 24 * self._per_time
            + resampled * (1e8 + self._subjects * (16 * pairs + 8 * tests.bootstrap)),
            seconds=2 * _RANK * pairs * (tests.bootstrap if resampled else self._subjects),
        )

    def _block_design(self, models: list[Stage], labels: list[str]) -> Stage:
        return Stage(
            f"{self._name}: blocks",
            design.block_design,
            {"tables": self._materials.tables, "models": models},
            {"recipe": self._recipe, "labels": labels},
            memory=self._comparing()
            + self._recipe.repeats * (18 * self._recipe.pairs + 40 * self._materials.trial_count),
            seconds=self._subjects * (0.003 + _RANK * self._recipe.pairs * (2 + len(labels))),
        )

    def _among(self, pairs: list[list[Stage]], count: int | None = None) -> Stage:
        return Stage(
            f"{self._name}: model against model",
            design.model_against_model,
            {"models": pairs[0], "covariates": pairs[1]},
            {"comparator": self._comparator, "labels": self._labels},
            memory=self._comparing(count),
            seconds=2 * _RANK * (count or self._recipe.pairs) * len(self._labels),
        )

    def _vocabulary(self) -> Stage:
        spoken = self._materials.counts.columns[self._materials.counts.any()]
        words = alphabetical(
            frozenset(spoken).intersection(*(m.words for side in self._models for m in side))
        )
        if len(self._labels) < 2 or len(words) > MOST_WORDS:
            raise InputError(
                f"vocabulary_correlation needs two models, and at most {MOST_WORDS} words."
            )
        pairs = [self._model_pairs(side, words) for side in self._models]
        return self._among(pairs, len(words) ** 2 // 2)
