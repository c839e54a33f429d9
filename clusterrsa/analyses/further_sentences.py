"""The methods sentences on the tests beyond the controls, of conditions and of subjects."""

import json
from collections.abc import Iterator

import xarray as xr

from clusterrsa.analyses.presentation import Used
from clusterrsa.analyses.sentences import correction_phrase, spanned_by
from clusterrsa.wording import joined, names

_MATCHING = {"words": "each word's trials", "counts": "trial counts, in words of like frequency,"}


def further_tests(result: xr.Dataset, own: Used) -> Iterator[str]:
    """The tests that any kind may have: beyond the controls, of conditions and of subjects."""
    if "controlled_score" in result:
        controls = joined(own["controls"])
        source = f" (frequencies: {own['frequency_source']})" if "frequency_source" in own else ""
        yield (
            f"The tests were repeated with the words' {controls} removed{source}. As far as the "
            "number of words allowed, that covered curves and products of them too."
        )
    elif json.loads(result.attrs["settings"]).get("controls"):
        yield "The tests could not be repeated beyond the words' length, duration and frequency."
    if "condition" in result.dims and "model" in result.dims:
        conditions = names(result["condition"].values, 20)
        yield f"The analysis ran in each condition of {names(own['by'])}: {conditions}."
    if "condition_difference" in result and "p_condition_difference" in result:
        yield from _conditions(result["p_condition_difference"], own)
    if "p_condition_difference_words" in result:
        yield "Their difference also had to pass a jackknife t-test over groups of words."
    if "p_condition_difference_beyond_noise" in result:
        yield (
            "Since their noise differed too, the difference also had to pass a t-test on scores "
            "that were scaled to undo the most that this could do."
        )
    if "p_condition_difference_beyond_noise" in result:
        causes = result["p_condition_difference_beyond_noise"].attrs["confounds"]
        yield (
            f"Since they differed in {causes} too, it also had to pass a t-test on scores that "
            "were scaled to undo the most that this could do."
        )
    if "between_effect" in result:
        yield from _between(result, own)


def _family(test: xr.DataArray, own: Used) -> str:
    """A clause on the correction of a comparison, which also spans its conditions."""
    spanned = spanned_by(test)
    if test.attrs.get("family") == "joint":
        labels = [dim for dim in ("measure", "condition", "contrast") if test.sizes.get(dim, 1) > 1]
        spanned = [*([f"{dim}s" for dim in labels] or ["each sweep"]), *spanned]
    if not spanned:
        return ""
    return f", and the p-values {correction_phrase(test, joined(spanned), own)}"


def _conditions(test: xr.DataArray, own: Used) -> Iterator[str]:
    yield f"Conditions were compared within subjects by a two-tailed test{_family(test, own)}."
    if "matched" in own:
        yield (
            f"For that, {_MATCHING[own['matched']]} were made equal in all conditions, which kept "
            f"{own['matched_share']:.0%} of the trials."
        )


def _between(result: xr.Dataset, own: Used) -> Iterator[str]:
    what = f"The subjects' values were regressed on {names([own['between']])}"
    if own["groups"]:
        sizes = result["between_value"].to_series().value_counts()
        groups = [f"{names([group])}, n = {sizes.get(group, 0)}" for group in own["groups"]]
        what = f"The groups of {names([own['between']])} ({'; '.join(groups)}) were compared"
    if own["subject_covariates"]:
        what += f", with {names(own['subject_covariates'], 20)} as covariates"
    yield f"{what}."
    if "p_between" in result:
        yield (
            "The two-tailed p is the larger of those from shuffling the subjects and from flipping "
            f"the signs of their residuals{_family(result['p_between'], own)}."
        )
    if "p_between_beyond_noise" in result:
        yield (
            f"Since their {joined(own['confounds'])} differed too, the test was repeated on scores "
            "that were scaled to undo the most that this could do."
        )
