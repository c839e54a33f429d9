"""The methods page, written as plain loops in double precision, and data to try it on."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

CHANNELS = ["Fz", "Cz", "Pz", "C3", "C4", "Oz"]
QUICK = {"permutations": 0, "bootstrap": 0}


def make_trials(rng, counts, channels=5, samples=6, signal=1.0):
    """Shuffled trials of the words w00, w01... Each word has a response of its own."""
    codes = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    responses = signal * rng.normal(size=(len(counts), channels, samples))
    eeg = (
        responses[codes]
        + rng.normal(size=(len(codes), channels, samples))
        + rng.normal(size=samples)
    )
    labels = {
        "word": ("trial", [f"w{code:02}" for code in codes]),
        "onset": ("trial", 2.0 * np.arange(len(codes))),
        "channel": CHANNELS[:channels],
        "time": np.arange(samples) / 100,
    }
    return xr.DataArray(eeg.astype(np.float32), labels, ("trial", "channel", "time"))


def make_study(seed, subjects=4, words=9, models=2, most=9, **shape):
    rng = np.random.default_rng(seed)
    data = {
        f"s{n}": make_trials(rng, rng.integers(3, most + 1, words), **shape)
        for n in range(subjects)
    }
    labels = [f"w{code:02}" for code in range(words)]
    return data, {f"m{n}": pd.DataFrame(rng.normal(size=(words, 4)), labels) for n in range(models)}


def without(trials, *words):
    return trials.isel(trial=~trials["word"].isin(words).values)


def upper(matrix):
    return np.asarray(matrix)[np.triu_indices(len(matrix), 1)]


def cosines(vectors):
    unit = np.asarray(vectors) / np.linalg.norm(vectors, axis=1, keepdims=True)
    return (unit @ unit.T).round(12)


def averages(trials):
    words = trials["word"].values
    flat = trials.values.reshape(len(words), -1).astype(float)
    return np.array([flat[words == word].mean(0) for word in np.unique(words)])


def plain(trials):
    return np.corrcoef(averages(trials) - averages(trials).mean(0))


def count_corrected(trials):
    counts = np.unique(trials["word"].values, return_counts=True)[1]
    centring = np.eye(len(counts)) - 1 / len(counts)
    noise = centring @ np.diag(1 / counts) @ centring
    rows = centring @ averages(trials)
    rows -= rows.mean(1, keepdims=True)
    gram = rows @ rows.T
    slope = np.polyfit(np.diag(noise), np.diag(gram), 1, w=np.diag(noise) ** -0.5)[0]
    return (gram - slope * noise) / np.sqrt(np.outer(np.diag(gram), np.diag(gram)))


def crossblock(trials, blocks=10):
    words, codes, counts = np.unique(trials["word"].values, return_inverse=True, return_counts=True)
    flat = trials.values.reshape(len(codes), -1).astype(float)
    parts, artefacts, shares = [], [], []
    for block in np.array_split(np.arange(len(codes)), blocks):
        weights = 1 / counts[codes[block]]
        mean = np.average(flat[block], 0, weights)
        part, share = np.zeros((len(words), flat.shape[1])), np.zeros(len(words))
        for trial, weight in zip(block, weights, strict=True):
            part[codes[trial]] += weight * (flat[trial] - mean)
            share[codes[trial]] += weight
        parts.append(part - part.mean(1, keepdims=True))
        artefacts.append(np.diag(share) - np.outer(share, share) / share.sum())
        shares.append(np.outer(share, share))

    def between(pieces):
        return sum(a @ b.T for i, a in enumerate(pieces) for j, b in enumerate(pieces) if i != j)

    gram, artefact = between(parts), between(artefacts)
    if np.trace(artefact) > 1e-9:
        gram = gram - artefact * np.trace(gram) / np.trace(artefact)
    norms, crossing = np.linalg.norm(sum(parts), axis=1), 1 - sum(shares)
    return gram / np.where(crossing > 1e-9, crossing, np.nan) / np.outer(norms, norms)


def spearman(first, second):
    known = np.isfinite(first) & np.isfinite(second)
    return stats.spearmanr(first[known], second[known]).statistic


def residual(values, others):
    design = np.column_stack([np.ones(len(values)), *others])
    return values - design @ np.linalg.lstsq(design, values)[0]
