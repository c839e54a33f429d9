"""Which epochs exceed a limit."""

from collections.abc import Sequence

import numpy as np

from clusterrsa.eeg.cleaning import Cleaning
from clusterrsa.eeg.settings import Rejection
from clusterrsa.eeg.units import unit_of


def rejections(epochs: np.ndarray, cleaning: Cleaning) -> np.ndarray:
    """Why each cleaned epoch (trial, channel and eye channel, time) is rejected, if it is."""
    reasons = np.full(len(epochs), "", object)
    eeg, eyes = np.split(epochs, [len(cleaning.channels)], axis=1)
    layout = cleaning.layout
    for limit, signal, names, kinds in (
        (
            cleaning.steps.reject,
            eeg,
            cleaning.channels,
            [layout.kinds[at] for at in cleaning.order],
        ),
        (cleaning.steps.reject_eog, eyes, layout.eyes, ["eog"] * len(layout.eyes)),
    ):
        if not limit:
            continue
        over = exceeds(signal, limit, cleaning.rate, kinds)
        for trial in np.flatnonzero(over.any(1)):
            at = over[trial].argmax()
            reasons[trial] = f"over {limit.of(kinds[at]):g} {unit_of(kinds[at])} on {names[at]}"
    return reasons


def exceeds(
    piece: np.ndarray, limit: Rejection, rate: float, kinds: Sequence[str] = ("eeg",)
) -> np.ndarray:
    """For each (trial, channel) of a piece, whether it is past the limit of its channel's type."""
    highest, lowest = piece.max(2), piece.min(2)
    most = np.broadcast_to([limit.of(kind) or np.inf for kind in kinds], highest.shape)
    if limit.measure == "absolute":
        return np.maximum(highest, -lowest) > most
    over = highest - lowest > most
    if limit.window and over.any():
        width = round(limit.window * rate)
        step = max(1, round((limit.step or limit.window / 2) * rate))
        last = piece.shape[2] - width
        # No window has a wider range than its epoch, so few need a closer look.
        suspects = piece[over]
        ranges = [np.ptp(suspects[:, at : at + width], 1) for at in (*range(0, last, step), last)]
        over[over] = np.max(ranges, 0) > most[over]
    return over
