"""Which figures a result gets, and their captions."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import xarray as xr
from matplotlib.figure import Figure

from clusterrsa.report import figures, reading
from clusterrsa.report.figures.style import MOST_CONDITIONS, MOST_PANELS
from clusterrsa.report.figures.words import CROWD, MOST_WORDS
from clusterrsa.report.limits import testable
from clusterrsa.report.wording import joined


class Plate(NamedTuple):
    """A figure that is yet to be drawn. `name` ends its files' names."""

    name: str
    draw: Callable[[], Figure]
    title: str
    caption: str


def plate(draw: Callable, data: object, title: str, caption: str = "") -> Plate:
    return Plate(draw.__name__, partial(draw, data), title, " ".join(caption.split()))


def analysis_plates(result: xr.Dataset) -> list[Plate]:
    kinds = {"behavior": _behavior, "erp": _erp, "priming": _priming}
    return list(kinds.get(reading.kind(result), _scores)(result))


def quality_plates(quality: xr.Dataset, responses: xr.Dataset | None) -> Iterator[Plate]:
    """`responses` are given if no analysis shows the ERPs."""
    if responses is not None:
        caption = "Trials are averaged within each subject, and then over subjects."
        yield Plate("word_erps", partial(figures.word_erps, responses, quality), "ERPs.", caption)
    if (quality["n_kept"] < quality["n_events"]).any():
        yield plate(figures.trials_kept, quality, "Trials of each subject.")
    if quality["count_before"].max() > 2:
        caption = "Dots are means over subjects after rejection, with one SD to each side."
        yield plate(figures.word_counts, quality, "Trials of each word.", caption)
    if "onset_error" in quality:
        caption = "A negative error means that the aligner's onset is the earlier one."
        yield plate(figures.onset_errors, quality, "Errors of word onsets.", caption)


def _few(result: xr.Dataset, most: int = MOST_PANELS) -> str:
    if (conditions := result.sizes.get("condition", 0)) > MOST_CONDITIONS:
        return f" These are the first {MOST_CONDITIONS} of {conditions:,} conditions."
    count = result.sizes.get("model", 0)
    return f" These are the {most} strongest of {count} models." if count > most else ""


def _marks(result: xr.Dataset, what: str) -> str:
    """The sentence that says what counts as significant."""
    if not testable(result):
        return ""
    tests = " both across subjects and with word labels permuted" * ("p_words" in result)
    how = {"none": "uncorrected", "fdr": "FDR", "max": "maximum statistic", "tfce": "TFCE"}
    method = how.get(reading.correction(result), "cluster mass")
    method = method if method == "uncorrected" else f"corrected by {method}"
    return f" {what} p < {reading.alpha(result):g}{tests}, {method}."


def _scores(result: xr.Dataset) -> Iterator[Plate]:
    if "channel" in result.dims:
        yield from _maps(result, "Mean scores")
    yield from _courses(result) if "time" in result.dims else _whole(result)
    if "grand_similarity" in result:
        crowded = result.sizes["word"] >= CROWD
        order = "along a leading model's first dimension" if crowded else "from the commonest"
        caption = "The EEG's matrix is the mean over subjects. Each matrix is ranked on its own."
        caption += f" Words run {order}"
        classes = len(set(reading.word_classes(result))) > 1
        caption += " in each class, and white lines part the classes." if classes else "."
        cut = f" Only the {MOST_WORDS:,} commonest words are drawn."
        cut *= result.sizes["word"] > MOST_WORDS
        caption += cut + _few(result, 5)
        yield plate(figures.similarity_matrices, result, "Similarity matrices.", caption)
        caption = """Classical multidimensional scaling of the ranked similarities, for the EEG and
            a leading model. Two dimensions show only a part of the structure, and test nothing."""
        yield plate(figures.word_map, result, "Map of the words.", caption + cut)


