"""Writing a run folder's report."""

import logging
from pathlib import Path

from clusterrsa.report.folder import PAGE, Report, Workers, current_report, new_report
from clusterrsa.settings import as_path

log = logging.getLogger("clusterrsa")


def write_report(out: str | Path) -> Report:
    """Write `report.html` and `figures/` into a run folder.

    A figure that fails, or a run that is unfinished, still gives a page.

    Parameters
    ----------
    out
        The folder of a run.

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
    return _logged(new_report(as_path(out, "out"), redraw=True))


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
