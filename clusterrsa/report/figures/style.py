"""What all figures share: type, colours, time axes, and the checks on what they are given."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, wraps
from math import ceil
from typing import Any, Concatenate, ParamSpec

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from clusterrsa.errors import InputError, suggestion
from clusterrsa.report import leaders, naming, reading
from clusterrsa.report.colours import GREY, INK
from clusterrsa.report.figures import probes
from clusterrsa.report.figures.labels import labels
from clusterrsa.report.room import MOST_PANELS
from clusterrsa.text import match

WIDTH = 7.0  # Inches: two columns of a journal.
# A cell without a value is grey, since white is zero.
SIGNED = mpl.colormaps["RdBu_r"].with_extremes(bad="#c4c7cc")
TIME_LABEL = "Time from word onset (ms)"
_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "PingFang SC"),
    *("Hiragino Sans GB", "Microsoft YaHei", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    "Arial Unicode MS",
)
_BAR_ROW = 0.035  # Of a panel's height.
_MOST_BAR_ROWS = 12
_LABEL_WIDTH = 32  # Letters that fit along a small panel.

Options = ParamSpec("Options")
Result = xr.Dataset | xr.DataTree
Names = str | Sequence[str] | None
Key = list[tuple[Any, object]]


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
    *needs: str, with_conditions: bool = False
) -> Callable[
    [Callable[Concatenate[xr.Dataset, Options], Figure]],
    Callable[Concatenate[Result, Options], Figure],
]:
    """Draw in the shared style, and refuse a result without these variables or dimensions."""

    def decorate(draw: Callable[Concatenate[xr.Dataset, Options], Figure]) -> Any:
        @wraps(draw)
        def drawn(result: Result, *args: Any, **keywords: Any) -> Figure:
            result = as_dataset(result, draw.__name__)
            for name in needs:
                if not _has(result, name):
                    raise InputError(
                        f"{draw.__name__} needs a result with `{name}`, and this one has none."
                    )
            over_time = "time" in needs or with_conditions
            if over_time and "other_time" in result.dims and "other_time" not in needs:
                raise InputError(f"{draw.__name__} cannot draw pairs of times. Use time_by_time.")
            if not with_conditions and "presentation" in result.attrs:
                _refuse_conditions(result, draw.__name__)
            with mpl.rc_context(parameters()):
                return draw(result, *args, **keywords)

        return drawn

    return decorate


def _has(result: xr.Dataset, name: str) -> bool:
    """A single time or channel is left as a label, and is nothing to draw along."""
    if name in ("channel", "time"):
        return name in result.dims
    return name in result or name in result.dims


def _refuse_conditions(result: xr.Dataset, caller: str) -> None:
    if reading.has_conditions(result):
        first = result["condition"].values[0]
        raise InputError(f"{caller} draws one condition. Give it result.sel(condition={first!r}).")


def as_dataset(result: Result, caller: str) -> xr.Dataset:
    """A result, stored or in memory, with its presentation."""
    if isinstance(result, xr.DataTree):
        result = result.to_dataset()
    if not isinstance(result, xr.Dataset):
        raise InputError(f"{caller} takes a whole result, not a part of one.")
    if "band" in result.dims:
        first = result["band"].values[0]
        raise InputError(f"{caller} draws one band. Give it result.sel(band={first!r}).")
    return reading.readable(result)


def panels(
    count: int, columns: int, height: float, width: float = WIDTH, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` axes, in rows that are each `height` inches tall."""
    columns = min(columns, count)
    rows = ceil(count / columns)
    figure = probes.ShownFigure(figsize=(width, rows * height + 0.45), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in range(count, len(axes)):
        axes[spare].remove()
        axes[spare - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def columns_for(count: int) -> int:
    """Three columns of panels, or two where that leaves no hole."""
    if count in (2, 4):
        return 2
    return min(count, 3)


def chosen(wanted: str | Sequence[str], available: Iterable[str], noun: str) -> list[str]:
    """The labels that a caller asked for, as the result spells them."""
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    known = list(available)
    positions = match(wanted, known)
    if -1 in positions:
        unknown = wanted[positions.index(-1)]
        raise InputError(f"There is no {noun} {unknown!r}. {suggestion(unknown, known)}")
    return [known[position] for position in positions]


def shown_models(result: xr.Dataset, models: Names, most: int = MOST_PANELS) -> list[str]:
    """The models that were asked for, or else the strongest few in the result's order."""
    known = result[reading.estimate(result).dims[0]].values
    if models:
        return chosen(models, known, "model")
    strongest = leaders.strongest(result, most)
    return [name for name in known if name in strongest]


def positions(result: xr.Dataset, dim: str, wanted: Iterable[object]) -> list[int]:
    """Where labels lie along one of the result's dimensions."""
    return result.indexes[dim].get_indexer_for(list(wanted)).tolist()


def nearest_time(result: xr.Dataset, seconds: float) -> float:
    times = result["time"].values
    distances = np.abs(times - seconds)
    if distances.min() > np.diff(times).max(initial=1e-9):
        raise InputError(
            f"There is no time {seconds:g}. It runs from {times[0]:g} to {times[-1]:g}, in seconds."
        )
    return times[distances.argmin()]


def milliseconds(result: xr.Dataset | xr.DataArray) -> np.ndarray:
    return 1000 * result["time"].values


def half_step(times: np.ndarray) -> float:
    """Half the distance between samples, which is how far each reaches to either side."""
    if len(times) == 1:
        return 1
    return (times[1] - times[0]) / 2


def time_axis(axes: Axes, times: np.ndarray, *, named: bool = True) -> None:
    """Milliseconds along x, with word onset marked."""
    if times[0] < 0 < times[-1]:
        axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
    axes.set_xlim(times[0] - half_step(times), times[-1] + half_step(times))
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 4, 5, 10], min_n_ticks=3))
    if named:
        axes.set_xlabel(TIME_LABEL)


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=1)


