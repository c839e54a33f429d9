"""Whether one model is better than the others."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.presentation import used
from clusterrsa.labelled.sweeps import sweep_names
from clusterrsa.report import reading
from clusterrsa.report.findings import phrases
from clusterrsa.report.findings.models import is_uncorrected, statuses
from clusterrsa.report.findings.phrases import Finding
from clusterrsa.wording import bounds, joined, names, number, p_is


def best_of_sweeps(result: xr.Dataset) -> Iterator[Finding]:
    """Each sweep's best layer or context, if any of its models passed the tests."""
    if "sweep" not in result.dims:
        return
    ranking, status = reading.peaks(result), statuses(result)
    families = np.array(sweep_names(list(ranking.index)))
    decimals, symbol = reading.decimals(result), reading.presentation(result).symbol
    for row in reading.table(result, "sweep").to_dict("records"):
        members = ranking[families == row["name"]]
        if not members["found"].any():
            continue
        size = f"{symbol} = {number(row['score'], decimals)}"
        if reading.axes_of(result):
            size += f" on average over {joined(reading.axes_of(result)).replace('_', ' ')}"
        interval = f"{reading.coverage(result)} {bounds([row['lower'], row['upper']], decimals)}"
        text = (
            f"Of the {len(members)} in {names([row['name']])}, {names([row['best']])} scores "
            f"highest: {size}, {interval} allowing for the choice."
        )
        rivals = [label for label in row["candidates"].split(", ") if label != row["best"]]
        if rivals:
            yield Finding("open", f"{text} {names(rivals, last='or')} could be the best too.")
        elif status[row["best"]] == "found" and _beats_all(result, row["best"], members):
            yield Finding("found", f"{text} It is ahead of the rest across subjects and words.")
        else:
            yield Finding("open", f"{text} It is ahead of the rest across subjects alone.")


def _beats_all(result: xr.Dataset, best: str, members: pd.DataFrame) -> bool:
    """Whether a model is ahead of every other member, at its peak, in all tests of a difference."""
    if not reading.word_tests_of_difference(result):
        return False
    others = {"other_model": list(members.index.drop(best))}
    peak = members.loc[best]
    ahead = reading.at_peak(result["difference"].sel(others), peak) > 0
    return bool((ahead & (_worst_p(result, peak, others) < reading.alpha(result))).all())


def _worst_p(result: xr.Dataset, peak: pd.Series, others: dict[str, list]) -> np.ndarray:
    tests = ["p_difference", *reading.word_tests_of_difference(result)]
    return np.max([reading.at_peak(result[test].sel(others), peak) for test in tests], 0)


def comparisons(result: xr.Dataset) -> Iterator[Finding]:
    """Whether the best model beats the others. It means little unless that model is a finding."""
    ranking = reading.peaks(result).dropna(subset="value")
    if "p_difference" not in result or not ranking["found"].any():
        return
    if "best" in result.dims:
        yield from _best_over_time(result)
        return
    others = ranking.index[1:]
    families = sweep_names(list(ranking.index))
    if "sweep" in result.dims and families[0]:
        others = others[np.array(families[1:]) != families[0]]
    if len(others) and statuses(result)[ranking.index[0]] == "found":
        yield from _lead(result, ranking.iloc[0], others)


def _lead(result: xr.Dataset, peak: pd.Series, others: pd.Index) -> Iterator[Finding]:
    """The best model against each other one, at its peak."""
    against, level = {"other_model": list(others)}, reading.alpha(result)
    lead = reading.at_peak(result["difference"].sel(against), peak)
    passed = (reading.at_peak(result["p_difference"].sel(against), peak) < level) & (lead > 0)
    doubted = passed & (_lead_by_counts(result, peak, list(others)) > lead / 2)
    ahead = passed & ~doubted
    over_words = bool(reading.word_tests_of_difference(result))
    firm = ahead & (_worst_p(result, peak, against) < level) & over_words
    best = names([peak.name])
    if reading.axes_of(result):
        best = f"At its peak, {best}"
    if firm.any():
        margin = _margin(result, peak, others[firm], lead[firm])
        yield Finding("found", f"{best} scores higher than {names(others[firm])}: {margin}.")
    if (ahead & ~firm).any():
        but = "not reliably for new words" if over_words else "this was not tested for new words"
        narrowly = names(others[ahead & ~firm])
        yield Finding("open", f"{best} is ahead of {narrowly} across subjects, but {but}.")
    if doubted.any():
        text = f"{best} is ahead of {names(others[doubted])}, but trial counts give much of that."
        yield Finding("open", text)
    if passed.all():
        return
    level_with = names(others[~passed], last="or")
    if result["p_difference"].attrs.get("testable", True):
        yield Finding("absent", f"{best} is not reliably ahead of {level_with}.")
    else:
        yield Finding("open", f"{best} is untestable against {level_with}, with so few subjects.")


def _margin(result: xr.Dataset, peak: pd.Series, beaten: pd.Index, leads: np.ndarray) -> str:
    """The smallest of the leads with its interval, and the largest p of any test."""
    decimals = reading.decimals(result)
    text = f"by {number(leads.min(), decimals)}"
    if len(beaten) > 1:
        text += " or more"
    if "difference_interval" in result:
        closest = result["difference_interval"].sel(other_model=beaten[leads.argmin()])
        text += f", {reading.coverage(result)} {bounds(reading.at_peak(closest, peak), decimals)}"
    worst = p_is(_worst_p(result, peak, {"other_model": list(beaten)}).max()).replace("=", "≤")
    return f"{text}; {worst} across subjects and across words"


def _lead_by_counts(result: xr.Dataset, peak: pd.Series, others: list[str]) -> np.ndarray:
    """The part of the best model's lead that unequal trial counts give."""
    chance = reading.count_chance(result)
    if chance is None:
        return np.zeros(len(others))
    theirs = chance.sel(model=others).rename(model="other_model")
    return reading.at_peak(chance, peak) - reading.at_peak(theirs, peak)


def _best_over_time(result: xr.Dataset) -> Iterator[Finding]:
    """From the table of intervals in which one model's mean absolute score beats all others'."""
    strength, status = result["mean_abs_score"], statuses(result)
    best = reading.listed(result, "best", strength)
    sound = not is_uncorrected(result) and used(result).get("comparison_null") != "shuffle"
    for model in result["model"].values[best.any("time").values]:
        own = best.sel(model=model)
        peak_time = strength.sel(model=model).where(own).idxmax().item()
        when = phrases.when(own.values, own["time"].values, peak_time)
        p = result["p_difference"].sel(model=model, time=peak_time).max().item()
        correction = phrases.CORRECTIONS[reading.correction(result)]
        text = (
            f"{names([model])} beats every other compared model {when} ({p_is(p)} across pairs "
            f"against the closest, {correction})."
        )
        yield Finding("found" if sound and status[model] == "found" else "open", text)
    if not best.any():
        yield Finding("absent", "Averaged over channels, no model beats all others at any time.")
