"""What listeners' EEG might hold, on any words and timings: for calibrating tests.

Each scenario draws its responses' shapes and maps anew for every study, so that no method can be
tuned to them. Sizes are root mean squares in microvolts, over channels and the response's second.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clusterrsa.kernels.draws import generator
from clusterrsa.labelled.channels import standard_positions
from clusterrsa.simulate.noise import Session, blink_map, blinking, bump, noisy_session
from clusterrsa.simulate.story import BLINKS_PER_MINUTE, EPOCH

_RESPONSE_SECONDS = 1.0
_COMPONENTS = 8
# Recorded noise is used in stretches of this many seconds, which fade into each other.
_STRETCH_SECONDS, _FADE_SECONDS = 6, 0.5
_BLINK_MICROVOLTS = 40

Random = np.random.Generator
Responses = Sequence[np.ndarray] | np.ndarray


@dataclass(frozen=True)
class Listening:
    """The words that everyone hears, and the noise that they are recorded in.

    Attributes
    ----------
    events
        A row for each token, with `onset`, `duration` and `word`. All epochs start after 0 s.
    vectors
        Indexed by word. True effects follow them.
    recordings
        Real EEG (channel, sample), from which the subjects draw their noise in turn. Default: 1/f
        noise with blinks, for which the channels need standard names.
    baseline
        Whether the mean before onset is removed from each epoch.
    positions
        (channel, axis). Default: those of the channels' names.
    alike
        Whether a true effect has the same map, course and sign in all subjects.
    """

    events: pd.DataFrame
    vectors: pd.DataFrame
    channels: tuple[str, ...]
    rate: float
    recordings: tuple[np.ndarray, ...] = ()
    epoch: tuple[float, float] = EPOCH
    baseline: bool = True
    positions: np.ndarray | None = None
    alike: bool = False

    def study(self, scenario: str, size: float, subjects: int, seed: int) -> list[Any]:
        """Each subject's trials (trial, channel, time) in one of `SCENARIOS`."""
        trials = []
        for subject in range(subjects):
            own = generator(seed, "listener", subject)
            session = self.noise(own, subject)
            self.respond(session, scenario, size, own, generator(seed, "all listeners"))
            trials.append(session.epochs(self.epoch, self.baseline))
        if self.positions is None:
            return trials
        places = ("channel", "axis"), self.positions
        return [epochs.to_dataset().assign_coords(channel_position=places) for epochs in trials]

    def respond(
        self, session: Session, scenario: str, size: float, own: Random, common: Random
    ) -> None:
        """Add a scenario's responses to these events. `common` is seeded alike in all subjects."""
        if self.alike and scenario not in NULLS:
            own = common
        SCENARIOS[scenario](self, replace(session, events=self.events), size, own, common)

    @cached_property
    def codes(self) -> np.ndarray:
        """(token): its word's row of the vectors."""
        return self.vectors.index.get_indexer(self.events["word"])

    @cached_property
    def lags(self) -> np.ndarray:
        return np.arange(round(_RESPONSE_SECONDS * self.rate)) / self.rate

    @cached_property
    def _positions(self) -> np.ndarray:
        return standard_positions(self.channels) if self.positions is None else self.positions

    def scalp_map(self, rng: np.random.Generator, around: str | None = None) -> np.ndarray:
        """(channel): a hill near a named channel, or near any."""
        top = standard_positions([around])[0] if around else rng.choice(self._positions)
        distances = np.linalg.norm(self._positions - top - rng.normal(0, 0.015, 3), axis=1)
        return bump(distances, 0, rng.uniform(0.12, 0.2))

    def any_responses(self, rng: np.random.Generator) -> np.ndarray:
        """(component, channel, lag): brief and long waves, some of which swing back."""
        responses = []
        for _ in range(_COMPONENTS):
            latency = rng.uniform(0.1, 0.7)
            width = latency * rng.uniform(0.2, 0.7)
            wave = bump(self.lags, latency, width)
            wave -= rng.choice([0, 0.5, 1]) * bump(self.lags, latency + width, width)
            responses.append(np.outer(self.scalp_map(rng), wave))
        return np.array(responses)

    def noise(self, rng: np.random.Generator, subject: int) -> Session:
        """A subject's session, before any response."""
        # A session lasts until 3 s after its last event, which a long epoch would outlast.
        later = self.events.assign(onset=self.events["onset"] + max(0, self.epoch[1] - 2))
        if not self.recordings:
            session = noisy_session(rng, later, self.channels, self.rate, pink=True)
            blinks = blinking(rng, session.signal.shape[1], self.rate, BLINKS_PER_MINUTE)
            session.add_course(_BLINK_MICROVOLTS * blink_map(self.channels), blinks)
            return replace(session, events=self.events)
        samples = round((later["onset"].max() + 3) * self.rate)
        recording = self.recordings[subject % len(self.recordings)]
        signal = detached_noise(rng, recording, samples, self.rate)
        return Session(signal, self.rate, self.channels, self.events)


