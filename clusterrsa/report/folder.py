"""The report's files in a run folder, and the record that says whether they are current."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from clusterrsa.engine.records import (
    STATE,
    file_digest,
    read_json,
    read_promise,
    results_key,
    verified_outputs,
    write_json,
)
from clusterrsa.engine.zarrread import read_output
from clusterrsa.report.wording import counted
from clusterrsa.version import __version__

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


def new_report(out: Path) -> Report:
    """Write the page and its figures, from the outputs that are whole."""
    promised, finished = read_promise(out)
    key, whole = _key(out), verified_outputs(out, partial=True)
    missing = _missing([place for place in promised if place not in whole], finished)
    stored = {p: read_output(out, p) for p in whole if not p.startswith("trials/")}
    results = {p.removeprefix(_RESULTS): d for p, d in stored.items() if p.startswith(_RESULTS)}

    from clusterrsa.report.page import Page

    files = _Files(out)
    page = Page(results, stored.get("quality.zarr"), stored.get("responses.zarr"), files.save)
    folder = out.resolve()
    files.save(PAGE, page.html(f"{folder.parent.name}/{folder.name}", missing, key).encode())
    findings = {section.name: [f.text for f in section.findings] for section in page.sections}
    problems = missing + page.failures
    files.finish({"key": None if problems else key, "findings": findings})
    return Report(out / PAGE, findings, problems)


class _Files:
    """The files that reports have written, so that only those are ever removed."""

    def __init__(self, out: Path) -> None:
        self._out, self._written = out, dict[str, str]()
        self._earlier: dict[str, str] = read_json(_record(out)).get("files", {})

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
            file = self._out / "figures" / Path(name).name
            # A figure that someone has edited is theirs.
            with suppress(FileNotFoundError):
                if file_digest(file) == self._earlier[name]:
                    file.unlink()
        write_json(_record(self._out), record | {"files": self._written})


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
