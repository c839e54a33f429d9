"""Choosing trials, and comparing conditions and people, for every kind of analysis.

A kind takes no part in this. It plans its stages on `Materials` that hold only the chosen trials,
and its last stage says where the subjects' scores are (`inference.Scores`).
"""

from clusterrsa.analyses.base import Analysis
from clusterrsa.analyses.comparisons import conditions, people
from clusterrsa.analyses.comparisons.montages import on_comparable_channels
from clusterrsa.analyses.comparisons.selection import selected
from clusterrsa.analyses.inference import BetweenChoice, ConditionChoice, ResultStage
from clusterrsa.analyses.materials import Materials
from clusterrsa.stage import Stage

VARIABLES = conditions.VARIABLES | people.VARIABLES

__all__ = ["VARIABLES", "compared", "selected"]


def compared(analysis: Analysis, name: str, materials: Materials) -> list[Stage]:
    """The analysis's stages with all that `by` and `between` add. The last gives the result."""
    stages = _in_conditions(analysis, name, materials)
    result = stages[-1]
    if isinstance(analysis, BetweenChoice) and analysis.between is not None:
        assert isinstance(result, ResultStage), "the kind must say where its scores are"
        title = f"{name}, on comparable channels"
        result = on_comparable_channels(
            analysis, materials, result, lambda own: _in_conditions(own, title, materials)[-1]
        )
        result = people.with_between(analysis, name, materials, result)
    if materials.notes:
        result = conditions.with_notes(result, materials.notes)
    return [*stages[:-1], result]


def _in_conditions(analysis: Analysis, name: str, materials: Materials) -> list[Stage]:
    if isinstance(analysis, ConditionChoice) and analysis.by and analysis.runs_each_condition:
        return conditions.condition_stages(analysis, name, materials)
    return analysis.stages(name, materials)
