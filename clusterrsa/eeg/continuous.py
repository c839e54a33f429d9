"""A subject's cleaned runs as one continuous signal, for the analyses that ask for it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from clusterrsa.eeg import costs, timing
from clusterrsa.eeg.cleaning import Cleaning
from clusterrsa.eeg.discovery import Recording
from clusterrsa.eeg.layout import plan_layout
from clusterrsa.eeg.pieces import batches
from clusterrsa.eeg.rejection import rejections
from clusterrsa.eeg.runs import open_runs
from clusterrsa.eeg.settings import EegSettings, PreprocessSettings
from clusterrsa.eeg.source import Continuous
from clusterrsa.labelled.continuous import DIMS, Run, covered, describe_runs, margin
from clusterrsa.stage import Stage, Stream


def continuous_stage(
    trials: Stage, tables: Stage, surveyed: Mapping[str, xr.Dataset]
) -> Stage | None:
    """The stage that gives each subject's continuous signal, or None if some files hold epochs.

    It cleans as `trials` does. `tables` gives those trials without their signal.
    """
    own, subject_costs = {}, []
    for subject, parameters in (trials.subjects or {}).items():
        survey, recording = surveyed[subject], parameters["recording"]
        if not survey.attrs["longest_run"]:
            return None
        own[subject] = {"recording": recording, "channels": parameters["channels"]}
        steps = trials.parameters["preprocess"]
        subject_costs.append(costs.of_continuous(survey, steps, len(recording.runs)))
    return Stage(
        "continuous signal",
        continuous,
        {"survey": trials.inputs["survey"], "table": tables},
        trials.parameters,
        own,
        **costs.of_stage(subject_costs),
    )


def continuous(
    survey: xr.Dataset,
    table: xr.Dataset,
    recording: Recording,
    eeg: EegSettings,
    preprocess: PreprocessSettings,
    channels: Sequence[str],
    seed: int,
) -> Stream:
    """One subject's continuous signal, from their files."""
    sources = open_runs(recording)
    layout = plan_layout(sources, eeg, preprocess, recording.bad_channels)
    cleaning = Cleaning(sources, layout, preprocess, channels, seed)
    return joined_runs(survey, table["event"].values, cleaning)


def joined_runs(survey: xr.Dataset, kept: np.ndarray, cleaning: Cleaning) -> Stream:
    """The cleaned runs that have a trial. `kept` are the trials' rows in the survey."""
    times, count = survey["time"].values, len(cleaning.channels)
    files, places = survey["place"].values.T
    is_trial = np.isin(np.arange(len(files)), kept)
    is_rejected = (survey["skipped"].values == "") & ~is_trial
    is_word = survey["word"].values != ""
    silence = np.zeros((margin(times, cleaning.rate), count), np.float32)
    runs = []

    def pieces() -> Iterator[np.ndarray]:
        yield silence
        for number in np.unique(files[kept]):
            source, here = cleaning.sources[number], files == number
            assert isinstance(source, Continuous)
            signal = cleaning.run(source)
            trials = places[here & is_trial]
            recorded = _recorded(source, cleaning.steps, len(signal))
            spoiled = _marked(source, cleaning.rate, len(signal))
            spoiled |= covered(places[here & is_rejected], len(times), len(signal))
            spoiled |= _past_limits(signal, trials, len(times), cleaning)
            label = str(survey["run"].values[here & is_trial][0])
            words = np.flatnonzero(here & is_word)
            runs.append(Run(label, 0.0, recorded, recorded & ~spoiled, words, places[words]))
            yield signal[:, :count]
            yield silence

    def rest() -> xr.Dataset:
        return describe_runs(runs, cleaning.channels, times, cleaning.rate)

    return Stream("eeg", DIMS, pieces(), rest)


def _recorded(source: Continuous, steps: PreprocessSettings, length: int) -> np.ndarray:
    """Which samples hold signal. The one at a break counts as none, so that the break shows."""
    recorded = np.zeros(length, bool)
    for old in timing.stretches(source):
        new = timing.resampled(old, timing.rate_ratio(source, steps))
        follows_at_once = int(new.start > 0 and recorded[new.start - 1])
        recorded[new.start + follows_at_once : new.stop] = True
    return recorded


def _marked(source: Continuous, rate: float, length: int) -> np.ndarray:
    """Which samples someone marked as bad."""
    marked = np.zeros(length, bool)
    for start, stop in np.rint(source.bad_spans * rate).clip(0).astype(int):
        marked[start:stop] = True
    return marked


def _past_limits(
    signal: np.ndarray, trials: np.ndarray, width: int, cleaning: Cleaning
) -> np.ndarray:
    """The samples outside all trials that the limits reject, judged an epoch's length at a time."""
    if not (cleaning.steps.reject or cleaning.steps.reject_eog):
        return np.zeros(len(signal), bool)
    windows = sliding_window_view(signal, width, axis=0)
    starts = np.append(np.arange(0, len(windows), width), len(windows) - 1)
    rejected = []
    for batch in batches(starts, windows[0].size):
        epochs = np.ascontiguousarray(windows[batch])
        if cleaning.steps.baseline:
            epochs -= epochs.mean(2, keepdims=True)
        rejected.append(batch[rejections(epochs, cleaning) != ""])
    spoiled = covered(np.concatenate(rejected), width, len(signal))
    return spoiled & ~covered(trials, width, len(signal))
