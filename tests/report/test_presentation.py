"""The report reads what a result says of itself."""

import shutil
from pathlib import Path

import numpy as np
import xarray as xr

import clusterrsa
from clusterrsa import figures
from clusterrsa.analyses.presentation import SCORE_FIGURES, Presentation
from clusterrsa.report import gallery, tables
from clusterrsa.report.findings import findings
from tests.report.helpers import finished, result


def test_a_kind_that_the_report_has_never_met_is_told_and_drawn():
    slope = Presentation(
        "Slopes",
        figures=SCORE_FIGURES,
        claim="The EEG follows {}",
        estimate="slope_mean",
        subjects="slope",
        interval="slope_interval",
        symbol="b",
    )
    renamed = {f"score{end}": f"slope{end}" for end in ("", "_mean", "_interval")}
    new = result("time").rename(renamed)
    new = new.assign(slope_mean=new["slope_mean"].assign_attrs(units="µV"))
    new = new.assign_attrs(kind="slopes", presentation=slope.to_json())
    assert findings(new)[0].text.startswith("The EEG follows “planted” from about")
    assert "b (µV)" in tables.rankings(new)[0].rows[0]
    assert "time_course" in gallery.analysis_plates(new)
    line = figures.time_course(new).axes[0].lines[0]
    np.testing.assert_allclose(line.get_ydata(), new["slope_mean"][0])


def test_a_stored_result_carries_its_methods():
    stored = xr.open_zarr(finished() / "out/results.zarr", group="main", consolidated=False)
    assert "For each pair of the 12 words" in stored.attrs["methods"]
    assert Presentation.from_json(stored.attrs["presentation"]).estimate == "score_mean"


def test_a_folder_of_format_1_is_reported_and_drawn(tmp_path):
    archive = Path(__file__).parents[1] / "stores/format-1.tar.gz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    stored = clusterrsa.open_results(tmp_path)["main"]
    assert "presentation" not in stored.attrs
    assert figures.scores(stored).axes[0].get_xlabel() == "Spearman ρ"
    report = clusterrsa.write_report(tmp_path)
    assert not report.problems
    assert any("Run the study again" in text for text in report.findings["main"])
    assert f"ρ = {stored['score_mean'].item():.3f}".replace("-", "−") in report.findings["main"][0]
    assert "neural similarity was the Pearson correlation" in report.path.read_text("utf-8")
