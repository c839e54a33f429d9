import json

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import clusterrsa
from clusterrsa.report import tables
from clusterrsa.report.findings import findings
from tests.analyses.priming.helpers import study as priming_study
from tests.analyses.test_comparisons import listeners
from tests.report.helpers import QUICK, compared, result, story


def told(found, status):
    return " ".join(finding.text for finding in findings(found) if finding.status == status)


def trusted(found):
    """The result as if its epochs did not overlap."""
    shown = json.loads(found.attrs["presentation"]) | {"doubt": ""}
    return found.assign_attrs(presentation=json.dumps(shown))


def with_settings(found, **changes):
    settings = json.loads(found.attrs["settings"]) | changes
    return found.assign_attrs(settings=json.dumps(settings))


@pytest.mark.parametrize("kind", ["waveform", "time", "searchlight", "trial_rsa", "encoding"])
def test_the_planted_model_alone_is_found(kind):
    first = findings(result(kind))[0]
    assert (first.status, "“planted”" in first.text) == ("found", True)
    assert "no evidence for “unrelated”" in told(result(kind), "absent")


def test_sentences_carry_the_stored_numbers():
    whole, course = (result(kind).sel(model=["planted"]) for kind in ("waveform", "time"))
    low, high = whole["score_interval"].values.ravel()
    expected = f"ρ = {whole['score_mean'].item():.3f}, 95% CI [{low:.3f}, {high:.3f}]"
    assert expected in told(result("waveform"), "found")
    start, stop = (round(1000 * course[f"interval_{end}"].item()) for end in ("start", "stop"))
    assert f"from about {start} to {stop} ms" in told(result("time"), "found")


@pytest.mark.parametrize(("test", "passed"), [("p_group", "words"), ("p_words", "subjects")])
def test_a_finding_needs_both_tests(test, passed):
    doubtful = result("waveform").assign({test: result("waveform")[test].copy(data=[0.2, 0.9])})
    assert not told(doubtful, "found")
    assert f"“planted” passes the test across {passed}, but not" in told(doubtful, "open")


def test_the_level_is_the_analysis_s_own():
    assert not told(with_settings(result("waveform"), alpha=0.003), "found")


def test_a_lead_must_hold_for_new_words():
    found = result("waveform")
    assert "scores higher" in told(found, "found")
    narrow = found.assign(p_two_factor_difference=found["p_two_factor_difference"] * 0 + 0.3)
    assert "scores higher" not in told(narrow, "found")
    assert "not reliably for new words" in told(narrow, "open")


@pytest.mark.parametrize(("subjects", "limit"), [(1, "With one subject"), (4, "cannot reach")])
@pytest.mark.parametrize("features", ["waveform", "time"])
def test_too_few_subjects_give_no_verdict(subjects, limit, features):
    data, models = story()
    few = clusterrsa.rsa(list(data.values())[:subjects], models, features=features, **QUICK)
    assert not told(few, "found")
    assert "“planted”" in told(few, "open")
    assert "across subjects" not in told(few, "open") + told(few, "absent")
    assert limit in told(few, "limit")


def test_a_test_that_did_not_run_is_named():
    found = clusterrsa.rsa(*story(), permutations=0, bootstrap=0)
    assert "across words" not in told(found, "found")
    assert "these words only" in told(found, "limit")
    untested = clusterrsa.priming(*priming_study(subjects=2)[:2], permutations=0)
    assert not told(untested, "found") + told(untested, "absent")
    assert "nothing was tested" in told(untested, "limit")


def test_a_score_that_trial_counts_explain_is_no_finding():
    plain = clusterrsa.rsa(*story(), estimator="plain", **QUICK)
    assert not told(plain, "found") and "Epochs overlap" in told(plain, "limit")
    plain = trusted(plain)
    assert "Unequal trial counts alone give" in told(plain, "found")
    assert "do not allow for that" in told(plain, "limit")
    explained = plain.assign(score_chance=plain["score"])
    assert not told(explained, "found")
    assert "that trial counts give" in told(explained, "open")
    half = plain.assign(score_chance=plain["score"] * 0.6)
    assert "resemble “planted”" in told(half, "found")
    assert "trial counts give much of that" in told(half, "open")


