"""The figure of a power analysis."""

from collections.abc import Iterable

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from clusterrsa.report.colours import CONDITION_COLOURS, GREY
from clusterrsa.report.figures import style

_USUAL_POWER = 80
_SHIFT = 0.02  # Of the range of subjects.


def power_figure(table: pd.DataFrame, titles: dict[str, str], alpha: float, unit: str) -> Figure:
    """A panel of false findings, and one of true findings for each kind of effect."""
    nulls, effects = table[~table["effect"]], table[table["effect"]]
    designs = effects["design"].unique()
    shades = mpl.colormaps["viridis"](np.linspace(0.75, 0, effects["size"].nunique()))
    with mpl.rc_context(style.parameters()):
        figure, (first, *others) = style.panels(1 + len(designs), 3, 2.3, sharey=True)
        by_design = {titles[str(name)]: rows for name, rows in nulls.groupby("design", sort=False)}
        _lines(first, by_design, CONDITION_COLOURS)
        first.axhline(100 * alpha, color=GREY, linestyle=":")
        first.set(title="No effect", ylabel="Studies with a finding (%)", ylim=(-2, 102))
        first.legend(loc="upper left", fontsize=7)
        for axes, design in zip(others, designs, strict=True):
            own = effects[effects["design"] == design]
            _lines(axes, {f"{size:g} {unit}": rows for size, rows in own.groupby("size")}, shades)
            axes.axhline(_USUAL_POWER, color=GREY, linestyle=":")
            axes.set(title=titles[design])
        style.legend(figure, list(zip(*others[0].get_legend_handles_labels(), strict=True)))
    return figure


def _lines(axes: Axes, lines: dict[str, pd.DataFrame], colours: Iterable[object]) -> None:
    """Rates with their intervals, moved a little apart so that equal ones show."""
    shifts = _SHIFT * (np.arange(len(lines)) - (len(lines) - 1) / 2)
    for (label, rows), colour, shift in zip(lines.items(), colours, shifts, strict=False):
        subjects, rate = rows["subjects"], 100 * rows["rate"]
        places = subjects + shift * max(1, np.ptp(subjects))
        errors = np.abs([rate - 100 * rows["low"], 100 * rows["high"] - rate])
        axes.errorbar(
            places, rate, errors, fmt="o-", color=colour, ms=3, elinewidth=0.6, label=label
        )
        axes.set(xlabel="Subjects", xticks=subjects)
