"""Figures and sentences show the points that count, and hide no effect."""

import json

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import clusterrsa
from clusterrsa import figures
from clusterrsa.report import gallery, leaders, reading, tables, views
from clusterrsa.report.findings import findings
from clusterrsa.report.sections import Contents
from clusterrsa.wording import bounds
from tests.analyses import listening
from tests.report.helpers import QUICK, result, story
from tests.report.test_findings import told, trusted, with_p


def key(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def amplitudes(seed):
    """One value for each trial, which rises by 2 for each unit of "a"."""
    rng, a = np.random.default_rng(seed), np.linspace(0, 1, 40)
    columns = {"word": [f"w{k}" for k in range(40)], "a": a, "high": a > 0.5}
    labels = {name: ("trial", values) for name, values in columns.items()}
    values = (2 * a + rng.normal(size=40))[:, None, None]
    return xr.DataArray(
        values, labels | {"channel": ["N400"], "time": [0.4]}, ("trial", "channel", "time")
    )


def test_one_sample_is_a_score_and_no_time_course():
    data = [amplitudes(seed) for seed in range(8)]
    found = clusterrsa.regression(data, listening.properties("a"), **QUICK)
    assert f"“a”: b = {found['coefficient_mean'].item():.2f} µV" in told(found, "found")
    assert list(gallery.analysis_plates(reading.readable(found))) == ["scores"]
    dots = figures.scores(found).axes[0].collections[0].get_offsets()[:, 0]
    np.testing.assert_allclose(dots, found["coefficient"].values.ravel())
    averages = clusterrsa.erp(data, by="high", permutations=0)
    means = figures.erps(averages).axes[0].lines[-1].get_ydata()
    np.testing.assert_allclose(means, averages["erp"].values.ravel())


def test_coefficients_that_cancel_over_the_channels_are_still_seen():
    found = result("regression").sel(model=["a"])
    centred = found["coefficient_mean"] - found["coefficient_mean"].mean("channel")
    found = found.assign(coefficient_mean=centred)
    channel = reading.peaks(found)["channel"].item()
    figure = figures.time_course(found)
    assert f"a in {channel}" in key(figure)
    np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata(), centred[0].sel(channel=channel))


def test_nothing_holds_beyond_the_controls_where_trial_counts_explain_the_score():
    plain = trusted(clusterrsa.rsa(*story(), features="time", estimator="plain", **QUICK))
    peak = plain["peak_time"].values[0]
    plain = plain.assign(score_chance=plain["score"].where(plain["time"] != peak, 0))
    assert reading.significant(views.controlled(plain)).sum() == 1


def test_a_peak_outside_the_significant_times_is_no_latency():
    found = result("time")
    assert leaders.timed_models(found) == ["planted"]
    elsewhere = found.assign(peak_time=xr.full_like(found["peak_time"], found["time"][0]))
    assert "peak_times" not in gallery.analysis_plates(elsewhere)


def test_a_lead_over_time_has_its_interval():
    found = with_p(result("time"), p_difference=0.01, p_difference_words=0.01)
    scores = found["score"].sel(time=reading.peaks(found)["time"].iloc[0]).values
    expected = bounds(stats.ttest_rel(*scores.T).confidence_interval())
    assert f"95% CI {expected}; p " in told(found, "found").partition("scores higher")[2]


def test_layers_leave_room_for_their_control():
    drawn = key(figures.time_course(result("layers over time")))
    assert [name.partition(":")[0] for name in drawn[:2]] in (["net", "bare"], ["bare", "net"])
    assert "net:2" in drawn and "net:1" not in drawn


def test_only_a_sweep_s_models_are_said_to_be_corrected_for_it():
    found = result("layers")
    assert "corrected for the 4 models of its sweep" in findings(found)[0].text
    alone = found.assign_coords(model=[own.replace("net:2", "x") for own in found["model"].values])
    assert "corrected" not in next(
        own.text for own in findings(alone.drop_dims("other_model").isel(sweep=[]))
    )


def test_a_layer_that_is_not_beaten_over_words_could_be_the_best():
    found = result("layers")
    doubtful = found["p_difference_words"].where(found["other_model"] != "net:0", 0.5)
    assert "“net:0”" in told(found.assign(p_difference_words=doubtful), "open").split("highest")[1]


def test_a_control_that_passes_is_called_one():
    facts = json.dumps({"planted": {"control": "random"}})
    assert "A control passes" not in told(result("waveform"), "limit")
    assert "A control passes" in told(result("waveform").assign_attrs(models=facts), "limit")


def test_a_comparison_that_found_nothing_is_shown_at_the_model_s_peak():
    found = result("age over time")
    noisy = found["between_effect"].where(found["time"] != found["time"][0], 9)
    found = found.assign(p_between=xr.full_like(found["p_between"], 0.5), between_effect=noisy)
    (axes,) = figures.between_subjects(found).axes
    at_peak = found["score"].sel(time=reading.peaks(found)["time"].item())
    np.testing.assert_allclose(axes.lines[0].get_ydata(), at_peak.values.ravel())
    assert axes.get_title("left").endswith("not significant")


def test_each_group_has_its_time_course():
    found = result("groups over time")
    figure = figures.group_courses(found)
    means = found["score"].groupby(found["between_value"]).mean()
    lines = [line.get_ydata() for line in figure.axes[0].lines[:2]]
    np.testing.assert_allclose(lines, means.sel(between_value=["L1", "L2"])[:, 0], atol=1e-6)
    assert key(figure) == ["L1", "L2", "Significant difference"]


def test_the_difference_between_conditions_is_drawn_as_it_was_tested():
    found = result("conditions")
    difference = views.seen(found, views.differences(found)[0])
    assert "scores" in gallery.analysis_plates(difference)
    dots = figures.scores(difference).axes[0].collections[0].get_offsets()[:, 0]
    assert dots.mean() == pytest.approx(found["condition_difference"].item(), abs=1e-6)


def test_a_gain_is_not_set_against_the_ceiling_of_the_whole_score():
    assert (
        "Noise ceiling of the whole r"
        in tables.rankings(
            result("trf").assign(
                noise_ceiling=result("trf")["gain_interval"].isel(model=0, drop=True)
            )
        )[0].rows[0]
    )


def test_scores_that_are_left_open_still_lead_the_erps():
    shown = json.loads(result("waveform").attrs["presentation"]) | {"doubt": "Epochs overlap."}
    left_open = result("waveform").assign_attrs(presentation=json.dumps(shown))
    stored = {"results.zarr/erps": result("erp"), "results.zarr/main": left_open}
    assert Contents(stored).leading == ["main"]


def test_a_channel_that_few_subjects_have_is_not_taken_for_the_strongest():
    found = result("regression").sel(model=["a"])
    found = with_p(found, p_group=0.5, p_words=0.5)
    strongest = reading.peaks(found)["channel"].item()
    counts = xr.where(found["channel"] == strongest, 2, 7)
    found = found.assign(channel_subjects=counts)
    assert reading.peaks(found)["channel"].item() != strongest
    assert f"Under half of the subjects have {strongest}" in told(found, "limit")
