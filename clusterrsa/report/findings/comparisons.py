"""Whether one model is better than the others."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.presentation import used
from clusterrsa.kernels import group
from clusterrsa.labelled.sweeps import sweep_names
from clusterrsa.report import naming, reading, sweeps
from clusterrsa.report.findings import phrases
from clusterrsa.report.findings.models import is_uncorrected, statuses
from clusterrsa.report.findings.phrases import Finding
from clusterrsa.wording import bounds, counted, joined, names, number, p_is


def best_of_sweeps(result: xr.Dataset) -> Iterator[Finding]:
    """Each sweep's best layer or context, if any of its models passed the tests."""
    if "sweep" not in result.dims:
        return
    ranking, status = reading.peaks(result), statuses(result)
    families = np.array(sweep_names(list(ranking.index)))
    decimals, symbol = naming.decimals(result), reading.presentation(result).symbol
    for row in reading.table(result, "sweep").to_dict("records"):
        members = ranking[families == row["name"]]
        if not members["found"].any():
            continue
        size = f"{symbol} = {number(row['score'], decimals)}"
        if reading.axes_of(result):
            size += f" on average over {joined(reading.axes_of(result)).replace('_', ' ')}"
        interval = f"{reading.coverage(result)} {bounds([row['lower'], row['upper']], decimals)}"
        text = (
            f"Of {_members(result, row['name'], members.index)}, {names([row['best']])} scores "
            f"highest: {size}, {interval} allowing for the choice."
        )
        unbeaten = {*row["candidates"].split(", "), *_unbeaten(result, row["best"], members)}
        rivals = [label for label in members.index.drop(row["best"]) if label in unbeaten]
        if rivals:
            yield Finding("open", f"{text} {names(rivals, last='or')} could be the best too.")
        elif status[row["best"]] == "found" and reading.word_tests_of_difference(result):
            yield Finding("found", f"{text} It is ahead of the rest across subjects and words.")
        else:
            yield Finding("open", f"{text} It is ahead of the rest across subjects.")


def _members(result: xr.Dataset, sweep: str, labels: pd.Index) -> str:
    """What a sweep consists of, such as "the 7 layers of “gpt2” and their mean"."""
    facts = sweeps.model_facts(result)
    layers = {facts[label].get("layer") for label in labels}
    if len(layers) == 1 and len({facts[label].get("context") for label in labels}) > 1:
        return f"the {len(labels)} contexts of {names([sweep])}"
    if len(layers) < len(labels):
        return f"the {len(labels)} versions of {names([sweep])}"
    if "mean" in layers:
        return f"the {counted(len(labels) - 1, 'layer')} of {names([sweep])} and the mean of all"
    return f"the {len(labels)} layers of {names([sweep])}"


def _unbeaten(result: xr.Dataset, best: str, members: pd.DataFrame) -> pd.Index:
    """The members that a model is not ahead of, at its peak, in all tests of a difference."""
    rest, peak = members.index.drop(best), members.loc[best]
    if "p_difference" not in result:
        return rest[:0]
    others = {"other_model": list(rest)}
    ahead = reading.at_peak(result["difference"].sel(others), peak) > 0
    return rest[~(ahead & (_worst_p(result, peak, others) < reading.alpha(result)))]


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
    decimals = naming.decimals(result)
    text = f"by {number(leads.min(), decimals)}"
    if len(beaten) > 1:
        text += " or more"
    ends = _lead_interval(result, peak, beaten[leads.argmin()])
    text += f", {reading.coverage(result)} {bounds(ends, decimals)}"
    worst = p_is(_worst_p(result, peak, {"other_model": list(beaten)}).max()).replace("=", "≤")
    return f"{text}; {worst} across subjects and across words"


def _lead_interval(result: xr.Dataset, peak: pd.Series, other: str) -> np.ndarray:
    """The stored interval or, since maps have none for each pair, the t interval at the peak."""
    if "difference_interval" in result:
        return reading.at_peak(result["difference_interval"].sel(other_model=other), peak)
    scores = result[reading.presentation(result).subjects]
    leads = reading.at_peak(scores, peak) - reading.at_peak(scores, peak.rename(other))
    level = reading.alpha(result) / used(result).get("bands", 1)
    return group.t_interval(leads[:, None], level)[:, 0]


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
    p_values = result["p_difference"]
    if "time" not in result.dims:
        strength, p_values = (own.expand_dims("time", -1) for own in (strength, p_values))
    best = reading.listed(result, "best", strength)
    sound = not is_uncorrected(result) and used(result).get("comparison_null") != "shuffle"
    for model in result["model"].values[best.any("time").values]:
        own = best.sel(model=model)
        rivals = strength.sel(model=result["other_model"].values).drop_sel(model=model)
        leads = (strength.sel(model=model) - rivals.max("model")).where(own)
        peak_time, lead = leads.idxmax().item(), leads.max().item()
        when = phrases.when(own.values, own["time"].values, peak_time)
        p = p_values.sel(model=model, time=peak_time).max().item()
        correction = phrases.CORRECTIONS[reading.correction(result)]
        text = (
            f"{names([model])} beats every other compared model {when}: by up to "
            f"{number(lead)} in |r|, averaged over channels; {p_is(p)} across pairs, {correction}."
        )
        yield Finding("found" if sound and status[model] == "found" else "open", text)
    if not best.any():
        yield Finding("absent", "Averaged over channels, no model ever beats all others.")
