"""The options of `clusterrsa align`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from clusterrsa.eeg.settings import Label, Labels, Mask
from clusterrsa.settings import InputPath, OneOrMore, Settings


class AlignSettings(Settings):
    """Which alignments there are, and when each audio file began in each recording."""

    alignments: OneOrMore[InputPath] = Field(
        min_length=1,
        description="TextGrid or JSON files, or folders of them: one for each audio file. "
        "They are taken in the order of their names.",
    )
    triggers: InputPath | None = Field(
        None,
        description="A table with the onset (seconds) of each audio file, and perhaps its name in "
        "a file column. Its name may hold {subject} and {run}; or it may have such columns.",
    )
    recordings: InputPath | None = Field(
        None,
        description="Take the triggers from the recordings: a file name with {subject} and "
        "perhaps {run}, or the root of a BIDS set.",
    )
    marker: Labels = Field(
        (), description="The recordings' marker at the start of each audio file. * is a wildcard."
    )
    mask: Mask | None = Field(
        None, description="The bits of the trigger port that hold the markers, such as 255."
    )
    task: Label | None = Field(None, description="The task to read, if a BIDS set has several.")
    tier: str | None = Field(None, description="The tier of words, if it is not named 'words'.")
    transcripts: InputPath | None = Field(
        None,
        description="A folder with a .txt or .lab file for each audio file, for capitals and "
        "punctuation. The default is to use any that lie beside the alignments.",
    )
    tokens: Literal["treebank", "words"] = Field(
        "treebank", description="Split English contractions (did, n't), or keep words whole."
    )
    min_duration: float = Field(
        0.0, ge=0, lt=5, description="Mark words under this many seconds as skipped."
    )
    reference: InputPath | None = Field(
        None,
        description="Onsets to compare with: corrected alignments, or a table with word, onset "
        "(seconds into the audio) and, for several audio files, file.",
    )

    @property
    def treebank(self) -> bool:
        return self.tokens == "treebank"

    @model_validator(mode="after")
    def _one_source_of_triggers(self) -> Self:
        if (self.triggers is None) == (self.recordings is None):
            raise ValueError("give either --triggers or --recordings, to say when the audio began")
        if self.triggers and (self.marker or self.mask or self.task):
            raise ValueError("--marker, --mask and --task choose among --recordings; remove them")
        return self
