"""What an `erp` result claims, and its methods text."""

from collections.abc import Iterator

import xarray as xr

from clusterrsa.analyses import sentences
from clusterrsa.analyses.presentation import Presentation, Used, subject_count, used
from clusterrsa.wording import joined, names


def present(result: xr.Dataset) -> Presentation:
    """The presentation of an `erp` result."""
    is_voltage = result["erp"].attrs.get("units") == "µV"
    return Presentation(
        title="Event-related potentials",
        methods=list(_methods(result, used(result))),
        figures=("erps", "field_power", "channel_time_map", "topographies"),
        claim="The difference {} is significant" if "contrast" in result.dims else "",
        estimate="difference",
        subjects="subject_erp",
        topic="the difference {}",
        interval="difference_interval",
        label="Voltage" if is_voltage else "Amplitude",
        symbol="",
        testable="p_group" in result and subject_count(result) > 1,
    )


def _methods(result: xr.Dataset, own: Used) -> Iterator[str]:
    yield from sentences.pair_roles(own)
    yield from sentences.chosen_words(own)
    yield from sentences.chosen_signal(own)
    by = f" (by {names(own['by'])})" if own["by"] else ""
    yield (
        f"Trials were averaged for each subject in {names(result['condition'].values, 12)}{by}, "
        "and then over subjects."
    )
    if result.sizes["channel"] > 1:
        yield (
            "Global field power is the standard deviation over channels. Components are bounded "
            "where the topography changes fastest between the peaks of that power."
        )
    if "p_group" in result:
        yield (
            f"The difference {names(result['contrast'].values, 12)} was tested across subjects by "
            f"a two-tailed t-test, with sign flips as the permutations, at α = {own['alpha']:g}."
        )
        yield from sentences.corrected(result, own)
        if own.get("unpaired"):
            yield (
                f"No subject is on both sides of {names(own['unpaired'], 12)}, so that test was "
                "Welch's, with the subjects shuffled between the groups as well."
            )
    if "p_words" in result:
        yield (
            "A difference also had to hold for new words: the signs of the words' shares in it "
            "were flipped, with the same correction."
        )
    if own.get("remove_shared_for_words"):
        yield (
            "For that test the response that all words share was removed, by regressing the "
            f"continuous signal on the words' {joined(own['remove_shared_for_words'])} at all lags."
        )
    yield from sentences.intervals(result, "difference_interval")
