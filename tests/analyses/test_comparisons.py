import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import clusterrsa
from clusterrsa import InputError
from clusterrsa.analyses.comparisons.matching import matched
from clusterrsa.report.findings import findings
from clusterrsa.study.subjects import read_subjects
from tests.analyses import listening
from tests.analyses.priming import helpers
from tests.studies import STUDY, command, write_study

WORDS = np.array([f"w{k:02}" for k in range(16)], object)
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 3))
MODELS = {"m": (list(WORDS), VECTORS)}
QUICK = {"permutations": 199, "bootstrap": 0}


def listener(seed, gains=(1, 1), repeats=(4, 4), noise=1.0):
    """Trials in the conditions a and b, whose last two samples follow the model."""
    rng = np.random.default_rng(seed)
    condition = np.repeat([0, 1], np.multiply(repeats, len(WORDS)))
    order = rng.permutation(len(condition))
    condition, word = condition[order], order % len(WORDS)
    eeg = noise * rng.normal(size=(len(word), 4, 4))
    signal = VECTORS[word] @ rng.normal(size=(3, 8)) * np.array(gains)[condition, None]
    eeg[:, :, 2:] += 0.4 * signal.reshape(-1, 4, 2)
    labels = {"word": WORDS[word], "task": np.array(["a", "b"], object)[condition]}
    labels = {k: ("trial", v) for k, v in (labels | {"onset": 2.0 * np.arange(len(word))}).items()}
    labels |= {"channel": ["Cz", "Pz", "Fz", "C3"], "time": np.arange(4) / 10}
    return xr.DataArray(eeg, labels, ("trial", "channel", "time"))


def listeners(count, first=0, **design):
    return {f"s{k:02}": listener(k, **design) for k in range(first, first + count)}


def table(groups, **columns):
    return pd.DataFrame(
        {"subject": [f"s{k:02}" for k in range(len(groups))], "group": list(groups)} | columns
    )


@pytest.mark.parametrize("kind", ["rsa", "trial_rsa", "encoding"])
def test_each_condition_gets_the_result_of_its_subset(kind):
    data = listeners(8, gains=(0, 2), repeats=(4, 5))
    result = clusterrsa.analyse(kind, data, MODELS, by="task", **QUICK)
    alone = clusterrsa.analyse(kind, data, MODELS, subset={"task": "B"}, **QUICK)
    for name in ("score", "p_group", "n_trials"):
        np.testing.assert_allclose(result[name].sel(condition="b"), alone[name])
    assert result["score"].dims[:3] == ("subject", "condition", "model")
    assert result["contrast"].item() == "b - a" and result["condition_difference"].max() > 0
    assert result["p_condition_difference"].min() < 0.05
    assert kind != "rsa" or result["p_condition_difference_words"].item() < 0.05
    assert all({"description", "units"} <= set(v.attrs) for v in result.variables.values())


def test_a_subset_is_like_giving_only_those_trials():
    data = listeners(2)
    cut = {name: trials[trials["task"] == "a"] for name, trials in data.items()}
    settings = {"estimator": "plain", "features": "time", **QUICK}
    chosen = clusterrsa.rsa(data, MODELS, subset={"task": "a"}, **settings)
    np.testing.assert_allclose(chosen["score"], clusterrsa.rsa(cut, MODELS, **settings)["score"])


def test_unequal_counts_make_no_difference_appear():
    result = clusterrsa.rsa(listeners(12, repeats=(3, 20), noise=2), MODELS, by="task", **QUICK)
    assert stats.ttest_rel(*result["score"][:, :, 0].T).pvalue < 0.001
    assert result["p_condition_difference"].item() > 0.1
    assert json.loads(result.attrs["used"])["matched"] == "words"


