"""Power in continuous speech at equal false positives: the default beside other recipes.

Each subject responds to the sound, and is simulated with and without an effect. A threshold is set
for each recipe that passes 5% of the studies without. That favours the recipes that the sound
fools, since no real study can do so. z is the effect over the spread of the null studies' means.
"""

import mne_rsa
import numpy as np
import pandas as pd
from rsatoolbox.data import Dataset, prec_from_residuals
from rsatoolbox.rdm import RDMs, calc_rdm, compare
from scipy.spatial.distance import pdist

import clusterrsa
from benchmarks.calibration.speech import SIZES, SUBJECTS, story
from benchmarks.harness import Rate
from clusterrsa.planning.findings import QUICK

WORDS, DRAWS = 100, 10_000


def prepared(trials, words):
    """The chosen words' trials from onset on, with their channels whitened, and their codes."""
    codes = pd.Index(words).get_indexer(trials["word"].values)
    eeg = trials.sel(time=slice(0, None)).values[codes >= 0].astype(float)
    codes = codes[codes >= 0]
    means = np.array([eeg[codes == code].mean(0) for code in range(len(words))])
    residuals = (eeg - means[codes]).transpose(0, 2, 1).reshape(-1, eeg.shape[1])
    precision = prec_from_residuals(residuals[::8], method="shrinkage_diag")
    return np.linalg.cholesky(precision).T @ eeg, codes


def with_rsatoolbox(eeg, codes, model):
    folds = pd.Series(codes).groupby(codes).cumcount().to_numpy() % 2
    data = Dataset(eeg.reshape(len(eeg), -1), obs_descriptors={"word": codes, "fold": folds})
    neural = calc_rdm(data, "crossnobis", "word", cv_descriptor="fold")
    return compare(neural, RDMs(model[None]), "corr_cov").item()


def with_mne_rsa(eeg, codes, model):
    means = np.array([eeg[codes == code].mean(0) for code in range(codes.max() + 1)])
    return mne_rsa.rsa_array(means - means.mean(0), model).item()


def scores(trials, vectors):
    """Each recipe's score of one subject."""
    found = {}
    for name, estimator in (("clusterrsa's default", "auto"), ("The paper's recipe", "plain")):
        settings = QUICK | {"permutations": 0, "count_chance": False, "top": WORDS}
        result = clusterrsa.rsa(trials, vectors, estimator=estimator, **settings)
        found[name] = result["score"].item()
    words = result["word"].values
    both = *prepared(trials, words), pdist(vectors.loc[words], "cosine")
    found["rsatoolbox: crossnobis, whitened correlation"] = with_rsatoolbox(*both)
    found["mne-rsa: whitened channels, Spearman"] = with_mne_rsa(*both)
    return found


def run(studies):
    listening, rng = story(), np.random.default_rng(0)
    seeds = range(max(SUBJECTS, studies // 2))
    tables = {"null": [], "spread": [], "n400": []}
    for seed in seeds:
        # One seed gives the same noise in every scenario, so the responses can be added up.
        (sound,) = listening.study("sound", SIZES["sound"], 1, seed)
        (noise,) = listening.study("sound", 0, 1, seed)
        tables["null"].append(scores(sound, listening.vectors))
        for scenario in ("spread", "n400"):
            (effect,) = listening.study(scenario, SIZES[scenario], 1, seed)
            both = sound.copy(data=sound.values + effect.values - noise.values)
            tables[scenario].append(scores(both, listening.vectors))
    groups = rng.integers(len(seeds), size=(DRAWS, SUBJECTS))
    means = {name: pd.DataFrame(rows).to_numpy()[groups].mean(1) for name, rows in tables.items()}
    null = means.pop("null")
    for scenario, effect in means.items():
        z = (effect.mean(0) - null.mean(0)) / null.std(0)
        hits = (effect > np.quantile(null, 0.95, axis=0)).sum(0)
        for name, own_z, count in zip(tables["null"][0], z, hits, strict=True):
            yield Rate(f"{name} (z = {own_z:.1f})", scenario, DRAWS, int(count), planted=True)
