from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.labelled.shared_response import SharedResponse, find_baseline
from clusterrsa.labelled.timeline import Timeline, presented_words
from clusterrsa.labelled.trials import View, read_patterns

RATE, EPOCH, LAGS = 20, np.arange(-4, 17), np.arange(-4, 21)
VIEW = View(("a", "b"), range(len(EPOCH)))


def speech(rng, words=150):
    """Two runs of words with pauses, and each run's design matrix (sample, predictor and lag)."""
    tables, designs = [], []
    for run in "12":
        lengths = rng.integers(2, 9, words)
        steps = lengths + 6 * (rng.random(words) < 0.3)
        onsets = 40 + np.cumsum(steps) - steps
        predictors = np.zeros((3, onsets[-1] + 80))
        for onset, length in zip(onsets, lengths, strict=True):
            predictors[0, onset] = predictors[1, onset : onset + length] = 1
        predictors[2, onsets[1:]] = np.exp(-np.diff(onsets) / RATE / 0.5)
        designs.append(np.array([np.roll(row, lag) for row in predictors for lag in LAGS]).T)
        table = {"onset": onsets / RATE, "duration": lengths / RATE, "word": "w", "run": run}
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True), designs


def epochs_of(signals, events):
    samples = np.rint(events["onset"] * RATE).astype(int)
    runs = events["run"].astype(int) - 1
    return np.array([signals[r][s + EPOCH].T for r, s in zip(runs, samples, strict=True)], "f4")


def cleaned(eeg, timeline, blocks, view=VIEW, piece=37, **more):
    pieces = ((slice(at, at + piece), eeg[at : at + piece]) for at in range(0, len(eeg), piece))
    fit = SharedResponse.fit(timeline, pieces, blocks, EPOCH / RATE)
    trials = xr.Dataset(
        {"eeg": (("trial", "channel", "time"), eeg), **more}, {"channel": ["a", "b"]}
    )
    stored = SharedResponse.from_dataset(fit.to_dataset())
    return read_patterns(trials, np.arange(len(eeg)), view, stored)


@pytest.mark.parametrize("stored", [None, slice(0, 5), slice(4, 5), slice(None)])
@pytest.mark.parametrize("asked", [True, range(0, 3)])
def test_a_response_to_sound_goes_whole_whatever_the_baseline(stored, asked):
    """A third of the words are rejected, and their responses are in the others' epochs."""
    rng = np.random.default_rng(0)
    events, designs = speech(rng)
    kernels = rng.random((3 * len(LAGS), 2))
    kept = np.flatnonzero(rng.random(len(events)) < 0.67)
    eeg = epochs_of([design @ kernels for design in designs], events.iloc[kept])
    if stored:
        eeg -= eeg[:, :, stored].mean(2, keepdims=True)
    timeline = Timeline.of(presented_words(events), kept, EPOCH / RATE)
    blocks = np.arange(len(kept)) * 3 // len(kept)
    left = cleaned(eeg, timeline, blocks, replace(VIEW, baseline=asked))
    assert np.abs(left).max() < 0.01 * eeg.std()


def test_a_high_passed_response_with_no_baseline_goes_whole():
    """Its mean over a long window is near 0, as if that were its baseline."""
    rng = np.random.default_rng(0)
    events, designs = speech(rng)
    kernels = np.diff(rng.random((3, len(LAGS) - 1, 2)), axis=1, prepend=0, append=0)
    kernels[1] = 0
    eeg = epochs_of([design @ kernels.reshape(-1, 2) for design in designs], events)
    assert find_baseline(eeg[:, 0])
    timeline = Timeline.of(events, events.index, EPOCH / RATE)
    assert np.abs(cleaned(eeg, timeline, np.zeros(len(eeg), int))).max() < 0.01 * eeg.std()


def test_a_restored_baseline_is_restored_in_the_prediction_too():
    rng = np.random.default_rng(1)
    events, designs = speech(rng)
    kernels = rng.random((3 * len(LAGS), 2))
    eeg = epochs_of([design @ kernels for design in designs], events)
    level = eeg[:, :, :5].mean(2)
    timeline = Timeline.of(events, events.index, EPOCH / RATE)
    view, blocks = replace(VIEW, baseline=False), np.zeros(len(eeg), int)
    left = cleaned(
        eeg - level[..., None], timeline, blocks, view, baseline=(("trial", "channel"), level)
    )
    assert np.abs(left).max() < 0.01 * eeg.std()


def test_each_block_gets_its_own_least_squares():
    rng = np.random.default_rng(2)
    events, designs = speech(rng)
    signals = [rng.normal(size=(len(design), 2)).cumsum(0) for design in designs]
    residuals = []
    for design, signal, (_, own) in zip(designs, signals, events.groupby("run"), strict=True):
        seen = np.unique(np.rint(own["onset"] * RATE).astype(int).to_numpy()[:, None] + EPOCH[1:])
        changes = (values[seen] - values[seen - 1] for values in (design, signal))
        residuals.append(signal - design @ np.linalg.lstsq(*changes)[0])
    timeline = Timeline.of(events, events.index, EPOCH / RATE)
    blocks = events["run"].astype(int).to_numpy() - 1
    left = cleaned(epochs_of(signals, events), timeline, blocks)
    np.testing.assert_allclose(left, epochs_of(residuals, events), atol=0.01)


def test_a_block_that_is_too_short_is_left_as_it_is():
    rng = np.random.default_rng(3)
    events = speech(rng, words=6)[0]
    eeg = rng.normal(size=(12, 2, len(EPOCH))).astype("f4")
    eeg -= eeg[:, :, :5].mean(2, keepdims=True)
    timeline = Timeline.of(events, events.index, EPOCH / RATE)
    np.testing.assert_allclose(cleaned(eeg, timeline, np.arange(12) // 3), eeg, atol=1e-6)


@given(seed=st.integers(0, 10**6), start=st.integers(0, 20), length=st.integers(0, 20))
def test_the_baseline_is_found_from_the_epochs(seed, start, length):
    rng = np.random.default_rng(seed)
    epochs = rng.normal(size=(400, 60)).cumsum(1)[:, 20:] + rng.normal(size=(400, 40))
    if length:
        epochs -= epochs[:, start : start + length].mean(1, keepdims=True)
    assert find_baseline(epochs) == range(start, start + length)


def test_words_at_an_even_pace_need_no_predictor_for_adaptation():
    events = pd.DataFrame({"onset": np.arange(200) * 0.5, "run": "1", "word": "w"})
    timeline = Timeline.of(events, events.index, EPOCH / RATE)
    assert len(timeline.predictors(0, timeline.samples)) == 2


def test_breaks_and_jumps_of_the_clock_take_no_room():
    events = pd.DataFrame(
        {"onset": [5, 5.3, 1e9, 2, 2.4], "run": list("11122"), "word": list("aAbab")}
    )
    timeline = Timeline.of(events, events.index, EPOCH / RATE)
    assert np.diff(timeline.onsets).tolist() == [6, 152, 152, 8]
    assert timeline.types.tolist() == [0, 0, 1, 0, 1]
    # A word of unknown duration lasts until the next, if that comes soon.
    assert (timeline.offsets - timeline.onsets)[[0, 3]].tolist() == [6, 8]
