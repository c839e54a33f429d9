"""The captions of figures that show words, pairs, ERPs and behaviour."""

import xarray as xr

from clusterrsa.report import reading, selections
from clusterrsa.report.findings import phrases
from clusterrsa.report.gallery.captions import Plate, estimate_source, left_out, marking, plate
from clusterrsa.report.room import CROWD, MOST_WORDS


def _is_map(result: xr.Dataset) -> bool:
    return result.sizes.get("channel", 1) > 1 and "time" in result.dims


def _crowd(result: xr.Dataset) -> str:
    if result.sizes["word"] <= MOST_WORDS:
        return ""
    return f"Only the {MOST_WORDS:,} commonest words are drawn."


def similarity_matrices(result: xr.Dataset) -> Plate | None:
    if "grand_similarity" not in result:
        return None
    order = "Words run from the commonest"
    if result.sizes["word"] >= CROWD:
        order = "Words run along a leading model's first dimension"
    if len(set(selections.word_classes(result))) > 1:
        order += " in each class, and white lines part the classes"
    return plate(
        "Similarity matrices.",
        "grand_similarity model_similarity",
        f"The first is the mean over subjects. Each matrix is ranked on its own. {order}.",
        _crowd(result),
        left_out(result, 5),
    )


def word_map(result: xr.Dataset) -> Plate | None:
    if "grand_similarity" not in result:
        return None
    caption = """Classical multidimensional scaling of the ranked similarities, for the responses
        and a leading model. Two dimensions show only a part of the structure, and test nothing."""
    return plate("Map of the words.", "grand_similarity model_similarity", caption, _crowd(result))


def correlation_waveform(result: xr.Dataset) -> Plate | None:
    if "time" not in result.dims:
        return None
    caption = "Each model is shown in the channel of its strongest point."
    bars = marking(result, "Bars mark")
    return plate("Correlation over time.", estimate_source(result), caption, bars, left_out(result))


def item_scatter(result: xr.Dataset) -> Plate:
    caption = """Each dot is a pair, at the model's strongest point. That point is picked from
        many, so r overstates the effect. The line is a least-squares fit."""
    return plate("Effect against each predictor.", "effect similarity", caption, left_out(result))


def model_comparison(result: xr.Dataset) -> Plate | None:
    if result.sizes["model"] == 1 or "time" not in result.dims:
        return None
    shading = ""
    if "p_difference" in result:
        shading = f"Shading marks where a model beats every other {_compared(result)}."
    return plate("Comparison of models.", "mean_abs_score", shading, left_out(result))


def _compared(result: xr.Dataset) -> str:
    return f"with p < {reading.alpha(result):g}, {phrases.CORRECTIONS[reading.correction(result)]}"


def channel_comparison(result: xr.Dataset) -> Plate | None:
    if "channel_difference" not in result or not _is_map(result):
        return None
    outlines = ""
    if "p_channel_difference" in result:
        outlines = f"Outlines mark differences {_compared(result)}."
    few = left_out(result.sel(model=result["other_model"].values), 4)
    caption = "Red favours the first model."
    return plate("Comparison by channel.", "channel_difference", caption, outlines, few)


def pair_similarities(result: xr.Dataset) -> Plate:
    return plate("Values of the pairs.", "similarity", left_out(result))


def erps(result: xr.Dataset) -> Plate:
    if "time" not in result.dims:
        return plate("Amplitudes.", "erp subject_erp", "Lines join the means of one subject.")
    bars = marking(result, "Bars mark differences with")
    return plate("ERPs.", "erp", "Grand averages, with positive upward.", bars, left_out(result))


def field_power(result: xr.Dataset) -> Plate | None:
    if not _is_map(result):
        return None
    caption = """Boundaries lie where the topography changes fastest around a peak of power. They
        are drawn for the peaks after word onset that reach half the highest one."""
    return plate("Field power and components.", "gfp component", caption)


def behavior(result: xr.Dataset) -> Plate:
    source = " ".join(reading.presentation(result).measures)
    return plate("Behaviour.", source, "Lines join the means of one subject.")
