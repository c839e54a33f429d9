"""When every word of a session was presented, whether or not its trial was kept."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.labelled.sound import on_run_clock
from clusterrsa.text import fold

# Seconds around a word's onset in which the brain is taken to respond to it. The start allows for
# filters that spread a response backward.
RESPONSE = (-0.2, 1.0)
# Time that is this far from every word, beyond an epoch, holds no response and is cut out.
_MARGIN_SECONDS = 3.0
# A word of unknown duration lasts until the next one, unless that comes later than this.
_LONGEST_GUESS = 0.6
_LONGEST_WORD = 2.0
# The response to an onset recovers from the one before with about this time constant, in seconds.
_RECOVERY = 0.5
# Words come at an even pace if their adaptation has a smaller standard deviation than this.
_EVEN_PACE = 0.05


@dataclass(frozen=True)
class Timeline:
    """A session's words on one clock of samples, which leaves out breaks between runs.

    Attributes
    ----------
    onsets, offsets, types
        (word), in time order: its first sample, the one after its last, and a number that it
        shares with the other occurrences of the same word.
    trial_words
        (trial): the trial's place among the words.
    samples
        The length of the clock. It has room for every epoch and response.
    envelope
        (sample): the loudness of the audio. It is empty if there is none.
    adaptation
        (word): see `adaptation`. It is empty if the words come at an even pace.
    """

    rate: float
    onsets: np.ndarray
    offsets: np.ndarray
    types: np.ndarray
    trial_words: np.ndarray
    samples: int
    envelope: np.ndarray
    adaptation: np.ndarray

    @classmethod
    def of(cls, words: pd.DataFrame, trial_events: np.ndarray, times: np.ndarray) -> Self:
        """From `presented_words`, the events that are trials, and the times of an epoch."""
        rate = sampling_rate(times)
        margin = round(margin_seconds(times) * rate)
        seconds = words["onset"].to_numpy(float)
        in_run = np.rint(seconds * rate).astype(np.int64)
        steps = np.diff(in_run, prepend=in_run[0])
        steps[_starts_run(words)] = 2 * margin
        onsets = np.cumsum(np.clip(steps, 0, 2 * margin)) - margin
        lengths = np.rint((seconds + durations(words)) * rate).astype(np.int64) - in_run
        codes, spellings = pd.factorize(words["word"])
        types = pd.factorize(spellings.map(fold))[0][codes]
        return cls(
            rate=rate,
            onsets=onsets,
            offsets=onsets + np.maximum(lengths, 1),
            types=types,
            trial_words=words.index.get_indexer(trial_events),
            samples=int(onsets[-1] + margin),
            envelope=np.empty(0, np.float32),
            adaptation=adaptation(words),
        )

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self | None:
        """None if the dataset is empty."""
        if "onsets" not in dataset:
            return None
        arrays = {name: dataset.variables[name].values for name in _DIMS}
        return cls(rate=dataset.attrs["rate"], samples=dataset.attrs["samples"], **arrays)

    def to_dataset(self) -> xr.Dataset:
        arrays = {name: (dim, getattr(self, name)) for name, dim in _DIMS.items()}
        return xr.Dataset(arrays, attrs={"rate": self.rate, "samples": self.samples})

    @property
    def trial_onsets(self) -> np.ndarray:
        return self.onsets[self.trial_words]

    def predictors(self, start: int, stop: int) -> np.ndarray:
        """(predictor, sample): 1 at onsets, 1 while a word lasts, any envelope, any adaptation."""
        earliest = start - round(_LONGEST_WORD * self.rate) - 1
        near = slice(*np.searchsorted(self.onsets, [earliest, stop]))
        size = stop - start

        def counted(samples: np.ndarray, heights: np.ndarray | None = None) -> np.ndarray:
            # The first count gathers all that comes earlier, and the last all that comes later.
            return np.bincount(np.clip(samples - start, -1, size) + 1, heights, size + 2)

        began, ended = counted(self.onsets[near]), counted(self.offsets[near])
        sounding = np.cumsum(began - ended) > 0
        rows = [began[1:-1], sounding[1:-1]]
        if len(self.envelope):
            rows.append(self.envelope[start:stop])
        if len(self.adaptation):
            rows.append(counted(self.onsets[near], self.adaptation[near])[1:-1])
        return np.array(rows, np.float32)


_DIMS = {
    "onsets": "word",
    "offsets": "word",
    "types": "word",
    "trial_words": "trial",
    "envelope": "sample",
    "adaptation": "adapted_word",
}


def presented_words(events: pd.DataFrame) -> pd.DataFrame:
    """The events that are words with a known onset. They keep their index."""
    return events[(events["word"] != "") & np.isfinite(events["onset"].to_numpy(float))]


def with_envelope(
    timeline: Timeline, words: pd.DataFrame, events: pd.DataFrame, sound: xr.Dataset
) -> Timeline:
    """The timeline of these presented words, with the envelope of a model of the audio."""
    samples = np.arange(timeline.samples)
    # Time is cut out midway between words, so each sample goes by the word that is nearest.
    nearest = np.searchsorted((timeline.onsets[:-1] + timeline.onsets[1:]) // 2, samples)
    in_run = np.rint(words["onset"].to_numpy(float) * timeline.rate) - timeline.onsets
    seconds = (samples + in_run[nearest]) / timeline.rate
    codes, runs = pd.factorize(words["run"])
    envelope = np.zeros(timeline.samples, np.float32)
    for code, run in enumerate(runs):
        own = codes[nearest] == code
        envelope[own] = on_run_clock(sound, events, run, seconds[own], timeline.rate)[:, 0]
    return replace(timeline, envelope=envelope)


def margin_seconds(times: np.ndarray) -> float:
    """The time that the clock keeps on each side of a word, for epochs with these times."""
    return _MARGIN_SECONDS + float(np.abs(times).max())


def sampling_rate(times: np.ndarray) -> float:
    return float((len(times) - 1) / (times[-1] - times[0]))


def gaps(words: pd.DataFrame) -> np.ndarray:
    """Seconds from each word's onset to the next one's. After a run's last word it is infinite."""
    since_last = np.diff(words["onset"].to_numpy(float), prepend=0)
    since_last[_starts_run(words)] = np.inf
    return np.roll(since_last, -1)


def adaptation(words: pd.DataFrame) -> np.ndarray:
    """(word): 1 right after another word, falling to 0 after a pause. Empty at an even pace.

    The sooner a word follows the last, the weaker is the response to its onset. Word vectors
    encode which words follow short words and pauses, so that would pass for a response to meaning.
    """
    heights = np.exp(-np.roll(gaps(words), 1).clip(0) / _RECOVERY)
    if heights.std() < _EVEN_PACE:
        return np.empty(0)
    return heights


def known_durations(words: pd.DataFrame) -> np.ndarray:
    """Each word's duration in seconds, or NaN."""
    if "duration" not in words:
        return np.full(len(words), np.nan)
    durations = words["duration"].to_numpy(float)
    return np.where(durations > 0, durations, np.nan)


def _starts_run(words: pd.DataFrame) -> np.ndarray:
    return np.diff(pd.factorize(words["run"])[0], prepend=-1) != 0


def durations(words: pd.DataFrame) -> np.ndarray:
    """Each word's duration in seconds: the known one, or else a guess from the next onset."""
    until_next = gaps(words)
    usual = min(np.median(until_next), _LONGEST_GUESS)
    guesses = np.where(until_next <= _LONGEST_GUESS, until_next, usual)
    known = known_durations(words)
    return np.minimum(np.where(np.isnan(known), guesses, known), _LONGEST_WORD)
