"""The report as one page that needs no other file."""

import json
import re
import shlex
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import count
from typing import Any, NamedTuple

import jinja2
from jinja2.utils import htmlsafe_json_dumps

from clusterrsa.report import rows
from clusterrsa.report.downloads import Download, data_address, table_download
from clusterrsa.report.drawing import RESULTS, Drawn, Order
from clusterrsa.report.gallery import Plate
from clusterrsa.report.room import MOST_PAGE_BYTES
from clusterrsa.report.rows import Table
from clusterrsa.report.sections import Contents
from clusterrsa.report.values import Slice, Values
from clusterrsa.report.views import seen
from clusterrsa.wording import unbroken

_COMPACT: dict[str, Any] = {"ensure_ascii": False, "separators": (",", ":")}
# At most what the markup takes around an image, and for a switch besides its name.
_FRAME_BYTES, _SWITCH_BYTES = 1500, 150


class Picture(NamedTuple):
    """A figure on the page. One that failed, or that the page has no room for, has no `source`.

    `probes` are its panels, each with the numbers of its slices among the page's. `lacks` names
    what there was no room for: the "figure" or its "values".
    """

    stem: str
    plate: Plate
    queried: str
    source: str = ""
    inches: float = 0
    probes: list[dict[str, Any]] | None = None
    series: dict[str, str] | None = None
    lacks: str = ""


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
    """The page. `missing` says what the run lacks, and `key` is its results' fingerprint.

    The text and the tables are always there. The figures, and then their values, are added from
    the top for as long as the page stays within `MOST_PAGE_BYTES`.
    """
    script = files("clusterrsa.report").joinpath("templates/page.js").read_text("utf-8")
    template = _template()

    def rendered(pictures: Mapping[Order, Picture], slices: list[dict[str, Any]]) -> str:
        return template.render(
            contents=contents,
            pictures=pictures,
            slices=slices,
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

    pictures = {
        order: _bare_picture(order, plate, drawn[order])
        for section in contents.sections
        for order, plate in section.plates.items()
    }
    room = MOST_PAGE_BYTES - len(rendered(pictures, []).encode())
    room = _add_images(pictures, drawn, room)
    slices = _add_values(pictures, drawn, contents, room)
    return rendered(pictures, slices)


def _bare_picture(order: Order, plate: Plate, drawn: Drawn) -> Picture:
    queried = order.places[0].removeprefix(RESULTS).removesuffix(".zarr")
    return Picture(order.stem, plate, queried, lacks="" if drawn.layout is None else "figure")


def _add_images(pictures: dict[Order, Picture], drawn: Mapping[Order, Drawn], room: int) -> int:
    """Give the pictures their images, while there is room. Returns the bytes that are left."""
    for order, picture in pictures.items():
        layout = drawn[order].layout
        if layout is None:
            continue
        source = data_address("image/svg+xml", drawn[order].svg)
        size = len(source) + _FRAME_BYTES + sum(map(_switch_bytes, layout["series"]))
        if size <= room:
            room -= size
            shown = {"inches": layout["inches"], "series": layout["series"]}
            pictures[order] = picture._replace(source=source, lacks="", **shown)
    return room


def _switch_bytes(name: str) -> int:
    return _SWITCH_BYTES + 2 * len(escape(name).encode())


def _add_values(
    pictures: dict[Order, Picture], drawn: Mapping[Order, Drawn], contents: Contents, room: int
) -> list[dict[str, Any]]:
    """Give the pictures their probes, until one has no room. Returns the slices that they read."""
    slices, kept = _Slices(contents), 0
    for order, picture in pictures.items():
        layout = drawn[order].layout
        # Only results have slices.
        if not (picture.source and layout and layout["panels"] and RESULTS in order.places[0]):
            continue
        if room >= 0:
            probes = slices.probes(order, layout["panels"])
            room -= _json_bytes([probes, slices.packed[kept:]])
        if room >= 0:
            pictures[order], kept = picture._replace(probes=probes), len(slices.packed)
        else:
            pictures[order] = picture._replace(lacks="values")
    return slices.packed[:kept]


def _json_bytes(value: Any) -> int:
    return len(htmlsafe_json_dumps(value, **_COMPACT).encode())


def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("clusterrsa.report", "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.policies["json.dumps_kwargs"] = _COMPACT
    templates.filters |= {"headings": rows.headings, "unbroken": unbroken, "next": next}
    downloads: dict[tuple[str, str], Download | None] = {}

    def download(table: Table, analysis: str) -> Download | None:
        if (analysis, table.title) not in downloads:
            stem = re.sub(r"\W+", "-", f"{analysis} {table.title}".lower()).strip("-")
            downloads[analysis, table.title] = table_download(table, stem)
        return downloads[analysis, table.title]

    templates.filters["download"] = download
    # A band is shown as an analysis of its own, and is stored with the others.
    templates.filters["queried"] = lambda analysis: shlex.quote(analysis.partition("@")[0])
    return templates.get_template("page.html")


class _Slices:
    """The slices that figures show, each packed once."""

    def __init__(self, contents: Contents) -> None:
        self.packed: list[dict[str, Any]] = []
        self._contents = contents
        self._numbers: dict[str, int] = {}
        self._values: dict[tuple, Values] = {}

    def probes(self, order: Order, panels: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The panels, with numbers in place of their slices."""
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
