"""The same as `sentences`, for the kinds of a priming study.

Ten readers see 60 pairs. Each word has an arbitrary response and reaction time, which they share.
The pairs make two conditions of 20 and 40, and the readers two groups of 4 and 6.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.calibration.sentences import GROUPS, Outcomes, compared, rates
from benchmarks.harness import Rate
from clusterrsa.kernels.draws import generator
from clusterrsa.planning.findings import analysed, is_finding
from clusterrsa.report import reading, views
from clusterrsa.report.findings.measures import measures
from clusterrsa.simulate.priming import (
    EPOCH,
    Experiment,
    PrimingDesign,
    design_experiment,
    take_part,
)

KINDS = ("priming", "erp", "behavior")
PAIRS = 60
SMALL = {"pairs": PAIRS, "fillers": 0, "channels": 4, "rate": 16, "width": 0.25}
COMPARED = {"by": "task", "between": "group", "subjects": GROUPS}
# Microvolts for each standard deviation of similarity. The noise has 10.
WEAK, STRONG = 5, 10


def readers(seed: int, effect: float, weaker: float = 1) -> tuple[list[xr.DataArray], Experiment]:
    """The effect is multiplied by `weaker` in condition "a", and again in group "x"."""
    design = PrimingDesign(**SMALL, effect=0, seed=seed)
    experiment = design_experiment(design)
    tasks = pd.Series(np.where(np.arange(PAIRS) % 3, "b", "a"), experiment.pairs["target"])
    trials = []
    for subject, group in enumerate(GROUPS["group"]):
        noisier = group == "x" and weaker == 1
        own = design.model_copy(update={"noise": design.noise * (1.3 if noisier else 1)})
        without, with_effect = (
            take_part(experiment, own.model_copy(update={"effect": size}), subject)
            for size in (0, effect)
        )
        task = tasks[without.events["word"]].to_numpy()
        epochs = replace(without, events=without.events.assign(task=task)).epochs(EPOCH)
        gains = weaker ** ((task == "a") + int(group == "x"))
        trials.append(epochs + gains[:, None, None] * (with_effect.epochs(EPOCH) - epochs).values)
    return trials, experiment


def follows_model(effect: float, seed: int) -> Outcomes:
    trials, experiment = readers(seed, effect)
    result = analysed(trials, experiment.vectors["glove"], "priming", seed=seed)
    yield "follows the model", is_finding(result)


def beyond_controls(planted: bool, seed: int) -> Outcomes:
    """The effect follows a number, which either is a curve of frequency or has nothing of it."""
    trials, experiment = readers(seed, WEAK if planted else STRONG)
    rng, targets = generator(seed, "frequency"), experiment.pairs["target"]
    similarity = pd.Series(experiment.similarity("glove"), targets)
    similarity = (similarity - similarity.mean()) / similarity.std()
    logged = rng.normal(size=PAIRS) if planted else np.sinh(similarity)
    words = pd.DataFrame({"frequency": np.exp(8 + logged)}, targets.to_numpy())
    words["model"] = similarity + rng.normal(size=PAIRS) / 2
    result = analysed(trials, ["model"], "priming", words=words, controls=True, seed=seed)
    holds = reading.peaks(views.controlled(result))["found"].iloc[0]
    yield "holds beyond the controls", is_finding(result) and bool(holds)


def priming_differences(planted: bool, seed: int) -> Outcomes:
    trials, experiment = readers(seed, STRONG, 0.3 if planted else 1)
    models = {
        "A": experiment.vectors["glove" if planted else "cbow"],
        "B": experiment.vectors["cwe"],
    }
    yield from compared(analysed(trials, models, "priming", seed=seed, **COMPARED))


def erp_differences(planted: bool, seed: int) -> Outcomes:
    """Targets against primes, which is a true difference."""
    trials, _ = readers(seed, STRONG, 0.3 if planted else 1)
    settings = COMPARED | {"by": "role"}
    yield from compared(analysed(trials, None, "erp", seed=seed, **settings))


def behavior_differences(planted: bool, seed: int) -> Outcomes:
    """Reaction times. A true effect slows condition "a" by a tenth, and group "x" by a half."""
    trials, experiment = readers(seed, 0)
    lasting = generator(seed, "words").lognormal(0, 0.1, PAIRS)
    of_words = pd.Series(lasting, experiment.pairs["target"])
    for own, group in zip(trials, GROUPS["group"], strict=True):
        slower = (1 + 0.1 * (own["task"] == "a")) * (1.5 if group == "x" else 1)
        own["rt"] = own["rt"] * of_words[own["word"].values].to_numpy() * slower**planted
    trials = [own.drop_vars("accuracy") for own in trials]
    result = analysed(trials, None, "behavior", seed=seed, **COMPARED)
    yield "conditions differ", any(own.status == "found" for own in measures(result))
    yield from compared(result)


def designs(kind: str) -> Iterator[tuple[str, bool, partial]]:
    if kind == "priming":
        yield "shared", False, partial(follows_model, 0)
        yield "weak effect", True, partial(follows_model, WEAK)
        yield "frequency", False, partial(beyond_controls, False)
        yield "weak effect", True, partial(beyond_controls, True)
    study = {"priming": priming_differences, "erp": erp_differences}.get(kind, behavior_differences)
    yield "equal effects", False, partial(study, False)
    yield "unequal effects", True, partial(study, True)


def run(studies: int) -> Iterator[Rate]:
    for kind in KINDS:
        for design in designs(kind):
            yield from rates(kind, *design, studies)
