"""Global field power, and the ERP components that stable topographies mark out."""

from bisect import bisect
from itertools import pairwise

import numpy as np

from clusterrsa.kernels.group import mean

_SMOOTHING_SECONDS = 0.005
_LEAST_EDGE = 0.3  # Of the strongest edge between a peak and the next component's.
_SAME_COMPONENT = 0.7  # The cosine to a peak's topography that joins a lower peak to it.
_NO_EDGE = 0.9  # A topography that is still this like the peak's is inside the component.
_SCHARR_ACROSS = np.array([3.0, 10.0, 3.0])


def field_power(erp: np.ndarray) -> np.ndarray:
    """The standard deviation over the channels of (..., channel, time) that are not NaN."""
    by_channel = np.moveaxis(erp, -2, 0).astype(float)
    return np.sqrt(mean((by_channel - mean(by_channel)) ** 2))


def components(erp: np.ndarray, period: float) -> np.ndarray:
    """The samples (start, peak, stop) of each component of an ERP (channel, time), in order.

    In the time-by-time similarity of topographies a component is a bright square. Its boundaries
    are the nearest strong edges along the row of its peak of field power. No two components share
    a sample. The first start and the last stop are -1 if the epoch ends before they come.
    """
    erp = erp[np.isfinite(erp).all(1)]
    if not len(erp):
        return np.empty((0, 3), int)
    centred = (erp - erp.mean(0, dtype=float)).T
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    topographies = centred / np.where(lengths > 0, lengths, 1)
    width = 2 * int(_SMOOTHING_SECONDS / period / 2 + 1e-6) + 1
    peaks = _distinct_peaks(field_power(erp), topographies)
    neighbours = [0, *peaks, len(topographies) - 1]
    found = np.empty((len(peaks), 3), int)
    for number, peak in enumerate(peaks):
        strength = _edge_strength(topographies, peak, width)
        start = _nearest_edge(strength, np.arange(peak, neighbours[number] - 1, -1))
        stop = _nearest_edge(strength, np.arange(peak, neighbours[number + 2] + 1))
        found[number] = start, peak, stop
    for earlier, later in pairwise(found):
        _part(earlier, later)
    return found


def _distinct_peaks(power: np.ndarray, topographies: np.ndarray) -> list[int]:
    """The peaks of power, less the ripples: those that a higher peak's topography lasts until."""
    from scipy.signal import find_peaks

    candidates = find_peaks(power, distance=3)[0]
    kept: list[int] = []
    for peak in candidates[np.argsort(-power[candidates], kind="stable")].tolist():
        place = bisect(kept, peak)
        for higher in kept[max(0, place - 1) : place + 1]:
            stretch = topographies[min(peak, higher) : max(peak, higher) + 1]
            if (stretch @ topographies[higher]).min() >= _SAME_COMPONENT:
                break
        else:
            kept.insert(place, peak)
    return kept


def _edge_strength(topographies: np.ndarray, peak: int, width: int) -> np.ndarray:
    """The magnitude (time) of the Scharr gradient along a peak's row, smoothed over `width`."""
    from scipy.ndimage import uniform_filter1d

    rows = topographies[peak - 1 : peak + 2] @ topographies.T
    padded = np.pad(rows, ((0, 0), (1, 1)), "edge")
    along = _SCHARR_ACROSS @ (padded[:, 2:] - padded[:, :-2])
    across = np.convolve(padded[2] - padded[0], _SCHARR_ACROSS, "valid")
    strength = uniform_filter1d(np.hypot(along, across), width)
    return np.where(rows[1] < _NO_EDGE, strength, 0)


def _nearest_edge(strength: np.ndarray, outward: np.ndarray) -> int:
    """The first of the samples `outward` at which the strength has a strong maximum, or -1."""
    from scipy.signal import find_peaks

    own = strength[outward]
    edges = find_peaks(own, height=_LEAST_EDGE * own.max())[0]
    return int(outward[edges[0]]) if len(edges) else -1


def _part(earlier: np.ndarray, later: np.ndarray) -> None:
    """Where two neighbours (start, peak, stop) reach into each other, they meet halfway."""
    stop = earlier[2] if earlier[2] >= 0 else later[1]
    start = later[0] if later[0] >= 0 else earlier[1]
    if start <= stop:
        middle = (start + stop) // 2
        if earlier[2] < 0 <= later[0]:
            middle = start - 1
        elif later[0] < 0 <= earlier[2]:
            middle = stop
        stop = np.clip(middle, earlier[1] + 1, later[1] - 2)
        start = stop + 1
    earlier[2], later[0] = stop, start
