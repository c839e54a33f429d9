import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from rsatoolbox.data import Dataset
from rsatoolbox.rdm import calc_rdm

import clusterrsa
from clusterrsa import InputError
from clusterrsa.kernels.covariance import shrunk_covariance
from clusterrsa.labelled.channels import adjacency
from tests.analyses.rsa import reference as slow
from tests.analyses.rsa.reference import QUICK, make_study, make_trials, upper


def similarity(trials, **settings):
    return clusterrsa.similarity(trials, whiten=False, **settings).isel(subject=0)


@pytest.mark.parametrize("estimator", ["plain", "count_corrected", "crossblock"])
@given(seed=st.integers(0, 10**6), words=st.integers(8, 20), channels=st.integers(3, 6))
def test_estimators_match_their_definitions(estimator, seed, words, channels):
    rng = np.random.default_rng(seed)
    trials = make_trials(rng, [2, 12, *rng.integers(1, 9, words)], channels)
    fast = (
        similarity(trials, estimator=estimator, blocks=4)
        if estimator == "crossblock"
        else similarity(trials, estimator=estimator)
    )
    expected = (
        slow.crossblock(trials, 4)
        if estimator == "crossblock"
        else getattr(slow, estimator)(trials)
    )
    np.testing.assert_allclose(upper(fast), upper(expected), atol=2e-5)


@pytest.mark.parametrize("estimator", ["plain", "crossblock"])
def test_time_course_and_searchlight_are_the_waveform_of_each_patch(estimator):
    trials = make_trials(np.random.default_rng(0), range(3, 12), channels=6, samples=12)
    reference = getattr(slow, estimator)
    course = similarity(trials, features="time", estimator=estimator)
    for time in trials["time"].values:
        expected = reference(trials.sel(time=[time]))
        np.testing.assert_allclose(upper(course.sel(time=time)), upper(expected), atol=1e-5)
    light = similarity(trials, features="searchlight", estimator=estimator, width=0.04, step=0.03)
    np.testing.assert_allclose(light["time"], [0.02, 0.05, 0.08])
    for channel, near in zip(
        slow.CHANNELS, adjacency(slow.CHANNELS, np.full((6, 3), np.nan)), strict=True
    ):
        expected = reference(trials.isel(channel=near, time=slice(3, 8)))
        np.testing.assert_allclose(upper(light.sel(channel=channel)[1]), upper(expected), atol=1e-5)


@pytest.mark.parametrize("metric", ["correlation", "cosine", "euclidean"])
def test_overlapping_sites_share_products_without_losing_precision(metric):
    """Enough words for several batches, and trials whose offsets dwarf their patterns."""
    rng = np.random.default_rng(0)
    trials = make_trials(rng, [4] * 150, channels=6, samples=12)
    trials += 100 * rng.normal(size=(len(trials), 1, 1)) * (metric == "correlation")
    light = similarity(trials, features="searchlight", metric=metric, width=0.02, step=0.01)
    near = adjacency(slow.CHANNELS, np.full((6, 3), np.nan))
    for site, time in [(0, 0), (3, 6), (5, 9)]:
        alone = similarity(
            trials.isel(channel=near[site], time=slice(time, time + 3)), metric=metric
        )
        np.testing.assert_allclose(upper(light[site, time]), upper(alone), atol=1e-4)


def test_a_searchlight_of_no_radius_is_one_channel():
    trials = make_trials(np.random.default_rng(0), range(3, 12), samples=5)
    light = similarity(trials, features="searchlight", radius=0, width=0.04)
    np.testing.assert_allclose(
        light.sel(channel="Pz")[0], similarity(trials, channels="pz"), atol=1e-5
    )


def balanced(seed, words=6, folds=4):
    """Every word once in each block, as rsatoolbox's cross-validation needs."""
    rng = np.random.default_rng(seed)
    trials = make_trials(rng, [folds] * words, samples=1)
    codes = np.concatenate([rng.permutation(words) for _ in range(folds)])
    trials = trials.assign_coords(word=("trial", [f"w{code:02}" for code in codes]))
    trials += (rng.normal(size=(words, 5, 1)) * 2)[codes] + trials.isel(channel=0).values[:, None]
    labels = {"word": codes, "fold": np.repeat(np.arange(folds), words)}
    return trials, Dataset(trials.values[:, :, 0].astype(float), obs_descriptors=labels)


def test_distances_match_rsatoolbox():
    trials, theirs = balanced(1)
    euclidean = calc_rdm(theirs, "euclidean", "word").dissimilarities[0]
    np.testing.assert_allclose(
        upper(similarity(trials, metric="euclidean", estimator="plain")), -euclidean, rtol=1e-5
    )
    crossed = calc_rdm(theirs, "crossnobis", "word", cv_descriptor="fold").dissimilarities[0]
    np.testing.assert_allclose(
        upper(similarity(trials, metric="euclidean", blocks=4)), -crossed, atol=1e-4
    )
    residuals = (trials.groupby("word") - trials.groupby("word").mean()).values
    precision = np.linalg.inv(shrunk_covariance([residuals], len(residuals) - 6))
    whitened = calc_rdm(theirs, "crossnobis", "word", precision, "fold").dissimilarities[0]
    np.testing.assert_allclose(
        upper(similarity(trials, metric="crossnobis", blocks=4)), -whitened, atol=1e-4
    )


def test_cosine_metric_is_the_angle_between_centred_averages():
    trials = make_trials(np.random.default_rng(2), range(3, 9))
    expected = slow.cosines(slow.averages(trials) - slow.averages(trials).mean(0))
    np.testing.assert_allclose(
        similarity(trials, metric="cosine", estimator="plain"), expected, atol=1e-5
    )


