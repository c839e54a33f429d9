"""The audio files of a study, and the stretch of them that each word takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field, ValidationInfo, field_validator

from clusterrsa.embeddings.datasets import numbers
from clusterrsa.embeddings.occurrences import Occurrences
from clusterrsa.embeddings.source import ModelSource
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.labelled.lexicon import Lexicon, label
from clusterrsa.settings import as_path

# Aligners round, so the last word may seem to outlast its file a little.
_OVERHANG_SECONDS = 0.1
_MOST_CHANNELS = 16


class Size(NamedTuple):
    samples: int
    channels: int
    rate: float

    @property
    def seconds(self) -> float:
        return self.samples / self.rate


@dataclass(frozen=True)
class Audio:
    """A sound file, or samples (sample, channel) with their rate, and the channel to take."""

    source: Path | tuple[np.ndarray, float]
    channel: int | None = None

    def size(self) -> Size:
        """What the file's header says."""
        import soundfile

        if not isinstance(self.source, Path):
            samples, rate = self.source
            return Size(len(samples), samples.shape[1], rate)
        if not self.source.is_file():
            raise InputError(f"there is no audio file {self.source}. Check `audio`.")
        try:
            header = soundfile.info(self.source)
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"{self.source}: {error.error_string} Save it as WAV, FLAC, Ogg or MP3."
            ) from None
        return Size(header.frames, header.channels, header.samplerate)

    def read(self) -> tuple[np.ndarray, float]:
        """The samples of the chosen channel, or the mean of all, and their rate."""
        import soundfile

        if isinstance(self.source, Path):
            samples, rate = soundfile.read(self.source, dtype="float32", always_2d=True)
        else:
            samples, rate = self.source
        if self.channel:
            return samples[:, self.channel - 1], rate
        return samples.mean(1), rate


@dataclass(frozen=True)
class Stretches:
    """Where each occurrence of a word lies: `file`, and `start` and `stop` in seconds."""

    occurrences: Occurrences
    places: pd.DataFrame
    files: Mapping[str, Audio]


class AudioSource(ModelSource):
    """The settings of any model that listens to the audio."""

    audio: Path | Any = Field(
        description="The audio files, with `{file}` for the events' column `file`. In Python, "
        "also `(samples, rate)`, or a dict of those by file."
    )
    channel: int | None = Field(
        None, ge=1, description="The audio's channel, from 1. Default: the mean of all."
    )

    @field_validator("audio", mode="plain")
    @classmethod
    def _files_or_samples(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, str | Path):
            folder = (info.context or {}).get("folder", Path())
            return (folder / as_path(given)).absolute()
        if isinstance(given, Mapping):
            return {label(file): _as_samples(sound) for file, sound in given.items()}
        return _as_samples(given)

    def stretches(self, origin: str, lexicon: Lexicon) -> Stretches:
        """Find the audio of every word, and check that it holds them."""
        occurrences = Occurrences.of(lexicon, ["file", "audio_onset", "duration"])
        table = occurrences.table
        places = pd.DataFrame(
            {"file": self._file_names(origin, table), "start": _starts(origin, table)}
        )
        known = places.notna().all(axis=1)
        occurrences, places = occurrences.where(known), places[known]
        files = {name: self._audio(origin, name) for name in sorted(set(places["file"]))}
        lengths = places["file"].map(
            {name: self._seconds(origin, audio) for name, audio in files.items()}
        )
        durations = pd.to_numeric(occurrences.table["duration"], errors="coerce")
        stops = (places["start"] + durations.where(durations > 0)).fillna(_next_starts(places))
        places = places.assign(stop=stops.fillna(lengths))
        outside = (places["start"] < 0) | (places["stop"] > lengths + _OVERHANG_SECONDS)
        outside |= places["start"] > lengths
        for key in places.index[outside]:
            file, start, stop = places.loc[key]
            raise InputError(
                f"{origin}: {table['word'][key]!r} lies from {start:g} to {stop:g} s in the audio "
                f"{file!r}, which lasts {lengths[key]:.2f} s. Check that the events belong to "
                "these files, and that `audio_onset` and `duration` are in seconds."
            )
        return Stretches(occurrences, places, files)

    def _file_names(self, origin: str, table: pd.DataFrame) -> pd.Series:
        """Each occurrence's file, or NaN. The only file of a study is called ""."""
        names = table["file"].where(table["file"] != "")
        by_name = isinstance(self.audio, dict) or "{file}" in str(self.audio)
        if by_name and names.isna().all():
            raise InputError(
                f"{origin}: the events do not say which audio file each word is from. Make them "
                "with `clusterrsa align`, or add the columns `file` and `audio_onset`."
            )
        if by_name:
            return names
        if names.nunique() > 1:
            raise InputError(
                f"{origin}: the events come from the files {listing(names.dropna().unique(), 3)}, "
                "and `audio` gives one. Put {file} in it."
            )
        return pd.Series("", table.index)

    def _audio(self, origin: str, name: str) -> Audio:
        if isinstance(self.audio, Path):
            return Audio(Path(str(self.audio).replace("{file}", name)), self.channel)
        if not isinstance(self.audio, dict):
            return Audio(self.audio, self.channel)
        if name not in self.audio:
            raise InputError(f"{origin}: `audio` has no {name!r}. {suggestion(name, self.audio)}")
        return Audio(self.audio[name], self.channel)

    def _seconds(self, origin: str, audio: Audio) -> float:
        try:
            size = audio.size()
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None
        if self.channel and self.channel > size.channels:
            raise InputError(f"{origin}.channel: the audio's channels are 1 to {size.channels}")
        return size.seconds


def _as_samples(given: Any) -> tuple[np.ndarray, float]:
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    if not is_pair or not isinstance(given[1], Real) or not float(given[1]) > 0:
        raise ValueError('give a path such as "audio/{file}.wav" or, in Python, (samples, rate)')
    samples = numbers(given[0], "the audio").astype(np.float32)
    if samples.ndim == 1:
        samples = samples[:, None]
    if samples.ndim != 2 or samples.shape[1] > _MOST_CHANNELS or not samples.size:
        raise ValueError(f"the samples have the shape {samples.shape}; give (sample, channel)")
    if not np.isfinite(samples).all():
        raise ValueError("the samples hold NaN or infinity")
    return samples, float(given[1])


def _starts(origin: str, table: pd.DataFrame) -> pd.Series:
    """Seconds into the audio. A file that holds one word, and no more, begins at its onset."""
    starts = pd.to_numeric(table["audio_onset"], errors="coerce").astype(float)
    if starts.notna().any():
        return starts
    if table.groupby("file")["word"].nunique().max() > 1:
        raise InputError(
            f"{origin}: the events do not say where each word lies in its audio file. Make them "
            "with `clusterrsa align`, or add a column `audio_onset` in seconds."
        )
    return pd.Series(0.0, table.index)


def _next_starts(places: pd.DataFrame) -> pd.Series:
    """When the next word of the same file begins, or NaN for its last."""
    following = pd.Series(np.nan, places.index)
    for _, own in places.groupby("file"):
        starts = np.append(np.unique(own["start"]), np.nan)
        following[own.index] = starts[np.searchsorted(starts, own["start"], "right")]
    return following
