import mne
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from clusterrsa import InputError
from tests.analyses.listening import (
    CHANNELS,
    EPOCH,
    LAGS,
    QUICK,
    RATE,
    TIMES,
    as_epochs,
    as_raw,
    bump,
    lagged_design,
    overlaid,
    properties,
    samples_of,
    story,
    times,
)

EVENTS = story()
TRUTH = np.array([2 * bump(0.4), -bump(0.2)])
RESPONSES = 3 * bump(0.1) + np.tensordot(EVENTS[["a", "b"]].to_numpy(), TRUTH, 1)


def fit(data, models=("a", "b"), **settings):
    return clusterrsa.regression(data, properties(*models), **QUICK | settings).isel(subject=0)


def fit_raw(signal, events=EVENTS, **settings):
    return fit(as_raw(signal), events=events, epoch=EPOCH, **settings)


def apart(events, seed=0):
    eeg = np.random.default_rng(seed).normal(size=(len(events), 3, len(TIMES)))
    spread = events.assign(onset=2.0 * np.arange(len(events)) + 1)
    return as_epochs(np.zeros((3, RATE * (2 * len(events) + 2))), spread).copy(data=eeg)


def test_classes_interactions_and_covariates_equal_numpys_least_squares():
    kinds = np.array(["noun", "verb", "other"])[EVENTS["word"].str[1:].astype(int) % 3]
    trials = apart(EVENTS.assign(kind=kinds))
    result = fit(
        trials,
        ("a", "b", "kind"),
        covariates="b",
        interactions=[["a", "kind"]],
        reference={"kind": "Other"},
    )
    a, noun, verb = EVENTS["a"], kinds == "noun", kinds == "verb"
    design = np.column_stack([np.ones(len(a)), a, noun, verb, a * noun, a * verb, EVENTS["b"]])
    expected = np.linalg.lstsq(design, trials.values.reshape(len(a), -1))[0].reshape(7, 3, -1)
    labels = ["a", "kind=noun", "kind=verb", "a × kind=noun", "a × kind=verb"]
    assert result["model"].values.tolist() == labels
    np.testing.assert_allclose(result["coefficient"], expected[1:6], atol=1e-6)
    np.testing.assert_allclose(result["intercept"], expected[0], atol=1e-6)
    assert result["coefficient"].attrs["units"] == "µV" and not result["deconvolved"]


def test_deconvolution_equals_mnes():
    raw = as_raw(overlaid(EVENTS, RESPONSES))
    events = np.column_stack([samples_of(EVENTS), np.zeros(300, int), np.ones(300, int)])
    expected = mne.stats.linear_regression_raw(
        raw, events, {"word": 1}, *EPOCH, covariates=EVENTS[["a", "b"]]
    )
    result = fit(raw, events=EVENTS, epoch=EPOCH)
    for name in ("a", "b"):
        ours = result["coefficient"].sel(model=name)
        np.testing.assert_allclose(ours, expected[name].data * 1e6, atol=1e-5)
    np.testing.assert_allclose(result["intercept"], expected["word"].data * 1e6, atol=1e-5)


def test_marked_spans_are_left_out_and_other_words_share_a_response():
    signal, events = overlaid(EVENTS, RESPONSES), EVENTS.assign(skip=EVENTS.index % 5 == 0)
    signal[:, 1000:1050] = 300
    raw = as_raw(signal).set_annotations(mne.Annotations(20, 1, "BAD_move"))
    result = fit(raw, events=events, epoch=EPOCH)
    clean = np.ones(signal.shape[1], bool)
    clean[1000:1050] = False
    for sample in samples_of(events[~events["skip"]]):
        if sample + LAGS[0] < 1050 and sample + LAGS[-1] >= 1000:
            clean[sample + LAGS] = False
    heights = np.column_stack([events["a"], events["b"], np.ones(300)]) * ~events[["skip"]].values
    design = lagged_design(events, np.column_stack([heights, events["skip"]]), len(clean))
    expected = np.linalg.lstsq(design[clean], signal.T[clean])[0].reshape(4, -1, 3)
    np.testing.assert_allclose(result["coefficient"], expected[:2].swapaxes(1, 2), atol=1e-5)


