"""The report's files in a run folder, and the record that says whether they are current."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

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
from clusterrsa.engine.zarrstore import read_output
from clusterrsa.version import __version__
from clusterrsa.wording import counted

PAGE = "report.html"
_RESULTS = "results.zarr/"


@dataclass(frozen=True)
class Report:
    """Where the page is, each analysis's findings, and what the page lacks. Print it to read it."""

    path: Path
    findings: dict[str, list[str]]
    problems: list[str]

    def __str__(self) -> str:
        lines = []
        for name, sentences in self.findings.items():
            lines += [name, *(f"  {sentence}" for sentence in sentences)] if sentences else []
        return "\n".join([*lines, f"The report is {self.path}"])


def current_report(out: Path) -> Report | None:
    """The report that is there, if it is whole and shows the results that are there."""
    record = read_json(_record(out))
    if record.get("key") != _key(out) or not all((out / f).is_file() for f in record["files"]):
        return None
    return Report(out / PAGE, record["findings"], [])


def new_report(out: Path, *, redraw: bool) -> Report:
    """Write the page and its figures, from the outputs that are whole.

    Without `redraw`, a figure is kept if neither it nor what it shows has changed.
    """
    promised, finished = read_promise(out)
    key, whole = _key(out), verified_outputs(out, partial=True)
    missing = _missing([place for place in promised if place not in whole], finished)
    stored = {
        place: read_output(out, place).assign_attrs(origin=[place, promised[place], __version__])
        for place in whole
        if not place.startswith("trials/")
    }
    results = {p.removeprefix(_RESULTS): d for p, d in stored.items() if p.startswith(_RESULTS)}

    from clusterrsa.report.page import Page

    files = _Files(out, redraw)
    page = Page(results, stored.get("quality.zarr"), stored.get("responses.zarr"), files.figure)
    folder = out.resolve()
    files.save(PAGE, page.html(f"{folder.parent.name}/{folder.name}", missing, key).encode())
    findings = {section.name: [f.text for f in section.findings] for section in page.sections}
    problems = missing + page.failures
    files.finish({"key": None if problems else key, "findings": findings})
    return Report(out / PAGE, findings, problems)


class _Files:
    """The files that reports have written, so that only those are ever removed."""

    def __init__(self, out: Path, redraw: bool) -> None:
        self._out, self._written, self._origins = out, dict[str, str](), dict[str, str]()
        record = read_json(_record(out))
        self._earlier: dict[str, str] = record.get("files", {})
        self._earlier_origins = {} if redraw else record.get("origins", {})

    def figure(self, stem: str, origin: object, draw: Callable[[], tuple[bytes, bytes]]) -> bytes:
        """Have the figure of this origin in both formats, and give its SVG."""
        names, digest = (f"{stem}.svg", f"{stem}.png"), xxh3_128_hexdigest(to_json(origin))
        if self._earlier_origins.get(stem) == digest and all(map(self._is_ours, names)):
            self._written |= {name: self._earlier[name] for name in names}
        else:
            for name, content in zip(names, draw(), strict=True):
                self.save(name, content)
        self._origins[stem] = digest
        return (self._out / names[0]).read_bytes()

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
        for name in self._earlier.keys() - self._written.keys():
            if self._is_ours(figure := f"figures/{Path(name).name}"):
                (self._out / figure).unlink(missing_ok=True)
        write_json(_record(self._out), record | {"files": self._written, "origins": self._origins})

    def _is_ours(self, name: str) -> bool:
        """A figure that someone has edited is theirs."""
        file = self._out / name
        return file.is_file() and file_digest(file) == self._earlier.get(name)


def _record(out: Path) -> Path:
    return out / STATE / "report.json"


def _key(out: Path) -> str:
    return f"{results_key(out)}-{__version__}"


def _missing(places: list[str], finished: bool) -> list[str]:
    known = {"quality.zarr": "The record of data quality", "responses.zarr": "The set of averages"}
    state = "is missing or damaged" if finished else "is not there yet"
    trials = [place for place in places if place.startswith("trials/")]
    missing = [] if finished else ["The run is not finished."]
    missing += [
        f"{known.get(place, 'The analysis ' + place.removeprefix(_RESULTS))} {state}."
        for place in places
        if place not in trials
    ]
    if trials:
        missing.append(f"For {counted(len(trials), 'subject')}, the store of trials {state}.")
    return missing
