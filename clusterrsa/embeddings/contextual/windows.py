"""Cutting passages into the windows of subword pieces that a transformer reads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clusterrsa.embeddings.contextual.passages import Passage
from clusterrsa.embeddings.costs import PIECES_AT_ONCE
from clusterrsa.errors import InputError, listing

# The ids of a window's pieces.
Window = tuple[int, ...]
# A batch's windows are at least this share of its longest, so that little is padding.
_SHORTEST_SHARE = 0.8
_MOST_UNKNOWN_SHARE = 0.1


class Place(NamedTuple):
    """Where a token stands in its window.

    Attributes
    ----------
    pieces
        The positions of the pieces that hold its letters.
    own
        Those whose probability is its own. They take in a space that is a piece by itself, and
        leave out a piece that the token before has too, as in "did" and "n't".
    before_space
        Whether a space follows it, or nothing.
    """

    key: str
    text: str
    pieces: range
    own: range
    before_space: bool


@dataclass(frozen=True)
class Cutter:
    """A tokenizer, and the rules for a model's windows.

    Attributes
    ----------
    opening, closing
        The special pieces around every window.
    room
        The pieces of text that fit between them.
    whole
        Whether a passage must fit in one window.
    """

    tokenizer: Any
    opening: list[int]
    closing: list[int]
    room: int
    causal: bool
    whole: bool
    folder: Path

    def windows(self, passages: Sequence[Passage], tokens: range) -> dict[Window, list[Place]]:
        """The windows that a range of the passages' tokens need, and the tokens in each."""
        # Some tokenizers mark the start of a text as a word's start, and would add a second mark.
        marks_start = len(self.tokenizer.tokenize(" a")) > len(self.tokenizer.tokenize("a"))
        texts = [passage.text.lstrip() if marks_start else passage.text for passage in passages]
        encoded = self.tokenizer(
            texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        windows: dict[Window, list[Place]] = defaultdict(list)
        first = 0
        for number, passage in enumerate(passages):
            stripped = len(passage.text) - len(texts[number])
            offsets = np.reshape(encoded.offset_mapping[number], (-1, 2)) + stripped
            places = _places(passage, offsets)[max(0, tokens.start - first) : tokens.stop - first]
            self._add(windows, encoded.input_ids[number], places)
            first += len(passage.keys)
        self._refuse_unknown(windows)
        return windows

    def _add(self, windows: dict[Window, list[Place]], ids: list[int], places: list[Place]) -> None:
        by_offset: dict[int, list[Place]] = defaultdict(list)
        for place in places:
            self._refuse_misfit(place, len(ids))
            by_offset[self._offset(place, len(ids))].append(place)
        for offset, within in by_offset.items():
            window = (*self.opening, *ids[offset : offset + self.room], *self.closing)
            shift = len(self.opening) - offset
            windows[window] += [
                place._replace(pieces=_shifted(place.pieces, shift), own=_shifted(place.own, shift))
                for place in within
            ]

    def _offset(self, place: Place, length: int) -> int:
        """The first piece of a token's best window. Windows overlap by half."""
        start, stop = min(place.pieces.start, place.own.start), place.pieces.stop
        stride = max(1, self.room // 2)
        if self.causal:
            # The first window that holds the token has the most text before it.
            best = -((self.room - stop) // stride)
        else:
            best = round((start - self.room / 2) / stride)
        offset = max(best * stride, stop - self.room, 0)
        return min(offset, start, max(0, length - self.room))

    def _refuse_misfit(self, place: Place, length: int) -> None:
        if not 0 < len(place.pieces) <= self.room or len(place.own) > self.room:
            raise InputError(
                f"{self.folder}: its tokenizer makes {len(place.pieces)} pieces of "
                f"{place.text!r} (token {place.key}), and a window takes 1 to "
                f"{max(0, self.room)}. Mend the word, or raise `window`."
            )
        if self.whole and length > self.room:
            raise InputError(
                f"{self.folder}: {place.text!r} (token {place.key}) and its context make {length} "
                f"pieces, and a window takes {self.room}. Lower `context`, or raise `window`."
            )

    def _refuse_unknown(self, windows: dict[Window, list[Place]]) -> None:
        """A stray sign does no harm, but a model of another script gives every word one piece."""
        unknown_piece = {self.tokenizer.unk_token_id}
        unknown = [
            place.text
            for window, places in windows.items()
            for place in places
            if {window[position] for position in place.pieces} == unknown_piece
        ]
        if len(unknown) > _MOST_UNKNOWN_SHARE * sum(map(len, windows.values())):
            raise InputError(
                f"{self.folder}: its tokenizer does not know {listing(dict.fromkeys(unknown), 5)}. "
                "Choose a model of this language."
            )


def batches(windows: Sequence[Window]) -> Iterator[list[Window]]:
    """Windows of like length, the longest first."""
    batch: list[Window] = []
    for window in sorted(windows, key=len, reverse=True):
        longest = len(batch[0]) if batch else 0
        is_full = (len(batch) + 1) * longest > PIECES_AT_ONCE
        if is_full or len(window) <= _SHORTEST_SHARE * longest:
            yield batch
            batch = []
        batch.append(window)
    yield batch


def _places(passage: Passage, offsets: np.ndarray) -> list[Place]:
    """Each token's place among all the passage's pieces, given their characters (piece, 2)."""
    spans, text = np.reshape(passage.spans, (-1, 2)), passage.text
    firsts = np.searchsorted(offsets[:, 1], spans[:, 0], "right").tolist()
    stops = np.searchsorted(offsets[:, 0], spans[:, 1]).tolist()
    places, taken = [], 0
    for key, (left, right), first, stop in zip(
        passage.keys, passage.spans, firsts, stops, strict=True
    ):
        after_bare_space = first > 0 and not text[slice(*offsets[first - 1])].strip()
        own = range(max(first - after_bare_space, taken), stop)
        following = text[right : right + 1] or passage.follows
        places.append(Place(key, text[left:right], range(first, stop), own, not following.strip()))
        taken = stop
    return places


def _shifted(positions: range, shift: int) -> range:
    return range(positions.start + shift, positions.stop + shift)