@pytest.mark.parametrize("given", ["recording", "offset", "runs", "epochs", "baselined epochs"])
def test_planted_responses_come_back_at_their_own_times(given):
    signal = overlaid(EVENTS, RESPONSES, noise=0)
    epochs = as_epochs(signal, EVENTS)
    if given == "runs":
        halves = [EVENTS[:150], EVENTS[150:]]
        runs = [overlaid(half, RESPONSES[half.index], noise=0) for half in halves]
        result = fit({"s": [as_raw(runs[0]), as_raw(runs[1] - 500)]}, events=halves, epoch=EPOCH)
    elif "epochs" in given:
        result = fit(epochs - epochs[:, :, :5].mean("time") * (given != "epochs"))
    else:
        result = fit_raw(signal + 5000 * (given == "offset"))
    np.testing.assert_allclose(result["coefficient"], TRUTH, atol=1e-3)
    assert abs(fit(epochs, deconvolve=False)["coefficient"] - TRUTH).max() > 0.2


def test_words_at_a_fixed_pace_still_give_their_slopes():
    events = EVENTS.assign(onset=1 + 0.3 * np.arange(300))
    result = fit_raw(overlaid(events, RESPONSES, noise=0) + 100, events)
    np.testing.assert_allclose(result["coefficient"], TRUTH, atol=1e-3)


def test_window_and_baseline_apply_to_the_deconvolved_responses():
    signal = overlaid(EVENTS, RESPONSES)
    whole = fit_raw(signal)["coefficient"]
    part = fit_raw(signal, window=[0.3, 0.5], baseline=[-0.1, 0], channels="Pz")["coefficient"]
    expected = whole - whole.sel(time=slice(-0.1, 0)).mean("time")
    np.testing.assert_allclose(part, expected.sel(channel=["Pz"], time=part["time"]), atol=1e-9)


def test_epochs_whose_onsets_overlap_but_whose_signals_differ_count_as_apart():
    trials = apart(EVENTS)
    result = fit(trials.assign_coords(onset=("trial", EVENTS["onset"].to_numpy())))
    np.testing.assert_allclose(result["coefficient"], fit(trials)["coefficient"])
    assert "do not hold the same signal" in result.attrs["notes"][0]


@pytest.mark.parametrize("deconvolve", [True, False])
def test_the_word_test_keeps_a_true_effect_and_drops_arbitrary_responses(deconvolve):
    rng, codes = np.random.default_rng(3), EVENTS["word"].str[1:].astype(int)
    events = EVENTS.assign(a=rng.normal(size=60)[codes], b=rng.normal(size=60)[codes])
    responses = times(-events["a"], bump(0.4)) + times(3 * rng.normal(size=60)[codes], bump(0.15))
    subjects = [as_epochs(overlaid(events, responses, seed=seed), events) for seed in range(9)]
    result = clusterrsa.regression(
        subjects, properties("a", "b"), deconvolve=deconvolve, permutations=299, bootstrap=0
    )
    assert result["p_group"].sel(model="b").min() < 0.05 < result["p_words"].sel(model="b").min()
    peak = result.sel(model="a", channel="Pz", time=0.4)
    assert peak["p_group"] < 0.05 and peak["p_words"] < 0.05 and peak["coefficient_mean"] < -0.8
    assert result["p_group"].attrs["tails"] == 2


@pytest.mark.parametrize(
    ("models", "settings", "message"),
    [
        (("a", "b", "sum"), {}, "'a', 'b'.* 'sum' are collinear"),
        (("a", "b"), {"interactions": [["a", "bb"]]}, "no predictor 'bb'"),
        (("a", "b"), {"interactions": [["a"]]}, "needs two predictors"),
        (("a", "b"), {"reference": {"a": "x"}}, "'a' has no classes"),
    ],
)
def test_a_design_that_cannot_be_fitted_is_refused(models, settings, message):
    with pytest.raises(InputError, match=message):
        fit(apart(EVENTS.assign(sum=EVENTS["a"] + 2 * EVENTS["b"] + 1)), models, **settings)


def test_a_predictor_that_one_subject_cannot_estimate_is_missing_for_that_subject_alone():
    subjects = {"full": apart(EVENTS), "short": apart(EVENTS.assign(b=1.0))}
    result = clusterrsa.regression(subjects, properties("a", "b"), **QUICK)
    assert result["coefficient"].isnull().all(["channel", "time"]).values.tolist() == [
        [False, False],
        [False, True],
    ]
    alone = fit(subjects["short"], ("a",))["coefficient"][0]
    np.testing.assert_allclose(result["coefficient"][1, 0], alone, atol=1e-9)


