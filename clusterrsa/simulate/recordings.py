"""Simulated sessions as labs have them: with blinks, a reference, triggers and alignments."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from clusterrsa.simulate.noise import Session, blink_map, blinking

SUFFIXES = {"eeglab": ".set", "brainvision": ".vhdr", "fif": "_raw.fif"}
EYE_CHANNELS = ("VEOG", "HEOG")
_BLINK_MICROVOLTS = 400
_EYE_NOISE_MICROVOLTS = 5
# Silence at each end of a sentence's audio.
_MARGIN_SECONDS = 0.15


def with_blinks(session: Session, rng: np.random.Generator, per_minute: float) -> Session:
    """The session with eye channels, and with blinks that fade from the forehead backward."""
    samples = session.signal.shape[1]
    blinks = blinking(rng, samples, session.rate, per_minute)
    spread = np.append(blink_map(session.channels), [1, 0.05]).astype(np.float32)
    eyes = _EYE_NOISE_MICROVOLTS * rng.standard_normal((len(EYE_CHANNELS), samples), np.float32)
    signal = np.vstack([session.signal, eyes])
    session = replace(session, signal=signal, channels=(*session.channels, *EYE_CHANNELS))
    session.add_course(_BLINK_MICROVOLTS * spread, blinks)
    return session


def recorded_against(session: Session, reference: str) -> Session:
    """The session as an amplifier sees it, which has no channel for its reference."""
    at = session.channels.index(reference)
    signal = np.delete(session.signal, at, axis=0)
    channels = tuple(name for name in session.channels if name != reference)
    # The eye channels are bipolar.
    signal[~np.isin(channels, EYE_CHANNELS)] -= session.signal[at]
    return replace(session, signal=signal, channels=channels)


def write_recording(path: Path, session: Session, triggers: pd.Series) -> None:
    """Save the signal in the format of the path, with numeric `triggers` indexed by onset."""
    import mne

    kinds = ["eog" if name in EYE_CHANNELS else "eeg" for name in session.channels]
    info = mne.create_info(list(session.channels), session.rate, kinds)
    spelling, samples = "{}", np.rint(triggers.index * session.rate)
    if path.suffix == ".vhdr":  # Its exporter cuts a time down to a whole sample.
        spelling, samples = "Stimulus/S{:3}", samples + 1e-3
    markers = mne.Annotations(samples / session.rate, 0, list(map(spelling.format, triggers)))
    with mne.use_log_level("error"):
        raw = mne.io.RawArray(session.signal * np.float64(1e-6), info)
        raw.set_annotations(markers)
        (raw.save if path.suffix == ".fif" else raw.export)(path)


def write_alignments(folder: Path, events: pd.DataFrame, rate: float) -> list[float]:
    """Save a TextGrid for each sentence, and return the times at which their audio starts."""
    from praatio import textgrid

    folder.mkdir()
    starts = []
    for number, words in events.groupby("sentence"):
        start = np.floor((words["onset"].min() - _MARGIN_SECONDS) * rate) / rate
        # Rounding first makes each word end exactly where the next begins.
        ends = (words["onset"] + words["duration"]).round(6) - start
        intervals = list(zip(words["onset"].round(6) - start, ends, words["word"], strict=True))
        grid = textgrid.Textgrid()
        grid.addTier(textgrid.IntervalTier("words", intervals, 0, ends.max() + _MARGIN_SECONDS))
        grid.save(str(folder / f"sentence-{number:04}.TextGrid"), "long_textgrid", True)
        starts.append(start)
    return starts