def _whole(result: xr.Dataset) -> Iterator[Plate]:
    caption = "Each dot is a subject."
    if "noise_ceiling" in result:
        caption += " The grey band spans the lower and upper bounds of the noise ceiling."
    yield plate(figures.scores, result, "Scores.", caption)
    if result.sizes["model"] > 3:
        caption = f"Dots mark differences with p < {reading.alpha(result):g}, corrected by FDR."
        yield plate(figures.model_pairs, result, "Pairs of models.", caption)


def _courses(result: xr.Dataset) -> Iterator[Plate]:
    spatial, several = "channel" in result.dims, reading.subject_count(result) > 1
    over = joined(["subjects"] * several + ["channels"] * spatial)
    banded = "score_interval" in result and several and not spatial
    bands = f", with their {reading.coverage(result)}" if banded else ""
    caption = f"Lines are means over {over}{bands}." if over else ""
    bars = _marks(result, "Bars mark any channel with" if spatial else "Bars mark")
    yield plate(figures.time_course, result, "Time course.", caption + bars + _few(result))
    if result.sizes["model"] > MOST_PANELS:
        yield plate(figures.model_time_map, result, "All models.", _marks(result, "Outlines mark"))
    if "semipartial" in result and not spatial and reading.peaks(result)["found"].sum() > 1:
        draw = partial(figures.time_course, result, semipartial=True)
        caption = "The other models are removed from each. Bars mark the test across subjects."
        yield Plate("semipartial_time_course", draw, "Semipartial time course.", caption)
    if reading.peaks(result)["found"].any():
        caption = "The first significant sample depends on power, and is no estimate of onset."
        yield plate(figures.peak_times, result, "Peak latency.", caption)


def _maps(result: xr.Dataset, what: str) -> Iterator[Plate]:
    if result.sizes["channel"] > 1 and {"model", "contrast"} & set(result.dims):
        title = f"{'Differences' if 'contrast' in result.dims else what} by channel and time."
        caption = "Channels run from front to back." if reading.on_scalp(result).any() else ""
        caption += _marks(result, "Outlines mark") + _few(result)
        yield plate(figures.channel_time_map, result, title, caption)
    if reading.on_scalp(result).any():
        caption = "The nose is at the top." + _marks(result, "White dots are channels with")
        yield plate(figures.topographies, result, f"{what} over the scalp.", caption + _few(result))


def _priming(result: xr.Dataset) -> Iterator[Plate]:
    few = _few(result)
    yield from _maps(result, "Correlations")
    caption = "Each model is shown in the channel of its strongest point." + few
    yield plate(figures.correlation_waveform, result, "Correlation over time.", caption)
    caption = """Each dot is a pair, at the model's strongest point. That point is picked from
        many, so r overstates the effect. The line is a least-squares fit."""
    yield plate(figures.item_scatter, result, "Effect against similarity.", caption + few)
    if result.sizes["model"] > 1:
        caption = _marks(result, "Shading marks where a model beats every other with")
        yield plate(figures.model_comparison, result, "Comparison of models.", caption + few)
    if "channel_difference" in result and result.sizes["channel"] > 1:
        caption = "Red favours the first model." + _marks(result, "Outlines mark")
        caption += _few(result.sel(model=result["other_model"].values), 4)
        yield plate(figures.channel_comparison, result, "Comparison by channel.", caption)
    yield plate(figures.pair_similarities, result, "Similarities of the pairs.", few)


def _erp(result: xr.Dataset) -> Iterator[Plate]:
    caption = "Grand averages, with positive upward." + _marks(result, "Bars mark differences with")
    yield plate(figures.erps, result, "ERPs.", caption + _few(result))
    if result.sizes["channel"] > 1:
        caption = """Boundaries lie where the topography changes fastest around a peak of power.
            They are drawn for the peaks after word onset that reach half the highest one."""
        yield plate(figures.field_power, result, "Field power and components.", caption)
    yield from _maps(result, "Voltages")


def _behavior(result: xr.Dataset) -> Iterator[Plate]:
    yield plate(figures.behavior, result, "Behaviour.", "Lines join the means of one subject.")
