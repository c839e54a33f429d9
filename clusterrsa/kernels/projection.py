"""Taking properties of single words out of a matrix of their similarities."""

import numpy as np

_SWEEPS = 30


def beyond_basis(matrix: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(I - P) M (I - P), where P projects on the constant and the basis (word, column).

    The diagonal of M (word, word) counts as unknown. It is chosen so that the result's is 0, which
    makes the result's pairs uncorrelated with b[i] u[j] + u[i] b[j], for a column b and any u.
    """
    from scipy.linalg import orth

    axes = orth(np.column_stack([np.ones(len(basis)), basis]), 1e-6).astype(matrix.dtype)
    off_diagonal = matrix @ axes - matrix.diagonal()[:, None] * axes
    leverages = np.vecdot(axes, axes)
    diagonal = np.zeros(len(matrix), matrix.dtype)
    for _ in range(_SWEEPS):
        slopes = _slopes(off_diagonal + diagonal[:, None] * axes, axes)
        excess = diagonal - 2 * np.vecdot(slopes, axes)
        diagonal -= excess / np.maximum(1 - leverages, 0.5)
    slopes = _slopes(off_diagonal + diagonal[:, None] * axes, axes)
    residuals = matrix - np.hstack([slopes, axes]) @ np.hstack([axes, slopes]).T
    np.fill_diagonal(residuals, 0)
    return residuals


def _slopes(products: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The A for which the projection takes A Q' + Q A' away, from M Q and the orthonormal Q."""
    return products - axes @ (axes.T @ products) / 2
