"""Which stages a `trial_rsa` analysis needs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses import speech_costs, trial_tests
from clusterrsa.analyses.controls import control_notes
from clusterrsa.analyses.inference import Size, result_stage, summary_memory
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.single_trials import Predictor, lookups, require_onsets
from clusterrsa.analyses.speech import Pace, removed_predictors, timeline_stage
from clusterrsa.analyses.trial_rsa import costs, word_test
from clusterrsa.analyses.trial_rsa.scoring import (
    Scoring,
    correlate_and_score,
    gather_scores,
    score_subject,
)
from clusterrsa.analyses.trial_rsa.settings import VARIABLES, TrialRsa
from clusterrsa.errors import InputError
from clusterrsa.labelled.items import commonest_first
from clusterrsa.labelled.lexicon import token_keys
from clusterrsa.labelled.pairs import neural_similarity
from clusterrsa.labelled.trials import session_clock
from clusterrsa.stage import Stage, each

# Pairs are counted in 32 bits.
MOST_TRIALS = 90_000
# The shared response is fitted in this many blocks. Pairs within one are left out, since the fit
# makes their noise unlike.
_BLOCKS = 10
# The similarities of more trials than this, and than a pattern has values, would add over half to
# the trials' own size on disk. They take only seconds to work out again, so they are not stored.
_ALWAYS_STORED = 5000


class Plan:
    """Chooses the trials and the steps as it is made."""

    def __init__(self, analysis: TrialRsa, name: str, materials: Materials) -> None:
        self._analysis, self._name, self._materials = analysis, name, materials
        self._scored, self._covariates = analysis.predictors(materials)
        self._tables, self._notes = analysis.chosen_trials(
            materials, self._scored + self._covariates
        )
        self._trials = [len(table) for table in self._tables.values()]
        self._view = analysis.view(materials, from_onset=True)
        self._tests = analysis.group_tests(materials, over_time=False)
        self._check()

        adjusts = analysis.adjusts
        self._words = commonest_first(self._tables)
        self._pace = Pace.of(materials, self._words)
        self._whitens = adjusts if analysis.whiten is None else analysis.whiten
        asked = analysis.remove_shared if adjusts else bool(analysis.remove_shared)
        self._removes_shared = self._pace.settle("remove_shared", asked, materials.subjects)
        if self._removes_shared:
            self._notes += self._pace.notes()
        self._controls = pd.DataFrame(index=self._words)
        if adjusts:
            self._controls = analysis.control_table(materials, self._words)
        self._notes += control_notes(self._controls)

        # An unadjusted score is no finding whatever its p, so its words are tested only on request.
        asks_for_draws = {"permutations", "word_permutations"} & analysis.model_fields_set
        self._draws = analysis.word_draws(self._tests) if adjusts or asks_for_draws else 0
        self._unit: Literal["word", "trial"] | None = None
        self._units = [0]
        if self._draws and any(predictor.per_token for predictor in self._scored):
            self._unit, self._units = "trial", self._trials
        elif self._draws:
            self._unit = "word"
            self._units = [table["word"].nunique() for table in self._tables.values()]

    def stages(self) -> list[Stage]:
        """The neural side, which no model touches, the subjects' scores, and the result."""
        tests, controlled = self._tests, len(self._controls.columns) > 0
        neural = self._neural_stage()
        scores = self._score_stage(neural)
        if max(self._trials) > max(_ALWAYS_STORED, self._view.size):
            scores = _in_one_stage(neural, scores)
        size = Size(len(self._tables), len(self._scored), 1)
        gathered = Stage(
            f"{self._name}: all scores",
            gather_scores,
            {"scores": scores},
            {"tests": tests, "notes": self._notes, "used": self._used()},
            memory=summary_memory(tests, size) + 4 * scores.disk / size.subjects,
        )
        tested = "adjusted_score" if self._analysis.adjusts else "score"
        words = self._word_tallies(scores, controlled=False)
        result: Stage = result_stage(
            self._name, gathered, tested, tests, VARIABLES, size, words=words
        )
        if controlled:
            words = self._word_tallies(scores, controlled=True)
            result = trial_tests.with_controlled(result, gathered, words, tests, size)
        return [neural, scores, result]

    @cached_property
    def _all_trials(self) -> pd.DataFrame:
        return pd.concat(self._tables.values())

    def _check(self) -> None:
        analysis = self._analysis
        require_onsets(self._tables, analysis.min_gap)
        if self._view.size < 3:
            raise InputError(
                f"a correlation between trials needs at least 3 values, and window and channels "
                f"leave {self._view.size}. Widen them."
            )
        if analysis.semipartial and len(self._scored) < 2:
            raise InputError("semipartial needs at least two models. Add one, or remove the key.")
        if max(self._trials) > MOST_TRIALS:
            raise InputError(
                f"a subject has {max(self._trials):,} trials, and the limit is {MOST_TRIALS:,}. "
                "Use fewer words, with `top` or `subset`."
            )
        enough = [
            table
            for table in self._tables.values()
            if len(table) >= 3 and (analysis.same_word or table["word"].nunique() > 1)
        ]
        if not enough:
            raise InputError("no subject has 3 trials, of more than one word. Use more words.")
        if all(np.ptp(session_clock(table)) < analysis.min_gap for table in enough):
            raise InputError(
                f"no two trials are min_gap = {analysis.min_gap:g} seconds apart. Lower it, or "
                "check that onsets are in seconds."
            )

    def _neural_stage(self) -> Stage:
        """It knows nothing of models or of which pairs count, so changing those repeats nothing."""
        materials, pace = self._materials, self._pace
        inputs = {"trials": materials.trials}
        reading = 0.0
        if self._removes_shared:
            inputs["timeline"] = timeline_stage(materials, pace, self._words, _BLOCKS, True)
            reading = speech_costs.block_memory(materials, pace.samples, _BLOCKS)
        return Stage(
            f"{self._name}: trial similarities",
            neural_similarity,
            inputs,
            {"view": self._view, "whiten": self._whitens, "rate": materials.rate},
            {
                subject: {"rows": rows}
                for subject, rows in trial_tests.rows_of(self._tables).items()
            },
            **costs.neural(self._trials, self._view, self._whitens, materials.rate, reading),
        )

    def _score_stage(self, neural: Stage) -> Stage:
        analysis, materials, covariates = self._analysis, self._materials, len(self._covariates)
        predictors = self._covariates + self._scored
        models, places, loaded = lookups(predictors)
        labels = [predictor.label for predictor in self._scored]
        sizes = [(max(map(p.items, self._tables.values())), p.model.features) for p in predictors]
        held = 1 + (len(predictors) if analysis.semipartial else covariates)
        forms = 1 + analysis.adjusts + (len(self._controls.columns) > 0)
        scoring = Scoring(
            min_gap=analysis.min_gap,
            same_word=analysis.same_word,
            adjust=analysis.adjusts,
            semipartial=analysis.semipartial,
            reach=float(np.ptp(materials.times)),
            residuals=self._unit,
        )
        return Stage(
            f"{self._name}: scores",
            score_subject,
            {
                "neural": neural,
                "trials": materials.tables,
                "survey": materials.surveys,
                "models": models,
            },
            {
                "covariates": places[:covariates],
                "scored": dict(zip(labels, places[covariates:], strict=True)),
                "controls": self._controls,
                "scoring": scoring,
            },
            each(self._tables),
            **costs.scores(self._trials, self._units, sizes, held, forms, loaded),
        )

    def _word_tallies(self, scores: Stage, controlled: bool) -> list[Stage]:
        """The stages of each model's test over words, or of that beyond the controls."""
        if not self._draws:
            return []
        residuals, units = scores, self._units
        if self._unit == "trial" and len(self._scored) > 1:
            # Subjects who heard the same tokens are pooled once, for all the models.
            keys = sorted({key for p in self._scored if p.per_token for key in p.model.keys})
            tokens = len(set(token_keys(self._all_trials, ["word", *keys])))
            if tokens**2 < sum(own**2 for own in units):
                residuals, units = self._pool_stage(scores, keys, tokens, controlled), [tokens]
        return [self._word_tally(residuals, units, model, controlled) for model in self._scored]

    def _pool_stage(self, scores: Stage, keys: list[str], tokens: int, controlled: bool) -> Stage:
        return Stage(
            f"{self._name}: pooled subjects",
            word_test.pool_subjects,
            {"scores": scores, "trials": self._materials.tables},
            {"rows": trial_tests.rows_of(self._tables), "keys": keys, "number": int(controlled)},
            **costs.pooling(self._trials, tokens),
        )

    def _word_tally(
        self, residuals: Stage, units: list[int], predictor: Predictor, controlled: bool
    ) -> Stage:
        """`residuals` are each subject's scores or their pool, and have so many `units`."""
        name, model = f"{self._name}: {predictor.label}", predictor.model
        controls = self._controls[[]]
        if controlled:
            name, controls = f"{name} beyond the controls", self._controls
        materials, rows = self._materials, trial_tests.rows_of(self._tables)
        count = max(predictor.items(self._all_trials), len(self._words))
        items = Stage(
            name,
            word_test.model_items,
            {"trials": materials.tables, "survey": materials.surveys, "model": model.stage},
            {"lookup": lookups([predictor])[1][0], "controls": controls, "rows": rows},
            **costs.items(self._trials, count, model.features, model.memory),
        )
        separately = sum(units**2 for units in self._units)
        pool = trial_tests.pool_size(min(count**2, separately) / len(self._tables))
        features = max(model.features or count, word_test.COSINES)
        seed = materials.seed
        surrogates = trial_tests.surrogate_stage(items, count, features, self._draws, pool, seed)
        width = trial_tests.most_surrogates(self._draws, pool, features)
        by_item = count**2 < sum(own**2 for own in units)
        parameters = {"by_item": by_item, "test": self._tests.map_test}
        function: Callable[..., xr.Dataset] = word_test.tally_pool
        if residuals.subjects is not None:
            function = word_test.tally_subjects
            parameters["number"] = int(controlled)
        return Stage(
            f"{name}: relabel words",
            function,
            {"residuals": residuals, "items": items, "surrogates": surrogates},
            parameters,
            **costs.tally(units, count * by_item, width, items.disk + surrogates.disk),
        )

    def _used(self) -> dict[str, Any]:
        """What the defaults came to."""
        whitened = "channels and samples" if len(self._view.samples) > 1 else "channels"
        return {
            "adjust": self._analysis.adjusts,
            "remove_shared": self._removes_shared and removed_predictors(self._materials),
            "blocks": _BLOCKS if self._removes_shared else None,
            "whiten": self._whitens and whitened,
            "word_permutations": self._draws,
            "open": trial_tests.doubt(self._pace, self._removes_shared),
            **trial_tests.used_controls(self._controls),
        }


def _in_one_stage(neural: Stage, scores: Stage) -> Stage:
    """The scores' stage, working out the trials' similarities by itself."""
    inputs = {name: stage for name, stage in scores.inputs.items() if stage is not neural}
    inputs["signal"] = neural.inputs["trials"]
    if "timeline" in neural.inputs:
        inputs["timeline"] = neural.inputs["timeline"]
    return Stage(
        scores.name,
        correlate_and_score,
        inputs,
        {**scores.parameters, "pattern": neural.parameters},
        neural.subjects,
        memory=max(neural.memory, scores.memory),
        seconds=neural.seconds + scores.seconds,
        disk=scores.disk,
    )
