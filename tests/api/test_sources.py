"""Source estimates and label time courses that MNE made, with MNE's adjacency."""

import mne
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse, stats

import clusterrsa
from clusterrsa import InputError
from clusterrsa.report.reading import significant

WORDS = [f"w{number:02}" for number in range(24)]
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 3))
MODEL, NUMBER = (WORDS, VECTORS), {"x": {"property": "x"}}
TABLE = pd.DataFrame({"word": WORDS * 2, "x": np.tile(VECTORS[:, 0], 2)})
# Two hemispheres, each a chain of 40 vertices.
VERTICES = [3 * np.arange(40), 5 * np.arange(40)]
CHAINS = sparse.block_diag([sparse.eye(40, k=1)] * 2)
ACTIVE = slice(60, 68)
QUICK = {"permutations": 0, "bootstrap": 0, "workers": 1}


def estimates(seed, effect=1.0, anatomy="fsaverage"):
    """Currents in ampere metres, with an effect in the last three of six samples."""
    rng = np.random.default_rng([1, seed])
    values = rng.normal(size=(len(TABLE), 80, 6))
    weights = rng.normal(size=(3, 8, 3))
    weights[0] = 1
    values[:, ACTIVE, 3:] += effect * np.tensordot(np.tile(VECTORS, (2, 1)), weights, 1)
    return [mne.SourceEstimate(1e-10 * own, VERTICES, 0, 0.05, anatomy) for own in values]


def test_a_searchlight_finds_the_active_sources_and_scores_their_given_neighbours():
    data = [estimates(seed) for seed in range(6)]
    settings = {"features": "searchlight", "width": 0.1, "step": 0.15, "estimator": "plain"}
    settings |= {"permutations": 49, "bootstrap": 0, "controls": False, "noise_ceiling": False}
    result = clusterrsa.rsa(data, MODEL, events=TABLE, adjacency=CHAINS, **settings)
    found = significant(result).squeeze("model").values
    assert found[ACTIVE, 1].all() and found.sum() <= 14
    patterns = np.array([own.data[62:65, 3:].ravel() for own in data[0]]).reshape(2, 24, -1).mean(0)
    pairs = np.triu_indices(24, 1)
    units = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
    slow = stats.spearmanr(
        np.corrcoef(patterns - patterns.mean(0))[pairs], (units @ units.T)[pairs]
    )
    assert result["score"].sel(channel="rh.115")[0, 0, 1] == pytest.approx(slow[0], abs=1e-4)
    assert "those of the given adjacency matrix" in result.attrs["methods"]
    trials = [clusterrsa.source_trials(own, TABLE) for own in data]
    neural = {key: settings[key] for key in ("features", "width", "step", "estimator")}
    matrices = clusterrsa.similarity(trials, adjacency=CHAINS, **neural)
    score = clusterrsa.compare(matrices, clusterrsa.model_similarity(MODEL, WORDS))
    by_steps = clusterrsa.group_test(score, adjacency=CHAINS, permutations=49, bootstrap=0)
    np.testing.assert_allclose(by_steps["p_group"], result["p_group"])
    brain = clusterrsa.to_source_estimate(result["score_mean"], data[0][0])
    assert brain.get_peak("rh")[0] in VERTICES[1][20:28] and brain.times[1] == pytest.approx(0.2)


def test_clusters_of_sources_are_mnes_and_figures_need_no_scalp():
    data = [estimates(seed, 0.4) for seed in range(7)]
    settings = {"permutations": 127, "bootstrap": 0, "test": "t"}
    result = clusterrsa.regression(data, NUMBER, events=TABLE, adjacency=CHAINS, **settings)
    assert result["coefficient"].attrs["units"] == "nAm"
    slope = np.polyfit(TABLE["x"], [own.data[60, 4] * 1e9 for own in data[0]], 1)[0]
    assert result["coefficient"][0, 0, 60, 4] == pytest.approx(slope, rel=1e-4)
    t, clusters, _, _ = mne.stats.spatio_temporal_cluster_1samp_test(
        result["coefficient"].values[:, 0].swapaxes(1, 2),
        n_permutations=2,
        adjacency=sparse.coo_matrix(CHAINS + CHAINS.T),
        verbose="error",
    )
    heaviest = max(clusters, key=lambda points: abs(t[points].sum()))
    assert result["cluster_size"][0] == len(heaviest[0]) and result["cluster_p"][0] < 0.05
    assert result["cluster_mass"][0] == pytest.approx(t[heaviest].sum(), rel=1e-4)
    assert clusterrsa.figures.channel_time_map(result).axes


