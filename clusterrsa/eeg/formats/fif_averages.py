"""A FIF file's averages in one pass. MNE goes through the whole file again for each of them."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clusterrsa.eeg.formats.fif_tags import BLOCK_START, MATRICES, Tag, Tags, opened

if TYPE_CHECKING:
    import mne

# The kinds of block, and of the tags within them, as mne.io.constants.FIFF numbers them.
EVOKED, _ASPECT = 104, 105
_COMMENT, _COUNT, _KIND, _DATA, _BASELINE = 206, 207, 210, 302, 3568
_OWN_CHANNELS, _TIMES = 200, (208, 209, 228, 229)
_AVERAGE = 100


def read_averages(path: Path, tags: Tags) -> list[mne.Evoked]:
    """As `mne.read_evokeds`, but `baseline` says only whether there is one.

    MNE reads the first, and any that is laid out otherwise.
    """
    import mne

    first = mne.read_evokeds(path, 0, proj=False, verbose="error")
    scales = np.diag([channel["cal"] * channel.get("scale", 1) for channel in first.info["chs"]])
    mix = mne.EvokedArray(scales, first.info, verbose="error").apply_proj(verbose="error").data
    with opened(path) as file:
        stored = memoryview(file.read())

    def content(tag: Tag) -> bytes:
        return bytes(stored[tag.start : tag.start + tag.size])

    def is_like_the_first(block: dict[int, list[Tag]]) -> bool:
        return (
            not tags[EVOKED][_OWN_CHANNELS]
            and [tag.type in MATRICES for tag in block[_DATA]] == [True]
            and all([*map(content, block[k])] == [*map(content, blocks[0][k])] for k in _TIMES)
        )

    def rebuilt(block: dict[int, list[Tag]]) -> mne.Evoked:
        evoked, (data,) = copy(first), block[_DATA]
        values = np.frombuffer(content(data), MATRICES[data.type], first.data.size)
        evoked.data = mix @ values.reshape(first.data.shape)
        comments = [content(tag).decode("latin-1") for tag in block[_COMMENT]]
        evoked.comment = comments[-1] if comments else "No comment"
        evoked.nave = int.from_bytes(content(block[_COUNT][0]), signed=True) if block[_COUNT] else 1
        is_average = int.from_bytes(content(block[_KIND][0])) == _AVERAGE
        evoked.kind = "average" if is_average else "standard_error"
        evoked.baseline = (None, 0) if block[_BASELINE] else None
        return evoked

    blocks = _blocks(tags)
    return [
        rebuilt(block) if is_like_the_first(block) else mne.read_evokeds(path, n, verbose="error")
        for n, block in enumerate(blocks)
    ]


def _blocks(tags: Tags) -> list[dict[int, list[Tag]]]:
    """Each average's own tags, by their kind."""
    starts = [tag.start for tag in tags[EVOKED][BLOCK_START]]
    blocks: list[dict[int, list[Tag]]] = [defaultdict(list) for _ in starts]
    for kind, found in [*tags[EVOKED].items(), *tags[_ASPECT].items()]:
        for tag in found:
            blocks[bisect(starts, tag.start) - 1][kind].append(tag)
    return blocks
