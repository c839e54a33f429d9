"""Speech networks such as Whisper's encoder and wav2vec 2.0: their settings and their windows."""

from collections import defaultdict
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import pandas as pd
from pydantic import Field

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.contextual.extraction import Covered, Reader, portion_stages
from clusterrsa.embeddings.contextual.hub import HubSource, Weights
from clusterrsa.embeddings.sound.files import Audio, AudioSource
from clusterrsa.embeddings.source import Planned, Planning
from clusterrsa.errors import InputError

# All that Whisper can hear at once. It pads anything shorter to this.
_LONGEST_SECONDS = 30.0


class Excerpt(NamedTuple):
    """The seconds of an audio file that a network hears at once, and the words' seconds in it."""

    audio: Audio
    start: float
    stop: float
    keys: tuple[str, ...]
    spans: tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class SpeechNetwork:
    """A speech model on disk."""

    weights: Weights

    def load(self) -> Reader:
        from clusterrsa.embeddings.sound.listener import Listener

        return Listener(self.weights)


class Speech(AudioSource, HubSource):
    """A speech network from Hugging Face, averaged over each word's stretch of the audio."""

    needs: ClassVar = {"feature extractor": ("*processor_config.json",)}

    context: Literal["running", "none"] = Field(
        "running",
        description="What is heard with a word: the `running` audio on both sides, or `none`.",
    )
    window: float = Field(
        _LONGEST_SECONDS, ge=2, le=_LONGEST_SECONDS, description="The most seconds heard at once."
    )

    def plan(self, name: str, planning: Planning) -> list[Planned]:
        origin = f"models.{name}"
        stretches = self.stretches(origin, planning.lexicon)
        weights, places = self.weights(origin, planning), stretches.places
        longest = (places["stop"] - places["start"]).max()
        if longest > self.window:
            raise InputError(
                f"{origin}: a word lasts {longest:g} s, and the network hears {self.window:g} s "
                "at once. Give the events each word's `duration` in seconds."
            )
        excerpts = [
            excerpt
            for file, own in places.groupby("file")
            for excerpt in self._excerpts(stretches.files[str(file)], own)
        ]
        size = self._size(weights, excerpts, len(places))
        layers = self.chosen_layers(origin, size)
        portions = portion_stages(name, SpeechNetwork(weights), excerpts, layers, size, gpu=True)
        occurrences = stretches.occurrences
        covered = Covered(occurrences.words, occurrences.keys, later=self.context == "running")
        facts = self.facts(weights) | {"kind": "speech", "context": self.context}
        return self.layer_models(name, portions, layers, covered, size, facts)

    def _excerpts(self, audio: Audio, places: pd.DataFrame) -> list[Excerpt]:
        """Windows overlap by half, and each word is taken from the one where it is most central."""
        length, stride = audio.size().seconds, self.window / 2
        heard: dict[tuple[float, float], dict[str, tuple[float, float]]] = defaultdict(dict)
        for key, start, stop in zip(places.index, places["start"], places["stop"], strict=True):
            if self.context == "none":
                heard[start, stop][key] = (start, stop)
                continue
            central = stride * round(((start + stop) / 2 - stride) / stride)
            first = min(max(central, stop - self.window), start, length - self.window)
            first = max(first, 0)
            heard[first, min(first + self.window, length)][key] = (start, stop)
        return [
            Excerpt(audio, start, stop, tuple(words), tuple(words.values()))
            for (start, stop), words in sorted(heard.items())
        ]

    def _size(self, weights: Weights, excerpts: list[Excerpt], words: int) -> costs.Size:
        seconds = [excerpt.stop - excerpt.start for excerpt in excerpts]
        if "num_mel_bins" in weights.config:
            seconds = [_LONGEST_SECONDS] * len(excerpts)
        sizes = [audio.size() for audio in {id(e.audio): e.audio for e in excerpts}.values()]
        samples = max(size.samples * size.channels for size in sizes)
        return costs.speech_network(weights.shape, max(seconds), samples, sum(seconds) / words)
