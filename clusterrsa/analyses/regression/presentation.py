"""What a `regression` result claims, and its methods text."""

from collections.abc import Iterator

import xarray as xr

from clusterrsa.analyses import sentences
from clusterrsa.analyses.presentation import SCORE_FIGURES, Presentation, Used, subject_count, used
from clusterrsa.analyses.regression.slow import BLOCKS
from clusterrsa.wording import names


def present(result: xr.Dataset) -> Presentation:
    """The presentation of a `regression` result."""
    own = used(result)
    fewest_p = 0 if own.get("test") == "t" else 2 * 0.5 ** subject_count(result)
    return Presentation(
        title="Deconvolved regression" if own["deconvolve"] else "Regression",
        methods=list(_methods(result, own)),
        figures=SCORE_FIGURES,
        claim="The EEG changes with {}",
        estimate="coefficient_mean",
        subjects="coefficient",
        interval="coefficient_interval",
        label="Coefficient",
        symbol="b",
        quantity="coefficient",
        shared_scale=False,
        controllable=False,
        testable=subject_count(result) > 1 and fewest_p < own["alpha"],
        limits=[
            "A coefficient is for one unit of its predictor, with the others held fixed. A "
            "property that is not in the regression, and goes with a predictor, can be the cause "
            "of its effect."
        ],
    )


def _methods(result: xr.Dataset, own: Used) -> Iterator[str]:
    yield from sentences.chosen_words(own)
    yield from sentences.chosen_signal(own)
    yield (
        f"Each subject's trials ({sentences.trials_each(result)}) were regressed on "
        f"{names(own['columns'], 64)} with an intercept, by least squares at each channel and "
        "sample."
    )
    for label, reference in own["reference"].items():
        yield f"The classes of {names([label])} were compared with {names([reference])}."
    if own["deconvolve"]:
        yield (
            "Overlapping responses were separated by fitting all samples of the epoch at once to "
            "the continuous signal, without its rejected spans. Words that were not analysed "
            "shared one further response."
        )
    yield from sentences.group_tests(result, own)
    if "p_words" in result:
        yield (
            "To generalise over words, the signs of the words' shares in the mean coefficient "
            f"were flipped {own['permutations']:,} times (a wild bootstrap with words as "
            "clusters), with the same correction. Slow changes over the session were damped for "
            f"this test, and its z was at most that of a jackknife over {BLOCKS} blocks of trials."
        )
        if own["deconvolve"]:
            yield "That test also allowed for each word's lasting, and for the time since the last."