def test_times_that_trial_counts_explain_are_not_claimed():
    plain = trusted(clusterrsa.rsa(*story(), features="time", estimator="plain", **QUICK))
    peak = plain["peak_time"].values[0]
    explained = plain.assign(score_chance=plain["score"].where(plain["time"] != peak, 0))
    assert f"“planted” at about {1000 * peak:.0f} ms (trial counts could" in told(
        explained, "found"
    )


def test_unadjusted_single_trials_give_no_finding():
    every_pair = clusterrsa.trial_rsa(*story(), min_gap=0, same_word=True, bootstrap=0)
    assert not told(every_pair, "found")
    assert "“planted” passes the tests, but is left open" in told(every_pair, "open")


def test_uncorrected_maps_give_no_finding():
    assert "“glove”" in told(result("priming"), "found")
    uncorrected = result("priming").copy()
    uncorrected["p_group"].attrs["correction"] = "none"
    assert not told(uncorrected, "found")
    assert "Nothing is corrected" in told(uncorrected, "limit")


def test_a_model_without_a_score_is_not_called_absent():
    found = result("waveform")
    found = found.assign(score_mean=found["score_mean"] * [1, np.nan])
    assert "no score for “unrelated”" in told(found, "open")
    assert "unrelated" not in told(found, "absent") + told(found, "found")


def test_behaviour_is_told_in_its_units():
    found = result("behavior")
    expected = f"{1000 * found['reaction_time_mean'].values[0]:.0f} ms for “critical”"
    assert expected in findings(found)[1].text
    low, high = stats.ttest_rel(*(1000 * found["reaction_time"].values.T)).confidence_interval()
    assert f"95% CI [{low:.1f}, {high:.1f}]".replace("-", "−") in findings(found)[1].text


def test_a_difference_in_behaviour_must_hold_for_new_words():
    firm = with_p(result("behavior"), p_reaction_time=0.01, p_reaction_time_words=0.02)
    assert "p = 0.010 across subjects, and p = 0.020 across words" in told(firm, "found")
    assert "Reaction time" in told(with_p(firm, p_reaction_time_words=0.3), "open")


def with_p(found, **values):
    return found.assign({name: xr.full_like(found[name], p) for name, p in values.items()})


def test_a_finding_says_whether_it_holds_beyond_the_controls():
    controls = "beyond the words' length, duration and corpus frequency"
    for kind in ("waveform", "time"):
        assert f"It holds {controls}" in told(result(kind), "found")
        for test in ("p_group_controlled", "p_words_controlled"):
            failed = with_p(result(kind), **{test: 0.4})
            assert f"It is not shown to hold {controls}" in told(failed, "found")
    untested = clusterrsa.rsa(*story(), controls=False, **QUICK)
    assert f"no second test {controls}" in told(untested, "limit")


def test_a_lead_that_was_not_tested_over_words_is_open():
    untested = result("waveform").drop_vars(["p_difference_words", "p_two_factor_difference"])
    assert "scores higher" not in told(untested, "found")
    assert "this was not tested for new words" in told(untested, "open")
    assert "scores higher" not in told(with_p(result("waveform"), p_difference_words=0.3), "found")


def test_five_subjects_under_fdr_are_untestable_and_not_without_evidence():
    data, models = story()
    settings = {"features": "time", "correction": "fdr", "controls": False}
    few = clusterrsa.rsa(list(data.values())[:5], models["unrelated"], permutations=0, **settings)
    assert "untestable" in told(few, "open") and not told(few, "absent")


def test_sentences_figures_and_tables_agree_on_the_times():
    """The test over words passes in one sample only, and the stored table does not know it."""
    found = result("time")
    peak = found["peak_time"].values[0]
    found = found.assign(p_words=found["p_words"].where(found["time"] == peak, 1))
    assert f"“planted” at about {1000 * peak:.0f} ms." in told(found, "found")
    (row,) = next(t.rows for t in tables.details(found) if t.title == "Significant intervals")
    assert row["From (ms)"] == row["To (ms)"] == f"{1000 * peak:.0f}"
    (bar,) = clusterrsa.figures.time_course(found).axes[0].collections[-1].get_segments()
    assert bar[:, 0].mean() == pytest.approx(1000 * peak)


