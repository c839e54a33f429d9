"""The covariance of the noise between channels, and whitening by it."""

from collections.abc import Iterable

import numpy as np

# Keeps the estimate invertible under an average reference, however many trials there are.
_LEAST_SHRINKAGE = 1e-4


def shrunk_covariance(residuals: Iterable[np.ndarray], freedom: int) -> np.ndarray:
    """The covariance of batches of residuals (trial, channel, time), shrunk toward its diagonal.

    The shrinkage is Schäfer and Strimmer's. Trials are its independent units, because the samples
    within one are not. `freedom` is the number of trials less the number of words.
    """
    count, total, squares = 0, np.zeros(()), np.zeros(())
    for batch in residuals:
        for start in range(0, len(batch), 32):
            some = batch[start : start + 32]
            own = (some @ some.transpose(0, 2, 1)).astype(float) / some.shape[2]
            count, total, squares = count + len(some), total + own.sum(0), squares + (own**2).sum(0)
    covariance = total / freedom
    variances = np.diag(covariance)
    # A channel with no noise, such as the reference, has no signal either.
    variances = np.where(variances > 1e-12 * variances.max(), variances, variances.max() or 1)
    between = (1 - np.eye(len(variances))) / np.outer(variances, variances)
    uncertainty = ((squares - total**2 / count) * between).sum() * count / freedom**3
    shrinkage = np.clip(uncertainty / ((covariance**2 * between).sum() or 1), _LEAST_SHRINKAGE, 1)
    shrunk = (1 - shrinkage) * covariance
    np.fill_diagonal(shrunk, variances)
    return shrunk


def whitening(covariance: np.ndarray) -> np.ndarray:
    """The matrix that turns channels with this covariance into independent ones."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)
