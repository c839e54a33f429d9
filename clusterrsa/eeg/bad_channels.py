"""Finding the channels that are flat, or whose signal is unlike that of all others."""

from collections.abc import Sequence

import numpy as np

from clusterrsa.eeg.amplitudes import signal_samples
from clusterrsa.eeg.source import Source
from clusterrsa.errors import InputError
from clusterrsa.text import match

_PLACES = 60
_FEWEST_CHANNELS = 8
_MOST_NEIGHBOURS = 20
# MNE's default of 1.5 also takes good channels at the rim of a cap.
_OUTLIER_FACTOR = 2.5
# The share of the typical channel's amplitude below which a channel is flat.
_FLAT = 0.01


def find_bad_channels(sources: Sequence[Source], names: list[str], kinds: list[str]) -> list[str]:
    """Those of these channels that are bad in any run, judged among others of their type."""
    found = set()
    for source in sources:
        for kind in dict.fromkeys(kinds):
            own = [name for name, other in zip(names, kinds, strict=True) if other == kind]
            if len(own) < _FEWEST_CHANNELS:
                raise InputError(
                    f"preprocess.find_bad_channels: {source.name} has {len(own)} good {kind} "
                    f"channels, and comparing them needs {_FEWEST_CHANNELS}. Remove the setting."
                )
            pieces = signal_samples(source, match(own, source.channels.names), _PLACES)
            found |= {own[at] for at in np.flatnonzero(_are_bad(pieces, source.rate))}
    return [name for name in names if name in found]


def _are_bad(pieces: list[np.ndarray], rate: float) -> np.ndarray:
    """Which channels of these pieces (channel, time) are not finite, flat, or outliers."""
    from scipy.signal import detrend

    finite = np.all([np.isfinite(piece).all(1) for piece in pieces], axis=0)
    pieces = [detrend(np.nan_to_num(piece.astype(float), posinf=0, neginf=0)) for piece in pieces]
    sizes = np.array([piece.std(1) for piece in pieces])
    typical = np.median(sizes, axis=0)
    bad = ~finite | (typical <= _FLAT * np.median(typical))
    if (~bad).sum() < _FEWEST_CHANNELS:
        return bad
    # Blinks and movements would make outliers of good channels, so the quieter half is used.
    loudness = (sizes[:, ~bad] / typical[~bad]).max(1)
    quiet = np.flatnonzero(loudness <= np.median(loudness))
    bad[~bad] = _outliers(np.hstack([pieces[at][~bad] for at in quiet]), rate)
    return bad


def _outliers(signal: np.ndarray, rate: float) -> np.ndarray:
    """Which channels of (channel, time) have a high local outlier factor."""
    import mne

    raw = mne.io.RawArray(signal, mne.create_info(len(signal), rate, "eeg"), verbose="error")
    neighbours = min(_MOST_NEIGHBOURS, len(signal) // 2)
    found = mne.preprocessing.find_bad_channels_lof(
        raw, neighbours, threshold=_OUTLIER_FACTOR, verbose="error"
    )
    return np.isin(raw.ch_names, found)
