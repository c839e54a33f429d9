import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

import clusterrsa
from clusterrsa import InputError
from clusterrsa.analyses.trf.folds import cut_folds
from tests.analyses.listening import (
    EPOCH,
    LAGS,
    QUICK,
    RATE,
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
WORDS, CODES = [f"w{number}" for number in range(60)], EVENTS["word"].str[1:].astype(int)
VECTORS = np.random.default_rng(1).normal(size=(60, 3))
TRUTH = np.array([bump(0.4), -bump(0.2), 0 * bump(0)])
RESPONSES = np.tensordot(VECTORS[CODES], TRUTH, 1)


def fit(signal, models=(WORDS, VECTORS), events=EVENTS, **settings):
    options = {"events": events, "epoch": EPOCH} | QUICK | settings
    return clusterrsa.trf(as_raw(signal), models, **options).isel(subject=0)


def test_kernels_equal_mtrfs_at_a_fixed_penalty():
    mtrf = pytest.importorskip("mtrf")
    signal = overlaid(EVENTS, RESPONSES)
    stimulus = np.zeros((signal.shape[1], 3))
    stimulus[samples_of(EVENTS)] = VECTORS[CODES]
    peer, penalty = mtrf.TRF(), 0.3 * stimulus.var(0).mean() * len(stimulus)
    peer.train(stimulus, signal.T, RATE, *EPOCH, penalty / RATE, verbose=False)
    ours = fit(signal, penalties=0.3, word_onsets=False)["kernel"][0]
    np.testing.assert_allclose(ours, peer.weights.swapaxes(1, 2) / RATE, atol=1e-6)


def test_nested_banded_scores_equal_those_of_explicit_predictions():
    signal, grid = overlaid(EVENTS, RESPONSES + bump(0.1), noise=3).T, (0.01, 1, 100)
    heights = np.column_stack([np.ones(300), VECTORS[CODES] - VECTORS[CODES].mean(0)])
    folds = np.array_split(np.arange(len(signal)), 3)
    design = lagged_design(EVENTS, heights, len(signal))
    xs, ys = (
        [values[fold] - values[fold].mean(0) for fold in folds] for values in (design, signal)
    )
    # Words last for 6 to 8 samples, and adapt to the one before.
    lengths, onsets = 6 + CODES.to_numpy()[:, None] % 3, EVENTS["onset"]
    lasting = sum(
        lagged_design(EVENTS.assign(onset=onsets + step / RATE), step < lengths, len(signal))
        for step in range(8)
    )
    adaptation = np.exp(-np.diff(onsets, prepend=-np.inf)[:, None] / 0.5)
    adapted = lagged_design(EVENTS, adaptation, len(signal))
    timing = np.hstack([lasting, adapted, np.ones((len(signal), 1))])
    squares, widths = len(design) * design.var(0), [len(LAGS), 3 * len(LAGS)]
    scales = np.array([squares[: len(LAGS)].mean(), squares[len(LAGS) :].mean()])

    def predict(train, test, penalties):
        ridge = np.repeat(penalties * scales[: len(penalties)], widths[: len(penalties)])
        x, y = (np.vstack([values[fold] for fold in train]) for values in (xs, ys))
        x = x[:, : len(ridge)]
        return xs[test][:, : len(ridge)] @ np.linalg.solve(x.T @ x + np.diag(ridge), x.T @ y)

    def score(train, test, penalties):
        return np.corrcoef(predict(train, test, penalties).T, ys[test].T).diagonal(3)

    def error(train, test, penalties):
        return (predict(train, test, penalties) - ys[test]).var(0) / ys[test].var(0)

    def partial(train, test, penalties):
        both = np.hstack([predict(train, test, penalties), ys[test]])
        held = np.hstack([xs[test][:, : len(LAGS)], timing[folds[test]]])
        return np.corrcoef((both - held @ np.linalg.lstsq(held, both)[0]).T).diagonal(3)

    def inner(outer, penalties):
        first, second = set(range(3)) - {outer}
        return -np.mean([error([first], second, penalties), error([second], first, penalties)])

    expected, chosen = [], []
    for outer in range(3):
        onsets = max(grid, key=lambda penalty: inner(outer, [penalty]))
        chosen.append(max(grid, key=lambda penalty: inner(outer, [onsets, penalty])))
        train = set(range(3)) - {outer}
        fits = (train, outer, [onsets, chosen[-1]]), (train, outer, [onsets])
        expected.append([score(*fits[0]), score(*fits[1]), partial(*fits[0])])
    full, alone, beyond = np.average(expected, 0, [len(fold) for fold in folds])
    events = EVENTS.assign(duration=lengths / RATE)
    result = fit(signal.T, events=events, folds=3, penalties=grid).isel(model=0)
    assert result["penalty"].values.tolist() == chosen
    np.testing.assert_allclose(result["score"], full, atol=1e-6)
    np.testing.assert_allclose(result["gain"], full - alone, atol=1e-6)
    np.testing.assert_allclose(result["partial_score"], beyond, atol=1e-4)


def test_a_wide_idle_covariate_costs_no_gain_and_the_penalties_extend():
    signal = overlaid(EVENTS, RESPONSES, noise=0.002)
    models = {
        "true": (WORDS, VECTORS),
        "idle": (WORDS, 1e3 * np.random.default_rng(0).random((60, 40))),
    }
    result = fit(signal, models, covariates="idle", components=6, folds=3)
    assert result["gain"].min() > 0.6
    assert fit(signal)["penalty"].min() < 1e-3
    assert "'idle' was reduced to 6 principal components" in result.attrs["notes"][0]


def test_a_kernel_is_recovered_under_the_sound_and_what_only_follows_the_sound_gains_nothing(
    tmp_path,
):
    loudness = np.exp(0.5 * EVENTS["a"].to_numpy() / EVENTS["a"].std())
    signal = overlaid(EVENTS, times(EVENTS["b"] - 5, bump(0.4)), noise=0.3)
    envelope = np.zeros(signal.shape[1])
    for sample, height in zip(samples_of(EVENTS), loudness, strict=True):
        envelope[sample : sample + 7] = height * np.hanning(9)[1:-1]
    fine = np.interp(np.arange(160 * len(envelope)) / 160, np.arange(len(envelope)), envelope)
    wave = 0.1 * fine * np.sin(2 * np.pi * 440 / 8000 * np.arange(len(fine)))
    wavfile.write(tmp_path / "story.wav", 8000, wave.astype(np.float32))
    signal += [np.convolve(envelope, course)[5:-35] for course in bump(0.12, 0.03)]
    events = EVENTS.assign(loud=loudness, audio_onset=EVENTS["onset"])
    models = properties("b", "loud") | {"sound": {"audio": str(tmp_path / "story.wav")}}
    both = fit(signal, models, events, covariates="b")
    assert both["model"].values.tolist() == ["loud"]
    assert both["gain"].max() < 0.01
    assert fit(signal, properties("b", "loud"), events, covariates="b")["gain"].min() > 0.03
    del models["loud"]
    np.testing.assert_allclose(fit(signal, models, events)["kernel"][0, 0], bump(0.4), atol=0.12)
    del models["b"]
    sound = fit(signal, models, events, permutations=99)
    assert sound["p_words"].min() < 0.05
    assert sound["kernel"][0, 0, 2].idxmax("time") == pytest.approx(0.12, abs=0.021)


def test_the_word_test_keeps_a_true_model_and_drops_one_that_only_tells_words_apart():
    arbitrary = np.random.default_rng(5).normal(size=(60, 3))
    events, subjects = story(count=1500, vocabulary=40), []
    codes = events["word"].str[1:].astype(int)
    for seed in range(6):
        mixing = np.random.default_rng(seed).normal(size=(3, 3))
        responses = np.tensordot(VECTORS[codes] @ mixing, TRUTH, 1)
        subjects.append(as_epochs(overlaid(events, responses, seed=seed), events))
    models = {"true": (WORDS, VECTORS), "arbitrary": (WORDS, arbitrary)}
    result = clusterrsa.trf(subjects, models, folds=3, permutations=199, partition=True)
    true, arbitrary = (result.sel(model=name) for name in models)
    assert (true["p_group"] < 0.05).all() and (true["p_words"] < 0.05).all()
    assert arbitrary["p_group"].min() < 0.05 < arbitrary["p_words"].min()
    assert abs(arbitrary["unique_variance"]).mean() < 0.2 * arbitrary["shared_variance"].mean()
    assert true["unique_variance"].mean() > 3 * true["shared_variance"].mean()


@pytest.mark.parametrize("lengths", [[300], [200, 40, 90], [50, 60, 70, 50, 60, 70, 3]])
def test_folds_hold_each_clean_sample_once_and_never_part_of_one_run_with_another(lengths):
    stops = np.cumsum(lengths)
    runs, run_of = (
        np.column_stack([stops - lengths, stops]),
        np.repeat(range(len(lengths)), lengths),
    )
    clean = np.random.default_rng(0).random(stops[-1]) > 0.1
    folds = [
        np.concatenate([np.arange(*part) for part in fold])
        for fold in cut_folds(clean, runs, 5, 10)
    ]
    usable = clean & (np.array(lengths)[run_of] > 10)
    assert len(folds) == 5 and np.concatenate(folds).tolist() == np.flatnonzero(usable).tolist()
    for fold in folds:
        own = set(run_of[fold])
        assert len(own) == 1 or len(fold) == (clean & np.isin(run_of, list(own))).sum()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"baseline": [-0.1, 0]}, "baseline does not apply"),
        ({"partition": True}, "needs two models"),
        ({"events": EVENTS[:8]}, "too short for 5 folds"),
        ({"events": pd.DataFrame({"word": ["a"]})}, "onset"),
        ({"models": {"property": "spelling"}}, "only compares pairs"),
    ],
)
def test_what_cannot_be_fitted_is_refused(settings, message):
    signal = overlaid(EVENTS, RESPONSES)
    with pytest.raises(InputError, match=message):
        fit(signal[:, :300] if "folds" in message else signal, **settings)


