"""The similarities between words, as matrices and as maps."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrsa.report import reading, selections, sweeps
from clusterrsa.report.colours import INK, class_colours
from clusterrsa.report.figures import style
from clusterrsa.report.figures.labels import label, labels
from clusterrsa.report.figures.style import Key, Names, figure_of
from clusterrsa.report.room import CROWD, MOST_WORDS
from clusterrsa.wording import ms

_MOST_NAMED_ROWS = 30
_MOST_NAMED_POINTS = 100
_LETTER = 6  # Points: the size of words on a map.
_EDGE = 0.56  # Of a map whose points reach 0.5.


@figure_of("grand_similarity", "model_similarity")
def similarity_matrices(result: xr.Dataset, models: Names = None) -> Figure:
    """The subjects' mean similarity matrix and the models', as ranks, with word classes divided.

    A result over time gives its matrix at the best model's peak. At most the 1,000 commonest
    words are drawn.

    Parameters
    ----------
    models
        The default is the strongest five.

    Examples
    --------
    >>> figure = similarity_matrices(results["main"])
    """
    total, result = result.sizes["word"], _commonest(result)
    order = _matrix_order(result)
    matrices = _ranked_matrices(result, style.shown_models(result, models, 5), order)
    columns = style.columns_for(len(matrices))
    figure, axes = style.panels(len(matrices), columns, 5.5 / columns + 0.1)
    classes, words = selections.word_classes(result)[order], result["word"].values[order]
    edges = np.flatnonzero([True, *(classes[1:] != classes[:-1]), True]) - 0.5
    places, texts, size = (edges[1:] + edges[:-1]) / 2, pd.unique(classes), 7.0
    if len(words) <= _MOST_NAMED_ROWS * 2 // columns:
        places, texts = np.arange(len(words), dtype=float), words
        size = min(size, 330 / columns / len(words))
    count = f"{len(words):,} words"
    if total > len(words):
        count = f"{len(words):,} of {total:,} words"
    smoothing = "nearest" if len(words) < CROWD else "antialiased"
    for number, ((title, ranks), own) in enumerate(zip(matrices, axes, strict=True)):
        image = own.imshow(100 * ranks, "viridis", vmin=0, vmax=100, interpolation=smoothing)
        for divide in (own.hlines, own.vlines):
            divide(edges[1:-1], edges[0], edges[-1], "w", linewidth=0.9)
        own.set(title=title, xticks=[], yticks=[], xlim=edges[[0, -1]], ylim=edges[[-1, 0]])
        own.spines[:].set_visible(False)
        if number % columns == 0 and len(texts) > 1:
            own.set_yticks(places, labels(texts), size=size)
            own.tick_params(length=0)
        if number + columns >= len(axes):
            own.set_xlabel(count)
    shrink = 0.8 if len(axes) <= columns else 0.4
    style.colour_bar(figure, image, axes, "Similarity (percentile)", shrink=shrink)
    return figure


def _commonest(result: xr.Dataset) -> xr.Dataset:
    """The words that a figure has room for. Those of equal count are taken from all over."""
    counts = selections.word_counts(result)
    if len(counts) <= MOST_WORDS:
        return result
    scattered = np.arange(len(counts)) * 0.618034 % 1
    kept = np.sort(np.lexsort([scattered, -counts])[:MOST_WORDS])
    return result.isel(word=kept, other_word=kept)


def _matrix_order(result: xr.Dataset) -> np.ndarray:
    """By class, the largest first, and then by count. A crowd of words is sorted by likeness."""
    classes, within = pd.Series(selections.word_classes(result)), -selections.word_counts(result)
    if len(classes) >= CROWD:
        within = _scaled(_ranks(result["model_similarity"].sel(model=_best(result)).values))[:, 0]
    sizes = classes.map(classes.value_counts()).to_numpy()
    return np.lexsort([within, pd.factorize(classes, sort=True)[0], -sizes])


def _ranked_matrices(
    result: xr.Dataset, models: list[str], order: np.ndarray
) -> list[tuple[str, np.ndarray]]:
    peak = reading.peaks(result).iloc[0]
    title = "Responses"
    if "channel" in peak and result.sizes["channel"] > 1:
        title += f", {label(peak['channel'])}"
    if "time" in peak:
        title += f", {ms(peak['time'])} ms"
    matrices = [(title, reading.at_peak(result["grand_similarity"], peak))]
    for model, name in zip(models, labels(models), strict=True):
        matrices.append((name, result["model_similarity"].sel(model=model).values))
    return [(name, _ranks(matrix[np.ix_(order, order)])) for name, matrix in matrices]


def _ranks(matrix: np.ndarray) -> np.ndarray:
    """Each pair's rank from 0 to 1, with NaN on the diagonal."""
    upper = np.triu_indices(len(matrix), 1)
    ranks = np.full(matrix.shape, np.nan)
    ranks[upper] = ranks.T[upper] = pd.Series(matrix[upper]).rank(pct=True).to_numpy()
    return ranks


