"""The tests over words: of the group's coefficients, and of differences between conditions."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from clusterrsa.analyses.regression.shares import influence
from clusterrsa.analyses.word_groups import MOST_LEVERAGE
from clusterrsa.labelled.nulls import MapTest, joined
from clusterrsa.labelled.word_flips import flip_shares

TERMS = ["share", "part", "leverage", "block_influence"]


def pool_shares(fits: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """The groups' shares and the blocks' influence, summed over subjects, and the mean leverage."""
    totals: dict = dict.fromkeys(["share", "leverage", "block_influence"], 0)
    for fit in fits.values():
        totals = {name: total + fit.variables[name] for name, total in totals.items()}
    return xr.Dataset(totals | {"leverage": totals["leverage"] / len(fits)})


def word_influence(fits: Mapping[str, xr.Dataset]) -> xr.Variable:
    """The terms (word_group, model, channel, time) by which the mean coefficient varies.

    The first is what slow changes add to it, since the words' shares leave those out.
    """
    total, subjects = 0, 0
    for fit in fits.values():
        shares, coefficients = fit["share"].values, fit["coefficient"].values
        slow = np.nan_to_num(coefficients - shares.sum(0)).astype(np.float32)
        of_words = influence(shares, fit["part"].values, fit["leverage"].values)
        total += np.concatenate([slow[None], of_words])
        subjects += np.isfinite(coefficients)
    mean = total / np.maximum(subjects, 1).astype(np.float32)
    return xr.Variable(("word_group", "model", "channel", "time"), mean)


def flip_words(pooled: xr.Dataset, test: MapTest, span: range) -> xr.Dataset:
    """One shard of the wild bootstrap over words, with a tally for each model.

    Fitting the other predictors shrinks the shares, so the null flips shares that are divided by
    1 - leverage. The observed z counts only as far as the blocks of the session bear it out.
    """
    tallies = []
    for model in range(pooled.sizes["model"]):
        shares = pooled["share"].values[:, model].astype(float)
        leverages = np.minimum(pooled["leverage"].values[:, model], MOST_LEVERAGE)
        restored = shares / (1 - leverages)[:, None, None]
        total = shares.sum(0)
        most = _z_over_blocks(total, pooled["block_influence"].values[:, model])
        tallies.append(flip_shares(total, restored, test, span, most))
    return joined(tallies)


def _z_over_blocks(total: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """|z| with the p of a jackknife t-test, from the blocks' influence (block, channel, time)."""
    from scipy.special import ndtri, stdtr

    error = np.sqrt(len(terms) - 1) * terms.std(0, dtype=float)
    t = np.divide(np.abs(total), error, out=np.full(total.shape, np.inf), where=error > 0)
    return -ndtri(stdtr(len(terms) - 1, -t))
