"""Drawing the report's figures from a run folder, here or on the run's workers."""

import gc
import json
import re
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from clusterrsa.engine.zarrstore import read_output
from clusterrsa.report import costs
from clusterrsa.report.colours import coloured
from clusterrsa.report.reading import readable
from clusterrsa.report.views import View, seen
from clusterrsa.stage import Stage

RESULTS = "results.zarr/"
# Matplotlib's settings belong to the process, and a worker may have several threads.
_DRAWING = threading.Lock()
_MISSING_GLYPH = re.compile(r"Glyph (\d+) .*missing from")


class Order(NamedTuple):
    """A figure to draw: its files' name, the function of `figures`, and what it is given."""

    stem: str
    function: str
    places: tuple[str, ...]
    view: View | None = None


class Drawn(NamedTuple):
    """A figure's files, and what `probes.layout` says of it. One that failed has only its `error`.

    `unprintable` holds the letters that no installed font has.
    """

    svg: bytes = b""
    png: bytes = b""
    layout: dict[str, Any] | None = None
    unprintable: str = ""
    error: str = ""


def opened(out: Path, place: str) -> dict[str, xr.Dataset]:
    """An output with its presentation, by its place, or each of its bands as `PLACE@BAND`.

    Small variables are read at once, and the others lazily.
    """
    place = place.partition("@")[0]
    stored = read_output(out, place)
    for variable in stored.variables.values():
        if variable.nbytes <= costs.MOST_PRELOADED:
            variable.load()
    if "band" in stored.dims:
        return {
            f"{place}@{band}": readable(stored.sel(band=band)) for band in stored["band"].values
        }
    return {place: readable(stored)}


def draw(order: Order, stored: Mapping[str, xr.Dataset], colours: dict[str, str]) -> Drawn:
    """One figure. A failure is described and not raised, so that it costs nothing else."""
    try:
        with _DRAWING, _freed_afterwards():
            return _rendered(order.function, _arguments(order, stored, colours))
    except Exception as error:
        return Drawn(error=f"{type(error).__name__}: {error}")


@contextmanager
def _freed_afterwards() -> Iterator[None]:
    """A finished figure is a reference cycle that holds megabytes of pixels.

    With the collector off it stays among the youngest objects, so only those need searching.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.collect(0)
        if enabled:
            gc.enable()


def _arguments(order: Order, stored: Mapping[str, xr.Dataset], colours: dict[str, str]) -> list:
    given = {place: coloured(stored[place], colours) for place in order.places}
    if order.function == "scores_by_analysis":
        return [{place.removeprefix(RESULTS): result for place, result in given.items()}]
    if order.view is not None:
        return [seen(given[order.places[0]], order.view)]
    return list(given.values())


def _rendered(function: str, arguments: list) -> Drawn:
    import matplotlib as mpl

    from clusterrsa.report import figures
    from clusterrsa.report.figures import probes, style

    svg, png = BytesIO(), BytesIO()
    with mpl.rc_context(style.parameters()), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = getattr(figures, function)(*arguments)
        # Laid out once, where each format would otherwise do it again.
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
        figure.savefig(png, format="png", dpi=300, pil_kwargs={"compress_level": 3})
    codes = {code for warning in caught for code in _MISSING_GLYPH.findall(str(warning.message))}
    layout = probes.layout(figure) | {"inches": float(figure.get_figwidth())}
    return Drawn(svg.getvalue(), png.getvalue(), layout, "".join(sorted(map(chr, map(int, codes)))))


def drawing_stage(
    out: Path, orders: Sequence[Order], stored: Mapping[str, xr.Dataset], colours: dict[str, str]
) -> Stage:
    """A stage that draws some figures of the same outputs. `unpacked` reads what it gives."""
    shown = [stored[place] for place in orders[0].places]
    parameters = {
        "out": str(out.absolute()),
        "orders": list(orders),
        "colours": colours,
        "origins": [dataset.attrs["origin"] for dataset in shown],
    }
    name = orders[0].places[0].removeprefix(RESULTS).removesuffix(".zarr")
    return Stage(
        f"{name}: figures",
        _draw_stored,
        parameters=parameters,
        memory=costs.drawing_memory(shown),
        seconds=costs.drawing_seconds(len(orders)),
    )


def _draw_stored(
    out: str, orders: Sequence[Order], colours: dict[str, str], origins: object
) -> xr.Dataset:
    """`origins` only make the stage's fingerprint follow what it draws."""
    stored = {place: opened(Path(out), place)[place] for place in orders[0].places}
    files, notes = {}, []
    for number, order in enumerate(orders):
        svg, png, *rest = draw(order, stored, colours)
        for name, content in ((f"svg_{number}", svg), (f"png_{number}", png)):
            files[name] = f"{name}_byte", np.frombuffer(content, np.uint8)
        notes.append(rest)
    return xr.Dataset(files, attrs={"drawn": json.dumps(notes)})


def unpacked(dataset: xr.Dataset) -> Iterator[Drawn]:
    """The figures of a `drawing_stage`, in the order of its orders."""
    for number, rest in enumerate(json.loads(dataset.attrs["drawn"])):
        svg, png = (dataset[f"{form}_{number}"].values.tobytes() for form in ("svg", "png"))
        yield Drawn(svg, png, *rest)
