import json
import re
import shutil

import numpy as np
import pytest
import xarray as xr

import clusterrsa
from clusterrsa.engine.lock import last_driver
from tests.analyses.rsa import reference as slow
from tests.analyses.rsa.reference import make_study, without
from tests.studies import STUDY, command, run, write_epochs, write_study

SECOND_MODEL = '[models.second]\npath = "m1.txt"\n'


@pytest.fixture
def folder(tmp_path):
    return write_study(tmp_path / "study", *make_study(0))


def computed(folder, out="out"):
    """Run the study, and tell how many shards each stage computed."""
    outcome = run(folder, out)
    assert outcome.status == 0, outcome.err
    return {name: done for name, (done, _) in last_driver(folder / out)["stages"].items()}


def scores(folder, out="out"):
    return clusterrsa.open_results(folder / out)["main"]["score"].load()


def test_the_stores_open_with_plain_xarray(folder):
    data, models = make_study(0)
    write_epochs(folder, "s1", without(data["s1"], "w02"))
    assert run(folder).status == 0
    result = xr.open_zarr(folder / "out/results.zarr", group="main", consolidated=False).load()
    xr.testing.assert_equal(result, clusterrsa.open_results(folder / "out")["main"].to_dataset())
    neural = clusterrsa.similarity(data["s2"])[0]
    expected = slow.spearman(slow.upper(neural), slow.upper(slow.cosines(models["m0"])))
    assert result["score"].sel(subject="s2", model="first").item() == pytest.approx(
        expected, abs=1e-5
    )
    assert all(
        {"description", "units"} <= variable.attrs.keys() for variable in result.variables.values()
    )
    assert json.loads(result.attrs["settings"])["permutations"] == 99
    assert set(json.loads(result.attrs["inputs"])) == {
        "m0.txt",
        *(f"sub-{s}-epo.fif" for s in data),
    }
    assert json.loads(result.attrs["software"])["numpy"] == np.__version__

    responses = xr.open_zarr(folder / "out/responses.zarr", consolidated=False)
    assert responses["erp"].dims == ("subject", "word", "channel", "time")
    np.testing.assert_allclose(
        responses["erp"][0].values.reshape(9, -1), slow.averages(data["s0"]), atol=1e-5
    )
    lacking = responses.sel(subject="s1", word="w02")
    assert lacking["n_trials"] == 0 and lacking["erp"].isnull().all()
    trials = clusterrsa.open_trials(folder / "out", "s3")
    np.testing.assert_allclose(trials["eeg"], data["s3"], atol=1e-5)
    np.testing.assert_array_equal(trials["word"], data["s3"]["word"])


def test_only_what_depends_on_a_change_is_computed_again(folder):
    computed(folder)
    assert computed(folder) == {}

    (folder / "study.toml").write_text(STUDY.replace("bootstrap = 99", "bootstrap = 50"))
    assert set(computed(folder)) == {"main: grand average", "main"}

    (folder / "study.toml").write_text(STUDY + SECOND_MODEL)
    stages = computed(folder)
    assert "main: permutations of second" in stages
    neural = {"trials", "averages", "main: similarities", "main: noise ceiling"}
    assert not stages.keys() & {*neural, "main: permutations of first"}

    write_epochs(folder, "s2", make_study(1)[0]["s2"])
    stages = computed(folder)
    assert stages["trials"] == stages["main: similarities"] == 1
    computed(folder, "fresh")
    xr.testing.assert_equal(scores(folder), scores(folder, "fresh"))


def test_a_new_model_is_scored_after_the_recordings_are_gone(folder, tmp_path):
    (folder / "study.toml").write_text(STUDY + SECOND_MODEL)
    computed(folder, "expected")
    (folder / "study.toml").write_text(STUDY)
    computed(folder)
    moved = shutil.copytree(folder, tmp_path / "moved", ignore=shutil.ignore_patterns("*.fif"))
    shutil.rmtree(folder)
    (moved / "study.toml").write_text(STUDY + SECOND_MODEL)
    assert "trials" not in computed(moved)
    xr.testing.assert_equal(scores(moved), scores(moved, "expected"))
    (moved / "study.toml").write_text(STUDY.replace("-epo", "_epo"))
    assert "no recording matches" in run(moved).err


