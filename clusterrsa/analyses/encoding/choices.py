"""What an `encoding` analysis will do: its trials, models, folds and steps."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clusterrsa.analyses import speech_costs, trial_tests
from clusterrsa.analyses.controls import control_notes
from clusterrsa.analyses.encoding import borrowing, costs
from clusterrsa.analyses.encoding.settings import Encoding
from clusterrsa.analyses.encoding.signal import Signal
from clusterrsa.analyses.encoding.wide import LEADING, leading_components
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.single_trials import Predictor, require_onsets, untimed
from clusterrsa.analyses.speech import Pace, removed_predictors, timeline_stage
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.encoding import Folds
from clusterrsa.labelled.items import commonest_first
from clusterrsa.stage import Stage

# EEG and contextual vectors both change slowly, so trials within this many seconds are alike.
_USUAL_GAP = 10.0
_TRIALS_IN_FOLD = 8
# A study is small, and borrows by default, if its subjects' averages hold at most so many values.
_SMALL_STUDY = 200_000_000
# A session of so many trials × channels × samples is long, and takes two short cuts: see
# `wide.suffice`, and `Signal.step`, whose bins come at no less than this rate in Hz.
_LONG_SESSION, _WORD_TEST_RATE = 20_000_000, 60
# A narrower model would save too little.
_WORTH_TRYING = 1.5


class Choices:
    """Settles the defaults, and refuses what cannot run, as it is made."""

    def __init__(self, analysis: Encoding, name: str, materials: Materials) -> None:
        self._analysis, self._name, self._materials = analysis, name, materials
        scored, covariates, self.notes = _with_features(analysis, *analysis.predictors(materials))
        if analysis.partition and len(scored) < 2:
            raise InputError("partition needs at least two models. Add one, or remove the key.")
        self.tables, notes = analysis.chosen_trials(materials, scored + covariates)
        self.all_trials = pd.concat(self.tables.values())
        self.rows = trial_tests.rows_of(self.tables)
        self.notes += notes
        self.items = {own.label: own.items(self.all_trials) for own in scored + covariates}
        most = max(map(len, self.tables.values()))
        is_long = most * analysis.view(materials).size >= _LONG_SESSION
        # Whoever sets the components or the penalties gets just those.
        tries_leading = is_long and not {"components", "penalties"} & analysis.model_fields_set
        self._reduced: list[str] = []
        self.leading = {
            own.label: LEADING
            for own in scored
            if tries_leading
            and _WORTH_TRYING * LEADING < own.model.features < self.items[own.label]
        }
        self.scored = [self._narrow(predictor) for predictor in scored]
        self.covariates = [self._narrow(predictor) for predictor in covariates]

        words = commonest_first(self.tables)
        self.word_count = len(words)
        self._pace = Pace.of(materials, words)
        self.signal = self._choose_signal()
        step = max(1, int(np.nan_to_num(materials.rate) / _WORD_TEST_RATE)) if is_long else 1
        self.word_signal = replace(self.signal, step=step)
        self.tests = analysis.group_tests(
            materials, over_time=True, channels=self.signal.view.channels
        )
        self.controls = analysis.control_table(materials, words)
        self.notes += control_notes(self.controls)
        self.notes += analysis.correction_notes(self.tests.method)

        self.eeg = {"trials": materials.trials}
        reading = 0.0
        if self._pace.settle("remove_shared", analysis.remove_shared, materials.subjects):
            # With a fit in each time fold, nothing passes between folds.
            blocks = self.signal.folds.count
            self.eeg["timeline"] = timeline_stage(materials, self._pace, words, blocks, True)
            reading = speech_costs.block_memory(materials, self._pace.samples, blocks)
            self.notes += self._pace.notes()
        self.costs = costs.Costs(self.signal, len(self.tables), most, reading)
        self.borrows = self._choose_borrowing(len(words))

    def _narrow(self, predictor: Predictor) -> Predictor:
        """The predictor, or its principal components if a fit may use only the leading ones."""
        model = predictor.model
        most = min(self._analysis.components, model.features)
        if most < min(model.features, self.items[predictor.label]):
            self._reduced.append(predictor.label)
        elif predictor.label not in self.leading:
            return predictor
        rows = len(model.tokens or ()) if predictor.per_token else len(model.words)
        cost = costs.leading_components(rows, model.features, most, model.memory)
        stage = Stage(
            f"{self._name}: components of {predictor.label}",
            leading_components,
            {"model": model.stage},
            {"layer": model.label, "per_token": predictor.per_token, "count": most},
            version=2,
            **cost,
        )
        narrow = replace(model, stage=stage, features=most, memory=cost["disk"])
        return replace(predictor, model=narrow)

    def _choose_signal(self) -> Signal:
        analysis, materials, tables = self._analysis, self._materials, self.tables
        require_onsets(tables, analysis.min_gap)
        count = analysis.folds or _usual_folds(tables)
        if analysis.min_gap is None:
            epoch = float(np.ptp(materials.times))
            folds = Folds(count, epoch, materials.seed, _USUAL_GAP)
            if untimed(tables):
                subjects = listing(untimed(tables))
                self.notes.append(f"Onsets are unknown for {subjects}, so folds have no gap.")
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
        analysis, subjects = self._analysis, len(self.tables)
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
        items = max(words, *self.items.values())
        return not unmet and subjects * items * self.signal.view.size <= _SMALL_STUDY

    def used(self) -> dict[str, Any]:
        """What the defaults came to."""
        folds, unknown = self.signal.folds, untimed(self.tables)
        tables = {subject: table for subject, table in self.tables.items() if len(table)}
        gaps = [0.0 if subject in unknown else folds.gap(own) for subject, own in tables.items()]
        return {
            "folds": folds.count,
            "min_gap": [min(gaps), max(gaps)],
            "remove_shared": "timeline" in self.eeg and removed_predictors(self._materials),
            "remove_neighbours": self.signal.before_onset > 0,
            "whiten": self.signal.whiten and "channels",
            "borrow": self.borrows,
            "reduced": self._reduced,
            "leading": LEADING if self.leading else None,
            "word_test_samples": self.word_signal.step,
            "overlap": self._pace.overlaps,
            "word_permutations": self._analysis.word_draws(self.tests),
            "open": trial_tests.doubt(self._pace, "timeline" in self.eeg),
            **trial_tests.used_controls(self.controls),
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
