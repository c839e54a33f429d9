import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, signal, stats

import clusterrsa
from benchmarks.calibration.sentences import erps_differ
from clusterrsa.errors import InputError
from clusterrsa.kernels.components import components
from clusterrsa.planning.findings import is_finding
from tests.analyses.priming.helpers import study, targets


def test_roles_are_averaged_without_fillers_and_their_difference_is_found():
    data, _, _ = study(subjects=10, effect=12)
    data["s0"] = data["s0"][:40]
    result = clusterrsa.erp(data)
    expected = [
        np.mean([e[(e["role"] == role) & e["wordness"]].mean("trial") for e in data.values()], 0)
        for role in ("prime", "target")
    ]
    np.testing.assert_allclose(result["erp"], expected, atol=1e-4)
    np.testing.assert_allclose(result["gfp"], np.std(expected, axis=1), atol=1e-4)
    difference = result.sel(contrast="target - prime")
    np.testing.assert_allclose(difference["difference"], expected[1] - expected[0], atol=1e-4)
    assert difference["p_group"].sel(channel="Pz", time=0.35) < 0.05
    assert difference["p_group"].sel(time=slice(None, 0.1)).min() > 0.05


def test_conditions_come_from_word_and_trial_columns_in_any_case():
    eeg = np.arange(6.0).reshape(6, 1, 1) * np.ones((1, 2, 3))
    data = targets(eeg, ["dog", "the", "cat", "the", "dog", "of"], block=[10, 10, 2, 2, 2, 2])
    words = pd.DataFrame(
        {"word": ["dog", "cat", "the"], "Class": ["Content", "content", "function"]}
    )
    result = clusterrsa.erp(
        data, words=words, by=["class", "block"], differences=[["content/2", "function/10"]]
    )
    assert list(result["condition"]) == ["Content/2", "Content/10", "function/2", "function/10"]
    np.testing.assert_allclose(result["erp"][:, 0, 0], [3, 0, 3, 1])
    np.testing.assert_allclose(result["difference"], 2)
    assert "1 trials have no value" in result.attrs["notes"][0]


def test_a_subject_who_lacks_a_condition_is_left_out_of_it():
    both = targets(np.array([1.0, 3]).reshape(2, 1, 1), condition=["a", "b"])
    result = clusterrsa.erp({"x": both, "y": both + 2, "z": both[:1] + 7})
    assert result["erp"].values.ravel().tolist() == [4, 4]
    assert result["difference"].item() == 2
    assert "no trial in 'b': 'z'" in result.attrs["notes"][0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "rol"}, "Did you mean 'role'"),
        ({"by": "onset"}, "120 conditions"),
        ({"differences": [["target", "prim"]]}, "Did you mean 'prime'"),
    ],
)
def test_mistakes_name_their_remedy(settings, message):
    with pytest.raises(InputError, match=message):
        clusterrsa.erp(study(subjects=1, pairs=60)[0], **settings)


@pytest.mark.parametrize("rate", [100, 250, 1000])
def test_boundaries_lie_where_the_topography_changes_at_any_rate(rate):
    times = np.arange(0, 0.6, 1 / rate)
    topographies = np.random.default_rng(0).normal(size=(16, 3))
    waves = np.exp(-(((times - np.array([[0.1], [0.3], [0.5]])) / 0.06) ** 2))
    found = components(topographies / topographies.std(0) @ waves, 1 / rate)
    expected = [[np.nan, 0.1, 0.2], [0.2, 0.3, 0.4], [0.4, 0.5, np.nan]]
    np.testing.assert_allclose(np.append(times, np.nan)[found], expected, atol=0.011)


@pytest.mark.parametrize("seed", range(20))
def test_no_two_components_share_a_sample(seed):
    noise = np.random.default_rng(seed).normal(size=(8, 400))
    erp = ndimage.gaussian_filter1d(noise, 0.5 + seed)
    found = components(erp, 0.001)
    assert len(found) > 1 and set(found[:, 1]) <= set(signal.find_peaks(erp.std(0))[0])
    assert (np.diff(found.ravel()[1:-1]) > 0).all()


def test_a_broad_component_swallows_no_earlier_one_and_keeps_its_ripples():
    """Its topography is much like the second's, so the edge between those two is weak."""
    times = np.arange(-0.2, 0.8, 0.004)
    first, second, other = np.linalg.qr(np.eye(12)[:, :3] - 1 / 12)[0].T
    centres, widths = np.array([[0.1, 0.2, 0.42], [0.025, 0.03, 0.1]])[..., None]
    waves = np.exp(-(((times - centres) / widths) ** 2))
    waves[2] *= 1 + 0.1 * np.sin(2 * np.pi * 25 * times)
    erp = np.column_stack([first, second, 0.6 * second + 0.8 * other]) @ waves
    erp += 0.003 * np.random.default_rng(0).normal(size=erp.shape)
    found = components(erp, 0.004)
    main = times[found[erp.std(0)[found[:, 1]] > 0.1]]
    np.testing.assert_allclose(main[:, 1], [0.1, 0.2, 0.42], atol=0.021)
    np.testing.assert_allclose(main[1:, 0], [0.15, 0.26], atol=0.021)
    np.testing.assert_allclose(main[:2, 2], [0.15, 0.26], atol=0.021)
    assert main[2, 2] > 0.55


def classes_of_words(effect, seed=0):
    """Eight subjects share an arbitrary response to each of 40 words, in two classes."""
    rng = np.random.default_rng(seed)
    classes = np.arange(40) % 2
    responses = 3 * rng.normal(size=(40, 1, 1)) + effect * classes[:, None, None]
    return [targets(responses + rng.normal(size=(40, 1, 2)), kind=classes) for _ in range(8)]


def test_a_difference_between_arbitrary_words_holds_over_subjects_only():
    settings = {"by": "kind", "permutations": 199, "correction": "max"}
    results = [clusterrsa.erp(classes_of_words(0, seed), **settings) for seed in range(8)]
    assert sum(result["p_group"].min() < 0.05 for result in results) >= 4
    assert sum(is_finding(result) for result in results) <= 1
    assert is_finding(clusterrsa.erp(classes_of_words(5), **settings))


def test_the_test_over_words_agrees_with_a_t_test_of_the_items():
    data = classes_of_words(1.5)
    result = clusterrsa.erp(data, by="kind", permutations=20_000)
    items = np.mean(data, 0)[:, 0]
    expected = stats.ttest_ind(items[1::2], items[::2]).pvalue
    np.testing.assert_allclose(result["p_words_uncorrected"].squeeze(), expected, atol=0.02)


def test_the_sound_of_long_words_is_no_difference_in_speech():
    assert not any(found for seed in range(3) for _, found in erps_differ("sound", 20, seed))
    assert all(found for _, found in erps_differ("spread", 5, 0))
