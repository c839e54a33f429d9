"""How a result describes itself, so that the report need not know its kind.

Each kind has a function `present(result) -> Presentation`. It runs once, when the result is made,
and its answer is kept in the result's attribute `presentation`.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import xarray as xr

Used = dict[str, Any]


@dataclass(frozen=True)
class Presentation:
    """What a result claims, where its numbers are, and how they came about.

    Attributes
    ----------
    title
        The sort of analysis, such as "Searchlight RSA".
    methods
        Sentences on what ran, written from `used(result)`.
    figures
        Names from `report.gallery.PLATES`. A figure with nothing to show is skipped.
    claim
        What a finding says, with `{}` for the model's name. Empty if nothing is scored.
    estimate
        The variable of the group's values that `p_group` tests. Its first dimension is `model` or
        `contrast`, and `channel` and `time` may follow.
    subjects, interval
        The variables of the subjects' own values, and of the estimate's interval.
    label, symbol
        The estimate's name on an axis, and in a sentence: "Spearman ρ" and "ρ".
    testable
        Whether `p_group` exists and could have passed.
    doubt
        Why passing the tests is no finding here, as in "the scores are unadjusted".
    count_bias
        Whether unequal trial counts alone raise the scores, by `score_chance` if that is known.
    limits
        Sentences on what the tests leave open.
    labels
        Names for the axes of other variables, by the variable or as `VARIABLE:MODEL`.
    measures
        Variables (subject, condition) to compare between conditions, each with its name, the unit
        that it is shown in, and the factor to that unit.
    """

    title: str
    methods: Sequence[str] = ()
    figures: Sequence[str] = ()
    claim: str = ""
    estimate: str = "score_mean"
    subjects: str = "score"
    interval: str = "score_interval"
    label: str = "Score"
    symbol: str = "score"
    testable: bool = True
    doubt: str = ""
    count_bias: bool = False
    limits: Sequence[str] = ()
    labels: dict[str, str] = field(default_factory=dict)
    measures: dict[str, tuple[str, str, float]] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))


# The figures for an estimate with any of the dimensions that `Presentation.estimate` allows.
SCORE_FIGURES = (
    "scores",
    "time_course",
    "channel_time_map",
    "topographies",
    "model_time_map",
    "model_pairs",
    "semipartial_time_course",
    "peak_times",
)


def used(result: xr.Dataset) -> Used:
    """The analysis's settings, with the values that its stages really used in their place."""
    settings = json.loads(result.attrs.get("settings", "{}"))
    return settings | json.loads(result.attrs.get("used", "{}"))


def subject_count(result: xr.Dataset) -> int:
    """The subjects on whom the result rests."""
    if "included" in result:
        return int(result["included"].sum())
    if "subject" in result.dims:
        return result.sizes["subject"]
    if "n_subjects" in result:
        return int(result["n_subjects"].max())
    return 1


def signs_can_pass(result: xr.Dataset) -> bool:
    """Whether a one-tailed test of signs or signed ranks has an outcome under alpha."""
    alpha = used(result).get("alpha", 0.05)
    return "p_group" in result and 0.5 ** subject_count(result) < alpha
