"""The tables of the page, with their numbers as a paper prints them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from clusterrsa.report import reading
from clusterrsa.report.limits import testable
from clusterrsa.report.wording import MISSING, bounds, ms, number, p_value

Row = dict[str, str]


class Table(NamedTuple):
    """Rows of text. `source` is what `clusterrsa query` takes to print the table in full."""

    title: str
    rows: list[Row]
    note: str = ""
    source: str = ""


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "model": ("Model", str),
    "other_model": ("Ahead of", str),
    "contrast": ("Difference", str),
    "channel": ("Channel", str),
    "start": ("From (ms)", ms),
    "stop": ("To (ms)", ms),
    "peak_time": ("Peak at (ms)", ms),
    "peak_channel": ("Peak in", str),
    "peak": ("Peak value", number),
    "size": ("Points", "{:,}".format),
    "gfp": ("Field power (µV)", lambda value: number(value, 2)),
    "p": ("p", p_value),
}
_STORED = {
    "component": "Main components",
    "cluster": "Significant clusters",
    "words_cluster": "Significant clusters with word labels permuted",
    "subjects_cluster": "Significant clusters across subjects",
    "interval": "Significant intervals",
    "best": "Intervals in which one model beats all others",
}


def rankings(result: xr.Dataset) -> list[Table]:
    """The models from best to worst, and the tests between them."""
    if "model" not in result.dims:
        return []
    ranking, decimals, note = reading.peaks(result), reading.decimals(result), ""
    rows = [_ranking_row(result, peak, decimals) for _, peak in ranking.iterrows()]
    if "time" in ranking:
        note = "Such a point is picked from many, so its value overstates the effect."
    elif "noise_ceiling" in result:
        note = f"The noise ceiling is {bounds(result['noise_ceiling'].values, decimals)}."
    title = "Models at their strongest points" if "time" in ranking else "Models, best first"
    return _filled([Table(title, rows, note), _pairs(result, ranking)])


def details(result: xr.Dataset) -> list[Table]:
    """A result's other tables."""
    if reading.kind(result) == "behavior":
        return _filled(_behavior(result))
    stored = [_stored(result, name, title) for name, title in _STORED.items()]
    return _filled([*stored, *([_further(result)] if reading.is_single_score(result) else [])])


def across_analyses(results: Mapping[str, xr.Dataset]) -> Table:
    """Each model's score in each analysis of whole waveforms."""
    rows, decimals = [], max(map(reading.decimals, results.values()))
    for name, result in results.items():
        tested = reading.tested(result)
        headings = {f"{tested}_mean": "Score", f"{tested}_interval": reading.coverage(result)}
        rows += [
            {"Analysis": name, "Words": str(result.sizes.get("word", MISSING)), "Model": model}
            | _cells(result.sel(model=model), headings | _test_names(result), decimals)
            for model in reading.peaks(result).index
        ]
    return Table("Scores in each analysis", rows)


def _stored(result: xr.Dataset, name: str, title: str) -> Table:
    is_components = name == "component" and name in result.dims
    table = reading.main_components(result) if is_components else reading.table(result, name)
    if not len(table):
        return Table(title, [])
    table = table[table["p"] < reading.alpha(result)] if "p" in table else table
    peak = "Peak (µV)" if reading.kind(result) == "erp" else "Peak value"
    formats = _COLUMNS | {"peak": (peak, partial(number, decimals=reading.decimals(result)))}
    shown = {heading: table[c].map(write) for c, (heading, write) in formats.items() if c in table}
    return Table(title, pd.DataFrame(shown).to_dict("records"), source=name)


def _filled(tables: Iterable[Table]) -> list[Table]:
    return [table for table in tables if table.rows]


def _cells(point: xr.Dataset, headings: Mapping[str, str], decimals: int) -> Row:
    """Those of the variables that the result has, each in the format of its sort."""

    def cell(name: str) -> str:
        values = point.variables[name].values
        if values.ndim:
            return bounds(values, decimals)
        return p_value(float(values)) if name.startswith("p_") else number(float(values), decimals)

    single = point.sizes.get("subject") == 1
    usable = [n for n in headings if n in point and not (single and n.endswith("_interval"))]
    return {headings[name]: cell(name) for name in usable}


def _test_names(result: xr.Dataset) -> dict[str, str]:
    if reading.kind(result) == "priming":
        return {"p_group": "p, pairs shuffled", "p_subjects": "p, subjects"}
    return ({"p_group": "p, subjects"} if testable(result) else {}) | {"p_words": "p, words"}


