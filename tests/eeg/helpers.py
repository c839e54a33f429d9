"""Small recordings, and the way from settings to blocks."""

import mne
import numpy as np
import pandas as pd

from clusterrsa import eeg
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.settings import parse

CHANNELS = ["Fp1", "Fp2", "F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2", "Fz", "Pz"]
WORDS = ["the", "door", "was", "null", "NA", "门"]
ONSETS = [2.0, 3.5, 5.0, 8.0, 11.0, 14.5]
CUT = {"epoch": [-0.2, 0.6]}


def make_raw(seconds=20, rate=200.0, seed=0, channels=(*CHANNELS, "VEOG"), words=True):
    volts = np.random.default_rng(seed).normal(0, 10e-6, (len(channels), int(seconds * rate)))
    raw = mne.io.RawArray(volts, mne.create_info(list(channels), rate, "eeg"), verbose="error")
    return raw.set_annotations(mne.Annotations(ONSETS, 0, WORDS)) if words else raw


def make_epochs(metadata=None, samples=None, seed=0, channels=CHANNELS, rate=100.0):
    table = pd.DataFrame({"word": WORDS} if metadata is None else metadata)
    volts = np.random.default_rng(seed).normal(0, 10e-6, (len(table), len(channels), 50))
    events = None
    if samples is not None:
        events = np.column_stack([samples, np.zeros(len(table), int), np.ones(len(table), int)])
    info = mne.create_info(list(channels), rate, "eeg")
    return mne.EpochsArray(volts, info, events, tmin=-0.1, metadata=table, verbose="error")


def save(instance, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".fif", ".gz"):
        instance.save(path, overwrite=True, verbose="error", **options)
    else:
        instance.export(path, overwrite=True, verbose="error")
    return path


def write_rows(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return str(path)


def plan(files, events=None, preprocess=None, **options):
    """The recordings and the three settings, as the stages take them."""
    settings = (
        parse(eeg.EegSettings, {"files": str(files), **options}),
        parse(eeg.EventSettings, events or {}),
        parse(eeg.PreprocessSettings, preprocess or {}),
    )
    return eeg.find_recordings(*settings), *settings


def survey(files, events=None, preprocess=None, **options):
    """The first subject's survey."""
    recordings, *settings = plan(files, events, preprocess, **options)
    stage, runner = eeg.survey_stage(recordings, *settings), DirectRunner(workers=1)
    runner.compute([stage])
    return runner.read(stage, next(iter(recordings)))


def ingest(files, events=None, preprocess=None, *, spelling=None, channels=None, **options):
    """The first subject's trials."""
    recordings, source, words, steps = plan(files, events, preprocess, **options)
    surveys, runner = eeg.survey_stage(recordings, source, words, steps), DirectRunner(workers=1)
    runner.compute([surveys])
    blocks = {subject: runner.read(surveys, subject) for subject in recordings}
    first = next(iter(recordings))
    channels = channels or list(blocks[first]["channel"].values)
    trials = eeg.trials_stage(
        surveys,
        blocks,
        recordings,
        source,
        steps,
        spelling=spelling or {},
        channels=channels,
        seed=1,
    )
    runner.compute([trials])
    return runner.read(trials, first)


def cut(raw, onsets, tmin=-0.2, tmax=0.6, baseline=None, picks=CHANNELS):
    """MNE's epochs in microvolts."""
    samples = np.rint(np.array(onsets) * raw.info["sfreq"]).astype(int) + raw.first_samp
    events = np.column_stack([samples, 0 * samples, 0 * samples + 1])
    epochs = mne.Epochs(raw, events, None, tmin, tmax, baseline, verbose="error")
    return epochs.get_data(picks, verbose="error") * 1e6


def drops(trials):
    pairs = zip(trials["dropped_event"].values, trials["dropped_reason"].values, strict=True)
    return {int(event): reason for event, reason in pairs}


def listed(block, name):
    return block[name].values.tolist()
