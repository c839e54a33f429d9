"""Which stages an `rsa` analysis needs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from clusterrsa.analyses.base import notes_stage
from clusterrsa.analyses.controls import control_notes, control_values
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa.choices import make_recipe
from clusterrsa.analyses.rsa.controlled import controlled_stage
from clusterrsa.analyses.rsa.coverage import count_pair_sets
from clusterrsa.analyses.rsa.design import block_design_stage, model_against_model_stage
from clusterrsa.analyses.rsa.function_permutation import function_permutation_stages
from clusterrsa.analyses.rsa.geometry import geometry_stage
from clusterrsa.analyses.rsa.grand_average import grand_average_stage
from clusterrsa.analyses.rsa.influence import influence_stage
from clusterrsa.analyses.rsa.mixture import with_mixture
from clusterrsa.analyses.rsa.parameters import RsaSettings
from clusterrsa.analyses.rsa.permutation import permutation_stages
from clusterrsa.analyses.rsa.plane import plane_tests
from clusterrsa.analyses.rsa.recipe import MOST_WORDS, Recipe
from clusterrsa.analyses.rsa.recurrence import RECURRENCE, in_halves, recurrence_stage
from clusterrsa.analyses.rsa.result import Labels, result_stage
from clusterrsa.analyses.rsa.scope import MIXTURE, Scope
from clusterrsa.analyses.rsa.scoring import ceiling_stage, model_stage, scores_stage
from clusterrsa.analyses.rsa.two_factor import two_factor_stage
from clusterrsa.analyses.speech import Pace, removed_predictors
from clusterrsa.errors import InputError, listing
from clusterrsa.kernels.comparators import COMPARATORS, Comparator, find_comparator
from clusterrsa.kernels.estimators import differ_widely, has_unequal_counts
from clusterrsa.labelled.group import GroupTests
from clusterrsa.stage import Stage
from clusterrsa.text import alphabetical


class Plan:
    """Chooses the models, the words and the estimator as it is made."""

    def __init__(self, analysis: RsaSettings, name: str, materials: Materials) -> None:
        self._analysis, self._name, self._materials = analysis, name, materials
        self._waveform = analysis.features == "waveform"
        self._matrices = self._waveform if analysis.matrices is None else analysis.matrices
        self._models, self._covariates = analysis.chosen_models(materials)
        self._recurrence = not self._models
        wanted = analysis.chosen_words(materials)
        covered = materials.covered(wanted, [*self._models, *self._covariates])
        self._uncovered = alphabetical(set(wanted) - set(covered))
        self._pace = Pace.of(materials, covered)
        self._recipe = recipe = make_recipe(analysis, materials, covered, self._pace)
        self._too_rare = alphabetical(set(covered) - set(recipe.words))
        self._counts = materials.counts[list(recipe.words)]
        unequal = not recipe.drawn and has_unequal_counts(self._counts.to_numpy())
        self._biased = recipe.estimator == "plain" and unequal
        self._controls = pd.DataFrame()
        if analysis.controls and not self._recurrence:
            self._controls = control_values(materials, list(recipe.words))
        comparator = find_comparator(analysis.comparator)
        raw = self._waveform or self._matrices or analysis.pool == "raw"
        self._neural = in_halves(recipe) if self._recurrence else recipe
        geometry = self._geometry(self._neural, comparator, raw)
        self._scope = Scope(name, recipe, comparator, geometry, **self._pairs(recipe.words))
        if analysis.mixture:
            self._scope = with_mixture(self._scope)

    def stages(self) -> list[Stage]:
        """The neural side, which no model touches, and last the result."""
        analysis, materials, scope = self._analysis, self._materials, self._scope
        recipe, several = self._recipe, scope.subjects > 1
        tests, labels = self._tests(), self._labels()
        if self._recurrence:
            return [scope.geometry, recurrence_stage(scope, labels, tests)]
        among = model_against_model_stage(scope, len(recipe.words))
        inputs: dict[str, Stage | list[Stage]] = {"scores": scores_stage(scope), "among": among}
        if scope.mixture:
            inputs["mixture"] = scope.mixture
        if recipe.estimator == "crossblock":
            inputs["design"] = block_design_stage(scope, materials)
        if self._biased and analysis.count_chance:
            inputs["corrected"] = self._count_corrected_scores()
        if analysis.noise_ceiling and several:
            inputs["ceiling"] = ceiling_stage(scope, analysis.pool == "raw")
        if analysis.permutations:
            inputs["permuted"] = self._permutations(tests)
            inputs["influence"] = influence_stage(scope)
        if (resamples := self._word_resamples(tests.bootstrap)) and several:
            inputs["resampled"] = two_factor_stage(scope, resamples, materials.seed)
        if self._waveform:
            inputs["grand"] = grand_average_stage(scope, analysis.grand_interval, tests)
        if analysis.vocabulary_correlation:
            inputs["vocabulary"] = self._vocabulary()
        if self._matrices:
            inputs |= {"geometry": scope.geometry, "models": list(scope.models.values())}
        if len(self._controls.columns):
            inputs["controlled"] = self._controlled(labels, tests)
        return [scope.geometry, result_stage(self._name, inputs, labels, tests)]

    def previews(self) -> list[Stage]:
        """What can be said of the words, and of the models that are ready."""
        scope, recipe = self._scope, self._recipe
        notes = [f"{len(recipe.words)} words; estimator {recipe.estimator!r}.", *self._notes()]
        stages = [notes_stage(f"{self._name}: words", notes)]
        ready = {model.label: scope.models[model.label] for model in self._models if model.ready}
        if recipe.estimator == "crossblock":
            early = replace(scope, recipe=self._neural, models=ready)
            stages.append(block_design_stage(early, self._materials))
        if self._models and all(model.ready for model in [*self._models, *self._covariates]):
            stages.append(model_against_model_stage(scope, len(recipe.words)))
        return stages

    def _tests(self) -> GroupTests:
        analysis, recipe = self._analysis, self._recipe
        if recipe.plane:
            return plane_tests(analysis, self._materials)
        sites = recipe.view.channels if analysis.features == "searchlight" else ()
        return analysis.group_tests(self._materials, over_time=not self._waveform, channels=sites)

    def _labels(self) -> Labels:
        scored = [RECURRENCE] if self._recurrence else self._scope.labels
        properties = self._materials.words.loc[list(self._recipe.words)]
        return Labels(self._recipe, scored, self._counts, properties, self._notes(), self._used())

    def _geometry(self, recipe: Recipe, comparator: Comparator, raw: bool) -> Stage:
        return geometry_stage(self._name, self._materials, self._pace, recipe, comparator, raw)

    def _permutations(self, tests: GroupTests) -> list[Stage]:
        given = self._analysis.subject_permutations
        apart = self._waveform if given is None else given
        if self._scope.comparator.function:
            return function_permutation_stages(self._scope, tests, apart)
        groups = self._scope.subjects if apart else self._pair_sets
        return permutation_stages(self._scope, tests, apart, groups)

    @cached_property
    def _pair_sets(self) -> int:
        return count_pair_sets(self._materials, self._recipe)

    def _controlled(self, labels: Labels, tests: GroupTests) -> Stage:
        scope = self._scope
        # Only a correlation can be partial.
        if not scope.comparator.is_correlation:
            spearman = COMPARATORS["spearman"]
            geometry = self._geometry(self._recipe, spearman, raw=False)
            scope = replace(scope, comparator=spearman, geometry=geometry)
        groups = self._pair_sets if tests.permutations else 0
        return controlled_stage(scope, self._materials, self._controls, labels, tests, groups)

    def _count_corrected_scores(self) -> Stage:
        recipe, scope = replace(self._recipe, estimator="count_corrected"), self._scope
        geometry = self._geometry(recipe, scope.comparator, raw=False)
        return scores_stage(replace(scope, geometry=geometry))

    def _used(self) -> dict[str, Any]:
        """What the defaults came to."""
        recipe = self._recipe
        whitened = "channels and samples" if recipe.whitens_samples else "channels"
        used: dict[str, Any] = {
            "blocks": recipe.blocks,
            "remove_shared": recipe.remove_shared and removed_predictors(self._materials),
            "remove_overlap": recipe.remove_overlap,
            "remove_drift": recipe.remove_drift,
            "whiten": recipe.whiten and whitened,
            "emphasis": recipe.emphasis is not None,
            "controls": list(self._controls.columns),
            "open": self._doubt(),
        }
        if "frequency" in self._controls:
            used["frequency_source"] = self._controls.attrs["source"]
        if self._analysis.features == "searchlight":
            used["width"] = (recipe.patches.width - 1) / recipe.patches.rate
            used["step"] = recipe.patches.starts.step / recipe.patches.rate
        if self._scope.mixture:
            used["mixture"] = MIXTURE
        if recipe.plane:
            used["step"] = recipe.patches.width / recipe.patches.rate
            used |= {"recurrence": self._recurrence, "overlaps": self._pace.overlaps}
            tests = self._tests()
            used |= {"test": tests.test, "cluster_alpha": tests.cluster_alpha}
        return used

    def _doubt(self) -> str:
        """What could pass both tests without any response to the model, if anything."""
        recipe, pace = self._recipe, self._pace
        if pace.overlaps and (pace.untimed or not (recipe.remove_shared and recipe.remove_overlap)):
            return (
                "Epochs overlap, and the response to the sound and to neighbouring words was not "
                "removed from all of them. That alone can resemble a model."
            )
        if pace.overlaps and pace.without_durations:
            return (
                "The spoken words' durations are unknown, so some of the response to their sound "
                "is left. That alone can resemble a model."
            )
        counts = self._counts.to_numpy()
        may_lean = recipe.metric.distance or recipe.metric.function
        if may_lean and not recipe.drawn and differ_widely(counts):
            return (
                "Rare words' averages are noisier than common words'. Under this metric that can "
                "shift their ranks toward a model; under correlation or `equal_counts` it cannot."
            )
        if recipe.estimator == "count_corrected" and has_unequal_counts(counts):
            return (
                "The averages have unequal trial counts. Their correction is approximate, and "
                "averages cannot show whether epochs overlapped. Either can resemble a model."
            )
        return ""

    def _notes(self) -> list[str]:
        notes = _lacking_notes(self._counts) + control_notes(self._controls)
        if self._recipe.remove_shared or self._recipe.remove_overlap:
            notes += self._pace.notes()
        if self._doubt():
            notes.append(f"Findings are open. {self._doubt()}")
        if self._uncovered:
            notes.append(f"A model lacks {listing(self._uncovered)}, left out for all models.")
        if self._too_rare:
            notes.append(
                f"Words of which a subject has under {self._recipe.drawn} trials are left out: "
                f"{listing(self._too_rare)}."
            )
        if self._materials.averaged and self._counts.to_numpy().max() == 1:
            notes.append(
                "The averages count as one trial each. If their trial counts differ, give them as "
                "`n_trials`: unequal counts alone raise the score of models that encode frequency."
            )
        if self._biased:
            notes.append(
                "Under `plain`, unequal trial counts alone raise the score of any model that "
                "encodes frequency. `p_group` and `p_words` do not allow for that."
            )
        if len(self._counts) == 1:
            notes.append("With one subject there is no test across subjects and no noise ceiling.")
        return notes

    def _pairs(self, words: Sequence[str]) -> dict[str, Any]:
        return {
            "models": {
                model.label: model_stage(self._name, model, words) for model in self._models
            },
            "covariates": [model_stage(self._name, model, words) for model in self._covariates],
        }

    def _word_resamples(self, bootstrap: int) -> int:
        given = self._analysis.word_bootstrap
        if given == 1:
            raise InputError("word_bootstrap: one resample has no variance. Use 1000, or 0.")
        simple = self._waveform and self._scope.comparator.is_correlation and not self._recipe.drawn
        return (1000 if simple and bootstrap else 0) if given is None else given

    def _vocabulary(self) -> Stage:
        counts = self._materials.counts
        known = (model.words for model in [*self._models, *self._covariates])
        words = alphabetical(frozenset(counts.columns[counts.any()]).intersection(*known))
        if len(self._models) < 2 or len(words) > MOST_WORDS:
            raise InputError(
                f"vocabulary_correlation needs two models, and at most {MOST_WORDS} words."
            )
        return model_against_model_stage(replace(self._scope, **self._pairs(words)), len(words))


def _lacking_notes(counts: pd.DataFrame) -> list[str]:
    return [
        f"Subject {subject!r} lacks {listing(counts.columns[row == 0])}, left out for them only."
        for subject, row in zip(counts.index, counts.to_numpy(), strict=True)
        if not row.all()
    ]
