"""The parts of the page, and the order in which they come."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import xarray as xr

from clusterrsa.analyses.presentation import subject_count
from clusterrsa.report import gallery, leaders, naming, planes, quality, reading, tables, views
from clusterrsa.report.drawing import RESULTS, Order
from clusterrsa.report.findings import Finding, findings
from clusterrsa.report.findings.models import is_uncorrected
from clusterrsa.report.gallery import Plate
from clusterrsa.report.methods import study_methods
from clusterrsa.report.room import MOST_PANELS, MOST_VIEWS
from clusterrsa.report.rows import Table, joined
from clusterrsa.wording import counted

log = logging.getLogger("clusterrsa")

QUALITY, RESPONSES = "quality.zarr", "responses.zarr"


@dataclass
class Section:
    """The part of the page on one analysis, on all of them, or on the data's quality."""

    name: str
    summary: str = ""
    findings: list[Finding] = field(default_factory=list)
    plates: dict[Order, Plate] = field(default_factory=dict)
    rankings: list[Table] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    settings: str = ""

    @property
    def limits(self) -> list[str]:
        return [finding.text for finding in self.findings if finding.status == "limit"]


class Contents:
    """All that the page says, from a run's outputs by their places. Nothing is drawn yet.

    What fails is listed in `failures`, and the rest is made all the same.
    """

    def __init__(self, stored: Mapping[str, xr.Dataset]) -> None:
        self.stored = stored
        self.failures: list[str] = []
        self.results = {
            place.removeprefix(RESULTS): result
            for place, result in stored.items()
            if place.startswith(RESULTS)
        }
        self.leading = _leading(self.results)
        rest = sorted(self.results, key=lambda name: _rank(self.results[name]))
        self.analyses = [self._analysis(name) for name in dict.fromkeys([*self.leading, *rest])]
        self.limit_numbers = _shared_limits(self.analyses)
        self.overview = self._overview()
        self.quality = self._quality() if QUALITY in stored else None

    @property
    def sections(self) -> list[Section]:
        return [self.overview, *self.analyses, *filter(None, [self.quality])]

    def merged(self, record: str) -> dict[str, str]:
        """A JSON attribute of all outputs. Those that ran at different times may differ in it."""
        values: dict[str, dict[str, None]] = {}
        for stored in self.stored.values():
            for name, value in json.loads(stored.attrs.get(record, "{}")).items():
                values.setdefault(name, {})[value] = None
        return {name: ", ".join(own) for name, own in values.items()}

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """Note a failure, and go on."""
        try:
            yield
        except Exception as error:
            self.failures.append(f"{what} failed ({type(error).__name__}: {error}).")
            log.debug(self.failures[-1], exc_info=True)

    def _analysis(self, name: str) -> Section:
        result = self.results[name]
        section = Section(name, notes=_notes(result), settings=_settings(result))
        section.methods = [result.attrs["methods"]]
        if max(map(len, [views.scored(result), *_comparisons(result).values()])) > MOST_VIEWS:
            note = f"The first {MOST_VIEWS} conditions and differences have figures of their own."
            section.notes = [*section.notes, note]
        with self.attempt(f"The findings of {name}"):
            section.summary, section.findings = _summary(result), findings(result)
        with self.attempt(f"The tables of {name}"):
            section.rankings, section.tables = result_tables(result)
        with self.attempt(f"The figures of {name}"):
            section.plates = dict(result_plates(name, result))
        return section

    def _overview(self) -> Section:
        section = Section("all")
        whole = {name: r for name, r in self.results.items() if views.has_comparable_scores(r)}
        if len(whole) < 2:
            return section
        with self.attempt("The scores across analyses"):
            section.tables = [tables.across_analyses(views.single_scores(whole))]
            caption = ["Means over subjects, with intervals. Filled marks pass all their tests."]
            if len(leaders.leading_models(whole.values())) > MOST_PANELS:
                caption.append("Only the leading models are drawn.")
            places = tuple(RESULTS + name for name in whole)
            order = Order("all-scores_by_analysis", "scores_by_analysis", places)
            source = reading.presentation(next(iter(whole.values()))).estimate
            section.plates[order] = gallery.plate("Scores in each analysis.", source, *caption)
        return section

    def _quality(self) -> Section:
        record, responses = self.stored[QUALITY], self.stored.get(RESPONSES)
        section = Section("quality", settings=_settings(record))
        with_erps = responses is not None and responses.sizes["time"] > 1
        with_erps = with_erps and all("erp" not in own for own in self.results.values())
        with self.attempt("The account of the data"):
            section.notes, section.tables = quality.summary(record), quality.tables(record)
            for function, plate in gallery.quality_plates(record, with_erps):
                places = (RESPONSES, QUALITY) if function == "word_erps" else (QUALITY,)
                section.plates[Order(f"quality-{function}", function, places)] = plate
        with self.attempt("The methods of the study"):
            section.methods = study_methods(record, responses)
        return section


