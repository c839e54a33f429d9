"""What an `rsa` result claims, and its methods text."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from clusterrsa.analyses import sentences
from clusterrsa.analyses.presentation import SCORE_FIGURES, Presentation, Used, signs_can_pass, used
from clusterrsa.kernels.mixture import FOLDS
from clusterrsa.wording import duration, names

_TITLES = {
    "waveform": "RSA of whole waveforms",
    "time": "RSA at each time",
    "searchlight": "Searchlight RSA",
    "time_by_time": "RSA between every two times",
}
METRICS = {
    "correlation": "the Pearson correlation of",
    "cosine": "the cosine of",
    "euclidean": "minus the squared Euclidean distance (per feature) between",
    "crossnobis": "minus the cross-validated squared Mahalanobis distance (per feature) between",
}
COMPARATORS = {
    "spearman": ("Spearman", "ρ"),
    "partial": ("Spearman", "ρ"),
    "pearson": ("Pearson", "r"),
    "rho_a": ("Spearman", "ρa"),
    "tau_a": ("Kendall", "τa"),
    "cosine": ("Cosine", "similarity"),
    "corr_cov": ("Whitened Pearson", "r"),
    "cosine_cov": ("Whitened cosine", "similarity"),
}
_PLANE_FIGURES = ("score_by_depth", "score_by_context", "time_by_time")
_USUAL_WORD_RESAMPLES = 1000  # Format 1 records only the setting.
_ESTIMATORS = {
    "plain": "Trials were averaged for each word, and the mean over words was subtracted.",
    "count_corrected": "The mean over words was subtracted from each word's average, and the "
    "similarity that unequal trial counts produce was removed.",
    "crossblock": "Each session was cut into {blocks} blocks, and only products of responses from "
    "different blocks counted, so that shared and overlapping noise cancels.",
}


def present(result: xr.Dataset) -> Presentation:
    """The presentation of an `rsa` result."""
    own = used(result)
    name, symbol = COMPARATORS.get(own["comparator"], (own["comparator"], "score"))
    statistic = f"{name} {symbol}"
    title = _TITLES.get(own["features"], "RSA")
    if own["window"] and own["features"] == "waveform":
        title = "RSA of waveforms"
    figures = (*SCORE_FIGURES, "similarity_matrices", "word_map")
    shown = Presentation(
        title=title,
        methods=[
            *sentences.chosen_words(own),
            *sentences.chosen_signal(own),
            *_similarities(result, own),
            *_scores(result, own, statistic),
            *_tests(result, own),
        ],
        figures=_PLANE_FIGURES if own["features"] == "time_by_time" else figures,
        claim="Responses to words resemble {}",
        label=f"Partial {statistic}" if own["covariates"] else statistic,
        symbol=symbol,
        testable=signs_can_pass(result),
        count_bias=_count_bias(result, own),
        limits=list(_limits(result, own)),
    )
    if not own.get("recurrence"):
        return shown
    return replace(
        shown,
        title="Recurrence of the words' geometry",
        claim="The words' geometry agrees between the halves of the session ({})",
        topic="the geometry's {}",
        noun="Measure",
        label=f"Whitened {statistic.removeprefix('Whitened ')}",
    )


def _estimator(result: xr.Dataset, own: Used) -> str:
    return str(result.attrs.get("estimator", own["estimator"]))


def _count_bias(result: xr.Dataset, own: Used) -> bool:
    """Whether the plain estimator met unequal trial counts."""
    if _estimator(result, own) != "plain" or own["equal_counts"]:
        return False
    counts = result["n_trials"].transpose(..., "word").values
    fewest = np.where(counts > 0, counts, np.inf).min(-1)
    return bool((counts.max(-1) > fewest).any())


def _similarities(result: xr.Dataset, own: Used) -> Iterator[str]:
    words = result.sizes["word"]
    if own["equal_counts"]:
        yield (
            f"Only the {words:,} words of which every subject had {own['equal_counts']} trials "
            f"were used. That many were drawn without replacement, {own['repeats']} times, and the "
            "results were averaged."
        )
    yield _ESTIMATORS[_estimator(result, own)].format(**own)
    if own.get("remove_overlap"):
        yield (
            "The similarity that overlap alone gives to words with shared neighbours or like "
            "timing was computed from the events, fitted, and subtracted."
        )
    if own.get("remove_drift"):
        yield (
            "Slow changes over the session were damped, and the similarity that they give to words "
            "by their order was fitted and subtracted."
        )
    metric = METRICS.get(own["metric"], f"the user's {names([own['metric']])} of")
    yield (
        f"For each pair of the {words:,} words, neural similarity was {metric} their "
        f"{_patterns(result, own)}."
    )
    if own["features"] == "time_by_time" and not own["recurrence"]:
        yield (
            "For every two times, one word's pattern at the first was compared with the other "
            "word's at the second, and the two orders were averaged."
        )


def _patterns(result: xr.Dataset, own: Used) -> str:
    if own["features"] == "waveform":
        return sentences.waveforms(own)
    if own["features"] == "time_by_time":
        return f"scalp patterns, averaged in steps of {duration(own['step'])}"
    if own["features"] != "searchlight":
        return "scalp patterns at each sample"
    near = "its neighbours"
    if own["radius"] is not None:
        near = f"those within {100 * own['radius']:g} cm"
    extent = f"samples within {duration(own['width'])}"
    times = result["time"].values
    if len(times) > 1:
        extent += f", every {duration(times[1] - times[0])}"
    return f"patterns in a searchlight (a channel and {near}; {extent})"


def _scores(result: xr.Dataset, own: Used, statistic: str) -> Iterator[str]:
    if own.get("recurrence"):
        yield (
            "That was done apart in the odd and in the even blocks. For every two times, one "
            "half's similarities at the first were compared with the other half's at the second "
            f"by {statistic}{sentences.partialled(own)}, and the two orders were averaged."
        )
    else:
        yield (
            "Each subject's similarities were compared with those of "
            f"{sentences.models_of(result)} by {statistic}{sentences.partialled(own)}."
        )
    if own.get("recurrence") or own["comparator"] in ("corr_cov", "cosine_cov"):
        yield "Both lists were whitened for the noise that pairs with a word in common share."
    if own.get("contextual"):
        yield f"For {names(own['contextual'])}, each word had the mean over its occurrences."
    if "mixture_weight" in result:
        yield (
            "The mixture gave the other models non-negative least-squares weights. Each pair of a "
            f"subject was predicted by a fit to the other subjects, without the 2 of {FOLDS} folds "
            "of words that hold that pair."
        )
    if "semipartial" in result:
        yield "Semipartial correlations removed the other models from each model alone."
    if "score_chance" in result and _count_bias(result, own):
        yield "The chance level is the score less that of the same data, corrected for counts."
    elif "score_chance" in result and own["comparator"] not in COMPARATORS:
        yield "Tests were of its excess over the mean of 100 relabellings of the words."
    if "vocabulary_correlation" in result:
        yield "Models were also scored against each other on every word that they share."
    if "noise_ceiling" in result:
        yield (
            f"The noise ceiling compared each subject with the mean {_pooled(own)} similarities of "
            "the other subjects (lower bound) and of all (upper bound)."
        )
    if "grand_interval" in result:
        yield f"The grand-average matrix's interval is a {own['grand_interval']} over subjects."


def _pooled(own: Used) -> str:
    if own["pool"] == "raw":
        return "raw"
    if own["comparator"] in ("pearson", "cosine", "corr_cov", "cosine_cov"):
        return "standardised"
    return "ranked"


def _tests(result: xr.Dataset, own: Used) -> Iterator[str]:
    if "p_words" in result and own.get("recurrence"):
        yield (
            f"In the test over words, each word's pattern in one half had a random sign, alike "
            f"for all subjects, {own['permutations']:,} times."
        )
    elif "p_words" in result:
        yield (
            f"Word labels were permuted {own['permutations']:,} times, alike for all subjects, to "
            "test whether the mean score is particular to the model."
        )
    if "p_words" in result and "mixture_weight" in result:
        yield "For the mixture, that test was of its fit to all data, made anew each time."
    if "p_subject" in result:
        yield "Each subject was also tested alone by those permutations, with FDR correction."
    yield from sentences.group_tests(result, own)
    if "two_factor_interval" in result:
        resamples = own["word_bootstrap"] or _USUAL_WORD_RESAMPLES
        yield (
            f"A corrected two-factor bootstrap ({resamples:,} resamples of words) gave intervals "
            "for new subjects and new words."
        )


def _limits(result: xr.Dataset, own: Used) -> Iterator[str]:
    if _count_bias(result, own):
        yield (
            "The plain estimator met unequal trial counts, which alone raise the score of a model "
            "that encodes frequency. The tests do not allow for that."
        )
    # Only a result of format 1 lacks the setting.
    if "remove_shared" not in own:
        yield (
            "This result holds the response to the sound and to neighbouring words. Where epochs "
            "overlap, that alone can resemble a model. Run the study again to remove it."
        )
    if own["features"] == "time_by_time":
        yield "Filters and the baseline spread a response in time, and so join times."
    if own["features"] == "time_by_time" and own["overlaps"]:
        yield (
            "Epochs overlap. If words tend to follow words like them, the response to a neighbour "
            "looks like the word's own code at another time."
        )
    if own.get("recurrence"):
        yield (
            "Recurrence does not say what the geometry follows. Any steady difference between the "
            "words gives it, such as their sound or their usual neighbours."
        )
    if own["comparator"] in ("cosine", "cosine_cov"):
        yield "A cosine is above zero by chance, so the tests are of its excess over that level."
