"""Gathering a run's results into one page, and drawing its figures."""

import gc
import json
import logging
import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from itertools import count
from typing import NamedTuple

import jinja2
import matplotlib as mpl
import xarray as xr

from clusterrsa.analyses.describing import described
from clusterrsa.analyses.presentation import subject_count
from clusterrsa.report import figures, gallery, reading, tables
from clusterrsa.report import quality as account
from clusterrsa.report.figures import style
from clusterrsa.report.findings import Finding, findings
from clusterrsa.report.methods import study_methods
from clusterrsa.report.room import MOST_PANELS
from clusterrsa.report.tables import Row, Table
from clusterrsa.wording import counted, unbroken

log = logging.getLogger("clusterrsa")

_NUMERIC = re.compile(r"[\d−–<\[(][\d\s.,−–<\[\]()]*( of [\d,]+)?")


class Picture(NamedTuple):
    """A figure on the page. One that could not be drawn has no `source`."""

    file: str
    title: str
    caption: str
    source: str = ""
    inches: float = 0


@dataclass
class Section:
    """The part of the page on one analysis, or on the data's quality."""

    name: str
    summary: str = ""
    findings: list[Finding] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    rankings: list[Table] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    settings: str = ""


class Page:
    """Draws as it is made. `keep` takes a figure's name, origin and drawing, and gives its SVG.

    What fails is listed in `failures` and on the page, and the rest is made all the same.
    """

    def __init__(
        self,
        results: Mapping[str, xr.Dataset],
        quality: xr.Dataset | None,
        responses: xr.Dataset | None,
        keep: Callable[[str, object, Callable[[], tuple[bytes, bytes]]], bytes],
    ) -> None:
        self.failures: list[str] = []
        results = {name: described(result) for name, result in results.items()}
        self._keep, self._stored = keep, [*results.values()]
        self._stored += [] if quality is None else [quality]
        studied = () if quality is None else quality["model"].values
        self._colours = style.shared_colours(list(results.values()), studied)
        self._results = {name: self._coloured(result) for name, result in results.items()}
        self.sections = [self._analysis(name, result) for name, result in self._results.items()]
        self._overview = self._across_analyses()
        has_erps = any("erp" in result for result in results.values())
        self._quality = None if quality is None else self._data(quality, responses, has_erps)

    def html(self, title: str, missing: list[str], key: str) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__ or "", "templates"),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        templates.filters["headings"] = _headings
        templates.filters["unbroken"] = unbroken
        ranked = [section for section in self.sections if section.rankings]
        whole = [s for s in ranked if reading.is_single_score(self._results[s.name])]
        named = [section for section in whole or ranked if section.name == "main"]
        return templates.get_template("page.html").render(
            title=title,
            missing=missing,
            key=key,
            failures=self.failures,
            sections=self.sections,
            lead=next(iter(named or whole or ranked), None),
            overview=self._overview,
            quality=self._quality,
            colours=self._colours,
            software=self._merged("software"),
            inputs=self._merged("inputs"),
            figure_numbers=count(1),
            table_numbers=count(1),
        )

    def _coloured(self, result: xr.Dataset) -> xr.Dataset:
        if "model" not in result.dims:
            return result
        own = [self._colours[model] for model in result["model"].values]
        return result.assign_coords(model_colour=("model", own))

    def _analysis(self, name: str, result: xr.Dataset) -> Section:
        section = Section(name, notes=result.attrs.get("notes", []), settings=_settings(result))
        with self._attempt(f"The findings of {name}"):
            section.summary, section.findings = _summary(result), findings(result)
        with self._attempt(f"The tables of {name}"):
            section.rankings, section.tables = tables.rankings(result), tables.details(result)
        with self._attempt(f"The methods of {name}"):
            section.methods = [result.attrs["methods"]]
        with self._attempt(f"The figures of {name}"):
            section.pictures = self._drawn(name, gallery.analysis_plates(result), result, result)
        return section

    def _across_analyses(self) -> Section:
        section = Section("all")
        whole = {name: r for name, r in self._results.items() if reading.is_single_score(r)}
        if len(whole) > 1:
            with self._attempt("The scores across analyses"):
                section.tables = [tables.across_analyses(whole)]
                caption = "Means over subjects, with intervals. A hollow mark fails a test."
                if len(reading.leading_models(whole.values())) > MOST_PANELS:
                    caption += " Only the leading models are drawn."
                title = "Scores in each analysis."
                plates = {"scores_by_analysis": gallery.plate(title, "", caption)}
                section.pictures = self._drawn("all", plates, whole, *whole.values())
        return section

    def _data(self, quality: xr.Dataset, responses: xr.Dataset | None, has_erps: bool) -> Section:
        section = Section("quality", settings=_settings(quality))
        with self._attempt("The account of the data"):
            section.notes, section.tables = account.summary(quality), account.tables(quality)
            plates = dict(gallery.quality_plates(quality, responses is not None and not has_erps))
            section.pictures = self._drawn("quality", plates, quality, quality, responses)
        with self._attempt("The methods of the study"):
            section.methods = study_methods(quality, responses)
        return section

    def _drawn(
        self,
        prefix: str,
        plates: Mapping[str, gallery.Plate],
        data: object,
        *shown: xr.Dataset | None,
    ) -> list[Picture]:
        origin = [self._colours, *(each.attrs["origin"] for each in shown if each is not None)]
        pictures = []
        for name, plate in plates.items():
            given = (shown[1], data) if name == "word_erps" else (data,)
            picture = Picture(f"figures/{prefix}-{name}", plate.title, plate.caption)
            with self._attempt(f"The figure {prefix}-{name}"):
                svg = self._keep(picture.file, origin, partial(_images, name, given))
                source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
                picture = picture._replace(source=source, inches=_inches(svg))
            pictures.append(picture)
        return pictures

    @contextmanager
    def _attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failures.append(f"{what} failed ({type(error).__name__}: {error}).")
            log.debug(self.failures[-1], exc_info=True)

    def _merged(self, record: str) -> dict[str, str]:
        """Analyses that ran at different times may have used different versions."""
        values: dict[str, dict[str, None]] = {}
        for stored in self._stored:
            for name, value in json.loads(stored.attrs.get(record, "{}")).items():
                values.setdefault(name, {})[value] = None
        return {name: ", ".join(own) for name, own in values.items()}


