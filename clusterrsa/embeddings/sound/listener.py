"""Running a speech network over excerpts of audio. Importing this imports torch."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
import torch
import transformers
from scipy.signal import resample_poly

from clusterrsa.embeddings.contextual.extraction import Batch
from clusterrsa.embeddings.contextual.hub import Weights
from clusterrsa.embeddings.contextual.loading import gpu_memory, load_model, load_part, pooled
from clusterrsa.embeddings.sound.files import Audio
from clusterrsa.embeddings.sound.speech import Excerpt

# wav2vec 2.0 needs 25 ms of sound for its first frame.
_SHORTEST_SECONDS = 0.05


class Listener:
    """A loaded speech model with its feature extractor."""

    causal = False

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._extractor = load_part(transformers.AutoFeatureExtractor, weights)
        self._model = load_model(weights)
        self._rate = self._extractor.sampling_rate
        config = self._model.config
        if hasattr(config, "conv_stride"):
            self._frame_seconds = float(np.prod(config.conv_stride)) / self._rate
        else:
            # Whisper's second convolution takes every other frame of its spectrogram.
            self._frame_seconds = 2 * self._extractor.hop_length / self._rate

    def __call__(self, excerpts: Sequence[Excerpt], tokens: range) -> Iterator[Batch]:
        audio, samples, first = None, np.empty(0), 0
        for excerpt in excerpts:
            if excerpt.audio is not audio:
                audio, samples = excerpt.audio, self._resampled(excerpt.audio)
            wanted = slice(max(0, tokens.start - first), tokens.stop - first)
            first += len(excerpt.keys)
            heard = samples[round(excerpt.start * self._rate) : round(excerpt.stop * self._rate)]
            with gpu_memory(self._weights):
                states = self._states(heard)
            frames = [
                self._frames(start - excerpt.start, stop - excerpt.start, states[0].shape[1])
                for start, stop in excerpt.spans[wanted]
            ]
            yield Batch(excerpt.keys[wanted], pooled(states, frames))

    def _resampled(self, audio: Audio) -> np.ndarray:
        samples, rate = audio.read()
        ratio = Fraction(self._rate, round(rate))
        return resample_poly(samples, ratio.numerator, ratio.denominator)

    def _states(self, samples: np.ndarray) -> list[torch.Tensor]:
        """Each layer's output (1, frame, feature)."""
        lacking = max(0, round(_SHORTEST_SECONDS * self._rate) - len(samples))
        inputs = self._extractor(
            np.pad(samples, (0, lacking)), sampling_rate=self._rate, return_tensors="pt"
        )
        weight = next(self._model.parameters())
        features = inputs[self._extractor.model_input_names[0]].to(weight.device, weight.dtype)
        with torch.inference_mode():
            return list(self._model(features, output_hidden_states=True).hidden_states)

    def _frames(self, start: float, stop: float, count: int) -> range:
        """The frames whose middles lie between two times, and at least one."""
        first = min(round(start / self._frame_seconds), count - 1)
        return range(first, min(max(first + 1, round(stop / self._frame_seconds)), count))
