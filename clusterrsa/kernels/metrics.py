"""The ways to measure how alike two responses are."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Metric(NamedTuple):
    """What is done to the patterns, and whether their distance or their angle counts.

    A distance is squared, divided by the number of features and negated, so that more is always
    more alike. `identical` is the value for two equal patterns. A metric with a `function`
    leaves all to that: it turns patterns (word, feature) into similarities (word, word).
    """

    centred: bool = False
    whitened: bool = False
    distance: bool = False
    identical: float = 1.0
    function: Callable[..., Any] | None = None


METRICS = {
    "correlation": Metric(centred=True),
    "cosine": Metric(),
    "euclidean": Metric(distance=True, identical=0.0),
    "crossnobis": Metric(whitened=True, distance=True, identical=0.0),
}