def test_the_noise_ceiling_brackets_the_correlation_with_the_true_signal():
    events = EVENTS.assign(token=[f"t{row}" for row in EVENTS.index])
    true = overlaid(events, RESPONSES, noise=0)
    signals = [overlaid(events, RESPONSES, seed=seed) for seed in range(8)]
    raws = [as_raw(signal + 100 * seed) for seed, signal in enumerate(signals)]
    result = clusterrsa.trf(
        raws, (WORDS, VECTORS), events=events, epoch=EPOCH, penalties=1, **QUICK
    )
    heard = slice(samples_of(events)[0], samples_of(events)[-1] + LAGS[-1] + 1)
    own = np.array(signals)[:, :, heard]
    others = own.sum(0) - own
    lower = np.mean([np.corrcoef(*pair).diagonal(3) for pair in zip(own, others, strict=True)], 0)
    np.testing.assert_allclose(result["noise_ceiling"].sel(bound="lower"), lower, atol=2e-3)
    best = np.corrcoef(true[:, heard], own[0]).diagonal(3)
    assert (lower < best).all() and (best < result["noise_ceiling"].sel(bound="upper")).all()


def test_each_condition_has_the_kernel_and_the_slope_of_its_own_run():
    halves = [EVENTS[:150].assign(task="attend"), EVENTS[150:].assign(task="ignore")]
    raws = [
        as_raw(overlaid(half, times(size * half["a"], bump(0.4)), noise=0.01))
        for half, size in zip(halves, (2, -1), strict=True)
    ]
    options = {"events": halves, "epoch": EPOCH, "by": "task"} | QUICK
    kernel = clusterrsa.trf({"s": raws}, properties("a"), **options)["kernel"]
    slope = clusterrsa.regression({"s": raws}, properties("a"), **options)["coefficient"]
    for found in (kernel, slope):
        np.testing.assert_allclose(found.squeeze(), times([2, -1], bump(0.4)), atol=0.03)


