"""What lowers one condition's scores although the responses are the same: noise, and word order.

Where conditions differ in either, their difference must also hold with the most that it could do
undone.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from clusterrsa.analyses.base import ModelChoice, SignalChoice, WordChoice
from clusterrsa.analyses.comparisons import noise, order
from clusterrsa.analyses.inference import ConditionChoice
from clusterrsa.analyses.materials import Materials
from clusterrsa.kernels import group
from clusterrsa.stage import Stage

_ORDER = "word order"
# Any two stories differ a little in their order. A tenth of a score is well within its error.
_ORDER_RATIO = 1.1
# The responses can lie between stretches more than the model does as a whole, so the loss that the
# model predicts is allowed for this many times over.
_ORDER_MARGIN = 2


class Handicap(NamedTuple):
    """The most by which a cause lowers the later condition's score: (subject, condition, ...)."""

    cause: str
    ratio: xr.DataArray


def stages(
    name: str, analysis: ConditionChoice, chosen: Mapping[str, Materials]
) -> dict[str, list[Stage]]:
    """Each condition's noise `levels` and word `orders`, as far as they bear on this kind."""
    found: dict[str, list[Stage]] = {"levels": [], "orders": []}
    for condition, materials in chosen.items():
        title = f"{name}, {condition}"
        if isinstance(analysis, SignalChoice):
            found["levels"].append(noise.noise_stage(title, analysis, materials))
        if isinstance(analysis, ModelChoice) and isinstance(analysis, WordChoice):
            models, _ = analysis.chosen_models(materials)
            words = analysis.chosen_words(materials)
            if models:
                found["orders"].append(order.order_stage(title, materials, models, words))
    return found


def between_conditions(
    score: xr.DataArray,
    levels: Sequence[noise.Subjects],
    orders: Sequence[xr.Dataset],
    first: np.ndarray,
    second: np.ndarray,
) -> list[Handicap]:
    """The handicaps of the `second` conditions against the `first`, where they are reliable."""

    def ratios(values: list[xr.DataArray]) -> xr.DataArray:
        stacked = xr.concat(values, "condition").transpose("subject", "condition", ...)
        return stacked.isel(condition=second) / stacked.isel(condition=first)

    found = []
    if levels:
        subjects = score["subject"].values
        quality = [noise.levels_for(score, own).reindex(subject=subjects) for own in levels]
        for level in noise.LEVELS:
            ratio = ratios([own[level] for own in quality])
            if noise.is_unequal(ratio):
                found.append(Handicap("noise", ratio**2))
    if orders:
        ratio = 1 / ratios([order.kept_for(score, own) for own in orders])
        if noise.is_unequal(ratio, _ORDER_RATIO):
            ratio = ratio**_ORDER_MARGIN
            both = [Handicap(_ORDER, own.ratio * ratio) for own in found]
            found += [Handicap(_ORDER, ratio), *both]
    return found


def p_beyond(
    score: xr.DataArray, handicaps: Sequence[Handicap], first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """The largest pointwise p (contrast, ...) with a handicap undone. A reversal gives 1."""
    earlier, later = (score.drop_vars("condition").isel(condition=own) for own in (first, second))
    direction = np.sign(group.mean((later - earlier).values))
    worst = np.zeros(direction.shape)
    for handicap in handicaps:
        # Each side takes half of the ratio, so that no subject weighs more for having a large one.
        half = handicap.ratio**0.5
        scaled = (later * half - earlier / half).values
        same_direction = np.sign(group.mean(scaled)) == direction
        worst = np.maximum(worst, np.where(same_direction, group.t_test(scaled, True), 1))
    return np.where(np.isnan(direction), np.nan, worst)
