"""What a `priming` result claims, and its methods text."""

from collections.abc import Iterator

import xarray as xr

from clusterrsa.analyses import sentences
from clusterrsa.analyses.presentation import Presentation, Used, used
from clusterrsa.wording import counted, joined, names

_FIGURES = (
    "channel_time_map",
    "topographies",
    "channel_scores",
    "correlation_waveform",
    "item_scatter",
    "model_comparison",
    "channel_comparison",
    "pair_similarities",
)
_EFFECTS = {
    "target": ("Target", "the response to the target"),
    "difference": (
        "Target − prime",
        "the response to a word as target less that to the same word as prime",
    ),
}
_NULLS = {"swap": "swapping the two models within pairs", "shuffle": "shuffling the pairing"}
_SHUFFLED = "Models were compared by shuffling, which too often finds a winner among equals."


def present(result: xr.Dataset) -> Presentation:
    """The presentation of a `priming` result."""
    own = used(result)
    labels = {"effect": _EFFECTS[result.attrs["contrast"]][0]}
    for model in result["model"].values:
        labels[f"similarity:{model}"] = _predictor_label(model, own)
    shuffled = own["comparison_null"] == "shuffle" and "p_difference" in result
    return Presentation(
        title="Priming",
        methods=list(_methods(result, own)),
        figures=_FIGURES,
        claim="The EEG correlates with {}",
        estimate="score",
        subjects="subject_score",
        tests=_tests(result),
        label="Partial Pearson r" if own["covariates"] else "Pearson r",
        symbol="partial r" if own["covariates"] else "r",
        quantity="correlation",
        testable="p_group" in result,
        limits=[_SHUFFLED] if shuffled else [],
        labels=labels,
    )


def _tests(result: xr.Dataset) -> tuple[str, ...]:
    """`p_group` is over pairs. The test across subjects is needed too, if they are enough."""
    if "p_subjects" in result and result["p_subjects"].attrs["testable"]:
        return "p_group", "p_subjects"
    return ("p_group",)


def _predictor_label(model: str, own: Used) -> str:
    if "columns" not in own:
        return "Value of the pair"
    if model in own["columns"]:
        return str(model)
    return "Prime–target similarity"


def _predictors(result: xr.Dataset, own: Used) -> str:
    """A predictor is a model's similarity or a numeric column. Format 1 does not say which."""
    labels = result["model"].values.tolist()
    if "columns" not in own:
        return f"the pair's value of {names(labels, 8)}"
    models = [label for label in labels if label not in own["columns"]]
    columns = [label for label in labels if label in own["columns"]]
    parts = []
    if models:
        parts.append(f"the similarity of prime and target in {names(models, 8)}")
    if columns:
        parts.append(f"the pair's value in the column {names(columns, 8)}")
    return joined(parts, last="and with")


def _methods(result: xr.Dataset, own: Used) -> Iterator[str]:
    yield from sentences.pair_roles(own)
    yield from sentences.chosen_words(own)
    yield from sentences.chosen_signal(own)
    yield (
        f"For each of {counted(result.sizes['item'], 'pair')}, the effect was "
        f"{_EFFECTS[result.attrs['contrast']][1]}, averaged over the subjects who had it. At each "
        f"channel and sample it was correlated (Pearson r) with {_predictors(result, own)}"
        f"{sentences.partialled(own)}."
    )
    if "p_group" in result:
        yield (
            f"The pairing was shuffled {own['permutations']:,} times for a two-tailed test at "
            f"α = {own['alpha']:g}."
        )
        yield from sentences.corrected(result, own)
    yield from _recurring(own.get("recurring") or [])
    if "p_subjects" in result:
        yield "Each subject's own correlations were also tested across subjects, as Fisher z."
    if "p_difference" in result:
        yield (
            f"The absolute correlations of {names(result['other_model'].values, 8)} were compared "
            f"by {_NULLS[own['comparison_null']]}."
        )
    yield from sentences.intervals(result, "score_interval")


def _recurring(roles: list[str]) -> Iterator[str]:
    if len(roles) == 1:
        yield f"Since {roles[0]} recur, the pairs that share one were shuffled as a group."
    elif roles:
        yield (
            "Since both primes and targets recur, shuffling was replaced by similarities that were "
            "simulated with the same variance among primes and among targets."
        )