def _ranking_row(result: xr.Dataset, peak: pd.Series, decimals: int) -> Row:
    place = {dim: peak[dim] for dim in ("channel", "time") if dim in peak}
    point, interval = result.sel(model=peak.name, **place), reading.coverage(result)
    adjusted = "Adjusted " if "adjusted_score" in result else ""
    row = {"Model": str(peak.name)}
    row |= {"Channel": str(peak["channel"])} if "channel" in place else {}
    row |= {"Time (ms)": ms(peak["time"])} if place else {}
    row[adjusted + reading.statistic(result)[1]] = number(peak["value"], decimals)
    headings = {f"{reading.tested(result)}_interval": f"{interval}, subjects"}
    headings["two_factor_interval"] = f"{interval}, subjects and words"
    row |= _cells(point, headings | _test_names(result), decimals)
    if "score_chance" in point:
        row["Chance level"] = number(point["score_chance"].mean().item(), decimals)
    if "peak_time_interval" in point and "channel" not in place:
        row[f"Peak time, {interval} (ms)"] = bounds(1000 * point["peak_time_interval"].values, 0)
    return row


def _pairs(result: xr.Dataset, ranking: pd.DataFrame) -> Table:
    title = "Tests between models"
    if reading.kind(result) == "priming":
        return _stored(result, "better", "Intervals in which one model beats another")
    if "p_difference" not in result or not testable(result):
        return Table(title, [])
    if "time" in result.dims:
        return Table(title, _pairs_at_peaks(result, ranking), "Two-tailed, corrected by FDR.")
    interval = reading.coverage(result)
    headings = {
        "difference": "Difference",
        "difference_interval": f"{interval}, subjects",
        "p_difference": "p, subjects",
        "p_two_factor_difference": "p, subjects and words",
        "model_correlation": "Their correlation",
        "vocabulary_correlation": "On all shared words",
    }
    needed = result[[name for name in headings if name in result]]
    decimals = reading.decimals(result)
    rows = [
        {"Model": first, "Against": second}
        | _cells(needed.sel(model=first, other_model=second), headings, decimals)
        for first, second in combinations(ranking.index, 2)
    ]
    return Table(title, rows, "Paired, two-tailed and corrected by FDR.", "p_difference")


def _pairs_at_peaks(result: xr.Dataset, ranking: pd.DataFrame) -> list[Row]:
    """Each model against those behind it, at the point where it is strongest."""
    rows, decimals = [], reading.decimals(result)
    for place, (model, peak) in enumerate(ranking.iloc[:-1].iterrows(), 1):
        behind = list(ranking.index[place:])
        own = result[["difference", "p_difference"]].sel(other_model=behind)
        differences, tests = (reading.at_peak(own[name], peak) for name in own)
        rows += [
            {"Model": str(model), "Against": other, "At its peak (ms)": ms(peak["time"])}
            | {"Difference": number(difference, decimals), "p, subjects": p_value(p)}
            for other, difference, p in zip(behind, differences, tests, strict=True)
        ]
    return rows


def _further(result: xr.Dataset) -> Table:
    adjusted, decimals = "adjusted_" * ("adjusted_score" in result), reading.decimals(result)
    headings = {"score_mean": "Unadjusted score"} if adjusted else {}
    headings |= {
        f"{adjusted}semipartial_mean": "Semipartial",
        f"{adjusted}semipartial_interval": reading.coverage(result),
        **({"p_semipartial": "p"} if testable(result) else {}),
        "grand_score": "Grand-average matrix",
        "grand_interval": f"Its {reading.coverage(result)}",
    }
    rows = []
    for model in reading.peaks(result).index:
        own, row = result.sel(model=model), {"Model": model}
        if testable(result):
            row["Sign test z"] = number(own["sign_z"].item(), 2)
        if "p_subject" in own:
            passing = (own["p_subject"] < reading.alpha(result)).sum().item()
            row["Significant subjects"] = f"{passing} of {own.sizes['subject']}"
        rows.append(row | _cells(own, headings, decimals))
    note = ""
    if "multiple_r_mean" in result:
        together, chance = (number(result[f"multiple_r_{n}"].item()) for n in ("mean", "chance"))
        note = f"All models together reach a multiple R of {together}, where chance gives {chance}."
    return Table("Further statistics", rows if len(rows[0]) > 1 else [], note)


def _behavior(result: xr.Dataset) -> Iterator[Table]:
    measures = {name: shown for name, shown in reading.MEASURES.items() if name in result}
    conditions, rows = result["condition"].values, []
    for condition in conditions:
        own, row = result.sel(condition=condition), {"Condition": condition}
        for name, (title, unit, scale) in measures.items():
            mean, spread = (number(scale * own[f"{name}_{n}"].item(), 1) for n in ("mean", "sd"))
            row[f"{title} ({unit})"] = f"{mean} ({spread})"
        rows.append(row)
    yield Table("Responses", rows, "Mean (SD) over the included subjects.")
    tests = [
        {"Measure": title, "Condition": first, "Against": second}
        | {"t": number(own[f"{name}_t"].item(), 2), "df": str(own[f"{name}_df"].item())}
        | {"p": p_value(own[f"p_{name}"].item())}
        for name, (title, _, _) in measures.items()
        for first, second in combinations(conditions, 2)
        for own in [result.sel(condition=first, other_condition=second)]
    ]
    yield Table("Tests between conditions", tests, "Paired, two-tailed and corrected by FDR.")
