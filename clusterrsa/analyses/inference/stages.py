"""The stages that test a labelled score."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import xarray as xr

from clusterrsa.analyses.inference import costs
from clusterrsa.analyses.inference.costs import Size
from clusterrsa.labelled.flips import FEW_SUBJECTS, Statistic, flip_count, flip_subjects
from clusterrsa.labelled.group import GroupTests, Tallies
from clusterrsa.labelled.nulls import MapTest, as_maps
from clusterrsa.schema import Variable, describe
from clusterrsa.stage import Stage, Stream

# Gives subjects' labelled values from a stage's output. It is a module's function, or a
# `partial` of one, so that it has a fingerprint.
Reader = Callable[[Any], xr.DataArray]
# Flips of few subjects, or of a plane, are turned into t in double precision.
_BUFFERS_FOR_T = 8


@dataclass(frozen=True)
class Scores:
    """Where an analysis has its subjects' scores, and how it tests them.

    Attributes
    ----------
    source, read
        `read(source)` gives them, labelled: (subject, labels such as model, [channel], [time]).
    unbiased
        Whether noise and trial counts leave their expected value as it is. That is true of a
        voltage or a regression coefficient, and false of a correlation.
    influence
        The like of `source` and `read` for `differences.jackknife_p`. That may read None.
    """

    source: Stage
    read: Reader
    size: Size
    tests: GroupTests
    unbiased: bool = False
    influence: tuple[Stage, Callable[[Any], xr.DataArray | None]] | None = None

    def flip_stages(self, name: str) -> list[Stage]:
        return flip_stages(name, self.source, self.read, self.tests, self.size)


@dataclass(frozen=True, eq=False)
class ResultStage(Stage):
    """An analysis's last stage. Conditions and subjects are compared on its `scores`."""

    scores: Scores | None = None


def result_stage(
    name: str,
    scores: Stage,
    tested: str,
    tests: GroupTests,
    variables: Mapping[str, Variable],
    size: Size,
    *,
    words: Sequence[Stage] = (),
    compare: bool = True,
    unbiased: bool = False,
) -> ResultStage:
    """The last stage of an analysis: its scores with all that is concluded from them.

    Parameters
    ----------
    scores
        An unsplit stage. Its dataset has `tested` (subject, model, and perhaps channel and time),
        and the attribute `notes`. It may have `influence` (see `differences.jackknife_p`), which
        is used up. Its other variables and attributes pass into the result.
    variables
        Descriptions of all the result's variables, `labelled.group.VARIABLES` among them.
    words
        Stages that tally the null with words relabelled, one map for each model between them.
    compare
        Whether the models' scores share a scale, so that they can be compared.
    unbiased
        See `Scores`.
    """
    own = Scores(
        scores, partial(variable_of, name=tested), size, tests, unbiased, (scores, influence_of)
    )
    return ResultStage(
        f"{name}: result",
        conclude,
        {"scores": scores, "flips": own.flip_stages(name), "words": list(words)},
        {"tested": tested, "tests": tests, "variables": dict(variables), "compare": compare},
        memory=costs.summary_memory(tests, size) + 2 * scores.disk,
        seconds=costs.summary_seconds(tests, size),
        disk=scores.disk + costs.summary_disk(size),
        scores=own,
    )


def flip_stages(
    name: str, source: Stage, read: Reader, tests: GroupTests, size: Size
) -> list[Stage]:
    """The sharded null across subjects of `read(source)`: one stage, or none if none is needed."""
    if not tests.needs_null or not tests.permutations or size.subjects < 2:
        return []
    span = costs.null_span(tests, size.points, size.subjects, maps=size.maps)
    buffers = _BUFFERS_FOR_T if size.subjects in FEW_SUBJECTS or tests.plane else 1
    nulls = costs.null_memory(size.points, size.subjects, buffers)
    stage = Stage(
        f"{name}: flip subjects",
        flip,
        {"source": source},
        {"read": read, "statistic": tests.test, "test": tests.map_test},
        span=replace(span, size=flip_count(size.subjects, tests.permutations)),
        memory=nulls + costs.scores_memory(size) + costs.loaded(source),
        seconds=costs.scores_seconds(size),
        disk=costs.tally_disk(size),
        version=2,
    )
    return [stage]


def extended(
    stage: Stage,
    finish: Callable[..., xr.Dataset],
    inputs: Mapping[str, Any],
    parameters: Mapping[str, Any],
    memory: float = 0,
) -> Stage:
    """The stage with `finish(result, **inputs, **parameters)` applied to what it gives.

    Unlike a further stage, this does not store the result twice.
    """
    names = {f"{finish.__name__}_{name}": name for name in inputs}
    steps = {"first": partial(stage.function, **stage.parameters), "names": names}
    return replace(
        stage,
        function=_in_turn,
        inputs={**stage.inputs, **dict(zip(names, inputs.values(), strict=True))},
        parameters={**steps, "finish": partial(finish, **parameters)},
        memory=stage.memory + memory,
    )


def _in_turn(
    first: Callable, finish: Callable, names: Mapping[str, str], **inputs: Any
) -> xr.Dataset | Stream:
    own = {name: inputs.pop(key) for key, name in names.items()}
    result = first(**inputs)
    if isinstance(result, Stream):
        return replace(result, rest=lambda: finish(result.rest(), **own))
    return finish(result, **own)


def variable_of(dataset: xr.Dataset, name: str) -> xr.DataArray:
    """The `Reader` for a stage whose output is labelled already."""
    return dataset[name]


def influence_of(scores: xr.Dataset) -> xr.DataArray | None:
    return scores.get("influence")


def flip(source: Any, read: Reader, statistic: Statistic, test: MapTest, span: range) -> xr.Dataset:
    """One shard of the sign flips."""
    return flip_subjects(as_maps(read(source)), statistic, test, span)


def conclude(
    scores: xr.Dataset,
    flips: Tallies,
    words: Tallies,
    tested: str,
    tests: GroupTests,
    variables: Mapping[str, Variable],
    compare: bool,
) -> xr.Dataset:
    """The result of `result_stage`."""
    influence = influence_of(scores)
    result = tests.summary(
        scores[tested], name=tested, flips=flips, words=words, influence=influence, compare=compare
    )
    result.update(scores.drop_vars([tested, "influence", "word_group"], errors="ignore"))
    used = json.loads(scores.attrs.get("used", "{}"))
    result.attrs = scores.attrs | tests.attributes(scores.sizes["subject"], **used)
    return describe(result, variables)
