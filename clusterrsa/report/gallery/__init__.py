"""The figures that a result may ask for by name, and their captions."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
import xarray as xr

from clusterrsa.analyses.presentation import subject_count, used
from clusterrsa.report import leaders, planes, reading, selections, sweeps
from clusterrsa.report.gallery import responses
from clusterrsa.report.gallery.captions import Plate, estimate_source, left_out, marking, plate
from clusterrsa.report.room import MOST_PANELS, MOST_ROWS
from clusterrsa.wording import joined

__all__ = ["PLATES", "Plate", "analysis_plates", "conditions_plate", "plate", "quality_plates"]

_COMPARISONS = {
    "difference": "Differences",
    "condition_difference": "Differences",
    "between_effect": "Effects",
}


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
    counts = quality["count_before"]
    if counts.max() > 2 and not np.allclose(quality["kept_mean"], counts.max()):
        caption = "Dots are means over subjects after rejection, with one SD to each side."
        yield "word_counts", plate("Trials of each word.", "word", caption)
    if "onset_error" in quality:
        caption = "A negative error means that the aligner's onset is the earlier one."
        yield "onset_errors", plate("Errors of word onsets.", "onset_error", caption)


def _scores(result: xr.Dataset) -> Plate | None:
    if not reading.is_single_score(result) or reading.presentation(result).subjects not in result:
        return None
    source = f"{reading.presentation(result).subjects} {estimate_source(result)}"
    caption = "Each dot is a subject."
    if "controlled_score" in result and result["controlled_score"].isnull().all("subject").any():
        caption += " A row is empty where nothing of a model is left beyond the controls."
    return plate(f"{_what(result)}.", source, caption, left_out(result, MOST_ROWS))


def _sweep(result: xr.Dataset, step: Literal["layer", "context"], title: str) -> Plate | None:
    found = sweeps.along(result, step)
    if not found or not reading.presentation(result).shared_scale:
        return None
    caption = []
    if reading.axes_of(result):
        caption.append("Each is shown at its strongest point, which overstates the effect.")
    if reading.interval(result) is not None:
        caption.append(f"Bands are the {reading.coverage(result)}.")
    if not reading.axes_of(result) and "sweep" in result.dims:
        caption.append("The bar at the best one is the interval that allows for choosing it.")
    if sweeps.controls(result):
        caption.append("Broken lines are controls.")
    if sum(not sweep.is_control for sweep in found) > MOST_PANELS:
        caption.append(f"These are the {MOST_PANELS} strongest sweeps.")
    return plate(title, estimate_source(result), *caption, marking(result, "Filled marks have"))


def _score_by_depth(result: xr.Dataset) -> Plate | None:
    return _sweep(result, "layer", "Score by depth.")


def _score_by_context(result: xr.Dataset) -> Plate | None:
    return _sweep(result, "context", "Score by length of context.")


def _model_pairs(result: xr.Dataset) -> Plate | None:
    if not reading.is_single_score(result) or result.sizes.get("other_model", 0) <= 3:
        return None
    if "difference" not in result or "p_difference" not in result:
        return None
    over = "subjects and across words" if reading.word_tests_of_difference(result) else "subjects"
    caption = f"""Any dots mark differences with p < {reading.alpha(result):g} across {over},
        corrected by FDR."""
    return plate(
        "Pairs of models.", "difference p_difference", caption, left_out(result, MOST_ROWS)
    )


def _time_course(result: xr.Dataset) -> Plate | None:
    if "time" not in reading.axes_of(result) or planes.is_plane(result):
        return None
    averaged = []
    if subject_count(result) > 1 and "between_value" not in reading.presentation(result).labels:
        averaged.append("subjects")
    signed = reading.is_signed_map(result)
    spatial = reading.estimate(result).sizes.get("channel", 1) > 1 and not signed
    if spatial:
        averaged.append("channels")
    lines = f"Lines are means over {joined(averaged)}." if averaged else ""
    if signed:
        lines += " Each is shown in the channel of its peak, a choice that overstates any effect."
    if not spatial and reading.interval(result) is not None:
        lines += f" Bands are the {reading.coverage(result)}."
    bars = marking(result, "Bars mark any channel with" if spatial else "Bars mark")
    return plate("Time course.", estimate_source(result), lines, bars, left_out(result))


def _time_by_time(result: xr.Dataset) -> Plate | None:
    if not planes.is_plane(result):
        return None
    caption = """The plane is symmetric about the dotted diagonal. What lasts spreads from it as a
        square, and what returns lies apart from it."""
    marks = marking(result, "Outlines mark")
    return plate("Time by time.", estimate_source(result), caption, marks, left_out(result))


def _semipartial_time_course(result: xr.Dataset) -> Plate | None:
    if "semipartial" not in result or reading.axes_of(result) != ["time"]:
        return None
    # Layers are so alike that little is left of one without the others.
    found = reading.peaks(result)["found"].drop([used(result).get("mixture")], errors="ignore")
    if "sweep" in result.dims or found.sum() < 2:
        return None
    caption = """The other models are removed from each. Bars mark where a model is significant and
        this part passes the test across subjects too. It is not tested across words."""
    return plate(
        "Semipartial time course.", "semipartial_mean p_semipartial", caption, left_out(result)
    )


def _model_time_map(result: xr.Dataset) -> Plate | None:
    if "time" not in reading.axes_of(result) or not reading.presentation(result).shared_scale:
        return None
    order = ""
    if sweeps.along(result, "layer"):
        order = "A network's layers run downward from its input."
    elif result.sizes["model"] <= MOST_PANELS:
        return None
    return plate("All models.", estimate_source(result), order, marking(result, "Outlines mark"))


def _peak_times(result: xr.Dataset) -> Plate | None:
    if not leaders.timed_models(result):
        return None
    averaged = ""
    if result.sizes.get("channel", 1) > 1:
        averaged = "These are the peaks of the mean over channels."
    source = "peak_time rise_time" if "rise_time" in result else "peak_time"
    caption = "Only models that are significant at their peak are shown."
    return plate("Latencies.", source, caption, averaged, left_out(result, MOST_ROWS))


def _what(result: xr.Dataset) -> str:
    """What a title calls the estimates."""
    shown = reading.presentation(result)
    return _COMPARISONS.get(shown.estimate, f"{shown.quantity.capitalize()}s")


def _channel_time_map(result: xr.Dataset) -> Plate | None:
    if reading.axes_of(result) != ["channel", "time"] or result.sizes["channel"] == 1:
        return None
    order = "Channels run from front to back." if selections.on_scalp(result).any() else ""
    if len(selections.sensor_types(result)) > 1:
        order = order.replace("back.", "back, for each type of sensor in turn.")
    if reading.estimate(result).isnull().any():
        order += " Grey cells have no value."
    title = f"{_what(result)} by channel and time."
    return plate(
        title, estimate_source(result), order, marking(result, "Outlines mark"), left_out(result)
    )


def _topographies(result: xr.Dataset) -> Plate | None:
    if not selections.on_scalp(result).any():
        return None
    source = f"erp {estimate_source(result)}" if "erp" in result else estimate_source(result)
    title = f"{reading.presentation(result).label} over the scalp."
    dots = marking(result, "White dots are channels with")
    scales = ""
    if not reading.presentation(result).shared_scale and result.sizes["model"] > 1:
        scales = "Each model has its own scale, which is under its name."
    return plate(title, source, "The nose is at the top.", scales, dots, left_out(result))


def _channel_scores(result: xr.Dataset) -> Plate | None:
    if reading.axes_of(result) != ["channel"] or "model" not in result.dims:
        return None
    lines = ""
    if reading.interval(result) is not None:
        lines = f"Lines are the {reading.coverage(result)}."
    title, marks = f"{_what(result)} in each channel.", marking(result, "Filled marks have")
    return plate(title, estimate_source(result), lines, marks, left_out(result))


def _kernels(result: xr.Dataset) -> Plate:
    caption = "Means over subjects, with a line for each channel. They are not tested."
    return plate("Kernels.", "kernel_mean", caption, left_out(result))


def _variance_partition(result: xr.Dataset) -> Plate | None:
    if "unique_variance" not in result:
        return None
    where = "where any model is significant" if reading.significant(result).any() else "throughout"
    caption = f"""Held-out r² beyond any covariates, averaged over subjects and {where}. The parts
        are not tested, and noise can make them negative."""
    source = "unique_variance shared_variance"
    return plate("Unique and shared variance.", source, caption, left_out(result, MOST_ROWS))


def _between_subjects(result: xr.Dataset) -> Plate | None:
    shown = reading.presentation(result)
    if shown.subjects not in result or "model" not in result[shown.subjects].dims:
        return None
    picked = ""
    if reading.axes_of(result):
        picked = """A significant effect is shown at its strongest point, which overstates it, and
            any other where the subjects together are strongest."""
    return plate(
        "Each subject's value.", f"{shown.subjects} between_value", picked, left_out(result)
    )


def _group_courses(result: xr.Dataset) -> Plate | None:
    shown = reading.presentation(result)
    if "time" not in reading.axes_of(result) or planes.is_plane(result):
        return None
    if not used(result)["groups"] or _between_subjects(result) is None:
        return None
    caption = f"Lines are the groups' means, and bands their {reading.coverage(result)}."
    bars = marking(result, "Bars mark differences with")
    source = f"{shown.subjects} between_value"
    return plate("Time course of each group.", source, caption, bars, left_out(result))


def conditions_plate(result: xr.Dataset) -> Plate:
    """The figure of all conditions together."""
    shown, caption = reading.presentation(result), "Lines join the scores of one subject."
    if "time" in reading.axes_of(result):
        caption = "Lines are means over subjects, with any intervals as bands."
        if "p_condition_difference" in result:
            caption += " Bars mark where a difference passes all its tests."
    source = [shown.estimate, shown.subjects, "p_condition_difference"]
    listed = " ".join(name for name in source if name in result)
    return plate(
        f"{shown.quantity.capitalize()}s in each condition.", listed, caption, left_out(result)
    )


# Each name is also that of the function in `figures` that draws it.
PLATES: dict[str, Callable[[xr.Dataset], Plate | None]] = {
    "scores": _scores,
    "score_by_depth": _score_by_depth,
    "score_by_context": _score_by_context,
    "model_pairs": _model_pairs,
    "time_course": _time_course,
    "time_by_time": _time_by_time,
    "semipartial_time_course": _semipartial_time_course,
    "model_time_map": _model_time_map,
    "peak_times": _peak_times,
    "channel_time_map": _channel_time_map,
    "topographies": _topographies,
    "similarity_matrices": responses.similarity_matrices,
    "word_map": responses.word_map,
    "correlation_waveform": responses.correlation_waveform,
    "item_scatter": responses.item_scatter,
    "model_comparison": responses.model_comparison,
    "channel_comparison": responses.channel_comparison,
    "pair_similarities": responses.pair_similarities,
    "erps": responses.erps,
    "field_power": responses.field_power,
    "behavior": responses.behavior,
    "channel_scores": _channel_scores,
    "kernels": _kernels,
    "variance_partition": _variance_partition,
    "group_courses": _group_courses,
    "between_subjects": _between_subjects,
}
