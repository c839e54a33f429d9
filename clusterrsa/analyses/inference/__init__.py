"""The inference that all kinds share: its settings, and the stages that test a labelled score."""

from clusterrsa.analyses.inference.costs import Size, null_memory, null_span, summary_memory
from clusterrsa.analyses.inference.maps import map_coordinates
from clusterrsa.analyses.inference.settings import (
    MOST_DRAWS,
    BetweenChoice,
    ConditionChoice,
    GroupInference,
    GroupTesting,
    MapInference,
)
from clusterrsa.analyses.inference.stages import ResultStage, Scores, flip_stages, result_stage

__all__ = [
    "MOST_DRAWS",
    "BetweenChoice",
    "ConditionChoice",
    "GroupInference",
    "GroupTesting",
    "MapInference",
    "ResultStage",
    "Scores",
    "Size",
    "flip_stages",
    "map_coordinates",
    "null_memory",
    "null_span",
    "result_stage",
    "summary_memory",
]
