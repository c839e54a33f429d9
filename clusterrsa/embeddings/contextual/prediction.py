"""Surprisal and entropy from a causal model's logits. Importing this imports torch.

A word's surprisal is -log2 P(pieces | context). Where pieces carry the space *before* a word, that
leaves out whether the word ends there, and counts whether the word before it ended. With B for the
pieces that begin with a space or end the text, the corrected probability is

    P(pieces | context) P(B | context, pieces) / P(B | context)

(Pimentel and Meister 2024; Oh and Schuler 2024). The first word of a text has no space, and is
divided by the probability of a piece that has none. A word that punctuation ends needs no P(B)
after it, and one that punctuation opens no P(B) before it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from clusterrsa.embeddings.contextual.windows import Place, Window

# The probabilities of this many positions stay in the processor's cache.
_POSITIONS_AT_ONCE = 16
# Below this logarithm a probability adds nothing to a sum, and slows the arithmetic down.
_LEAST_LOG = -60.0


class Predictor:
    """Turns logits into each token's `extraction.PREDICTIONS`."""

    def __init__(self, tokenizer: Any, opening: int) -> None:
        self._opening, self._end = opening, tokenizer.eos_token_id
        # Byte-level tokenizers write a space as Ġ, and SentencePiece as ▁.
        vocabulary = tokenizer.get_vocab().items()
        self._spaced = {number for piece, number in vocabulary if piece.startswith(("Ġ", "▁"))}
        self._sets = torch.zeros(max(number for _, number in vocabulary) + 1, 2)
        self._sets[list(self._spaced)] = 1
        if self._end is not None:
            self._sets[self._end, 1] = 1

    def __call__(
        self, logits: torch.Tensor, batch: Sequence[Window], places: Sequence[tuple[int, Place]]
    ) -> np.ndarray:
        """Bits (token, prediction), from the last positions' logits (window, position, piece)."""
        wanted = {
            (row, position)
            for row, place in places
            for position in range(max(0, _start(place) - 1), place.pieces.stop)
        }
        found = self._at_positions(logits, batch, sorted(wanted))
        nats = np.full((len(places), 3), np.nan)
        for token, (row, place) in enumerate(places):
            if _start(place) == 0:
                continue
            surprisal = -sum(found[row, position - 1][0] for position in place.own)
            _, entropy, space_before, boundary_before = found[row, _start(place) - 1]
            corrected = surprisal
            if self._spaced and place.before_space:
                corrected -= math.log(found[row, place.pieces.stop - 1][3])
            if place.own and batch[row][place.own.start] in self._spaced:
                corrected += math.log(boundary_before)
            elif place.own and place.own.start == self._opening:
                corrected += math.log1p(-min(space_before, 1 - 1e-7))
            nats[token] = surprisal, entropy, corrected
        return nats / math.log(2)

    def _at_positions(
        self, logits: torch.Tensor, batch: Sequence[Window], wanted: list[tuple[int, int]]
    ) -> dict[tuple[int, int], list[float]]:
        """After each (row, position): log P(next piece), entropy, P(space) and P(space or end)."""
        skipped = len(batch[0]) - logits.shape[1]
        # Nothing follows a window's last piece, so any piece stands in there.
        targets = [batch[row][(position + 1) % len(batch[row])] for row, position in wanted]
        index = torch.tensor(
            [(*at, target) for at, target in zip(wanted, targets, strict=True)],
            device=logits.device,
        )
        # A model may have spare pieces that its tokenizer lacks, and the other way round.
        sets = self._sets[: logits.shape[2]].to(logits.device)
        results = []
        for some in index.split(_POSITIONS_AT_ONCE):
            log_p = logits[some[:, 0], some[:, 1] - skipped].float().log_softmax(1)
            following = log_p.gather(1, some[:, 2:])
            p = log_p.clamp_(min=_LEAST_LOG).exp()
            boundaries = p[:, : len(sets)] @ sets
            entropy = -p.mul_(log_p).sum(1, keepdim=True)
            results.append(torch.cat([following, entropy, boundaries], 1))
        return dict(zip(wanted, torch.cat(results).tolist(), strict=True))


def _start(place: Place) -> int:
    """The position of a token's first piece of its own or, if it has none, of the one it shares."""
    return place.own.start if place.own else place.pieces.start