def detached_noise(
    rng: np.random.Generator, recording: np.ndarray, samples: int, rate: float
) -> np.ndarray:
    """(channel, sample): stretches of a recording, from anywhere and with either sign."""
    fade = round(_FADE_SECONDS * rate)
    length = min(round(_STRETCH_SECONDS * rate), recording.shape[1])
    ramp = np.minimum(np.arange(length) + 0.5, np.arange(length)[::-1] + 0.5) / fade
    # The squares of two overlapping fades add up to 1, so the power is even.
    taper = np.sqrt(np.minimum(ramp, 1)).astype(np.float32)
    noise = np.zeros((len(recording), samples + 2 * length), np.float32)
    for start in range(0, samples + fade, length - fade):
        first = rng.integers(recording.shape[1] - length + 1)
        stretch = recording[:, first : first + length]
        noise[:, start : start + length] += int(rng.choice([-1, 1])) * taper * stretch
    return np.ascontiguousarray(noise[:, fade : fade + samples])


def _sound(story: Listening, session: Session, size: float, own: Random, common: Random) -> None:
    """No effect: one response to every onset, and another for as long as a word lasts."""
    onset = np.tensordot(common.standard_normal(_COMPONENTS), story.any_responses(common), 1)
    session.add(size * onset[None] / onset.std(), 0 * story.codes)
    delay = bump(story.lags, common.uniform(0.08, 0.3), common.uniform(0.05, 0.2))
    session.add_lasting(3 * size * story.scalp_map(common), delay)


def _own(story: Listening, session: Session, size: float, own: Random, common: Random) -> None:
    """No effect: each subject has an arbitrary response to each word."""
    weights = own.standard_normal((len(story.vectors), _COMPONENTS))
    _add(story, session, size, weights, story.any_responses(own))


def _shared(story: Listening, session: Session, size: float, own: Random, common: Random) -> None:
    """No effect: all subjects have the same arbitrary response to each word."""
    _own(story, session, size, common, common)


def _spread(story: Listening, session: Session, size: float, own: Random, common: Random) -> None:
    """An effect anywhere on the scalp and at any time."""
    _add_effect(story, session, size, own, story.any_responses(own))


def _n400(story: Listening, session: Session, size: float, own: Random, common: Random) -> None:
    """A slow centro-parietal effect near 400 ms."""
    waves = [bump(story.lags, own.uniform(0.35, 0.45), 0.24) for _ in range(3)]
    responses = [np.outer(story.scalp_map(own, "CPz"), wave) for wave in waves]
    _add_effect(story, session, size, own, responses)


def _fast(story: Listening, session: Session, size: float, own: Random, common: Random) -> None:
    """An early effect of two opposite lobes, each 20 ms long."""
    responses = []
    for latency in own.uniform(0.1, 0.3, 3):
        wave = bump(story.lags, latency, 0.02) - bump(story.lags, latency + 0.02, 0.02)
        responses.append(np.outer(story.scalp_map(own), wave))
    _add_effect(story, session, size, own, responses)


def _add_effect(
    story: Listening, session: Session, size: float, rng: Random, responses: Responses
) -> None:
    """Each response's size is a random mix of the word's features."""
    features = story.vectors.to_numpy(float)
    if features.shape[1] > 1:
        # Vectors are compared by direction. A single number has none.
        features = features / np.linalg.norm(features, axis=1, keepdims=True)
    mixes = rng.standard_normal((features.shape[1], len(responses)))
    _add(story, session, size, (features - features.mean(0)) @ mixes, responses)


def _add(
    story: Listening,
    session: Session,
    size: float,
    weights: np.ndarray,
    responses: Responses,
) -> None:
    by_word = np.tensordot(weights.astype(np.float32), np.array(responses, np.float32), 1)
    power = np.einsum("wcl,wcl->w", by_word, by_word)[story.codes].mean() / by_word[0].size
    session.add(by_word * np.float32(size / np.sqrt(power)), story.codes)


SCENARIOS: dict[str, Callable[[Listening, Session, float, Random, Random], None]] = {
    "sound": _sound,
    "own": _own,
    "shared": _shared,
    "spread": _spread,
    "n400": _n400,
    "fast": _fast,
}
NULLS = ("sound", "own", "shared")