def _settings(stored: xr.Dataset) -> str:
    lines = reading.settings(stored).items()
    return "\n".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in lines)


def _summary(result: xr.Dataset) -> str:
    sort = reading.presentation(result).title
    sizes = {"subject": subject_count(result)}
    sizes |= {"word": result.sizes.get("word", 0), "pair": result.sizes.get("item", 0)}
    return " · ".join([sort, *(counted(size, noun) for noun, size in sizes.items() if size)])


def _headings(rows: list[Row]) -> dict[str, bool]:
    """Each column that any row has, and whether it holds numbers."""
    headings = dict.fromkeys(heading for row in rows for heading in row)
    return {
        heading: number > 0 and all(_NUMERIC.fullmatch(row.get(heading, "0")) for row in rows)
        for number, heading in enumerate(headings)
    }


def _inches(svg: bytes) -> float:
    return float(svg.partition(b' width="')[2].partition(b'pt"')[0]) / 72


def _images(name: str, given: tuple) -> tuple[bytes, bytes]:
    gc.collect()  # Finished figures are reference cycles, and each holds megabytes of pixels.
    figure, svg, png = getattr(figures, name)(*given), BytesIO(), BytesIO()
    with mpl.rc_context(style.parameters()), warnings.catch_warnings():
        # The SVG keeps its text, which the reader's browser draws with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        # Laid out once, where each format would otherwise do it again.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
        figure.savefig(png, format="png", dpi=300, pil_kwargs={"compress_level": 3})
    return svg.getvalue(), png.getvalue()