def test_an_inverse_solution_in_a_volume_has_the_effect_at_the_planted_place():
    montage = mne.channels.make_standard_montage("biosemi32")
    info = mne.create_info(montage.ch_names, 20, "eeg").set_montage(montage)
    with mne.use_log_level("error"):
        sphere = mne.make_sphere_model(
            (0, 0, 0.04), 0.09, relative_radii=(0.9, 1), sigmas=(0.3, 0.3)
        )
        space = mne.setup_volume_source_space(sphere=(0, 0, 0.04, 0.07), pos=30, sphere_units="m")
        forward = mne.make_forward_solution(info, None, space, sphere)
        gain, place = forward["sol"]["data"], forward["nsource"] - 3
        volts = 1e-6 * np.random.default_rng(0).normal(size=(48, 32, 6))
        volts[:, :, 3:] += 5e-8 * np.outer(TABLE["x"] + 4, gain[:, 3 * place])[:, :, None]
        events = np.column_stack([100 * np.arange(48), np.zeros((48, 2), int) + 1])
        epochs = mne.EpochsArray(volts, info, events, metadata=TABLE.rename(columns={"word": "w"}))
        epochs.set_eeg_reference(projection=True)
        noise = mne.make_ad_hoc_cov(info, 1e-6)
        inverse = mne.minimum_norm.make_inverse_operator(epochs.info, forward, noise)
        volumes = mne.minimum_norm.apply_inverse_epochs(epochs, inverse, 0.1, "sLORETA")
    given = {"events": epochs, "columns": {"word": "w"}}
    result = clusterrsa.regression(volumes, NUMBER, **given, **QUICK)["coefficient"].squeeze()
    assert result.mean("time").idxmax() == f"vol.{volumes[0].vertices[0][place]}"
    assert result.attrs["units"] == "a.u."
    trials = clusterrsa.source_trials(iter(volumes), epochs, columns={"word": "w"})
    np.testing.assert_allclose(trials["onset"], 5 * np.arange(48))


def test_regions_keep_their_names_and_are_no_electrodes():
    labels = [mne.Label(VERTICES[1][20:28], hemi="rh", name="Speech")]
    labels += [mne.Label(VERTICES[0][:8], hemi="lh", name="A1")]
    data = []
    for seed in range(7):
        own = estimates(seed)
        courses = mne.extract_label_time_course(own, labels, None, "mean", verbose="error")
        data.append(clusterrsa.source_trials(courses, TABLE, labels=labels, times=own[0].times))
    result = clusterrsa.regression(data, NUMBER, permutations=127, bootstrap=0)
    assert result["channel_position"].isnull().all() and result.attrs["correction"] == "cluster"
    found = significant(result).squeeze("model")
    assert found.sel(channel="Speech")[3:].all() and not found.sel(channel="A1").any()


def test_sources_in_each_subjects_own_brain_are_pooled_but_make_no_map():
    data = [estimates(seed, anatomy=f"brain {seed}") for seed in range(2)]
    assert (clusterrsa.rsa(data, MODEL, events=TABLE, **QUICK)["score"] > 0.2).all()
    with pytest.raises(InputError, match="Morph them to one brain"):
        clusterrsa.regression(data, NUMBER, events=TABLE)


def test_too_many_sources_are_not_whitened():
    values = np.random.default_rng(0).normal(size=(48, 1001, 2))
    labels = {"word": ("trial", TABLE["word"]), "channel": np.arange(1001), "time": [0, 0.1]}
    data = xr.DataArray(values, labels, ("trial", "channel", "time"))
    assert "are not whitened" in clusterrsa.rsa(data, MODEL, **QUICK).attrs["notes"][0]
    with pytest.raises(InputError, match="at most 1,000 channels"):
        clusterrsa.rsa(data, MODEL, metric="crossnobis")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"events": None}, "do not know their words"),
        ({"events": TABLE[:40]}, "48 estimates, and events has 40 trials"),
        ({"adjacency": sparse.eye(40)}, r"shape \(40, 40\), and the data have 80"),
        ({"adjacency": None}, "needs their neighbours"),
        ({"radius": 0.02}, "`adjacency` gives the neighbours"),
    ],
)
def test_sources_that_cannot_be_analysed_are_explained(changes, message):
    given = {"events": TABLE, "adjacency": CHAINS, "features": "searchlight"} | changes
    with pytest.raises(InputError, match=message):
        clusterrsa.rsa(estimates(0), MODEL, **given)


def test_estimates_of_other_forms_are_explained():
    own = estimates(0)
    vector = mne.VectorSourceEstimate(np.ones((80, 3, 6)), VERTICES, 0, 0.05)
    moved = mne.SourceEstimate(own[0].data, VERTICES[::-1], 0, 0.05)
    for given, message in (
        ([vector], "magnitude"),
        ([own[0], moved], "other vertices or times"),
        ([own[0].data], "need `labels`"),
        (own[0], "an estimate for each trial"),
    ):
        with pytest.raises(InputError, match=message):
            clusterrsa.source_trials(given, TABLE[:2])
