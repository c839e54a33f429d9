import json
import warnings
from io import BytesIO
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.colors import to_hex

import clusterrsa
from clusterrsa import InputError, figures
from clusterrsa.report import gallery, reading, tables
from clusterrsa.report.colours import model_colours
from clusterrsa.report.figures import style
from clusterrsa.report.figures.labels import labels
from clusterrsa.report.findings import findings
from tests.analyses.priming.helpers import study as priming_study
from tests.report.helpers import finished, result, story

MAPS = "channel_time_map topographies"
WORDS = "similarity_matrices word_map"
PLATES = {
    "waveform": f"scores {WORDS}",
    "time": "time_course peak_times",
    "searchlight": f"time_course {MAPS} peak_times {WORDS}",
    "trial_rsa": "scores",
    "encoding": f"time_course {MAPS} peak_times",
    "priming": f"{MAPS} correlation_waveform item_scatter model_comparison channel_comparison "
    "pair_similarities",
    "erp": f"erps field_power {MAPS}",
    "behavior": "behavior",
    "regression": "time_course channel_time_map",
    "trf": "channel_scores variance_partition kernels",
}


def overlapping(texts):
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    return sum(a.padded(-1).overlaps(b.padded(-1)) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize("kind", PLATES)
def test_every_kind_has_figures_that_fit_their_paper(kind):
    plates = gallery.analysis_plates(result(kind))
    assert list(plates) == PLATES[kind].split()
    for name in plates:
        figure = getattr(figures, name)(result(kind))
        figure.get_layout_engine().execute(figure)
        drawn, paper = figure.get_tightbbox(), figure.bbox_inches.padded(0.02)
        assert paper.contains(*drawn.min) and paper.contains(*drawn.max), name


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("kind", ["waveform", "time", "searchlight", "priming", "erp"])
def test_the_barest_results_are_reported_too(kind):
    data, models = story(subjects=1, words=6, channels=4)
    pairs, vectors, _ = priming_study(subjects=1, channels=2)
    bare = {"permutations": 0, "window": [0.3, 0.3 + 0.1 * (kind != "priming")]}
    if kind in ("priming", "erp"):
        vectors = vectors if kind == "priming" else None
        found = clusterrsa.analyse(kind, pairs, vectors, channels="Cz", **bare)
    else:
        found = clusterrsa.rsa(data, models["planted"], features=kind, bootstrap=0, **bare)
    found = reading.readable(found)
    assert all(getattr(figures, name)(found).axes for name in gallery.analysis_plates(found))
    assert {finding.status for finding in findings(found)} <= {"open", "limit"}
    text = str([tables.rankings(found), tables.details(found), found.attrs["methods"]])
    assert "nan" not in text.split()


def test_dots_are_the_subjects_scores_and_the_band_is_the_ceiling():
    found = result("waveform")
    simple, _, semipartial = figures.scores(found).axes
    for axes, name in ((simple, "score"), (semipartial, "semipartial")):
        x, row = axes.collections[0].get_offsets().T
        np.testing.assert_allclose(x[row < 0.5], found[name].sel(model="planted"))
    band = simple.patches[0].get_bbox()
    np.testing.assert_allclose(band.intervalx, found["noise_ceiling"])


def test_bars_cover_the_significant_samples():
    found = result("time")
    axes = figures.time_course(found).axes[0]
    ((start, _), (stop, _)) = axes.collections[-1].get_segments()[0]
    assert start == pytest.approx(1000 * found["interval_start"].item() - 10)
    assert stop == pytest.approx(1000 * found["interval_stop"].item() + 10)
    np.testing.assert_allclose(axes.lines[0].get_ydata(), found["score_mean"][0])


def test_a_model_keeps_its_colour_when_drawn_alone():
    both, alone = (figures.time_course(result("time"), m).axes[0] for m in (None, "Unrelated"))
    assert alone.lines[0].get_color() == both.lines[1].get_color() != both.lines[0].get_color()
    own = result("time").assign_coords(model_colour=("model", ["red", "blue"]))
    assert to_hex(figures.time_course(own).axes[0].lines[0].get_color()) == "#ff0000"


def test_matrices_are_ranked_and_divided_by_class():
    found = result("waveform")
    noun = found["word_class"].values == "noun"
    same = (noun[:, None] == noun).astype(float)
    found = found.assign(grand_similarity=found["grand_similarity"] + 10 * same)
    axes = figures.similarity_matrices(found).axes[0]
    ranks, edge = axes.images[0].get_array(), noun.sum()
    assert ranks.max() == 100
    assert ranks[:edge, edge:].max() < ranks[:edge, :edge].min()
    assert axes.collections[0].get_segments()[0][0, 1] == edge - 0.5


def test_too_many_words_are_cut_to_the_commonest(monkeypatch):
    monkeypatch.setattr("clusterrsa.report.figures.words.MOST_WORDS", 6)
    found = result("waveform").drop_vars("word_class")
    common = found["word"].values[1:12:2]
    found = found.assign(n_trials=found["n_trials"] + 1000 * found["word"].isin(common))
    axes = figures.similarity_matrices(found).axes[0]
    assert {text.get_text() for text in axes.get_yticklabels()} == set(common)
    assert axes.images[0].get_array().shape == (6, 6)
    assert len(figures.word_map(found).axes[0].lines[0].get_xydata()) == 6


def test_the_word_map_recovers_a_ring():
    found = result("waveform").drop_vars("word_class")
    angles = np.linspace(0, 2 * np.pi, found.sizes["word"], endpoint=False)
    ring = np.cos(angles[:, None] - angles).round(9)
    found = found.assign(grand_similarity=(("word", "other_word"), ring))
    points = figures.word_map(found).axes[0].lines[0].get_xydata()
    np.testing.assert_allclose(np.hypot(*points.T), 0.5, atol=0.01)


@pytest.mark.parametrize(("channel", "side"), [("C3", (-1, 0)), ("Fz", (0, -1))])
def test_left_is_left_and_the_nose_is_up(channel, side):
    found = result("erp").drop_dims("contrast").isel(condition=[0])
    found["erp"] = xr.ones_like(found["erp"]) * (found["channel"] == channel)
    pixels = figures.topographies(found, times=[0.3]).axes[0].images[0].get_array()
    top = np.array(np.unravel_index(pixels.argmax(), pixels.shape))[::-1] / len(pixels) - 0.5
    assert top @ side > 0.1


def test_the_scatter_shows_the_chosen_point():
    found = result("priming")
    (axes,) = figures.item_scatter(found, "glove", "pz", 0.351).axes
    expected = found["score"].sel(model="glove", channel="Pz").sel(time=0.35, method="nearest")
    assert np.corrcoef(axes.lines[0].get_xydata().T)[0, 1] == pytest.approx(float(expected), 1e-4)


def test_word_erps_weigh_words_by_their_trials():
    out = finished() / "out"
    drawn = figures.word_erps(clusterrsa.open_responses(out), clusterrsa.open_quality(out), "Cz")
    trials = [clusterrsa.open_trials(out, f"0{number}")["eeg"] for number in range(1, 7)]
    expected = np.mean([own.sel(channel="Cz").mean("trial") for own in trials], 0)
    np.testing.assert_allclose(drawn.axes[0].lines[0].get_ydata(), expected, atol=1e-4)


def test_onset_errors_are_all_counted():
    errors = np.random.default_rng(0).normal(-0.01, 0.04, 500)
    (axes,) = figures.onset_errors(xr.Dataset({"onset_error": ("compared", errors)})).axes
    assert axes.patches[0].get_data().values.sum() == 500
    assert f"absolute error {1000 * np.abs(errors).mean():.1f} ms" in axes.get_title("left")


def test_fifty_models_stay_apart():
    data, models = story(subjects=6, words=12, channels=4)
    rng, planted = np.random.default_rng(0), models["planted"]
    many = {f"layer {n}": planted + rng.normal(size=planted.shape) for n in range(50)}
    found = clusterrsa.rsa(data, many, permutations=0, bootstrap=0)
    for draw in (figures.scores, figures.model_pairs):
        figure = draw(found)
        figure.get_layout_engine().execute(figure)
        assert len(figure.axes[0].get_yticklabels()) == 50
        assert not overlapping(figure.axes[0].get_yticklabels())
    colours = model_colours(found)
    assert len({colours[model] for model in style.shown_models(found, None)}) == 6


def test_a_thousand_chinese_words_stay_legible():
    if len(style.parameters()["font.family"]) < 3:
        pytest.skip("no Chinese font is installed")
    rng, words = np.random.default_rng(0), [chr(0x4E00 + n) + "星" for n in range(1000)]
    coordinates = {"word": words, "channel": ["Cz"], "time": np.arange(9) / 10}
    data = xr.DataArray(rng.normal(size=(1000, 1, 9)), coordinates)
    found = clusterrsa.rsa(data, pd.DataFrame(data.values[:, 0], words), permutations=0)
    figure = figures.word_map(found)
    with warnings.catch_warnings(action="error"):
        figure.savefig(BytesIO())
    assert len(figure.axes[0].texts) > 50
    assert not overlapping(figure.axes[0].texts)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: figures.time_course(result("waveform")), "needs a result with `time`"),
        (lambda: figures.scores(result("time")), "Use time_course"),
        (lambda: figures.scores(result("time")["score"]), "whole result"),
        (lambda: figures.time_course(result("time"), "plantd"), "Did you mean 'planted'"),
        (lambda: figures.item_scatter(result("priming"), time=300), "in seconds"),
    ],
)
def test_mistakes_are_named(draw, message):
    with pytest.raises(InputError, match=message):
        draw()


