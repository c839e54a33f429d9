"""Regression and TRFs on one recording: 100 Hz, 29 channels, 12 predictors and 121 lags."""

import mne
import numpy as np
import pandas as pd

import clusterrsa
from benchmarks.harness import Row, isolated, timed
from clusterrsa.errors import byte_size

RATE, CHANNELS, PREDICTORS, FOLDS, WORDS = 100, 29, 12, 5, 2000
EPOCH, LAGS = (-0.2, 1.0), np.arange(-20, 101)
PENALTIES = np.logspace(-3, 3, 7)
NAMES = [f"x{number}" for number in range(PREDICTORS)]
UNTESTED = {"epoch": EPOCH, "permutations": 0, "bootstrap": 0, "workers": 1}
MOST_BYTES = 1e9


def recording(minutes: float) -> tuple[mne.io.RawArray, pd.DataFrame]:
    """A word every 0.3 s, out of 2,000, each with 12 values to which the signal responds."""
    rng, length = np.random.default_rng(0), int(minutes * 60 * RATE)
    samples = RATE + np.cumsum(rng.integers(15, 46, length // 15))
    samples = samples[samples < length - 2 * RATE]
    words = rng.integers(WORDS, size=len(samples))
    values = rng.standard_normal((WORDS, PREDICTORS))[words]
    kernels = rng.standard_normal((PREDICTORS, CHANNELS, 1)) * np.hanning(len(LAGS))
    volts = rng.normal(0, 10e-6, (CHANNELS, length))
    for sample, row in zip(samples, values, strict=True):
        volts[:, sample + LAGS] += 0.5e-6 * np.tensordot(row, kernels, 1)
    info = mne.create_info([f"E{number}" for number in range(CHANNELS)], RATE, "eeg")
    events = pd.DataFrame(values, columns=NAMES)
    events["word"], events["onset"] = [f"w{row}" for row in words], samples / RATE
    return mne.io.RawArray(volts, info, verbose="error"), events


def our_trf(raw, events):
    model = events.groupby("word")[NAMES].first()
    options = {"folds": FOLDS, "penalties": PENALTIES.tolist(), "word_onsets": False}
    return clusterrsa.trf(raw, model, events=events, **options, **UNTESTED)["score"].mean().item()


def mtrf_score(raw, events):
    from mtrf import TRF
    from mtrf.stats import nested_crossval

    stimulus = np.zeros((raw.n_times, PREDICTORS))
    stimulus[np.rint(events["onset"] * RATE).astype(int)] = events[NAMES]
    stimuli, responses = (np.array_split(x, FOLDS) for x in (stimulus, raw.get_data().T * 1e6))
    # mTRFpy averages over segments, and multiplies the penalty by the rate.
    penalties = PENALTIES * (stimulus**2).sum(0).mean() / (FOLDS - 1) / RATE
    scores, _ = nested_crossval(TRF(), stimuli, responses, RATE, *EPOCH, penalties, verbose=False)
    return scores.mean()


def timed_trf(minutes):
    our_trf(*recording(1))
    data = recording(minutes)
    return timed(lambda: our_trf(*data))


def trf_row(minutes):
    peak, (seconds, score) = isolated(timed_trf, minutes)
    data = recording(minutes)
    peer_seconds, peer_score = timed(lambda: mtrf_score(*data))
    agrees = abs(score - peer_score) < 0.005 and peak < MOST_BYTES
    note = f"r {score:.3f} against {peer_score:.3f}; peak memory {byte_size(peak)}"
    work = f"TRF: {minutes} minutes, {FOLDS} nested folds, {len(PENALTIES)} penalties"
    return Row(work, "mTRFpy", peer_seconds, seconds, 50 if minutes == 60 else None, agrees, note)


def regression_row(minutes):
    raw, events = recording(minutes)
    models = {name: {"property": name} for name in NAMES}
    seconds, ours = timed(lambda: clusterrsa.regression(raw, models, events=events, **UNTESTED), 2)
    markers = np.ones((len(events), 3), int)
    markers[:, 0] = np.rint(events["onset"] * RATE)
    covariates = events[NAMES]
    peer_seconds, theirs = timed(
        lambda: mne.stats.linear_regression_raw(raw, markers, {"word": 1}, *EPOCH, covariates)
    )
    expected = [theirs[name].data * 1e6 for name in NAMES]
    agrees = np.allclose(ours["coefficient"][0], expected, atol=1e-4)
    work = f"Deconvolved regression: {minutes} minutes"
    return Row(work, "MNE's linear_regression_raw", peer_seconds, seconds, 5, agrees)


def run(quick: bool) -> list[Row]:
    return [regression_row(60), trf_row(5 if quick else 60)]
