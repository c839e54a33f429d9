"""The methods of one analysis."""

from collections.abc import Iterator
from typing import Any

import xarray as xr

from clusterrsa.report import reading
from clusterrsa.report.wording import counted, joined, ms, names, span

Settings = dict[str, Any]

_METRICS = {
    "correlation": "Pearson correlation",
    "cosine": "cosine",
    "euclidean": "squared Euclidean distance",
    "crossnobis": "cross-validated Mahalanobis distance",
}
_ESTIMATORS = {
    "plain": "Trials were averaged for each word, and the mean over words was subtracted.",
    "count_corrected": "The mean over words was subtracted from each word's average, and the "
    "similarity that unequal trial counts produce was removed.",
    "crossblock": "Each session was cut into {blocks} blocks, and only products of responses from "
    "different blocks counted, so that shared and overlapping noise cancels.",
}
_CORRECTIONS = {
    "none": "were not corrected for multiple tests",
    "fdr": "were corrected over {over} by the false discovery rate (Benjamini and Hochberg)",
    "max": "were corrected over {over} by the maximum statistic of {draws:,} permutations",
    "cluster": "were corrected over {over} by cluster mass (cluster-forming p < {forming:g}, "
    "{draws:,} permutations)",
    "tfce": "were corrected over {over} by threshold-free cluster enhancement ({draws:,} "
    "permutations)",
}


def analysis_methods(result: xr.Dataset) -> str:
    """One paragraph."""
    own = reading.settings(result)
    return " ".join([*_choices(own), *_KINDS[reading.kind(result)](result, own)])


def _choices(own: Settings) -> Iterator[str]:
    if own.get("all_words"):
        yield "This analysis started from every word in the recordings."
    for column, values in own.get("subset", {}).items():
        yield f"Only words whose {column} is {names(values, 20, 'or')} were used."
    if own.get("exclude"):
        yield f"The words {names(own['exclude'], 20)} were left out."
    if own.get("top"):
        yield f"The {own['top']:,} commonest words were used."
    if own.get("channels"):
        yield f"It used {joined(own['channels'], 20)} alone."
    if own.get("window"):
        yield f"The time window was {span(*own['window'])}."
    if own.get("baseline") is False:
        yield "No baseline was subtracted."
    elif isinstance(own.get("baseline"), list):
        yield f"The baseline was {span(*own['baseline'])}."


def _waveform(own: Settings) -> str:
    return "waveforms, with channels joined end to end" + (
        "" if own["window"] else " from word onset on"
    )


def _held(own: Settings) -> str:
    return f", with {names(own['covariates'], 50)} partialled out" if own["covariates"] else ""


def _rsa(result: xr.Dataset, own: Settings) -> Iterator[str]:
    if own["equal_counts"]:
        yield (
            f"For each word, {own['equal_counts']} trials were drawn without replacement; this was "
            f"repeated {own['repeats']} times, and the results were averaged."
        )
    yield _ESTIMATORS[result.attrs["estimator"]].format(**own)
    near = "its neighbours" if own["radius"] is None else f"those within {100 * own['radius']:g} cm"
    patterns = {
        "waveform": _waveform(own),
        "time": "scalp patterns at each sample",
        "searchlight": f"patterns in a searchlight (a channel and {near}, over "
        f"{ms(own['width'])} ms, every {ms(own['step'])} ms)",
    }
    yield (
        f"For each pair of the {result.sizes['word']:,} words, neural similarity was the "
        f"{_METRICS[own['metric']]} of their {patterns[own['features']]}. Each subject's "
        f"similarities were compared with each model's by {' '.join(reading.statistic(result))}"
        f"{_held(own)}."
    )
    if "semipartial" in result:
        yield "Semipartial correlations removed the other models from each model alone."
    if "noise_ceiling" in result:
        form = "standardised" if own["comparator"] in ("pearson", "cosine") else "ranked"
        pooled = "raw" if own["pool"] == "raw" else form
        yield (
            f"The noise ceiling compared each subject with the mean {pooled} similarities of the "
            "other subjects (lower bound) and of all (upper bound)."
        )
    if "grand_interval" in result:
        yield f"The grand-average matrix's interval is a {own['grand_interval']} over subjects."
    if "p_words" in result:
        yield (
            f"Word labels were permuted {own['permutations']:,} times, alike for all subjects, to "
            "test whether the mean score is particular to the model."
        )
    yield from _group(result, own)
    if "two_factor_interval" in result:
        yield "A corrected two-factor bootstrap gave intervals for new subjects and new words."


