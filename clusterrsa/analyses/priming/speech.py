"""What spoken or closely following words add to a priming analysis.

Similar words tend to be alike in length and frequency. The response to their sound, and to their
neighbours' onsets, can then pass for a priming effect.
"""

from collections.abc import Sequence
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


def shared_response(
    wanted: bool | None, materials: Materials, design: Design
) -> tuple[Stage | None, int, dict[str, Any]]:
    """The stage that fits what all words share, the samples that it spans, and the `used` values.

    There is no stage if the response is not to be removed. By default it is not where all targets
    have the same timing, since it is then the same for all of them.
    """
    if wanted is None and not _timing_varies(materials, design):
        return None, 0, {"remove_shared": False}
    words = list(design.targets["word"].unique())
    pace = Pace.of(materials, words)
    if not pace.settle("remove_shared", wanted, materials.subjects):
        return None, 0, {"remove_shared": False}
    design.notes.extend(pace.notes())
    stage = timeline_stage(materials, pace, words, 1, remove_shared=True)
    return stage, pace.samples, {"remove_shared": removed_predictors(materials)}


def pair_controls(
    materials: Materials, items: pd.DataFrame, notes: list[str]
) -> tuple[Predictors, dict[str, Any]]:
    """The controls of each pair's prime and target, and the `used` values."""
    table = control_values(materials, list(pd.unique(items.to_numpy().ravel())))
    pairs = pd.MultiIndex.from_frame(items)
    controls: Predictors = {}
    for name, column in table.items():
        for role in PAIR:
            values = pd.Series(column[items[role]].to_numpy(), pairs)
            if values.std() > 1e-6:
                controls[f"{name} of {role}"] = values
    if not controls or len(items) < _PAIRS_PER_CONTROL * (len(controls) + 2):
        return {}, {"controls": []}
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
    maps = Patterns.of(standardised).correlations(predictor_values(similarities, standardised).T)
    score = result["score"].copy(data=maps.astype(float))
    added = score.to_dataset(name="controlled_score")
    if nulls:
        verdict = tests.permuted(nulls, score)
        names = "p_group_controlled", score, "controlled_score", "pairs"
        added.update(verdict.variables(*names, tests.alpha))
        added["p_words_controlled"] = added["p_group_controlled"]
    return result.assign(describe(added, VARIABLES).data_vars)


def _timing_varies(materials: Materials, design: Design) -> bool:
    """Whether some subject's targets differ in duration, or in when their neighbours come."""
    reach = max(materials.times[-1], RESPONSE[1]) - min(materials.times[0], 0)
    for subject, events in design.targets.groupby("subject", sort=False)["event"]:
        words = presented_words(materials.event_table(str(subject)))
        if not len(words):
            continue
        after, durations = np.minimum(gaps(words), reach), known_durations(words)
        timing = {"after": after, "before": np.roll(after, 1)}
        timing |= {"duration": durations, "earlier duration": np.roll(durations, 1)}
        if (pd.DataFrame(timing)[words.index.isin(events)].std() > _FIXED_SECONDS).any():
            return True
    return False
