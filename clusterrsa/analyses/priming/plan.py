"""The stages of a priming analysis, with their costs."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import pandas as pd

from clusterrsa.analyses.map_inference import (
    flip_stages,
    null_memory,
    null_span,
)
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.priming import comparison, effects, maps
from clusterrsa.analyses.priming.design import Design
from clusterrsa.labelled.map_test import MapTest
from clusterrsa.labelled.trials import READING_MEMORY, View
from clusterrsa.stage import Stage, each

_SECONDS_PER_BYTE = 2e-9


class Plan:
    """Builds the stages. Their costs are counted in float32 maps of the view's size."""

    def __init__(self, name: str, view: View, test: MapTest, items: int) -> None:
        self._name, self._view, self._test, self._items = name, view, test, items
        self._own = items

    def stage(
        self,
        title: str,
        function: Any,
        inputs: Mapping[str, Any],
        parameters: Mapping[str, Any],
        held: int,
        *,
        stored: int | None = None,
        spare: float = 2e7,
        **options: Any,
    ) -> Stage:
        size = 4 * self._view.size
        return Stage(
            f"{self._name}: {title}",
            function,
            inputs,
            parameters,
            memory=held * size + spare,
            seconds=held * size * _SECONDS_PER_BYTE,
            disk=(held / 2 if stored is None else stored) * size,
            **options,
        )

    def subject_effects(self, materials: Materials, design: Design) -> Stage:
        subjects = design.trial_groups()
        pairs = [
            len(own["targets"][["prime", "word"]].drop_duplicates()) for own in subjects.values()
        ]
        self._own = max(pairs)
        whole_epochs = 8 * self._own * len(materials.channels) * len(materials.times)
        return self.stage(
            "effects",
            effects.subject_effects,
            {"trials": materials.trials},
            {"view": self._view},
            4 * self._own,
            stored=sum(pairs),
            spare=READING_MEMORY + 2 * whole_epochs,
            subjects=subjects,
        )

    def item_effects(self, by_subject: Stage, items: pd.DataFrame) -> Stage:
        inputs, parameters = {"subjects": by_subject}, {"items": items, "view": self._view}
        held = self._items + 3 * self._own
        return self.stage(
            "items", effects.item_effects, inputs, parameters, held, stored=len(items)
        )

    def standardised(self, averaged: Stage, covariates: Sequence[Stage]) -> Stage:
        inputs = {"effects": averaged, "covariates": covariates}
        return self.stage(
            "standardise", maps.standardise, inputs, {}, 4 * self._items, stored=self._items
        )

    def nulls(self, standardised: Stage, similarities: Mapping[str, Stage]) -> list[Stage]:
        return [
            self.stage(
                f"shuffle {label}",
                maps.shuffle_pairing,
                {"standardised": standardised, "similarity": similarity},
                {"test": self._test},
                2 * self._items,
                stored=3,
                spare=null_memory(self._view, self._items),
                span=null_span(self._test, self._view, self._items),
                version=2,
            )
            for label, similarity in similarities.items()
            if self._test.permutations
        ]

    def comparisons(
        self,
        standardised: Stage,
        similarities: Mapping[str, Stage],
        compared: Sequence[str],
        null: comparison.Null,
    ) -> list[Stage]:
        return [
            self.stage(
                f"compare {' with '.join(pair)}",
                comparison.compare_pair,
                {"standardised": standardised, "pair": [similarities[label] for label in pair]},
                {"null": null, "test": self._test},
                2 * self._items,
                stored=3,
                spare=null_memory(self._view, 2 * self._items, buffers=4),
                span=null_span(self._test, self._view, 2 * self._items, comparison.TALLIES),
                version=2,
            )
            for pair in combinations(compared, 2)
            if self._test.permutations
        ]

    def across_subjects(
        self, by_subject: Stage, similarities: Mapping[str, Stage], covariates: Sequence[Stage]
    ) -> dict[str, Any]:
        subjects, labels = list(by_subject.subjects or ()), list(similarities)
        if len(subjects) < 2:
            return {"subject_nulls": []}
        own_maps = self.stage(
            "subjects' maps",
            maps.subject_maps,
            {
                "effects": by_subject,
                "similarities": [*similarities.values()],
                "covariates": covariates,
            },
            {},
            5 * self._own + 6 * len(labels),
            stored=len(subjects) * len(labels),
            subjects=each(subjects),
        )
        flips = flip_stages(self._name, own_maps, "z", labels, self._test, self._view)
        return {"subjects": own_maps, "subject_nulls": flips}