def named_rows(axes: Axes, names: Sequence[object], most: int | None = None) -> None:
    """Rows from the top down. Of more than `most`, only some are named."""
    every = ceil(len(names) / (most or len(names)))
    axes.set_yticks(range(0, len(names), every), labels(names[::every]))
    axes.set_ylim(len(names) - 0.4, -0.6)


def named_places(axes: Axes, names: Sequence[object]) -> None:
    """Conditions or groups along x, at whole coordinates."""
    texts = labels(names)
    crowded = len(texts) * max(map(len, texts)) > _LABEL_WIDTH
    tilt: dict[str, Any] = {"rotation": 45, "ha": "right"} if crowded else {}
    axes.set_xticks(range(len(names)), texts, **tilt)
    axes.set_xlim(-0.5, len(names) - 0.5)


def score_label(result: xr.Dataset) -> str:
    """The estimate's name, with its unit and any window that it stands for."""
    name = naming.axis_label(reading.presentation(result).label, reading.estimate(result))
    text = ", ".join(filter(None, [name, naming.window(result)]))
    if len(text) > _LABEL_WIDTH:
        return text.replace(", ", ",\n", 1)
    return text


def verdict(found: bool) -> str:
    return "significant" if found else "not significant"


def reach(values: np.ndarray) -> float:
    """The limit of a colour scale that is symmetric about zero."""
    return float(np.abs(np.nan_to_num(values)).max(initial=0)) or 1.0


def runs(times: np.ndarray, mask: np.ndarray) -> list[tuple[float, float]]:
    """Where each stretch of a mask starts and stops. A single sample has its width."""
    half = half_step(times)
    return [(times[first] - half, times[last] + half) for first, last in reading.stretches(mask)]


def significance_bars(
    axes: Axes, times: np.ndarray, rows: Sequence[tuple[str | None, str, np.ndarray]]
) -> Key:
    """Bars above the data, and their entry in the key.

    Each row has the name of its series, if any, a colour, and a mask over the times.
    """
    rows = [row for row in rows if row[2].any()]
    low, high = axes.get_ylim()
    room = _BAR_ROW * min(len(rows), _MOST_BAR_ROWS)
    axes.set_ylim(low, low + (high - low) / (1 - room))
    for number, (name, colour, mask) in enumerate(rows):
        starts, stops = np.transpose(runs(times, mask))
        level = np.full(len(starts), 1 - _BAR_ROW * (number + 0.5))
        bars = axes.hlines(level, starts, stops, colour, lw=3, transform=axes.get_xaxis_transform())
        if name is not None:
            probes.in_series(name, colour, [bars])
    if not rows:
        return []
    return [(Line2D([], [], color=GREY, linewidth=3), "Significant")]


def legend(figure: Figure, entries: Key) -> None:
    """A key above the panels, where it hides no data."""
    if not entries:
        return
    handles, names = zip(*entries, strict=True)
    texts = labels(names)
    # Inches that each entry takes, roughly. Entries fill one column before the next.
    widths = np.array([0.42 + 0.062 * len(text) for text in texts])
    columns = len(texts)
    while columns > 1 and sum(map(max, np.array_split(widths, columns))) > figure.get_figwidth():
        columns -= 1
    rows = ceil(len(texts) / columns)
    key = figure.legend(handles, texts, loc="outside upper center", ncols=ceil(len(texts) / rows))
    series = getattr(figure, "series", {})
    for name, handle, text in zip(names, key.legend_handles, key.get_texts(), strict=True):
        if name in series and handle is not None:
            probes.in_series(name, series[name], [handle, text])


def colour_bar(
    figure: Figure, image: AxesImage, axes: Axes | list[Axes], title: str, shrink: float
) -> None:
    bar = figure.colorbar(image, ax=axes, label=title, pad=0.02, shrink=shrink, aspect=16)
    bar.ax.spines[:].set_visible(False)
