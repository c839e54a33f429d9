"""How many trials a transform takes at a time."""

import numpy as np
import xarray as xr

from clusterrsa.labelled.trials import PIECE_BYTES


def batches(trials: xr.Dataset) -> list[np.ndarray]:
    """The rows of the trials, in pieces of bounded size."""
    count = trials.sizes["trial"]
    size = 4 * count * trials.sizes["channel"] * trials.sizes["time"]
    return np.array_split(np.arange(count), min(count, 1 + size // PIECE_BYTES))