def test_a_subject_with_no_trial_left_is_still_marked():
    counts = {"n_events": [9, 9], "n_kept": [0, 8], "excluded": ["guessed", ""]}
    quality = xr.Dataset({k: ("subject", v) for k, v in counts.items()}, {"subject": ["a", "b"]})
    bars = figures.trials_kept(quality).axes[0].patches
    assert [bar.get_height() for bar in bars if bar.get_hatch()] == [9]


def test_long_names_keep_the_part_that_differs():
    names = [
        f"sentence-transformers/paraphrase-{size}-multilingual-uncased:{layer}"
        for size in ("base", "large")
        for layer in (1, 11, 12)
    ]
    short = labels(names)
    assert len(set(short)) == 6 and max(map(len, short)) <= 32
    assert all(text.endswith(name[-3:]) for text, name in zip(short, names, strict=True))


def test_ten_classes_stay_distinct():
    found = result("waveform")
    classes = np.array([f"class {number % 10}" for number in range(30)], object)
    dots = figures.word_map(found.assign_coords(word_class=("word", classes))).axes[0].lines
    assert (
        len({line.get_color() for line in dots}) == len({line.get_marker() for line in dots}) == 10
    )


@pytest.mark.parametrize("kind", ["waveform", "time"])
def test_a_far_ceiling_does_not_squeeze_the_scores(kind):
    found = result(kind).assign(noise_ceiling=result(kind)["noise_ceiling"] + 5)
    figure = figures.scores(found) if kind == "waveform" else figures.time_course(found)
    limits = figure.axes[0].get_xlim() if kind == "waveform" else figure.axes[0].get_ylim()
    assert limits[1] < 2 * found["score"].max()
    key = [text.get_text() for text in figure.legends[0].get_texts()]
    assert any(text.startswith("Noise ceiling") for text in key)
    assert ("Significant" in key) == (kind == "time")