def test_a_study_file_leaves_out_rejected_trials_and_writes_its_report(tmp_path):
    events = EVENTS.assign(onset=EVENTS["onset"] + 10 * (EVENTS.index >= 150))
    signal = overlaid(events, RESPONSES, noise=0)
    signal[0, [700, samples_of(events)[149] + 250]] = 5000  # Within a trial, and in the pause.
    as_raw(signal + 80).save(tmp_path / "sub-1_raw.fif", verbose="error")
    events.to_csv(tmp_path / "events.csv", index=False)
    (tmp_path / "study.toml").write_text(
        '[eeg]\nfiles = "sub-{subject}_raw.fif"\n[events]\ntable = "events.csv"\n'
        "[preprocess]\nepoch = [-0.1, 0.7]\nreject = { microvolts = 200 }\n"
        '[models.a]\nproperty = "a"\n[models.b]\nproperty = "b"\n'
        '[analyses.slopes]\nkind = "regression"\npermutations = 99\n'
        '[analyses.trf]\nkind = "trf"\nmodels = "a"\ncovariates = "b"\npermutations = 99\n'
    )
    clusterrsa.run(tmp_path / "study.toml", tmp_path / "out", workers=1)
    results = clusterrsa.open_results(tmp_path / "out")
    np.testing.assert_allclose(results["slopes"]["coefficient"][0], TRUTH, atol=1e-3)
    np.testing.assert_allclose(results["trf"]["kernel"][0, 0, 0], TRUTH[0], atol=0.05)
    assert results["trf"]["score"].min() > 0.99
    page = (tmp_path / "out" / "report.html").read_text()
    assert "Overlapping responses were separated" in page and "ridge regression" in page


def test_the_slope_on_cloze_is_the_published_one_and_a_finding(real_data):
    table = pd.read_csv(real_data / "cloze" / "trials.csv").dropna(subset=["cloze", "n400"])
    subjects = {}
    for subject, own in table.groupby("subject"):
        labels = {"word": ("trial", own["noun"].values), "cloze": ("trial", own["cloze"].values)}
        labels |= {"channel": CHANNELS[1:2], "time": [0.4]}
        amplitudes = own["n400"].values[:, None, None]
        subjects[subject] = xr.DataArray(amplitudes, labels, ("trial", "channel", "time"))
    result = clusterrsa.regression(subjects, properties("cloze"), permutations=999)
    assert result["coefficient_mean"].item() == pytest.approx(1.96, abs=0.005)
    assert max(result["p_group"].item(), result["p_words"].item()) < 0.01


def test_a_few_very_frequent_words_do_not_fool_the_word_test():
    counts = np.array([60, 40, 25, *[2] * 37])
    codes = np.repeat(np.arange(40), counts)
    # Each of the 1,000 samples is a study of its own, with arbitrary responses to the words.
    responses = np.random.default_rng(0).normal(size=(40, 1, 1000))[codes]
    labels = {"word": ("trial", [f"w{code}" for code in codes]), "channel": ["Cz"]}
    labels |= {"common": ("trial", np.log(counts)[codes]), "time": np.arange(1000) / 1000}
    trials = xr.DataArray(responses, labels, ("trial", "channel", "time"))
    result = clusterrsa.regression(trials, properties("common"), permutations=399, bootstrap=0)
    assert (result["p_words_uncorrected"] < 0.05).mean() < 0.065


def points_of_their_own(eeg, predictor):
    """Trials of different words, in which each sample is a study."""
    labels = {"word": ("trial", [f"w{row}" for row in range(len(eeg))]), "channel": ["Cz"]}
    labels |= {"a": ("trial", predictor), "time": np.arange(eeg.shape[1]) / 1000}
    return xr.DataArray(eeg[:, None], labels, ("trial", "channel", "time"))


@pytest.mark.parametrize(("subjects", "drift"), [(1, 3), (12, 0.3)])
def test_drift_does_not_pass_for_the_effect_of_a_slow_predictor_nor_hide_a_true_one(
    subjects, drift
):
    rng = np.random.default_rng(0)
    predictor = np.repeat([0, 1.0], 160) + 0.5 * rng.normal(size=320)
    shared = drift * rng.normal(size=(320, 400)).cumsum(0) / 10
    shared[:, :20] += predictor[:, None]
    data = [
        points_of_their_own(shared + rng.normal(size=(320, 400)), predictor)
        for _ in range(subjects)
    ]
    result = clusterrsa.regression(data, properties("a"), permutations=199, bootstrap=0)
    rejected = (result["p_words_uncorrected"] < 0.05).values.ravel()
    assert rejected[:20].all() and rejected[20:].mean() < 0.08


def test_blocks_in_balanced_orders_keep_their_effect():
    rng, data = np.random.default_rng(0), []
    for subject in range(8):
        predictor = np.repeat([subject % 2, 1.0 - subject % 2], 60)
        data.append(
            points_of_their_own(0.5 * predictor[:, None] + rng.normal(size=(120, 9)), predictor)
        )
    result = clusterrsa.regression(data, properties("a"), permutations=199, bootstrap=0)
    assert (result["p_words"] < 0.05).all()
