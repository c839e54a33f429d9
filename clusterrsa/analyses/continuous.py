"""The continuous signal of a study: its recordings, or else its epochs joined together again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.transforms import costs
from clusterrsa.analyses.transforms.pieces import batches
from clusterrsa.labelled.continuous import DIMS, Run, describe_runs, margin
from clusterrsa.labelled.trials import View, read_patterns, session_clock
from clusterrsa.schema import columns
from clusterrsa.stage import Stage, each

_PAIRS_COMPARED = 100
_FEWEST_SHARED_SAMPLES = 4
_UNLIKE = (
    "epochs that overlap by their onsets do not hold the same signal, so they count as apart. "
    "Check the onsets."
)


class Length(NamedTuple):
    """The samples of a continuous signal: the most that it can have, and the likely number."""

    most: int = 0
    likely: int = 0


def continuous_stage(materials: Materials) -> tuple[Stage, Length]:
    """The stage that gives each subject's continuous signal, and the length of the longest."""
    lengths, likely = zip(*(_length(materials, name) for name in materials.subjects), strict=True)
    if materials.continuous:
        stored = materials.continuous.disk / 4 / len(materials.channels) / len(lengths)
        return materials.continuous, Length(max(*lengths, int(stored)), max(likely))
    stage = Stage(
        "joined epochs",
        join_epochs,
        {"trials": materials.trials, "survey": materials.surveys},
        subjects=each(materials.subjects),
        **costs.of_joined(materials, list(lengths)),
    )
    return stage, Length(max(lengths), max(likely))


def _length(materials: Materials, subject: str) -> Length:
    """About how many samples the subject's runs span. Epochs may turn out to stand apart."""
    table, width = materials.trial_table(subject), len(materials.times)
    onsets = table["onset"].groupby(table["run"])
    spans = (onsets.max() - onsets.min()) * materials.rate
    apart = 0 if materials.continuous else len(table) * (width + 1)
    margins = 3 * width * (len(spans) + 1)
    return Length(int(max(spans.sum(), apart) + margins), int((spans.sum() or apart) + margins))


def words_overlap(materials: Materials) -> bool:
    """Whether some subject has words that follow each other within the length of an epoch."""
    for subject in materials.subjects:
        events = materials.event_table(subject)
        gaps = np.diff(np.sort(session_clock(events[events["word"] != ""])))
        if (gaps < np.ptp(materials.times) - 1e-6).any():
            return True
    return False


class _Overlap(NamedTuple):
    """Whether epochs can lie at their onsets, and whether they must be brought to one level."""

    in_place: bool
    levelled: bool = False
    note: str = ""


def join_epochs(trials: xr.Dataset, survey: xr.Dataset) -> xr.Dataset:
    """One subject's epochs as a continuous signal, with any stored baseline restored.

    Epochs lie at their onsets. Where those are unknown, or overlapping epochs disagree, they lie
    one after another, and each run's start is NaN. The attribute `apart` is true if none overlap.
    """
    table, events = columns(trials, "trial"), columns(survey, "event")
    times = trials["time"].values
    rate = (len(times) - 1) / np.ptp(times)
    view = View(tuple(trials["channel"].values), range(len(times)), baseline=False)
    overlap = _judge_overlap(trials, view, np.rint(session_clock(table) * rate))
    epochs = (epoch for rows in batches(trials) for epoch in read_patterns(trials, rows, view))
    silence = np.zeros((margin(times, rate), len(view.channels)), np.float32)
    runs, pieces, apart = [], [silence], True
    for label, own in table.groupby((table["run"] != table["run"].shift()).cumsum()):
        label = own["run"].iloc[0]
        if overlap.in_place:
            words = events[(events["run"] == label) & (events["word"] != "")]
            start, numbers, samples, firsts = _at_onsets(own, words, times, rate)
        else:
            start, numbers = np.nan, own["event"].to_numpy()
            samples = firsts = np.arange(len(own)) * (len(times) + 1)
        signal, recorded = _joined(epochs, firsts, view, overlap.levelled)
        apart = apart and bool((np.diff(firsts) >= len(times)).all())
        runs.append(Run(str(label), start, recorded, recorded, numbers, samples))
        pieces += [signal, silence]
    attrs = {
        "offsets": overlap.levelled,
        "apart": apart,
        "notes": [overlap.note] * bool(overlap.note),
    }
    joined = describe_runs(runs, view.channels, times, rate, **attrs)
    return joined.assign(eeg=(DIMS, np.concatenate(pieces)))


def _at_onsets(
    trials: pd.DataFrame, words: pd.DataFrame, times: np.ndarray, rate: float
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """A run's start in seconds, its words' rows and first samples, and the trials' alone."""
    onsets = words["onset"].dropna()
    origin = np.rint(trials["onset"].min() * rate)
    samples = (np.rint(onsets.to_numpy() * rate) - origin).astype(int)
    firsts = (np.rint(trials["onset"].to_numpy() * rate) - origin).astype(int)
    return origin / rate + times[0], onsets.index.to_numpy(), samples, firsts


def _judge_overlap(trials: xr.Dataset, view: View, firsts: np.ndarray) -> _Overlap:
    """Compare the samples that some pairs of neighbouring epochs share."""
    if np.isnan(firsts).any():
        return _Overlap(False)
    shared = (len(view.samples) - np.diff(firsts)).astype(int)
    earlier = np.flatnonzero(shared >= _FEWEST_SHARED_SAMPLES)[:_PAIRS_COMPARED]
    if not len(earlier):
        return _Overlap(in_place=not (shared > 0).any())
    spread = mismatch = offsets = 0.0
    ends, starts = (read_patterns(trials, rows, view) for rows in (earlier, earlier + 1))
    for end, start, count in zip(ends, starts, shared[earlier], strict=True):
        end, start = end[:, -count:], start[:, :count]
        spread += count * (end.var(1) + start.var(1)).sum()
        mismatch += count * (end - start).var(1).sum()
        offsets += count * ((end - start).mean(1) ** 2).sum()
    # Unrelated signals differ by as much as they vary.
    if mismatch > spread / 2:
        return _Overlap(False, note=_UNLIKE)
    return _Overlap(True, levelled=bool(offsets > mismatch + 1e-6 * spread))


def _joined(
    epochs: Iterator[np.ndarray], firsts: np.ndarray, view: View, levelled: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The signal (sample, channel) of the next epochs, and which of its samples they fill."""
    channels, width = view.shape
    signal = np.zeros((firsts[-1] + width, channels), np.float32)
    recorded = np.zeros(len(signal), bool)
    filled = -1
    for first in firsts:
        epoch, shared = next(epochs).T, max(0, filled - first)
        if levelled and shared:
            epoch += (signal[first:filled] - epoch[:shared]).mean(0)
        signal[first + shared : first + width] = epoch[shared:]
        # Epochs that only touch have levels of their own, so a break must show between them.
        recorded[first + shared + int(levelled and first == filled) : first + width] = True
        filled = first + width
    return signal, recorded
