import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import clusterrsa
from clusterrsa.analyses.behavior import summarise
from clusterrsa.errors import InputError
from tests.analyses.priming.helpers import study, targets


@pytest.fixture(scope="module")
def data():
    return study(subjects=20, pairs=80, fillers=40, channels=2, rate=10, guessers=1)[0]


@pytest.mark.parametrize("correct_only", [False, True])
def test_critical_and_filler_trials_are_compared_as_scipy_does(data, correct_only):
    result = clusterrsa.behavior(data, correct_only=correct_only)
    assert list(result["subject"][~result["included"]]) == ["s0"]
    trials = pd.concat({k: e[:, 0, 0].to_dataframe() for k, e in data.items()}).drop("s0")
    for name, column in (("accuracy", "accuracy"), ("reaction_time", "rt")):
        used = trials.query("accuracy == 1") if correct_only and column == "rt" else trials
        means = used.groupby([used.index.get_level_values(0), "wordness"])[column].mean().unstack()
        expected = stats.ttest_rel(means[True], means[False])
        found = result.sel(condition="critical", other_condition="filler")
        assert found[f"{name}_t"] == pytest.approx(expected.statistic)
        assert found[f"p_{name}"] == pytest.approx(expected.pvalue)
        assert found[f"{name}_df"] == 18
        assert found[f"{name}_sd"] == pytest.approx(means[True].std())


def test_the_exclusion_can_be_turned_off(data):
    assert clusterrsa.behavior(data, exclude_below_sd=False)["included"].all()


def responses(**columns):
    return targets(np.random.default_rng(0).normal(size=(4, 1, 1)), **columns)


@pytest.mark.parametrize(
    "columns",
    [
        {"accuracy": [1, 0, 1, np.nan], "rt": [0.4, 0.9, 0.6, np.nan]},
        {"Correct": ["TRUE", "false", "True", ""], "RT": [400, 900, 600, 0]},
        {
            "acc": ["correct", "error", "correct", "n/a"],
            "response_time": ["0.4", "0.9", "0.6", "n/a"],
        },
    ],
)
def test_responses_are_read_as_people_write_them(columns):
    result = clusterrsa.behavior(responses(**columns))
    assert result["accuracy"].item() == pytest.approx(2 / 3)
    assert result["reaction_time"].item() == pytest.approx(0.5)


def test_a_response_written_on_both_rows_counts_once():
    data = responses(role=["prime", "target"] * 2, accuracy=[1, 1, 0, 0])
    assert clusterrsa.behavior(data)["n_trials"].item() == 2


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"key": [1, 2, 1, 2]}, {}, "hold no responses.*'key'"),
        ({"key": [1, 2, 1, 2]}, {"accuracy": "key"}, "'key' holds '2'"),
        ({"rt": ["fast"] * 4}, {}, "'rt' holds 'fast'"),
        ({"rt": [0.5] * 4}, {"exclude_below_sd": 2}, "needs accuracy"),
    ],
)
def test_mistakes_name_their_remedy(columns, settings, message):
    with pytest.raises(InputError, match=message):
        clusterrsa.behavior(responses(**columns), **settings)


def test_memory_does_not_grow_with_subjects_times_pairs_of_conditions():
    subjects, conditions = np.divmod(np.arange(300 * 100), 100)
    trials = pd.DataFrame({"subject": subjects, "condition": pd.Categorical(conditions)})
    trials["reaction_time"] = np.random.default_rng(0).random(len(trials))
    included = dict.fromkeys(range(300), True)
    trials["word"] = (trials.index % 1999).astype(str)
    summarise(trials[:200], included, 0.05, {}, [])  # Imports what it needs.
    tracemalloc.start()
    summarise(trials, included, 0.05, {}, [])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * len(trials)


def test_the_test_over_words_agrees_with_a_t_test_of_the_items():
    rng = np.random.default_rng(1)
    times = rng.normal(0.6, 0.05, 60) + rng.normal(0, 0.02, (8, 60))
    data = [targets(np.ones((60, 1, 1)), rt=own, kind=np.arange(60) % 2) for own in times]
    result = clusterrsa.behavior(data, by="kind").isel(condition=0, other_condition=1)
    expected = stats.ttest_ind(times.mean(0)[::2], times.mean(0)[1::2]).pvalue
    assert result["p_reaction_time_words"] == pytest.approx(expected, abs=0.01)
