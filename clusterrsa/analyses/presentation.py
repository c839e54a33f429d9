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

FAINT = 0.25  # Under FDR, a stretch of time counts only if it reaches this share of the peak.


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
    tests
        The p-values that a finding must pass, of which the result may lack all but the first.
    table
        The table of the times at which it does so for long enough.
    topic, noun
        What a sentence is about that makes no claim, and what heads a column of the labels.
    label, symbol
        The estimate's name on an axis, and in a sentence: "Spearman ρ" and "ρ".
    quantity
        What a sentence calls a subject's value, such as "score".
    shared_scale
        Whether the models' estimates have one unit, and so can share an axis and be ranked.
    testable
        Whether the first test ran and could have passed.
    controllable
        Whether a test beyond the words' length, duration and frequency would add anything.
    doubt
        A sentence on why passing the tests is no finding here.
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
    tests: Sequence[str] = ("p_group", "p_words")
    table: str = "interval"
    topic: str = "{}"
    noun: str = "Model"
    label: str = "Score"
    symbol: str = "score"
    quantity: str = "score"
    shared_scale: bool = True
    testable: bool = True
    controllable: bool = True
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
    "score_by_depth",
    "score_by_context",
    "scores",
    "time_course",
    "channel_time_map",
    "topographies",
    "channel_scores",
    "model_time_map",
    "model_pairs",
    "semipartial_time_course",
    "peak_times",
    "variance_partition",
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
    """Whether the one-tailed test across subjects has an outcome under alpha."""
    subjects, own = subject_count(result), used(result)
    if "p_group" not in result or subjects == 1:
        return False
    return own.get("test") == "t" or 0.5**subjects < own.get("alpha", 0.05)
