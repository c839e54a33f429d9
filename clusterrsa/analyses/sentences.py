"""The methods sentences that several kinds share. Each is written from what was used."""

from collections.abc import Iterator
from pathlib import PurePath

import xarray as xr

from clusterrsa.analyses.presentation import Used, subject_count
from clusterrsa.wording import counted, duration, joined, names, span

_CORRECTIONS = {
    "none": "were not corrected for multiple tests",
    "fdr": "were corrected over {over} by the false discovery rate (Benjamini and Hochberg)",
    "max": "were corrected over {over} by the maximum statistic of {draws:,} permutations",
    "cluster": "were corrected over {over} by cluster mass (cluster-forming p < {forming:g}, "
    "{draws:,} permutations)",
    "tfce": "were corrected over {over} by threshold-free cluster enhancement ({draws:,} "
    "permutations)",
}


def chosen_words(own: Used) -> Iterator[str]:
    """Where the words came from, and how many each step left."""
    counts = own.get("word_counts", {})

    def leaving(step: str) -> str:
        if step not in counts:
            return "."
        return f", which left {counted(counts[step], 'word')}."

    if own.get("all_words"):
        yield "This analysis started from every word in the recordings."
    if counts and counts["trials"] < counts["start"]:
        yield f"Of {counted(counts['start'], 'word')}, {counts['trials']:,} had a kept trial."
    if own.get("subset"):
        rules = [f"{name} is {names(values, 20, 'or')}" for name, values in own["subset"].items()]
        yield f"It kept only those whose {joined(rules, 20)}{leaving('subset')}"
    if own.get("exclude"):
        yield f"It left out {names(own['exclude'], 20)}{leaving('exclude')}"
    if own.get("top"):
        yield f"It kept the {counts.get('top', own['top']):,} commonest words."
    if counts:
        before, after = list(counts.values())[-2:]
        if after < before:
            yield f"Words that a model lacks were left out for all models{leaving('models')}"


def chosen_signal(own: Used) -> Iterator[str]:
    """The channels, the window and the baseline, where they are not the study's."""
    if own.get("channels"):
        yield f"It used only {joined(own['channels'], 20)}."
    if own.get("window"):
        yield f"The time window was {window(own)}."
    if own.get("baseline") is False:
        yield "No baseline was subtracted."
    elif isinstance(own.get("baseline"), list):
        yield f"The baseline was {span(*own['baseline'])}."


def window(own: Used) -> str:
    """The first and the last sample of the window, or its setting where those are unknown."""
    return span(*(own.get("samples") or own["window"]))


def waveforms(own: Used) -> str:
    """What a whole waveform holds."""
    if own.get("window"):
        extent = f"from {window(own)}"
    elif "samples" in own:
        extent = f"from word onset to {span(own['samples'][1], own['samples'][1])}"
    else:
        extent = "from word onset on"
    if own.get("channel_count") == 1:
        return f"waveforms {extent}"
    return f"waveforms {extent}, with channels joined end to end"


def partialled(own: Used) -> str:
    """A clause on the covariates, if there are any."""
    if not own.get("covariates"):
        return ""
    return f", with {names(own['covariates'], 50)} partialled out"


def models_of(result: xr.Dataset) -> str:
    """The models that were scored."""
    return names(result["model"].values, 8)


def in_context(result: xr.Dataset, own: Used) -> Iterator[str]:
    """How contextual models met single trials."""
    if own.get("contextual"):
        yield f"Each trial had its own token's vector, in context, from {names(own['contextual'])}."
    if own.get("word_average"):
        yield "Models marked “:average” gave each trial its word's mean over occurrences."


def trials_each(result: xr.Dataset) -> str:
    """The mean number of analysed trials."""
    return f"{result['n_trials'].mean().item():,.0f} per subject on average"


def pair_roles(own: Used) -> Iterator[str]:
    """Where primes and targets were listed, and what made a filler."""
    if own.get("pairs"):
        yield f"Pairs were those of {PurePath(own['pairs']).name}."
    if own.get("fillers"):
        rules = [f"{name} is {names(values, 20, 'or')}" for name, values in own["fillers"].items()]
        yield f"Trials were fillers if their {joined(rules, 20, 'or')}."
    elif own.get("fillers") == {}:
        yield "No column marked fillers."


def group_tests(result: xr.Dataset, own: Used) -> Iterator[str]:
    """The tests of subjects' scores, their correction and the intervals."""
    if subject_count(result) == 1 or "p_group" not in result:
        return
    test = {"sign": "sign test", "wilcoxon": "Wilcoxon signed-rank test"}.get(own.get("test", ""))
    tails = {1: "one-tailed", 2: "two-tailed"}[result["p_group"].attrs["tails"]]
    yield f"Scores were tested across subjects by a {tails} {test}, at α = {own['alpha']:g}."
    yield from corrected(result, own)
    if "p_difference" in result:
        yield "Models were compared by that test, paired and two-tailed, with FDR correction."
    intervals = [result[name] for name in ("score_interval", "gain_interval") if name in result]
    if intervals and "resamples" in intervals[0].attrs:
        method = own.get("interval_method", "percentile bootstraps over subjects")
        yield f"Intervals are {method} ({intervals[0].attrs['resamples']:,} resamples)."


def corrected(result: xr.Dataset, own: Used) -> Iterator[str]:
    """How the tests of a time course or a map were corrected."""
    test = result["p_group"]
    axes = {"channel": "channels", "time": "time"}
    over = joined([name for dim, name in axes.items() if dim in test.dims])
    if not over:
        return
    details = {"over": over, "draws": own.get("permutations"), "forming": own.get("cluster_alpha")}
    yield f"The p-values {_CORRECTIONS[test.attrs['correction']].format(**details)}."
    if own.get("min_duration"):
        yield f"Only intervals of at least {duration(own['min_duration'])} are reported."