def test_auto_picks_by_the_data():
    rng = np.random.default_rng(3)
    repeated, once = make_trials(rng, range(3, 12)), make_trials(rng, [1] * 40)
    averaged = clusterrsa.average(repeated)
    cases = [
        (repeated, "crossblock"),
        (once, "plain"),
        (once.assign_coords(onset=once["onset"] / 100), "crossblock"),
        (averaged, "count_corrected"),
        (averaged["erp"].drop_vars("n_trials"), "plain"),
    ]
    assert [similarity(data).attrs["estimator"] for data, _ in cases] == [name for _, name in cases]
    np.testing.assert_allclose(
        upper(similarity(averaged)), upper(slow.count_corrected(repeated)), atol=1e-5
    )


def test_pairs_within_one_block_are_left_out_and_reported():
    data, models = make_study(4, words=40, subjects=2)
    data = {s: make_trials(np.random.default_rng(n), [1] * 40) for n, s in enumerate(data)}
    result = clusterrsa.rsa(data, models, estimator="crossblock", whiten=False, **QUICK)
    assert result["pairs_left_out"].values.tolist() == [60, 60]
    assert "60 of a subject's 780 pairs" in " ".join(result.attrs["notes"])
    expected = slow.spearman(upper(slow.crossblock(data["s1"])), upper(slow.cosines(models["m0"])))
    assert result["score"].sel(subject="s1", model="m0") == pytest.approx(expected, abs=1e-5)


def test_two_channels_tie_exactly():
    trials = make_trials(np.random.default_rng(5), range(3, 12), channels=2)
    assert set(np.unique(similarity(trials, features="time", estimator="plain"))) == {-1, 1}


def test_an_analysis_can_restore_or_move_the_baseline():
    trials = make_trials(np.random.default_rng(6), range(3, 12))
    moved = trials - trials.isel(time=[0, 1]).mean("time")
    np.testing.assert_allclose(similarity(trials, baseline=(0, 0.01)), similarity(moved), atol=1e-5)


def test_equal_counts_draw_without_replacement_from_words_with_enough():
    data, models = make_study(7, words=8)
    rng = np.random.default_rng(7)
    data = {subject: make_trials(rng, [2, 5, 5, 5, 5, 5, 5, 3]) for subject in data}
    drawn = clusterrsa.rsa(data, models, estimator="plain", equal_counts=5, repeats=3, **QUICK)
    whole = clusterrsa.rsa(data, models, estimator="plain", exclude=["w00", "w07"], **QUICK)
    assert drawn.sizes["word"] == 6
    for name in ("score", "noise_ceiling", "grand_score"):
        xr.testing.assert_allclose(drawn[name], whole[name], atol=1e-6)
    fewer = [
        clusterrsa.rsa(data, models, equal_counts=4, repeats=2, seed=s, **QUICK)["score"]
        for s in (1, 1, 2)
    ]
    assert fewer[0].equals(fewer[1]) and not fewer[0].equals(fewer[2])


@pytest.mark.parametrize(
    ("spoil", "settings", "message"),
    [
        (lambda t: t.where(t["word"] != "w03", 0), {}, "'w03' is flat"),
        (lambda t: t.where(t["time"] != 0.02, 7), {"features": "time"}, "flat at 0.02 s"),
        (lambda t: t * 0 + t[0].values, {}, "is flat"),
        (lambda t: t * 0 + t[0].values, {"metric": "euclidean"}, "is flat"),
        (lambda t: t.isel(channel=[0]), {"features": "time"}, "one value in each pattern"),
        (lambda t: t.isel(trial=t["word"].isin(["w00", "w01"]).values), {}, "too few words"),
        (lambda t: t, {"window": (0, 500)}, "times are seconds"),
        (lambda t: t, {"channels": ["Czz"]}, "Did you mean 'Cz'"),
    ],
)
def test_what_is_undefined_is_refused(spoil, settings, message):
    data, models = make_study(8, subjects=1)
    with pytest.raises(InputError, match=message):
        clusterrsa.rsa(spoil(data["s0"]), models, **settings)


def test_trials_that_are_ordered_by_word_are_pointed_out():
    data, models = make_study(0, subjects=2, words=30)
    data["s1"] = data["s1"].sortby("word").drop_vars("onset")
    notes = clusterrsa.rsa(data, models, **QUICK).attrs["notes"]
    assert any(note.startswith("The trials of 's1' are ordered by word") for note in notes)


@pytest.mark.parametrize("metric", ["euclidean", "crossnobis"])
def test_distances_do_not_follow_trial_counts_on_noise(metric):
    rng, counts = np.random.default_rng(0), np.geomspace(12, 300, 24).astype(int)
    data = [make_trials(rng, counts, channels=3, samples=1, signal=0) for _ in range(150)]
    words, rarity = np.unique(data[0]["word"]), -np.log(counts)
    labels = {"word": words, "other_word": words}
    rare = xr.DataArray(rarity + rarity[:, None] + 100 * np.eye(24), labels)
    score = clusterrsa.rsa(data, rare, metric=metric, noise_ceiling=False, **QUICK)["score"]
    assert abs(score.mean()) < 2.5 * score.std() / np.sqrt(len(data))


def test_unequal_counts_leave_a_noiseless_distance_as_it_is():
    trials = make_trials(np.random.default_rng(1), np.linspace(100, 300, 6).astype(int), signal=1e3)
    expected = similarity(trials, metric="euclidean", estimator="plain")
    np.testing.assert_allclose(similarity(trials, metric="euclidean"), expected, rtol=0.03)
    with pytest.raises(InputError, match="distances between averages follow their trial counts"):
        similarity(clusterrsa.average(trials), metric="euclidean")
