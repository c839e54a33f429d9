# Written by docs/generate.py. Change the code, and run that.
from clusterrsa.api.cleaning import clean
from clusterrsa.api.conversions import to_evoked, to_rdms, to_source_estimate
from clusterrsa.api.models import open_model
from clusterrsa.api.notebook import analyse
from clusterrsa.api.queries import query
from clusterrsa.api.reports import write_report
from clusterrsa.api.results import open_quality, open_responses, open_results, open_trials
from clusterrsa.api.signatures import (
    behavior,
    encoding,
    erp,
    group_test,
    priming,
    regression,
    rsa,
    similarity,
    train,
    trf,
    trial_rsa,
)
from clusterrsa.api.steps import average, compare, model_similarity
from clusterrsa.api.studies import check, run
from clusterrsa.eeg.estimates import source_trials
from clusterrsa.errors import ClusterRsaError, IncompleteError, InputError, RunError
from clusterrsa.planning.rates import power
from clusterrsa.report import figures
from clusterrsa.version import __version__

HOMES: dict[str, str]
__all__ = [
    "ClusterRsaError",
    "IncompleteError",
    "InputError",
    "RunError",
    "__version__",
    "analyse",
    "average",
    "behavior",
    "check",
    "clean",
    "compare",
    "encoding",
    "erp",
    "figures",
    "group_test",
    "model_similarity",
    "open_model",
    "open_quality",
    "open_responses",
    "open_results",
    "open_trials",
    "power",
    "priming",
    "query",
    "regression",
    "rsa",
    "run",
    "similarity",
    "source_trials",
    "to_evoked",
    "to_rdms",
    "to_source_estimate",
    "train",
    "trf",
    "trial_rsa",
    "write_report",
]
