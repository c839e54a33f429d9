"""Models that are like the real one in all but their link to the EEG, for tests over words.

A test statistic here is a weighted sum over the model's principal components, Σ w[j] Q(x[j]), for
a quadratic form Q in the EEG. Scoring hundreds of whole surrogate models would cost hundreds of
analyses. So each component gets a few surrogates of its own, each is scored once, and a draw of
the null adds up one surrogate's score for each component.

An item is a distinct word and vector: a word for a static model, and a token for a contextual one.
"""

from typing import NamedTuple

import numpy as np

from clusterrsa.kernels.regression import COLLINEAR

MOST_COMPONENTS = 256
# Each component gets at least this many surrogates.
FEWEST_SURROGATES = 3
# The smallest components are left out, as long as the rest make this share of the null's variance.
_KEPT_VARIANCE = 0.99
# Words are relabelled among those whose counts lie within this factor.
_STRATUM_RATIO = 1.4
_LEAST_LEFT = 0.1
# A shift is at least this share of the session.
_LEAST_SHIFT = 0.05


class Items(NamedTuple):
    """Each item's word, numbered from the commonest, and its trials. Items are in story order."""

    words: np.ndarray
    counts: np.ndarray


class Surrogates(NamedTuple):
    """Columns (item, column) to be scored, and the `mixing` (1 + draw, column) of their scores.

    The first row of `mixing @ scores` is the observed statistic, and the others are its null. The
    null's mean is subtracted from all.
    """

    columns: np.ndarray
    mixing: np.ndarray


def orthonormal_basis(features: np.ndarray, counts: np.ndarray, most: int) -> np.ndarray:
    """The constant, and at most so many leading components of the features (item, feature)."""
    constant = np.full((len(counts), 1), counts.sum() ** -0.5)
    return np.hstack([constant, principal_components(features, counts, constant)[0][:, :most]])


def principal_components(
    features: np.ndarray, counts: np.ndarray, basis: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The components (item, component) of what `basis` leaves, and their falling variances.

    Like the basis, they are orthonormal when each item counts as often as it has trials.
    """
    centred = features - np.average(features, 0, counts)
    weighted = _residuals(centred, counts, basis) * np.sqrt(counts)[:, None]
    variances, axes = np.linalg.eigh(weighted.T @ weighted)
    least = COLLINEAR * (counts @ centred**2).max(initial=0)
    leading = np.flatnonzero(variances > least)[::-1][:MOST_COMPONENTS]
    components = weighted @ axes[:, leading] / np.sqrt(variances[leading] * counts[:, None])
    return components, variances[leading]


def make_surrogates(
    components: np.ndarray,
    weights: np.ndarray,
    items: Items,
    basis: np.ndarray,
    draws: int,
    pool: int,
    rng: np.random.Generator,
) -> Surrogates:
    """The null of `principal_components` with these falling weights, beyond the `basis`.

    About `pool` surrogates are shared out by the components' shares of the null's variance.
    """
    if not len(weights):
        return Surrogates(np.zeros((len(components), 0), "f4"), np.zeros((1 + draws, 0), "f4"))
    kept = 1 + np.searchsorted(np.cumsum(weights**2), _KEPT_VARIANCE * (weights**2).sum())
    components, weights = components[:, :kept], weights[:kept] / weights[0]
    shares = weights**2 / (weights**2).sum()
    pool = max(pool, round(draws * shares[0]))
    sizes = np.ceil(pool * shares).clip(None, draws).clip(FEWEST_SURROGATES).astype(int)

    word_counts = np.bincount(items.words, items.counts)
    strata = np.log(word_counts[0] / word_counts) // np.log(_STRATUM_RATIO)
    # Fitting the basis shrank each word's mean by its leverage. As in a wild bootstrap that is
    # undone, and once more for the constant, since a few common words can decide a statistic.
    leverage = np.bincount(items.words, items.counts * (basis**2).sum(1))
    left = np.maximum(1 - leverage, _LEAST_LEFT) * (1 - word_counts / word_counts.sum())
    regrowth = np.maximum(left, COLLINEAR) ** -0.5
    columns = [components.astype(np.float32)]
    mixing = np.zeros((1 + draws, kept + sizes.sum()), np.float32)
    spread = _joint_spread(components, weights, items)
    start = kept
    for number, (weight, size) in enumerate(zip(weights, sizes, strict=True)):
        scrambled = _scrambled(components[:, number], items, strata, regrowth, size, rng)
        own = _residuals(scrambled, items.counts, basis)
        columns.append(own.astype(np.float32))

        mixing[0, number] = weight
        mixing[0, start : start + size] = -weight / size
        # Deviations from the mean of a few are too small, and the observed one's is too large.
        scale = weight * spread * np.sqrt((size + 1) / (size - 1))
        picks = rng.permutation(draws) % size
        mixing[1:, start : start + size] = scale * ((picks[:, None] == np.arange(size)) - 1 / size)
        start += size
    return Surrogates(np.hstack(columns), mixing)


def _scrambled(
    component: np.ndarray,
    items: Items,
    strata: np.ndarray,
    regrowth: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Surrogates (item, count) of one centred component.

    The words' means are relabelled among words that are about as common, since common words weigh
    most and have vectors unlike the others'. They get random signs, or the null would keep what
    goes with frequency. Tokens' deviations from their word's mean are shifted around the story as
    a whole, which keeps their slow changes.
    """
    sums = np.bincount(items.words, items.counts * component)
    means = sums / np.bincount(items.words, items.counts)
    labels = np.argsort(strata + rng.random((count, len(means))), axis=1)
    relabelled = (regrowth * means)[labels] * rng.choice([-1, 1], labels.shape)
    surrogates = relabelled[:, items.words]
    if len(component) > len(means):
        deviations = component - means[items.words]
        shifts = rng.uniform(_LEAST_SHIFT, 1 - _LEAST_SHIFT, count) * len(component)
        surrogates += [np.roll(deviations, int(shift)) for shift in shifts]
    return surrogates.T


def _joint_spread(components: np.ndarray, weights: np.ndarray, items: Items) -> float:
    """The null's standard deviation with whole vectors relabelled, over that with each component.

    It depends on whether the EEG's variance lies between trials or between words, so the larger
    of the two ratios is taken.
    """
    by_word = np.zeros((items.words.max() + 1, len(weights)))
    np.add.at(by_word, items.words, components * items.counts[:, None])
    ratios = []
    for rows in (components * np.sqrt(items.counts)[:, None], by_word):
        rows = rows * np.sqrt(weights)
        gram = rows.T @ rows
        squares = rows**2
        joint = (gram**2).sum() - (squares.sum(1) ** 2).sum()
        separate = (gram.diagonal() ** 2).sum() - (squares**2).sum()
        if separate > COLLINEAR**2:
            ratios.append(joint / separate)
    return float(np.sqrt(max(*ratios, COLLINEAR) if ratios else 1))


def _residuals(values: np.ndarray, counts: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return values - basis @ ((basis.T * counts) @ values)
