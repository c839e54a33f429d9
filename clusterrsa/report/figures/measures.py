"""Accuracy and reaction times."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from clusterrsa.report import reading
from clusterrsa.report.colours import GREY, INK
from clusterrsa.report.figures import style
from clusterrsa.report.figures.style import figure_of


@figure_of("included")
def behavior(result: xr.Dataset) -> Figure:
    """Each subject's accuracy and reaction time by condition, with the mean and its SD.

    Examples
    --------
    >>> figure = behavior(results["behavior"])
    """
    measures = reading.presentation(result).measures
    figure, axes = style.panels(len(measures), 2, 2.2, style.WIDTH * len(measures) / 2)
    dots: dict[str, Any] = {"marker": "o", "markersize": 2.5, "linewidth": 0.5}
    places, kept = np.arange(result.sizes["condition"]), result["included"].values
    for (name, (title, unit, scale)), own in zip(measures.items(), axes, strict=True):
        values = scale * result[name].values
        lines = own.plot(places, values[kept].T, color=GREY, alpha=0.7, **dots)
        left_out = own.plot(places, values[~kept].T, color="#aa3377", linestyle=":", **dots)
        mean, spread = scale * result[f"{name}_mean"].values, scale * result[f"{name}_sd"].values
        bars = own.errorbar(places + 0.1, mean, spread, fmt="D", color=INK, markersize=4)
        style.named_places(own, list(result["condition"].values))
        own.set_ylabel(f"{title} ({unit})")
    excluded = [(line, "Excluded subject") for line in left_out[:1]]
    style.legend(figure, [(lines[0], "Subject"), (bars, "Mean ± SD"), *excluded])
    return figure
