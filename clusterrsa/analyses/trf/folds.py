"""Cuts a continuous signal into folds."""

import numpy as np

from clusterrsa.labelled.continuous import stretches


def cut_folds(clean: np.ndarray, runs: np.ndarray, count: int, fewest: int) -> list[np.ndarray]:
    """Each fold's stretches (stretch, 2) of clean samples, or no folds if the signal is too short.

    A fold is one or more whole runs or, where runs are too few, a part of one run. `runs` (run, 2)
    holds their first samples and stops. A fold needs `fewest` samples.

    Examples
    --------
    >>> [fold.tolist() for fold in cut_folds(np.ones(9, bool), np.array([[0, 6], [6, 9]]), 3, 2)]
    [[[0, 3]], [[3, 6]], [[6, 9]]]
    """
    samples = [first + np.flatnonzero(clean[first:stop]) for first, stop in runs]
    samples = [own for own in samples if len(own) >= fewest]
    if not samples:
        return []
    if len(samples) >= count:
        groups = np.array_split(np.arange(len(samples)), count)
        folds = [np.concatenate([samples[run] for run in group]) for group in groups]
    else:
        sizes, parts = np.array([len(own) for own in samples]), np.ones(len(samples), int)
        for _ in range(count - len(samples)):
            parts[np.argmax(sizes / (parts + 1))] += 1
        folds = [
            fold for own, n in zip(samples, parts, strict=True) for fold in np.array_split(own, n)
        ]
    if min(map(len, folds)) < fewest:
        return []
    return [stretches(np.bincount(fold) > 0) for fold in folds]
