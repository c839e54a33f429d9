"""The tables of the page, with their numbers as a paper prints them."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.presentation import used
from clusterrsa.report import interval_tables, naming, reading, selections, views
from clusterrsa.report.findings import phrases
from clusterrsa.report.rows import Columns, Row, Table, cells, rows_of
from clusterrsa.wording import MISSING, bounds, ms, number, p_value

# Pairs grow with the square of the models, so beyond this only the best meets the others.
MOST_PAIRED = 12


def rankings(result: xr.Dataset) -> list[Table]:
    """The models from best to worst, and the tests between them."""
    if "model" not in result.dims:
        return []
    ranking = reading.peaks(result)
    return _filled([_ranking(result, ranking), _pairs(result, ranking)])


def details(result: xr.Dataset) -> list[Table]:
    """A result's other tables."""
    tables = list(_measures(result))
    if "component" in result.dims and "time" in result.dims:
        tables.append(
            interval_tables.formatted(
                selections.main_components(result), "Main components", "component"
            )
        )
    if "time" in reading.axes_of(result):
        tables += [interval_tables.intervals(result), *interval_tables.clusters(result)]
        tables.append(
            interval_tables.stored(result, "best", "Intervals in which one model beats all others")
        )
    if reading.is_single_score(result):
        tables.append(_further(result))
    if "controlled_score" in result:
        tables.append(_controlled(result))
    if "sweep" in result.dims:
        tables.append(_sweeps(result))
    return _filled(tables)


def comparison(view: xr.Dataset, between: str) -> list[Table]:
    """The effects of a view that compares conditions or subjects, and when they are significant."""
    tables = [_ranking(view, reading.peaks(view))._replace(title=f"Effects {between}")]
    if "time" in reading.axes_of(view):
        tables.append(
            interval_tables.intervals(view)._replace(title=f"Significant intervals {between}")
        )
    return _filled(tables)


def across_analyses(results: Mapping[str, xr.Dataset]) -> Table:
    """Each model's score in each analysis that gives it one."""
    rows: list[Row] = []
    for name, result in results.items():
        ranking, shown = reading.peaks(result), reading.presentation(result)
        decimals = naming.decimals(result)
        titles = {shown.estimate: "Score", shown.interval: reading.coverage(result)}
        columns: Columns = {
            "Analysis": [name] * len(ranking),
            "Words": [str(result.sizes.get("word", MISSING))] * len(ranking),
            "Model": list(ranking.index),
        }
        rows += rows_of(columns | cells(result, ranking, titles | test_headings(result), decimals))
    return Table("Scores in each analysis", rows)


def test_headings(result: xr.Dataset) -> dict[str, str]:
    """A heading for each test of the estimate, which says what was resampled."""
    return {test: f"p {phrases.test_name(result, test)}" for test in reading.needed_tests(result)}


def _filled(tables: Iterable[Table]) -> list[Table]:
    return [table for table in tables if table.rows]


def _value_heading(result: xr.Dataset) -> str:
    shown = reading.presentation(result)
    name = shown.symbol.replace("adjusted", "Adjusted") or shown.label
    return naming.axis_label(name, reading.estimate(result))


def _places(result: xr.Dataset, ranking: pd.DataFrame) -> Columns:
    columns: Columns = {}
    if "channel" in ranking and result.sizes["channel"] > 1:
        columns["Channel"] = list(map(str, ranking["channel"]))
    if "other_time" in ranking:
        columns["Other time (ms)"] = list(map(ms, ranking["other_time"]))
    if "time" in ranking:
        columns["Time (ms)"] = list(map(ms, ranking["time"]))
    return columns


def _ranking(result: xr.Dataset, ranking: pd.DataFrame) -> Table:
    shown, decimals = reading.presentation(result), naming.decimals(result)
    interval = reading.coverage(result)
    titles = {shown.estimate: _value_heading(result), shown.interval: interval}
    titles["two_factor_interval"] = f"{interval}, subjects and words"
    columns: Columns = {shown.noun: list(ranking.index), **_places(result, ranking)}
    columns |= cells(result, ranking, titles | test_headings(result), decimals)
    if "noise_ceiling" in result and reading.axes_of(result):
        ceilings = result["noise_ceiling"].expand_dims(model=ranking.index.to_numpy(object))
        ends = reading.at_peaks(ceilings, ranking)
        columns[_ceiling_name(result).capitalize()] = [bounds(own, decimals) for own in ends]
    if "mixture_weight" in result:
        mixture = ranking.loc[used(result)["mixture"], reading.axes_of(result)].to_dict()
        weights = result["mixture_weight"].sel(mixture).sel(model=ranking.index.to_numpy(object))
        heading = "Weight at the mixture's peak" if mixture else "Weight in the mixture"
        columns[heading] = [number(weight, 2) for weight in weights.values]
    chance = reading.chance_level(result)
    if chance is not None:
        columns["Chance level"] = [number(x, decimals) for x in reading.at_peaks(chance, ranking)]
    if "controlled_score" in result and shown.subjects != "controlled_score":
        holds = reading.peaks(views.controlled(result))["found"][ranking.index]
        verdicts = holds.map({True: "holds", False: "no evidence"})
        columns["Beyond the controls"] = list(verdicts.where(ranking["found"], MISSING))
    if reading.axes_of(result):
        note = "Such a point is picked from many, so its value overstates the effect."
        return Table("Models at their strongest points", rows_of(columns), note, shown.estimate)
    note = ""
    if "noise_ceiling" in result:
        note = f"The {_ceiling_name(result)} is {bounds(result['noise_ceiling'].values, decimals)}."
    return Table("Models, best first", rows_of(columns), note, shown.estimate)


