"""Which epochs exceed a limit."""

import numpy as np

from clusterrsa.eeg.settings import Rejection


def exceeds(piece: np.ndarray, limit: Rejection, rate: float) -> np.ndarray:
    """For each (trial, channel) of a piece, whether it is past the limit."""
    highest, lowest = piece.max(2), piece.min(2)
    if limit.measure == "absolute":
        return np.maximum(highest, -lowest) > limit.microvolts
    over = highest - lowest > limit.microvolts
    if limit.window and over.any():
        width = round(limit.window * rate)
        step = max(1, round((limit.step or limit.window / 2) * rate))
        last = piece.shape[2] - width
        # No window has a wider range than its epoch, so few need a closer look.
        suspects = piece[over]
        ranges = [np.ptp(suspects[:, at : at + width], 1) for at in (*range(0, last, step), last)]
        over[over] = np.max(ranges, 0) > limit.microvolts
    return over
