"""The tables of the page, with their numbers as a paper prints them."""

from collections.abc import Callable, Iterator, Mapping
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
    "component": "Components",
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
    ranking, note = reading.peaks(result), ""
    rows = [_ranking_row(result, peak) for _, peak in ranking.iterrows()]
    if "time" in ranking:
        note = "A strongest point is picked from many, so its value overstates the effect."
    elif "noise_ceiling" in result:
        note = f"The noise ceiling is {bounds(result['noise_ceiling'].values)}."
    title = "Models at their strongest points" if "time" in ranking else "Models, best first"
    return _filled([Table(title, rows, note), _pairs(result, list(ranking.index))])


def details(result: xr.Dataset) -> list[Table]:
    """A result's other tables."""
    if reading.kind(result) == "behavior":
        return _filled(_behavior(result))
    stored = [stored_table(result, name, title) for name, title in _STORED.items()]
    return _filled([*stored, *([_further(result)] if reading.is_single_score(result) else [])])


def across_analyses(results: Mapping[str, xr.Dataset]) -> Table:
    """Each model's score in each analysis of whole waveforms."""
    rows = []
    for name, result in results.items():
        for _, peak in reading.peaks(result).iterrows():
            own = result.sel(model=peak.name)
            rows.append(
                {"Analysis": name, "Words": str(result.sizes.get("word", MISSING))}
                | {"Model": str(peak.name), "Score": number(peak["value"])}
                | _cells(own, {f"{reading.tested(result)}_interval": reading.coverage(result)})
                | _cells(own, _test_names(result))
            )
    return Table("Scores in each analysis", rows)


def stored_table(result: xr.Dataset, name: str, title: str) -> Table:
    table = reading.table(result, name)
    table = table[table["p"] < reading.alpha(result)] if "p" in table else table
    shown = {_COLUMNS[c][0]: table[c].map(_COLUMNS[c][1]) for c in _COLUMNS if c in table}
    unit = {"Peak value": "Peak (µV)"} if reading.kind(result) == "erp" else {}
    return Table(title, pd.DataFrame(shown).rename(columns=unit).to_dict("records"), source=name)


def _filled(tables: Iterator[Table] | list[Table]) -> list[Table]:
    return [table for table in tables if table.rows]


def _cells(point: xr.Dataset, headings: Mapping[str, str]) -> Row:
    """Those of the variables that the result has, each in the format of its sort."""

    def cell(name: str) -> str:
        values = point.variables[name].values
        if values.ndim:
            return bounds(values)
        return p_value(values.item()) if name.startswith("p_") else number(values.item())

    single = point.sizes.get("subject") == 1
    usable = [n for n in headings if n in point and not (single and n.endswith("_interval"))]
    return {headings[name]: cell(name) for name in usable}


def _test_names(result: xr.Dataset) -> dict[str, str]:
    if reading.kind(result) == "priming":
        return {"p_group": "p, pairs shuffled", "p_subjects": "p, subjects"}
    return ({"p_group": "p, subjects"} if testable(result) else {}) | {"p_words": "p, words"}


def _ranking_row(result: xr.Dataset, peak: pd.Series) -> Row:
    place = {dim: peak[dim] for dim in ("channel", "time") if dim in peak}
    point, interval = result.sel(model=peak.name, **place), reading.coverage(result)
    adjusted = "Adjusted " if "adjusted_score" in result else ""
    row = {"Model": str(peak.name)}
    row |= {"Channel": str(peak["channel"])} if "channel" in place else {}
    row |= {"Time (ms)": ms(peak["time"])} if place else {}
    row[adjusted + reading.statistic(result)[1]] = number(peak["value"])
    headings = {f"{reading.tested(result)}_interval": f"{interval}, subjects"}
    headings["two_factor_interval"] = f"{interval}, subjects and words"
    row |= _cells(point, headings | _test_names(result))
    if "score_chance" in point:
        row["Chance level"] = number(point["score_chance"].mean().item())
    if "peak_time_interval" in point and "channel" not in place:
        row[f"Peak time, {interval} (ms)"] = bounds(1000 * point["peak_time_interval"].values, 0)
    return row


def _pairs(result: xr.Dataset, order: list[str]) -> Table:
    title = "Tests between models"
    if reading.kind(result) == "priming":
        return stored_table(result, "better", "Intervals in which one model beats another")
    if "p_difference" not in result or not testable(result):
        return Table(title, [])
    if "time" in result.dims:
        return Table(title, _pairs_over_time(result, order), "Two-tailed, corrected by FDR.")
    interval = reading.coverage(result)
    headings = {
        "difference": "Difference",
        "difference_interval": f"{interval}, subjects",
        "p_difference": "p, subjects",
        "p_two_factor_difference": "p, subjects and words",
        "model_correlation": "Model with model",
        "vocabulary_correlation": "The same, all words",
    }
    needed = result[[name for name in headings if name in result]]
    rows = [
        {"Model": first, "Against": second}
        | _cells(needed.sel(model=first, other_model=second), headings)
        for first, second in combinations(order, 2)
    ]
    return Table(title, rows, "Paired, two-tailed and corrected by FDR.", "p_difference")


def _pairs_over_time(result: xr.Dataset, order: list[str]) -> list[Row]:
    """Each model against those behind it, at the point where it is strongest."""
    ranking, rows = reading.peaks(result), []
    for number_ahead, first in enumerate(order[:-1], 1):
        peak = ranking.loc[first]
        differences, p = (
            dict(
                zip(result["other_model"].values, reading.at_peak(result[name], peak), strict=True)
            )
            for name in ("difference", "p_difference")
        )
        rows += [
            {"Model": first, "Against": second, "At its peak (ms)": ms(peak["time"])}
            | {"Difference": number(differences[second]), "p, subjects": p_value(p[second])}
            for second in order[number_ahead:]
        ]
    return rows


def _further(result: xr.Dataset) -> Table:
    interval, adjusted = reading.coverage(result), "adjusted_" * ("adjusted_score" in result)
    headings = {"score_mean": "Unadjusted score"} if adjusted else {}
    headings |= {
        f"{adjusted}semipartial_mean": "Semipartial",
        f"{adjusted}semipartial_interval": f"Its {interval}",
        **({"p_semipartial": "Its p", "sign_z": "Sign test z"} if testable(result) else {}),
        "grand_score": "Grand-average matrix",
        "grand_interval": f"{interval} of that",
    }
    rows = []
    for model in reading.peaks(result).index:
        own = result.sel(model=model)
        row = {"Model": model} | _cells(own, headings)
        if "p_subject" in own:
            passing = (own["p_subject"] < reading.alpha(result)).sum().item()
            row["Significant subjects"] = f"{passing} of {own.sizes['subject']}"
        rows.append(row)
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
