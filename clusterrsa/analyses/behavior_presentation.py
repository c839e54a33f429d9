"""What a `behavior` result compares, and its methods text."""

from collections.abc import Iterator

import xarray as xr

from clusterrsa.analyses import sentences
from clusterrsa.analyses.presentation import Presentation, Used, subject_count, used
from clusterrsa.wording import joined, names

_MEASURES = {"accuracy": ("Accuracy", "%", 100.0), "reaction_time": ("Reaction time", "ms", 1000.0)}


def present(result: xr.Dataset) -> Presentation:
    """The presentation of a `behavior` result."""
    return Presentation(
        title="Behaviour",
        methods=list(_methods(result, used(result))),
        figures=("behavior",),
        measures={name: shown for name, shown in _MEASURES.items() if name in result},
    )


def _methods(result: xr.Dataset, own: Used) -> Iterator[str]:
    yield from sentences.pair_roles(own)
    measures = []
    for name, (title, _, _) in _MEASURES.items():
        if name in result:
            column = f" (column {names([own[name]])})" if own.get(name) else ""
            measures.append(title.lower() + column)
    yield f"Each subject's mean {joined(measures)} came from all trials with a response."
    if len(measures) == 2 and own["correct_only"]:
        yield "Errors were left out of the reaction times."
    if own["exclude_below_sd"] and "accuracy" in result:
        yield (
            f"Subjects more than {own['exclude_below_sd']:g} standard deviations below the mean "
            "accuracy were excluded from every analysis."
        )
    if result.sizes["condition"] > 1 and subject_count(result) > 1:
        by = f" (by {names(own['by'])})" if own["by"] else ""
        yield (
            f"The conditions {names(result['condition'].values, 12)}{by} were compared by paired "
            f"two-tailed t-tests, with FDR correction, at α = {own['alpha']:g}."
        )
    if any(f"p_{name}_words" in result for name in _MEASURES):
        yield "A difference also had to pass a jackknife t-test over groups of words."
