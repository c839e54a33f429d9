"""The whitened comparators and the fitted mixture, beside rsatoolbox."""

from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from rsatoolbox.data import Dataset
from rsatoolbox.inference import boot_noise_ceiling
from rsatoolbox.model import ModelWeighted
from rsatoolbox.model.fitter import fit_regress_nn
from rsatoolbox.rdm import RDMs, calc_rdm, compare
from scipy import stats
from scipy.spatial.distance import pdist

import clusterrsa
from benchmarks.harness import Row, timed
from benchmarks.speed.word_rsa import agree, averages, ours
from clusterrsa.kernels.mixture import FOLDS


def run(quick):
    erp, models = averages(4 if quick else 34, samples=20 if quick else 300, models=3)
    # A trace of two models in the responses gives the mixture something to fit.
    for number, vectors in enumerate(list(models.values())[:2]):
        erp.values += vectors.values[:, :29, None].astype(np.float32) / (number + 1)
    # rsatoolbox's fit stops at a fixed tolerance, which the rounding of larger values never meets.
    rdms = 1e-5 * np.array([pdist(vectors, "cosine") for vectors in models.values()])
    centred = (erp - erp.mean("word")).values.astype(float)
    for method in ("corr_cov", "cosine_cov"):
        yield whitened_course(erp, models, centred, rdms, method)
    yield with_ceiling(erp[..., :20], models, centred, rdms)
    yield whitened_matrices(erp[..., :100], models, rdms)
    # Under `pearson` the peer's one fit is quick, and ours has 55 more for each subject.
    yield fit_at_each_time(erp, models, centred, rdms, "pearson", "corr", None)
    yield fit_at_each_time(erp[..., :40], models, centred, rdms, "corr_cov", "corr_cov", 10)
    yield cross_validated(erp[..., :1], models, centred, rdms)


def neural_rdms(centred, time):
    return calc_rdm([Dataset(own[:, :, time]) for own in centred], "correlation")


def whitened_course(erp, models, centred, rdms, method):
    def with_rsatoolbox():
        times = range(erp.sizes["time"])
        return [compare(neural_rdms(centred, time), RDMs(rdms), method) for time in times]

    seconds, result = ours(erp, models, features="time", comparator=method, repeats=3)
    peer_seconds, theirs = timed(with_rsatoolbox)
    same = agree(result["score"].transpose("time", ...), theirs)
    return Row(f"Time course under `{method}`", "rsatoolbox", peer_seconds, seconds, 10, same)


def with_ceiling(erp, models, centred, rdms):
    def with_rsatoolbox():
        neural = [neural_rdms(centred, time) for time in range(erp.sizes["time"])]
        scores = [compare(own, RDMs(rdms), "corr_cov") for own in neural]
        return scores, [boot_noise_ceiling(own, "corr_cov") for own in neural]

    settings = {"features": "time", "comparator": "corr_cov", "noise_ceiling": True}
    seconds, result = ours(erp, models, repeats=2, **settings)
    peer_seconds, (scores, ceilings) = timed(with_rsatoolbox)
    same = agree(result["score"].transpose("time", ...), scores)
    same &= agree(result["noise_ceiling"].T, ceilings)
    work, note = "The same with noise ceiling, `corr_cov`", f"{erp.sizes['time']} samples"
    return Row(work, "rsatoolbox", peer_seconds, seconds, 10, same, note)


def whitened_matrices(erp, models, rdms):
    neural = clusterrsa.similarity(erp, features="time")
    matrices = clusterrsa.model_similarity(models, erp["word"])

    def with_rsatoolbox():
        return [compare(RDMs(1 - own), RDMs(rdms), "corr_cov") for own in neural.values]

    seconds, score = timed(partial(clusterrsa.compare, neural, matrices, "corr_cov"), 3)
    peer_seconds, theirs = timed(with_rsatoolbox)
    work = "Given matrices under `corr_cov`"
    return Row(work, "rsatoolbox", peer_seconds, seconds, None, agree(score, theirs))


def fit_at_each_time(erp, models, centred, rdms, comparator, method, target):
    def with_rsatoolbox():
        mixed = ModelWeighted("mixture", RDMs(rdms))
        times = range(erp.sizes["time"])
        return np.array([fit_regress_nn(mixed, neural_rdms(centred, t), method) for t in times])

    seconds, result = ours(
        erp, models, features="time", comparator=comparator, mixture=True, repeats=2
    )
    peer_seconds, weights = timed(with_rsatoolbox)
    # Our weights are for standardised models, so the two fits are compared by what they predict.
    among = compare(RDMs(rdms), RDMs(rdms), method)
    shares = result["mixture_weight"].values[:-1].T
    predicted = shares @ among / np.sqrt(np.vecdot(shares @ among, shares))[:, None]
    same = agree(predicted, compare(RDMs(weights @ rdms), RDMs(rdms), method))
    work, note = f"Mixture at each time under `{comparator}`", "only ours is cross-validated too"
    return Row(work, "rsatoolbox", peer_seconds, seconds, target, same, note)


def cross_validated(erp, models, centred, rdms):
    """One subject's score by rsatoolbox, whose time is multiplied by the number of subjects."""
    folds = np.arange(erp.sizes["word"]) % FOLDS
    cells = np.sort(folds[np.transpose(np.triu_indices(len(folds), 1))], axis=1)
    mixed = ModelWeighted("mixture", RDMs(rdms))
    neural = neural_rdms(centred, 0)

    def with_rsatoolbox():
        others, prediction = neural[list(range(1, len(erp)))], np.empty(len(cells))
        for cell in combinations_with_replacement(range(FOLDS), 2):
            words = np.flatnonzero(~np.isin(folds, cell))
            training = others.subset_pattern("index", words)
            weights = fit_regress_nn(mixed, training, "corr", words, "index")
            tested = (cells == cell).all(1)
            prediction[tested] = stats.zscore(weights @ rdms)[tested]
        return np.corrcoef(prediction, neural.dissimilarities[0])[0, 1]

    seconds, result = ours(erp, models, comparator="pearson", mixture=True, matrices=False)
    peer_seconds, theirs = timed(with_rsatoolbox)
    # rsatoolbox standardises again within each training set.
    same = bool(abs(result["score"].sel(model="mixture")[0] - theirs) < 1e-3)
    work, note = "Cross-validated mixture", f"{len(erp)} subjects, of whom the peer is timed on one"
    return Row(work, "rsatoolbox", len(erp) * peer_seconds, seconds, 10, same, note)
