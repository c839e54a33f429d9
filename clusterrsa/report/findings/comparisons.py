"""Whether one model is better than the others."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.presentation import used
from clusterrsa.report import reading
from clusterrsa.report.findings import phrases
from clusterrsa.report.findings.models import is_uncorrected, statuses
from clusterrsa.report.findings.phrases import Finding
from clusterrsa.wording import names, p_is


def comparisons(result: xr.Dataset) -> Iterator[Finding]:
    """Whether the best model beats the others. It means little unless that model is a finding."""
    ranking = reading.peaks(result).dropna(subset="value")
    if "p_difference" not in result or not ranking["found"].any():
        return
    if "best" in result.dims:
        yield from _best_over_time(result)
    elif len(ranking) > 1 and statuses(result)[ranking.index[0]] == "found":
        yield from _lead(result, ranking.iloc[0], ranking.index[1:])


def _lead(result: xr.Dataset, peak: pd.Series, others: pd.Index) -> Iterator[Finding]:
    """The best model against each other one, at its peak."""

    def against_others(name: str) -> np.ndarray:
        return reading.at_peak(result[name].sel(other_model=list(others)), peak)

    level = reading.alpha(result)
    p, lead = against_others("p_difference"), against_others("difference")
    passed = (p < level) & (lead > 0)
    doubted = passed & (_lead_by_counts(result, peak, list(others)) > lead / 2)
    ahead = passed & ~doubted
    firm = ahead
    if "p_two_factor_difference" in result:
        firm = ahead & (against_others("p_two_factor_difference") < level)
    best = names([peak.name])
    if reading.axes_of(result):
        best = f"At its peak, {best}"
    if firm.any():
        highest = p_is(p[firm].max())
        if firm.sum() > 1:
            highest = highest.replace("=", "≤")
        yield Finding("found", f"{best} scores higher than {names(others[firm])} ({highest}).")
    if (ahead & ~firm).any():
        narrowly = names(others[ahead & ~firm])
        text = f"{best} is ahead of {narrowly} across subjects, but not reliably for new words."
        yield Finding("open", text)
    if doubted.any():
        text = f"{best} is ahead of {names(others[doubted])}, but trial counts give much of that."
        yield Finding("open", text)
    if not passed.all():
        level_with = names(others[~passed], last="or")
        yield Finding("absent", f"{best} is not reliably ahead of {level_with}.")


def _lead_by_counts(result: xr.Dataset, peak: pd.Series, others: list[str]) -> np.ndarray:
    """The part of the best model's lead that unequal trial counts give."""
    chance = reading.count_chance(result)
    if chance is None:
        return np.zeros(len(others))
    theirs = chance.sel(model=others).rename(model="other_model")
    return reading.at_peak(chance, peak) - reading.at_peak(theirs, peak)


def _best_over_time(result: xr.Dataset) -> Iterator[Finding]:
    """From the table of intervals in which one model's mean absolute score beats all others'."""
    strength = result["mean_abs_score"]
    best = reading.listed(result, "best", strength)
    doubtful = is_uncorrected(result) or used(result).get("comparison_null") == "shuffle"
    for model in result["model"].values[best.any("time").values]:
        own = best.sel(model=model)
        peak_time = strength.sel(model=model).where(own).idxmax().item()
        when = phrases.when(own.values, own["time"].values, peak_time)
        p = result["p_difference"].sel(model=model, time=peak_time).max().item()
        correction = phrases.CORRECTIONS[reading.correction(result)]
        text = (
            f"{names([model])} beats every other compared model {when} ({p_is(p)} against the "
            f"closest, {correction})."
        )
        yield Finding("open" if doubtful else "found", text)
    if not best.any():
        yield Finding("absent", "Averaged over channels, no model beats all others at any time.")
