"""Comparing subjects whose channels differ with their group.

A score that pools channels depends on which there are. If one group wore a larger cap, that alone
would make the groups differ. So they are compared without the channels that go with the group.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from clusterrsa.analyses.base import SignalChoice
from clusterrsa.analyses.comparisons.conditions import with_notes
from clusterrsa.analyses.comparisons.subjects import between_design
from clusterrsa.analyses.inference import BetweenChoice, ResultStage
from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.between import Between
from clusterrsa.labelled.montages import alike_columns
from clusterrsa.stage import Stage

# Uncorrected, since leaving a channel out by mistake does little harm.
_ALPHA = 0.05


def on_comparable_channels(
    analysis: BetweenChoice,
    materials: Materials,
    result: ResultStage,
    plan: Callable[[BetweenChoice], Stage],
) -> ResultStage:
    """The result, with the `scores` on which subjects can be compared. `plan` gives a result."""
    if not materials.lacking or result.scores is None or not isinstance(analysis, SignalChoice):
        return result
    channels = np.array(analysis.view(materials).channels, object)
    between, _ = between_design(analysis, materials)
    rows = materials.counts.index.get_indexer(between.values.index)
    recorded = materials.recorded(list(channels))
    mixes = dict(analysis).get("features") == "searchlight" or dict(analysis).get("whiten")
    if result.scores.tests.channels and not mixes:
        if all(between.regression(present) is None for present, _ in alike_columns(recorded[rows])):
            raise _too_few_in_common(analysis)
        return result
    uneven = _goes_with(between, recorded[rows])
    if not uneven.any():
        return result
    if not recorded[:, ~uneven].any(1).all():
        raise _too_few_in_common(analysis)
    fair = plan(analysis.model_copy(update={"channels": tuple(channels[~uneven])}))
    note = (
        f"Who has {listing(channels[uneven])} goes with {analysis.between!r}, which alone changes "
        "scores. So `between` compares the subjects without those channels."
    )
    noted = with_notes(result, [note])
    assert isinstance(fair, ResultStage) and isinstance(noted, ResultStage)
    return replace(noted, scores=fair.scores)


def _too_few_in_common(analysis: BetweenChoice) -> InputError:
    return InputError(
        f"between: the subjects' channels differ with {analysis.between!r}, and they have too few "
        "in common to be compared. Give channels at one place one name, or remove the key."
    )


def _goes_with(between: Between, recorded: np.ndarray) -> np.ndarray:
    """Which channels' presence (subject, channel) follows what the subjects are compared by.

    If the number of channels does, all that anyone lacks count.
    """
    from scipy.special import stdtrit

    regression = between.regression(np.ones(len(recorded), bool))
    assert regression is not None
    values = np.column_stack([recorded, recorded.mean(1)])
    estimate, error, freedom = regression.estimates(values)
    critical = stdtrit(np.nan_to_num(freedom, nan=1), 1 - _ALPHA / 2)
    follows = (np.abs(estimate) > critical * error).any(0) & (np.ptp(values, axis=0) > 0)
    return follows[:-1] | (follows[-1] & ~recorded.all(0))
