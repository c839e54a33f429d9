import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from clusterrsa.kernels.pairings import Pairings
from tests.analyses.priming.helpers import study, targets

RATE, PAIRS = 20, 120


def spoken_pairs(effect):
    """Each target follows its prime at once. Similar words are short, and sound has a response."""
    rng = np.random.default_rng(0)
    samples = rng.integers(3, 12, (PAIRS, 2))
    similarity = rng.normal(size=PAIRS) - samples.sum(1) / 3
    onsets = (40 + 50 * np.arange(PAIRS)[:, None] + [0, 1] * samples[:, :1]).ravel()
    eeg = rng.normal(size=onsets[-1] + 60)
    for onset, length in zip(onsets, samples.ravel(), strict=True):
        eeg[onset + 2 : onset + 5] += [2, 5, 2]
        eeg[onset + 3 : onset + 3 + length] -= 4
    eeg[onsets[1::2] + 8] += effect * (similarity - similarity.mean())
    words = np.array([f"w{k:03}" for k in range(2 * PAIRS)], object)
    columns = {"word": words, "prime": np.where(np.arange(2 * PAIRS) % 2, np.roll(words, 1), "")}
    columns |= {"onset": onsets / RATE, "duration": samples.ravel() / RATE}
    labels = {k: ("trial", v) for k, v in (columns | {"x": similarity.repeat(2)}).items()}
    labels |= {"channel": ["Cz"], "time": np.arange(-4, 17) / RATE}
    epochs = eeg[onsets[:, None] + np.arange(-4, 17)]
    return xr.DataArray(epochs[:, None], labels, ("trial", "channel", "time"))


def test_a_response_to_sound_is_no_priming_effect():
    data = spoken_pairs(effect=0)
    fooled = clusterrsa.priming(data, ["x"], remove_shared=False)
    result = clusterrsa.priming(data, ["x"])
    assert fooled["p_group"].min() < 0.01 and result["p_group"].min() > 0.05
    assert json.loads(result.attrs["used"])["remove_shared"] == ["onset", "duration", "spacing"]
    np.testing.assert_allclose(
        result["effect"].mean("item"), fooled["effect"].mean("item"), atol=1e-4
    )


def test_a_true_effect_outlasts_the_removal_at_its_own_time():
    result = clusterrsa.priming(spoken_pairs(effect=1), ["x"], correction="max").squeeze()
    for name in ("p_group", "p_group_controlled"):
        assert result["time"][result[name] < 0.05].values.tolist() == [0.4]


def test_words_at_a_fixed_pace_are_left_as_they_are():
    data, models, _ = study(subjects=1)
    result = clusterrsa.priming(data, models, permutations=0)
    assert json.loads(result.attrs["used"])["remove_shared"] is False


def test_an_effect_of_frequency_does_not_hold_beyond_the_controls():
    rng = np.random.default_rng(0)
    counts = rng.lognormal(5, 2, 60)
    data = targets(rng.normal(size=(60, 2, 3)) + np.log(counts)[:, None, None])
    data = data.assign_coords(x=("trial", np.log(counts) + rng.normal(size=60)))
    data = data.assign_coords(logged=("trial", np.log(counts)))
    words = pd.DataFrame({"word": [*data["word"].values, *data["prime"].values]})
    words["frequency"] = np.append(counts, np.full(60, 100))
    result = clusterrsa.priming(data, ["x"], words=words)
    assert result["p_group"].max() < 0.01 and result["p_group_controlled"].min() > 0.05
    curved = data.copy(data=data.values + 20 * np.tanh(np.log(counts) - 5)[:, None, None])
    curved["x"] = curved["x"] + 3 * np.tanh(np.log(counts) - 5)
    linear = clusterrsa.priming(curved, ["x"], covariates="logged", controls=False)
    beyond = clusterrsa.priming(curved, ["x"], words=words)["controlled_score"]
    assert linear["score"].mean() > 0.5 and abs(beyond.mean()) < 0.2


@pytest.mark.parametrize("crossed", [False, True])
def test_null_values_share_as_much_within_a_word_as_the_real_ones(crossed):
    rng = np.random.default_rng(0)
    primes, others = np.divmod(np.arange(400), 20)
    pairings = Pairings(primes, others if crossed else np.arange(400))
    values = (
        rng.normal(size=400)
        + rng.normal(size=20)[primes]
        + 2 * rng.normal(size=400)[pairings.targets]
    )
    values -= values.mean()
    null = pairings.shuffled(values, 0, range(300))
    for axis in (1, 2)[not crossed :]:
        real, drawn = ((x.reshape(-1, 20, 20).mean(axis) ** 2).mean() for x in (values, null))
        assert drawn == pytest.approx(real, rel=0.2)


def test_unrelated_models_with_equal_effects_are_seldom_told_apart():
    found = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        first, second = rng.normal(size=(2, 100))
        eeg = rng.normal(size=(100, 2, 3)) + (first + second)[:, None, None]
        result = clusterrsa.priming(targets(eeg, a=first, b=second), ["a", "b"], permutations=99)
        found += (result["p_difference"] < 0.05).any().item()
    assert found <= 4
