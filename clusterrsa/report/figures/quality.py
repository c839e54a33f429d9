"""What went into a study: trials of each subject and word, and the accuracy of word onsets."""

from math import ceil

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from clusterrsa import wording
from clusterrsa.report import selections
from clusterrsa.report.colours import GREY, INK, PALE, class_colours
from clusterrsa.report.figures import style
from clusterrsa.report.figures.labels import labels
from clusterrsa.report.figures.style import Key, figure_of

_MOST_NAMED = 100


@figure_of("n_kept", "n_events")
def trials_kept(quality: xr.Dataset) -> Figure:
    """Each subject's trials before and after rejection.

    Examples
    --------
    >>> from clusterrsa import open_quality
    >>> figure = trials_kept(open_quality("out"))
    """
    subjects, excluded = quality["subject"].values, quality["excluded"].values != ""
    places, kept = np.arange(len(subjects)), quality["n_kept"].values
    figure, (axes,) = style.panels(1, 1, 1.7, min(style.WIDTH, 3.5 + 0.15 * len(subjects)))
    events = quality["n_events"].values
    key: Key = [(axes.bar(places, kept, color=GREY), "Kept")]
    key.append((axes.bar(places, events - kept, bottom=kept, color=PALE), "Dropped"))
    if excluded.any():
        marked = axes.bar(places[excluded], events[excluded], fill=False, hatch="////", lw=0)
        key.append((marked, "Subject excluded"))
    every = ceil(len(subjects) / 50)
    axes.set_xticks(places[::every], labels(subjects[::every]), rotation=90, size=7)
    axes.set(xlabel="Subject", ylabel="Trials", xlim=(-1, len(subjects)))
    style.legend(figure, key)
    return figure


@figure_of("kept_mean", "count_before")
def word_counts(quality: xr.Dataset) -> Figure:
    """Each word's occurrences, and the mean and SD over subjects of its trials after rejection.

    Examples
    --------
    >>> from clusterrsa import open_quality
    >>> figure = word_counts(open_quality("out"))
    """
    order = np.argsort(-quality["count_before"].values, kind="stable")
    classes, quality = selections.word_classes(quality)[order], quality.isel(word=order)
    places, mean, spread = np.arange(len(order)) + 1, quality["kept_mean"], quality["kept_sd"]
    figure, (axes,) = style.panels(1, 1, 2.3)
    edges = np.append(places, len(places) + 1) - 0.5
    before = axes.stairs(quality["count_before"], edges, color=PALE, fill=True)
    key: Key = [(before, "Before rejection")]
    for name, colour in class_colours(classes).items():
        own = classes == name
        x, y, error = places[own], mean.values[own], spread.values[own]
        dots = axes.errorbar(x, y, error, fmt="o", color=colour, markersize=2, linewidth=0.6)
        key.append((dots, f"Kept: {name}" if name else "Kept, mean ± SD"))
    if len(order) <= _MOST_NAMED:
        size = min(7, 440 / len(order))
        axes.set_xticks(places, labels(quality["word"].values), rotation=90, size=size)
        axes.tick_params("x", length=0)
    else:
        axes.set_xlabel("Words, from the commonest")
    if mean.max() > 100 * mean.median():
        axes.set_yscale("log")
        axes.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    axes.set(ylabel="Trials per subject", xlim=(0, len(order) + 1))
    style.legend(figure, key)
    return figure


@figure_of("onset_error")
def onset_errors(quality: xr.Dataset) -> Figure:
    """How far the aligner's word onsets lie from the reference onsets.

    Examples
    --------
    >>> onset_errors(open_quality("out"))  # doctest: +SKIP
    """
    errors = 1000 * quality["onset_error"].values
    figure, (axes,) = style.panels(1, 1, 2.0, 4.2)
    # Aligners work in steps of 10 ms, and bins that split those steps would make a comb.
    width = 10 * max(1, np.ceil(np.ptp(errors) / 600)) if np.ptp(errors) > 60 else 2
    edges = width * (np.arange(errors.min() // width, errors.max() // width + 3) - 0.5)
    axes.stairs(*np.histogram(errors, edges), fill=True, color=GREY)
    axes.axvline(0, color=INK, linewidth=0.6)
    bias, size = wording.number(errors.mean(), 1), np.abs(errors).mean()
    axes.set_title(f"Bias {bias} ms, mean absolute error {size:.1f} ms")
    axes.set(xlabel="Aligned onset − reference onset (ms)", ylabel="Words")
    return figure
