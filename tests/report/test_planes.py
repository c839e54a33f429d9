from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

from clusterrsa.analyses.describing import described
from clusterrsa.errors import InputError
from clusterrsa.labelled.group import GroupTests
from clusterrsa.report import figures, planes, reading, tables
from clusterrsa.report.findings import findings

TIMES = np.arange(-2, 12) / 20
TESTS = GroupTests("cluster", permutations=199, bootstrap=0, plane=True)


@pytest.fixture(scope="module")
def result():
    """One model's code is at 50 to 150 ms and again at 400 to 500. The other's only lasts."""
    active = np.zeros((2, len(TIMES)))
    active[0, [3, 4, 5, 10, 11, 12]] = active[1, 6:10] = 1
    noise = np.random.default_rng(0).normal(0, 0.01, (6, 2, len(TIMES), len(TIMES)))
    noise = np.concatenate([noise, -noise])
    values = noise + noise.mT + 0.2 * active[:, :, None] * active[:, None]
    labels = {"subject": range(12), "model": ["back", "long"], "other_time": TIMES, "time": TIMES}
    return TESTS.summary(xr.DataArray(values, labels))


def test_clusters_join_along_both_times_and_mirror_images_are_listed_once(result):
    passed = result["p_group"] < 0.05
    assert ndimage.label(passed.loc["back"])[1] == 4
    rows = reading.table(result, "cluster").query("model == 'back'")
    assert sorted(zip(rows["other_start"], rows["start"], rows["size"], strict=True)) == [
        (0.05, 0.05, 9),
        (0.05, 0.4, 9),
        (0.4, 0.4, 9),
    ]
    in_rows = replace(TESTS, plane=False).summary(result["score"])
    assert in_rows["cluster_size"].max() == 4


def test_findings_tell_a_return_from_a_lasting_code(result):
    back, lasting = sorted((own.text for own in findings(result)[:2]), key=lambda t: "long" in t)
    assert "between about 50 to 150 ms and about 400 to 500 ms" in back
    assert "What is there at about 50 to 150 ms returns at about 400 to 500 ms." in back
    assert "within about 200 to 350 ms (at lags of up to 150 ms)" in lasting
    assert "No separate cluster shows a return" in lasting
    apart = [row["Apart from the diagonal"] for row in tables.details(result)[0].rows]
    assert sorted(apart) == ["no", "no", "no", "yes"]


@pytest.mark.parametrize(("overlaps", "returns"), [("true", False), ("false", True)])
def test_a_faint_return_in_speech_may_be_the_neighbours(result, overlaps, returns):
    faint = result["score_mean"].where(abs(result["time"] - result["other_time"]) < 0.2, 0.05)
    echoed = result.assign(score_mean=faint).assign_attrs(used=f'{{"overlaps": {overlaps}}}')
    assert ("returns at about" in planes.returning(described(echoed), "back")) == returns


def test_a_piece_of_a_cluster_on_the_diagonal_is_no_return(result):
    p_words = result["p_group"].copy()
    p_words.loc["long"] = 1
    p_words.loc["long", 0.2, 0.35] = p_words.loc["long", 0.35, 0.2] = 0.01
    (region,) = planes.regions(result.assign(p_words=p_words), "long")
    assert region.size == 1
    assert not region.apart


def test_the_figure_shows_the_plane_and_time_courses_refuse_it(result):
    axes = figures.time_by_time(result, "back").axes[0]
    np.testing.assert_allclose(axes.images[0].get_array(), result["score_mean"].loc["back"])
    ticks = dict(
        zip([t.get_text() for t in axes.get_yticklabels()], axes.get_yticks(), strict=True)
    )
    assert ticks["400"] == pytest.approx(10)
    with pytest.raises(InputError, match="Use time_by_time"):
        figures.time_course(result)