def test_a_window_is_named():
    windowed = clusterrsa.rsa(*story(), window=[0.3, 0.5], controls=False, **QUICK)
    assert "“planted” in the window 300 to 500 ms" in told(windowed, "found")
    assert clusterrsa.figures.scores(windowed).axes[0].get_xlabel().endswith("300 to 500 ms")


def test_priming_needs_its_test_across_subjects_too():
    doubtful = with_p(result("priming"), p_subjects=0.3)
    assert not told(doubtful, "found") and "but not across subjects" in told(doubtful, "open")
    assert "95% CI [" in findings(result("priming"))[0].text


@pytest.mark.parametrize("kind", ["conditions", "conditions over time"])
def test_each_condition_and_their_difference_is_told(kind):
    found = result(kind)
    assert "In “b”: Responses to words resemble “m”" in told(found, "found")
    assert "In “a”: There is no evidence" in told(found, "absent")
    assert "The difference “b - a” in the score of “m” is significant" in told(found, "found")
    assert f"Δρ = {found['condition_difference'].max().item():.3f}" in told(found, "found")
    for failing in ("p_condition_difference_words", "p_words"):
        assert "“b - a”" not in told(with_p(found, **{failing: 0.5}), "found")


def test_groups_that_differ_in_noise_are_not_said_to_differ_in_their_responses():
    found = result("groups")
    assert "The score of “m” differs between “L1” and “L2”: “L2” − “L1” = −0." in told(
        found, "found"
    )
    assert "changes with “age” from about 200 to 300 ms" in told(result("age over time"), "found")
    noisy = compared(listeners(7, noise=4) | listeners(7, first=7), between="group")
    assert noisy["p_between"] < 0.05 and "differs" not in told(noisy, "found")
    assert "A difference between “L1” and “L2”" in told(noisy, "open")
    assert "noise also differ with “group”" in told(noisy, "limit")


def test_the_best_layer_is_told_with_the_interval_that_allows_for_the_choice():
    found = result("layers")
    low, high = (found[f"sweep_{end}"].values[0] for end in ("lower", "upper"))
    sentence = next(
        own.text for own in findings(found) if own.text.startswith("Of the 4 layers of “net”")
    )
    assert "“net:2” scores highest" in sentence and f"[{low:.3f}, {high:.3f}] allowing" in sentence
    assert "depend on later words" in told(found, "limit")
    assert "sees later words" in findings(result("layers over time"))[0].text


def test_a_difference_between_erps_is_told_with_its_unit_and_interval():
    text = told(result("erp"), "found")
    assert text.startswith("The difference “target - prime” is significant from about")
    assert " µV, 95% CI [" in text


@pytest.mark.parametrize(("height", "is_named"), [(0.1, False), (0.5, True)])
def test_a_faint_echo_is_not_stated_as_a_time_of_the_effect(height, is_named):
    rng = np.random.default_rng(0)
    words, vectors = [f"w{k:02}" for k in range(40)], rng.normal(size=(40, 4))
    course = np.sqrt([0, 0, 1, 1, 0, height, 0])
    labels = {"word": words, "channel": list("abcdefgh"), "time": np.arange(7) / 10}
    data = []
    for _ in range(16):
        eeg = 0.4 * (vectors @ rng.normal(size=(4, 8)))[:, :, None] * course
        data.append(xr.DataArray(eeg + rng.normal(size=eeg.shape), labels))
    found = clusterrsa.rsa(data, (words, vectors), features="time", controls=False, **QUICK)
    assert found["interval_start"].values.tolist() == [0.2, 0.5]
    text = told(found, "found")
    assert "from about 200 to 300 ms" in text
    assert ("at about 500 ms" in text) == is_named != ("far weaker" in text)
    rows = next(t.rows for t in tables.details(found) if t.title == "Significant intervals")
    bars = clusterrsa.figures.time_course(found).axes[0].collections[-1].get_segments()
    assert len(rows) == len(bars) == 1 + is_named
