"""The [eeg], [events] and [preprocess] tables of a study file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from clusterrsa.settings import InputPath, OneOrMore, Settings, Window

# TOML users write subject 7 and trigger 12 as numbers.
Label = Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)]
Labels = OneOrMore[Label]
Mask = Annotated[int, Field(gt=0, lt=2**32)]
Sensors = Literal["eeg", "meg", "mag", "grad", "all"]
# MNE's channel types under each choice. It counts axial gradiometers as "mag".
SENSORS = {
    "eeg": ("eeg",),
    "meg": ("mag", "grad"),
    "mag": ("mag",),
    "grad": ("grad",),
    "all": ("eeg", "mag", "grad"),
}


class EegSettings(Settings):
    """Where the recordings are, and what their channels and columns are called."""

    files: InputPath = Field(
        description="A file name with {subject} and perhaps {run} or *, or the root of a BIDS set."
    )
    subjects: Labels = Field(default=(), description="Use only these subjects. The default is all.")
    exclude: Labels = Field(default=(), description="Subjects to leave out.")
    task: Label | None = Field(
        default=None, description="The task to read, if a BIDS set has several."
    )
    session: Label | None = Field(
        default=None,
        description="The BIDS session to read. By default each counts as further runs.",
    )
    sensors: Sensors = Field(
        default="eeg",
        description="The sensors to analyse. meg is magnetometers (mag) and planar gradiometers "
        "(grad), and all adds EEG.",
    )
    columns: dict[str, str] = Field(
        default={}, description='Your names for trial columns, such as { word = "association" }.'
    )
    eog: Labels = Field(
        default=(),
        description="Eye channels, besides those that the file or their name marks as EOG.",
    )
    ignore: Labels = Field(
        default=(), description="Channels to leave out. They can still serve as the reference."
    )
    scale: float | None = Field(
        default=None,
        gt=0,
        description="Multiply the signal by this, where the files state a wrong unit. Its "
        "amplitude is then not checked.",
    )


class EventSettings(Settings):
    """Where the words come from, if not from the recording's own metadata or annotations."""

    table: InputPath | None = Field(
        default=None,
        description="A table with onset (seconds), word and any other columns. Its name may hold "
        "{subject} and {run}; or it may have subject and run columns.",
    )
    codes: InputPath | None = Field(
        default=None,
        description="A table with code, word and any other columns, which gives triggers their "
        "words. Its name may hold {subject} and {run}.",
    )
    triggers: Labels = Field(
        default=(),
        description="The trigger codes that mark words. The rows of a table then belong to these "
        "triggers in order, and need no onsets.",
    )
    mask: Mask | None = Field(
        default=None,
        description="The bits of the trigger port that hold the words' codes, such as 255 where "
        "buttons use the bits above those.",
    )
    channel: Label | None = Field(
        default=None, description="The trigger channel, if a recording has several."
    )
    prefix: str = Field(
        default="", description='Only annotations that start with this, such as "word/", are words.'
    )
    delay: float = Field(
        default=0.0, description="Seconds from each event to its word, in a continuous recording."
    )
    min_duration: float = Field(
        default=0.0,
        ge=0,
        description="Words whose duration is under this many seconds are no trials.",
    )

    @model_validator(mode="after")
    def _one_source_of_words(self) -> Self:
        if self.prefix and (self.table or self.codes):
            raise ValueError("prefix takes words from annotations; remove it, or table and codes")
        return self


class Filter(Settings):
    """A zero-phase Butterworth filter, as in ERPLAB."""

    hz: float = Field(gt=0, description="The cutoff, where the gain is 0.5.")
    db_per_octave: Literal[12, 24, 36, 48, 60, 72, 84, 96] = Field(
        default=12, description="The slope of both passes together."
    )


