"""Memory (bytes), time (seconds) and disk (bytes) of a priming analysis's stages."""

from dataclasses import dataclass
from typing import Any

from clusterrsa.analyses.inference import null_memory
from clusterrsa.analyses.materials import Model
from clusterrsa.labelled.trials import READING_MEMORY

Cost = dict[str, Any]

_FLOAT32 = 4
_SECONDS_PER_BYTE = 2e-9
_SPARE_BYTES = 2e7
# Bytes for each feature of the vectors of the pairs that are compared at once.
_BYTES_PER_FEATURE = 3e4
# Maps that a step holds for each of its items or models, temporary copies included.
_COPIES_TO_AVERAGE = 4
_COPIES_TO_POOL = 3
_COPIES_TO_STANDARDISE = 4
_COPIES_TO_PERMUTE = 2
_COPIES_OF_INFLUENCE = 6
_MAPS_FOR_MODEL = 20
_MAPS_FOR_SUBJECT = 10
_MAPS_FOR_COMPARISON = 25
_MAPS_IN_TALLY = 3
# Both models' null maps, their difference and its scaled copy.
_BUFFERS_TO_COMPARE = 4


@dataclass(frozen=True)
class Costs:
    """Costs in maps of `points`, for a study of `items`, of which a subject has at most `own`."""

    points: int
    items: int
    own: int

    def subject_effects(self, epoch: int, stored: int) -> Cost:
        whole_epochs = _FLOAT32 * _COPIES_TO_AVERAGE * self.own * epoch
        return self._maps(_COPIES_TO_AVERAGE * self.own, stored, READING_MEMORY + whole_epochs)

    def item_effects(self) -> Cost:
        return self._maps(self.items + _COPIES_TO_POOL * self.own, self.items)

    def standardising(self) -> Cost:
        return self._maps(_COPIES_TO_STANDARDISE * self.items, self.items)

    def shuffling(self) -> Cost:
        nulls = null_memory(self.points, self.items)
        return self._maps(_COPIES_TO_PERMUTE * self.items, _MAPS_IN_TALLY, nulls)

    def comparing(self) -> Cost:
        nulls = null_memory(self.points, 2 * self.items, _BUFFERS_TO_COMPARE)
        return self._maps(_COPIES_TO_PERMUTE * self.items, _MAPS_IN_TALLY, nulls)

    def subject_maps(self, models: int, subjects: int) -> Cost:
        held = (_COPIES_TO_STANDARDISE + 1) * self.own + _MAPS_FOR_SUBJECT * models
        return self._maps(held, subjects * models)

    def influence(self, maps: int) -> Cost:
        held = (_COPIES_TO_STANDARDISE + 2) * self.own + _COPIES_OF_INFLUENCE * maps
        return self._maps(held, maps)

    def result(self, models: int, subjects: int, compared: int) -> Cost:
        for_model = _MAPS_FOR_MODEL + _MAPS_FOR_SUBJECT * subjects + _MAPS_FOR_COMPARISON * compared
        held = 2 * self.items + models * for_model
        return self._maps(held, held / 2)

    def _maps(self, held: int, stored: float, spare: float = _SPARE_BYTES) -> Cost:
        size = _FLOAT32 * self.points
        seconds = held * size * _SECONDS_PER_BYTE
        return {"memory": held * size + spare, "seconds": seconds, "disk": stored * size}


def similarity_memory(model: Model | None) -> float:
    """For the similarity of each pair, by a model or from a column."""
    if model is None:
        return _SPARE_BYTES
    return model.memory + _BYTES_PER_FEATURE * model.features + _SPARE_BYTES
