import json

import numpy as np
import pytest

import clusterrsa
from clusterrsa.report.findings import findings
from tests.analyses.priming.helpers import study as priming_study
from tests.report.helpers import QUICK, result, story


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


@pytest.mark.parametrize("test", ["p_group", "p_words"])
def test_a_finding_needs_both_tests(test):
    doubtful = result("waveform").assign({test: result("waveform")[test].copy(data=[0.2, 0.9])})
    assert not told(doubtful, "found")
    assert "“planted” passes one test" in told(doubtful, "open")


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
    assert "but unequal trial counts alone give" in told(explained, "open")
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
