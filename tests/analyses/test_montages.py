"""Subjects with different channels, against analyses of each subject or each channel alone."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import clusterrsa
from clusterrsa import InputError
from clusterrsa.labelled.between import _among
from clusterrsa.report.reading import significant
from tests.studies import write_study

CHANNELS = ["Fz", "C3", "Cz", "C4", "Pz", "Oz"]
WORDS = [f"w{number:02}" for number in range(30)]
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 3))
MODEL, NUMBER = (WORDS, VECTORS), {"x": {"property": "x"}}
TIMES = np.arange(8) / 20
# Only the first subject has Oz, and the others lack these too.
LACKING = ["C3", "Pz", "", "Pz", "Fz C3", "", "Pz", "", "C4", ""]
QUICK = {"permutations": 0, "bootstrap": 0, "workers": 1}
PLAIN = {"noise_ceiling": False, "controls": False}


def subject(seed, effect=0.0, at=CHANNELS):
    """Each word three times. The effect lies in the last four samples of the channels `at`."""
    rng = np.random.default_rng([1, seed])
    codes = np.concatenate([rng.permutation(len(WORDS)) for _ in range(3)])
    eeg = rng.normal(size=(len(codes), len(CHANNELS), len(TIMES)))
    weights = np.random.default_rng(2).normal(size=(3, len(CHANNELS), 4))
    weights[0] = 1
    eeg[..., 4:] += (
        effect * np.tensordot(VECTORS[codes], weights, 1) * np.isin(CHANNELS, at)[:, None]
    )
    columns = {"word": np.array(WORDS)[codes], "onset": 2.0 * np.arange(len(codes))}
    columns |= {"x": VECTORS[codes, 0], "half": np.resize(["a", "b"], len(codes))}
    labels = {name: ("trial", values) for name, values in columns.items()}
    return xr.DataArray(
        eeg, labels | {"channel": CHANNELS, "time": TIMES}, ("trial", "channel", "time")
    )


def study(effect=0.3, at=CHANNELS, count=6):
    return {
        f"s{seed}": subject(seed, effect, at).drop_sel(channel=names.split() + ["Oz"] * (seed > 0))
        for seed, names in enumerate(LACKING[:count])
    }


def holders(data, channel):
    return {name: own for name, own in data.items() if channel in own["channel"]}


@pytest.mark.parametrize(
    ("kind", "models", "variable", "settings"),
    [
        ("rsa", MODEL, "score", {"controls": False}),
        ("rsa", MODEL, "score", {"features": "time", "metric": "crossnobis", **PLAIN}),
        ("rsa", MODEL, "score", {"features": "searchlight", "comparator": "rho_a", **PLAIN}),
        ("rsa", MODEL, "score", {"features": "time_by_time", **PLAIN}),
        ("trial_rsa", MODEL, "adjusted_score", {"controls": False}),
        ("encoding", MODEL, "score", {"borrow": False, "whiten": True, **PLAIN}),
        ("regression", NUMBER, "coefficient", {}),
        ("trf", NUMBER, "kernel", {"noise_ceiling": False}),
    ],
)
def test_a_subject_has_what_their_own_channels_give_alone(kind, models, variable, settings):
    data = study(count=5)
    together = clusterrsa.analyse(kind, data, models, **QUICK, **settings)
    alone = clusterrsa.analyse(kind, data["s4"], models, **QUICK, **settings)[variable]
    own = together[variable].sel(subject="s4")
    if "channel" in own.dims:
        alone = alone.reindex(channel=own["channel"])
        counts = together["channel_subjects"].sel(channel=CHANNELS)
        assert counts.values.tolist() == [4, 3, 5, 5, 3, 1]
    np.testing.assert_allclose(own, alone.isel(subject=0), atol=1e-4)
    assert together["subject_channels"].values.tolist() == [5, 4, 5, 4, 3]
    assert "Subjects had different channels, 3 to 5 each" in together.attrs["methods"]
    assert not any("flat" in note or "NaN for" in note for note in together.attrs["notes"])


@pytest.mark.parametrize(
    ("kind", "models", "variables", "settings"),
    [
        (
            "erp",
            None,
            "erp difference_interval p_group_uncorrected p_words_uncorrected",
            {"by": "half"},
        ),
        ("regression", NUMBER, "coefficient_mean p_group_uncorrected p_words_uncorrected", {}),
        (
            "encoding",
            MODEL,
            "score_mean p_group_uncorrected noise_ceiling",
            {"borrow": False, "penalties": [1], "controls": False, "word_permutations": 0},
        ),
        (
            "trf",
            NUMBER,
            "gain_mean kernel_mean noise_ceiling p_words_uncorrected",
            {"penalties": [1]},
        ),
        (
            "rsa",
            {"a": MODEL, "b": (WORDS, VECTORS[:, :2])},
            "score_mean noise_ceiling p_words_uncorrected p_two_factor_uncorrected "
            "two_factor_difference_interval p_difference_words_uncorrected",
            {"features": "searchlight", "radius": 0.01, "width": 0.2, "word_bootstrap": 20}
            | {"controls": False},
        ),
    ],
)
def test_a_channel_has_what_its_subjects_give_alone(kind, models, variables, settings):
    data = study(effect=0.05)
    if kind == "encoding":
        # Words then differ in how many subjects have them at a channel.
        data["s1"] = data["s1"][data["s1"]["word"].isin(WORDS[8:])]
    settings = settings | {"permutations": 49, "correction": "max", "workers": 1}
    settings |= {} if kind == "erp" else {"bootstrap": 0}
    together = clusterrsa.analyse(kind, data, models, **settings)
    alone = clusterrsa.analyse(kind, holders(data, "Pz"), models, channels="Pz", **settings)
    for name in variables.split():
        own, expected = together[name].sel(channel="Pz"), alone[name].sel(channel="Pz")
        assert np.isfinite(expected).any(), name
        # A regression judges the drift that it damps from all channels together.
        tolerance = 0.05 if (kind, name) == ("regression", "p_words_uncorrected") else 1e-4
        np.testing.assert_allclose(own, expected, atol=tolerance, err_msg=name)
    assert together["p_group"].sel(channel="Oz").isnull().all()


@pytest.mark.parametrize(("count", "correction"), [(7, "cluster"), (10, "tfce")])
def test_an_effect_is_found_at_a_channel_that_some_subjects_lack(count, correction):
    data = study(effect=0.6, at=["C3", "C4"], count=count)
    settings = {"permutations": 199, "bootstrap": 200, "correction": correction, "workers": 1}
    result = clusterrsa.regression(data, NUMBER, **settings).squeeze("model")
    found = significant(result).squeeze()
    assert found.sel(channel="C4")[4:].all() and found.sum() <= 10
    values = result["coefficient"].sel(channel="C3").dropna("subject")
    student = stats.ttest_1samp(values, 0).confidence_interval()
    interval = result["coefficient_interval"].sel(channel="C3")
    np.testing.assert_allclose(interval, student, atol=0.03)


def test_the_t_of_two_subjects_does_not_swamp_the_other_channels():
    score = np.random.default_rng(0).normal(size=(7, 3, 40))
    score[:, 0, 20] += 5
    score[2:, 1:] = np.nan
    labels = {"subject": range(7), "channel": ["Fz", "Cz", "Pz"], "time": np.arange(40) / 100}
    result = clusterrsa.group_test(xr.DataArray(score, labels), correction="max", bootstrap=0)
    assert result["p_group"].squeeze()[0, 20] < 0.05


def test_groups_are_compared_at_each_channel_on_those_who_have_it():
    data, groups = study(effect=0, count=10), np.resize(["x", "y"], 10)
    for own in list(data.values())[1::2]:
        own.loc[{"channel": own["channel"].isin(["C3", "Cz"])}] += 1
    table = pd.DataFrame({"group": groups}, list(data))
    result = clusterrsa.erp(data, between="group", subjects=table, permutations=499, workers=1)
    values = result["subject_erp"].sel(channel="C3").squeeze().dropna("subject")
    first, second = (values[table.loc[values["subject"], "group"].values == g] for g in "xy")
    welch = stats.ttest_ind(second, first, equal_var=False).confidence_interval()
    np.testing.assert_allclose(
        result["between_effect_interval"].sel(channel="C3").squeeze(), welch, atol=1e-5
    )
    found = (result["p_between"].squeeze() < 0.05).all("time")
    assert found["channel"][found].values.tolist() == ["Cz", "C3"]


def test_shuffles_without_some_subjects_are_uniform_and_keep_the_others_in_place():
    rng, kept = np.random.default_rng(0), np.array([True, False, True, True, False])
    orders = rng.permuted(np.tile(np.arange(5), (3000, 1)), axis=1)
    fewer = _among(orders, kept)
    counts = np.unique(fewer, axis=0, return_counts=True)[1]
    assert len(counts) == 6 and stats.chisquare(counts).pvalue > 0.01
    stays = kept[orders[:, kept]]
    assert (np.flatnonzero(kept)[fewer] == orders[:, kept])[stays].all()


def test_a_larger_cap_in_one_group_is_no_difference_between_groups():
    data = {
        f"s{seed}": subject(seed, 0.3, CHANNELS[2:])[:, : 6 if seed < 6 else 2]
        for seed in range(12)
    }
    table = pd.DataFrame({"lab": ["a"] * 6 + ["b"] * 6}, list(data))
    settings = {"between": "lab", "subjects": table, "permutations": 99, "bootstrap": 0, **PLAIN}
    result = clusterrsa.rsa(data, MODEL, **settings)
    assert stats.ttest_ind(*result["score"].values.reshape(2, 6)).pvalue < 0.01
    shared = clusterrsa.rsa(data, MODEL, channels=CHANNELS[:2], **settings)
    assert result["p_between"].item() == shared["p_between"].item() > 0.05
    assert "compares the subjects without those channels" in " ".join(result.attrs["notes"])


def test_groups_with_no_channel_in_common_are_not_compared():
    data = [subject(seed)[:, slice(3) if seed < 3 else slice(3, 6)] for seed in range(6)]
    table = pd.DataFrame({"subject": range(1, 7), "lab": list("aaabbb")})
    for kind, models in (("erp", None), ("rsa", MODEL)):
        with pytest.raises(InputError, match="too few in common to be compared"):
            clusterrsa.analyse(kind, data, models, between="lab", subjects=table)


def test_conditions_are_compared_where_subjects_have_the_channel():
    result = clusterrsa.regression(study(), NUMBER, by="half", **QUICK).sel(channel="Pz")
    first, second = result["coefficient"].dropna("subject").transpose("condition", ...)
    np.testing.assert_allclose(result["condition_difference"][0], (second - first).mean("subject"))
    assert result["channel_subjects"] == 4


def test_priming_correlates_each_channel_over_the_items_that_it_has():
    rng = np.random.default_rng(0)
    held, strength = rng.normal(size=(2, len(WORDS)))
    data = {}
    for seed, (items, lacks) in enumerate([(slice(20), []), (slice(10, 30), ["Pz"])] * 2):
        own = subject(seed)[: len(WORDS)].assign_coords(
            word=("trial", WORDS),
            prime=("trial", [f"p{word}" for word in WORDS]),
            strength=("trial", strength),
            held=("trial", held),
        )
        data[seed] = (own + own["strength"])[items].drop_sel(channel=lacks)
    settings = {"covariates": "held", "controls": False, "contrast": "target", "permutations": 199}
    result = clusterrsa.priming(data, "strength", **settings).sel(channel="Pz").squeeze("model")
    alone = clusterrsa.priming(holders(data, "Pz"), "strength", **settings)
    np.testing.assert_allclose(result["score"], alone["score"].sel(channel="Pz")[0], atol=1e-5)
    assert (result["p_group"] < 0.05).all()
    passes = abs(result["score"]) >= result["threshold"] - 1e-6
    assert (passes == (result["p_group_uncorrected"] < 0.05)).all()


def test_averages_and_joined_arrays_are_nan_at_a_channel_that_a_subject_lacks():
    data = study(count=3)
    settings = {"estimator": "plain", **QUICK, **PLAIN}
    averages = clusterrsa.average(data)
    assert averages["erp"].sel(subject="s1", channel="Pz").isnull().all()
    figure = clusterrsa.figures.word_erps(averages, averages, "Pz")
    drawn = max(figure.axes[0].lines, key=lambda line: len(line.get_ydata())).get_ydata()
    expected = [own.sel(channel="Pz").mean("trial") for own in holders(data, "Pz").values()]
    np.testing.assert_allclose(drawn, np.mean(expected, 0), atol=1e-6)
    np.testing.assert_allclose(
        clusterrsa.rsa(averages, MODEL, **settings)["score"],
        clusterrsa.rsa(data, MODEL, **settings)["score"],
        atol=1e-4,
    )


def test_subjects_without_the_chosen_channels_are_left_out_and_a_map_needs_two():
    data = study(count=4)
    result = clusterrsa.rsa(data, MODEL, channels="pz", **QUICK)
    assert result["subject"].values.tolist() == ["s0", "s2"]
    assert "have none of the channels, and are left out: 's1', 's3'" in result.attrs["notes"][0]
    with pytest.raises(InputError, match="only subject 's0' has 'Oz'"):
        clusterrsa.erp(data, channels="Oz")
    apart = [subject(0)[:, :3], subject(1)[:, 3:]]
    assert clusterrsa.rsa(apart, MODEL, **QUICK)["score"].notnull().all()
    for kind, models in (("erp", None), ("encoding", MODEL), ("trf", NUMBER)):
        with pytest.raises(InputError, match="no two subjects share a channel"):
            clusterrsa.analyse(kind, apart, models)


def test_a_study_file_gives_the_same_and_has_its_report(tmp_path):
    data = study(effect=0.6)
    data["s2"] = data["s2"][:, ::-1].assign_coords(channel=lambda own: own["channel"].str.upper())
    text = (
        'eeg.files = "sub-{subject}-epo.fif"\nmodels.m.path = "m.txt"\n[analyses.map]\n'
        'kind = "encoding"\npermutations = 49\nbootstrap = 0\ncontrols = false\n'
    )
    write_study(tmp_path, data, {"m": pd.DataFrame(VECTORS, WORDS)}, text)
    clusterrsa.run(tmp_path / "study.toml", tmp_path / "out", workers=1, report=False)
    stored = clusterrsa.open_results(tmp_path / "out")["map"]
    direct = clusterrsa.encoding(data, MODEL, **QUICK, controls=False)
    np.testing.assert_allclose(stored["score"], direct["score"], atol=1e-3)
    trials = clusterrsa.open_trials(tmp_path / "out", "s2")
    assert trials["channel"].values.tolist() == ["Fz", "Cz", "C4", "Pz", "C3"]
    report = clusterrsa.write_report(tmp_path / "out")
    assert not report.problems and "no evidence" not in report.findings["map"][0]
    assert "each channel was tested on the 4 to 6 subjects who had it" in stored.attrs["methods"]
