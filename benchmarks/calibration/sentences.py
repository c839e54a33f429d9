"""How often the report states each of its sentences as a finding, for every kind of analysis.

    python -m benchmarks.calibration.sentences [STUDIES] [KIND...]

The studies are small, so that there can be many. The listeners' words, timings, vectors and noise
are those of `speech`.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import zscore
from wordfreq import zipf_frequency

from benchmarks.calibration import speech
from benchmarks.harness import Rate, show
from clusterrsa.kernels.draws import generator
from clusterrsa.planning.findings import analysed, is_finding
from clusterrsa.report import reading, views
from clusterrsa.report.findings.comparisons import comparisons
from clusterrsa.simulate.scenarios import NULLS, Listening

KINDS = ("rsa", "trial_rsa", "encoding", "regression", "trf", "erp")
WITH_CONTROLS = ("rsa", "trial_rsa", "encoding")
TOKENS, CHANNELS, RATE, FEATURES, SUBJECTS = 600, 4, 16, 6, 8
# Four subjects with more noise, against six.
GROUPS = pd.DataFrame({"subject": range(1, 11), "group": list("xxxxyyyyyy")})
# Microvolts. The noise has 10.
NUISANCE, BACKGROUND, WEAK, STRONG = 20, 2, 1.5, 5
Outcomes = Iterator[tuple[str, bool]]


_whole_story = cache(partial(speech.story, RATE))


def story(kind: str, seed: int) -> Listening:
    """Any part of the story. A third of it is in condition "a", in stretches of 25 words."""
    whole = _whole_story()
    first = generator(seed, "part of the story").integers(len(whole.events) - TOKENS)
    events = whole.events[first : first + TOKENS]
    events = events.assign(
        onset=2 + events["onset"] - events["onset"].min(),
        task=np.where(np.arange(TOKENS) // 25 % 3 == 1, "a", "b"),
    )
    vectors = whole.vectors.loc[events["word"].unique()]
    # The leading components are those that carry frequency and duration.
    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(), full_matrices=False)
    leading = (left * sizes)[:, : 1 if kind == "regression" else FEATURES]
    return replace(
        whole,
        events=events,
        vectors=pd.DataFrame(leading / leading.std(), vectors.index),
        channels=whole.channels[:CHANNELS],
        recordings=tuple(recording[:CHANNELS] for recording in whole.recordings),
        alike=True,
    )


def follows_model(kind: str, scenario: str, size: float, seed: int) -> Outcomes:
    listening = story(kind, seed)
    trials = listening.study(scenario, size, SUBJECTS, seed)
    yield "follows the model", is_finding(analysed(trials, listening.vectors, kind, seed=seed))


def erps_differ(scenario: str, size: float, seed: int) -> Outcomes:
    """Long words against short ones, in two groups. A true effect follows that class."""
    listening = story("erp", seed)
    is_long = pd.Series(listening.vectors.index.str.len() > 4, listening.vectors.index)
    events = listening.events.assign(long=listening.events["word"].map(is_long) * 1)
    listening = replace(listening, events=events, vectors=is_long.to_frame() * 1.0)
    trials = listening.study(scenario, size, SUBJECTS, seed)
    yield "conditions differ", is_finding(analysed(trials, None, "erp", by="long", seed=seed))


def beyond_controls(kind: str, planted: bool, seed: int) -> Outcomes:
    """An N400 follows the vectors, or only the words' corpus frequency and duration.

    In every other study it levels off at both ends.
    """
    listening = story(kind, seed)
    vectors = listening.vectors
    if not planted:
        frequency = pd.Series([zipf_frequency(word, "en") for word in vectors.index], vectors.index)
        duration = listening.events.groupby("word")["duration"].mean()[vectors.index]
        size = generator(seed, "mix").random() * zscore(duration) - zscore(frequency)
        size = np.tanh(size) if seed % 2 else size
        listening = replace(listening, vectors=pd.DataFrame(np.asarray(size), vectors.index))
    trials = listening.study("n400", STRONG, SUBJECTS, seed)
    result = analysed(trials, vectors, kind, controls=True, language="en", seed=seed)
    holds = reading.peaks(views.controlled(result))["found"].iloc[0]
    yield "holds beyond the controls", is_finding(result) and bool(holds)


def unequal_study(listening: Listening, seed: int, weaker: float) -> list[xr.DataArray]:
    """A true effect, which is multiplied by `weaker` in condition "a", and again in group "x".

    Besides, there are responses to sound, each subject's own, and shared ones in each condition.
    """
    conditions = {
        task: replace(listening, events=events) for task, events in listening.events.groupby("task")
    }
    trials = []
    for subject, group in enumerate(GROUPS["group"]):
        own = generator(seed, "listener", subject)
        session = listening.noise(own, subject)
        session.signal[:] *= own.lognormal(0, 0.1) * (1.3 if group == "x" and weaker == 1 else 1)
        for scenario in ("sound", "own"):
            listening.respond(session, scenario, BACKGROUND, own, generator(seed, scenario))
        for task, part in conditions.items():
            size = STRONG * weaker ** (int(task == "a") + int(group == "x"))
            part.respond(session, "shared", BACKGROUND, own, generator(seed, task))
            part.respond(session, "spread", size, own, generator(seed, "effect"))
        trials.append(session.epochs(listening.epoch))
    return trials


def compared(result: xr.Dataset) -> Outcomes:
    """The report's sentences that compare models, conditions and groups."""
    if "p_difference" in result and result.sizes["model"] > 1:
        fullest = views.seen(result, views.scored(result)[-1])
        yield "A scores higher than B", any(own.status == "found" for own in comparisons(fullest))
    for sentence, parts in ("conditions", views.differences), ("groups", views.between):
        if found := [is_finding(views.seen(result, view)) for view in parts(result)]:
            yield f"{sentence} differ", any(found)


