"""`between`: whether subjects' scores differ between groups, or follow a number."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.base import SignalChoice
from clusterrsa.analyses.comparisons import costs, noise
from clusterrsa.analyses.comparisons.conditions import in_units_of
from clusterrsa.analyses.comparisons.subjects import between_design, have_other_words
from clusterrsa.analyses.inference import BetweenChoice, ResultStage, Size
from clusterrsa.analyses.inference.stages import Reader, extended, variable_of
from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError
from clusterrsa.labelled.between import Between
from clusterrsa.labelled.group import GroupTests, Tallies
from clusterrsa.labelled.intervals import table_variables
from clusterrsa.labelled.nulls import MapTest, in_order
from clusterrsa.schema import Variable, describe
from clusterrsa.stage import Stage

# The correction spans these labels, as it does a sweep.
_JOINT = ("condition", "contrast", "measure")
_OTHER_WORDS = (
    "The subjects who are compared were shown different words, so a difference between them cannot "
    "be told from one between those words. Compare them on the words that they share."
)

VARIABLES = {
    "measure": Variable("Behavioural measure"),
    "between_value": Variable("The subject's group or number; blank if they are left out"),
    "between_effect": Variable(
        "Second group less the first, the largest difference among more groups, or the slope"
    ),
    "between_effect_interval": Variable("Pointwise interval of `between_effect`"),
    "p_between": Variable(
        "Two-tailed p of `between_effect`, corrected over conditions and the map"
    ),
    "p_between_uncorrected": Variable("Two-tailed p of `between_effect`, uncorrected"),
    "between_confounded": Variable(
        "1 if the subjects' noise or trial counts differ in the same way"
    ),
    "p_between_beyond_noise": Variable("`p_between`, allowing for the most that those could do"),
    "noise_level": Variable("Standard deviation of the subject's trials of one word", "µV"),
    "trial_count": Variable("The subject's kept trials"),
    **table_variables("between_interval", "Interval in which subjects differ"),
    **table_variables("between_cluster", "Cluster in which subjects differ"),
}


def with_between(
    analysis: BetweenChoice, name: str, materials: Materials, result: ResultStage
) -> Stage:
    """The result's stage, extended by the comparison of subjects."""
    between, notes = between_design(analysis, materials)
    scores = result.scores
    if scores is None:
        raise InputError("between: too few subjects have a score to compare. Remove it.")
    tests = analysis.comparison_tests(scores.tests, between.smallest_p)
    inputs: dict[str, Any] = {"source": scores.source}
    parameters: dict[str, Any] = {"read": scores.read, "between": between}
    if not scores.unbiased and isinstance(analysis, SignalChoice):
        inputs["noise"] = noise.noise_stage(name, analysis, materials)
        parameters["counts"] = materials.counts.sum(axis=1)
    cost = costs.gathering([scores.source], scores.size)
    gathered = Stage(f"{name}: subjects to compare", gather_subjects, inputs, parameters, **cost)
    read = partial(variable_of, name="score")
    nulls = {"nulls": between_stages(name, gathered, read, between, tests, scores.size)}
    if "noise" in inputs:
        size = scores.size._replace(maps=noise.MOST_SCALINGS * scores.size.maps)
        title = f"{name}, allowing for noise"
        nulls["rescaled_nulls"] = between_stages(title, gathered, rescaled, between, tests, size)
    doubt = _OTHER_WORDS if have_other_words(between, materials.counts) else ""
    return extended(
        result,
        add_between,
        {"gathered": gathered, **nulls},
        {"between": between, "tests": tests, "notes": notes, "doubt": doubt},
        memory=noise.MOST_SCALINGS * costs.comparing(scores.size),
    )


def between_stages(
    name: str, source: Stage, read: Any, between: Between, tests: GroupTests, size: Size
) -> list[Stage]:
    """The sharded null of `read(source)`: one stage, or none without permutations."""
    if not tests.permutations:
        return []
    span, cost = costs.between_null(tests, size)
    parameters = {"read": read, "between": between, "test": tests.map_test}
    title = f"{name}: shuffle subjects"
    return [Stage(title, shuffle_subjects, {"source": source}, parameters, span=span, **cost)]


