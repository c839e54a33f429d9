"""The settings of `kind = "rsa"`, and which of them go together."""

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from clusterrsa.analyses.base import ModelChoice, SignalChoice, WordChoice
from clusterrsa.analyses.controls import ControlChoice
from clusterrsa.analyses.inference import MOST_DRAWS, GroupInference
from clusterrsa.analyses.materials import Materials, Model
from clusterrsa.analyses.speech import SpeechSteps
from clusterrsa.errors import InputError
from clusterrsa.functions import Trust, UserFunction, name_or_function
from clusterrsa.kernels.comparators import COMPARATORS, find_comparator
from clusterrsa.kernels.metrics import METRICS

if TYPE_CHECKING:
    MetricName = str | UserFunction
    ComparatorName = str | UserFunction
else:
    MetricName = name_or_function(METRICS)
    ComparatorName = name_or_function(COMPARATORS)

# Turning these off is never a mistake.
_SWITCHES = (
    "covariates",
    "mixture",
    "recurrence",
    "word_bootstrap",
    "subject_permutations",
    "remove_shared",
    "remove_overlap",
)
# What `recurrence` has no use for.
_FOR_MODELS = (
    "models",
    "controls",
    "equal_counts",
    "matrices",
    "mixture",
    "noise_ceiling",
    "subject_permutations",
    "vocabulary_correlation",
    "word_bootstrap",
)
_FEWEST_BLOCKS_FOR_HALVES = 4


