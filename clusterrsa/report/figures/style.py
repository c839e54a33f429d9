"""What all figures share: type, colours, time axes, and the checks on what they are given."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, wraps
from io import BytesIO
from itertools import cycle
from math import ceil
from typing import Any, Concatenate, ParamSpec

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from clusterrsa.analyses.describing import described
from clusterrsa.errors import InputError, suggestion
from clusterrsa.report import reading
from clusterrsa.report.room import MOST_PANELS
from clusterrsa.text import match

WIDTH = 7.0  # Inches: two columns of a journal.
INK, GREY, PALE = "#1f2328", "#80868e", "#e4e6e9"
# Okabe and Ito's colours, less the yellow that white paper hides, then some of Paul Tol's.
MODEL_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#555555"),
)
# Conditions and word classes must not pass for models.
CONDITION_COLOURS = (INK, "#aa3377", "#ccaa33", "#66aacc", "#228833", "#999999", "#774411")
_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "PingFang SC"),
    *("Hiragino Sans GB", "Microsoft YaHei", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    "Arial Unicode MS",
)
_LONGEST_LABEL = 32

Options = ParamSpec("Options")
Result = xr.Dataset | xr.DataTree
Names = str | Sequence[str] | None


class ShownFigure(Figure):
    """A figure that a notebook shows, although pyplot does not hold it."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png", dpi=130)
        return image.getvalue()


@cache
def parameters() -> Any:
    """Matplotlib's settings for these figures."""
    installed = {font.name for font in fontManager.ttflist}
    cjk = [name for name in _CJK_FONTS if name in installed][:1]
    inked = ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color")
    return dict.fromkeys(inked, INK) | {
        "font.family": ["DejaVu Sans", *cjk, "sans-serif"],
        "font.size": 8,
        "text.parse_math": False,
        "text.usetex": False,
        "axes.titlesize": 8.5,
        "axes.titlelocation": "left",
        # A fixed place spares the search for one, at each step of the layout.
        "axes.titley": 1.0,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "xtick.major.width": 0.6,
        "ytick.major.width": 0.6,
        "xtick.major.size": 2.5,
        "ytick.major.size": 2.5,
        "lines.linewidth": 1.3,
        "lines.solid_capstyle": "butt",
        "legend.frameon": False,
        "legend.columnspacing": 1.5,
        "legend.handlelength": 1.6,
        "figure.labelsize": 8,
        "image.interpolation": "nearest",
        "svg.fonttype": "none",
        "svg.hashsalt": "clusterrsa",
    }


def figure_of(
    *needs: str,
) -> Callable[
    [Callable[Concatenate[xr.Dataset, Options], Figure]],
    Callable[Concatenate[Result, Options], Figure],
]:
    """Draw in the shared style, and refuse a result without these variables or dimensions."""

    def decorate(draw: Callable[Concatenate[xr.Dataset, Options], Figure]) -> Any:
        @wraps(draw)
        def drawn(result: Result, *args: Any, **keywords: Any) -> Figure:
            result = result.to_dataset() if isinstance(result, xr.DataTree) else result
            if not isinstance(result, xr.Dataset):
                raise InputError(f"{draw.__name__} takes a whole result, not a part of one.")
            if lacking := [n for n in needs if n not in result and n not in result.dims]:
                raise InputError(
                    f"{draw.__name__} needs a result with `{lacking[0]}`, and this one has none."
                )
            with mpl.rc_context(parameters()):
                return draw(described(result), *args, **keywords)

        return drawn

    return decorate