class Rejection(Settings):
    """A limit on the signal within an epoch."""

    microvolts: float | None = Field(
        default=None, gt=0, description="Reject a trial that exceeds this on any electrode."
    )
    femtotesla: float | None = Field(
        default=None, gt=0, description="The limit on magnetometers and axial gradiometers."
    )
    femtotesla_per_cm: float | None = Field(
        default=None, gt=0, description="The limit on planar gradiometers."
    )
    measure: Literal["peak_to_peak", "absolute"] = Field(
        default="peak_to_peak", description="Limit the range, or the distance from zero."
    )
    window: float | None = Field(
        default=None,
        gt=0,
        description="Seconds over which the range is taken. The default is the epoch.",
    )
    step: float | None = Field(
        default=None, gt=0, description="Seconds between windows. The default is half a window."
    )

    def of(self, kind: str) -> float | None:
        """The limit on channels of this type, in their unit."""
        return {"mag": self.femtotesla, "grad": self.femtotesla_per_cm}.get(kind, self.microvolts)

    @model_validator(mode="after")
    def _windows_cover_the_epoch(self) -> Self:
        if not (self.microvolts or self.femtotesla or self.femtotesla_per_cm):
            raise ValueError("give a limit, such as microvolts = 200")
        if self.window and self.measure == "absolute":
            raise ValueError('measure = "absolute" looks at single samples; remove window')
        if self.step and self.step > (self.window or 0):
            raise ValueError("step needs a window that is at least as long")
        return self


class Ica(Settings):
    """Removal of the independent components that follow the eye channels."""

    components: int = Field(
        default=30, ge=2, description="The most components to fit. The rest of the signal is kept."
    )
    correlation: float = Field(
        default=0.6,
        gt=0,
        lt=1,
        description="Remove components that correlate this much with an eye channel at 1-10 Hz.",
    )


class PreprocessSettings(Settings):
    """The steps from recording to trials, in the order in which they run, if named."""

    resample: float | None = Field(
        default=None, gt=0, le=100_000, description="The new sampling rate in Hz."
    )
    highpass: Filter | None = Field(default=None, description="Removes slow drift.")
    lowpass: Filter | None = Field(default=None, description="Removes fast activity.")
    ica: Ica | None = Field(default=None, description="Removes blinks; true takes the defaults.")
    online_reference: Label | None = Field(
        default=None,
        description="The electrode that was the reference while recording. It is restored.",
    )
    bad_channels: dict[str, Labels] = Field(
        default={},
        description='Channels to interpolate by subject, such as { "07" = ["T7"] }. Those that '
        "a file marks as bad are interpolated too.",
    )
    find_bad_channels: bool = Field(
        default=False,
        description="Also interpolate the channels that are flat, or unlike all others.",
    )
    reference: Labels = Field(
        default=(),
        description='The new reference: "average", or channels whose mean is subtracted.',
    )
    epoch: Window | None = Field(
        default=None,
        description="Seconds around each word. Continuous files need it; epochs are cropped.",
    )
    baseline: Window | None = Field(default=None, description="Seconds whose mean is subtracted.")
    reject: Rejection | None = Field(default=None, description="A limit on the EEG channels.")
    reject_eog: Rejection | None = Field(default=None, description="A limit on the eye channels.")
    bad_trials: InputPath | None = Field(
        default=None,
        description="A table of trials to reject, by trial or by onset. Its name "
        "may hold {subject}; or it may have a subject column.",
    )
    max_rejected: float | None = Field(
        default=None,
        ge=0,
        lt=1,
        description="Exclude a subject who loses more than this share of trials.",
    )

    @field_validator("ica", mode="before")
    @classmethod
    def _switch(cls, given: Any) -> Any:
        return ({} if given else None) if isinstance(given, bool) else given

    @model_validator(mode="after")
    def _steps_fit_together(self) -> Self:
        if self.highpass and self.lowpass and self.highpass.hz >= self.lowpass.hz:
            raise ValueError("highpass must be below lowpass, or nothing passes; swap them")
        if self.reject_eog and not self.reject_eog.microvolts:
            raise ValueError("reject_eog needs a limit in microvolts")
        if self.online_reference and not self.reference:
            raise ValueError('online_reference needs a new reference; add reference = "average"')
        return self