def test_a_subject_with_too_little_signal_has_no_score_and_stops_nobody():
    signal = overlaid(EVENTS, RESPONSES)
    raws, events = [as_raw(signal), as_raw(signal[:, :300])], [EVENTS, EVENTS[:8]]
    result = clusterrsa.trf(
        raws, (WORDS, VECTORS), events=events, epoch=EPOCH, penalties=1, **QUICK
    )
    assert result["gain"].notnull().all(["model", "channel"]).values.tolist() == [True, False]
    assert "too little signal" in result.attrs["notes"][0]


def listeners(events, responses, count=7, noise=1.0):
    signals = (overlaid(events, responses, noise=noise, seed=seed) for seed in range(count))
    return [as_epochs(signal, events) for signal in signals]


SMALL = {"folds": 3, "permutations": 99, "bootstrap": 0, "noise_ceiling": False, "window": (0, 0.5)}


def test_a_model_beats_another_over_words_only_if_its_lead_holds_for_new_words():
    rng, events = np.random.default_rng(2), story(count=900)
    codes, true = events["word"].str[1:].astype(int), VECTORS[:, :1]
    sizes = true[:, 0] + 1.3 * rng.normal(size=60)
    models = {"true": true, "idle": rng.normal(size=(60, 1))}
    # With more features it recalls more of each word's own response, and knows no more.
    models["padded"] = np.hstack([true, rng.normal(size=(60, 11))])
    subjects = listeners(events, times(sizes[codes], bump(0.3)))
    result = clusterrsa.trf(subjects, {name: (WORDS, own) for name, own in models.items()}, **SMALL)
    real = result.sel(model="true", other_model="idle", channel="Pz")
    assert real["difference"] > 0 and max(real["p_difference"], real["p_difference_words"]) < 0.05
    recalled = result.sel(model="padded", other_model="true", channel="Pz")
    assert recalled["difference"] > 0 and recalled["p_difference"] < 0.05
    assert recalled["p_difference_words"] > 0.2


