"""What spoken or closely following words add to a priming analysis.

Similar words tend to be alike in length and frequency. The response to their sound, and to their
neighbours' onsets, can then pass for a priming effect.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.controls import control_notes, control_values
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.priming.design import PAIR, Design
from clusterrsa.analyses.priming.maps import Patterns, predictor_values
from clusterrsa.analyses.priming.predictors import Predictors
from clusterrsa.analyses.speech import Pace, removed_predictors, timeline_stage
from clusterrsa.labelled.controls import control_basis
from clusterrsa.labelled.group import GroupTests, Tallies
from clusterrsa.labelled.timeline import RESPONSE, gaps, known_durations, presented_words
from clusterrsa.schema import Variable, describe
from clusterrsa.stage import Stage

# Timing that varies by less than a screen's frame counts as fixed.
_FIXED_SECONDS = 0.02
# With fewer pairs for each, the controls would leave nothing to test.
_PAIRS_PER_CONTROL = 3

VARIABLES = {
    "controlled_score": Variable("`score` beyond both words' length, duration and frequency"),
    "p_group_controlled": Variable("`p_group` of `controlled_score`"),
    "p_group_controlled_uncorrected": Variable("`p_group_uncorrected` of `controlled_score`"),
    "p_words_controlled": Variable("The same as `p_group_controlled`"),
}


@dataclass(frozen=True)
class Removal:
    """How the response that all words share is taken out of the effects, if it is.

    Attributes
    ----------
    timeline, samples
        The stage that fits it, and the length of the longest subject's timeline.
    covariates
        Each pair's timing. The fit's own error follows that, as similarity may, so it is held too.
    """

    timeline: Stage | None = None
    samples: int = 0
    covariates: Predictors = field(default_factory=dict)

    @classmethod
    def of(
        cls, wanted: bool | None, materials: Materials, design: Design, items: pd.DataFrame
    ) -> "Removal":
        """By default nothing is removed where all targets have the same timing."""
        if wanted is False:
            return cls()
        timing = _varying_timing(materials, design)
        if wanted is None and not len(timing.columns):
            return cls()
        words = list(design.targets["word"].unique())
        pace = Pace.of(materials, words)
        if not pace.settle("remove_shared", wanted, materials.subjects):
            return cls()
        design.notes.extend(pace.notes())
        means = timing.groupby([design.targets[role] for role in PAIR]).mean()
        means = means.reindex(pd.MultiIndex.from_frame(items))
        timeline = timeline_stage(materials, pace, words, 1, remove_shared=True)
        return cls(timeline, pace.samples, _usable(dict(means.fillna(means.mean()).items())))

    def used(self, materials: Materials) -> dict[str, Any]:
        if self.timeline is None:
            return {"remove_shared": False}
        return {"remove_shared": removed_predictors(materials), "timing": list(self.covariates)}


def pair_controls(
    materials: Materials, items: pd.DataFrame, notes: list[str]
) -> tuple[Predictors, dict[str, Any]]:
    """The controls of each pair's prime and target, and the `used` values."""
    table = control_values(materials, list(pd.unique(items.to_numpy().ravel())))
    pairs = pd.MultiIndex.from_frame(items)
    controls = _usable(
        {
            f"{name} of {role}": pd.Series(column[items[role]].to_numpy(), pairs)
            for name, column in table.items()
            for role in PAIR
        }
    )
    if not controls:
        return {}, {"controls": []}
    linear = pd.DataFrame(controls).to_numpy()
    curves = control_basis(linear / linear.std(0))[:, len(controls) :]
    for number, curve in enumerate(curves.T, 1):
        controls[f"curve {number} of the controls"] = pd.Series(curve, pairs)
    notes += control_notes(table)
    used: dict[str, Any] = {"controls": list(table.columns)}
    if "frequency" in table:
        used["frequency_source"] = table.attrs["source"]
    return controls, used


def add_controlled(
    result: xr.Dataset,
    standardised: xr.Dataset,
    similarities: Sequence[xr.Dataset],
    nulls: Tallies,
    tests: GroupTests,
) -> xr.Dataset:
    """The result with the maps and tests that have the controls as further covariates."""
    maps = Patterns.of(standardised).scores(predictor_values(similarities, standardised).T)
    score = result["score"].copy(data=maps.astype(float))
    added = score.to_dataset(name="controlled_score")
    if nulls:
        verdict = tests.permuted(nulls, score)
        names = "p_group_controlled", score, "controlled_score", "pairs"
        added.update(verdict.variables(*names, tests.alpha))
        added["p_words_controlled"] = added["p_group_controlled"]
    return result.assign(describe(added, VARIABLES).data_vars)


def _usable(columns: dict[str, pd.Series]) -> Predictors:
    """The columns that vary over the pairs, or none if the pairs are too few for them."""
    varying: Predictors = {name: own for name, own in columns.items() if own.std() > 1e-6}
    pairs = max(map(len, columns.values()), default=0)
    return varying if pairs >= _PAIRS_PER_CONTROL * (len(varying) + 2) else {}


def _varying_timing(materials: Materials, design: Design) -> pd.DataFrame:
    """Seconds for each target trial, of those kinds that vary within some subject."""
    reach = max(materials.times[-1], RESPONSE[1]) - min(materials.times[0], 0)
    tables = []
    for subject, events in design.targets.groupby("subject", sort=False)["event"]:
        words = presented_words(materials.event_table(str(subject)))
        if not len(words):
            continue
        after, durations = np.minimum(gaps(words), reach), known_durations(words)
        timing = {
            "duration of the target": durations,
            "duration of the word before": np.roll(durations, 1),
            "time since the word before": np.roll(after, 1),
            "time to the next word": after,
        }
        tables.append(pd.DataFrame(timing, words.index).reindex(events).set_axis(events.index))
    if not tables:
        return pd.DataFrame(index=design.targets.index)
    spreads = pd.DataFrame([table.std() for table in tables]).max()
    return pd.concat(tables).loc[:, spreads > _FIXED_SECONDS]
