"""The figures that a result may ask for by name, and their captions."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import xarray as xr

from clusterrsa.analyses.presentation import subject_count
from clusterrsa.report import reading, sweeps
from clusterrsa.report.findings import phrases
from clusterrsa.report.room import CROWD, MOST_CONDITIONS, MOST_PANELS, MOST_ROWS, MOST_WORDS
from clusterrsa.wording import joined


class Plate(NamedTuple):
    """What is said of a figure. `source` names the variables that hold its numbers."""

    title: str
    caption: str
    source: tuple[str, ...]


def plate(title: str, source: str, *caption: str) -> Plate:
    """A plate from the sentences of its caption, of which some may be empty."""
    return Plate(title, " ".join(" ".join(caption).split()), tuple(source.split()))


def analysis_plates(result: xr.Dataset) -> dict[str, Plate]:
    """The figures that a result asks for and has something for, by their functions' names."""
    plates = {name: PLATES[name](result) for name in reading.presentation(result).figures}
    return {name: own for name, own in plates.items() if own is not None}


def quality_plates(quality: xr.Dataset, with_erps: bool) -> Iterator[tuple[str, Plate]]:
    """The figures on the data. The ERPs are among them if no analysis shows any."""
    if with_erps:
        caption = "Trials are averaged within each subject, and then over subjects."
        yield "word_erps", plate("ERPs.", "erp", caption)
    if (quality["n_kept"] < quality["n_events"]).any():
        yield "trials_kept", plate("Trials of each subject.", "subject")
    if quality["count_before"].max() > 2:
        caption = "Dots are means over subjects after rejection, with one SD to each side."
        yield "word_counts", plate("Trials of each word.", "word", caption)
    if "onset_error" in quality:
        caption = "A negative error means that the aligner's onset is the earlier one."
        yield "onset_errors", plate("Errors of word onsets.", "onset_error", caption)


def _few(result: xr.Dataset, most: int = MOST_PANELS) -> str:
    """The sentence that says what a figure had no room for."""
    conditions, models = result.sizes.get("condition", 0), result.sizes.get("model", 0)
    if conditions > MOST_CONDITIONS:
        return f"These are the first {MOST_CONDITIONS} of {conditions:,} conditions."
    if models > most:
        return f"These are the {most} strongest of {models} models."
    return ""


def _marks(result: xr.Dataset, what: str) -> str:
    """The sentence that says what counts as significant."""
    if not reading.has_estimate(result) or not reading.presentation(result).testable:
        return ""
    needed = reading.needed_tests(result)
    plain = [test for test in needed if not test.endswith("_controlled")]
    tests = joined([phrases.test_name(result, test) for test in plain])
    if len(plain) < len(needed):
        tests += ", both with and without the controls"
    text = f"{what} p < {reading.alpha(result):g} {tests}"
    if phrases.correction_of(result):
        text += f", {phrases.correction_of(result)}"
    if reading.count_chance(result) is not None:
        text += ", where the score clears what unequal trial counts give"
    return f"{text}."


def _estimate(result: xr.Dataset) -> str:
    """The variables of the estimate, its interval and its tests."""
    shown = reading.presentation(result)
    names = [shown.estimate, shown.interval, *reading.needed_tests(result)]
    return " ".join(name for name in names if name in result)


def _scores(result: xr.Dataset) -> Plate | None:
    if not reading.is_single_score(result):
        return None
    source = f"{reading.presentation(result).subjects} {_estimate(result)}"
    return plate("Scores.", source, "Each dot is a subject.", _few(result, MOST_ROWS))


def _sweep(result: xr.Dataset, step: Literal["layer", "context"], title: str) -> Plate | None:
    found = sweeps.along(result, step)
    if not found or not reading.presentation(result).shared_scale:
        return None
    caption = []
    if reading.axes_of(result):
        caption.append("Each is shown at its strongest point, which overstates the effect.")
    if reading.interval(result) is not None:
        caption.append(f"Bands are the {reading.coverage(result)}.")
    if sweeps.controls(result):
        caption.append("Broken lines are controls.")
    if sum(not sweep.is_control for sweep in found) > MOST_PANELS:
        caption.append(f"These are the {MOST_PANELS} strongest sweeps.")
    return plate(title, _estimate(result), *caption, _marks(result, "Filled marks have"))


def _score_by_depth(result: xr.Dataset) -> Plate | None:
    return _sweep(result, "layer", "Score by depth.")


def _score_by_context(result: xr.Dataset) -> Plate | None:
    return _sweep(result, "context", "Score by length of context.")


def _model_pairs(result: xr.Dataset) -> Plate | None:
    if not reading.is_single_score(result) or result.sizes.get("other_model", 0) <= 3:
        return None
    caption = (
        f"Dots mark differences with p < {reading.alpha(result):g} in every test that they have."
    )
    return plate("Pairs of models.", "difference p_difference", caption, _few(result, MOST_ROWS))


