"""Null values of a predictor of prime-target pairs, which allow for words that recur.

Pairs that share a word share part of their EEG, and part of their similarity. A null that ignored
this would count them as independent, and reject too often.
"""

from dataclasses import dataclass

import numpy as np

from clusterrsa.kernels import draws


@dataclass(frozen=True)
class Pairings:
    """The number of each item's prime and of its target. Both count from 0 without gaps."""

    primes: np.ndarray
    targets: np.ndarray

    @property
    def recurring(self) -> list[str]:
        """Which of "primes" and "targets" occur in more than one item."""
        roles = {"primes": self.primes, "targets": self.targets}
        return [role for role, codes in roles.items() if codes.max() + 1 < len(codes)]

    def shuffled(self, values: np.ndarray, seed: int, numbers: range) -> np.ndarray:
        """(draw, item): centred values (item), detached from their items."""
        if len(self.recurring) == 2:
            return self._redrawn(values, seed, numbers)
        return values[shuffles(seed, numbers, self._groups)]

    def flipped(self, values: np.ndarray, seed: int, numbers: range) -> np.ndarray:
        """(draw, item): centred values (item) with random signs, one for each recurring word."""
        if len(self.recurring) == 2:
            return self._redrawn(values, seed, numbers)
        signs = draws.signs(seed, "swaps", numbers, self._groups.max() + 1)
        return signs[:, self._groups].astype(values.dtype) * values

    @property
    def _groups(self) -> np.ndarray:
        return self.primes if self.recurring == ["primes"] else self.targets

    def _redrawn(self, values: np.ndarray, seed: int, numbers: range) -> np.ndarray:
        """Where both words recur, no shuffle keeps the design. Values are then simulated.

        Each is the sum of a term for its prime, one for its target, and a shuffled value. The
        terms' variances make items that share a word as alike as they are in `values`.
        """
        roles = {"primes": self.primes, "targets": self.targets}
        shares = {role: _shared_variance(values, codes) for role, codes in roles.items()}
        own = max(0, 1 - sum(shares.values()))
        drawn = np.sqrt(own) * values[draws.permutations(seed, "pairing", numbers, len(values))]
        for role, codes in roles.items():
            terms = draws.normals(seed, role, numbers, codes.max() + 1)
            drawn += np.sqrt(shares[role]) * values.std() * terms[:, codes]
        drawn -= drawn.mean(1, keepdims=True)
        lengths = np.linalg.norm(drawn, axis=1, keepdims=True)
        return drawn * (np.linalg.norm(values) / np.where(lengths > 0, lengths, 1))


def shuffles(seed: int, numbers: range, groups: np.ndarray) -> np.ndarray:
    """Orders of items, one in each row, that keep the items of a group together.

    Groups of one size change places, and items change places within their group.
    """
    sizes = np.bincount(groups)[groups]
    keys = draws.permutations(seed, "pairing", numbers, len(groups))
    if sizes.max() == 1:
        return keys
    places = draws.permutations(seed, "groups", numbers, groups.max() + 1)[:, groups]
    orders = np.empty_like(keys)
    orders[:, np.lexsort((groups, sizes))] = np.lexsort(np.broadcast_arrays(keys, places, sizes))
    return orders


def _shared_variance(values: np.ndarray, groups: np.ndarray) -> float:
    """The intraclass correlation of centred values: the mean product within groups, over x²."""
    sizes = np.bincount(groups)
    power = float(values @ values)
    if power == 0:
        return 0
    products = (np.bincount(groups, values) ** 2).sum() - power
    correlation = products / (sizes @ (sizes - 1)) / (power / len(values))
    # Centring takes the mean's variance away from every product.
    centring = (sizes @ sizes) / len(values) ** 2
    return float(np.clip(correlation / max(1 - centring, 0.5) + 1 / len(values), 0, 1))
