"""The rows of a map: who has them, which are neighbours, and their labels."""

import numpy as np

from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.channels import adjacency
from clusterrsa.labelled.trials import View

_POOLING = 'an analysis that pools channels, such as rsa with features = "time"'


def check_shared(materials: Materials, channels: tuple[str, ...]) -> None:
    """Refuse a map over these channels if several subjects have no place in common."""
    if not channels or len(materials.subjects) < 2:
        return
    if not materials.aligned:
        raise InputError(
            "the sources lie in each subject's own brain, so no two subjects share a map. Morph "
            f"them to one brain with mne.compute_source_morph, or use {_POOLING}."
        )
    recorded = materials.recorded(channels)
    if recorded.sum(0).max() < 2:
        first, second = (listing(np.array(channels)[own], 3) for own in recorded[:2])
        raise InputError(
            f"no two subjects share a channel, so there is no map to test: subject "
            f"{materials.subjects[0]!r} has {first}, and subject {materials.subjects[1]!r} has "
            f"{second}. Give channels at the same place the same name, or use {_POOLING}."
        )


def map_links(materials: Materials, channels: tuple[str, ...]) -> np.ndarray | None:
    """The neighbours that clusters spread over, or None if the channels' positions give them.

    A channel that a single subject has is not tested, and must not stand between two that are.
    """
    links = materials.links_of(channels)
    if links is not None or not materials.lacking:
        return links
    shared = np.flatnonzero(materials.recorded(channels).sum(0) > 1)
    names = [channels[row] for row in shared]
    positions = materials.positions_of(names)
    if len(shared) in (0, len(channels)) or np.isnan(positions).any():
        return None
    return shared[np.array(adjacency(names, positions).nonzero())]


def map_coordinates(materials: Materials, view: View) -> dict[str, tuple]:
    """The coordinates of a result's maps."""
    return {
        "channel": ("channel", np.array(view.channels, object)),
        "time": ("time", materials.times[view.samples.start : view.samples.stop]),
        "channel_position": (("channel", "axis"), materials.positions_of(view.channels)),
    }
