"""Scores between every two times."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from clusterrsa.report import reading
from clusterrsa.report.colours import GREY
from clusterrsa.report.figures import probes, style
from clusterrsa.report.figures.labels import labels
from clusterrsa.report.figures.maps import heat_map
from clusterrsa.report.figures.style import Names, figure_of
from clusterrsa.report.values import Slice

# Inches of a panel's side, by the number of columns.
_SIDES = {1: 3.4, 2: 2.8, 3: 1.9}


@figure_of("other_time", "time")
def time_by_time(result: xr.Dataset, models: Names = None) -> Figure:
    """Scores between every two times, with what is significant outlined.

    Parameters
    ----------
    models
        The default is the strongest six.

    Examples
    --------
    >>> import clusterrsa.simulate
    >>> trials, models = clusterrsa.simulate.example(subjects=2, rate=25)
    >>> result = clusterrsa.rsa(trials, models, features="time_by_time", permutations=0)
    >>> figure = time_by_time(result)
    """
    shown, times = style.shown_models(result, models), style.milliseconds(result)
    values, passed = reading.estimate(result), reading.significant(result)
    limit, columns = style.reach(values.loc[shown].values), style.columns_for(len(shown))
    side = _SIDES[columns]
    figure, axes = style.panels(len(shown), columns, side, columns * side + 1.3, sharex=True)
    for number, (model, title, own) in enumerate(zip(shown, labels(shown), axes, strict=True)):
        image = heat_map(own, times, values.loc[model].values, passed.loc[model].values, limit)
        _rows_as_times(own, times)
        own.set_title(title)
        own.tick_params(labelleft=number % columns == 0)
        if number % columns == 0:
            own.set_ylabel("Other time (ms)")
        if number + columns < len(shown):
            own.set_xlabel("")
        source = Slice(str(values.name), {"model": model})
        rows = probes.along_rows("other_time", range(len(times)))
        probes.readable(own, [source], x=probes.along_time(times), y=rows)
    shrink = min(0.9, 2.6 / figure.get_figheight())
    style.colour_bar(figure, image, axes, style.score_label(result), shrink=shrink)
    return figure


def _rows_as_times(axes: Axes, times: np.ndarray) -> None:
    """Make a heat map's rows run upward through the times, and mark the diagonal and the onset."""
    rows = np.arange(len(times))
    ticks = MaxNLocator(6, steps=[1, 2, 4, 5, 10]).tick_values(times[0], times[-1])
    half = style.half_step(times)
    inside = [tick for tick in ticks if times[0] - half <= tick <= times[-1] + half]
    texts = [f"{tick:g}".replace("-", "−") for tick in inside]
    axes.set_xticks(inside, texts)
    axes.set_yticks((np.array(inside) - times[0]) / (2 * half), texts)
    axes.set_ylim(-0.5, len(times) - 0.5)
    axes.set_box_aspect(1)
    axes.plot(times, rows, color=GREY, linewidth=0.6, linestyle=":")
    if times[0] < 0 < times[-1]:
        axes.axhline(np.interp(0, times, rows), color=GREY, linewidth=0.6, zorder=1)
