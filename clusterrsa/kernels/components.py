"""Global field power, and the ERP components that stable topographies mark out."""

import numpy as np

_SMOOTHING_SECONDS = 0.005
_LEAST_EDGE = 0.3
_SCHARR_ACROSS = np.array([3.0, 10.0, 3.0])


def field_power(erp: np.ndarray) -> np.ndarray:
    """The standard deviation over the channels of (..., channel, time)."""
    return erp.std(-2, dtype=float)


def components(erp: np.ndarray, period: float) -> np.ndarray:
    """The samples (start, peak, stop) around each peak of the GFP. -1 is no boundary.

    In the time-by-time similarity of topographies a component is a bright square. Its boundaries
    are the nearest strong edges along the row of its peak.
    """
    from scipy.ndimage import uniform_filter1d
    from scipy.signal import find_peaks

    centred = (erp - erp.mean(0, dtype=float)).T
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    unit = centred / np.where(lengths > 0, lengths, 1)
    width = 2 * int(_SMOOTHING_SECONDS / period / 2 + 1e-6) + 1
    found = []
    for peak in find_peaks(field_power(erp))[0]:
        strength = uniform_filter1d(_edge_strength(unit[peak - 1 : peak + 2] @ unit.T), width)
        # The floor keeps rounding from making edges where the topography never changes.
        edges = find_peaks(strength, height=max(_LEAST_EDGE * strength.max(), 1e-6))[0]
        found.append(
            [max(edges[edges < peak], default=-1), peak, min(edges[edges > peak], default=-1)]
        )
    return np.array(found, int).reshape(-1, 3)


def _edge_strength(rows: np.ndarray) -> np.ndarray:
    """The Scharr gradient's magnitude along the middle one of three rows."""
    padded = np.pad(rows, ((0, 0), (1, 1)), "edge")
    along = _SCHARR_ACROSS @ (padded[:, 2:] - padded[:, :-2])
    return np.hypot(along, np.convolve(padded[2] - padded[0], _SCHARR_ACROSS, "valid"))