def differences(kind: str, planted: bool, seed: int) -> Outcomes:
    """Two noisy copies of the true vectors, two conditions and two groups."""
    listening, rng = story(kind, seed), generator(seed, "models")
    truth = listening.vectors
    errors = {"A": 0.3, "B": 2} if planted else {"A": 0.7, "B": 0.7}
    models = {name: truth + error * rng.normal(size=truth.shape) for name, error in errors.items()}
    if kind == "regression":
        models = {"A": truth}
    trials = unequal_study(listening, seed, 0.3 if planted else 1)
    settings = {"by": "task", "between": "group", "subjects": GROUPS, "seed": seed}
    yield from compared(analysed(trials, models, kind, **settings))


def designs(kind: str) -> Iterator[tuple[str, bool, partial]]:
    """Each design's name, whether it has an effect, and the function from a seed to outcomes."""
    first = erps_differ if kind == "erp" else partial(follows_model, kind)
    for scenario in NULLS:
        yield scenario, False, partial(first, scenario, NUISANCE)
    yield "weak effect", True, partial(first, "spread", WEAK)
    if kind in WITH_CONTROLS:
        yield "frequency and duration", False, partial(beyond_controls, kind, False)
        yield "N400", True, partial(beyond_controls, kind, True)
    if kind == "erp":
        return
    yield "equal effects", False, partial(differences, kind, False)
    yield "unequal effects", True, partial(differences, kind, True)


def rates(kind: str, design: str, planted: bool, study: partial, studies: int) -> Iterator[Rate]:
    if planted:
        studies = max(1, studies // 10)
    found: Counter[str] = Counter()
    for seed in range(studies):
        found.update({sentence: int(stated) for sentence, stated in study(seed)})
    for sentence, count in found.items():
        yield Rate(f"{kind}: {sentence}", design, studies, count, planted=planted)


def run(studies: int, kinds: tuple[str, ...] = KINDS) -> Iterator[Rate]:
    for kind in kinds:
        for design in designs(kind):
            yield from rates(kind, *design, studies)


if __name__ == "__main__":
    for rate in run(int(sys.argv[1]) if sys.argv[1:] else 400, tuple(sys.argv[2:]) or KINDS):
        show(rate.test, rate.design, rate.studies, f"{rate.rejected / rate.studies:.1%}")
