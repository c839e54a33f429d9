"""How much of an effect each condition's order of words lets an analysis see.

What differs between long stretches of a session cannot be told from drift, and is removed. So a
condition that presents like words together scores lower than one that mixes them, although the
responses are the same.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from clusterrsa.analyses.comparisons import costs
from clusterrsa.analyses.materials import Materials, Model
from clusterrsa.labelled.models import word_similarity
from clusterrsa.labelled.trials import word_codes
from clusterrsa.stage import Stage

_MOST_WORDS = 300
_STRETCH, _FEWEST_STRETCHES, _MOST_STRETCHES = 32, 10, 50
# An order can hide nearly all of an effect, which must not make a ratio infinite.
_LEAST_KEPT = 0.02


def order_stage(name: str, materials: Materials, models: list[Model], words: list[str]) -> Stage:
    """The stage of `kept_shares`, on the commonest of these words that all models cover."""
    covered = [word for word in words if all(word in model.words for model in models)]
    commonest = materials.counts[covered].sum().nlargest(_MOST_WORDS).index
    return Stage(
        f"{name}: order of words",
        kept_shares,
        {"tables": materials.tables, "models": [model.stage for model in models]},
        {"labels": [model.label for model in models], "words": tuple(commonest)},
        **costs.order(materials, models, len(commonest), _MOST_STRETCHES),
    )


def kept_shares(
    tables: Mapping[str, xr.Dataset],
    models: Sequence[xr.Dataset],
    labels: Sequence[str],
    words: Sequence[str],
) -> xr.Dataset:
    """`kept` (subject, model): the share of a model's structure that lies within stretches."""
    counts = [_by_stretch(word_codes(table, words), len(words)) for table in tables.values()]
    kept = np.full((len(tables), len(models)), np.nan)
    for column, (model, label) in enumerate(zip(models, labels, strict=True)):
        similarity = np.nan_to_num(word_similarity(model, label, words))
        for row, own in enumerate(counts):
            whole = _power_within(similarity, own.sum(0, keepdims=True))
            if whole > 0:
                kept[row, column] = max(_power_within(similarity, own) / whole, _LEAST_KEPT)
    coordinates = {"subject": np.array(list(tables), object), "model": np.array(labels, object)}
    return xr.Dataset({"kept": (("subject", "model"), kept)}, coordinates)


def kept_for(score: xr.DataArray, shares: xr.Dataset) -> xr.DataArray:
    """The `kept_shares` of a score's subjects and models. A derived model gets the mean."""
    kept = shares["kept"].reindex(subject=score["subject"].values)
    return kept.reindex(model=score["model"].values).fillna(kept.mean("model"))


def _by_stretch(codes: np.ndarray, words: int) -> np.ndarray:
    """The trials (stretch, word), from each trial's word or -1."""
    count = int(np.clip(len(codes) // _STRETCH, _FEWEST_STRETCHES, _MOST_STRETCHES))
    stretches = np.arange(len(codes)) * count // len(codes)
    cells = (stretches * words + codes)[codes >= 0]
    return np.bincount(cells, minlength=count * words).reshape(count, words)


def _power_within(similarity: np.ndarray, counts: np.ndarray) -> float:
    """The sum of squares of the trials' similarities, once each stretch's mean trial is removed.

    For counts N (stretch, word), that is tr(W S W S), with W = diag(Σ N) - N' diag(1 / n) N.
    """
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    centred = counts.sum(0)[:, None] * similarity - counts.T @ (shares @ similarity)
    return float((centred * centred.T).sum())
