from clusterrsa.report import tables
from tests.report.helpers import result


def test_models_are_ranked_whatever_their_order():
    found = result("waveform")
    ranking, pairs = tables.rankings(found.isel(model=[1, 0]))
    assert [row["Model"] for row in ranking.rows] == ["planted", "unrelated"]
    assert ranking.rows[0]["ρ"] == f"{found['score_mean'].values[0]:.3f}"
    assert pairs.rows[0]["Difference"] == f"{found['difference'].values[0, 1]:.3f}"


def test_small_scores_keep_their_digits():
    found = result("waveform")
    small = found.assign(score_mean=("model", [0.00042, 0.00001]))
    assert [row["ρ"] for row in tables.rankings(small)[0].rows] == ["0.00042", "0.00001"]


def test_only_significant_clusters_are_listed():
    found = result("priming")
    (listed,) = (table for table in tables.details(found) if table.source == "cluster")
    assert 0 < len(listed.rows) == (found["cluster_p"] < 0.05).sum() < found.sizes["cluster"]
