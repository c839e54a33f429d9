"""Which stages an `encoding` analysis needs."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clusterrsa.analyses import speech_costs, trial_tests
from clusterrsa.analyses.controls import control_notes
from clusterrsa.analyses.encoding import borrowing, costs, word_test
from clusterrsa.analyses.encoding.ceiling import noise_ceiling
from clusterrsa.analyses.encoding.fit import fit_subject, partition_subject
from clusterrsa.analyses.encoding.result import gather_scores
from clusterrsa.analyses.encoding.settings import VARIABLES, Encoding
from clusterrsa.analyses.encoding.signal import Signal
from clusterrsa.analyses.encoding.wide import leading_components
from clusterrsa.analyses.inference import Size, map_coordinates, result_stage, summary_memory
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.single_trials import Lookup, Predictor, lookups, require_onsets, untimed
from clusterrsa.analyses.speech import Pace, removed_predictors, timeline_stage
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.encoding import Folds
from clusterrsa.labelled.items import commonest_first
from clusterrsa.stage import Span, Stage

# EEG and contextual vectors both change slowly, so trials within this many seconds are alike.
_USUAL_GAP = 10.0
_TRIALS_IN_FOLD = 8
_ITEMS_PER_TRIAL = 3
# A study is small, and borrows by default, if its subjects' averages hold at most so many values.
_SMALL_STUDY = 200_000_000


class Plan:
    """Chooses the trials and the steps as it is made."""

    def __init__(self, analysis: Encoding, name: str, materials: Materials) -> None:
        self._analysis, self._name, self._materials = analysis, name, materials
        scored, covariates, self._notes = _with_features(analysis, *analysis.predictors(materials))
        if analysis.partition and len(scored) < 2:
            raise InputError("partition needs at least two models. Add one, or remove the key.")
        self._tables, notes = analysis.chosen_trials(materials, scored + covariates)
        self._all_trials = pd.concat(self._tables.values())
        self._rows = trial_tests.rows_of(self._tables)
        self._notes += notes
        self._items = {own.label: own.items(self._all_trials) for own in scored + covariates}
        self._reduced: list[str] = []
        self._scored = [self._narrow(predictor) for predictor in scored]
        self._covariates = [self._narrow(predictor) for predictor in covariates]

        words = commonest_first(self._tables)
        self._word_count = len(words)
        self._pace = Pace.of(materials, words)
        self._signal = self._choose_signal()
        self._tests = analysis.group_tests(
            materials, over_time=True, channels=self._signal.view.channels
        )
        self._controls = analysis.control_table(materials, words)
        self._notes += control_notes(self._controls)
        self._notes += analysis.correction_notes(self._tests.method)

        self._eeg = {"trials": materials.trials}
        reading = 0.0
        if self._pace.settle("remove_shared", analysis.remove_shared, materials.subjects):
            # With a fit in each time fold, nothing passes between folds.
            blocks = self._signal.folds.count
            self._eeg["timeline"] = timeline_stage(materials, self._pace, words, blocks, True)
            reading = speech_costs.block_memory(materials, self._pace.samples, blocks)
            self._notes += self._pace.notes()
        most = max(map(len, self._tables.values()))
        self._costs = costs.Costs(self._signal, len(self._tables), most, reading)
        self._borrows = self._choose_borrowing(len(words))

    def stages(self) -> list[Stage]:
        """A fit for each model, so that adding one repeats no other, and the result."""
        analysis, tests = self._analysis, self._tests
        controlled = len(self._controls.columns) > 0
        fits, lent, nulls = [], [], []
        for model in self._scored:
            items = [self._items_stage(model, self._controls[[]])]
            if controlled:
                items.append(self._items_stage(model, self._controls))
            if self._borrows:
                lent.append(self._lending_stage(model, items[0]))
            fits.append(self._fit_stage(model, lent[-1] if lent else None))
            if analysis.word_draws(tests):
                nulls.append(self._word_tallies(model, items))

        inputs: dict[str, Any] = {"fits": fits, "lent": lent}
        if analysis.partition:
            inputs["partition"] = self._partition_stage()
        repeats = len(self._tables) > 1 or self._all_trials["word"].duplicated().any()
        if analysis.noise_ceiling and repeats:
            inputs["ceiling"] = self._ceiling_stage()
        size = Size(len(self._tables), len(self._scored), self._signal.view.size)
        parameters = {
            "labels": [predictor.label for predictor in self._scored],
            "coordinates": map_coordinates(self._materials, self._signal.view),
            "tests": tests,
            "notes": self._notes,
            "used": self._used(),
        }
        cost = costs.gathering(size, summary_memory(tests, size) + sum(own.disk for own in lent))
        scores = Stage(f"{self._name}: scores", gather_scores, inputs, parameters, **cost)
        tested = "gain" if self._covariates else "score"
        words = [own[0] for own in nulls]
        result: Stage = result_stage(
            self._name, scores, tested, tests, VARIABLES, size, words=words
        )
        if controlled:
            words = [own[1] for own in nulls]
            result = trial_tests.with_controlled(result, scores, words, tests, size)
        return [*fits, result]

    def _narrow(self, predictor: Predictor) -> Predictor:
        """The predictor or, if it is too wide, its leading components."""
        model, most = predictor.model, self._analysis.components
        if model.features <= most or self._items[predictor.label] <= most:
            return predictor
        rows = len(model.tokens or ()) if predictor.per_token else len(model.words)
        cost = costs.leading_components(rows, model.features, most, model.memory)
        stage = Stage(
            f"{self._name}: components of {predictor.label}",
            leading_components,
            {"model": model.stage},
            {"layer": model.label, "per_token": predictor.per_token, "count": most},
            **cost,
        )
        self._reduced.append(predictor.label)
        narrow = replace(model, stage=stage, features=most, memory=cost["disk"])
        return replace(predictor, model=narrow)

    def _choose_signal(self) -> Signal:
        analysis, materials, tables = self._analysis, self._materials, self._tables
        require_onsets(tables, analysis.min_gap)
        count = analysis.folds or _usual_folds(tables)
        if analysis.min_gap is None:
            epoch = float(np.ptp(materials.times))
            folds = Folds(count, epoch, materials.seed, _USUAL_GAP)
            if untimed(tables):
                subjects = listing(untimed(tables))
                self._notes.append(f"Onsets are unknown for {subjects}, so folds have no gap.")
        else:
            folds = Folds(count, analysis.min_gap, materials.seed)
        if not any(len(folds.assign(table)) for table in tables.values()):
            raise InputError(
                f"no subject has {folds.needs}. Use more words, or lower folds or min_gap."
            )
        view = analysis.view(materials)
        before_onset = 0
        if self._pace.settle("remove_neighbours", analysis.remove_neighbours, materials.subjects):
            before_onset = int((materials.times[view.samples] < -1e-9).sum())
        return Signal(view, folds, before_onset, analysis.whiten)

    def _choose_borrowing(self, words: int) -> bool:
        analysis, subjects = self._analysis, len(self._tables)
        obstacles = {
            f"at least {borrowing.FEWEST_SUBJECTS} subjects": subjects < borrowing.FEWEST_SUBJECTS,
            "epochs that do not overlap": self._pace.overlaps,
            "subjects who are not compared by `between`": analysis.between is not None,
        }
        unmet = [need for need, stands in obstacles.items() if stands]
        if analysis.borrow and unmet:
            raise InputError(f"borrow needs {unmet[0]}. Remove the key.")
        if analysis.borrow is not None:
            return analysis.borrow
        items = max(words, *self._items.values())
        return not unmet and subjects * items * self._signal.view.size <= _SMALL_STUDY

    def _lookups(self, predictors: list[Predictor]) -> tuple[list[Stage], list[Lookup], float]:
        """`lookups`, with the bytes that it takes to look the vectors up too."""
        models, places, loaded = lookups(predictors)
        values = sum(self._items[own.label] * own.model.features for own in predictors)
        return models, places, loaded + costs.LOOKUP * values

    def _size_of(self, predictors: list[Predictor]) -> tuple[int, int]:
        """The most items that the predictors have together, and all features, controls included."""
        items = [self._items[predictor.label] for predictor in predictors]
        features = sum(min(n, p.model.features) for n, p in zip(items, predictors, strict=True))
        by_token = sum(n for n, p in zip(items, predictors, strict=True) if p.per_token)
        return max(by_token, self._word_count), features + len(self._controls.columns)

    def _fit_stage(self, model: Predictor, lent: Stage | None) -> Stage:
        predictors = [model, *self._covariates]
        models, places, loaded = self._lookups(predictors)
        items, features = self._size_of(predictors)
        inputs: dict[str, Any] = {**self._eeg, "survey": self._materials.surveys, "models": models}
        if lent:
            inputs["borrowed"] = lent
            loaded += self._costs.borrowing(items)
        return Stage(
            f"{self._name}: {model.label}",
            fit_subject,
            inputs,
            {
                "model": places[0],
                "covariates": places[1:],
                "controls": self._controls,
                "signal": self._signal,
                "penalties": self._analysis.penalties,
            },
            {subject: {"subject": subject, "rows": rows} for subject, rows in self._rows.items()},
            **self._costs.fit(features, 4, len(predictors), loaded),
        )

    def _partition_stage(self) -> Stage:
        count, predictors = len(self._scored), self._scored + self._covariates
        models, places, loaded = self._lookups(predictors)
        return Stage(
            f"{self._name}: all models together",
            partition_subject,
            {**self._eeg, "models": models},
            {
                "scored": places[:count],
                "covariates": places[count:],
                "signal": self._signal,
                "penalties": self._analysis.penalties,
            },
            {subject: {"rows": rows} for subject, rows in self._rows.items()},
            **self._costs.fit(self._size_of(predictors)[1], 2 * count + 2, count, loaded),
        )

    def _items_stage(self, model: Predictor, controls: pd.DataFrame) -> Stage:
        models, places, loaded = self._lookups([model, *self._covariates])
        beyond = " beyond the controls" if len(controls.columns) else ""
        return Stage(
            f"{self._name}: {model.label}{beyond}",
            word_test.model_items,
            {"trials": self._materials.tables, "survey": self._materials.surveys, "models": models},
            {
                "model": places[0],
                "covariates": places[1:],
                "controls": controls,
                "rows": self._rows,
            },
            **self._costs.items(*self._size_of([model, *self._covariates]), loaded),
        )

    def _lending_stage(self, model: Predictor, items: Stage) -> Stage:
        return Stage(
            f"{self._name}: {model.label}: other subjects",
            borrowing.lend,
            {**self._eeg, "items": items},
            {"signal": self._signal, "rows": self._rows},
            **self._costs.lend(self._size_of([model, *self._covariates])[0]),
        )

    def _word_tallies(self, model: Predictor, items: list[Stage]) -> list[Stage]:
        """A stage for each of the tests that the `items` stand for."""
        draws, seed = self._analysis.word_draws(self._tests), self._materials.seed
        count, features = self._size_of([model, *self._covariates])
        pool = trial_tests.pool_size(self._costs.products(count))
        surrogates = [
            trial_tests.surrogate_stage(own, count, features, draws, pool, seed) for own in items
        ]
        width = trial_tests.most_surrogates(draws, pool, features)
        # The subjects' mean is of use only if they have items in common.
        averaged = len(self._tables) > 1 and count <= _ITEMS_PER_TRIAL * self._costs.trials
        cost = self._costs.word_test(count, features, width, draws, len(items), averaged)
        sources = len(self._tables) + averaged
        inputs = {"survey": self._materials.surveys, "model": model.model.stage}
        scored = Stage(
            f"{self._name}: {model.label}: relabel words",
            word_test.score_surrogates,
            {**self._eeg, **inputs, "items": items, "surrogates": surrogates},
            {"lookup": lookups([model])[1][0], "signal": self._signal, "rows": self._rows},
            span=Span("position", sources, seconds=cost["seconds"], summed=("statistic",)),
            memory=cost["memory"] + model.model.memory + sum(s.disk for s in items + surrogates),
            disk=cost["disk"],
        )
        shared = {"shape": self._signal.view.shape, "test": self._tests.map_test}
        return [
            Stage(
                f"{own.name}: test over words",
                word_test.tally,
                {"scored": scored},
                {"number": number, **shared},
                **self._costs.tally(draws, scored.disk),
            )
            for number, own in enumerate(items)
        ]

    def _ceiling_stage(self) -> Stage:
        """Contextual models can predict what differs between a word's tokens."""
        by_token = any(predictor.per_token for predictor in self._scored + self._covariates)
        by_token &= len(self._tables) > 1 and "token" in self._all_trials
        keys = self._all_trials[["word", "token"] if by_token else ["word"]]
        numbers = keys.groupby(list(keys), dropna=False).ngroup().to_numpy()
        stops = np.cumsum([len(table) for table in self._tables.values()])
        items = dict(zip(self._tables, np.split(numbers, stops[:-1]), strict=True))
        return Stage(
            f"{self._name}: noise ceiling",
            noise_ceiling,
            self._eeg,
            {"signal": self._signal, "rows": self._rows, "items": items},
            **self._costs.ceiling(numbers.max() + 1),
        )

    def _used(self) -> dict[str, Any]:
        """What the defaults came to."""
        folds, unknown = self._signal.folds, untimed(self._tables)
        tables = {subject: table for subject, table in self._tables.items() if len(table)}
        gaps = [0.0 if subject in unknown else folds.gap(own) for subject, own in tables.items()]
        return {
            "folds": folds.count,
            "min_gap": [min(gaps), max(gaps)],
            "remove_shared": "timeline" in self._eeg and removed_predictors(self._materials),
            "remove_neighbours": self._signal.before_onset > 0,
            "whiten": self._signal.whiten and "channels",
            "borrow": self._borrows,
            "reduced": self._reduced,
            "word_permutations": self._analysis.word_draws(self._tests),
            "open": trial_tests.doubt(self._pace, "timeline" in self._eeg),
            **trial_tests.used_controls(self._controls),
        }


def _usual_folds(tables: dict[str, pd.DataFrame]) -> int:
    """Five, or fewer if the folds would be small: centring costs each fold a trial's worth."""
    trials = np.median([len(table) for table in tables.values()])
    return int(np.clip(np.sqrt(trials / _TRIALS_IN_FOLD), 3, 5))


def _with_features(
    analysis: Encoding, scored: list[Predictor], covariates: list[Predictor]
) -> tuple[list[Predictor], list[Predictor], list[str]]:
    """A model of pairs cannot predict. It is refused if named, and else left out with a note."""
    usable = [predictor for predictor in scored if predictor.model.features]
    named = list(covariates)
    if analysis.models is not None or not usable:
        named += scored
    refused = [predictor.label for predictor in named if not predictor.model.features]
    if refused:
        raise InputError(
            f"{listing(refused)} only compares pairs of words, and so cannot predict a trial. "
            "Use word vectors or word properties."
        )
    skipped = [predictor.label for predictor in scored if predictor not in usable]
    notes = [f"Models of word pairs are left out: {listing(skipped)}."] if skipped else []
    return usable, covariates, notes