@pytest.mark.parametrize("shared", [True, False])
def test_matching_equalises_every_subjects_counts(shared):
    rng = np.random.default_rng(0)
    condition = rng.choice(3, 900, p=[0.5, 0.3, 0.2])
    word = rng.choice(WORDS[:6], 900) + ("" if shared else condition.astype(str).astype(object))
    trials = pd.DataFrame({"subject": rng.choice(["x", "y"], 900), "word": word})
    trials = trials.assign(condition=pd.Categorical(condition), rank=1)
    kept, same_words = matched(trials, set(word), 0)
    assert same_words == shared and kept.sum() > 0.9 * 3 * (condition == 2).sum()
    for _, own in trials[kept].groupby("subject"):
        counts = [
            sorted(rows.value_counts())
            for _, rows in own.groupby("condition", observed=True)["word"]
        ]
        assert counts[0] == counts[1] == counts[2]


def test_a_subject_who_lacks_a_condition_is_left_out_of_it():
    data = listeners(3, gains=(0, 3)) | listeners(1, first=3, repeats=(0, 4))
    data["s00"] = data["s00"][(data["s00"]["word"] != "w03") | (data["s00"]["task"] == "b")]
    result = clusterrsa.rsa(data, MODELS, by="task", features="time", test="t", **QUICK)
    assert result["score"].sel(subject="s03").isnull().all(["model", "time"]).values.tolist() == [
        1,
        0,
    ]
    assert result["n_trials"].sel(subject="s03", condition="a").sum() == 0
    assert "no trial in 'a': 's03'" in result.attrs["notes"][0]
    assert any(note.startswith("In 'a': Subject 's00' lacks") for note in result.attrs["notes"])
    assert set(result["interval_condition"].values) == {"b"}
    expected = stats.ttest_1samp(result["subject_condition_difference"][:3], 0).pvalue
    np.testing.assert_allclose(result["p_condition_difference_uncorrected"], expected)


def test_priming_conditions_keep_the_primes_of_other_conditions(tmp_path):
    data, models, experiment = helpers.study(subjects=6)
    pairs = experiment.pairs.assign(half=np.arange(len(experiment.pairs)) % 2)
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    settings = {"pairs": tmp_path / "pairs.csv", "permutations": 99}
    whole = clusterrsa.priming(data, {"m": models["glove"]}, **settings)
    result = clusterrsa.priming(data, {"m": models["glove"]}, by="half", **settings)
    second = result.sel(condition="1")
    assert set(second["item_target"].values) == set(pairs.query("wordness and half == 1")["target"])
    same = whole["item_target"].isin(second["item_target"].values)
    np.testing.assert_allclose(second["effect"], whole["effect"][same], atol=1e-5)
    assert np.isfinite(result["p_condition_difference"]).all()
    assert "lack an epoch" not in " ".join(result.attrs["notes"])


@pytest.mark.parametrize("kind", ["regression", "trf"])
def test_continuous_kinds_compare_conditions_and_groups(kind):
    events = listening.story(count=600).assign(tale=np.repeat(["x", "y", "z"], [120, 360, 120]))
    heights = events["a"] * np.where(events["tale"] == "z", 0, 1)
    responses = listening.times(heights, listening.bump(0.4))
    data = [listening.as_raw(listening.overlaid(events, responses, seed=k)) for k in range(6)]
    people = pd.DataFrame({"subject": range(1, 7), "group": list("ababab")})
    settings = {"by": "tale", "between": "group", "subjects": people, "permutations": 99}
    settings |= {"events": events, "epoch": listening.EPOCH, "bootstrap": 0}
    result = clusterrsa.analyse(kind, data, listening.properties("a"), **settings)
    peak = result["condition_difference"].sel(channel="Pz", model="a")
    peak = peak.sel(time=0.4) if kind == "regression" else peak
    assert peak.sel(contrast="z - x") < -5 * abs(peak.sel(contrast="y - x"))
    assert result["p_between"].dims == result["p_group"].dims


