"""The similarities between words, as matrices and as maps."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrsa.report import reading
from clusterrsa.report.figures import style
from clusterrsa.report.figures.style import INK, Names, figure_of

_MOST_NAMED_ROWS = 30
_LETTER = 5.5  # Points: the size of words on a map.


@figure_of("grand_similarity", "model_similarity")
def similarity_matrices(result: xr.Dataset, models: Names = None) -> Figure:
    """The subjects' mean similarity matrix and the models', as ranks, with word classes divided.

    A result over time gives its matrix at the best model's peak.

    Parameters
    ----------
    models
        The default is the strongest five.

    Examples
    --------
    >>> similarity_matrices(results["main"])  # doctest: +SKIP
    """
    order = reading.word_order(result)
    matrices = _ranked_matrices(result, style.shown_models(result, models, 5), order)
    columns = 2 if len(matrices) in (2, 4) else 3
    figure, axes = style.panels(len(matrices), columns, 5.5 / columns + 0.1)
    classes, words = reading.word_classes(result)[order], result["word"].values[order]
    edges = np.flatnonzero([True, *(classes[1:] != classes[:-1]), True]) - 0.5
    places, texts, size = (edges[1:] + edges[:-1]) / 2, pd.unique(classes), 7.0
    if len(words) <= _MOST_NAMED_ROWS * 2 // columns:
        places, texts, size = np.arange(len(words)), words, min(7, 330 / columns / len(words))
    smoothing = "nearest" if len(words) < 300 else "antialiased"
    for number, ((title, ranks), own) in enumerate(zip(matrices, axes, strict=True)):
        image = own.imshow(100 * ranks, "viridis", vmin=0, vmax=100, interpolation=smoothing)
        for divide in (own.hlines, own.vlines):
            divide(edges[1:-1], edges[0], edges[-1], "w", linewidth=0.9)
        own.set(title=title, xticks=[], yticks=[], xlim=edges[[0, -1]], ylim=edges[[-1, 0]])
        own.spines[:].set_visible(False)
        if number % columns == 0 and len(texts) > 1:
            own.set_yticks(places, map(style.label, texts), size=size)
            own.tick_params(length=0)
        own.set_xlabel(f"{len(words):,} words" if number + columns >= len(axes) else "")
    shrink = 0.8 / -(-len(axes) // columns)
    style.colour_bar(figure, image, axes, "Similarity (percentile)", shrink=shrink)
    return figure


def _ranked_matrices(
    result: xr.Dataset, models: list[str], order: np.ndarray
) -> list[tuple[str, np.ndarray]]:
    peak = reading.peaks(result).iloc[0]
    place = [f"{1000 * peak['time']:z.0f} ms"] if "time" in peak else []
    title = ", ".join(["EEG", *([peak["channel"]] if "channel" in peak else []), *place])
    matrices = [(title, reading.at_peak(result["grand_similarity"], peak))]
    matrices += [(style.label(m), result["model_similarity"].sel(model=m).values) for m in models]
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

    A model's map is turned to match the EEG's. Where words crowd, the commonest are named.

    Parameters
    ----------
    models
        Models to map beside the EEG. The default is the best one.

    Examples
    --------
    >>> word_map(results["main"], "glove")  # doctest: +SKIP
    """
    order = np.argsort(-reading.word_counts(result), kind="stable")
    matrices = _ranked_matrices(result, style.shown_models(result, models, 1), order)
    classes, words = reading.word_classes(result)[order], result["word"].values[order]
    looks = zip(cycle(style.CONDITION_COLOURS), cycle("os^Dv"))
    marks = dict(zip(pd.Series(classes).value_counts().index, looks, strict=False))
    figure, axes = style.panels(len(matrices), 2, 3.3)
    maps = [_scaled(ranks) for _, ranks in matrices]
    for (title, _), points, own in zip(matrices, maps, axes, strict=True):
        left, _, right = np.linalg.svd(points.T @ maps[0])
        points = points @ left @ right
        points = (points - (points.max(0) + points.min(0)) / 2) / (
            np.ptp(points, axis=0).max() or 1
        )
        for name, (colour, marker) in marks.items():
            look: dict[str, Any] = {"color": colour, "ms": 3 if len(words) < 300 else 1.8, "mew": 0}
            own.plot(
                *points[classes == name].T, marker, alpha=0.8 if len(words) < 300 else 0.35, **look
            )
        _name_points(own, points, words)
        own.set(title=title, xlim=(-0.58, 0.58), ylim=(-0.58, 0.58), xticks=[], yticks=[], aspect=1)
        own.set(xlabel="Dimension 1 (arbitrary units)", ylabel="Dimension 2 (arbitrary units)")
    if len(marks) > 1:
        key = [(Line2D([], [], color=c, marker=m, ms=4, lw=0), n) for n, (c, m) in marks.items()]
        style.legend(figure, [(handle, name or "no class") for handle, name in key])
    return figure


def _scaled(ranks: np.ndarray) -> np.ndarray:
    """Torgerson's scaling. A pair with no value counts as middling."""
    squared = np.nan_to_num(1 - ranks, nan=0.5) ** 2 * (1 - np.eye(len(ranks)))
    centred = squared - squared.mean(0) - squared.mean(1)[:, None] + squared.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    points = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(0))
    return points * np.sign(points[np.abs(points).argmax(0), [0, 1]])


def _name_points(axes: Axes, points: np.ndarray, words: np.ndarray) -> None:
    """Name each point in turn, above it or else below, unless that would cover another name."""
    em = _LETTER * 1.16 / (72 * 3.1)  # In the map's units, on a panel of about 3.1 inches.
    taken = np.empty((0, 3))
    obstacles = points if len(points) < 300 else points[:0]
    for (x, y), word in zip(points, map(style.label, words), strict=True):
        half = em * (0.15 + sum(0.5 if ord(letter) > 0x2E7F else 0.29 for letter in word))
        x = np.clip(x, half - 0.57, 0.57 - half)
        for level in (y + 0.9 * em, y - 0.9 * em):
            near = (
                np.abs(taken[:, :2] - [x, level])
                < np.c_[taken[:, 2] + half, [1.1 * em] * len(taken)]
            )
            covered = np.abs(obstacles - [x, level]) < [half, 0.6 * em]
            if not near.all(1).any() and not covered.all(1).any():
                axes.text(
                    x,
                    level,
                    word,
                    size=_LETTER,
                    color=INK,
                    ha="center",
                    va="center",
                    in_layout=False,
                )
                taken = np.vstack([taken, [x, level, half]])
                break
        if len(taken) == 120:
            return
