"""Whether a difference between ERPs holds for new words.

Conditions often have different words, and subjects share their arbitrary responses to each. In
speech the conditions also differ in their neighbours' timing, so the test takes the trials without
the response that all words share.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses import erp_costs
from clusterrsa.analyses.erp_contrasts import MAP, Contrasts
from clusterrsa.analyses.inference import Size, null_span
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.speech import Pace, removed_predictors, timeline_stage
from clusterrsa.analyses.word_groups import word_groups
from clusterrsa.labelled import intervals
from clusterrsa.labelled.group import GroupTests, Tallies
from clusterrsa.labelled.nulls import MapTest, joined
from clusterrsa.labelled.shared_response import SharedResponse
from clusterrsa.labelled.timeline import gaps, presented_words
from clusterrsa.labelled.trials import View, group_sums, trial_weights
from clusterrsa.labelled.word_flips import FEWEST_WORDS, flip_shares
from clusterrsa.stage import Stage

# Words that come at a fixed pace vary by less than this. Gaps count up to the longest.
_FIXED_SECONDS, _LONGEST_GAP = 0.05, 1.0


def word_stages(
    name: str,
    materials: Materials,
    trials: pd.DataFrame,
    contrasts: Contrasts,
    view: View,
    tests: GroupTests,
) -> tuple[list[Stage], dict[str, Any]]:
    """The sharded null, or none where words are too few, and the record of what it removes.

    `trials` has `subject`, `trial`, `event`, `word`, and the condition as the categorical `group`.
    """
    pairs = list(contrasts.pairs.values())
    words = trials.groupby("group", observed=False)["word"].nunique().to_numpy()
    if not pairs or contrasts.groups or not tests.permutations or words[pairs].min() < FEWEST_WORDS:
        return [], {}
    groups = word_groups({"all": trials})
    size = Size(int(groups.max()) + 1, len(pairs), view.size)
    inputs, used, samples = {"trials": materials.trials}, {}, 0
    if _timing_varies(materials, trials):
        pace = Pace.of(materials, groups.index)
        samples = pace.samples
        inputs["timeline"] = timeline_stage(materials, pace, list(groups.index), 1, True)
        used["remove_shared_for_words"] = removed_predictors(materials)
    subjects = {
        str(subject): {
            "rows": own["trial"].to_numpy(),
            "conditions": own["group"].cat.codes.to_numpy(),
            "groups": groups.loc[own["word"]].to_numpy(),
        }
        for subject, own in trials.groupby("subject", sort=False)
    }
    shares = Stage(
        f"{name}: words' shares",
        subject_shares,
        inputs,
        {"pairs": pairs, "count": size.subjects, "view": view},
        subjects,
        **erp_costs.shares(materials, size, samples),
    )
    pooled = Stage(f"{name}: all shares", pool, {"subjects": shares}, **erp_costs.pooling(size))
    null = Stage(
        f"{name}: flip words",
        flip_words,
        {"pooled": pooled},
        {"test": tests.map_test},
        span=null_span(tests, size.points, size.subjects, maps=size.maps),
        memory=erp_costs.flipping(size),
    )
    return [null], used


def subject_shares(
    trials: xr.Dataset,
    rows: np.ndarray,
    conditions: np.ndarray,
    groups: np.ndarray,
    pairs: Sequence[tuple[int, int]],
    count: int,
    view: View,
    timeline: xr.Dataset | None = None,
) -> xr.Dataset:
    """`share(contrast, word_group, channel, time)`: what each group adds to the difference.

    A share counts from the mean over groups, so it centres on 0 if the conditions are alike.
    """
    shared = None if timeline is None else SharedResponse.from_dataset(timeline)
    sizes = trial_weights(trials)
    shares = np.zeros((len(pairs), count, *view.shape), np.float32)
    for share, pair in zip(shares, pairs, strict=True):
        cells = np.full(trials.sizes["trial"], -1)
        for side, condition in enumerate(pair):
            own = conditions == condition
            cells[rows[own]] = side * count + groups[own]
        counts = np.bincount(cells + 1, sizes, 2 * count + 1)[1:].reshape(2, count, 1, 1)
        totals, in_group = counts.sum(1, keepdims=True), counts.sum(0)
        if not totals.all():
            continue
        sums = group_sums(trials, cells, sizes, 2 * count, view, shared=shared)
        sums = sums.reshape(2, *share.shape)
        centre = (sums.sum(0) / np.maximum(in_group, 1)).sum(0) / np.count_nonzero(in_group)
        first, second = (sums - counts * centre) / totals
        share[:] = first - second
    return xr.Dataset({"share": (("contrast", "word_group", *MAP), shares)})


def pool(subjects: Mapping[str, xr.Dataset]) -> xr.Dataset:
    return xr.Dataset(
        {"share": sum(subjects[name].variables["share"] for name in sorted(subjects))}
    )


def flip_words(pooled: xr.Dataset, test: MapTest, span: range) -> xr.Dataset:
    """One shard of the null, with a tally for each contrast."""
    shares = pooled["share"].values
    return joined([flip_shares(own.sum(0), own, test, span) for own in shares])


def with_word_test(result: xr.Dataset, tallies: Tallies, tests: GroupTests) -> xr.Dataset:
    """The result with `p_words`. Its table of intervals keeps what passes both tests."""
    difference = result["difference"]
    verdict = tests.permuted(tallies, difference.expand_dims("subject"))
    added = verdict.variables("p_words", difference, "difference", "words", tests.alpha)
    if "p_group" in result:
        both = (result["p_group"] < tests.alpha) & (added["p_words"] < tests.alpha)
        added.update(intervals.interval_table(difference, both, tests.min_duration))
    return result.drop_dims("interval", errors="ignore").assign(added.data_vars)


def _timing_varies(materials: Materials, trials: pd.DataFrame) -> bool:
    """Whether neighbours come at varying times within every condition, to judge by one subject.

    Where timing only differs between conditions, as between primes and targets, the shared response
    could not be told from the difference itself.
    """
    subject = trials["subject"].iloc[0]
    words = presented_words(materials.event_table(subject))
    if materials.averaged or not len(words):
        return False
    own = trials[trials["subject"] == subject]
    until_next = pd.Series(np.minimum(gaps(words), _LONGEST_GAP), words.index).reindex(own["event"])
    quartiles = until_next.groupby(own["group"].to_numpy()).quantile(np.array([0.25, 0.75]))
    return bool((quartiles.groupby(level=0).agg(np.ptp) > _FIXED_SECONDS).all())
