"""The parameters of a priming analysis, and its stages."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, ClassVar, Literal

import pandas as pd
from pydantic import Field

from clusterrsa.analyses.base import SignalChoice, WordChoice
from clusterrsa.analyses.map_inference import (
    MapInference,
    flip_stages,
    map_coordinates,
    null_memory,
    null_span,
)
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.priming import comparison, effects, maps, result
from clusterrsa.analyses.priming.design import Design, find_design
from clusterrsa.analyses.priming.predictors import (
    choose_predictors,
    covered_items,
    predictor_stages,
)
from clusterrsa.analyses.roles import PairChoice
from clusterrsa.errors import InputError, suggestion
from clusterrsa.labelled.map_test import MapTest
from clusterrsa.labelled.trials import READING_MEMORY, View
from clusterrsa.settings import OneOrMore
from clusterrsa.stage import Stage, each

# The comparisons grow with the square of the number of models.
_MOST_COMPARED_UNASKED = 6
_SECONDS_PER_BYTE = 2e-9


class Priming(MapInference, PairChoice, SignalChoice, WordChoice):
    """Correlate each pair's priming effect with its similarity, at every channel and time."""

    variables: ClassVar = result.VARIABLES

    contrast: Literal["auto", "difference", "target"] = Field(
        "auto",
        description="`difference` is a word as target minus the same word as prime, and `target` "
        "is the target alone. `auto` takes the difference if most targets are also primes.",
    )
    models: OneOrMore[str] | None = Field(
        None,
        description="Models to score, or numeric columns of the trials, the pair table or the "
        "target words. Default: all models but the covariates.",
    )
    covariates: OneOrMore[str] = Field(
        (), description="Models or numeric columns to remove from both sides of the correlation."
    )
    compare: OneOrMore[str] | None = Field(
        None,
        description="Models to compare with each other; `[]` compares none. Default: all, if "
        f"there are at most {_MOST_COMPARED_UNASKED}.",
    )
    comparison_null: comparison.Null = Field(
        "swap",
        description="`swap` exchanges two models within items. `shuffle`, the paper's, shuffles "
        "the pairing, and rejects too often when the models are equally good.",
    )

    def extra_words(self) -> list[str]:
        return list(self.critical_pairs()["prime"].unique())

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        view = self.view(materials)
        test = self.map_test(materials, view)
        design = find_design(self, self.contrast, materials)
        scored, held = choose_predictors(self.models, self.covariates, design, materials)
        items = design.items()
        items = items[items["word"].isin(self.chosen_words(materials))]
        items, notes = covered_items(items, scored | held, materials)
        if len(items) < 4 + len(held):
            raise InputError(
                f"only {len(items)} pairs are usable, and a correlation needs {4 + len(held)}. "
                + " ".join([*design.notes, *notes])
            )
        compared = self._compared(list(scored), notes)
        similarities = predictor_stages(name, scored, items)
        covariates = list(predictor_stages(name, held, items).values())
        plan = _Plan(name, view, test, len(items))
        by_subject = plan.subject_effects(materials, design)
        averaged = plan.item_effects(by_subject, items)
        standardised = plan.standardised(averaged, covariates)
        inputs = {
            "effects": averaged,
            "standardised": standardised,
            "similarities": list(similarities.values()),
            "nulls": plan.nulls(standardised, similarities),
            "comparisons": plan.comparisons(
                standardised, similarities, compared, self.comparison_null
            ),
            **plan.across_subjects(by_subject, similarities, covariates),
        }
        parameters = {
            "compared": compared,
            "test": test,
            "min_duration": self.min_duration,
            "coordinates": map_coordinates(materials, view),
            "attrs": {"contrast": design.contrast},
            "notes": [*design.notes, *notes],
        }
        count = len(scored) * (20 + 5 * len(materials.subjects) + 25 * len(compared))
        return [plan.stage("result", result.assemble, inputs, parameters, 2 * len(items) + count)]

    def _compared(self, labels: list[str], notes: list[str]) -> list[str]:
        compared = list(dict.fromkeys(labels if self.compare is None else self.compare))
        for label in set(compared) - set(labels):
            raise InputError(f"compare: {label!r} is not scored. {suggestion(label, labels)}")
        if self.compare and len(compared) == 1:
            raise InputError("compare: name at least two models.")
        if self.compare is None and len(labels) > _MOST_COMPARED_UNASKED:
            notes.append(f"The {len(labels)} models are not compared. Name some with `compare`.")
            compared = []
        compared = compared if len(compared) > 1 else []
        if "comparison_null" in self.model_fields_set and not (compared and self.permutations):
            raise InputError("comparison_null needs two models to compare, and permutations.")
        return compared


class _Plan:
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
