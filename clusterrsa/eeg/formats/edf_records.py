"""What MNE does not tell of an EDF or BDF file: units, rates, pauses, and all annotations."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from clusterrsa.errors import InputError

# The width of each of a signal's fields in the header, in order.
_WIDTHS = (16, 80, 8, 8, 8, 8, 8, 80, 8)
# An onset, perhaps a duration, and any number of texts.
_TIMED_TEXTS = re.compile(rb"([+-][\d.]+)(?:\x15([\d.]*))?\x14([^\0]*)")


class Signal(NamedTuple):
    """One signal's header. Each record has `samples` of it, from the place `start`."""

    label: str
    transducer: str
    unit: str
    gain: float
    offset: float
    start: int
    samples: int

    @property
    def holds_annotations(self) -> bool:
        return self.label in ("EDF Annotations", "BDF Annotations")


class Annotation(NamedTuple):
    onset: float
    duration: float
    text: str


@dataclass(frozen=True)
class Records:
    """A file's data records, each of which lasts `seconds`."""

    path: Path
    signals: list[Signal]
    count: int
    seconds: float
    sample_bytes: int
    discontinuous: bool

    @classmethod
    def of(cls, path: Path) -> Self:
        with path.open("rb") as file:
            header = file.read(256).decode("latin-1").replace("\0", " ")
            number = int(header[252:256])
            fields = [[_field(file.read(width)) for _ in range(number)] for width in _WIDTHS]
        ending = ".bdf" if header[0] == "\xff" else ".edf"
        if path.suffix.lower() != ending:
            raise InputError(f"{path} is a {ending[1:].upper()} file. Rename it to {ending}.")
        signals, start = [], 0
        for label, transducer, unit, *limits, _, count in zip(*fields, strict=True):
            low, high, least, most = (float(limit.replace(",", ".")) for limit in limits)
            gain = (high - low) / ((most - least) or 1)
            signal = Signal(label, transducer, unit, gain, low - least * gain, start, int(count))
            signals.append(signal)
            start += signal.samples
        size = 3 if ending == ".bdf" else 2
        found = (path.stat().st_size - 256 * (number + 1)) // (start * size)
        promised, seconds = int(header[236:244]), float(header[244:252]) or 1.0
        if found < max(promised, 1):
            raise InputError(
                f"{path} is truncated: it has {max(found, 0)} of {promised} records. Copy it again."
            )
        return cls(path, signals, found, seconds, size, header[195:197] == "+D")

    def integers(self, signal: Signal) -> np.ndarray:
        """A signal's stored values, as (record, sample)."""
        padded = np.zeros((self.count, signal.samples, 4), np.uint8)
        padded[..., 4 - self.sample_bytes :] = self._bytes(signal).reshape(*padded.shape[:2], -1)
        return padded.view("<i4")[..., 0] >> 8 * (4 - self.sample_bytes)

    def annotations(self) -> tuple[np.ndarray, list[Annotation]]:
        """When each record starts, and the annotations, in seconds from the first sample."""
        starts, found = [], []
        channels = [signal for signal in self.signals if signal.holds_annotations]
        for signal in channels:
            for record in self._bytes(signal):
                lists = _TIMED_TEXTS.findall(record.tobytes())
                # A record's first annotation has no text, and says when the record starts.
                if signal is channels[0] and lists and lists[0][2].startswith(b"\x14"):
                    starts.append(float(lists[0][0]))
                for onset, duration, texts in lists:
                    times = float(onset), float(duration or 0)
                    found += [Annotation(*times, _text(t)) for t in texts.split(b"\x14") if t]
        first = starts[0] if starts else 0.0
        found = [each._replace(onset=each.onset - first) for each in found]
        if not self.discontinuous:
            return np.arange(self.count) * self.seconds, found
        if len(starts) != self.count or (np.diff(starts) < self.seconds - 1e-3).any():
            raise InputError(
                f"{self.path} is discontinuous (EDF+D), but does not give each record a time of "
                "its own. Export it as EDF+C, or as runs."
            )
        return np.array(starts) - first, found

    def _bytes(self, signal: Signal) -> np.ndarray:
        size, header = self.sample_bytes, 256 * (len(self.signals) + 1)
        width = size * sum(each.samples for each in self.signals)
        found = np.empty((self.count, size * signal.samples), np.uint8)
        with self.path.open("rb", buffering=0) as file:
            for number, record in enumerate(found):
                file.seek(header + number * width + size * signal.start)
                file.readinto(record.data)
        return found


def _field(stored: bytes) -> str:
    return stored.decode("latin-1").split("\0")[0].strip()


def _text(stored: bytes) -> str:
    """EDF+ asks for UTF-8, and many recorders write their own Latin-1."""
    from ftfy import guess_bytes

    return guess_bytes(stored)[0]
