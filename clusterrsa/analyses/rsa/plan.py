"""Which stages an `rsa` analysis needs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from clusterrsa.analyses.base import notes_stage
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa.design import block_design_stage, model_against_model_stage
from clusterrsa.analyses.rsa.function_permutation import function_permutation_stages
from clusterrsa.analyses.rsa.geometry import count_pair_sets, geometry_stage
from clusterrsa.analyses.rsa.grand_average import grand_average_stage
from clusterrsa.analyses.rsa.parameters import Rsa
from clusterrsa.analyses.rsa.permutation import permutation_stages
from clusterrsa.analyses.rsa.recipe import MOST_WORDS, make_recipe
from clusterrsa.analyses.rsa.result import Labels, result_stage
from clusterrsa.analyses.rsa.scope import Scope
from clusterrsa.analyses.rsa.scoring import ceiling_stage, model_stage, scores_stage
from clusterrsa.analyses.rsa.two_factor import two_factor_stage
from clusterrsa.errors import InputError, listing
from clusterrsa.kernels.comparators import find_comparator
from clusterrsa.kernels.estimators import has_unequal_counts
from clusterrsa.labelled.group import GroupTests
from clusterrsa.stage import Stage
from clusterrsa.text import alphabetical


class Plan:
    """Chooses the models, the words and the estimator as it is made."""

    def __init__(self, analysis: Rsa, name: str, materials: Materials) -> None:
        self._analysis, self._name, self._materials = analysis, name, materials
        self._waveform = analysis.features == "waveform"
        self._matrices = self._waveform if analysis.matrices is None else analysis.matrices
        self._models, self._covariates = analysis.chosen_models(materials)
        wanted = analysis.chosen_words(materials)
        covered = materials.covered(wanted, [*self._models, *self._covariates])
        self._uncovered = alphabetical(set(wanted) - set(covered))
        self._recipe = recipe = make_recipe(analysis, materials, covered)
        self._too_rare = alphabetical(set(covered) - set(recipe.words))
        self._counts = materials.counts[list(recipe.words)]
        unequal = not recipe.drawn and has_unequal_counts(self._counts.to_numpy())
        self._biased = recipe.estimator == "plain" and unequal
        comparator = find_comparator(analysis.comparator)
        raw = self._waveform or self._matrices or analysis.pool == "raw"
        geometry = geometry_stage(name, materials, recipe, comparator, raw)
        self._scope = Scope(name, recipe, comparator, geometry, **self._pairs(recipe.words))

    def stages(self) -> list[Stage]:
        """The neural side, which no model touches, and last the result."""
        analysis, materials, scope = self._analysis, self._materials, self._scope
        recipe, several = self._recipe, scope.subjects > 1
        sites = recipe.view.channels if analysis.features == "searchlight" else ()
        tests = analysis.group_tests(materials, over_time=not self._waveform, channels=sites)
        among = model_against_model_stage(scope, len(recipe.words))
        inputs: dict[str, Stage | list[Stage]] = {"scores": scores_stage(scope), "among": among}
        if recipe.estimator == "crossblock":
            inputs["design"] = block_design_stage(scope, materials)
        if self._biased and analysis.count_chance:
            inputs["corrected"] = self._count_corrected_scores()
        if analysis.noise_ceiling and several:
            inputs["ceiling"] = ceiling_stage(scope, analysis.pool == "raw")
        if analysis.permutations:
            inputs["permuted"] = self._permutations(tests)
        if (resamples := self._word_resamples(tests.bootstrap)) and several:
            inputs["resampled"] = two_factor_stage(scope, resamples, materials.seed)
        if self._waveform:
            inputs["grand"] = grand_average_stage(scope, analysis.grand_interval, tests)
        if analysis.vocabulary_correlation:
            inputs["vocabulary"] = self._vocabulary()
        if self._matrices:
            inputs |= {"geometry": scope.geometry, "models": list(scope.models.values())}
        properties = materials.words.loc[list(recipe.words)]
        labels = Labels(recipe, list(scope.models), self._counts, properties, self._notes())
        return [scope.geometry, result_stage(self._name, inputs, labels, tests)]

    def previews(self) -> list[Stage]:
        """What can be said of the words, and of the models that are ready."""
        scope, recipe = self._scope, self._recipe
        notes = [f"{len(recipe.words)} words; estimator {recipe.estimator!r}.", *self._notes()]
        stages = [notes_stage(f"{self._name}: words", notes)]
        ready = {model.label: scope.models[model.label] for model in self._models if model.ready}
        if recipe.estimator == "crossblock":
            stages.append(block_design_stage(replace(scope, models=ready), self._materials))
        if all(model.ready for model in [*self._models, *self._covariates]):
            stages.append(model_against_model_stage(scope, len(recipe.words)))
        return stages

    def _permutations(self, tests: GroupTests) -> list[Stage]:
        given = self._analysis.subject_permutations
        apart = self._waveform if given is None else given
        if self._scope.comparator.function:
            return function_permutation_stages(self._scope, tests, apart)
        groups = self._scope.subjects if apart else count_pair_sets(self._materials, self._recipe)
        return permutation_stages(self._scope, tests, apart, groups)

    def _count_corrected_scores(self) -> Stage:
        recipe, scope = replace(self._recipe, estimator="count_corrected"), self._scope
        geometry = geometry_stage(self._name, self._materials, recipe, scope.comparator, raw=False)
        return scores_stage(replace(scope, geometry=geometry))

    def _notes(self) -> list[str]:
        notes = _lacking_notes(self._counts)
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