def test_a_finished_run_is_not_planned_again_until_something_is_touched(folder, monkeypatch):
    (folder / "words.csv").write_text("word\nw00\nw01\nw02\nw03\n")
    (folder / "study.toml").write_text(STUDY + '[words]\ntable = "words.csv"\nlisted_only = true')
    computed(folder)
    with monkeypatch.context() as patched:
        patched.delattr("clusterrsa.api.studies.Pipeline")
        assert "0 computed" in run(folder).err
    (folder / "words.csv").write_text("word\nw00\nw01\nw02\nw04\n")
    assert "main: similarities" in computed(folder)
    (folder / "m1.txt").replace(folder / "m0.txt")
    assert "main: scores" in computed(folder)
    write_epochs(folder, "s9", make_study(1)[0]["s0"])
    assert computed(folder)["trials"] == 1
    (folder / "out/results.zarr/main/score/c.0.0").write_bytes(b"")
    assert computed(folder) == {"main": 1}


def test_a_mistake_leaves_finished_results_as_they_were(folder):
    computed(folder)
    before = scores(folder)
    (folder / "study.toml").write_text(STUDY + 'channels = ["Nope"]')
    assert run(folder).status == 2
    xr.testing.assert_equal(scores(folder), before)


def test_words_that_look_like_something_else_are_words(tmp_path):
    data, models = make_study(1)
    odd = dict(
        zip(
            models["m0"].index,
            ["null", "NA", "no", "None", "nan", "月亮", "星星", "007", "=1+1"],
            strict=True,
        )
    )
    renamed = {
        s: t.assign_coords(word=("trial", [odd[w] for w in t["word"].values]))
        for s, t in data.items()
    }
    folder = write_study(tmp_path, renamed, {"m0": models["m0"].rename(odd)})
    computed(folder)
    assert set(clusterrsa.open_responses(folder / "out")["word"].values) == set(odd.values())
    expected = clusterrsa.rsa(data, models["m0"], permutations=0)["score"]
    np.testing.assert_allclose(scores(folder), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("words", "settings"),
    [
        ("", {"features": "time"}),
        ("", {"metric": "euclidean", "top": 6}),
        ("", {"equal_counts": 2}),
        ("[words]\ntop = 5", {"all_words": True}),
    ],
)
def test_stored_averages_give_what_the_trials_give(folder, words, settings):
    write_epochs(folder, "s1", without(make_study(0)[0]["s1"], "w02"))
    settings = {"estimator": "plain", **settings}
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    (folder / "study.toml").write_text(STUDY + "\n".join([*lines, words]))
    computed(folder)
    subjects = scores(folder)["subject"].values
    trials = {subject: clusterrsa.open_trials(folder / "out", subject) for subject in subjects}
    seed = json.loads(clusterrsa.open_results(folder / "out")["main"].attrs["settings"])["seed"]
    expected = clusterrsa.rsa(trials, folder / "m0.txt", seed=seed, permutations=0, **settings)
    np.testing.assert_array_equal(scores(folder), expected["score"])


def test_check_counts_a_model_that_no_analysis_uses(folder):
    before = clusterrsa.check(folder / "study.toml").forecast
    (folder / "study.toml").write_text(STUDY + 'models = ["first"]\n' + SECOND_MODEL)
    # One shard reads the model, and one stores it for `open_model`.
    assert clusterrsa.check(folder / "study.toml").forecast.shards == before.shards + 2


def test_check_allows_for_a_word_table_and_for_every_worker(folder, monkeypatch):
    monkeypatch.setattr("clusterrsa.engine.machine.cores", lambda: 2)
    before = clusterrsa.check(folder / "study.toml", signal=False).forecast
    rows = "".join(f"w{number:02},{number}\n" for number in range(20_000))
    (folder / "words.csv").write_text("word,frequency\n" + rows)
    (folder / "study.toml").write_text(STUDY + '[words]\ntable = "words.csv"')
    checked = clusterrsa.check(folder / "study.toml", signal=False)
    assert checked.forecast.memory > before.memory + 25 * len(rows)
    assert checked.forecast.total_memory > checked.forecast.memory + 5e8
    assert re.search(r"for all with 2 workers\nTime: about \d+ s on one core", str(checked))


