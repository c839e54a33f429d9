"""The priming map with its maximum-statistic null, against nilearn's `permuted_ols`."""

import numpy as np
import xarray as xr

import clusterrsa
from benchmarks.harness import Row, timed
from clusterrsa.simulate.noise import MONTAGE, smoothed

PAIRS, MODELS = 240, ["a", "b", "c"]


def targets(samples: int) -> xr.DataArray:
    """Smooth noise for each target, with an effect of the first of three similarity columns."""
    rng = np.random.default_rng(0)
    white = rng.standard_normal((PAIRS * len(MONTAGE), samples), np.float32)
    eeg = smoothed(white, 30.0).reshape(PAIRS, len(MONTAGE), samples)
    similarity = rng.standard_normal((len(MODELS), PAIRS))
    eeg[:, :4, samples // 3 : samples // 2] += 0.3 * similarity[0, :, None, None]
    columns = {role: [f"{role}{k:03}" for k in range(PAIRS)] for role in ("prime", "word")}
    columns |= dict(zip(MODELS, similarity, strict=True))
    labels = {"channel": list(MONTAGE), "time": np.arange(samples) / 1000}
    labels |= {name: ("trial", values) for name, values in columns.items()}
    return xr.DataArray(eeg, labels, ("trial", "channel", "time"))


def run(quick: bool) -> list[Row]:
    from nilearn.mass_univariate import permuted_ols

    samples, shuffles = (200, 200) if quick else (1000, 1000)
    data = targets(samples)
    settings = {"correction": "max", "compare": [], "permutations": shuffles}
    seconds, ours = timed(lambda: clusterrsa.priming(data, MODELS, **settings), repeats=4)

    # One call for all models is nilearn's fastest use: it shuffles the EEG once for the three.
    tested = np.column_stack([data[name] for name in MODELS])
    flat = data.values.reshape(PAIRS, -1)
    peer_seconds, theirs = timed(
        lambda: permuted_ols(tested, flat, n_perm=shuffles, random_state=0, output_type="dict")
    )
    r = ours["score"].values.reshape(len(MODELS), -1)
    same_t = np.allclose(r * np.sqrt((PAIRS - 2) / (1 - r**2)), theirs["t"], atol=1e-3)
    gap = np.abs(ours["p_group"].values.reshape(r.shape) - 10 ** -theirs["logp_max_t"]).max()
    work = f"Priming map: {PAIRS} pairs, 32 x {samples} points, 3 models, {shuffles} shuffles"
    agrees = same_t and gap < 3 / np.sqrt(shuffles)
    return [Row(work, "nilearn", peer_seconds, seconds, 40, bool(agrees))]