def panels(
    count: int, columns: int, height: float, width: float = WIDTH, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` axes, in rows that are each `height` inches tall."""
    columns = min(columns, count)
    rows = ceil(count / columns)
    figure = ShownFigure(figsize=(width, rows * height + 0.45), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in range(count, len(axes)):
        axes[spare].remove()
        axes[spare - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def label(text: object) -> str:
    """A user's label, short enough for a figure and without what SVG cannot hold."""
    plain = "".join(letter if letter.isprintable() else " " for letter in str(text))
    half = _LONGEST_LABEL // 2
    return plain if len(plain) <= _LONGEST_LABEL else f"{plain[:half]}…{plain[1 - half :]}"


def model_colours(result: xr.Dataset) -> dict[str, str]:
    """A colour for each model. The coordinate `model_colour` overrides the usual ones."""
    if "model_colour" in result:
        return dict(zip(result["model"].values, result["model_colour"].values, strict=True))
    return shared_colours([result])


def shared_colours(results: Sequence[xr.Dataset], first: Iterable[str] = ()) -> dict[str, str]:
    """Colours in the models' order. With too few to go round, the leading models get their own."""
    scored = (m for result in results if "model" in result.dims for m in result["model"].values)
    models = dict.fromkeys([*first, *scored])
    order = reading.leading_models(results) if len(models) > len(MODEL_COLOURS) else []
    colours = dict(zip(dict.fromkeys([*order, *models]), cycle(MODEL_COLOURS)))
    return {model: colours[model] for model in models}


def class_colours(classes: np.ndarray) -> dict[str, str]:
    """Colours in the order that an ERP's conditions have, so that a class keeps its own."""
    return dict(zip(sorted(set(classes)), cycle(CONDITION_COLOURS)))


def chosen(wanted: str | Sequence[str], available: Iterable[str], noun: str) -> list[str]:
    """The labels that a caller asked for, as the result spells them."""
    wanted, labels = [wanted] if isinstance(wanted, str) else list(wanted), list(available)
    positions = match(wanted, labels)
    if -1 in positions:
        unknown = wanted[positions.index(-1)]
        raise InputError(f"There is no {noun} {unknown!r}. {suggestion(unknown, labels)}")
    return [labels[position] for position in positions]


def shown_models(result: xr.Dataset, models: Names, most: int = MOST_PANELS) -> list[str]:
    """The models that were asked for, or else the strongest few in the result's order."""
    labels = result["model" if "model" in result.dims else "contrast"].values
    if models:
        return chosen(models, labels, "model")
    strongest = reading.peaks(result).index[:most]
    return [name for name in labels if name in strongest]


def nearest_time(result: xr.Dataset, seconds: float) -> float:
    times = result["time"].values
    if np.abs(times - seconds).min() > np.diff(times).max(initial=1e-9):
        raise InputError(
            f"There is no time {seconds:g}. It runs from {times[0]:g} to {times[-1]:g}, in seconds."
        )
    return times[np.abs(times - seconds).argmin()]


def milliseconds(result: xr.Dataset | xr.DataArray) -> np.ndarray:
    return 1000 * result["time"].values


def half_step(times: np.ndarray) -> float:
    return (times[1] - times[0]) / 2 if len(times) > 1 else 1


def time_axis(axes: Axes, times: np.ndarray, *, named: bool = True) -> None:
    """Milliseconds along x, with word onset marked."""
    if times[0] < 0 < times[-1]:
        axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
    axes.set_xlim(times[0] - half_step(times), times[-1] + half_step(times))
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 4, 5, 10], min_n_ticks=3))
    axes.set_xlabel("Time from word onset (ms)" if named else "")


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=1)


def score_label(result: xr.Dataset) -> str:
    return reading.axis_label(reading.presentation(result).label, reading.estimate(result))


def reach(values: np.ndarray) -> float:
    """The limit of a colour scale that is symmetric about zero."""
    return float(np.abs(np.nan_to_num(values)).max(initial=0)) or 1.0


def legend(figure: Figure, entries: Iterable[tuple[Any, object]]) -> None:
    """A key above the panels, where it hides no data."""
    handles, texts = zip(*entries, strict=True)
    labels = [label(text) for text in texts]
    # Inches that each entry takes, roughly. Entries fill one column before the next.
    widths = np.array([0.42 + 0.062 * len(text) for text in labels])
    columns = len(labels)
    while columns > 1 and sum(map(max, np.array_split(widths, columns))) > figure.get_figwidth():
        columns -= 1
    columns = ceil(len(labels) / ceil(len(labels) / columns))
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def colour_bar(
    figure: Figure, image: AxesImage, axes: Axes | list[Axes], title: str, shrink: float
) -> None:
    bar = figure.colorbar(image, ax=axes, label=title, pad=0.02, shrink=shrink, aspect=16)
    bar.ax.spines[:].set_visible(False)