def _time_course(result: xr.Dataset) -> Plate | None:
    if "time" not in reading.axes_of(result):
        return None
    averaged = []
    if subject_count(result) > 1 and "between_value" not in reading.presentation(result).labels:
        averaged.append("subjects")
    spatial = reading.estimate(result).sizes.get("channel", 1) > 1
    if spatial:
        averaged.append("channels")
    lines = f"Lines are means over {joined(averaged)}." if averaged else ""
    if not spatial and reading.interval(result) is not None:
        lines += f" Bands are the {reading.coverage(result)}."
    bars = _marks(result, "Bars mark any channel with" if spatial else "Bars mark")
    return plate("Time course.", _estimate(result), lines, bars, _few(result))


def _semipartial_time_course(result: xr.Dataset) -> Plate | None:
    if "semipartial" not in result or reading.axes_of(result) != ["time"]:
        return None
    if reading.peaks(result)["found"].sum() < 2:
        return None
    caption = "The other models are removed from each. Bars mark the test across subjects alone."
    return plate(
        "Semipartial time course.", "semipartial_mean p_semipartial", caption, _few(result)
    )


def _model_time_map(result: xr.Dataset) -> Plate | None:
    if "time" not in reading.axes_of(result) or not reading.presentation(result).shared_scale:
        return None
    order = ""
    if sweeps.along(result, "layer"):
        order = "A network's layers run downward from its input."
    elif result.sizes["model"] <= MOST_PANELS:
        return None
    return plate("All models.", _estimate(result), order, _marks(result, "Outlines mark"))


def _peak_times(result: xr.Dataset) -> Plate | None:
    if "peak_time" not in result or not reading.peaks(result)["found"].any():
        return None
    averaged = ""
    if result.sizes.get("channel", 1) > 1:
        averaged = "These are the peaks of the mean over channels."
    source = "peak_time rise_time" if "rise_time" in result else "peak_time"
    caption = "Only significant models are shown."
    return plate("Latencies.", source, caption, averaged, _few(result, MOST_ROWS))


def _what(result: xr.Dataset) -> str:
    if "contrast" in reading.estimate(result).dims:
        return "Differences"
    return reading.presentation(result).label


def _channel_time_map(result: xr.Dataset) -> Plate | None:
    if reading.axes_of(result) != ["channel", "time"] or result.sizes["channel"] == 1:
        return None
    order = "Channels run from front to back." if reading.on_scalp(result).any() else ""
    title = f"{_what(result)} by channel and time."
    return plate(title, _estimate(result), order, _marks(result, "Outlines mark"), _few(result))


def _topographies(result: xr.Dataset) -> Plate | None:
    if not reading.on_scalp(result).any():
        return None
    source = f"erp {_estimate(result)}" if "erp" in result else _estimate(result)
    title = f"{reading.presentation(result).label} over the scalp."
    dots = _marks(result, "White dots are channels with")
    scales = ""
    if not reading.presentation(result).shared_scale:
        scales = "Each row has its own scale, which is under its name."
    return plate(title, source, "The nose is at the top.", scales, dots, _few(result))


def _crowd(result: xr.Dataset) -> str:
    if result.sizes["word"] <= MOST_WORDS:
        return ""
    return f"Only the {MOST_WORDS:,} commonest words are drawn."


def _similarity_matrices(result: xr.Dataset) -> Plate | None:
    if "grand_similarity" not in result:
        return None
    order = "Words run from the commonest"
    if result.sizes["word"] >= CROWD:
        order = "Words run along a leading model's first dimension"
    if len(set(reading.word_classes(result))) > 1:
        order += " in each class, and white lines part the classes"
    return plate(
        "Similarity matrices.",
        "grand_similarity model_similarity",
        f"The EEG's matrix is the mean over subjects. Each matrix is ranked on its own. {order}.",
        _crowd(result),
        _few(result, 5),
    )


def _word_map(result: xr.Dataset) -> Plate | None:
    if "grand_similarity" not in result:
        return None
    caption = """Classical multidimensional scaling of the ranked similarities, for the EEG and a
        leading model. Two dimensions show only a part of the structure, and test nothing."""
    return plate("Map of the words.", "grand_similarity model_similarity", caption, _crowd(result))


def _correlation_waveform(result: xr.Dataset) -> Plate:
    caption = "Each model is shown in the channel of its strongest point."
    bars = _marks(result, "Bars mark")
    return plate("Correlation over time.", _estimate(result), caption, bars, _few(result))


def _item_scatter(result: xr.Dataset) -> Plate:
    caption = """Each dot is a pair, at the model's strongest point. That point is picked from
        many, so r overstates the effect. The line is a least-squares fit."""
    return plate("Effect against each predictor.", "effect similarity", caption, _few(result))


