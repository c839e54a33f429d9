"""`features = "time_by_time"`: its windows, its limits and its tests."""

from dataclasses import replace
from math import ceil, isqrt

import numpy as np

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa.parameters import RsaSettings
from clusterrsa.analyses.rsa.recipe import Patches, Recipe
from clusterrsa.errors import InputError
from clusterrsa.kernels.relabelling import word_count
from clusterrsa.labelled.group import GroupTests

USUAL_TIMES, MOST_TIMES = 64, 200
# Pairs of times by pairs of words, for one subject. The test over words holds them all at once.
MOST_SIMILARITIES = 100_000_000
_CLUSTER_ALPHA = 0.01


def plane_patches(step: float | None, times: np.ndarray, rate: float) -> Patches:
    """Adjoining windows of about `step` seconds, each to be compared with all."""
    width = ceil(len(times) / USUAL_TIMES)
    if step is not None:
        width = max(1, round(step * rate))
    starts = range(0, len(times) - width + 1, width)
    if len(starts) < 2:
        raise InputError(
            'features = "time_by_time" needs at least two times. Widen `window`, or lower `step`.'
        )
    if len(starts) > MOST_TIMES:
        raise InputError(
            f"step: {step:g} s gives {len(starts)} times, and the limit is {MOST_TIMES}. Raise "
            "`step`, or narrow `window`."
        )
    centres = times[: len(starts) * width].reshape(-1, width).mean(1).round(9)
    cells = np.array(np.triu_indices(len(starts)))
    return Patches(("other_time", "time"), starts, width, centres, rate, cells=cells)


def check_plane(materials: Materials, recipe: Recipe) -> None:
    """Refuse data that cannot be cross-validated, and a plane that is too large."""
    if materials.averaged:
        raise InputError(
            'features = "time_by_time" needs single trials, but the data are averages. An '
            "average's noise lasts from one time to the next, and only independent parts of the "
            'session can tell it from a response. Give the epochs, or use features = "time".'
        )
    cells, patches = recipe.grid[0] * recipe.repeats, recipe.patches
    if cells * recipe.pairs <= MOST_SIMILARITIES:
        return
    remedy = "Narrow `window`, or raise `step`"
    times = (isqrt(1 + 8 * (MOST_SIMILARITIES // (recipe.pairs * recipe.repeats))) - 1) // 2
    if times > 1:
        step = ceil(len(recipe.view.samples) / times) / patches.rate
        remedy += f" to {step:.3g}"
    if recipe.repeats > 1:
        remedy += ", or lower `repeats`"
    raise InputError(
        f"{len(patches.times)} times and {len(recipe.words):,} words give each subject "
        f"{cells * recipe.pairs:,} similarities, and the limit is {MOST_SIMILARITIES:,}. "
        f"{remedy}, or set top = {word_count(MOST_SIMILARITIES // cells)}."
    )


def plane_tests(analysis: RsaSettings, materials: Materials) -> GroupTests:
    """The tests over the plane, by default with clusters of t.

    Slow noise makes wide clusters here. A brief effect outweighs them only under a statistic that
    keeps growing with it, which ranks do not. A strict threshold keeps those clusters small, and
    keeps them from bridging two effects.
    """
    if "test" not in analysis.model_fields_set:
        analysis = analysis.model_copy(update={"test": "t"})
    if analysis.correction is None and analysis.permutations:
        analysis = analysis.model_copy(update={"correction": "cluster"})
    if analysis.correction == "cluster" and "cluster_alpha" not in analysis.model_fields_set:
        analysis = analysis.model_copy(update={"cluster_alpha": _CLUSTER_ALPHA})
    return replace(analysis.group_tests(materials, over_time=True), plane=True)
