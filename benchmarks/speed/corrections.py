"""Cluster mass and TFCE over channels and time, against MNE's one-sample cluster test."""

import numpy as np
import xarray as xr

import clusterrsa
from benchmarks.harness import Row, timed
from clusterrsa.kernels.clusters import TFCE_STEP
from clusterrsa.labelled.channels import adjacency
from clusterrsa.simulate.noise import MONTAGE, scalp_mixing, smoothed

SUBJECTS = 25
TARGETS = {"cluster": 1, "tfce": 20}


def differences(samples: int) -> np.ndarray:
    """Each subject's difference wave (subject, channel, time): smooth noise and one effect."""
    white = np.random.default_rng(0).standard_normal((SUBJECTS * len(MONTAGE), samples), np.float32)
    waves = scalp_mixing(MONTAGE) @ smoothed(white, 30.0).reshape(SUBJECTS, len(MONTAGE), samples)
    waves[:, :2, samples // 3 : samples // 2] += 1.5
    return waves


def ours(waves: np.ndarray, method: str, flips: int) -> np.ndarray:
    labels = {
        "word": ["a", "b"],
        "channel": list(MONTAGE),
        "time": np.arange(waves.shape[2]) / 1000,
    }
    data = [xr.DataArray(np.stack([0 * wave, wave]), labels) for wave in waves]
    return clusterrsa.erp(data, by="word", correction=method, permutations=flips)["p_group"][
        0
    ].values


def mnes(waves: np.ndarray, method: str, flips: int) -> np.ndarray:
    import mne
    from scipy import sparse, stats

    # The same statistic as ours, which orders maps as t does and is quicker to compute than t.
    shares = (waves / np.linalg.norm(waves, axis=0)).swapaxes(1, 2).astype(float)
    t = stats.t.isf(0.025, SUBJECTS - 1)
    height = t * np.sqrt(SUBJECTS / (SUBJECTS - 1 + t**2))
    _, clusters, p, _ = mne.stats.spatio_temporal_cluster_1samp_test(
        shares,
        {"start": 0, "step": TFCE_STEP} if method == "tfce" else height,
        n_permutations=flips,
        stat_fun=lambda flipped: flipped.sum(0),
        adjacency=sparse.coo_array(adjacency(MONTAGE, np.full((len(MONTAGE), 3), np.nan))),
        buffer_size=None,
        rng=0,
        verbose="error",
    )
    p_map = np.ones(shares.shape[1:])
    for points, value in zip(clusters, p, strict=True):
        p_map[points] = value
    return p_map.T


def compare(method: str, samples: int, flips: int) -> Row:
    waves = differences(samples)
    seconds, p = timed(lambda: ours(waves, method, flips), repeats=3)
    mnes(waves[:, :, :10], method, 2)  # Compiles MNE's own kernels.
    peer_seconds, expected = timed(lambda: mnes(waves, method, flips))
    name = "TFCE" if method == "tfce" else "Cluster mass"
    work = f"{name}: {SUBJECTS} subjects, 32 x {samples} points, {flips} sign flips"
    agrees = np.abs(p - expected).max() < 3 / np.sqrt(flips)
    return Row(work, "MNE", peer_seconds, seconds, TARGETS[method], bool(agrees))


def run(quick: bool) -> list[Row]:
    return [compare(method, *((250, 500) if quick else (1000, 1000))) for method in TARGETS]
