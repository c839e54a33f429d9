"""The settings and the variables of `kind = "encoding"`."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import Field

from clusterrsa.analyses import trial_tests
from clusterrsa.analyses.encoding.presentation import present
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.single_trials import SingleTrials
from clusterrsa.labelled import group
from clusterrsa.labelled.group import estimate_variables
from clusterrsa.schema import Variable
from clusterrsa.settings import OneOrMore
from clusterrsa.stage import Stage

VARIABLES = {
    **group.VARIABLES,
    **trial_tests.VARIABLES,
    "score": Variable("Correlation of the EEG with its held-out prediction, covariates included"),
    "covariate_score": Variable("Held-out correlation from the covariates alone"),
    **estimate_variables("gain", "The score less the covariates' score; `p_group` tests this"),
    **estimate_variables("unique_variance", "Held-out variance that no other model explains"),
    **estimate_variables("shared_variance", "Held-out variance that other models explain too"),
    "noise_ceiling": Variable("The score of the responses to the same words in other trials"),
    "penalty": Variable("Ridge penalty of each fold, over the features' total sum of squares"),
    "borrowed": Variable("Weight of other subjects' responses in the training data"),
    "word_fold": Variable("Group of words that is held out"),
    "time_fold": Variable("Part of the session that is held out"),
    "n_features": Variable("Features or principal components of the model that were fitted"),
    "n_trials": Variable("Trials analysed"),
}


class Encoding(SingleTrials, trial_tests.WordTests):
    """How well word vectors predict the EEG of words and times that the fit has not seen."""

    variables: ClassVar[Mapping[str, Variable]] = VARIABLES
    present: ClassVar = staticmethod(present)

    folds: int | None = Field(
        None,
        ge=3,
        le=10,
        description="Groups of words, and parts of the session. Each combination is predicted "
        "from the other words in the other parts. "
        "Default: 5, or 4 under 200 trials, or 3 under 128.",
    )
    penalties: OneOrMore[Annotated[float, Field(ge=1e-7, le=1e6)]] | None = Field(
        None,
        min_length=1,
        description="Ridge penalties that each fold chooses from for each model and covariate, as "
        "multiples of its sum of squares. Default: the powers of ten from 1e-5 to 10, and further "
        "where that is better.",
    )
    min_gap: float | None = Field(
        None,
        ge=0,
        description="Fewest seconds between a training trial and a test trial. "
        "Default: 10, or less in a session of under 150 s, but at least an epoch.",
    )
    components: int = Field(
        768,
        ge=1,
        description="A wider model keeps this many principal components. Unless you set this, a "
        "long session's fit uses the leading 256 where the others would add under 2% to r.",
    )
    borrow: bool | None = Field(
        None,
        description="Train on other subjects' responses to the training words too, as far as "
        "subjects agree. Default: in small studies of 4 or more subjects whose epochs do not "
        "overlap, unless there is `between`.",
    )
    remove_shared: bool | None = Field(
        None,
        description="Remove the response that all words share: to each onset, to a word's lasting, "
        "and to the envelope of any audio. Default: where epochs overlap.",
    )
    remove_neighbours: bool | None = Field(
        None,
        description="Before word onset, remove what the model predicts from the three preceding "
        "words. Default: where epochs overlap.",
    )
    whiten: bool = Field(
        False,
        description="Make the channels' noise independent first. That finds a little more, but "
        "a channel then holds some of the others' signal.",
    )
    partition: bool = Field(
        False,
        description="Also fit all models together, for each one's `unique_variance` and "
        "`shared_variance`.",
    )
    noise_ceiling: bool = Field(True, description="Estimate the noise ceiling.")

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        from clusterrsa.analyses.encoding.plan import Plan

        return Plan(self, name, materials).stages()
