import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from clusterrsa import InputError
from clusterrsa.api import tidy
from clusterrsa.engine import zarrstore
from tests.report.helpers import MODEL, WORDS, copied, finished
from tests.studies import command


@pytest.fixture(scope="module")
def out():
    return finished() / "out"


def stored(out, group):
    return xr.open_zarr(out / "results.zarr", group=group, consolidated=False)


def csv(out, *arguments):
    outcome = command("query", out, *arguments, "--csv")
    assert outcome.status == 0, outcome.err
    return pd.read_csv(io.StringIO(outcome.out), dtype={"subject": str})


def test_csv_is_tidy_and_exact(out):
    expected = stored(out, "course")["score"].to_dataframe().reset_index()
    found = csv(out, "course", "score")
    assert list(found) == ["subject", "model", "time", "score"]
    assert list(found["subject"]) == list(expected["subject"])
    printed = command("query", out, "course", "score", "--csv").out.splitlines()[1:]
    numbers = [[float(cell) for cell in line.split(",")[2:]] for line in printed]
    assert numbers == expected[["time", "score"]].values.tolist()


def test_what_exists_is_listed(out):
    assert list(csv(out)["name"][:5]) == ["main", "course", "responses", "quality", "trials/01"]
    variables = csv(out, "course").set_index("variable")
    assert variables.loc["peak_time", "units"] == "s"
    assert variables.loc["score", "dimensions"].startswith("subject 6, model 1, time")


@pytest.mark.parametrize(
    ("typed", "times"),
    [
        (["time=0.305"], [0.3]),
        (["time=0.3:0.34"], [0.3, 0.32, 0.34]),
        (["TIME=:0.02"], [0, 0.02]),
        (["time=0.5", "time=0.1"], [0.5, 0.1]),
    ],
)
def test_times_are_picked_by_nearness_or_range(out, typed, times):
    options = [part for text in typed for part in ("--sel", text)]
    assert list(csv(out, "course", "score_mean", *options)["time"]) == pytest.approx(times)


def test_a_mean_follows_the_selection(out):
    found = clusterrsa.query(out, "course", "score", sel={"time": slice(0.1, 0.2)}, mean=["time"])
    expected = stored(out, "course")["score"].sel(time=slice(0.099, 0.201)).mean("time")
    assert list(found) == ["subject", "model", "score"]
    np.testing.assert_allclose(found["score"], expected.values.ravel())


@pytest.mark.parametrize("dims", [["subject"], ["word", "time"], ["subject", "channel"]])
def test_a_mean_taken_in_slabs_is_the_mean(out, monkeypatch, dims):
    erp = clusterrsa.open_responses(out)["erp"]
    monkeypatch.setattr(tidy, "MOST_ROWS", erp.size // 2 - 1)
    found = clusterrsa.query(out, "responses", "erp", mean=dims)["erp"]
    np.testing.assert_allclose(found, erp.astype(float).mean(dims).values.ravel(), atol=1e-9)
    with pytest.raises(InputError, match="Select or average"):
        clusterrsa.query(out, "responses", "erp")


def test_a_pair_of_words_stays_text(out):
    pair = ["--sel", f"word={WORDS[0]}", "--sel", f"other_word={WORDS[1].upper()}"]
    (row,) = csv(out, "main", "grand_similarity", *pair).values.tolist()
    value = stored(out, "main")["grand_similarity"].sel(word=WORDS[0], other_word=WORDS[1])
    assert row == ["'=1+1", WORDS[1], pytest.approx(float(value))]


def test_a_dimension_gives_its_table(out):
    table = clusterrsa.query(out, "quality", "word", sel={"word": WORDS[2]})
    assert list(table["word"]) == [WORDS[2]]
    assert {"kept_mean", "kept_sd", "count"} < set(table)
    assert list(csv(out, "course", "interval")) == ["model", "start", "stop", "peak_time", "peak"]


def test_trials_are_picked_by_their_columns(out):
    trials = clusterrsa.open_trials(out, "02")
    expected = trials["eeg"][trials["word"] == WORDS[0]].sel(channel="Cz").mean("trial")
    chosen = {"word": WORDS[0], "channel": "cz"}
    found = clusterrsa.query(out, "trials/02", "eeg", sel=chosen, mean="trial")
    np.testing.assert_allclose(found["eeg"], expected, atol=1e-4)
    onsets = clusterrsa.query(out, "trials/02", "onset", sel={"word": WORDS[0]})
    assert list(onsets["trial"]) == list(np.flatnonzero(trials["word"] == WORDS[0]))


def test_only_the_selection_is_read(out, monkeypatch):
    names, read = [], np.fromfile
    monkeypatch.setattr(zarrstore, "LAZY_BYTES", 0)
    monkeypatch.setattr(
        np, "fromfile", lambda f, t: names.append(f.parent.name + f.name) or read(f, t)
    )
    clusterrsa.query(out, "responses", "n_trials")
    assert "erpzarr.json" in names and not any(name.startswith("erpc.") for name in names)


def test_the_plain_table_lines_up(out):
    lines = command("query", out, "main", "score_mean").out.splitlines()
    assert lines[1].startswith(MODEL)
    assert len(lines) == 3
    assert len(set(map(len, lines))) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mian", "Did you mean 'main'"),
        ("main p_word", "Did you mean 'p_words'"),
        ("main score --sel modle=a", "Did you mean 'model'"),
        ("main score --sel model=unrelate", "Did you mean 'unrelated'"),
        ("main score --sel word=a", "no 'word' to select by"),
        ("main score --mean subjects", "Did you mean 'subject'"),
        ("course score --sel time=300", "in seconds"),
        ("course score --sel time=nan", "There is no time"),
        ("course score --sel time=0.5:0.3", "There is no time"),
        ("course score --sel time=soon", "is a number"),
        ("course interval --mean interval", "is a table"),
        ("quality excluded --mean subject", "holds text"),
        ("main --sel model=unrelated", "one of its variables"),
    ],
)
def test_mistakes_are_named(out, arguments, message):
    outcome = command("query", out, *arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_damage_is_refused_where_it_lies(tmp_path):
    out = copied(tmp_path) / "out"
    (out / "results.zarr/course/score/zarr.json").unlink()
    assert "damaged" in command("query", out, "course", "score").err
    assert command("query", out, "main", "score").status == 0


@pytest.mark.parametrize("first", ["", "import xarray; xarray.DataArray([0]).to_numpy()"])
def test_the_command_prints_any_word_in_any_locale(out, first):
    code = f"{first}\nfrom clusterrsa.cli import main\nmain()"
    arguments = [sys.executable, "-c", code, "query", out, "quality", "word", "--csv"]
    latin = os.environ | {"PYTHONIOENCODING": "latin-1"}
    assert WORDS[2] in subprocess.check_output(arguments, env=latin).decode()


@pytest.mark.parametrize(
    ("names", "mean"), [((1,), None), (("main", ["x"]), None), (("main", "score"), 0)]
)
def test_a_name_that_is_no_text_is_refused(out, names, mean):
    with pytest.raises(InputError, match="has no"):
        clusterrsa.query(out, *names, mean=mean)


def test_stored_averages_keep_their_trial_counts(out):
    assert clusterrsa.open_responses(out)["erp"]["n_trials"].dims == ("subject", "word")