def test_groups_differ_by_welchs_test_where_the_effect_is():
    data = listeners(6, gains=(0, 0)) | listeners(8, first=6, gains=(2, 2))
    groups = table(["L1"] * 6 + ["l2"] * 7 + ["L2"])
    result = clusterrsa.rsa(
        data, MODELS, features="time", between="Group", subjects=groups, **QUICK
    )
    welch = stats.ttest_ind(result["score"][6:], result["score"][:6], equal_var=False)
    np.testing.assert_allclose(result["between_effect_interval"], welch.confidence_interval(), 1e-5)
    assert result["p_between"].dims == result["p_group"].dims
    assert (result["p_between"][0] < 0.05).values.tolist() == [False, False, True, True]
    assert not result["between_confounded"] and result["between_value"][-1] == "l2"


def test_a_number_is_tested_beyond_the_covariates():
    skill = np.linspace(0, 1.2, 16)
    data = {f"s{k:02}": listener(k, gains=(gain, gain)) for k, gain in enumerate(skill)}
    age = skill + np.random.default_rng(0).normal(0, 0.2, 16)
    people = table("xy" * 8, skill=skill, age=age)
    result = clusterrsa.rsa(data, MODELS, between="age", subjects=people, **QUICK)
    assert result["p_between"] < 0.05
    held = ["skill", "group"]
    result = clusterrsa.rsa(
        data, MODELS, between="age", subject_covariates=held, subjects=people, **QUICK
    )
    design = np.column_stack([age, skill, np.arange(16) % 2, np.ones(16)])
    slope = np.linalg.lstsq(design, result["score"].values)[0][0]
    np.testing.assert_allclose(result["between_effect"], slope, 1e-4)
    assert result["p_between"] > 0.05


@pytest.mark.parametrize("worse", [{"noise": 3}, {"noise": 1.5, "repeats": (1, 1)}])
def test_groups_that_differ_only_in_noise_or_trials_are_flagged(worse):
    data = listeners(10, noise=1.5) | listeners(10, first=10, **worse)
    result = clusterrsa.rsa(
        data, MODELS, between="group", subjects=table("a" * 10 + "b" * 10), **QUICK
    )
    assert result["p_between"] < 0.05 < result["p_between_beyond_noise"]
    assert result["between_confounded"] and "alone changes scores" in result.attrs["notes"][-1]


def differs(result):
    """Whether the report states a difference between conditions or groups."""
    stated = [own.text for own in findings(result) if own.status == "found"]
    return any("The difference" in text or "differs between" in text for text in stated)


@pytest.mark.parametrize("kind", ["rsa", "encoding"])
def test_a_noisier_condition_differs_only_if_its_response_does(kind):
    def compared(gains, noise):
        rng, data = np.random.default_rng(0), listeners(12, gains=gains, repeats=(6, 6))
        for trials in data.values():
            noisy = (trials["task"] == "b").values
            trials.values[noisy] += noise * rng.normal(size=trials.values[noisy].shape)
        return clusterrsa.analyse(kind, data, MODELS, by="task", controls=False, **QUICK)

    same = compared((2, 2), noise=2.5)
    assert same["p_condition_difference"].min() < 0.05
    assert same["p_condition_difference_beyond_noise"].min() > 0.05 and not differs(same)
    other = compared((3, 0), noise=0.6)
    assert other["p_condition_difference_beyond_noise"].min() < 0.05 and differs(other)


def test_a_condition_that_presents_like_words_together_differs_only_if_its_response_does():
    words = np.array([f"w{k:02}" for k in range(40)], object)
    vectors = np.random.default_rng(0).normal(size=(40, 3))
    by_meaning = np.argsort(vectors[:, 0] / np.linalg.norm(vectors, axis=1))

    def session(rng, gain):
        blocked = rng.permuted(np.repeat(by_meaning, 4).reshape(5, -1), axis=1).ravel()
        shown = np.concatenate([rng.permutation(blocked), blocked])
        signal = (vectors[shown] @ rng.normal(size=(3, 16))) * np.repeat([1, gain], 160)[:, None]
        eeg = (0.4 * signal + rng.normal(size=signal.shape)).reshape(-1, 4, 4)
        labels = {"word": words[shown], "task": np.repeat(["a", "b"], 160)}
        labels = {name: ("trial", values) for name, values in labels.items()}
        labels |= {"channel": ["Cz", "Pz", "Fz", "C3"], "time": np.arange(4) / 10}
        return xr.DataArray(eeg, labels, ("trial", "channel", "time"))

    def compared(gain):
        data = [session(np.random.default_rng(seed), gain) for seed in range(12)]
        return clusterrsa.rsa(data, (list(words), vectors), by="task", controls=False, **QUICK)

    same = compared(gain=1)
    assert same["p_condition_difference"] < 0.05 > same["p_condition_difference_words"]
    assert same["p_condition_difference_beyond_noise"].attrs["confounds"] == "word order"
    assert not differs(same) and differs(compared(gain=0.2))


