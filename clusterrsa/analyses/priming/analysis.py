"""The parameters of a priming analysis, and the choices that follow from them."""

from typing import ClassVar, Literal

import pandas as pd
from pydantic import Field

from clusterrsa.analyses.base import SignalChoice, WordChoice, notes_stage
from clusterrsa.analyses.conditions import paired_trials
from clusterrsa.analyses.controls import ControlChoice
from clusterrsa.analyses.inference import MapInference, map_coordinates
from clusterrsa.analyses.materials import Materials, Model, names_model
from clusterrsa.analyses.priming import comparison, result, speech
from clusterrsa.analyses.priming.design import Design, find_design
from clusterrsa.analyses.priming.order import drift_terms
from clusterrsa.analyses.priming.plan import Plan
from clusterrsa.analyses.priming.predictors import (
    Predictors,
    choose_predictors,
    covered_items,
    predictor_stages,
)
from clusterrsa.analyses.priming.presentation import present
from clusterrsa.analyses.roles import PairChoice
from clusterrsa.errors import InputError, suggestion
from clusterrsa.settings import OneOrMore
from clusterrsa.stage import Stage
from clusterrsa.text import match

# The comparisons grow with the square of the number of models.
_MOST_COMPARED_UNASKED = 6


class Priming(MapInference, PairChoice, SignalChoice, WordChoice, ControlChoice):
    """Correlate each pair's priming effect with its similarity, at every channel and time."""

    variables: ClassVar = result.VARIABLES | speech.VARIABLES
    present: ClassVar = staticmethod(present)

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
        description="Models or columns to compare with each other; `[]` compares none. Default: "
        f"all, if there are at most {_MOST_COMPARED_UNASKED}.",
    )
    comparison_null: comparison.Null = Field(
        "swap",
        description="`swap` exchanges two models within items. `shuffle`, the paper's, shuffles "
        "the pairing, and rejects too often when the models are equally good.",
    )
    remove_shared: bool | None = Field(
        None,
        description="Remove the response that all words share: to each onset, to a word's lasting, "
        "and to the envelope of any audio. Default: where epochs overlap and their timing varies.",
    )

    def extra_words(self) -> list[str]:
        return list(self.critical_pairs()["prime"].unique())

    def modelled_words(self, materials: Materials) -> list[str]:
        items = self._items(find_design(self, self.contrast, materials), materials)
        return list(pd.unique(items.to_numpy().ravel()))

    def sortable_trials(self, materials: Materials) -> pd.DataFrame:
        trials = paired_trials(self, materials)
        return trials[(trials["role"] == "target") & ~trials["filler"]]

    def reference_trials(self, materials: Materials, chosen: pd.DataFrame) -> pd.DataFrame:
        """Each word's trials as a prime: those in the chosen condition, or else all."""
        trials = paired_trials(self, materials)
        primes = trials[(trials["role"] == "prime") & ~trials["filler"]]
        primes = primes[primes["subject"].isin(chosen["subject"])]
        alike = pd.Series(True, primes.index)
        names = [*self.trial_subset(materials), *(self.by or ())]
        for at in match(names, primes.columns):
            if at >= 0:
                column = primes.columns[at]
                alike &= primes[column].isin(trials.loc[chosen.index, column])
        has_own = alike.groupby([primes["subject"], primes["word"]]).transform("any")
        return primes[alike | ~has_own]

    def previews(self, name: str, materials: Materials) -> list[Stage]:
        design, scored, held, items = self._choose(materials)
        ready: Predictors = {
            label: source
            for label, source in (scored | held).items()
            if isinstance(source, Model) and source.ready
        }
        notes = notes_stage(f"{name}: design", design.notes)
        return [notes, *predictor_stages(name, ready, items).values()]

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        view = self.view(materials)
        tests = self.map_tests(materials, view)
        design, scored, held, items = self._choose(materials)
        compared = self._compared(list(scored), design.notes)
        similarities = predictor_stages(name, scored, items)
        covariates = list(predictor_stages(name, held, items).values())
        plan = Plan(name, view, tests, design, items, drift_terms(materials, design, items))
        removal = speech.Removal.of(self.remove_shared, materials, design, items)
        covariates += predictor_stages(name, removal.covariates, items).values()
        used = removal.used(materials)
        controls: Predictors = {}
        if self.controls:
            controls, recorded = speech.pair_controls(materials, items, design.notes)
            used |= recorded
        by_subject = plan.subject_effects(materials, removal.timeline, removal.samples)
        averaged = plan.item_effects(by_subject)
        standardised = plan.standardised(averaged, covariates)
        inputs = {
            "effects": averaged,
            "standardised": standardised,
            "similarities": list(similarities.values()),
            "nulls": plan.nulls(standardised, similarities),
            "comparisons": plan.comparisons(
                standardised, similarities, compared, self.comparison_null
            ),
        }
        coordinates = map_coordinates(materials, view)
        scores = plan.subject_scores(by_subject, similarities, covariates, coordinates)
        parameters = {
            "compared": compared,
            "tests": tests,
            "coordinates": coordinates,
            "used": {"contrast": design.contrast, "controls": [], **used},
            "notes": design.notes + self.correction_notes(tests.method),
        }
        whole = plan.result(inputs, parameters, scores)
        if not controls:
            return [whole]
        further = predictor_stages(name, controls, items).values()
        return [plan.with_controls(whole, averaged, similarities, [*covariates, *further])]

    def _choose(self, materials: Materials) -> tuple[Design, Predictors, Predictors, pd.DataFrame]:
        """The design, the predictors to score, the covariates, and the items that they cover."""
        design = find_design(self, self.contrast, materials)
        names = self.models
        if names is None and self.compare:
            usual = (m for m in materials.models if not names_model(self.covariates, m))
            names = (*usual, *self.compare)
        scored, held = choose_predictors(names, self.covariates, design, materials)
        items = covered_items(
            self._items(design, materials), scored | held, materials, design.notes
        )
        if len(items) < 4 + len(held):
            raise InputError(
                f"only {len(items)} pairs are usable, and a correlation needs {4 + len(held)}. "
                + " ".join(design.notes)
            )
        return design, scored, held, items

    def _items(self, design: Design, materials: Materials) -> pd.DataFrame:
        items = design.items()
        return items[items["word"].isin(self.chosen_words(materials))]

    def _compared(self, labels: list[str], notes: list[str]) -> list[str]:
        compared = list(dict.fromkeys(labels if self.compare is None else self.compare))
        for label in set(compared) - set(labels):
            raise InputError(f"compare: {label!r} is not scored. {suggestion(label, labels)}")
        if self.compare and len(compared) == 1:
            raise InputError("compare: name at least two models.")
        if self.compare is None and len(labels) > _MOST_COMPARED_UNASKED:
            notes.append(f"The {len(labels)} models are not compared. Name some with `compare`.")
            compared = []
        if len(compared) < 2:
            compared = []
        if "comparison_null" in self.model_fields_set and not (compared and self.permutations):
            raise InputError("comparison_null needs two models to compare, and permutations.")
        return compared
