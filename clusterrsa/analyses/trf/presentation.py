"""What a `trf` result claims, and its methods text."""

from collections.abc import Iterator

import xarray as xr

from clusterrsa.analyses import sentences
from clusterrsa.analyses.presentation import SCORE_FIGURES, Presentation, Used, signs_can_pass, used
from clusterrsa.wording import joined, names, span


def present(result: xr.Dataset) -> Presentation:
    """The presentation of a `trf` result."""
    return Presentation(
        title="Temporal response function",
        methods=list(_methods(result, used(result))),
        figures=(*SCORE_FIGURES, "kernels"),
        claim="{} predicts held-out EEG beyond the covariates",
        estimate="partial_score_mean",
        subjects="partial_score",
        interval="partial_score_interval",
        label="Held-out partial r",
        symbol="r",
        quantity="partial correlation",
        testable=signs_can_pass(result),
        limits=[
            "The tests cover all lags together. A kernel shows when the response came, but "
            "its peaks are not tested, and the penalty smooths and shrinks it."
        ],
    )


def _methods(result: xr.Dataset, own: Used) -> Iterator[str]:
    yield from sentences.chosen_words(own)
    yield from sentences.chosen_signal(own | {"window": None})
    lags, minutes = result["time"].values, result["fitted_seconds"].mean().item() / 60
    yield (
        f"The continuous signal without its rejected spans ({minutes:.3g} minutes per subject on "
        f"average) was predicted from {sentences.models_of(result)} at lags of "
        f"{span(lags[0], lags[-1])}. A word's features were impulses at its onset."
    )
    yield from sentences.in_context(result, own)
    for label, share in own["variance_kept"].items():
        yield (
            f"{names([label])} was reduced to {own['components']} principal components, with "
            f"{share:.0%} of its variance."
        )
    penalties = "powers of 10"
    if own["penalties"]:
        penalties = joined([f"{penalty:g}" for penalty in own["penalties"]], 12, "or")
    yield (
        f"Each of {own['folds']} folds, which were whole runs or parts of one run, was predicted "
        "from the others by ridge regression. Each model and covariate chose its own penalty "
        f"within those others, by squared error: {penalties} times its features' mean sum of "
        "squares. The score is "
        "the Pearson correlation of the signal with its held-out prediction."
    )
    held = ["word onsets"] * own["word_onsets"] + [names([label]) for label in own["covariates"]]
    if held:
        yield f"The gain is the score less that of {joined(held, 50)} alone."
        if own["beyond_timing"]:
            held += ["each word's lasting", "the time since the last word"]
        yield (
            "Tests used the partial correlation of the signal with the model's part of the "
            f"prediction, given all lags of {joined(held, 50)} in the held-out fold."
        )
    if "noise_ceiling" in result:
        yield (
            "The noise ceiling is each subject's correlation with the group's mean signal at the "
            "same time after the same word or token, without and with that subject."
        )
    if "unique_variance" in result:
        yield "A model's unique variance is the held-out r² that it adds to all the other models."
    yield from sentences.group_tests(result, own)
    if "p_difference_words" in result:
        yield "For that jackknife, each score lost the share that came from meeting a word again."
    if "p_words" in result:
        yield (
            "To generalise over words, the agreement between the kernels of different words in "
            f"different folds was compared with {own['permutations']:,} flips of the words' signs, "
            "with the same correction."
        )
