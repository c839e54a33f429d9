import numpy as np
import xarray as xr

from clusterrsa.labelled.correction import Correction
from clusterrsa.labelled.intervals import VARIABLES, cluster_table, interval_table
from clusterrsa.schema import columns, describe

SCORE = xr.DataArray(
    [[[3.0, 0, 0, -4, -5], [4, 3, 0, 0, 0]]],
    {"model": ["a"], "channel": ["Cz", "Pz"], "time": np.arange(5) / 100},
)


def rows(table, dim):
    return columns(describe(table, VARIABLES), dim).to_numpy().tolist()


def test_intervals_reach_both_ends_and_respect_the_least_duration():
    assert rows(interval_table(SCORE, abs(SCORE) > 1, 0.02), "interval") == [
        ["a", "Cz", 0.03, 0.04, 0.04, -5],
        ["a", "Pz", 0, 0.01, 0, 4],
    ]
    assert interval_table(SCORE, abs(SCORE) > 1).sizes["interval"] == 3


def test_clusters_come_heaviest_first():
    correction = Correction("cluster", True, 2, np.ones((2, 2), bool))
    clusters = [correction.clusters(SCORE.values[0], np.array([1, 2, 9.5]))]
    assert rows(cluster_table(SCORE, clusters), "cluster") == [
        ["a", 0, 0.01, 0, 4, 3, 10, 0.25, "Pz", "Cz, Pz"],
        ["a", 0.03, 0.04, 0.04, -5, 2, -9, 0.5, "Cz", "Cz"],
    ]


def test_a_time_course_with_nothing_significant_gives_empty_tables():
    course = SCORE.sel(channel="Cz", drop=True)
    clusters = [Correction("cluster", True, 9).clusters(course.values, np.zeros(9))]
    assert rows(cluster_table(course, clusters), "cluster") == []
    assert rows(interval_table(course, course > 9), "interval") == []
