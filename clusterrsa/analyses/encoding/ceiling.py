"""The noise ceiling: how well responses to the same word or token predict a trial."""

from collections.abc import Iterator, Mapping

import numpy as np
import xarray as xr

from clusterrsa.analyses.encoding.signal import Signal
from clusterrsa.analyses.trial_tests import Rows
from clusterrsa.kernels import group
from clusterrsa.kernels.fold_products import add_rows
from clusterrsa.kernels.jit import jit_sums
from clusterrsa.labelled.encoding import standardise
from clusterrsa.schema import columns


def noise_ceiling(
    trials: Mapping[str, xr.Dataset],
    signal: Signal,
    rows: Rows,
    items: Rows,
    timeline: Mapping[str, xr.Dataset] | None = None,
) -> xr.Dataset:
    """`noise_ceiling(bound, channel, time)`: the mean correlation of trials with their item's mean.

    The upper bound takes the mean of all trials. The lower one leaves out the subject or, if there
    is only one, the trial. `items` numbers the word or token of each of the `rows`.
    """

    def each_subject() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        for subject, own_rows in rows.items():
            own = trials[subject]
            table = signal.folds.assign(columns(own, "trial").iloc[own_rows])
            if len(table):
                fit = timeline[subject] if timeline else None
                patterns = signal.read(own, fit, table, signal.folds.grid(table))
                numbers = items[subject][np.searchsorted(own_rows, table.index)]
                yield (
                    standardise(patterns.reshape(len(table), -1)),
                    numbers,
                    signal.view.recorded(own),
                )

    size = 1 + max(own.max(initial=0) for own in items.values())
    sums = np.zeros((size, signal.view.size), np.float32)
    counts = np.zeros((size, len(signal.view.channels)))
    for targets, numbers, recorded in each_subject():
        add_rows(sums, numbers, targets)
        counts += np.outer(np.bincount(numbers, minlength=size), recorded)

    bounds = []
    for targets, numbers, recorded in each_subject():
        left_out, places = targets, np.arange(len(targets))
        if len(rows) > 1:
            present, places = np.unique(numbers, return_inverse=True)
            left_out = np.zeros((len(present), signal.view.size), np.float32)
            add_rows(left_out, places, targets)
        others = counts[numbers] - np.outer(np.bincount(places)[places], recorded)
        bounds.append(_bounds(targets, sums, numbers, counts[numbers], left_out, places, others))
    ceiling = group.mean(np.array(bounds)).reshape(2, *signal.view.shape)
    return xr.Dataset({"noise_ceiling": (("bound", "channel", "time"), ceiling)})


@jit_sums
def _bounds(
    targets: np.ndarray,
    sums: np.ndarray,
    items: np.ndarray,
    counts: np.ndarray,
    left_out: np.ndarray,
    places: np.ndarray,
    others: np.ndarray,
) -> np.ndarray:
    """Cosines (bound, target). An item has `counts` (trial, channel) trials; `others` remain."""
    size, channels = targets.shape[1], counts.shape[1]
    samples = size // channels
    products, powers, own_powers = np.zeros((3, 2, size))
    for trial in range(len(targets)):
        seen, total, dropped = targets[trial], sums[items[trial]], left_out[places[trial]]
        for bound in range(2):
            for channel in range(channels):
                count = counts[trial, channel] if bound else others[trial, channel]
                if not count:
                    continue
                for target in range(
                    np.uint64(channel * samples), np.uint64((channel + 1) * samples)
                ):
                    mean = (total[target] - (1 - bound) * dropped[target]) / count
                    products[bound, target] += mean * seen[target]
                    powers[bound, target] += mean * mean
                    own_powers[bound, target] += seen[target] * seen[target]
    return products / np.sqrt(powers * own_powers)
