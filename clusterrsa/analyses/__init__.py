"""One module for each kind of analysis: its parameters and its stages."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

from clusterrsa.analyses.base import Analysis
from clusterrsa.errors import InputError, suggestion
from clusterrsa.settings import parse

# Named, not imported, so that a study pays only for the kinds that it uses.
KINDS = {
    "rsa": "clusterrsa.analyses.rsa.analysis:Rsa",
    "trial_rsa": "clusterrsa.analyses.trial_rsa:TrialRsa",
    "priming": "clusterrsa.analyses.priming:Priming",
    "erp": "clusterrsa.analyses.erp:Erp",
    "behavior": "clusterrsa.analyses.behavior:Behavior",
    "encoding": "clusterrsa.analyses.encoding:Encoding",
    "regression": "clusterrsa.analyses.regression:Regression",
    "trf": "clusterrsa.analyses.trf:Trf",
}


def analysis_class(kind: str) -> type[Analysis]:
    """The class that holds the parameters of a kind."""
    return resolve_name(KINDS[kind])


def parse_analysis(table: Mapping[str, object], *, key: str, folder: Path) -> Analysis:
    """Validate one analysis, whose `kind` says which keys it may have."""
    parameters = dict(table)
    kind = parameters.pop("kind", "")
    if not isinstance(kind, str) or kind not in KINDS:
        problem = f"there is no kind {kind!r}" if kind else 'add a kind, such as kind = "rsa"'
        raise InputError(f"{key}: {problem}. {suggestion(kind, KINDS)}")
    return parse(analysis_class(kind), parameters, key=key, folder=folder)


def kind_of(analysis: Analysis) -> str:
    """The name by which a study file asks for this analysis."""
    return next(
        kind for kind, name in KINDS.items() if name.endswith(f":{type(analysis).__name__}")
    )
