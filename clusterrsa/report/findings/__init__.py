"""What a result shows, in plain sentences that claim no more than was tested."""

from collections.abc import Iterator

import xarray as xr

from clusterrsa.report import reading, views
from clusterrsa.report.findings.comparisons import best_of_sweeps, comparisons
from clusterrsa.report.findings.measures import components, measures
from clusterrsa.report.findings.models import model_findings
from clusterrsa.report.findings.phrases import Finding
from clusterrsa.report.limits import comparison_limits, limits
from clusterrsa.wording import counted, names

__all__ = ["Finding", "findings"]

# Beyond this many differences between conditions, those without evidence are only counted.
_MOST_DIFFERENCES = 3
_ORDER = ("found", "open", "absent", "limit")


def findings(result: xr.Dataset) -> list[Finding]:
    """The result's findings, the strongest first, and then the limits of its tests.

    Examples
    --------
    >>> import clusterrsa
    >>> first = findings(clusterrsa.open_results("out")["main"].to_dataset())[0]
    >>> first.status, "“planted”" in first.text
    ('open', True)
    """
    result = reading.readable(result)
    told: list[Finding] = []
    cautions: list[str] = []
    for view in views.scored(result):
        part = views.seen(result, view)
        told += _within(view, _scores(part))
        cautions += limits(part)
    told += _differences(result)
    for view in views.between(result):
        sentences = list(model_findings(views.seen(result, view)))
        told += _within(view, sentences) if reading.has_conditions(result) else sentences
    cautions += comparison_limits(result)
    if reading.has_conditions(result):
        told.sort(key=lambda finding: _ORDER.index(finding.status))
    return told + [Finding("limit", text) for text in dict.fromkeys(cautions)]


def _scores(result: xr.Dataset) -> list[Finding]:
    told: list[Finding] = []
    if reading.has_estimate(result):
        told += model_findings(result)
        told += best_of_sweeps(result)
        told += comparisons(result)
    return [*told, *measures(result), *components(result)]


def _within(view: views.View, told: list[Finding]) -> list[Finding]:
    """Sentences that name their condition, if they have one."""
    if not view.labels:
        return told
    return [own._replace(text=f"In {names([view.name])}: {own.text}") for own in told]


def _differences(result: xr.Dataset) -> Iterator[Finding]:
    differences, without_evidence = views.differences(result), 0
    for view in differences:
        told = list(model_findings(views.seen(result, view)))
        if len(differences) > _MOST_DIFFERENCES and all(own.status == "absent" for own in told):
            without_evidence += 1
        else:
            yield from told
    if without_evidence:
        of_all = f"{without_evidence} of the {counted(len(differences), 'difference')}"
        yield Finding("absent", f"There is no evidence for {of_all} between conditions.")
