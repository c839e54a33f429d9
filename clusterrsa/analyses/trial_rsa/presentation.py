"""What a `trial_rsa` result claims, and its methods text."""

from collections.abc import Iterator

import xarray as xr

from clusterrsa.analyses import sentences
from clusterrsa.analyses.presentation import SCORE_FIGURES, Presentation, Used, signs_can_pass, used
from clusterrsa.wording import joined

_UNADJUSTED = (
    "The scores are not adjusted for slow changes and shared words, which can move them from zero "
    "with no effect of meaning."
)


def present(result: xr.Dataset) -> Presentation:
    """The presentation of a `trial_rsa` result."""
    own = used(result)
    adjusted = "adjusted_score" in result
    tested = "adjusted_score" if adjusted else "score"
    return Presentation(
        title="RSA of single trials",
        methods=list(_methods(result, own)),
        figures=SCORE_FIGURES,
        claim="Single trials resemble {}",
        estimate=f"{tested}_mean",
        subjects=tested,
        interval=f"{tested}_interval",
        label="Partial Spearman ρ" if own["covariates"] else "Spearman ρ",
        symbol="adjusted ρ" if adjusted else "ρ",
        testable=signs_can_pass(result),
        doubt="" if adjusted else _UNADJUSTED,
    )


def _methods(result: xr.Dataset, own: Used) -> Iterator[str]:
    yield from sentences.chosen_words(own)
    yield from sentences.chosen_signal(own)
    yield (
        f"Every kept epoch was an item ({sentences.trials_each(result)}). After the mean epoch was "
        "subtracted, neural similarity was the Pearson correlation of two epochs' "
        f"{sentences.waveforms(own)}. It was compared with that of {sentences.models_of(result)} "
        f"by Spearman ρ{sentences.partialled(own)}."
    )
    yield from sentences.in_context(result, own)
    dropped = []
    if own["min_gap"]:
        dropped.append(f"less than {own['min_gap']:g} s apart")
    if not own["same_word"]:
        dropped.append("of the same word")
    if own.get("blocks"):
        dropped.append(f"within one of {own['blocks']} blocks of the session")
    if dropped:
        yield f"Pairs {joined(dropped, last='or')} were left out."
    else:
        yield "All pairs were kept."
    if "semipartial" in result:
        yield "Semipartial correlations removed the other models from each model alone."
    if "adjusted_score" in result:
        yield "Tests used the score after adjustment for slow changes and shared words."
    yield from sentences.group_tests(result, own)
    yield from sentences.surrogate_test(result, own)
