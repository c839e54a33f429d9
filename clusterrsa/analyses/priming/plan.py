"""The stages of a priming analysis."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from clusterrsa.analyses import speech_costs
from clusterrsa.analyses.inference import ResultStage, Scores, Size, null_span
from clusterrsa.analyses.inference.stages import extended, influence_of
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.priming import comparison, effects, influence, maps, result, speech
from clusterrsa.analyses.priming.costs import Costs
from clusterrsa.analyses.priming.design import PAIR, Design
from clusterrsa.labelled.group import GroupTests
from clusterrsa.labelled.trials import View
from clusterrsa.stage import Stage, each


class Plan:
    """Builds each stage from those that it takes as input."""

    def __init__(
        self,
        name: str,
        view: View,
        tests: GroupTests,
        design: Design,
        items: pd.DataFrame,
        drift: np.ndarray,
    ) -> None:
        self._name, self._view, self._tests, self._items = name, view, tests, items
        self._subjects, self._drift = design.trial_groups(), drift
        self._pairs = [
            len(own["targets"][PAIR].drop_duplicates()) for own in self._subjects.values()
        ]
        self._costs = Costs(view.size, len(items), max(self._pairs))

    def subject_effects(self, materials: Materials, timeline: Stage | None, samples: int) -> Stage:
        """`timeline` fits a shared response to remove, which spans this many samples."""
        epoch = len(materials.channels) * len(materials.times)
        inputs, cost = (
            {"trials": materials.trials},
            self._costs.subject_effects(epoch, sum(self._pairs)),
        )
        if timeline is not None:
            inputs["timeline"] = timeline
            cost["memory"] = 2 * cost["memory"] + speech_costs.block_memory(materials, samples, 1)
        title, parameters = f"{self._name}: effects", {"view": self._view}
        return Stage(title, effects.subject_effects, inputs, parameters, self._subjects, **cost)

    def item_effects(self, by_subject: Stage) -> Stage:
        return Stage(
            f"{self._name}: items",
            effects.item_effects,
            {"subjects": by_subject},
            {"items": self._items, "view": self._view},
            **self._costs.item_effects(),
        )

    def standardised(self, averaged: Stage, covariates: Sequence[Stage]) -> Stage:
        return Stage(
            f"{self._name}: standardise",
            maps.standardise,
            {"effects": averaged, "covariates": covariates},
            version=2,
            **self._costs.standardising(),
        )

    def nulls(self, standardised: Stage, similarities: Mapping[str, Stage]) -> list[Stage]:
        if not self._tests.permutations:
            return []
        return [
            Stage(
                f"{self._name}: shuffle {label}",
                maps.shuffle_pairing,
                {"standardised": standardised, "similarity": similarity},
                {"drift": self._drift, "test": self._tests.map_test, "alpha": self._tests.alpha},
                span=null_span(self._tests, self._view.size, len(self._items)),
                version=3,
                **self._costs.shuffling(),
            )
            for label, similarity in similarities.items()
        ]

    def comparisons(
        self,
        standardised: Stage,
        similarities: Mapping[str, Stage],
        compared: Sequence[str],
        null: comparison.Null,
    ) -> list[Stage]:
        if not self._tests.permutations:
            return []
        span = null_span(self._tests, self._view.size, 2 * len(self._items), comparison.TALLIES)
        return [
            Stage(
                f"{self._name}: compare {' with '.join(pair)}",
                comparison.compare_pair,
                {"standardised": standardised, "pair": [similarities[label] for label in pair]},
                {"null": null, "test": self._tests.map_test},
                span=span,
                version=4,
                **self._costs.comparing(),
            )
            for pair in combinations(compared, 2)
        ]

    def subject_scores(
        self,
        by_subject: Stage,
        similarities: Mapping[str, Stage],
        covariates: Sequence[Stage],
        coordinates: Mapping[str, tuple],
    ) -> Scores | None:
        """Subjects' own maps, if there are several subjects."""
        labels, count = np.array(list(similarities), object), len(self._subjects)
        if count < 2:
            return None
        own_maps = Stage(
            f"{self._name}: subjects' maps",
            maps.subject_maps,
            {
                "effects": by_subject,
                "similarities": list(similarities.values()),
                "covariates": covariates,
            },
            subjects=each(self._subjects),
            **self._costs.subject_maps(len(labels), count),
        )
        read = partial(maps.fisher_maps, coordinates={**coordinates, "model": labels})
        by_pair = Stage(
            f"{self._name}: influence of pairs",
            influence.pair_influence,
            {
                "subjects": by_subject,
                "similarities": list(similarities.values()),
                "covariates": covariates,
            },
            **self._costs.influence(len(labels) * influence.WORD_GROUPS),
        )
        size = Size(count, len(labels), self._view.size)
        return Scores(own_maps, read, size, self._tests, influence=(by_pair, influence_of))

    def result(
        self, inputs: Mapping[str, Any], parameters: Mapping[str, Any], scores: Scores | None
    ) -> ResultStage:
        models, compared = len(inputs["similarities"]), len(parameters["compared"])
        if scores is not None:
            flips = scores.flip_stages(self._name)
            inputs = {**inputs, "subjects": scores.source, "subject_nulls": flips}
        cost = self._costs.result(models, len(self._subjects), compared)
        title = f"{self._name}: result"
        return ResultStage(title, result.assemble, inputs, parameters, scores=scores, **cost)

    def with_controls(
        self,
        whole: Stage,
        averaged: Stage,
        similarities: Mapping[str, Stage],
        covariates: Sequence[Stage],
    ) -> Stage:
        """The result's stage, extended by the tests with these covariates."""
        standardised = self.standardised(averaged, covariates)
        inputs = {
            "standardised": standardised,
            "similarities": list(similarities.values()),
            "nulls": self.nulls(standardised, similarities),
        }
        memory = self._costs.result(len(similarities), 0, 0)["memory"]
        return extended(whole, speech.add_controlled, inputs, {"tests": self._tests}, memory)
