"""Word RSA beside mne-rsa, SciPy, rsatoolbox and scikit-bio."""

from functools import partial

import mne
import mne_rsa
import numpy as np
import pandas as pd
import xarray as xr
from rsatoolbox.data import Dataset
from rsatoolbox.inference import boot_noise_ceiling
from rsatoolbox.rdm import RDMs, calc_rdm, compare
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from skbio.stats.distance import mantel

import clusterrsa
from benchmarks.harness import Row, timed
from clusterrsa.labelled.channels import standard_positions
from clusterrsa.simulate import example
from clusterrsa.simulate.noise import MONTAGE

SCORES_ONLY = {"permutations": 0, "bootstrap": 0, "noise_ceiling": False, "controls": False}


def averages(subjects, words=100, channels=29, samples=300, models=2):
    """Random averages (subject, word, channel, time), and random vectors."""
    rng = np.random.default_rng(0)
    labels = [f"w{number:04}" for number in range(words)]
    names = (
        list(MONTAGE[:channels]) if channels <= len(MONTAGE) else [f"E{n}" for n in range(channels)]
    )
    erp = xr.DataArray(
        rng.standard_normal((subjects, words, channels, samples), np.float32),
        {
            "subject": range(subjects),
            "word": labels,
            "channel": names,
            "time": np.arange(samples) / 250,
        },
    )
    return erp, {
        f"m{n}": pd.DataFrame(rng.normal(size=(words, 300)), labels) for n in range(models)
    }


def run(quick):
    mne.set_log_level("error")
    erp, models = averages(4 if quick else 34)
    rdms = [pdist(vectors, "cosine") for vectors in models.values()]
    centred = (erp - erp.mean("word")).values.astype(float)
    yield from time_course(erp, models, centred, rdms)
    # With short patterns, the permutations are nearly all that is timed.
    for samples in (25, 300):
        yield permutations(erp[..., :samples].copy(), models, centred[..., :samples], rdms)
    yield searchlight(erp[: 1 if quick else 4], models, centred, rdms)
    yield from default_estimator(2 if quick else 6)
    yield with_ceiling(erp[..., : 10 if quick else 300], models, centred, rdms)


def ours(*arguments, repeats=5, **settings):
    return timed(partial(clusterrsa.rsa, *arguments, **SCORES_ONLY | settings), repeats)


def agree(first, second):
    return bool(np.allclose(first, second, atol=1e-5, rtol=0))


def time_course(erp, models, centred, rdms):
    def with_mne_rsa():
        patches = partial(mne_rsa.searchlight, centred.shape[1:], temporal_radius=0)
        return [mne_rsa.rsa_array(own, rdms, patches()) for own in centred]

    def with_scipy():
        first, second = np.triu_indices(centred.shape[1], 1)
        ranked, scores = stats.zscore(stats.rankdata(rdms, axis=1), axis=1), []
        for own in centred:
            patterns = stats.zscore(own.transpose(2, 0, 1), axis=2)
            pairs = -(patterns @ patterns.transpose(0, 2, 1))[:, first, second]
            scores.append(
                ranked @ stats.zscore(stats.rankdata(pairs, axis=1), axis=1).T / len(first)
            )
        return scores

    seconds, result = ours(erp, models, features="time")
    score = result["score"]
    for peer, work in (("mne-rsa", with_mne_rsa), ("vectorised SciPy", with_scipy)):
        peer_seconds, theirs = timed(work)
        yield Row("Time course", peer, peer_seconds, seconds, 15, agree(score, theirs))


def with_ceiling(erp, models, centred, rdms):
    def with_rsatoolbox():
        scores, ceilings = [], []
        for time in range(erp.sizes["time"]):
            neural = calc_rdm([Dataset(own[:, :, time]) for own in centred], "correlation")
            scores.append(compare(neural, RDMs(np.array(rdms)), "spearman"))
            ceilings.append(boot_noise_ceiling(neural, "spearman"))
        return scores, ceilings

    seconds, result = ours(erp, models, features="time", noise_ceiling=True)
    peer_seconds, (scores, ceilings) = timed(with_rsatoolbox)
    same = agree(result["score"].transpose("time", ...), scores) and agree(
        result["noise_ceiling"].T, ceilings
    )
    return Row("Time course with noise ceiling", "rsatoolbox", peer_seconds, seconds, 100, same)


def permutations(erp, models, centred, rdms):
    def with_scikit_bio():
        neural = [
            squareform(np.corrcoef(own.reshape(len(own), -1)), checks=False) for own in centred
        ]
        test = partial(
            mantel, method="spearman", permutations=10_000, alternative="greater", seed=0
        )
        return np.array(
            [[test(squareform(1 - own), squareform(rdm))[:2] for rdm in rdms] for own in neural]
        )

    seconds, result = ours(erp, models, permutations=10_000, matrices=False)
    peer_seconds, theirs = timed(with_scikit_bio)
    same = agree(result["score"], theirs[..., 0]) and np.allclose(
        result["p_subject_uncorrected"], theirs[..., 1], atol=0.03
    )
    note = f"{erp.sizes['time']} samples"
    return Row("10,000 label permutations", "scikit-bio", peer_seconds, seconds, 25, same, note)


def searchlight(erp, models, centred, rdms):
    positions = standard_positions(erp["channel"].values)
    distances, radius = squareform(pdist(positions)), 0.07

    def with_mne_rsa():
        patches = partial(
            mne_rsa.searchlight, centred.shape[1:], distances, radius, 6, sel_series=None
        )
        return [mne_rsa.rsa_array(own, rdms, patches()) for own in centred[: len(erp)]]

    settings = {"radius": radius, "width": 0.048, "step": 0.004}
    seconds, result = ours(erp, models, repeats=2, features="searchlight", **settings)
    peer_seconds, theirs = timed(with_mne_rsa)
    same = agree(result["score"], theirs)
    return Row("Searchlight", "mne-rsa", peer_seconds, seconds, 10, same, f"{len(erp)} subjects")


def default_estimator(subjects):
    trials, models = example(subjects=subjects, words=100, scale=1, channels=29, rate=250)
    alone = SCORES_ONLY | {"count_chance": False}
    for features in ("waveform", "time", "searchlight"):
        for note, settings, target in (
            ("default settings", {}, 1 / 3),
            ("scores alone", alone, None),
        ):
            call = partial(clusterrsa.rsa, trials, models, features=features, **settings)
            plain, theirs = timed(partial(call, estimator="plain"), 2)
            default, result = timed(call, 2)
            scores = (own["score"].values.ravel() for own in (theirs, result))
            same = np.corrcoef(*scores)[0, 1] > 0.8
            work, note = f"Default estimator, {features}", f"{subjects} subjects, {note}"
            yield Row(work, "`plain`", plain, default, target, same, note)
