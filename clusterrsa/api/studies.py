"""Checking and running study files."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from clusterrsa import eeg
from clusterrsa.analyses.materials import Materials
from clusterrsa.api.arguments import check_workers
from clusterrsa.api.reports import Report, report_after_run
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.engine.fingerprint import state_of
from clusterrsa.engine.folder import FolderRunner, open_run
from clusterrsa.engine.forecast import Forecast, forecast
from clusterrsa.engine.site import Site, read_site
from clusterrsa.errors import Problems, byte_size, listing
from clusterrsa.report import costs as report_costs
from clusterrsa.settings import as_path, paths_in
from clusterrsa.study import costs
from clusterrsa.study.belonging import Belonging, check_attendance
from clusterrsa.study.file import Study, read_study
from clusterrsa.study.models import pinned_models
from clusterrsa.study.pipeline import Pipeline

if TYPE_CHECKING:
    from distributed import Client


def run(
    study: str | Path,
    out: str | Path,
    *,
    workers: int | None = None,
    site: str | Path | None = None,
    client: Client | None = None,
    report: bool = True,
) -> Report | None:
    """Run a study file into a folder, computing only what is not there yet.

    Parameters
    ----------
    study
        The study file.
    out
        The folder for the results: a new one, or the one of this study's earlier runs.
    workers
        Processes on this machine. With 1, the work is done in this process.
    site
        A site file, which sends the work to a cluster.
    client
        Your own dask client. Its workers must see the study's files and `out`.
    report
        Whether to write the report last.

    Returns
    -------
    Report or None
        The report, if it was asked for. Printing it gives the findings.

    Examples
    --------
    >>> import clusterrsa
    >>> clusterrsa.run("study.toml", "out", report=False)
    >>> list(clusterrsa.open_results("out"))
    ['main', 'time_course']
    """
    check_workers(workers, client)
    (parsed, where), out = _read(study, site), as_path(out, "out")
    with open_run(out, base=parsed.folder, site=where, workers=workers, client=client) as runner:
        belonging = Belonging(parsed, out.absolute(), runner)
        request = _request(parsed, belonging.recordings)
        if not runner.is_current(request):
            _compute(parsed, belonging, runner)
            runner.finish(request)
        return report_after_run(out, wanted=report, workers=runner.aside)


@dataclass(frozen=True)
class Checked:
    """What a valid study holds, and what it will cost. Print it to read it."""

    materials: Materials
    forecast: Forecast
    notes: dict[str, list[str]]
    site: Site | None
    modelled: list[str]

    def __str__(self) -> str:
        materials, cost, words = self.materials, self.forecast, self.materials.chosen
        trials, times = materials.counts.sum(axis=1), materials.times
        extent = " to ".join(map(str, sorted({trials.min(), trials.max()})))
        lines = [
            f"Subjects: {len(trials)} ({listing(trials.index, 6)})",
            *(f"  {subject!r} is left out: {why}" for subject, why in materials.excluded.items()),
            f"Words: {len(words)} ({listing(words, 6)})",
            f"Trials: {extent} for each subject, before rejection",
            f"Channels: {len(materials.channels)}",
            *(
                f"  {subject!r} lacks {listing(sorted(materials.lacking[subject]), 6)}"
                for subject in materials.subjects
                if subject in materials.lacking
            ),
            f"Samples: {len(times)}, from {times[0]:g} to {times[-1]:g} s",
        ]
        for label, model in materials.models.items():
            lacking = [word for word in self.modelled if word not in model.words]
            count = len(self.modelled)
            lines.append(f"Model {label!r}: covers {count - len(lacking)} of {count} words")
            lines += [f"  It lacks {listing(lacking)}."] if lacking else []
        for name, notes in self.notes.items():
            lines += [f"Analysis {name!r}", *(f"  {n}" for n in notes or ["No remarks."])]
        drawing = report_costs.report_seconds(len(self.notes))
        lines += [
            f"Shards: {cost.shards}",
            f"Memory: at most {byte_size(cost.memory)} for a process{_for_all_workers(cost)}",
            f"Time: about {_roughly(cost.seconds)} on one core, and {_roughly(drawing)} to report",
            f"Disk: about {byte_size(cost.disk)} in {cost.files} files",
        ]
        if self.site and self.site.is_queue:
            from clusterrsa.engine.jobs import job_script

            lines += ["Each worker's job script:", "", job_script(self.site)]
        return "\n".join(lines)


def _for_all_workers(cost: Forecast) -> str:
    if cost.workers < 2:
        return ""
    return f", and {byte_size(cost.total_memory)} for all with {cost.workers} workers"


def _roughly(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 3 * 3600:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.0f} h"


def check(study: str | Path, *, site: str | Path | None = None, signal: bool = True) -> Checked:
    """Validate a study file and all that it names, and write nothing.

    Parameters
    ----------
    study
        The study file.
    site
        A site file, to check that the study fits its jobs.
    signal
        Whether to read the recordings through for missing values too.

    Returns
    -------
    Checked
        What the study holds, and what it will cost. Print it to read it.

    Examples
    --------
    >>> import clusterrsa
    >>> str(clusterrsa.check("study.toml")).splitlines()[0]
    "Subjects: 3 ('01', '02', '03')"
    """
    parsed, where = _read(study, site)
    recordings = eeg.find_recordings(parsed.eeg, parsed.events, parsed.preprocess)
    return _check(parsed, recordings, where, signal=signal)


def _check(
    parsed: Study, recordings: dict[str, eeg.Recording], where: Site | None, *, signal: bool
) -> Checked:
    pipeline = Pipeline(parsed, recordings, DirectRunner(workers=1))
    materials = pipeline.provisional()
    outputs = pipeline.outputs(materials, lambda stage: {})
    cost = forecast(outputs, where, None, costs.planning(parsed, recordings, materials))
    notes, problems = pipeline.preview(materials), Problems()
    for subject in materials.subjects if signal else ():
        with problems.of(subject):
            eeg.scan(pipeline.surveyed[subject], recordings[subject], parsed.eeg, parsed.preprocess)
    problems.raise_any()
    return Checked(materials, cost, notes, where, pipeline.modelled_words(materials))


def check_before_queueing(study: Path, out: Path, site: Path) -> None:
    """Find mistakes now, while the user is there to mend them."""
    parsed, where = _read(study, site)
    attendance = check_attendance(parsed, out.absolute())
    if not attendance.stored:  # The other checks need the recordings.
        _check(parsed, attendance.recordings, where, signal=False)


def _read(study: str | Path, site: str | Path | None) -> tuple[Study, Site | None]:
    return read_study(as_path(study, "study")), read_site(as_path(site, "site")) if site else None


def _compute(study: Study, belonging: Belonging, runner: FolderRunner) -> None:
    commits = belonging.hub_commits()
    study = replace(study, models=pinned_models(study.models, commits))
    pipeline = Pipeline(study, belonging.recordings, runner, belonging.settled())
    provisional = pipeline.provisional()
    outputs = pipeline.outputs(provisional, runner.input_hashes)
    pipeline.preview(provisional)
    # With the trials in place the final plan is at hand, and under it finished analyses stay open.
    if not runner.has(pipeline.trials):
        runner.promise(outputs)
    belonging.record(pipeline)
    runner.remember("hub commits", commits)
    outputs = pipeline.outputs(pipeline.ingest(), runner.input_hashes)
    runner.promise(outputs)
    runner.compute(outputs)


def _request(study: Study, recordings: dict[str, eeg.Recording]) -> str:
    """A digest of all that planning depends on: the settings, their files and this package."""
    named = [study.words, study.subjects, study.models, study.analyses, recordings]
    code = sorted(Path(__file__).parents[1].rglob("*.py"))
    return state_of([*paths_in(named), *code], study, recordings)