def _trial_rsa(result: xr.Dataset, own: Settings) -> Iterator[str]:
    yield (
        f"Every kept epoch was an item ({_trials(result)}). After the mean epoch was subtracted, "
        f"neural similarity was the Pearson correlation of two epochs' {_waveform(own)}. It was "
        f"compared with each model's by Spearman ρ{_held(own)}."
    )
    dropped = [f"less than {own['min_gap']:g} s apart"] * bool(own["min_gap"])
    dropped += ["of the same word"] * (not own["same_word"])
    yield (
        f"Pairs {joined(dropped, last='or')} were left out." if dropped else "All pairs were kept."
    )
    if "adjusted_score" in result:
        yield "Tests used the score after adjustment for slow changes and shared words."
    yield from _group(result, own)


def _encoding(result: xr.Dataset, own: Settings) -> Iterator[str]:
    gap = "one epoch's length" if own["min_gap"] is None else f"{own['min_gap']:g} s"
    yield (
        f"Ridge regression predicted each channel and sample of single trials ({_trials(result)}) "
        f"from each model's features. Words and the session were each cut into {own['folds']} "
        "parts, and each combination was predicted from the other words in the other parts, at "
        f"least {gap} away where onsets are known. Each fold chose its own penalty. The score is "
        "the Pearson correlation of the EEG with its held-out prediction."
    )
    if own["covariates"]:
        yield f"Tests used the gain over a fit of {names(own['covariates'], 50)} alone."
    yield from _group(result, own)


def _trials(result: xr.Dataset) -> str:
    return f"{result['n_trials'].mean().item():,.0f} per subject on average"


def _group(result: xr.Dataset, own: Settings) -> Iterator[str]:
    if reading.subject_count(result) == 1:
        return
    test = "sign test" if own["test"] == "sign" else "Wilcoxon signed-rank test"
    yield f"Scores were tested across subjects by a one-tailed {test}, at α = {own['alpha']:g}."
    if "time" in result.dims:
        yield from _corrected(result, own)
    if "p_difference" in result:
        yield "Models were compared by that test, paired and two-tailed, with FDR correction."
    if resamples := result.get("score_interval", result["score"]).attrs.get("resamples"):
        yield f"Intervals are percentile bootstraps over subjects ({resamples:,} resamples)."


def _corrected(result: xr.Dataset, own: Settings) -> Iterator[str]:
    over = "channels and time" if "channel" in result.dims else "time"
    details = {"over": over, "draws": own["permutations"], "forming": own["cluster_alpha"]}
    yield f"The p-values {_CORRECTIONS[reading.correction(result)].format(**details)}."
    if own["min_duration"]:
        yield f"Only intervals of at least {ms(own['min_duration'])} ms are reported."


def _priming(result: xr.Dataset, own: Settings) -> Iterator[str]:
    effect = "the response to the target"
    if result.attrs["contrast"] == "difference":
        effect = "the response to a word as target less that to the same word as prime"
    yield (
        f"For each of {counted(result.sizes['item'], 'pair')}, the effect was {effect}, averaged "
        "over the subjects who had it. At each channel and sample it was correlated (Pearson r) "
        f"with the similarity of prime and target{_held(own)}."
    )
    if "p_group" in result:
        yield (
            f"The pairing was shuffled {own['permutations']:,} times for a two-tailed test at "
            f"α = {own['alpha']:g}."
        )
        yield from _corrected(result, own)
    if "p_subjects" in result:
        yield "Each subject's own correlations were also tested across subjects, as Fisher z."
    if "p_difference" in result:
        null = {"swap": "swapping the two models within pairs", "shuffle": "shuffling the pairing"}
        yield f"Models' absolute correlations were compared by {null[own['comparison_null']]}."


def _erp(result: xr.Dataset, own: Settings) -> Iterator[str]:
    yield (
        f"Trials were averaged for each subject in {names(result['condition'].values, 12)}, and "
        "then over subjects."
    )
    if result.sizes["channel"] > 1:
        yield (
            "Global field power is the standard deviation over channels. Components are bounded "
            "where the topography changes fastest on each side of a peak in that power."
        )
    if "p_group" in result:
        yield (
            "Differences were tested across subjects by a two-tailed t-test, with sign flips as "
            f"the permutations, at α = {own['alpha']:g}."
        )
        yield from _corrected(result, own)


def _behavior(result: xr.Dataset, own: Settings) -> Iterator[str]:
    measures = [title.lower() for name, (title, *_) in reading.MEASURES.items() if name in result]
    yield f"Each subject's mean {joined(measures)} came from all trials with a response."
    if own["correct_only"] and len(measures) == 2:
        yield "Errors were left out of the reaction times."
    if own["exclude_below_sd"] and "accuracy" in result:
        yield (
            f"Subjects more than {own['exclude_below_sd']:g} standard deviations below the mean "
            "accuracy were excluded from every analysis."
        )
    if result.sizes["condition"] > 1 and reading.subject_count(result) > 1:
        yield "Conditions were compared by paired two-tailed t-tests, with FDR correction."


_KINDS = {
    "rsa": _rsa,
    "trial_rsa": _trial_rsa,
    "encoding": _encoding,
    "priming": _priming,
    "erp": _erp,
    "behavior": _behavior,
}
