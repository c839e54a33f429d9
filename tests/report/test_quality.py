import xarray as xr

from clusterrsa.report import quality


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
