"""The report as one page that needs no other file."""

import json
import re
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files
from itertools import count
from typing import Any, NamedTuple

import jinja2

from clusterrsa.report import rows
from clusterrsa.report.downloads import data_address, table_download
from clusterrsa.report.drawing import RESULTS, Drawn, Order
from clusterrsa.report.gallery import Plate
from clusterrsa.report.sections import Contents
from clusterrsa.report.values import Slice, Values
from clusterrsa.report.views import seen
from clusterrsa.wording import unbroken


class Picture(NamedTuple):
    """A figure on the page. One that could not be drawn has no `source`.

    `probes` are its panels, each with the numbers of its slices among the page's.
    """

    stem: str
    plate: Plate
    queried: str
    source: str = ""
    inches: float = 0
    probes: list[dict[str, Any]] | None = None
    series: dict[str, str] | None = None


def html(
    contents: Contents,
    drawn: Mapping[Order, Drawn],
    colours: dict[str, str],
    *,
    title: str,
    missing: list[str],
    remarks: list[str],
    key: str,
) -> str:
    """The page. `missing` says what the run lacks, and `key` is its results' fingerprint."""
    slices = _Slices(contents)
    pictures = {
        order: _picture(order, plate, drawn[order], slices)
        for section in contents.sections
        for order, plate in section.plates.items()
    }
    script = files("clusterrsa.report").joinpath("templates/page.js").read_text("utf-8")
    return _template().render(
        contents=contents,
        pictures=pictures,
        slices=slices.packed,
        colours=colours,
        title=title,
        missing=missing,
        remarks=remarks,
        key=key,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        figure_numbers=count(1),
        table_numbers=count(1),
    )


def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("clusterrsa.report", "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.filters |= {"headings": rows.headings, "unbroken": unbroken, "next": next}
    templates.filters["download"] = lambda table, analysis: table_download(
        table, re.sub(r"\W+", "-", f"{analysis} {table.title}".lower()).strip("-")
    )
    return templates.get_template("page.html")


class _Slices:
    """The slices that figures show, each packed once."""

    def __init__(self, contents: Contents) -> None:
        self.packed: list[dict[str, Any]] = []
        self._contents = contents
        self._numbers: dict[str, int] = {}
        self._values: dict[tuple, Values] = {}

    def probes(self, order: Order, panels: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The panels, with numbers in place of their slices. Only results have slices."""
        if not order.places[0].startswith(RESULTS):
            return []
        with self._contents.attempt(f"The values of the figure {order.stem}"):
            return [
                panel | {"slices": [self._number(order, Slice(*own)) for own in panel["slices"]]}
                for panel in panels
            ]
        return []

    def _number(self, order: Order, part: Slice) -> int:
        shown = order.places[0], order.view
        key = json.dumps([shown, part])
        if key not in self._numbers:
            if shown not in self._values:
                result = self._contents.stored[order.places[0]]
                self._values = {shown: Values(seen(result, order.view) if order.view else result)}
            self.packed.append(self._values[shown].packed(part))
            self._numbers[key] = len(self.packed) - 1
        return self._numbers[key]


def _picture(order: Order, plate: Plate, drawn: Drawn, slices: _Slices) -> Picture:
    queried = order.places[0].removeprefix(RESULTS).removesuffix(".zarr")
    if drawn.layout is None:
        return Picture(order.stem, plate, queried)
    return Picture(
        order.stem,
        plate,
        queried,
        source=data_address("image/svg+xml", drawn.svg),
        inches=drawn.layout["inches"],
        probes=slices.probes(order, drawn.layout["panels"]),
        series=drawn.layout["series"],
    )
