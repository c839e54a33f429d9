"""Reading a result that runs over every two times: `other_time` and `time`."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from clusterrsa.analyses.presentation import used
from clusterrsa.report import reading
from clusterrsa.wording import joined, ms, span

_MOST_NAMED = 4
# A word's neighbours tend to resemble it. Where epochs overlap, their responses echo its code at
# other times, in speech with well under this share of its score.
_ECHO = 1 / 3


class Region(NamedTuple):
    """Significant pairs of times that belong together. All times are in seconds.

    `earlier` and `later` are the ranges of the pairs' two times, and `reach` is the longest lag
    between them. A region is `apart` if no test's cluster joins it to the diagonal.
    """

    earlier: tuple[float, float]
    later: tuple[float, float]
    reach: float
    apart: bool
    size: int
    peak: float


def is_plane(result: xr.Dataset) -> bool:
    return "other_time" in reading.axes_of(result)


def regions(result: xr.Dataset, model: object) -> list[Region]:
    """A model's regions, the largest first. The plane is symmetric, so each is given once."""
    from scipy import ndimage

    times, values = result["time"].values, reading.estimate(result).loc[model].values
    passed = np.triu(reading.significant(result).loc[model].values)
    # Where two tests' clusters overlap in pieces, a piece is no finding of its own.
    clusters, _ = ndimage.label(reading.passes_any_test(result).loc[model].values)
    found = []
    for number in np.unique(clusters[passed]):
        rows, columns = np.nonzero(passed & (clusters == number))
        inside = values[rows, columns]
        region = Region(
            earlier=(times[rows.min()], times[rows.max()]),
            later=(times[columns.min()], times[columns.max()]),
            reach=(times[columns] - times[rows]).max(),
            apart=number not in np.diag(clusters),
            size=len(inside),
            peak=inside[np.abs(inside).argmax()],
        )
        found.append(region)
    return sorted(found, key=lambda region: -region.size)


def extent(result: xr.Dataset, model: object) -> str:
    """Where a model is significant, such as "within about 100 to 200 ms"."""
    found = regions(result, model)
    named = sorted(found[:_MOST_NAMED], key=lambda region: (region.apart, region.earlier))
    phrases = [_described(region) for region in named]
    if len(found) > len(named):
        phrases.append("in smaller regions")
    return joined(phrases)


def returning(result: xr.Dataset, model: object) -> str:
    """The sentence on whether a model's finding lies off the diagonal too."""
    apart = [region for region in regions(result, model) if region.apart]
    if not apart:
        return "No separate cluster shows a return at a later time."
    strongest = max(apart, key=lambda region: region.peak)
    earlier, later = span(*strongest.earlier), span(*strongest.later)
    highest = float(reading.estimate(result).loc[model].max())
    if used(result).get("overlaps") and strongest.peak < _ECHO * highest:
        return (
            f"The link between about {earlier} and about {later} is faint enough to be the "
            "response to neighbouring words, so no return is shown."
        )
    return f"What is there at about {earlier} returns at about {later}."


def _described(region: Region) -> str:
    if region.apart:
        return f"between about {span(*region.earlier)} and about {span(*region.later)}"
    whole = span(region.earlier[0], region.later[1])
    if not region.reach:
        return f"at about {whole}"
    return f"within about {whole} (at lags of up to {ms(region.reach)} ms)"