@pytest.mark.parametrize("kind", ["trf", "regression"])
@pytest.mark.parametrize("cause", ["condition", "one word"])
def test_conditions_differ_over_words_only_if_many_words_differ(kind, cause):
    events = story(count=900)
    codes, later = events["word"].str[1:].astype(int), events.index >= 450
    events = events.assign(a=VECTORS[codes, 0], task=np.where(later, "second", "first"))
    if cause == "condition":
        sizes = events["a"] * np.where(later, 1.5, 0.3)
    else:
        sizes = 0.3 * events["a"] + 8 * later * (codes == VECTORS[:, 0].argmax())
    subjects = listeners(events, times(sizes, bump(0.3)))
    settings = SMALL if kind == "trf" else {"permutations": 99, "window": (0.3, 0.3)}
    result = clusterrsa.analyse(kind, subjects, properties("a"), by="task", **settings)
    peak = result.sel(channel="Pz").squeeze()
    assert peak["condition_difference"] > 0 and peak["p_condition_difference_uncorrected"] < 0.05
    assert (peak["p_condition_difference_words"] < 0.05) == (cause == "condition")


@pytest.mark.parametrize("kind", ["trf", "regression"])
def test_a_model_that_knows_how_long_words_last_is_no_finding_if_only_sound_is_heard(kind):
    rng, events = np.random.default_rng(4), story(count=600)
    codes, lengths = events["word"].str[1:].astype(int), rng.integers(2, 8, 60)
    samples = lengths[codes]
    events = events.assign(duration=samples / RATE, a=(lengths + rng.normal(size=60))[codes])
    steps = np.cumsum([np.roll(bump(0.1, 0.03), lag, -1) for lag in range(8)], 0)
    settings = SMALL if kind == "trf" else {"permutations": 99, "window": (0.1, 0.3)}
    result = clusterrsa.analyse(
        kind, listeners(events, steps[samples - 1]), properties("a"), **settings
    )
    seen = result["gain_mean"] if kind == "trf" else result["coefficient_mean"]
    assert seen.max() > 0.01 and result["p_words"].min() > 0.05