@pytest.mark.parametrize("lists_go_with_groups", [True, False])
def test_groups_that_saw_other_words_are_not_said_to_differ(lists_go_with_groups):
    data = listeners(8, gains=(3, 3)) | listeners(8, first=8, gains=(0, 0))
    lists = np.arange(16) // 8 if lists_go_with_groups else np.arange(16) % 2
    for (subject, trials), own in zip(data.items(), lists, strict=True):
        data[subject] = trials[trials["word"].isin(WORDS[6 * own :][:10])]
    groups = table("a" * 8 + "b" * 8)
    result = clusterrsa.rsa(data, MODELS, between="group", subjects=groups, **QUICK)
    assert result["p_between"] < 0.05 and differs(result) != lists_go_with_groups


def test_noise_that_blinks_hide_makes_no_groups_differ():
    rng, data = np.random.default_rng(0), listeners(10) | listeners(10, first=10, noise=2.5)
    for trials, blinks in zip(data.values(), np.tile(np.linspace(8, 24, 10), 2), strict=True):
        trials.values[:, 2] += blinks * rng.normal(size=(len(trials), 4))
    groups = table("a" * 10 + "b" * 10)
    result = clusterrsa.rsa(data, MODELS, between="group", subjects=groups, **QUICK)
    assert stats.ttest_ind(*np.log(result["noise_level"].values).reshape(2, 10)).pvalue > 0.05
    assert result["p_between"] < 0.05 and result["between_confounded"] and not differs(result)


def test_a_true_difference_holds_beyond_a_little_more_noise():
    data = listeners(8, gains=(2, 2)) | listeners(8, first=8, gains=(0, 0), noise=1.2)
    groups = table("a" * 8 + "b" * 4 + "c" * 4)
    result = clusterrsa.rsa(data, MODELS, between="group", by="task", subjects=groups, **QUICK)
    assert result["between_confounded"] and (result["p_between_beyond_noise"] < 0.05).all()
    means = result["score"].groupby(result["between_value"]).mean()
    np.testing.assert_allclose(result["between_effect"], np.ptp(means.values, axis=0), 1e-5)


def test_erps_of_groups_are_compared_between_subjects():
    data = listeners(12)
    for name in list(data)[6:]:
        data[name][:, :, 1] += 1
    result = clusterrsa.erp(data, by="group", subjects=table("a" * 6 + "b" * 6), correction="max")
    np.testing.assert_allclose(result["difference"][0], result["erp"][1] - result["erp"][0], 1e-3)
    assert ((result["p_group"][0] < 0.05) == (result["time"] == 0.1)).all()
    marked = {
        k: v.assign_coords(group=("trial", ["ab"[k > "s05"]] * len(v))) for k, v in data.items()
    }
    other = clusterrsa.erp(marked, between="group", correction="max")
    np.testing.assert_allclose(other["p_between"], result["p_group"])
    mixed = [["b/a", "a/a"], ["a/b", "a/a"]]
    both = clusterrsa.erp(marked, by=["group", "task"], differences=mixed)
    assert (both["p_group"] < 0.05).any(["channel", "time"]).values.tolist() == [True, False]