def gather_subjects(
    source: Any,
    read: Reader,
    between: Between,
    noise: Mapping[str, xr.Dataset] | None = None,
    counts: pd.Series | None = None,
) -> xr.Dataset:
    """The `score`, with each subject's noise and trials. `causes` names those that are unequal."""
    gathered = in_order(read(source)).reset_coords(drop=True).to_dataset(name="score")
    if noise is None or counts is None:
        return gathered.assign_attrs(causes=[])
    return _with_quality(gathered, between, noise, counts)


def rescaled(gathered: xr.Dataset) -> xr.DataArray | None:
    """The scores under each allowance for noise, or None if none is needed."""
    causes = list(gathered.attrs["causes"])
    return noise.rescaled(gathered["score"], gathered, causes) if causes else None


def shuffle_subjects(
    source: Any, read: Any, between: Between, test: MapTest, span: range
) -> xr.Dataset:
    """One shard of both nulls. It is empty if there is nothing to read."""
    values = read(source)
    return xr.Dataset() if values is None else between.tallies(values, test, span)


def add_between(
    result: xr.Dataset,
    gathered: xr.Dataset,
    nulls: Tallies,
    between: Between,
    tests: GroupTests,
    notes: Sequence[str],
    doubt: str,
    rescaled_nulls: Tallies = (),
) -> xr.Dataset:
    """The result with `between_effect`, its test, and the check for unequal noise."""
    score, causes = gathered["score"], list(gathered.attrs["causes"])
    added = between.effect(score, "between_effect", tests.alpha)
    effect = added["between_effect"]
    if nulls:
        verdict = between.verdict(nulls[0], score, tests, _JOINT)
        names = "p_between", verdict, effect, "between_effect", "subjects", "between_"
        added.update(tests.stated(*names))
    if nulls and causes:
        p = _beyond_noise(gathered, rescaled_nulls[0], between, tests)
        added["p_between_beyond_noise"] = added["p_between"].copy(
            data=np.maximum(added["p_between"].values, p)
        )
    reported = gathered.drop_vars(["score", "effective_noise"], errors="ignore")
    added.update(reported.drop_dims(effect.dims))
    added["between_confounded"] = int(bool(causes))
    values = between.values.reindex(result["subject"].values)
    if between.groups:
        values = values.astype(object).fillna("")
    result = result.copy()
    result.update(in_units_of(result, describe(added, VARIABLES), "between_effect"))
    if doubt:
        result["between_effect"].attrs["doubt"] = doubt
        notes = [*notes, doubt]
    about = VARIABLES["between_value"]._asdict()
    result["between_value"] = "subject", values.to_numpy(object if between.groups else float), about
    used = json.loads(result.attrs.get("used", "{}"))
    used |= {"groups": between.groups, "confounds": noise.named(causes)}
    used["permutations"] = tests.permutations
    notes = [*result.attrs["notes"], *notes, *_confound_notes(used["confounds"], between)]
    return result.assign_attrs(used=json.dumps(used), notes=notes)


def _with_quality(
    gathered: xr.Dataset, between: Between, levels: Mapping[str, xr.Dataset], counts: pd.Series
) -> xr.Dataset:
    quality = noise.levels_for(gathered["score"], levels)
    subjects = quality["subject"].values
    quality["trial_count"] = "subject", counts[subjects].to_numpy()
    gathered = gathered.reindex(subject=subjects).assign(quality.data_vars)
    return gathered.assign_attrs(causes=noise.confounds(between, gathered))


def _beyond_noise(
    gathered: xr.Dataset, tallies: xr.Dataset, between: Between, tests: GroupTests
) -> np.ndarray:
    """The largest p under the allowances for noise. It is 1 where one reverses the effect."""
    scores = rescaled(gathered)
    assert scores is not None
    p = between.verdict(tallies, scores, tests, _JOINT).corrected().reshape(scores.shape[1:])
    for scaling in range(len(p)):
        p[scaling, ~between.same_direction(gathered["score"], scores[:, scaling])] = 1
    return p.max(0)


def _confound_notes(causes: Sequence[str], between: Between) -> list[str]:
    if not causes:
        return []
    return [
        f"The subjects' {' and '.join(causes)} also differ with {between.values.name!r}, which "
        "alone changes scores. Only where `p_between_beyond_noise` is significant is there "
        "evidence that their responses differ."
    ]
