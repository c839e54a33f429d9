"""The ways to score one list of similarities against another."""

from typing import Literal, NamedTuple


class Comparator(NamedTuple):
    """The form that both lists are put in, and what is then computed.

    The form "distances" counts from the similarity of identical items, and is not centred.
    """

    form: Literal["ranks", "deviations", "distances"]
    statistic: Literal["cosine", "untied", "concordance"] = "cosine"
    needs_covariates: bool = False

    @property
    def is_correlation(self) -> bool:
        """Whether regression applies, and with it partial and semipartial correlations."""
        return self.statistic == "cosine" and self.form != "distances"


COMPARATORS = {
    "spearman": Comparator("ranks"),
    "pearson": Comparator("deviations"),
    "rho_a": Comparator("ranks", "untied"),
    "tau_a": Comparator("ranks", "concordance"),
    "cosine": Comparator("distances"),
    "partial": Comparator("ranks", needs_covariates=True),
}
