"""What an `encoding` result claims, and its methods text."""

from collections.abc import Iterator

import xarray as xr

from clusterrsa.analyses import sentences
from clusterrsa.analyses.presentation import SCORE_FIGURES, Presentation, Used, signs_can_pass, used
from clusterrsa.labelled.encoding import FEW_FEATURES
from clusterrsa.wording import joined, names

_OVERLAP = (
    "Epochs overlap, so a model can also predict an epoch through the neighbouring words, earlier "
    "or later than the word's own response. A regression or a TRF places the response in time."
)


def present(result: xr.Dataset) -> Presentation:
    """The presentation of an `encoding` result."""
    tested, symbol = ("gain", "Δr") if "gain" in result else ("score", "r")
    return Presentation(
        title="Encoding model",
        methods=list(_methods(result, used(result))),
        figures=SCORE_FIGURES,
        claim="{} predicts the EEG of held-out words",
        estimate=f"{tested}_mean",
        subjects=tested,
        interval=f"{tested}_interval",
        label=f"Held-out {symbol}",
        symbol=symbol,
        quantity=tested,
        testable=signs_can_pass(result),
        limits=[_OVERLAP] if used(result).get("overlap") else [],
    )


def _methods(result: xr.Dataset, own: Used) -> Iterator[str]:
    yield from sentences.chosen_words(own)
    yield from sentences.chosen_signal(own)
    yield (
        "Ridge regression predicted each channel and sample of single trials "
        f"({sentences.trials_each(result)}) from the features of {sentences.models_of(result)}."
    )
    yield from sentences.in_context(result, own)
    yield (
        f"Words and the session were each cut into {own['folds']} parts, and each combination was "
        f"predicted from the other words in the other parts, {_gap(own['min_gap'])}."
    )
    yield from _fitting(own)
    yield "The score is the Pearson correlation of the EEG with its held-out prediction."
    if own["covariates"]:
        yield f"Tests used the gain over a fit of {names(own['covariates'], 50)} alone."
    if "noise_ceiling" in result:
        yield "The noise ceiling predicts each trial by the mean response to its word or token."
    if "unique_variance" in result:
        yield (
            "A model's unique variance is the squared held-out correlation of all models together, "
            "less that without it."
        )
    yield from sentences.group_tests(result, own)
    yield from sentences.surrogate_test(result, own)
    if "p_words" in result and own.get("word_test_samples", 1) > 1:
        yield f"For the test over words, every {own['word_test_samples']} samples were added up."


def _fitting(own: Used) -> Iterator[str]:
    if own.get("reduced"):
        yield f"Of {names(own['reduced'])}, {own['components']:,} principal components were kept."
    if own.get("leading"):
        yield (
            f"A subject's fit used the leading {own['leading']} principal components where, at the "
            "chosen penalty, the others were expected to add under 2% to the score."
        )
    if own.get("remove_neighbours"):
        yield (
            "Before word onset, what the three preceding words' features predict was first removed "
            "from the EEG."
        )
    if own.get("borrow"):
        yield (
            "Training targets were mixed with the responses of half of the other subjects to the "
            "same words, by how far subjects agreed."
        )
    penalties = "a power of ten"
    if own["penalties"]:
        penalties = joined([f"{penalty:g}" for penalty in own["penalties"]], 12, "or")
    yield f"Each fold chose its own penalty: {penalties} times the features' sum of squares."
    if own["covariates"] and "components" in own:
        yield f"Each covariate of more than {FEW_FEATURES} features had a penalty of its own."


def _gap(seconds: float | list[float] | None) -> str:
    """`seconds` is the setting, or the least and the most over subjects where they are recorded."""
    if seconds is None:
        return (
            "at least 10 s away where onsets are known (less in a session of under 150 s, but at "
            "least an epoch)"
        )
    least, most = seconds if isinstance(seconds, list) else (seconds, seconds)
    if not most:
        return "with no gap between them"
    if f"{least:.3g}" == f"{most:.3g}":
        return f"at least {least:.3g} s away"
    return f"at least {least:.3g} to {most:.3g} s away, depending on the subject"
