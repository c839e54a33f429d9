"""Removing eye artifacts with independent components."""

import warnings
from collections.abc import Sequence

import numpy as np

from clusterrsa.eeg import timing
from clusterrsa.eeg.filters import band_pass
from clusterrsa.eeg.layout import Layout
from clusterrsa.eeg.pieces import load_signal
from clusterrsa.eeg.settings import Filter, PreprocessSettings
from clusterrsa.eeg.source import Continuous
from clusterrsa.errors import InputError

# Drift spoils the decomposition, so it is fitted to a copy without any.
_DRIFT = Filter(hz=1, db_per_octave=24)
_ABOVE_BLINKS = Filter(hz=10, db_per_octave=48)
_RATE = 100
_SAMPLES = 60_000


def blink_remover(
    sources: Sequence[Continuous], layout: Layout, steps: PreprocessSettings, seed: int
) -> tuple[np.ndarray, list[float]]:
    """The matrix that cleans the scalp channels, and each removed component's correlation."""
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    assert steps.ica
    count = len(layout.scalp)
    seconds = sum(source.length / source.rate for source in sources)
    samples = [_sample(source, layout, _SAMPLES / seconds) for source in sources]
    broad, slow = (np.concatenate(parts, dtype=float) for parts in zip(*samples, strict=True))
    sizes = _sizes_by_type(broad[:, :count], layout)
    scalp = broad[:, :count] / sizes
    rank = np.linalg.matrix_rank(np.cov(scalp.T), rtol=1e-9, hermitian=True) if count > 1 else 1
    if rank < 2 or len(scalp) < 20 * count:
        raise InputError(f"preprocess.ica: {sources[0].name} has too little signal; remove ica.")
    ica = FastICA(min(steps.ica.components, int(rank)), max_iter=100, random_state=seed % 2**32)
    # Components near to Gaussian never settle, and are kept anyway. Blinks settle at once.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        ica.fit(scalp)
    components, eyes = slow[:, :count] / sizes @ ica.components_.T, slow[:, count:]
    with np.errstate(invalid="ignore"):
        correlations = np.corrcoef(components.T, eyes.T)[: components.shape[1], -eyes.shape[1] :]
    likeness = np.nan_to_num(np.abs(correlations)).max(1)
    removed = likeness >= steps.ica.correlation
    cleaner = np.eye(count) - ica.mixing_[:, removed] @ ica.components_[removed]
    cleaner *= sizes[:, None] / sizes
    return cleaner.astype(np.float32), sorted(likeness[removed].round(3).tolist(), reverse=True)


def _sizes_by_type(signal: np.ndarray, layout: Layout) -> np.ndarray:
    """What puts each channel of (sample, channel) on one scale with those of other types."""
    types = dict(zip(layout.names, layout.kinds, strict=True))
    kinds = np.array([types.get(name, "eeg") for name in layout.scalp])
    sizes = np.ones(len(kinds))
    if len(set(kinds)) > 1:
        for kind in set(kinds):
            sizes[kinds == kind] = signal[:, kinds == kind].std() or 1
    return sizes


def _sample(source: Continuous, layout: Layout, per_second: float) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spread moments outside the bad spans: without drift, and in the band of blinks."""
    steps = PreprocessSettings(resample=_RATE, highpass=_DRIFT)
    signal = load_signal(source, layout, steps)
    usable = np.zeros(len(signal), bool)
    for stretch in timing.stretches(source):
        new = timing.resampled(stretch, timing.rate_ratio(source, steps))
        usable[new.start : new.stop] = True
    for start, stop in (source.bad_spans * _RATE).clip(0).astype(int):
        usable[start : stop + 1] = False
    moments = np.flatnonzero(usable)[:: int(np.ceil(_RATE / per_second))]
    broad = signal[moments]
    band_pass(signal, _RATE, None, _ABOVE_BLINKS)
    return broad, signal[moments]
