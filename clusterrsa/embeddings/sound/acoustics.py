"""The envelope, acoustic onsets and band spectrogram of the audio."""

from typing import Literal

import numpy as np
import xarray as xr
from pydantic import Field

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.datasets import labels
from clusterrsa.embeddings.sound.files import AudioSource, Stretches
from clusterrsa.embeddings.source import Planned, Planning
from clusterrsa.errors import InputError
from clusterrsa.stage import Stage

RATE = 250
# A Hann window this long smooths away the pitch of a voice, from 100 Hz up.
_WINDOW_SECONDS = 0.02
_LOWEST_HZ, _HIGHEST_HZ = 80, 8000
# Digital silence would give a word a spectrum of zeros, which has no cosine with any other.
_QUIETEST = 1e-12


class Acoustics(AudioSource):
    """The loudness of the audio over time, as a continuous signal and as each word's mean."""

    output: Literal["envelope", "onsets", "spectrogram"] = Field(
        "envelope",
        description="The `envelope` is the root mean square in 20 ms, `onsets` are its rises in "
        "a second, and the `spectrogram` is the envelope in each band.",
    )
    bands: int = Field(
        8, ge=2, le=32, description="The spectrogram's bands, evenly spaced in mels up to 8 kHz."
    )
    compression: float = Field(
        1.0,
        gt=0,
        le=2,
        description="Raise the envelope to this power first. 0.6 is near to heard loudness.",
    )

    def plan(self, name: str, planning: Planning) -> list[Planned]:
        origin = f"models.{name}"
        if "bands" in self.model_fields_set and self.output != "spectrogram":
            raise InputError(f'{origin}: bands applies only with output = "spectrogram"')
        stretches = self.stretches(origin, planning.lexicon)
        sizes = [audio.size() for audio in stretches.files.values()]
        features = self.bands if self.output == "spectrogram" else 1
        top = min(_HIGHEST_HZ, *(size.rate / 2 for size in sizes))
        if self.output == "spectrogram" and top < _HIGHEST_HZ / 2:
            raise InputError(f"{origin}: a spectrogram needs audio sampled at 8 kHz or more")
        samples = sum(int(size.seconds * RATE) + 1 for size in sizes)
        stage = Stage(
            f"model {name}",
            _acoustics,
            parameters={
                "name": name,
                "stretches": stretches,
                "output": self.output,
                "edges": band_edges(self.bands, top) if self.output == "spectrogram" else None,
                "compression": self.compression,
            },
            **costs.acoustics([size.samples * size.channels for size in sizes], samples * features),
        )
        preview = stretches.occurrences.preview(name, features).assign_attrs(sound=self.output)
        preview = preview.assign_coords(sample=range(samples))
        return [Planned(stage, {"kind": "audio", "output": self.output}, preview)]


def band_edges(bands: int, top: float) -> np.ndarray:
    """The `bands + 2` frequencies in Hz at which triangular bands begin, peak and end."""
    lowest, highest = np.log1p(np.array([_LOWEST_HZ, top]) / 700)
    return 700 * np.expm1(np.linspace(lowest, highest, bands + 2))


def amplitudes(samples: np.ndarray, rate: float, edges: np.ndarray | None = None) -> np.ndarray:
    """The root mean square (frame, band) around every 1 / RATE seconds, in one band or several."""
    half = max(1, round(_WINDOW_SECONDS * rate / 2))
    window = np.hanning(2 * half + 1).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(samples, (half, half + 1)), len(window)
    )
    count = int(len(samples) / rate * RATE) + 1
    centres = np.rint(np.arange(count) * rate / RATE).astype(int)
    powers = []
    for first in range(0, count, costs.FRAMES_AT_ONCE):
        frames = windows[centres[first : first + costs.FRAMES_AT_ONCE]]
        if edges is None:
            powers.append(np.square(frames) @ window[:, None] / window.sum())
        else:
            powers.append(_band_powers(frames * window, rate, edges) / np.square(window).sum())
    return np.sqrt(np.concatenate(powers))


def _band_powers(frames: np.ndarray, rate: float, edges: np.ndarray) -> np.ndarray:
    """Each frame's sum of squares in each band (frame, band), by Parseval's theorem."""
    from scipy import fft

    length = fft.next_fast_len(frames.shape[1], real=True)
    frequencies = fft.rfftfreq(length, 1 / rate)
    triangles = [
        np.interp(frequencies, edges[band : band + 3], [0, 1, 0]) for band in range(len(edges) - 2)
    ]
    spectra = np.abs(fft.rfft(frames, length)) ** 2
    return spectra @ np.array(triangles, np.float32).T * (2 / length)


def _acoustics(
    name: str, stretches: Stretches, output: str, edges: np.ndarray | None, compression: float
) -> xr.Dataset:
    signals = {}
    for file, audio in stretches.files.items():
        signal = np.maximum(amplitudes(*audio.read(), edges), _QUIETEST) ** compression
        if output == "onsets":
            # The central difference delays nothing, and the file begins in silence.
            slopes = np.gradient(np.pad(signal, ((1, 1), (0, 0))), axis=0)[1:-1] * RATE
            signal = np.maximum(slopes, 0)
        signals[file] = signal

    means = []
    for file, start, stop in stretches.places.itertuples(index=False):
        first = min(round(start * RATE), len(signals[file]) - 1)
        means.append(signals[file][first : max(first + 1, round(stop * RATE))].mean(0, float))
    dataset = stretches.occurrences.dataset(name, np.array(means))
    dataset["signal"] = ("sample", "feature"), np.concatenate(list(signals.values()))
    dataset = dataset.assign_coords(
        file=labels(signals), file_samples=("file", [len(own) for own in signals.values()])
    )
    if edges is not None:
        dataset = dataset.assign_coords(feature=edges[1:-1].round())
    return dataset.assign_attrs(sound=output, rate=RATE)
