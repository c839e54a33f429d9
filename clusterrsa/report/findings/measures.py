"""Remarks on what is measured and scored by no model: responses, and ERP components."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from clusterrsa.kernels import group
from clusterrsa.report import reading, selections
from clusterrsa.report.findings.phrases import Finding, Status
from clusterrsa.wording import bounds, counted, joined, ms, names, number, p_is


def components(result: xr.Dataset) -> Iterator[Finding]:
    """When the field power peaks."""
    if "component" not in result.dims or "time" not in result.dims:
        return
    times = [ms(time) for time in selections.main_components(result)["peak_time"]]
    if times:
        yield Finding("limit", f"Global field power has its main peaks at {joined(times, 20)} ms.")


def measures(result: xr.Dataset) -> Iterator[Finding]:
    """Each measure's mean in each condition, and whether the conditions differ."""
    for name, (title, unit, scale) in reading.presentation(result).measures.items():
        conditions = result["condition"].values
        levels = [_amount(scale * mean, unit) for mean in result[f"{name}_mean"].values]
        if len(conditions) > 1:
            levels = [f"{x} for {names([c])}" for x, c in zip(levels, conditions, strict=True)]
        text = f"{title} is {joined(levels)}"
        pairs = np.triu_indices(len(conditions), 1)
        p = result[f"p_{name}"].values[pairs]
        if np.isnan(p).all():
            yield Finding("open", f"{text}.")
            continue
        p_words = result[f"p_{name}_words"].values[pairs] if f"p_{name}_words" in result else None
        by_subjects = p < reading.alpha(result)
        by_both = (
            by_subjects if p_words is None else by_subjects & (p_words < reading.alpha(result))
        )
        if len(p) == 1:
            t, freedom = result[f"{name}_t"].values[0, 1], result[f"{name}_df"].values[0, 1]
            text += f"{_difference(result, name, unit, scale)}; t({freedom}) = {number(t, 2)}, "
            text += f"{p_is(p[0])} across subjects"
            if p_words is not None:
                text += f", and {p_is(p_words[0])} across words"
        else:
            text += f". Of {counted(len(p), 'pair')} of conditions, {by_subjects.sum()} differ "
            text += "across subjects"
            if p_words is not None:
                text += f", and {by_both.sum()} of those across words too"
        yield Finding(_status(by_subjects, by_both), f"{text}.")


def _status(by_subjects: np.ndarray, by_both: np.ndarray) -> Status:
    if by_both.any():
        return "found"
    return "open" if by_subjects.any() else "absent"


def _difference(result: xr.Dataset, name: str, unit: str, scale: float) -> str:
    """The first of two conditions less the second, with the interval of the paired test."""
    first, second = scale * result[name].values[result["included"].values].T
    ends = group.t_interval((first - second)[:, None], reading.alpha(result))[:, 0]
    size = f"{number(np.nanmean(first - second), 1)} {unit.replace('%', 'percentage points')}"
    return f": a difference of {size}, {reading.coverage(result)} {bounds(ends, 1)}"


def _amount(value: float, unit: str) -> str:
    if unit == "%":
        return f"{value:.1f}%"
    return f"{value:.0f} {unit}"
