"""Which event each epoch of an EEGLAB set stands for, and which epochs are rejected."""

from itertools import groupby
from typing import Any

import numpy as np

from clusterrsa.eeg.breaks import could_be_words, signal_marks
from clusterrsa.eeg.columns import Columns, as_text

# EEGLAB's tests. Each has a flag for each epoch, and under its name and E for each channel too.
_TESTS = ("manual", "thresh", "const", "jp", "kurt", "freq", "global")
# ERPLAB keeps its artefact flags in the low byte of an event's `flag`.
_ARTEFACT_BITS = 0xFF


def time_locking(events: Columns, count: int, length: int, first: int) -> np.ndarray:
    """For each epoch, the row of its event at time zero, or of its only event, or -1.

    An epoch has `length` samples, and the first is `first` samples from time zero.
    """
    epochs = events["epoch"].astype(int) - 1
    lags = np.abs(events["latency"].astype(float) - 1 - epochs * length + first)
    nearest = np.full(count, np.inf)
    np.minimum.at(nearest, epochs, lags)
    at_zero = (lags <= 1) & (lags <= nearest[epochs] + 1e-6)
    alone = np.bincount(epochs, minlength=count)[epochs] == 1
    candidates: list[list[int]] = [[] for _ in range(count)]
    for row in np.flatnonzero(alone | at_zero):
        candidates[epochs[row]].append(row)
    described = [as_text(v) for name, v in events.items() if name not in ("latency", "epoch")]

    def identity(rows: list[int]) -> list[tuple[str, ...]]:
        return [tuple(column[row] for column in described) for row in rows]

    def likeness_to_a_word(row: int) -> tuple[int, bool]:
        filled = sum(column[row] not in ("", "-1") for column in described)
        return filled, str(events["type"][row]).isalpha()

    chosen = []
    # Words on one sample make as many epochs, each of which holds all of those words.
    for _, group in groupby(candidates, identity):
        alike = list(group)
        for turn, rows in enumerate(alike):
            best = sorted(sorted(rows, key=likeness_to_a_word, reverse=True)[: len(alike)])
            chosen.append(best[turn % len(best)] if best else -1)
    return np.array(chosen)


def rejected(reject: Any, locked: Columns) -> np.ndarray:
    """Which epochs a test or a person has flagged. `locked` holds the event of each."""
    count = len(locked["type"])
    marked = np.zeros(count, bool)
    names = [f"{of}rej{test}{each}" for of in ("", "ica") for test in _TESTS for each in ("", "E")]
    for name in names:
        flags = np.asarray(reject.get(name, []) if isinstance(reject, dict) else [], float)
        if flags.ndim and flags.shape[-1] == count:
            marked |= (flags.reshape(-1, count) > 0).any(0)
    return marked | flagged_by_erplab(locked)


def flagged_by_erplab(events: Columns) -> np.ndarray:
    """Which events are disabled, or have an artefact flag."""
    if not {"flag", "enable"} <= events.keys():
        return np.zeros(len(events["type"]), bool)
    flags = np.nan_to_num(events["flag"].astype(float)).astype(int)
    return (flags & _ARTEFACT_BITS > 0) | (events["enable"].astype(float) <= 0)


def interrupted(events: Columns, codes: np.ndarray, rows: np.ndarray, rate: float) -> np.ndarray:
    """The epochs, from 0, that hold a break or a bad span. `rows` are as `time_locking` gives."""
    # Latencies count through the epochs, so they say nothing of the pace of the words.
    unknown = np.full(len(codes), np.nan)
    durations = events.get("duration", unknown).astype(float) / rate
    marked = np.flatnonzero(signal_marks(codes, unknown, durations, rate) != "")
    # Epochs are cut around stimuli, even if their condition is called "bad".
    is_stimulus = np.isin(codes[marked], codes[rows[rows >= 0]]) & could_be_words(codes[marked])
    marked = marked[~is_stimulus]
    # EEGLAB puts its own boundaries between two samples.
    between = np.abs(events["latency"].astype(float) % 1 - 0.5) < 0.02
    if 2 * between[rows].sum() < len(rows):
        is_boundary = between & (codes == "boundary")
        marked = np.append(marked, np.flatnonzero(is_boundary))
    return events["epoch"][marked].astype(int) - 1
