"""The ways to score one list of similarities against another."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple


class Comparator(NamedTuple):
    """The form that both lists are put in, and the statistic that is then computed.

    Attributes
    ----------
    form
        "ranks" are centred ranks, and "deviations" are z-scores. "distances" count from the
        similarity of identical items and are not centred. "values" stay as they are.
    statistic
        "cosine" of centred lists is their correlation. "whitened" is that cosine after
        `pair_whitening`. "untied" is Spearman's rho with no correction for ties, "concordance" is
        Kendall's tau-a, and "function" calls `function`.
    function
        A user's own score of (neural similarities, a model's similarities).
    """

    form: Literal["ranks", "deviations", "distances", "values"]
    statistic: Literal["cosine", "whitened", "untied", "concordance", "function"] = "cosine"
    needs_covariates: bool = False
    function: Callable[..., Any] | None = None

    @property
    def is_correlation(self) -> bool:
        """Whether regression applies, and with it partial and semipartial correlations."""
        return self.statistic in ("cosine", "whitened") and self.form != "distances"


COMPARATORS = {
    "spearman": Comparator("ranks"),
    "pearson": Comparator("deviations"),
    "rho_a": Comparator("ranks", "untied"),
    "tau_a": Comparator("ranks", "concordance"),
    "cosine": Comparator("distances"),
    "corr_cov": Comparator("deviations", "whitened"),
    "cosine_cov": Comparator("distances", "whitened"),
    "partial": Comparator("ranks", needs_covariates=True),
}


def find_comparator(choice: str | Callable[..., Any]) -> Comparator:
    """The row of `COMPARATORS` with this name, or the comparator that calls this function."""
    if isinstance(choice, str):
        return COMPARATORS[choice]
    return Comparator("values", "function", function=choice)
