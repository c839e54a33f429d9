"""The methods sentences that several kinds share. Each is written from what was used."""

from collections.abc import Iterator
from pathlib import PurePath

import xarray as xr

from clusterrsa.analyses.presentation import FAINT, Used, subject_count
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

_WHITENING = {
    "channels": "the channels were whitened by the covariance of each subject's trials",
    "channels and samples": "each subject's channels were whitened at each frequency, and slow "
    "changes were weighted up",
}
_CHANNEL_TYPES = {
    "eeg": "EEG electrodes",
    "mag": "MEG magnetometers",
    "grad": "MEG gradiometers",
    "source": "estimated sources",
    "region": "the time courses of brain regions",
}
_TESTS = {"sign": "sign test", "wilcoxon": "Wilcoxon signed-rank test", "t": "t-test"}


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
        rule = joined(rules, 20)
        yield f"The analysis kept only the words or trials whose {rule}{leaving('subset')}"
    if own.get("exclude"):
        yield f"The analysis left out {names(own['exclude'], 20)}{leaving('exclude')}"
    if own.get("top"):
        yield f"The analysis kept the {counts.get('top', own['top']):,} commonest words."
    if counts:
        before, after = list(counts.values())[-2:]
        if after < before:
            yield f"Words that a model lacks were left out for all models{leaving('models')}"


def chosen_signal(own: Used) -> Iterator[str]:
    """The channels, the window and the baseline, and what was done to the signal."""
    if own.get("given_power"):
        within = "from {:g} to {:g} Hz".format(*own["band"]) if own.get("band") else "as a whole"
        yield f"The signal was the given power {within}, in dB."
    elif own.get("band"):
        low, high = own["band"]
        yield (
            f"The signal was its log power (dB) at {low:g} to {high:g} Hz, from a zero-phase FIR "
            "band-pass filter and the Hilbert transform."
        )
    if own.get("channels"):
        yield f"The analysis used only {joined(own['channels'], 20)}."
    yield from _channels(own)
    if own.get("window"):
        yield f"The time window was {window(own)}."
    if own.get("baseline") is False:
        yield "No baseline was subtracted."
    elif isinstance(own.get("baseline"), list):
        yield f"The baseline was {span(*own['baseline'])}."
    yield from _speech_steps(own)


def _channels(own: Used) -> Iterator[str]:
    """What the channels were, who had them, and which were neighbours."""
    types = [_CHANNEL_TYPES.get(kind, kind) for kind in own.get("channel_types", ())]
    if types:
        yield f"The channels were {joined(types)}."
    if own.get("scaled"):
        yield "Each type was divided by its standard deviation before the word, in each subject."
    if "channel_subjects" in own:
        yield (
            f"Subjects had different channels, {_from_to(own['subject_channels'])} each. Each "
            "subject was analysed on their own, and each channel was tested on the "
            f"{_from_to(own['channel_subjects'])} subjects who had it."
        )
    elif "subject_channels" in own:
        yield (
            f"Subjects had different channels, {_from_to(own['subject_channels'])} each, and each "
            "subject was analysed on their own."
        )
    if own.get("adjacency"):
        yield "Neighbours in space were those of the given adjacency matrix."
    elif "adjacency" in own:
        yield "No channels counted as neighbours in space."


def _from_to(ends: list[int]) -> str:
    return " to ".join(f"{end:,}" for end in dict.fromkeys(ends))


def _speech_steps(own: Used) -> Iterator[str]:
    """A step that ran has recorded a list or a name in the place of its setting's flag."""
    if isinstance(own.get("remove_shared"), list):
        yield (
            "The response that all words share was removed, by regressing the continuous signal on "
            f"the words' {joined(own['remove_shared'])} at all lags. Rejected and unanalysed words "
            "took part."
        )
    if own.get("timing"):
        yield f"The {joined(own['timing'])} was then also partialled out."
    if own.get("whiten") in _WHITENING:
        yield f"With no use of any model, {_WHITENING[own['whiten']]}."
    if own.get("emphasis"):
        yield "Samples before 250 ms and after 550 ms were weighted down, to a half."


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
        models = names(own["contextual"])
        yield f"For {models}, each occurrence of a word had its own values, in its context."
    if own.get("word_average"):
        yield "Models marked “:average” gave each trial its word's mean over occurrences."