def test_layers_are_drawn_in_the_order_of_their_depth():
    found, layers = result("layers"), [f"net:{layer}" for layer in range(4)]
    trained, untrained, *_ = figures.score_by_depth(found).axes[0].lines
    np.testing.assert_allclose(trained.get_xydata().T, [range(4), found["score_mean"].loc[layers]])
    assert (untrained.get_linestyle(), untrained.get_color()) == ("--", trained.get_color())
    rows = figures.model_time_map(result("layers over time")).axes[0].get_yticklabels()
    assert [text.get_text() for text in rows[:4]] == layers


def test_scores_are_drawn_by_the_length_of_the_context():
    found = result("layers").sel(model=["net:0", "net:1", "net:2", "bare:0"])
    facts = {f"net:{k}": {"entry": "net", "layer": "mean", "context": 4**k} for k in range(3)}
    facts["bare:0"] = {"entry": "random", "control": "random"}
    (axes,) = figures.score_by_context(found.assign_attrs(models=json.dumps(facts))).axes
    assert [text.get_text() for text in axes.get_xticklabels()] == ["1", "4", "16"]
    np.testing.assert_allclose(axes.lines[0].get_ydata(), found["score_mean"][:3])
    assert axes.lines[1].get_ydata()[0] == found["score_mean"][3]


def test_a_condition_is_drawn_with_its_own_bars():
    found = result("conditions over time")
    with pytest.raises(InputError, match=r"sel\(condition=.a.\)"):
        figures.time_course(found)
    keys = [figures.time_course(found.sel(condition=own)).legends[0].get_texts() for own in "ab"]
    assert [key[-1].get_text() == "Significant" for key in keys] == [False, True]
    lines = figures.condition_scores(found).axes[0].lines[1:3]
    np.testing.assert_allclose([line.get_ydata() for line in lines], found["score_mean"][:, 0])


def test_subjects_are_drawn_in_their_groups():
    found = result("groups")
    first, second = (line.get_ydata() for line in figures.between_subjects(found).axes[0].lines)
    assert second.mean() - first.mean() == pytest.approx(found["between_effect"].item(), abs=1e-6)


def test_coefficients_of_unlike_units_get_scales_of_their_own():
    found = result("regression")
    largest = abs(found["coefficient_mean"]).max(["channel", "time"]).values
    images = [axes.images[0] for axes in figures.channel_time_map(found).axes[:2]]
    np.testing.assert_allclose([image.get_clim()[1] for image in images], largest)
    first, second = figures.time_course(found).axes
    assert first.get_ylim()[1] > 100 * second.get_ylim()[1]


def test_the_kernel_in_colour_is_that_of_the_best_channel():
    found = result("trf").sel(model=["a"])
    best = found["partial_score_mean"][0].idxmax().item()
    line = figures.kernels(found).axes[0].lines[0]
    np.testing.assert_allclose(line.get_ydata(), found["kernel_mean"][0, 0].sel(channel=best))