def _model_comparison(result: xr.Dataset) -> Plate | None:
    if result.sizes["model"] == 1:
        return None
    shading = ""
    if "p_difference" in result:
        shading = f"Shading marks where a model beats every other {_compared(result)}."
    return plate("Comparison of models.", "mean_abs_score", shading, _few(result))


def _compared(result: xr.Dataset) -> str:
    return f"with p < {reading.alpha(result):g}, {phrases.CORRECTIONS[reading.correction(result)]}"


def _channel_comparison(result: xr.Dataset) -> Plate | None:
    if "channel_difference" not in result or result.sizes["channel"] == 1:
        return None
    outlines = ""
    if "p_channel_difference" in result:
        outlines = f"Outlines mark differences {_compared(result)}."
    few = _few(result.sel(model=result["other_model"].values), 4)
    caption = "Red favours the first model."
    return plate("Comparison by channel.", "channel_difference", caption, outlines, few)


def _pair_similarities(result: xr.Dataset) -> Plate:
    return plate("Values of the pairs.", "similarity", _few(result))


def _erps(result: xr.Dataset) -> Plate:
    bars = _marks(result, "Bars mark differences with")
    return plate("ERPs.", "erp", "Grand averages, with positive upward.", bars, _few(result))


def _field_power(result: xr.Dataset) -> Plate | None:
    if result.sizes["channel"] == 1:
        return None
    caption = """Boundaries lie where the topography changes fastest around a peak of power. They
        are drawn for the peaks after word onset that reach half the highest one."""
    return plate("Field power and components.", "gfp component", caption)


def _channel_scores(result: xr.Dataset) -> Plate | None:
    if reading.axes_of(result) != ["channel"]:
        return None
    lines = ""
    if reading.interval(result) is not None:
        lines = f"Lines are the {reading.coverage(result)}."
    marks = _marks(result, "Filled marks have")
    return plate("Scores in each channel.", _estimate(result), lines, marks, _few(result))


def _kernels(result: xr.Dataset) -> Plate:
    caption = "Means over subjects, with a line for each channel. They are not tested."
    return plate("Kernels.", "kernel_mean", caption, _few(result))


def _variance_partition(result: xr.Dataset) -> Plate | None:
    if "unique_variance" not in result:
        return None
    caption = """Held-out r² beyond the covariates, averaged over subjects and any channels and
        times. The parts are not tested."""
    source = "unique_variance shared_variance"
    return plate("Unique and shared variance.", source, caption, _few(result, MOST_ROWS))


def _between_subjects(result: xr.Dataset) -> Plate | None:
    shown = reading.presentation(result)
    if shown.subjects not in result or "model" not in result[shown.subjects].dims:
        return None
    picked = ""
    if reading.axes_of(result):
        picked = "Each panel shows the strongest point, which overstates the effect."
    return plate("Each subject's value.", f"{shown.subjects} between_value", picked, _few(result))


def conditions_plate(result: xr.Dataset) -> Plate:
    """The figure of all conditions together."""
    shown, caption = reading.presentation(result), "Lines join the scores of one subject."
    if "time" in reading.axes_of(result):
        caption = "Lines are means over subjects, with any intervals as bands."
        if "p_condition_difference" in result:
            caption += " Bars mark where a difference passes all its tests."
    source = [shown.estimate, shown.subjects, "p_condition_difference"]
    listed = " ".join(name for name in source if name in result)
    return plate("Scores in each condition.", listed, caption, _few(result))


def _behavior(result: xr.Dataset) -> Plate:
    source = " ".join(reading.presentation(result).measures)
    return plate("Behaviour.", source, "Lines join the means of one subject.")


# Each name is also that of the function in `figures` that draws it.
PLATES: dict[str, Callable[[xr.Dataset], Plate | None]] = {
    "scores": _scores,
    "score_by_depth": _score_by_depth,
    "score_by_context": _score_by_context,
    "model_pairs": _model_pairs,
    "time_course": _time_course,
    "semipartial_time_course": _semipartial_time_course,
    "model_time_map": _model_time_map,
    "peak_times": _peak_times,
    "channel_time_map": _channel_time_map,
    "topographies": _topographies,
    "similarity_matrices": _similarity_matrices,
    "word_map": _word_map,
    "correlation_waveform": _correlation_waveform,
    "item_scatter": _item_scatter,
    "model_comparison": _model_comparison,
    "channel_comparison": _channel_comparison,
    "pair_similarities": _pair_similarities,
    "erps": _erps,
    "field_power": _field_power,
    "behavior": _behavior,
    "channel_scores": _channel_scores,
    "kernels": _kernels,
    "variance_partition": _variance_partition,
    "between_subjects": _between_subjects,
}