def test_a_word_without_a_vector_is_listed_or_dropped(tmp_path):
    data, models = make_study(2)
    folder = write_study(tmp_path, data, {"m0": models["m0"].drop(["w03", "w05"])})
    refused = run(folder)
    assert refused.status == 2 and "'w03'" in refused.err and "'w05'" in refused.err
    assert 'missing = "drop"' in refused.err and not (folder / "out").exists()
    (folder / "study.toml").write_text(STUDY + '[words]\nmissing = "drop"')
    assert "covers 7 of 9 words" in command("check", folder / "study.toml").out
    computed(folder)
    result = clusterrsa.open_results(folder / "out")["main"]
    assert result.sizes["word"] == 7 and "lacks 'w03', 'w05'" in result.attrs["notes"][0]


@pytest.mark.parametrize("action", ["check", "run"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign_coords(time=t["time"] * 2), "6 samples at 50 Hz"),
        (lambda t: t.where(t["onset"] != 8), "NaN"),
    ],
)
def test_every_odd_subject_is_reported_at_once(folder, action, spoil, message):
    data, _ = make_study(0)
    for subject in ("s1", "s3"):
        write_epochs(folder, subject, spoil(data[subject]))
    outcome = run(folder) if action == "run" else command("check", folder / "study.toml")
    assert outcome.status == 2 and outcome.err.count(message) == 2, outcome.err
    assert "s1" in outcome.err and "s3" in outcome.err
    assert "main: similarities" not in last_driver(folder / "out").get("stages", {})


def test_quality_records_every_dropped_trial_and_subject(tmp_path):
    data, models = make_study(3)
    data["s0"][4, 0, 2] = 500
    data["s2"][::2, 1, 3] = 500
    rejection = "[preprocess]\nreject = { microvolts = 200 }\nmax_rejected = 0.25"
    folder = write_study(tmp_path, data, models, STUDY + rejection)
    computed(folder)
    assert scores(folder)["subject"].values.tolist() == ["s0", "s1", "s3"]
    quality = clusterrsa.open_quality(folder / "out")
    assert (quality["excluded"] != "").values.tolist() == [False, False, True, False]
    assert quality["dropped_subject"].values.tolist() == ["s0"] + ["s2"] * len(data["s2"][::2])
    word = data["s0"]["word"].values[4]
    assert (quality["dropped_word"][0], quality["dropped_onset"][0]) == (word, 8)
    counts = np.array([(data[s]["word"] == word).sum() for s in ("s0", "s1", "s3")])
    row, kept = quality.sel(word=word), counts - [1, 0, 0]
    found = [row[name].item() for name in ("count_before", "kept_mean", "kept_sd")]
    assert found == pytest.approx([counts.mean(), kept.mean(), kept.std(ddof=1)])


def test_an_analysis_restores_the_baseline_without_a_second_ingest(folder):
    computed(folder, "never_removed")
    removed = "[preprocess]\nbaseline = [0, 0.01]\n"
    (folder / "study.toml").write_text(removed + STUDY)
    computed(folder)
    assert not np.allclose(scores(folder), scores(folder, "never_removed"), atol=1e-3)
    (folder / "study.toml").write_text(removed + STUDY + "baseline = false")
    assert "trials" not in computed(folder)
    xr.testing.assert_allclose(scores(folder), scores(folder, "never_removed"), atol=1e-5)


@pytest.mark.parametrize("action", ["check", "run"])
@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("[preprocess]\nlowpass = { hz = 80 }", "not below half the sampling rate"),
        ('[events]\ntable = "{subject}.csv"', "there is no file"),
    ],
)
def test_an_error_of_all_subjects_is_printed_once(folder, action, setting, message):
    (folder / "study.toml").write_text(STUDY + setting)
    outcome = run(folder) if action == "run" else command("check", folder / "study.toml")
    assert outcome.err.count(message) == 1 and "all 4 subjects" in outcome.err