@figure_of("grand_similarity", "model_similarity")
def word_map(result: xr.Dataset, models: Names = None) -> Figure:
    """The words in two dimensions, by classical scaling of their ranked similarities.

    A model's map is turned to match the first. Where words crowd, the commonest are named, and at
    most 1,000 are drawn.

    Parameters
    ----------
    models
        Models to map beside the responses. The default is the best one that has vectors.

    Examples
    --------
    >>> figure = word_map(results["main"], "planted")
    """
    result = _commonest(result)
    order = np.argsort(-selections.word_counts(result), kind="stable")
    matrices = _ranked_matrices(result, style.shown_models(result, models or _best(result)), order)
    classes, words = selections.word_classes(result)[order], result["word"].values[order]
    colours = class_colours(classes)
    looks: dict[str, dict[str, Any]] = {
        name: {"color": colours[name], "marker": marker, "linewidth": 0, "markeredgewidth": 0}
        for name, marker in zip(colours, cycle("os^Dv<>PXp*h"))
    }
    size, opacity = (3, 0.8) if len(words) < CROWD else (1.8, 0.3)
    figure, axes = style.panels(len(matrices), 2, 3.65)
    maps = [_scaled(ranks) for _, ranks in matrices]
    for (title, _), unturned, own in zip(matrices, maps, axes, strict=True):
        points = _fitted(unturned, maps[0])
        for name, look in looks.items():
            own.plot(*points[classes == name].T, markersize=size, alpha=opacity, **look)
        named = _name_points(own, points, words)
        if len(words) >= CROWD:
            own.plot(*points[named].T, ".", color=INK, markersize=2.5)
        own.set(title=title, xlim=(-_EDGE, _EDGE), ylim=(-_EDGE, _EDGE), aspect=1)
        own.set(xticks=[], xlabel="Dimension 1 (arbitrary units)")
        own.set(yticks=[], ylabel="Dimension 2 (arbitrary units)")
    if len(looks) > 1:
        key: Key = [
            (Line2D([], [], ms=4, **look), name or "no class") for name, look in looks.items()
        ]
        style.legend(figure, key)
    return figure


def _best(result: xr.Dataset) -> str:
    """A property such as length puts all words on a few points or an arc, so it comes last."""
    ranked, facts = reading.peaks(result).index, sweeps.model_facts(result)
    for model in ranked:
        distinct = len(np.unique(result["model_similarity"].sel(model=model)))
        if facts[model].get("kind") != "property" and distinct > result.sizes["word"]:
            return model
    return ranked[0]


def _fitted(points: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The points turned toward the target, and scaled into a square of side 1."""
    left, _, right = np.linalg.svd(points.T @ target)
    turned = points @ left @ right
    return (turned - (turned.max(0) + turned.min(0)) / 2) / (np.ptp(turned, axis=0).max() or 1)


def _scaled(ranks: np.ndarray) -> np.ndarray:
    """Torgerson's scaling. A pair with no value counts as middling."""
    squared = np.nan_to_num(1 - ranks, nan=0.5) ** 2 * (1 - np.eye(len(ranks)))
    centred = squared - squared.mean(0) - squared.mean(1)[:, None] + squared.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    points = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(0))
    return points * np.sign(points[np.abs(points).argmax(0), [0, 1]])


def _name_points(axes: Axes, points: np.ndarray, words: np.ndarray) -> list[int]:
    """Name points in turn, above or else below, if that covers nothing. Gives those named."""
    em = _LETTER * 2 * _EDGE / (72 * 3.2)  # In the map's units, on a panel of about 3.2 inches.
    dots = points if len(points) < CROWD else points[:0]
    # Each box has a centre, half a width and half a height.
    taken = np.column_stack([dots, np.zeros_like(dots)])
    named = []
    for number, ((x, y), word) in enumerate(zip(points, map(label, words), strict=True)):
        half = em * (0.15 + sum(0.5 if ord(letter) > 0x2E7F else 0.29 for letter in word))
        x = np.clip(x, half - _EDGE, _EDGE - half)
        for box in np.array([[x, y + side * em, half, 0.55 * em] for side in (0.85, -0.85)]):
            if not (np.abs(taken[:, :2] - box[:2]) < taken[:, 2:] + box[2:]).all(1).any():
                text = axes.text(x, box[1], word, size=_LETTER, ha="center", va="center")
                text.set_in_layout(False)
                taken = np.vstack([taken, box])
                named.append(number)
                break
        if len(named) == _MOST_NAMED_POINTS:
            break
    return named
