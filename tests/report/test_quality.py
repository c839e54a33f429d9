import xarray as xr

import clusterrsa
from clusterrsa.report import quality
from tests.report.helpers import reported_run


def test_coverage_counts_only_the_words_that_models_are_asked_for():
    record = xr.Dataset(
        {
            "covered": (("model", "word"), [[True, False, False]]),
            "modelled": ("word", [True, True, False]),
        },
        {"model": ["glove"], "word": ["cat", "okapi", "blick"]},
    )
    [row] = quality._coverage(record).rows
    assert row["Words covered"] == "1 of 2"
    assert "okapi" in row["Lacks"] and "blick" not in row["Lacks"]


def test_dropped_events_are_counted_by_subject_and_listed():
    record = clusterrsa.open_quality(reported_run() / "out")
    tables = {table.title: table.rows for table in quality.tables(record)}
    (reason,) = set(record["dropped_reason"].values)
    by_subject = tables["Dropped events by subject and reason"]
    assert by_subject == [{"Subject": f"0{number}", reason: "21"} for number in range(1, 7)]
    assert [row["Word"] for row in tables["Dropped trials"]] == list(record["dropped_word"].values)
