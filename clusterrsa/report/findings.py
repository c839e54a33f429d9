"""What a result shows, in plain sentences that claim no more than was tested."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.report import reading
from clusterrsa.report.limits import clear_of_counts, count_chance, limits, testable, unadjusted
from clusterrsa.report.wording import bounds, counted, joined, ms, names, number, p_is, span

_MOST_TOLD = 3
_CLAIMS = {
    "rsa": "Responses to words resemble {}",
    "trial_rsa": "Single trials resemble {}",
    "encoding": "{} predicts the EEG of held-out words",
    "priming": "The EEG correlates with {}",
    "erp": "The difference {} is significant",
}
_TESTS = {"p_group": "across subjects", "p_words": "with word labels permuted"}


class Finding(NamedTuple):
    """A sentence. It is "open" if it passed only some tests, or none could be made."""

    status: Literal["found", "open", "absent", "limit"]
    text: str


def findings(result: xr.Dataset) -> list[Finding]:
    """The result's findings, the strongest first, and then the limits of its tests.

    Examples
    --------
    >>> findings(open_results("out")["main"].to_dataset())[0].text  # doctest: +SKIP
    'Responses to words resemble “glove”: ρ = 0.086, 95% CI [0.070, 0.100]; p < 0.001 across ...'
    """
    if reading.kind(result) == "behavior":
        told = list(_behavior(result))
    elif reading.kind(result) == "erp":
        told = [*(_models(result) if "contrast" in result.dims else ()), *_components(result)]
    else:
        told = list(_models(result))
        told += _comparison(result, {finding.status for finding in told})
    return told + [Finding("limit", text) for text in limits(result)]


def _models(result: xr.Dataset) -> Iterator[Finding]:
    ranking = reading.peaks(result)
    undefined, ranking = ranking.index[ranking["value"].isna()], ranking.dropna(subset="value")
    tell: Callable = _over_time if "time" in ranking else _whole
    told = {name: tell(result, peak) for name, peak in ranking.iterrows()}
    rest = {"found": "There is also evidence for", "open": "The case is also open for"}
    for status in ("found", "open", "absent"):
        own = [name for name, finding in told.items() if finding.status == status]
        if status == "absent" and len(own) > (1 if "time" in ranking else 2):
            yield Finding("absent", f"There is no evidence for {names(own, last='or')}.")
            continue
        yield from (told[name] for name in own[:_MOST_TOLD])
        if len(own) > _MOST_TOLD:
            yield Finding(told[own[0]].status, f"{rest[status]} {names(own[_MOST_TOLD:])}.")
    if len(undefined):
        yield Finding("open", f"There is no score for {names(undefined)}.")


def _claim(result: xr.Dataset, name: object) -> str:
    held = reading.settings(result).get("covariates")
    claim = _CLAIMS[reading.kind(result)].format(names([name]))
    return claim + (f" beyond {names(held)}" if held else "")


def _value(result: xr.Dataset, peak: pd.Series) -> str:
    value = number(peak["value"], reading.decimals(result))
    if reading.kind(result) == "erp":
        return f"{value} µV"
    return f"{'adjusted ' * ('adjusted_score' in result)}{reading.statistic(result)[1]} = {value}"


def _whole(result: xr.Dataset, peak: pd.Series) -> Finding:
    """One score for the whole waveform."""
    own, name, value = result.sel(model=peak.name), names([peak.name]), _value(result, peak)
    interval = own.get(f"{reading.tested(result)}_interval")
    if interval is not None and reading.subject_count(result) > 1:
        value += f", {reading.coverage(result)} {bounds(interval.values, reading.decimals(result))}"
    ran = [test for test in _TESTS if test in own and (test != "p_group" or testable(result))]
    passed = [test for test in ran if own[test] < reading.alpha(result)]
    tests = " and ".join(f"{p_is(own[test].item())} {_TESTS[test]}" for test in ran)
    evidence = "; ".join(filter(None, [value, tests]))
    if not ran:
        return Finding("open", f"The score of {name} is {value}.")
    if not passed:
        return Finding("absent", f"There is no evidence for {name}: {evidence}.")
    if not peak["found"]:
        return Finding("open", f"{name} passes one test, and a finding needs both: {evidence}.")
    if unadjusted(result):
        return Finding("open", f"{name} scores above zero: {evidence}.")
    return _allowing_for_counts(result, peak, f"{_claim(result, peak.name)}: {evidence}.")


def _allowing_for_counts(result: xr.Dataset, peak: pd.Series, text: str) -> Finding:
    """The tests ignore what unequal trial counts add, so a score must clear that as well."""
    if (chance := count_chance(result)) is None:
        return Finding("found", text)
    level = number(float(reading.at_peak(chance, peak)), reading.decimals(result))
    if reading.at_peak(clear_of_counts(result), peak):
        there = " there" if "time" in peak else ""
        return Finding("found", f"{text} Unequal trial counts alone give {level}{there}.")
    passes = f"{names([peak.name])} passes the tests with {_value(result, peak)}"
    return Finding("open", f"{passes}, but unequal trial counts alone give {level}.")


def _over_time(result: xr.Dataset, peak: pd.Series) -> Finding:
    name = names([peak.name])
    place = f"{ms(peak['time'])} ms" + (f" in {peak['channel']}" if "channel" in peak else "")
    strongest = f"is strongest at {place}, with {_value(result, peak)}"
    if not testable(result):
        if "p_words" in result:
            p = float(reading.at_peak(result["p_words"], peak))
            strongest += f" ({p_is(p)} {_TESTS['p_words']})"
        return Finding("open", f"{name} {strongest}.")
    if not peak["found"]:
        what = f"the difference {name}" if reading.kind(result) == "erp" else name
        return Finding("absent", f"There is no evidence for {what} at any time.")
    passed = reading.significant(result).loc[peak.name]
    if reading.correction(result) == "none":
        share = f"{passed.mean().item():.1%} of all points"
        return Finding("open", f"{name} passes the uncorrected test at {share}. It {strongest}.")
    if "p_subjects" in result:
        p = float(reading.at_peak(result["p_subjects"], peak))
        holds = "holds" if p < reading.alpha(result) else "is not significant"
        strongest += f"; there it {holds} across subjects ({p_is(p)})"
    clear = passed & clear_of_counts(result).loc[peak.name]
    extent = _stretches(clear.any("channel") if "channel" in peak else clear, peak["time"])
    if result.sizes.get("channel", 1) > 1:
        extent += f", in {clear.any('time').sum().item()} of {result.sizes['channel']} channels"
    if doubted := (passed & ~clear).sum().item():
        extent += f" (trial counts could explain {counted(doubted, 'further point')})"
    return _allowing_for_counts(
        result, peak, f"{_claim(result, peak.name)} {extent}. It {strongest}."
    )


def _stretches(passed: xr.DataArray, peak_time: float) -> str:
    """When a course is significant. Of many stretches, the one with the peak is named."""
    edges, times = np.diff(passed.values.astype(int), prepend=0, append=0), passed["time"].values
    ends = list(zip(times[edges[:-1] > 0], times[edges[1:] < 0], strict=True))
    named = ends if len(ends) <= 3 else [(a, b) for a, b in ends if a <= peak_time <= b]
    phrases = [f"{'at' if a == b else 'from'} {span(a, b)}" for a, b in named]
    if len(named) < len(ends):
        phrases.append(f"in {len(ends) - 1} other stretches within {span(ends[0][0], ends[-1][1])}")
    return joined(phrases)


def _comparison(result: xr.Dataset, statuses: set[str]) -> list[Finding]:
    """Whether the best model beats the others. It means little unless that model is a finding."""
    ranking = reading.peaks(result)
    if "p_difference" not in result or not ranking["found"].any():
        return []
    if reading.kind(result) == "priming":
        return list(_priming_comparison(result))
    return list(_lead(result, ranking)) if "found" in statuses and ranking["found"].iloc[0] else []


def _lead(result: xr.Dataset, ranking: pd.DataFrame) -> Iterator[Finding]:
    peak, level = ranking.iloc[0], reading.alpha(result)
    others = ranking.dropna(subset="value").index[1:]
    own = result.sel(other_model=list(others))
    p = reading.at_peak(own["p_difference"], peak)
    lead = reading.at_peak(own["difference"], peak)
    passed = (p < level) & (lead > 0)
    doubted = passed & (_lead_by_counts(result, peak, list(others)) > lead / 2)
    firm = ahead = passed & ~doubted
    if "p_two_factor_difference" in own:
        firm = ahead & (reading.at_peak(own["p_two_factor_difference"], peak) < level)
    best = ("At its peak, " if "time" in ranking else "") + names([peak.name])
    if firm.any():
        highest = p_is(p[firm].max()).replace("=", "≤" if firm.sum() > 1 else "=")
        yield Finding("found", f"{best} scores higher than {names(others[firm])} ({highest}).")
    if len(narrowly := others[ahead & ~firm]):
        text = (
            f"{best} is ahead of {names(narrowly)} across subjects, but not reliably for new words."
        )
        yield Finding("open", text)
    if doubted.any():
        text = f"{best} is ahead of {names(others[doubted])}, but trial counts give much of that."
        yield Finding("open", text)
    if not passed.all():
        level_with = names(others[~passed], last="or")
        yield Finding("absent", f"{best} is not reliably ahead of {level_with}.")


def _lead_by_counts(result: xr.Dataset, peak: pd.Series, others: list[str]) -> np.ndarray:
    if (chance := count_chance(result)) is None:
        return np.zeros(len(others))
    theirs = chance.sel(model=others).rename(model="other_model")
    return reading.at_peak(chance, peak) - reading.at_peak(theirs, peak)


def _priming_comparison(result: xr.Dataset) -> Iterator[Finding]:
    best = reading.listed(result, "best", result["mean_abs_score"])
    doubtful = reading.correction(result) == "none"
    doubtful |= reading.settings(result).get("comparison_null") == "shuffle"
    for model in result["model"].values[best.any("time").values]:
        own = best.sel(model=model)
        peak = result["mean_abs_score"].sel(model=model).where(own).idxmax().item()
        text = f"{names([model])} beats every other compared model {_stretches(own, peak)}."
        yield Finding("open" if doubtful else "found", text)
    if not best.any():
        yield Finding("absent", "Averaged over channels, no model beats all others at any time.")


def _components(result: xr.Dataset) -> Iterator[Finding]:
    if times := [ms(time) for time in reading.main_components(result)["peak_time"]]:
        yield Finding("limit", f"Global field power has its main peaks at {joined(times, 20)} ms.")


def _behavior(result: xr.Dataset) -> Iterator[Finding]:
    conditions = result["condition"].values
    for name, (title, unit, scale) in reading.MEASURES.items():
        if name not in result:
            continue
        means = [
            f"{scale * mean:.1f}%" if unit == "%" else f"{scale * mean:.0f} {unit}"
            for mean in result[f"{name}_mean"].values
        ]
        levels = [f"{mean} for {names([c])}" for mean, c in zip(means, conditions, strict=True)]
        text = f"{title} is {joined(levels) if len(means) > 1 else means[0]}"
        p = result[f"p_{name}"].values[np.triu_indices(len(conditions), 1)]
        differing = int((p < reading.alpha(result)).sum())
        if np.isnan(p).all():
            yield Finding("open", f"{text}.")
            continue
        if len(p) == 1:
            t, freedom = (result[f"{name}_{part}"].values[0, 1] for part in ("t", "df"))
            text += f": t({freedom}) = {number(t, 2)}, {p_is(p[0])}."
        else:
            text += f". Of {counted(len(p), 'pair')} of conditions, {differing} differ."
        yield Finding("found" if differing else "absent", text)