class RsaSettings(
    GroupInference, ControlChoice, SpeechSteps, ModelChoice, WordChoice, SignalChoice, Trust
):
    """The keys that `kind = "rsa"` takes."""

    features: Literal["waveform", "time", "searchlight", "time_by_time"] = Field(
        default="waveform",
        description="One pattern of all channels and samples, the scalp pattern at each sample, "
        "a patch around each channel and time, or one word's scalp pattern at one time with "
        "another's at another.",
    )
    recurrence: bool | None = Field(
        default=None,
        description="Under `time_by_time`, score no model, but whether the words' geometry at one "
        "time returns at another. Default: where there is no model.",
    )
    metric: MetricName = Field(
        default="correlation",
        description="How responses are compared. Or your own function from patterns (word, "
        "feature) to similarities (word, word).",
    )
    estimator: Literal["auto", "plain", "crossblock", "count_corrected"] = Field(
        default="auto",
        description="How noise is kept out of that comparison. `auto` is `crossblock` where words "
        "repeat or epochs overlap, `count_corrected` for averages of unequal counts, else `plain`.",
    )
    blocks: int = Field(
        default=10, ge=2, le=100, description="Stretches of the session, for `crossblock`."
    )
    remove_overlap: bool | None = Field(
        default=None,
        description="Remove the similarity that words get from having the same neighbours. "
        "Default: where epochs overlap, but not for `plain`.",
    )
    comparator: ComparatorName = Field(
        default="spearman",
        description="How similarities are scored against a model's. With covariates, `spearman`, "
        "`pearson` and `corr_cov` are partial correlations; `partial` is `spearman` that insists "
        "on them. Or your own function of two vectors.",
    )
    mixture: bool = Field(
        default=False,
        description='Also score a mixture of the models, labelled "mixture". Its weights are at '
        "least 0, and are fitted on other subjects and other words than it is scored on.",
    )
    radius: float | None = Field(
        default=None,
        ge=0,
        lt=1,
        description="Metres around each channel that a searchlight takes in. Default: its "
        "neighbours in the montage.",
    )
    width: float = Field(default=0.05, ge=0, description="Seconds that a searchlight takes in.")
    step: float | None = Field(
        default=None,
        gt=0,
        description="Seconds between a searchlight's centres, by default 0.02. For `time_by_time`, "
        "the seconds averaged into each time, by default the fewest that leave at most 64.",
    )
    equal_counts: int | None = Field(
        default=None,
        ge=1,
        description="Draw this many trials of each word, leaving out words that any subject has "
        "fewer of.",
    )
    repeats: int = Field(
        default=100, ge=1, le=10_000, description="Such draws, whose results are averaged."
    )
    noise_ceiling: bool = Field(default=True, description="Estimate the noise ceiling.")
    pool: Literal["ranks", "raw"] = Field(
        default="ranks",
        description="For the ceiling, average subjects' similarities as the comparator sees them "
        "(ranked or standardised), or as they are.",
    )
    count_chance: bool = Field(
        default=True,
        description="Where `plain` meets unequal trial counts, also give the score that the counts "
        "alone produce.",
    )
    subject_permutations: bool | None = Field(
        default=None,
        description="Test each subject by permutation too. Default: for the waveform only, since "
        "it costs as much for each subject as the group's test does.",
    )
    word_bootstrap: int | None = Field(
        default=None,
        ge=0,
        le=MOST_DRAWS // 100,
        description="Resamples of words, for inference about new words and new subjects at once. "
        "Default: 1,000 for the waveform under a correlation, if intervals are on and "
        "`equal_counts` is not; else 0.",
    )
    grand_interval: Literal["jackknife", "bootstrap"] = Field(
        default="jackknife", description="The interval of the grand-average matrix's score."
    )
    matrices: bool | None = Field(
        default=None,
        description="Keep the similarity matrices in the result. Default: for the waveform only.",
    )
    vocabulary_correlation: bool = Field(
        default=False, description="Also score models against each other on every word they share."
    )

    @model_validator(mode="after")
    def _options_combine(self) -> Self:
        comparator, given = find_comparator(self.comparator), self.model_fields_set
        correlation = 'comparator = "spearman", "pearson", "corr_cov" or "partial"'
        crossblock = self.estimator in ("auto", "crossblock"), 'estimator = "crossblock"'
        plane = self.features == "time_by_time"
        needs = {
            "recurrence": (plane, 'features = "time_by_time"'),
            "radius": (self.features == "searchlight", 'features = "searchlight"'),
            "width": (self.features == "searchlight", 'features = "searchlight"'),
            "step": (
                plane or self.features == "searchlight",
                'features = "searchlight" or "time_by_time"',
            ),
            "blocks": crossblock,
            "remove_shared": crossblock,
            "remove_overlap": crossblock,
            "repeats": (self.equal_counts is not None, "equal_counts"),
            "pool": (self.noise_ceiling, "the noise ceiling"),
            "grand_interval": (
                self.features == "waveform" and self.bootstrap != 0,
                'features = "waveform" and bootstrap above 0',
            ),
            "covariates": (comparator.is_correlation, correlation),
            "mixture": (comparator.is_correlation, correlation),
            "word_bootstrap": (comparator.is_correlation, correlation),
            "subject_permutations": (self.permutations > 0, "permutations above 0"),
        }
        for key, (met, need) in needs.items():
            value = getattr(self, key)
            idle = value is None or (key in _SWITCHES and not value)
            if key in given and not idle and not met:
                raise ValueError(f"{key} applies only with {need}; remove it")
        if comparator.needs_covariates and not self.covariates:
            raise ValueError('comparator = "partial" needs covariates; name the models to remove')
        if self.metric in METRICS and METRICS[self.metric].whitened and not crossblock[0]:
            raise ValueError(
                f'metric = "{self.metric}" is cross-validated between blocks, which '
                f'estimator = "{self.estimator}" is not; remove the estimator'
            )
        if plane:
            self._check_plane()
        if self.recurrence:
            self._check_recurrence()
        return self

    def chosen_models(self, materials: Materials) -> tuple[list[Model], list[Model]]:
        """The models to score, of which `recurrence` has none, and the covariates."""
        recurrence = self.recurrence
        if recurrence is None:
            recurrence = self.features == "time_by_time" and not materials.models
        if not recurrence:
            return super().chosen_models(materials)
        try:
            self._check_recurrence()
        except ValueError as problem:
            raise InputError(f"there is no model to score, and {problem}.") from None
        return [], materials.find_models(self.covariates)

    def _check_plane(self) -> None:
        if self.estimator not in ("auto", "crossblock"):
            raise ValueError(
                f'features = "time_by_time" is cross-validated between blocks, which estimator = '
                f'"{self.estimator}" is not, so noise would join the times; remove the estimator'
            )
        if not isinstance(self.metric, str):
            raise ValueError(
                'features = "time_by_time" compares patterns of two times, which your own metric '
                "cannot; name a built-in one"
            )
        if self.min_duration:
            raise ValueError("min_duration does not apply to pairs of times; remove it")

    def _check_recurrence(self) -> None:
        for key in _FOR_MODELS:
            if key in self.model_fields_set and getattr(self, key):
                raise ValueError(f"{key} does not apply with recurrence; remove it")
        if not find_comparator(self.comparator).is_correlation:
            raise ValueError('recurrence needs comparator = "spearman", "pearson" or "corr_cov"')
        if self.blocks < _FEWEST_BLOCKS_FOR_HALVES:
            raise ValueError("recurrence needs at least 4 blocks, two for each half; raise blocks")