def _ceiling_name(result: xr.Dataset) -> str:
    if "gain" in result:
        return "noise ceiling of the whole r"
    return "noise ceiling"


def _pairs(result: xr.Dataset, ranking: pd.DataFrame) -> Table:
    """Each model against those behind it, at the point where it is strongest."""
    title = "Tests between models"
    if "better" in result.dims:
        return interval_tables.stored(
            result, "better", "Intervals in which one model beats another"
        )
    if "p_difference" not in result or not reading.presentation(result).testable:
        return Table(title, [])
    note = "Paired, two-tailed and corrected by FDR."
    first, second = np.triu_indices(len(ranking), 1)
    if len(ranking) > MOST_PAIRED:
        first, second = first[first == 0], second[first == 0]
        note += " These are the best model's pairs."
    places = ranking.iloc[first].assign(other_model=ranking.index[second])
    titles = {
        "difference": "Difference",
        "difference_interval": reading.coverage(result),
        "p_difference": "p across subjects",
        "p_difference_words": "p across words",
        "p_two_factor_difference": "p across both",
        "model_correlation": "Their correlation",
        "vocabulary_correlation": "On all shared words",
    }
    columns: Columns = {"Model": list(places.index), "Against": list(places["other_model"])}
    columns |= _places(result, places) | cells(result, places, titles, naming.decimals(result))
    return Table(title, rows_of(columns), note, "p_difference")


def _controlled(result: xr.Dataset) -> Table:
    beyond = views.controlled(result)
    table = _ranking(beyond, reading.peaks(beyond))
    repeated = test_headings(result).values()
    rows = [
        {
            heading.removesuffix(" beyond the controls"): cell
            for heading, cell in row.items()
            if heading not in repeated
        }
        for row in table.rows
    ]
    return table._replace(title="Scores beyond the controls", rows=rows)


def _sweeps(result: xr.Dataset) -> Table:
    table, decimals = reading.table(result, "sweep"), naming.decimals(result)
    columns: Columns = {
        "Sweep": list(table["name"]),
        "Best": list(table["best"]),
        "Score": [number(score, decimals) for score in table["score"]],
        reading.coverage(result): [bounds(e, decimals) for e in table[["lower", "upper"]].values],
        "Could be the best, across subjects": list(table["candidates"]),
    }
    note = "The interval allows for having chosen the best. Any map is averaged."
    return Table("The best of each sweep", rows_of(columns), note, "sweep")


def _further(result: xr.Dataset) -> Table:
    shown, ranking = reading.presentation(result), reading.peaks(result)
    decimals, interval = naming.decimals(result), reading.coverage(result)
    columns: Columns = {"Model": list(ranking.index)}
    if shown.testable:
        columns |= cells(result, ranking, {"sign_z": "Sign test z"}, 2)
    if "p_subject" in result:
        passing = reading.at_peaks(result["p_subject"] < reading.alpha(result), ranking)
        columns["Significant subjects"] = [f"{own.sum()} of {len(own)}" for own in passing]
    semipartial = shown.subjects.replace("score", "semipartial")
    titles = {}
    if shown.estimate != "score_mean":
        titles["score_mean"] = "Unadjusted score"
    if semipartial != shown.subjects:
        titles[f"{semipartial}_mean"] = "Semipartial"
        titles[f"{semipartial}_interval"] = f"Semipartial, {interval}"
    if shown.testable:
        titles["p_semipartial"] = "Semipartial, p"
    titles["grand_score"] = "Grand-average matrix"
    titles["grand_interval"] = f"Grand average, {interval}"
    columns |= cells(result, ranking, titles, decimals)
    note = ""
    if "multiple_r_mean" in result:
        together = number(result["multiple_r_mean"].item())
        chance = number(result["multiple_r_chance"].item())
        note = f"All models together reach a multiple R of {together}, where chance gives {chance}."
    return Table("Further statistics", rows_of(columns) if len(columns) > 1 else [], note)


def _measures(result: xr.Dataset) -> Iterator[Table]:
    measures = reading.presentation(result).measures
    if not measures:
        return
    conditions = list(result["condition"].values)
    means: Columns = {"Condition": conditions}
    tests = []
    for name, (title, unit, scale) in measures.items():
        mean, spread = scale * result[f"{name}_mean"].values, scale * result[f"{name}_sd"].values
        means[f"{title} ({unit})"] = [
            f"{number(own, 1)} ({number(sd, 1)})" for own, sd in zip(mean, spread, strict=True)
        ]
        t, freedom, p = (result[key].values for key in (f"{name}_t", f"{name}_df", f"p_{name}"))
        for pair in combinations(range(len(conditions)), 2):
            row = {"Measure": title, "Condition": conditions[pair[0]]}
            row |= {"Against": conditions[pair[1]], "t": number(t[pair], 2)}
            row |= {"df": str(freedom[pair]), "p across subjects": p_value(p[pair])}
            if f"p_{name}_words" in result:
                row["p across words"] = p_value(result[f"p_{name}_words"].values[pair])
            if freedom[pair] > 0:
                tests.append(row)
    yield Table("Responses", rows_of(means), "Mean (SD) over the included subjects.")
    yield Table("Tests between conditions", tests, "Paired, two-tailed and corrected by FDR.")
