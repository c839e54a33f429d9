"""Whole Python calls beside the bare sorts or matrix products that they cannot do without."""

from functools import partial

import numpy as np

import clusterrsa
from benchmarks.harness import Row, timed
from benchmarks.speed import priming, single_trials
from benchmarks.speed.word_rsa import SCORES_ONLY, averages
from clusterrsa.kernels.ranks import centred_ranks

PAIRS = 4950


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def beside(work, limit, bare, call, repeats=3):
    return Row(work, f"{limit} alone", timed(bare, repeats)[0], timed(call, repeats)[0], None, True)


def products(first, second, count):
    for _ in range(count):
        first @ second


def ranking(quick):
    cases = {
        "100 words": noise(2000, PAIRS),
        "100 words, of which one lies far out": noise(2000, PAIRS) + 100 * (np.arange(PAIRS) < 99),
        "1,000 words": noise(20, 499_500),
        **({} if quick else {"4,500 words": noise(1, 10_122_750)}),
    }
    for name, rows in cases.items():
        batches = np.array_split(rows.astype(np.float32), min(100, len(rows)))
        yield beside(
            f"Ranking kernel, {name}",
            "sorting",
            *(partial(each, f, batches) for f in (np.sort, centred_ranks)),
        )


def each(function, batches):
    for batch in batches:
        function(batch)


def run(quick):
    subjects, trials = (4, 1000) if quick else (34, 6000)
    similarities, (erp, models) = noise(300, PAIRS), averages(subjects)

    def sorts():
        for _ in range(subjects):
            np.sort(similarities)

    def word_rsa(data, **settings):
        return lambda: clusterrsa.rsa(data, models, **SCORES_ONLY | settings)

    yield from ranking(quick)
    yield beside("Time course", "sorting", sorts, word_rsa(erp, features="time"))

    relabelled, patterns = noise(100, PAIRS), noise(PAIRS, subjects)
    permuting = word_rsa(erp[..., :25].copy(), permutations=10_000, matrices=False)
    yield beside(
        "Label permutations", "BLAS", lambda: products(relabelled, patterns, 200), permuting
    )

    shuffled, effects, targets = noise(1000, 240), noise(240, 2000), priming.targets(1000)
    settings = {"correction": "max", "compare": [], "permutations": 1000}
    yield beside(
        "Priming map",
        "BLAS",
        lambda: products(shuffled, effects, 3 * 16),
        lambda: clusterrsa.priming(targets, priming.MODELS, **settings),
    )

    eeg, vectors = single_trials.listener(trials)
    flat, contextual = eeg.values.reshape(trials, -1), vectors["contextual"].values
    yield beside(
        f"Single trials, {trials:,}",
        "BLAS",
        lambda: (flat @ flat.T, contextual @ contextual.T),
        lambda: clusterrsa.trial_rsa(eeg, vectors, **single_trials.EVERY_PAIR),
        repeats=2,
    )
