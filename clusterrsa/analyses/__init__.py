"""One module for each kind of analysis: its parameters and its stages."""

from pkgutil import resolve_name

from clusterrsa.analyses.base import Analysis
from clusterrsa.errors import InputError, suggestion

# Named, not imported, so that a study pays only for the kinds that it uses.
KINDS = {
    "rsa": "clusterrsa.analyses.rsa:Rsa",
    "trial_rsa": "clusterrsa.analyses.trial_rsa:TrialRsa",
    "priming": "clusterrsa.analyses.priming:Priming",
    "erp": "clusterrsa.analyses.erp:Erp",
    "behavior": "clusterrsa.analyses.behavior:Behavior",
    "encoding": "clusterrsa.analyses.encoding:Encoding",
}


def analysis_class(kind: object) -> type[Analysis]:
    """The class that holds the parameters of a kind."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"there is no kind {kind!r}. {suggestion(kind, KINDS)}")
    return resolve_name(KINDS[kind])