def trials_each(result: xr.Dataset) -> str:
    """The mean number of analysed trials."""
    each = "subject and condition" if "condition" in result["n_trials"].dims else "subject"
    return f"{result['n_trials'].mean().item():,.0f} per {each} on average"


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
    test = _TESTS[own["test"]]
    tails = {1: "one-tailed", 2: "two-tailed"}[result["p_group"].attrs["tails"]]
    what = "Coefficients" if "coefficient" in result else "Scores"
    yield f"{what} were tested across subjects by a {tails} {test}, at α = {own['alpha']:g}."
    yield from corrected(result, own)
    if "p_difference" in result:
        yield "Models were compared by that test, paired and two-tailed, with FDR correction."
    if "p_difference_words" in result:
        yield "A difference also had to pass a jackknife t-test over groups of words."
    if result["p_group"].attrs.get("family") == "joint":
        yield (
            "The layers or contexts of one model were corrected as one family, and the best one's "
            "interval is one of a set that covers all of them at once."
        )
    tested = result["p_group"].attrs.get("tested", "score")
    yield from intervals(result, f"{tested}_interval")
    if "rise_time_interval" in result and result.sizes["time"] > 1:
        yield "An effect's onset is the last time before its peak at which it reaches half that."


def surrogate_test(result: xr.Dataset, own: Used) -> Iterator[str]:
    """The test over words of the kinds with single trials."""
    if "p_words" not in result:
        return
    contextual = ""
    if own.get("contextual"):
        contextual = ", and tokens' deviations from their word's mean were shifted along the story"
    yield (
        f"The test over words compared each model with {own['word_permutations']:,} surrogates. In "
        "each principal component, words were relabelled among those of like frequency and given "
        f"random signs{contextual}."
    )


def intervals(result: xr.Dataset, name: str) -> Iterator[str]:
    """How the intervals in a variable were made, if the result has it."""
    if name not in result:
        return
    about = result[name].attrs
    method = about.get("method", "percentile bootstraps over subjects")
    if "resamples" in about:
        method += f" ({about['resamples']:,} resamples)"
    yield f"Intervals are {method}."


def corrected(result: xr.Dataset, own: Used) -> Iterator[str]:
    """How the tests of a time course or a map were corrected."""
    test = result["p_group"]
    over = joined(spanned_by(test))
    if not over:
        return
    yield f"The p-values {correction_phrase(test, over, own)}."
    if test.attrs["correction"] == "fdr" and over.endswith("time"):
        yield f"Stretches that stay under {FAINT:.0%} of the peak are not reported."
    if "flips" in own:
        yield (
            f"With so few subjects, the null across them had {own['flips']:,} sign flips of the "
            f"{own['flip_statistic']} statistic."
        )
    if own.get("min_duration"):
        yield f"Only intervals of at least {duration(own['min_duration'])} are reported."


def spanned_by(test: xr.DataArray) -> list[str]:
    """What a test's map runs over."""
    if "other_time" in test.dims:
        return ["all pairs of times"]
    axes = {"channel": "channels", "time": "time"}
    return [name for dim, name in axes.items() if test.sizes.get(dim, 1) > 1]


def correction_phrase(test: xr.DataArray, over: str, own: Used) -> str:
    """How the p-values were corrected, as in "were corrected over time by ..."."""
    details = {
        "over": over,
        "draws": own.get("permutations"),
        "forming": own.get("cluster_alpha"),
    }
    return _CORRECTIONS[test.attrs["correction"]].format(**details)
