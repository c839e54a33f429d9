"""Writing a run folder's report."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import xarray as xr

from clusterrsa.api.arguments import check_workers
from clusterrsa.engine.folder import open_run
from clusterrsa.report.folder import PAGE, Report, Workers, current_report, new_report
from clusterrsa.settings import as_path
from clusterrsa.stage import Stage

log = logging.getLogger("clusterrsa")


def write_report(out: str | Path, *, workers: int | None = None) -> Report:
    """Write `report.html` and `figures/` into a run folder.

    A figure that fails, or a run that is unfinished, still gives a page.

    Parameters
    ----------
    out
        The folder of a run.
    workers
        Processes on this machine that draw the figures. With 1, or if there are few figures, this
        process draws them.

    Returns
    -------
    Report
        The page's `path`, each analysis's `findings`, and the `problems` that say what it lacks.

    Examples
    --------
    >>> import clusterrsa
    >>> report = clusterrsa.write_report("out")
    >>> report.path.name, list(report.findings)
    ('report.html', ['main', 'time_course'])
    """
    check_workers(workers, None)
    drawing = partial(_on_this_machine, workers=workers)
    return _logged(new_report(as_path(out, "out"), redraw=True, workers=drawing))


def _on_this_machine(stages: Sequence[Stage], workers: int | None) -> list[xr.Dataset] | None:
    """The stages get a run folder of their own, since a run may be at work in the report's."""
    with TemporaryDirectory(prefix="clusterrsa-figures-") as scratch:
        folder = Path(scratch)
        with open_run(folder, base=folder, workers=workers) as runner:
            return runner.aside(stages)


def report_after_run(out: Path, *, wanted: bool, workers: Workers | None = None) -> Report | None:
    """The report of a run that has just finished. What is current is not drawn again."""
    current = current_report(out)
    if wanted:
        return current or _logged(new_report(out, redraw=False, workers=workers))
    if not current and (out / PAGE).exists():
        log.warning("%s is from an earlier run. `clusterrsa report` renews it.", out / PAGE)
    return None


def _logged(report: Report) -> Report:
    for text in (*report.problems, *report.remarks):
        log.warning(text)
    return report
