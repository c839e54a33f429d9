"""The ways to measure how alike two responses are."""

from typing import NamedTuple


class Metric(NamedTuple):
    """What is done to the patterns, and whether their distance or their angle counts.

    A distance is squared, divided by the number of features and negated, so that more is always
    more alike.
    """

    centred: bool = False
    whitened: bool = False
    distance: bool = False

    @property
    def identical(self) -> float:
        """The value for two equal patterns."""
        return 0.0 if self.distance else 1.0


METRICS = {
    "correlation": Metric(centred=True),
    "cosine": Metric(),
    "euclidean": Metric(distance=True),
    "crossnobis": Metric(whitened=True, distance=True),
}
