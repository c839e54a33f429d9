"""Every model against every other."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from clusterrsa.errors import InputError
from clusterrsa.report import reading
from clusterrsa.report.colours import INK
from clusterrsa.report.figures import style
from clusterrsa.report.figures.labels import labels
from clusterrsa.report.figures.style import figure_of
from clusterrsa.report.room import MOST_ROWS

_MOST_SIDE_BY_SIDE = 24  # Models.


@figure_of("difference", "other_model")
def model_pairs(result: xr.Dataset) -> Figure:
    """Each model's lead over each other one, and how much the models resemble each other.

    At most the 50 best models are drawn.

    Examples
    --------
    >>> figure = model_pairs(results["main"])
    """
    if not reading.is_single_score(result):
        raise InputError("model_pairs needs one score for each model.")
    order = list(reading.peaks(result).index[:MOST_ROWS])
    pairs = {"model": order, "other_model": order}
    titles = {"difference": "Row's score less column's", "model_correlation": "Model with model"}
    symbol = reading.presentation(result).symbol
    units = {"difference": f"Difference in {symbol}", "model_correlation": "Correlation"}
    names = [name for name in titles if name in result]
    if len(order) > _MOST_SIDE_BY_SIDE:
        figure, axes = style.panels(len(names), 1, 6.0)
    else:
        figure, axes = style.panels(len(names), 2, 2.9, style.WIDTH * len(names) / 2)
    points = 320 if len(order) > _MOST_SIDE_BY_SIDE else 120  # Along a side.
    texts, size = labels(order), min(8, points / len(order))
    for name, own in zip(names, axes, strict=True):
        values = np.where(np.eye(len(order), dtype=bool), np.nan, result[name].sel(pairs).values)
        limit = style.reach(values) if name == "difference" else 1
        image = own.imshow(values, style.SIGNED, vmin=-limit, vmax=limit)
        own.set_yticks(range(len(order)), texts, size=size)
        own.tick_params(labelleft=own is axes[0] or len(order) > _MOST_SIDE_BY_SIDE, length=0)
        own.set_xticks(range(len(order)), texts, size=size, rotation=90)
        own.spines[:].set_visible(False)
        own.set_title(titles[name])
        style.colour_bar(figure, image, own, units[name], shrink=0.7)
    tests = ["p_difference", *reading.word_tests_of_difference(result)]
    worst = np.max([result[test].sel(pairs).values for test in tests], 0)
    rows, columns = np.nonzero(worst < reading.alpha(result))
    axes[0].scatter(columns, rows, 2 * size, "w", edgecolors=INK, linewidths=0.5)
    return figure
