"""The settings and the variables of `kind = "trial_rsa"`."""

from collections.abc import Mapping
from typing import ClassVar

from pydantic import Field

from clusterrsa.analyses import trial_tests
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.single_trials import SingleTrials
from clusterrsa.analyses.trial_rsa.presentation import present
from clusterrsa.labelled import group
from clusterrsa.labelled.group import brief_variables, estimate_variables
from clusterrsa.schema import Variable
from clusterrsa.stage import Stage

VARIABLES = {
    **group.VARIABLES,
    **trial_tests.VARIABLES,
    "score": Variable("Spearman correlation of EEG and model over pairs of trials"),
    **estimate_variables(
        "adjusted_score",
        "The score less what slow changes and shared words explain; `p_group` tests this",
    ),
    **brief_variables("semipartial", "The score of the model's ranks less the other models'"),
    **estimate_variables(
        "adjusted_semipartial", "`semipartial`, adjusted like the score; `p_semipartial` tests this"
    ),
    "n_trials": Variable("Trials analysed"),
    "n_pairs": Variable("Pairs of trials in the score"),
}


class TrialRsa(SingleTrials, trial_tests.WordTests):
    """Spearman correlation between EEG and model similarities over pairs of single trials."""

    variables: ClassVar[Mapping[str, Variable]] = VARIABLES
    present: ClassVar = staticmethod(present)

    min_gap: float = Field(
        10, ge=0, description="Leave out pairs whose onsets are fewer seconds apart than this."
    )
    same_word: bool = Field(False, description="Keep the pairs of two trials of one word.")
    adjust: bool | None = Field(
        None,
        description="Test `adjusted_score`, from which slow changes and shared words are removed, "
        "in place of `score`. The controls need it, and without it `p_words` runs only if "
        "permutations are given. Default: true, unless every pair is kept.",
    )
    remove_shared: bool | None = Field(
        None,
        description="Remove the response that all words share: to each onset, to a word's lasting, "
        "and to the envelope of any audio. Default: where epochs overlap, under `adjust`.",
    )
    whiten: bool | None = Field(
        None, description="Weight channels and samples by their noise. Default: as `adjust`."
    )
    semipartial: bool = Field(
        False, description="Also give each model's score with the other models removed from it."
    )

    @property
    def adjusts(self) -> bool:
        every_pair = self.same_word and not self.min_gap
        return not every_pair if self.adjust is None else self.adjust

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        from clusterrsa.analyses.trial_rsa.plan import Plan

        return Plan(self, name, materials).stages()
