"""Which stages an `encoding` analysis needs."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clusterrsa.analyses import trial_tests
from clusterrsa.analyses.encoding import borrowing, costs, word_test
from clusterrsa.analyses.encoding.ceiling import noise_ceiling
from clusterrsa.analyses.encoding.choices import Choices
from clusterrsa.analyses.encoding.fit import fit_subject, partition_subject
from clusterrsa.analyses.encoding.result import gather_scores
from clusterrsa.analyses.encoding.settings import VARIABLES
from clusterrsa.analyses.inference import Size, map_coordinates, result_stage, summary_memory
from clusterrsa.analyses.single_trials import Lookup, Predictor, lookups
from clusterrsa.labelled.lexicon import token_keys
from clusterrsa.stage import Span, Stage

_ITEMS_PER_TRIAL = 3


class Plan(Choices):
    """The stages that carry the choices out."""

    def stages(self) -> list[Stage]:
        """A fit for each model, so that adding one repeats no other, and the result."""
        analysis, tests = self._analysis, self.tests
        controlled = len(self.controls.columns) > 0
        fits, lent, nulls = [], [], []
        for model in self.scored:
            items = [self._items_stage(model, self.controls[[]])]
            if controlled:
                items.append(self._items_stage(model, self.controls))
            if self.borrows:
                lent.append(self._lending_stage(model, items[0]))
            fits.append(self._fit_stage(model, lent[-1] if lent else None))
            if analysis.word_draws(tests):
                nulls.append(self._word_tallies(model, items))

        inputs: dict[str, Any] = {"fits": fits, "lent": lent}
        if analysis.partition:
            inputs["partition"] = self._partition_stage()
        repeats = len(self.tables) > 1 or self.all_trials["word"].duplicated().any()
        if analysis.noise_ceiling and repeats:
            inputs["ceiling"] = self._ceiling_stage()
        size = Size(len(self.tables), len(self.scored), self.signal.view.size)
        parameters = {
            "labels": [predictor.label for predictor in self.scored],
            "coordinates": map_coordinates(self._materials, self.signal.view),
            "tests": tests,
            "notes": self.notes,
            "used": self.used(),
        }
        cost = costs.gathering(size, summary_memory(tests, size) + sum(own.disk for own in lent))
        scores = Stage(f"{self._name}: scores", gather_scores, inputs, parameters, **cost)
        tested = "gain" if self.covariates else "score"
        words = [own[0] for own in nulls]
        result: Stage = result_stage(
            self._name, scores, tested, tests, VARIABLES, size, words=words
        )
        if controlled:
            words = [own[1] for own in nulls]
            result = trial_tests.with_controlled(result, scores, words, tests, size)
        return [*fits, result]

    def _lookups(self, predictors: list[Predictor]) -> tuple[list[Stage], list[Lookup], float]:
        """`lookups`, with the bytes that it takes to look the vectors up too."""
        models, places, loaded = lookups(predictors)
        values = sum(self.items[own.label] * own.model.features for own in predictors)
        return models, places, loaded + costs.LOOKUP * values

    def _size_of(self, predictors: list[Predictor]) -> tuple[int, int]:
        """The most items that the predictors have together, and all features, controls included."""
        items = [self.items[predictor.label] for predictor in predictors]
        features = sum(min(n, p.model.features) for n, p in zip(items, predictors, strict=True))
        by_token = sum(n for n, p in zip(items, predictors, strict=True) if p.per_token)
        return max(by_token, self.word_count), features + len(self.controls.columns)

    def _fit_stage(self, model: Predictor, lent: Stage | None) -> Stage:
        predictors = [model, *self.covariates]
        models, places, loaded = self._lookups(predictors)
        items, features = self._size_of(predictors)
        leading = self.leading.get(model.label)
        likely = leading and features - max(0, model.model.features - leading)
        inputs: dict[str, Any] = {**self.eeg, "survey": self._materials.surveys, "models": models}
        if lent:
            inputs["borrowed"] = lent
            loaded += self.costs.borrowing(items)
        return Stage(
            f"{self._name}: {model.label}",
            fit_subject,
            inputs,
            {
                "model": places[0],
                "covariates": places[1:],
                "controls": self.controls,
                "signal": self.signal,
                "penalties": self._analysis.penalties,
                "leading": leading,
            },
            {subject: {"subject": subject, "rows": rows} for subject, rows in self.rows.items()},
            version=2,
            **self.costs.fit(features, 4, len(predictors), loaded, likely),
        )

    def _partition_stage(self) -> Stage:
        count, predictors = len(self.scored), self.scored + self.covariates
        models, places, loaded = self._lookups(predictors)
        return Stage(
            f"{self._name}: all models together",
            partition_subject,
            {**self.eeg, "models": models},
            {
                "scored": places[:count],
                "covariates": places[count:],
                "signal": self.signal,
                "penalties": self._analysis.penalties,
            },
            {subject: {"rows": rows} for subject, rows in self.rows.items()},
            **self.costs.fit(self._size_of(predictors)[1], 2 * count + 2, count, loaded),
        )

    def _items_stage(self, model: Predictor, controls: pd.DataFrame) -> Stage:
        models, places, loaded = self._lookups([model, *self.covariates])
        beyond = " beyond the controls" if len(controls.columns) else ""
        return Stage(
            f"{self._name}: {model.label}{beyond}",
            word_test.model_items,
            {"trials": self._materials.tables, "survey": self._materials.surveys, "models": models},
            {
                "model": places[0],
                "covariates": places[1:],
                "controls": controls,
                "rows": self.rows,
            },
            **self.costs.items(*self._size_of([model, *self.covariates]), loaded),
        )

    def _lending_stage(self, model: Predictor, items: Stage) -> Stage:
        return Stage(
            f"{self._name}: {model.label}: other subjects",
            borrowing.lend,
            {**self.eeg, "items": items},
            {"signal": self.signal, "rows": self.rows},
            **self.costs.lend(self._size_of([model, *self.covariates])[0]),
        )

    def _word_tallies(self, model: Predictor, items: list[Stage]) -> list[Stage]:
        """A stage for each of the tests that the `items` stand for."""
        draws, seed = self._analysis.word_draws(self.tests), self._materials.seed
        count, features = self._size_of([model, *self.covariates])
        binned = replace(self.costs, signal=self.word_signal)
        pool = trial_tests.pool_size(binned.products(count))
        surrogates = [
            trial_tests.surrogate_stage(own, count, features, draws, pool, seed) for own in items
        ]
        width = trial_tests.most_surrogates(draws, pool, features)
        # The subjects' mean is of use only if they have items in common.
        averaged = len(self.tables) > 1 and count <= _ITEMS_PER_TRIAL * self.costs.trials
        keys = min(count * self.signal.folds.count, self._keys if averaged else self.costs.trials)
        cost = binned.word_test(count, keys, features, width, draws, len(items))
        sources = len(self.tables) + averaged
        # The mean reads every subject, so a second shard would only read them again.
        step = sources if averaged else 1
        span = Span("position", sources, 0, cost["seconds"], step, summed=("statistic",))
        inputs = {"survey": self._materials.surveys, "model": model.model.stage}
        scored = Stage(
            f"{self._name}: {model.label}: relabel words",
            word_test.score_surrogates,
            {**self.eeg, **inputs, "items": items, "surrogates": surrogates},
            {"lookup": lookups([model])[1][0], "signal": self.word_signal, "rows": self.rows},
            span=span,
            version=2,
            memory=cost["memory"] + model.model.memory + sum(s.disk for s in items + surrogates),
            disk=cost["disk"],
        )
        shared = {"signal": self.word_signal, "test": self.tests.map_test}
        return [
            Stage(
                f"{own.name}: test over words",
                word_test.tally,
                {"scored": scored},
                {"number": number, **shared},
                **self.costs.tally(draws, scored.disk),
            )
            for number, own in enumerate(items)
        ]

    @cached_property
    def _keys(self) -> int:
        """The most pairs of an item and a time fold that all subjects' trials can have."""
        predictors, count = self.scored + self.covariates, self.signal.folds.count
        names = {"word", *(key for own in predictors if own.per_token for key in own.model.keys)}
        folds = [np.arange(len(own)) * count // max(1, len(own)) for own in self.tables.values()]
        items, _ = pd.factorize(token_keys(self.all_trials, sorted(names)))
        return len(np.unique(items * count + np.concatenate(folds)))

    def _ceiling_stage(self) -> Stage:
        """Contextual models can predict what differs between a word's tokens."""
        by_token = any(predictor.per_token for predictor in self.scored + self.covariates)
        by_token &= len(self.tables) > 1 and "token" in self.all_trials
        keys = self.all_trials[["word", "token"] if by_token else ["word"]]
        numbers = keys.groupby(list(keys), dropna=False).ngroup().to_numpy()
        stops = np.cumsum([len(table) for table in self.tables.values()])
        items = dict(zip(self.tables, np.split(numbers, stops[:-1]), strict=True))
        return Stage(
            f"{self._name}: noise ceiling",
            noise_ceiling,
            self.eeg,
            {"signal": self.signal, "rows": self.rows, "items": items},
            **self.costs.ceiling(numbers.max() + 1),
        )
