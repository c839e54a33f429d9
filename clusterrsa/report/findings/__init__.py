"""What a result shows, in plain sentences that claim no more than was tested."""

import xarray as xr

from clusterrsa.analyses.describing import described
from clusterrsa.report import reading
from clusterrsa.report.findings.comparisons import comparisons
from clusterrsa.report.findings.measures import components, measures
from clusterrsa.report.findings.models import model_findings
from clusterrsa.report.findings.phrases import Finding
from clusterrsa.report.limits import limits

__all__ = ["Finding", "findings"]


def findings(result: xr.Dataset) -> list[Finding]:
    """The result's findings, the strongest first, and then the limits of its tests.

    Examples
    --------
    >>> findings(open_results("out")["main"].to_dataset())[0].text  # doctest: +SKIP
    'Responses to words resemble “glove”: ρ = 0.086, 95% CI [0.070, 0.100]; p < 0.001 across ...'
    """
    result = described(result)
    told: list[Finding] = []
    if reading.has_estimate(result):
        told += model_findings(result)
        told += comparisons(result)
    told += measures(result)
    told += components(result)
    return told + [Finding("limit", text) for text in limits(result)]
