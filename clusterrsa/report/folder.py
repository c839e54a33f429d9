"""The report's files in a run folder, and the record that says whether they are current."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import xarray as xr
from xxhash import xxh3_128_hexdigest

from clusterrsa.engine.records import (
    STATE,
    file_digest,
    read_json,
    read_promise,
    results_key,
    to_json,
    verified_outputs,
    write_json,
)
from clusterrsa.errors import ClusterRsaError
from clusterrsa.report import drawing, page
from clusterrsa.report.colours import shared_colours
from clusterrsa.report.drawing import RESULTS, Drawn, Order
from clusterrsa.report.sections import QUALITY, RESPONSES, Contents
from clusterrsa.stage import Stage
from clusterrsa.version import __version__
from clusterrsa.wording import counted

log = logging.getLogger("clusterrsa")

PAGE = "report.html"
# Gives the datasets of stages from a run's workers, or None if it has none to spare.
Workers = Callable[[Sequence[Stage]], Sequence[xr.Dataset] | None]
_MOST_LETTERS_NAMED = 8
_MOST_IN_A_BATCH = 8


@dataclass(frozen=True)
class Report:
    """Where the page is, and what it says. Print it to read it.

    Attributes
    ----------
    findings
        Each analysis's sentences, with the lead analysis first.
    problems
        What the page lacks.
    remarks
        What spoils no result, such as a missing font.
    """

    path: Path
    findings: dict[str, list[str]]
    problems: list[str]
    remarks: Sequence[str] = ()

    def __str__(self) -> str:
        lines = []
        for name, sentences in self.findings.items():
            if sentences:
                lines += [name, *(f"  {sentence}" for sentence in sentences)]
        return "\n".join([*lines, f"The report is {self.path}"])


def current_report(out: Path) -> Report | None:
    """The report that is there, if it is whole and shows the results that are there."""
    record = read_json(_record(out))
    # A page that came with a folder of format 1 has no record of its figures.
    if record.get("key") != _key(out) or "figures" not in record:
        return None
    if not all((out / name).is_file() for name in record["files"]):
        return None
    return Report(out / PAGE, dict(record["findings"]), [])


def new_report(out: Path, *, redraw: bool, workers: Workers | None = None) -> Report:
    """Write the page and its figures, from the outputs that are whole.

    Without `redraw`, a figure is kept if neither it nor what it shows has changed.
    """
    promised, finished = read_promise(out)
    key, whole = _key(out), verified_outputs(out, partial=True)
    missing = _missing([place for place in promised if place not in whole], finished)
    stored = {
        part: output.assign_attrs(origin=[part, promised[place], __version__])
        for place in whole
        if place.startswith(RESULTS) or place in (QUALITY, RESPONSES)
        for part, output in drawing.opened(out, place).items()
    }
    contents = Contents(stored)
    studied = stored[QUALITY]["model"].values if QUALITY in stored else ()
    colours = shared_colours(list(contents.results.values()), studied)
    files = _Files(out, redraw)
    drawn = _figures(out, contents, colours, files, workers)
    remarks = _font_remarks(drawn.values())
    folder = out.resolve()
    title = f"{folder.parent.name}/{folder.name}"
    text = page.html(
        contents, drawn, colours, title=title, missing=missing, remarks=remarks, key=key
    )
    files.save(PAGE, text.encode())
    findings = {own.name: [finding.text for finding in own.findings] for own in contents.analyses}
    problems = missing + contents.failures
    files.finish({"key": None if problems else key, "findings": list(findings.items())})
    return Report(out / PAGE, findings, problems, remarks)


def _figures(
    out: Path, contents: Contents, colours: dict[str, str], files: "_Files", workers: Workers | None
) -> dict[Order, Drawn]:
    """Every figure, without its PNG. Those that are not current are drawn and saved."""
    origins, drawn = {}, {}
    for section in contents.sections:
        for order in section.plates:
            shown = [contents.stored[place].attrs["origin"] for place in order.places]
            origins[order] = xxh3_128_hexdigest(to_json([colours, order.view, *shown]))
            kept = files.current_figure(order.stem, origins[order])
            if kept is not None:
                drawn[order] = kept
    stale = [order for order in origins if order not in drawn]
    for order, figure in _draw(out, stale, contents.stored, colours, workers):
        if figure.error:
            contents.failures.append(f"The figure {order.stem} failed ({figure.error}).")
        else:
            files.save_figure(order.stem, origins[order], figure)
        drawn[order] = figure._replace(png=b"")
    return drawn


def _draw(
    out: Path,
    orders: list[Order],
    stored: Mapping[str, xr.Dataset],
    colours: dict[str, str],
    workers: Workers | None,
) -> Iterator[tuple[Order, Drawn]]:
    """The figures from the workers, or else from this process."""
    batches = _batches(orders)
    stages = [drawing.drawing_stage(out, batch, stored, colours) for batch in batches]
    try:
        datasets = workers(stages) if workers and stages else None
    except ClusterRsaError as error:
        log.warning("The workers could not draw the figures, so this process does. %s", error)
        datasets = None
    if datasets is None:
        for order in orders:
            yield order, drawing.draw(order, stored, colours)
        return
    for batch, dataset in zip(batches, datasets, strict=True):
        yield from zip(batch, drawing.unpacked(dataset), strict=True)


def _batches(orders: list[Order]) -> list[list[Order]]:
    """A few figures of the same outputs each, which a worker opens once for them."""
    by_outputs = defaultdict(list)
    for order in orders:
        by_outputs[order.places].append(order)
    return [
        own[start : start + _MOST_IN_A_BATCH]
        for own in by_outputs.values()
        for start in range(0, len(own), _MOST_IN_A_BATCH)
    ]


def _font_remarks(drawn: Iterable[Drawn]) -> list[str]:
    letters = sorted({letter for figure in drawn for letter in figure.unprintable})
    if not letters:
        return []
    return [
        f"No installed font has {counted(len(letters), 'letter')} of the labels, such as "
        f"{' '.join(letters[:_MOST_LETTERS_NAMED])}, so the PNG files in figures/ show boxes for "
        "them. Install a font that has them (Noto Sans CJK for Chinese, Japanese and Korean), "
        "delete matplotlib's font cache, and run `clusterrsa report`. The page and the SVG files "
        "use the reader's own fonts."
    ]


class _Files:
    """The files that reports have written, so that only those are ever removed."""

    def __init__(self, out: Path, redraw: bool) -> None:
        record = read_json(_record(out))
        self._out = out
        self._earlier: dict[str, str] = record.get("files", {})
        self._earlier_figures = {} if redraw else record.get("figures", {})
        self._written: dict[str, str] = {}
        self._figures: dict[str, dict[str, str]] = {}

    def current_figure(self, stem: str, origin: str) -> Drawn | None:
        """The figure that is there, if it has this origin and nobody has edited it."""
        earlier, names = self._earlier_figures.get(stem, {}), _figure_files(stem)
        if earlier.get("origin") != origin or not all(map(self._is_ours, names)):
            return None
        self._written |= {name: self._earlier[name] for name in names}
        self._figures[stem] = earlier
        svg = (self._out / names[0]).read_bytes()
        return Drawn(svg, b"", json.loads(earlier["layout"]), earlier["unprintable"])

    def save_figure(self, stem: str, origin: str, figure: Drawn) -> None:
        for name, content in zip(_figure_files(stem), (figure.svg, figure.png), strict=True):
            self.save(name, content)
        # As text, the layout keeps the order of its series.
        about = {"layout": json.dumps(figure.layout), "unprintable": figure.unprintable}
        self._figures[stem] = {"origin": origin, **about}

    def save(self, name: str, content: bytes) -> None:
        file, draft = self._out / name, self._out / STATE / f"{uuid4().hex}.draft"
        file.parent.mkdir(exist_ok=True)
        try:
            draft.write_bytes(content)
            self._written[name] = file_digest(draft)
            write_json(_record(self._out), {"files": self._earlier | self._written})
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)

    def finish(self, record: dict) -> None:
        """Remove our figures that this report lacks, and record the report."""
        for name in self._earlier.keys() - self._written.keys():
            figure = f"figures/{Path(name).name}"
            if self._is_ours(figure):
                (self._out / figure).unlink(missing_ok=True)
        write_json(_record(self._out), record | {"files": self._written, "figures": self._figures})

    def _is_ours(self, name: str) -> bool:
        """A figure that someone has edited is theirs."""
        file = self._out / name
        return file.is_file() and file_digest(file) == self._earlier.get(name)


def _figure_files(stem: str) -> tuple[str, str]:
    return f"figures/{stem}.svg", f"figures/{stem}.png"


def _record(out: Path) -> Path:
    return out / STATE / "report.json"


def _key(out: Path) -> str:
    return f"{results_key(out)}-{__version__}"


def _missing(places: list[str], finished: bool) -> list[str]:
    known = {QUALITY: "The record of data quality", RESPONSES: "The set of averages"}
    state = "is missing or damaged" if finished else "is not there yet"
    trials = [place for place in places if place.startswith("trials/")]
    missing = [] if finished else ["The run is not finished."]
    for place in places:
        if place.startswith(RESULTS):
            missing.append(f"The analysis {place.removeprefix(RESULTS)} {state}.")
        elif place not in trials:
            missing.append(f"{known.get(place, f'The store {place}')} {state}.")
    if trials:
        missing.append(f"For {counted(len(trials), 'subject')}, the store of trials {state}.")
    return missing
