"""Findings over the plane of times, under the whitened comparators, and for a fitted mixture.

Every study is continuous speech, in which similar words tend to follow each other, with drifting
1/f noise and a response to the sound. Findings are counted as the report states them.
"""

from collections import Counter

import numpy as np
import pandas as pd

from benchmarks.calibration.speech import simulated_story
from benchmarks.harness import Rate
from clusterrsa.kernels.draws import generator
from clusterrsa.planning.findings import analysed
from clusterrsa.report.findings import findings
from clusterrsa.report.findings.models import statuses
from clusterrsa.simulate.noise import MONTAGE, bump

SUBJECTS, WORDS = 8, 40
# Microvolts. The noise has 10.
SOUND, SHARED, DRIFT = 4, 6, 20
SPREAD, CODE, GEOMETRY, STRONG = 1.2, 4, 9, 12
PLANE = {"features": "time_by_time", "step": 0.1}
EARLY, LATE = 0.175, 0.675


def study(listening, seed, respond):
    """Each subject's trials. `respond(session, own, common)` adds what is particular to words."""
    trials = []
    for subject in range(SUBJECTS):
        own = generator(seed, "listener", subject)
        session = listening.noise(own, subject)
        walk = np.cumsum(own.standard_normal(session.signal.shape[1]))
        session.add_course(DRIFT * listening.scalp_map(own), (walk - walk.mean()) / walk.std())
        listening.respond(session, "sound", SOUND, own, generator(seed, "sound"))
        respond(session, own, generator(seed, "all listeners"))
        trials.append(session.epochs(listening.epoch, listening.baseline))
    return trials


def scenario(listening, name, size):
    return lambda session, own, common: listening.respond(session, name, size, own, common)


def coded(listening, size, *codes):
    """Each of the `codes` is some vectors and their latency. All use the same scalp patterns."""

    def respond(session, own, common):
        maps = own.standard_normal((listening.vectors.shape[1], len(listening.channels)))
        for vectors, latency in codes:
            directions = vectors.div(np.linalg.norm(vectors, axis=1), axis=0).to_numpy()
            patterns = (directions - directions.mean(0)) @ maps
            wave = size * bump(listening.lags, latency, 0.15)
            session.add((patterns[..., None] * wave).astype(np.float32), listening.codes)

    return respond


def with_rivals(listening, seed):
    """The story's vectors, and three models that are those of other words."""
    vectors, rng = listening.vectors, generator(seed, "rivals")
    rivals = [pd.DataFrame(rng.permutation(vectors.values), vectors.index) for _ in range(3)]
    return {"story": vectors} | {f"rival {n}": own for n, own in enumerate(rivals)}


def result(trials, models, seed, **settings):
    return analysed(trials, models, top=WORDS, seed=seed, **settings)


def found(own, label):
    return statuses(own)[label] == "found"


def states(own, *phrases):
    """Whether one finding holds all the phrases."""
    texts = [finding.text for finding in findings(own) if finding.status == "found"]
    return any(all(phrase in text for phrase in phrases) for text in texts)


def without_effect(listening, seed):
    models, shared = with_rivals(listening, seed), "arbitrary responses that subjects share"
    trials, story = study(listening, seed, scenario(listening, "shared", SHARED)), listening.vectors
    yield "time_by_time finding", shared, found(result(trials, story, seed, **PLANE), "model")
    for name in ("corr_cov", "cosine_cov"):
        yield (
            f"{name} finding",
            shared,
            found(result(trials, story, seed, comparator=name), "model"),
        )
    yield "mixture finding", shared, found(result(trials, models, seed, mixture=True), "mixture")
    # Arbitrary responses are a geometry that does recur.
    silent = result(study(listening, seed, lambda *_: None), None, seed, **PLANE)
    yield "recurrence finding", "sound and drift alone", found(silent, "recurrence")


def with_another_effect(listening, seed):
    models = with_rivals(listening, seed)
    story, rival = models["story"], models["rival 0"]
    trials = study(listening, seed, coded(listening, STRONG, (story, EARLY), (rival, LATE)))
    for name, scored in (("time_by_time", story), ("recurrence", None)):
        own = result(trials, scored, seed, **PLANE)
        yield f"{name} return", "two codes at two times", states(own, "returns at about")
    trials = study(listening, seed, coded(listening, STRONG, (story, EARLY)))
    own = result(trials, models, seed, mixture=True)
    yield "mixture ahead", "one model is true", states(own, "“mixture” scores higher", "“story”")


def with_effect(listening, seed):
    models = with_rivals(listening, seed)
    story, rival = models["story"], models["rival 0"]
    for name, scored, size in (("time_by_time", story, CODE), ("recurrence", None, GEOMETRY)):
        trials = study(listening, seed, coded(listening, size, (story, EARLY), (story, LATE)))
        own = result(trials, scored, seed, **PLANE)
        yield f"{name} return", f"a code of {size} µV returns", states(own, "returns at about")
    trials = study(listening, seed, scenario(listening, "spread", SPREAD))
    for name in ("spearman", "corr_cov", "cosine_cov"):
        own = result(trials, story, seed, comparator=name)
        yield f"{name} finding", "spread", found(own, "model")
    trials = study(listening, seed, coded(listening, STRONG, (story, EARLY), (rival, LATE)))
    own = result(trials, models, seed, mixture=True)
    yield "mixture finding", "two models are true", found(own, "mixture")
    ahead = states(own, "“mixture” scores higher", "“story”", "“rival 0”")
    yield "mixture ahead", "two models are true", ahead


def rates(outcomes, studies):
    listening = simulated_story(20, MONTAGE[:6], words=WORDS, scale=0.1, rare_tokens=150)
    counts = Counter()
    for seed in range(studies):
        for test, design, outcome in outcomes(listening, seed):
            counts[test, design] += bool(outcome)
    planted = outcomes is with_effect
    return [Rate(*key, studies, count, planted=planted) for key, count in counts.items()]


def run(studies):
    yield from rates(without_effect, studies)
    yield from rates(with_another_effect, max(1, studies // 5))
    yield from rates(with_effect, max(1, studies // 10))
