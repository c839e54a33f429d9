"""The cleaning of a subject's signal, which comes before any cutting into trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clusterrsa.eeg.layout import Layout
from clusterrsa.eeg.pieces import load_signal
from clusterrsa.eeg.settings import PreprocessSettings
from clusterrsa.eeg.source import Continuous, Source
from clusterrsa.text import match


class Cleaning:
    """Resampling, filters, blink removal, interpolation and the new reference.

    What comes out has the study's `channels` in their order, and after them the eye channels.
    `attrs` name the `interpolated` channels and, as `ica_removed`, give each removed component's
    correlation with the eye channels.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        layout: Layout,
        steps: PreprocessSettings,
        channels: Sequence[str],
        seed: int = 0,
    ) -> None:
        self.sources, self.layout, self.steps = sources, layout, steps
        self.channels = list(channels)
        self.order = match(channels, layout.names)
        self.attrs: dict[str, Any] = {"interpolated": layout.interpolated}
        self._mix = self._spatial_filter(seed)

    @property
    def rate(self) -> float:
        return self.steps.resample or self.sources[0].rate

    def run(self, source: Continuous) -> np.ndarray:
        """One cleaned run (sample, channel)."""
        signal = load_signal(source, self.layout, self.steps)
        return signal if self._mix is None else signal @ self._mix.T

    def mixed(self, epochs: np.ndarray) -> np.ndarray:
        """The cleaned channels of filtered epochs (trial, input channel, time)."""
        return epochs if self._mix is None else self._mix @ epochs

    def _spatial_filter(self, seed: int) -> np.ndarray | None:
        """The matrix (channel, input channel), or None where it would change nothing."""
        layout, scalp = self.layout, len(self.layout.scalp)
        mix = np.eye(scalp) if layout.mix is None else layout.mix
        if self.steps.ica:
            from clusterrsa.eeg.ica import blink_remover

            runs = [source for source in self.sources if isinstance(source, Continuous)]
            remover, self.attrs["ica_removed"] = blink_remover(runs, layout, self.steps, seed)
            mix = mix @ remover
        inputs = np.eye(len(layout.inputs))
        mix = np.vstack([mix[self.order] @ inputs[:scalp], inputs[scalp:]])
        return None if np.array_equal(mix, inputs) else mix.astype(np.float32)