def result_tables(result: xr.Dataset) -> tuple[list[Table], list[Table]]:
    """The rankings, and the other tables. Views that have the same table share it."""
    scored = {view: views.seen(result, view) for view in views.scored(result)}
    rankings = joined({view: tables.rankings(part) for view, part in scored.items()})
    details = joined({view: tables.details(part) for view, part in scored.items()})
    for title, own in _comparisons(result).items():
        parts = {view: tables.comparison(views.seen(result, view), title) for view in own}
        details += joined(parts)
    return rankings, details


def _comparisons(result: xr.Dataset) -> dict[str, list[views.View]]:
    return {
        "between conditions": views.differences(result),
        "between subjects": views.between(result),
    }


def result_plates(name: str, result: xr.Dataset) -> Iterator[tuple[Order, Plate]]:
    """The figures of a result and of its first few views. Their files are numbered by view."""
    places = (RESULTS + name,)
    if reading.has_conditions(result) and not planes.is_plane(result):
        order = Order(f"{name}-condition_scores", "condition_scores", places)
        yield order, gallery.conditions_plate(result)
    drawn = {"": views.scored(result)}
    if "controlled_score" in result:
        drawn["beyond the controls"] = [view._replace(role="controlled") for view in drawn[""]]
    for title, own in (drawn | _comparisons(result)).items():
        for number, view in enumerate(own[:MOST_VIEWS], 1):
            prefix = f"{name}-{view.role}{number if view.labels else ''}"
            if view == views.View("condition"):
                prefix = name
            scores = view._replace(role="condition")
            if (
                view.role == "controlled"
                and not reading.significant(views.seen(result, scores)).any()
            ):
                continue
            heading = ", ".join(filter(None, [title, view.name]))
            for function, plate in gallery.analysis_plates(views.seen(result, view)).items():
                if heading:
                    plate = plate._replace(title=f"{plate.title.removesuffix('.')} ({heading}).")
                yield Order(f"{prefix}-{function}", function, places, view), plate


def _notes(result: xr.Dataset) -> list[str]:
    """The result's notes, less any that repeats why its findings are open."""
    doubt = reading.presentation(result).doubt
    return [note for note in result.attrs.get("notes", []) if not (doubt and doubt in note)]


def _shared_limits(analyses: list[Section]) -> dict[str, tuple[int, str]]:
    """A number for each limit that several analyses have, and the first of those."""
    owners = defaultdict(list)
    for section in analyses:
        for limit in section.limits:
            owners[limit].append(section.name)
    shared = [limit for limit, own in owners.items() if len(own) > 1]
    return {limit: (number, owners[limit][0]) for number, limit in enumerate(shared, 1)}


def _rank(result: xr.Dataset) -> int:
    """Scores of models come first, then ERPs, then uncorrected maps, then behaviour."""
    shown = reading.presentation(result)
    if shown.measures:
        return 5
    if not reading.has_estimate(result):
        return 4
    if is_uncorrected(result):
        return 3
    if "model" not in result.dims:
        return 2
    return 1 if shown.doubt else 0


def _leading(results: Mapping[str, xr.Dataset]) -> list[str]:
    """The lead analysis and, if that does not say when, the first that does."""

    def preference(name: str) -> tuple[int, bool, bool]:
        return _rank(results[name]), name != "main", not reading.is_single_score(results[name])

    ordered = sorted(results, key=preference)
    for name in ordered:
        result = results[name]
        if (
            "model" in result.dims
            and "time" in reading.axes_of(result)
            and not is_uncorrected(result)
        ):
            return list(dict.fromkeys([ordered[0], name]))
    return ordered[:1]


def _settings(stored: xr.Dataset) -> str:
    lines = reading.settings(stored).items()
    return "\n".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in lines)


def _summary(result: xr.Dataset) -> str:
    """The sort of analysis, with its window and its size."""
    parts = [reading.presentation(result).title, naming.band(result), naming.window(result)]
    parts.append(counted(subject_count(result), "subject"))
    for dim, noun in (("word", "word"), ("item", "pair")):
        if dim in result.dims:
            parts.append(counted(result.sizes[dim], noun))
    return " · ".join(filter(None, parts))
