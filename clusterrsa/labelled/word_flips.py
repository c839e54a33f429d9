"""The wild bootstrap over words, for an estimate that is a sum of the words' shares."""

import numpy as np
import xarray as xr

from clusterrsa.kernels import draws
from clusterrsa.labelled.nulls import MapTest, Tally, batches, critical_correlation

# A condition with fewer words is taken to be about those very words, and gets no test over words.
FEWEST_WORDS = 10


def flip_shares(
    total: np.ndarray,
    shares: np.ndarray,
    test: MapTest,
    span: range,
    most: np.ndarray | float = np.inf,
) -> xr.Dataset:
    """The tally of a `total` (channel, time) against shares (group, channel, time) of any sign.

    The observed z counts as no larger than `most`.
    """
    groups = len(shares)
    spread = np.linalg.norm(shares, axis=0)
    spread[spread == 0] = np.nan
    tally = Tally((total / spread).clip(-most, most), test, critical_correlation(groups - 1))
    maps = np.nan_to_num(shares / spread).reshape(groups, -1).astype(np.float32)
    for numbers in batches(span, spread.size):
        signs = draws.signs(test.seed, "word signs", numbers, groups)
        tally.add_mixes(signs.astype(np.float32), maps)
    return tally.dataset()
