"""Which epochs exceed a limit."""

import numpy as np

from clusterrsa.eeg.cleaning import Cleaning
from clusterrsa.eeg.settings import Rejection


def rejections(epochs: np.ndarray, cleaning: Cleaning) -> np.ndarray:
    """Why each cleaned epoch (trial, channel and eye channel, time) is rejected, if it is."""
    reasons = np.full(len(epochs), "", object)
    eeg, eyes = np.split(epochs, [len(cleaning.channels)], axis=1)
    for limit, signal, names in (
        (cleaning.steps.reject, eeg, cleaning.channels),
        (cleaning.steps.reject_eog, eyes, cleaning.layout.eyes),
    ):
        if limit:
            over = exceeds(signal, limit, cleaning.rate)
            for trial in np.flatnonzero(over.any(1)):
                reasons[trial] = f"over {limit.microvolts:g} µV on {names[over[trial].argmax()]}"
    return reasons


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
