"""What a finding says besides its claim: how far it reaches, and what else it holds against."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.presentation import used
from clusterrsa.report import naming, planes, reading, sweeps, views
from clusterrsa.report.findings import phrases
from clusterrsa.wording import counted, joined, ms, names, number

_CONTROLS = {"frequency": "corpus frequency"}


def extent(result: xr.Dataset, peak: pd.Series) -> str:
    """When and in how many channels a model is significant, after a space. Empty for one score."""
    if planes.is_plane(result):
        return f" {planes.extent(result, peak.name)}"
    clear, parts = reading.significant(result).loc[peak.name], []
    passed = reading.passes_tests(result).loc[peak.name]
    by_counts = passed & ~reading.clear_of_counts(result).loc[peak.name]
    if "time" in clear.dims:
        times = clear["time"].values
        course = np.asarray(clear.values.reshape(-1, len(times)).any(0))
        parts.append(phrases.when(course, times, peak["time"]))
        if (passed & ~by_counts & ~clear).any() and "countable" not in result:
            parts[-1] += " (far weaker stretches could be chance, or neighbouring words)"
    channels = clear.sizes.get("channel", 1)
    if channels > 1:
        count = clear.values.reshape(channels, -1).any(1).sum()
        parts.append(f"in {count} of {channels} {naming.channel_noun(result)}s")
    if not parts:
        return ""
    doubted = int(by_counts.sum())
    if doubted:
        parts[-1] += f" (trial counts could explain {counted(doubted, 'further point')})"
    return f" {', '.join(parts)}"


def further(result: xr.Dataset, peak: pd.Series) -> Iterator[str]:
    """The sentences that follow the claim of a model that has passed."""
    if "unsupported" in result and result["unsupported"].loc[peak.name]:
        yield "The model itself is no finding in the condition in which it does better."
    if planes.is_plane(result) and reading.presentation(result).estimate == "score_mean":
        yield planes.returning(result, peak.name)
    yield from _weights(result, peak)
    yield from _rise(result, peak)
    if reading.count_chance(result) is not None:
        yield f"Unequal trial counts alone give {count_level(result, peak)}."
    if "controlled_score" in result:
        yield _beyond_controls(result, str(peak.name))
    is_timed = "time" in peak or naming.window(result)
    if is_timed and peak.name in sweeps.bidirectional(result):
        yield "This model also sees later words, so its timing is no sign of prediction."


def count_level(result: xr.Dataset, peak: pd.Series) -> str:
    """The score that unequal trial counts alone give at a peak."""
    chance = reading.count_chance(result)
    assert chance is not None
    return number(float(reading.at_peak(chance, peak)), naming.decimals(result))


def _weights(result: xr.Dataset, peak: pd.Series) -> Iterator[str]:
    """What a fitted mixture consists of at its peak. Its own weight is blank."""
    if "mixture_weight" not in result or peak.name != used(result)["mixture"]:
        return
    place = {dim: peak[dim] for dim in reading.axes_of(result)}
    weights = result["mixture_weight"].sel(place).to_series().sort_values(ascending=False)
    shares = [f"{share:.0%} {names([model])}" for model, share in weights[weights >= 0.005].items()]
    if shares:
        yield f"Fitted to all subjects and words, it is {joined(shares)}."


def _rise(result: xr.Dataset, peak: pd.Series) -> Iterator[str]:
    """The only onset that has an interval. It must belong to the peak that the sentence names."""
    if "time" not in peak or "rise_time_interval" not in result:
        return
    if result.sizes.get("channel", 1) > 1:
        return
    own = result[["peak_time", "rise_time", "rise_time_interval"]].sel(model=peak.name)
    low, high = own["rise_time_interval"].values
    if np.isclose(own["peak_time"].item(), peak["time"]) and low <= high:
        interval = f"{reading.coverage(result)} [{ms(low)}, {ms(high)}]"
        yield f"It reaches half that at {ms(own['rise_time'].item())} ms, {interval}."


def _controls(result: xr.Dataset) -> str:
    properties = [_CONTROLS.get(name, name) for name in used(result)["controls"]]
    return f"the words' {joined(properties)}"


def _beyond_controls(result: xr.Dataset, model: str) -> str:
    beyond = views.controlled(result)
    peak, controls = reading.peaks(beyond).loc[model], _controls(result)
    if np.isnan(peak["value"]):
        return f"Nothing of the model is left beyond {controls}."
    size = phrases.size_at(beyond, peak)
    if peak["found"]:
        return f"It holds beyond {controls}{extent(beyond, peak)} ({size})."
    if reading.weak_tests(beyond):
        return f"Whether it holds beyond {controls} is untestable here."
    if reading.axes_of(result):
        return f"It is not shown to hold beyond {controls}."
    return f"It is not shown to hold beyond {controls} ({size})."


def many_beyond_controls(result: xr.Dataset, models: list[str]) -> Iterator[str]:
    """Which of several models that passed also do so beyond the controls."""
    if "controlled_score" not in result:
        return
    found = reading.peaks(views.controlled(result))["found"]
    holding = [model for model in models if found[model]]
    if not holding:
        yield f"That is not shown to hold beyond {_controls(result)}."
    elif len(holding) == len(models):
        yield f"That holds beyond {_controls(result)}."
    else:
        yield f"Beyond {_controls(result)}, it holds for {names(holding)}."
