"""Where and when EEG responses to words resemble a language model's word vectors."""

from importlib import import_module
from typing import Any

from clusterrsa.errors import ClusterRsaError, IncompleteError, InputError, RunError
from clusterrsa.version import __version__

# Imported on first use, so that the command line starts at once. Editors and type checkers read
# __init__.pyi instead, which docs/generate.py writes from this table.
_MODULES = {
    "api.cleaning": ("clean",),
    "api.conversions": ("to_evoked", "to_rdms", "to_source_estimate"),
    "api.kinds": (
        "rsa",
        "trial_rsa",
        "priming",
        "erp",
        "behavior",
        "encoding",
        "regression",
        "trf",
    ),
    "api.models": ("open_model",),
    "api.notebook": ("analyse",),
    "api.queries": ("query",),
    "api.reports": ("write_report",),
    "api.results": ("open_results", "open_trials", "open_responses", "open_quality"),
    "api.steps": ("average", "similarity", "model_similarity", "compare", "group_test"),
    "api.studies": ("run", "check"),
    "eeg.estimates": ("source_trials",),
    "embeddings.training": ("train",),
    "planning.rates": ("power",),
}
HOMES = {name: module for module, names in _MODULES.items() for name in names}

__all__ = ["ClusterRsaError", "IncompleteError", "InputError", "RunError", "__version__"]
__all__ += ["figures", *HOMES]


def __getattr__(name: str) -> Any:
    if name == "figures":
        return import_module("clusterrsa.report.figures")
    if name not in HOMES:
        raise AttributeError(f"module 'clusterrsa' has no attribute {name!r}")
    signatures = import_module("clusterrsa.api.signatures")
    if name in signatures.__all__:
        return getattr(signatures, name)
    return getattr(import_module(f"clusterrsa.{HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