def test_behaviour_is_compared_between_groups():
    data, _, _ = helpers.study(subjects=8)
    for name in list(data)[4:]:
        data[name]["rt"] = data[name]["rt"] + 1
    people = pd.DataFrame({"slow": np.arange(8) > 3}, list(data))
    result = clusterrsa.behavior(data, between="slow", subjects=people).sel(measure="reaction_time")
    times = result["reaction_time"]
    np.testing.assert_allclose(
        result["between_effect"], times[4:].mean("subject") - times[:4].mean("subject")
    )
    assert (result["p_between"] < 0.05).all()


@pytest.mark.parametrize(
    ("people", "settings", "message"),
    [
        (table("aabb"), {}, "no row for 's04'"),
        (table("aabbc"), {}, "the group 'c' has only the subject 's04'"),
        (table("aaaaa"), {}, "does not differ between subjects"),
        (table("aabbb"), {"between": "grup"}, "Did you mean 'group'"),
        (table("aabbb"), {"between": "task"}, "Use `by`"),
        (
            table("aabbb", age=[20, 31, "25y", 40, 22]),
            {"between": "age"},
            "'25y' for subject 's02'",
        ),
        (table("aabbb", same=[0, 0, 1, 1, 1]), {"subject_covariates": "same"}, "explain it"),
        (None, {}, r"under \[subjects\]"),
        (None, {"between": None, "subset": {"task": "c"}}, "nothing has the value 'c'"),
        (None, {"between": None, "subset": {"tsk": "a"}}, "Did you mean 'task'"),
        (None, {"between": None, "by": "onset"}, "128 conditions"),
    ],
)
def test_mistakes_name_their_cause(people, settings, message):
    with pytest.raises(InputError, match=message):
        clusterrsa.rsa(listeners(5), MODELS, subjects=people, **{"between": "group"} | settings)


@pytest.mark.parametrize(
    "text",
    [
        "subject,age\n01,20.5\n02,\n10,31\n",
        "participant_id\tage\nsub-01\t20.5\nsub-02\tn/a\nsub-10\t31\nsub-11\t50\n",
        "\ufeffSubject;age\n1;20,5\n2;\n10;31\n",
    ],
)
def test_subjects_are_found_however_the_table_spells_them(tmp_path, text):
    (tmp_path / "people.csv").write_text(text, encoding="utf-8")
    ages = read_subjects(tmp_path / "people.csv", ["01", "02", "10", "12"])["age"]
    assert ages.fillna(0).to_dict() == {"01": 20.5, "02": 0, "10": 31}


def test_a_study_file_compares_conditions_and_people_in_shards(tmp_path):
    text = STUDY + 'by = "run_half"\nbetween = "group"\n[subjects]\ntable = "people.csv"\n'
    data = listeners(7, repeats=(2, 2))
    write_study(tmp_path, data, {"m0": pd.DataFrame(VECTORS, WORDS)}, text.replace("99", "600"))
    (tmp_path / "words.csv").write_text(
        "word,run_half\n" + "".join(f"{w},{k % 2}\n" for k, w in enumerate(WORDS))
    )
    with (tmp_path / "study.toml").open("a") as file:
        file.write('[words]\ntable = "words.csv"\n')
    (tmp_path / "fine.toml").write_text("shard_seconds = 1e-9")
    effects = []
    for groups in (["a"] * 3 + ["b"] * 3 + [""], ["b"] * 3 + ["a"] * 3 + ["NA"]):
        table(groups).to_csv(tmp_path / "people.csv", index=False)
        options = "--site", tmp_path / "fine.toml", "--workers", 1, "--no-report"
        outcome = command("run", tmp_path / "study.toml", "--out", tmp_path / "out", *options)
        assert outcome.status == 0, outcome.err
        result = clusterrsa.open_results(tmp_path / "out")["main"]
        effects.append(result["between_effect"].values)
    np.testing.assert_allclose(effects[0], -effects[1])
    notes = " ".join(result.attrs["notes"])
    assert "left out of `between`: 's06'" in notes and "mostly different words" in notes
    assert result["p_between"].attrs["testable"] == 0 and result.sizes["word"] == len(WORDS)
