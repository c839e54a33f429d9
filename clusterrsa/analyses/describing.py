"""Giving a result the attributes by which it describes itself."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import xarray as xr

from clusterrsa.analyses import KINDS, analysis_class
from clusterrsa.analyses.further_sentences import further_tests
from clusterrsa.analyses.presentation import (
    SCORE_FIGURES,
    Presentation,
    signs_can_pass,
    subject_count,
    used,
)
from clusterrsa.labelled.bands import one_band
from clusterrsa.labelled.channels import SOURCES
from clusterrsa.labelled.verdict import SMALL_EFFECT

_SIGNALS = {"eeg": "EEG", "mag": "MEG", "grad": "MEG"} | dict.fromkeys(SOURCES, "source activity")
# What was resampled, and the tails, of the tests that a folder of format 1 has.
_FORMAT_1_TESTS = {
    "p_group": ("subjects", 1),
    "p_words": ("words", 1),
    "p_subjects": ("subjects", 2),
}
_FORMAT_1_GROUP_TESTS = {"priming": ("pairs", 2), "erp": ("subjects", 2)}


def presented(result: xr.Dataset, planned: Mapping[str, Any]) -> xr.Dataset:
    """The result with its `presentation`, and its `methods` as one paragraph.

    It must have the attributes `kind` and `settings`. What its stages recorded as `used` overrides
    what was `planned`.
    """
    recorded = json.loads(result.attrs.get("used", "{}"))
    result = result.assign_attrs(used=json.dumps({**planned, **recorded}, ensure_ascii=False))
    if "band" in result.dims:
        return _with_all_bands(result)
    result = _with_test_attributes(result)
    own = analysis_class(result.attrs["kind"]).present(result)
    presentation = replace(
        own,
        claim=own.claim.replace("EEG", _signal_name(used(result))),
        methods=[*own.methods, *further_tests(result, used(result))],
        doubt=" ".join(filter(None, [own.doubt, recorded.get("open")])),
    )
    return result.assign_attrs(
        presentation=presentation.to_json(), methods=" ".join(presentation.methods)
    )


def described(result: xr.Dataset) -> xr.Dataset:
    """Any result with a presentation: also one of format 1, or the scores of `group_test`."""
    if "band" in result.coords and "band" not in result.dims:
        return _of_one_band(result)
    if "presentation" in result.attrs:
        return result
    if result.attrs.get("kind") in KINDS:
        return presented(result, {})
    if "score_mean" not in result:
        return result
    scores = Presentation(
        "Scores",
        figures=SCORE_FIGURES,
        claim="{} scores above zero",
        testable=signs_can_pass(result),
    )
    return _with_test_attributes(result).assign_attrs(presentation=scores.to_json())


def _signal_name(own: Mapping[str, Any]) -> str:
    """What a claim calls the signal. Kinds word theirs as for EEG."""
    names = {_SIGNALS.get(kind, "signal") for kind in own.get("channel_types", ["eeg"])}
    return " and ".join(sorted(names))


def _of_one_band(result: xr.Dataset) -> xr.Dataset:
    """`result.sel(band=...)`, as an analysis of its own."""
    own = presented(one_band(result), {})
    count = json.loads(own.attrs["used"])["bands"]
    family = (
        f"Corrected p-values were multiplied by the number of bands, {count} (Bonferroni), and "
        "intervals hold for all bands together."
    )
    return own.assign_attrs(methods=f"{own.attrs['methods']} {family}")


def _with_all_bands(result: xr.Dataset) -> xr.Dataset:
    """The result with the first band's presentation, and its methods for all."""
    first = _of_one_band(result.isel(band=0))
    others = ", ".join(result["band"].values[1:]) or "no other band"
    methods = f"{first.attrs['methods']} The same was done for {others}."
    return result.assign_attrs(presentation=first.attrs["presentation"], methods=methods)


def _with_test_attributes(result: xr.Dataset) -> xr.Dataset:
    """Format 1 stores no attributes on p-values, and one correction for the whole result."""
    tests = dict(_FORMAT_1_TESTS)
    tests["p_group"] = _FORMAT_1_GROUP_TESTS.get(result.attrs.get("kind", ""), tests["p_group"])
    for name, (resampled, tails) in tests.items():
        if name in result and "resampled" not in result[name].attrs:
            attrs = {"resampled": resampled, "tails": tails, "correction": _correction(result)}
            attrs["testable"] = resampled != "subjects" or _could_pass(result, tails)
            result = result.assign({name: result[name].assign_attrs(attrs)})
    return result


def _could_pass(result: xr.Dataset, tails: int) -> bool:
    """FDR needs p-values far under alpha to find a short effect, and few subjects give none."""
    smallest = tails * 0.5 ** subject_count(result)
    if _correction(result) == "fdr":
        smallest /= SMALL_EFFECT
    return smallest < used(result).get("alpha", 0.05)


def _correction(result: xr.Dataset) -> str:
    if "time" not in result.dims:
        return "none"
    if "cluster_p" in result:
        return result.attrs.get("correction", "cluster")
    return result.attrs.get("correction", "fdr")
