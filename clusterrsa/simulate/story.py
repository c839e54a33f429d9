"""A simulated story-listening study, with the words and counts of He et al.'s Table 1."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from clusterrsa.kernels.draws import generator
from clusterrsa.recipes import CONFIGS
from clusterrsa.settings import Settings
from clusterrsa.simulate.noise import (
    MONTAGE,
    Session,
    blink_map,
    blinking,
    bump,
    noisy_session,
    scalp_mixing,
    smoothed,
)
from clusterrsa.tables import read_table

EPOCH = (-0.2, 1.0)
_FEATURES, _CATEGORIES = 24, 10
_CONTEXT_TOKENS = 12.0
BLINKS_PER_MINUTE = 12
# This many of the commonest words each tend to come before words of one kind, as articles do.
_LEADERS = 6
_USUAL_SECONDS, _SECONDS_RANGE = 0.25, (0.11, 0.9)


class StoryDesign(Settings):
    """What a simulated listening study holds. Sizes of signals are microvolts."""

    subjects: int = Field(12, ge=1, le=1000, description="Number of listeners.")
    words: int = Field(100, ge=4, le=100, description="How many of Table 1's words occur.")
    scale: float = Field(1, gt=0, le=10, description="Multiplies Table 1's counts.")
    rare_tokens: int = Field(0, ge=0, le=100_000, description="Tokens of further, rare words.")
    channels: int = Field(29, ge=1, le=len(MONTAGE), description="Number of EEG channels.")
    rate: float = Field(250, ge=10, le=2000, description="Sampling rate in Hz.")
    effect: float = Field(2, ge=0, description="Size of the response that follows the vectors.")
    latency: float = Field(0.35, ge=0, le=1, description="Seconds at which that response peaks.")
    width: float = Field(0.2, gt=0, description="Its width in seconds, at half its height.")
    noise: float = Field(10, ge=0, description="Size of the background EEG, whose power is 1/f.")
    blinks: float = Field(40, ge=0, description="Size at the forehead of the blinks in epochs.")
    sound: float = Field(3, ge=0, description="Size of the response to the sound of every word.")
    drift: float = Field(0, ge=0, description="Size of drift over minutes.")
    own_responses: float = Field(
        0, ge=0, description="Size of each subject's own word responses, unrelated to the vectors."
    )
    shared_responses: float = Field(
        0, ge=0, description="Size of unrelated word responses that all subjects share."
    )
    order: Literal["spread", "two_stories", "blocked"] = Field(
        "spread",
        description="Words are spread over the session, partly confined to one of two stories, or "
        "blocked by category.",
    )
    phrases: float = Field(
        0.2,
        ge=0,
        le=1,
        description="Share of tokens that follow a similar word, and again the share that follow "
        "the common word that usually leads words like them.",
    )
    seed: int = Field(0, ge=0, description="Every random draw derives from this.")


@dataclass(frozen=True)
class Story:
    """What all listeners hear.

    Attributes
    ----------
    events
        A row for each token: `onset`, `duration`, `word`, `sentence`, `position` and `token`.
    words
        Indexed by word, with `class` and `count`.
    vectors
        Static models, indexed by word: "planted", "related" to it, and "unrelated".
    contextual
        (token, feature): the planted vectors, plus a context that drifts through the story.
    planted
        (token, feature): what the planted response follows.
    """

    events: pd.DataFrame
    words: pd.DataFrame
    vectors: dict[str, pd.DataFrame]
    contextual: np.ndarray
    planted: np.ndarray


def tell_story(design: StoryDesign) -> Story:
    """Draw the words' vectors, their order and their timing."""
    rng = generator(design.seed, "story")
    words = _vocabulary(rng, design)
    counts = words["count"].to_numpy()
    planted, other, unrelated = rng.standard_normal((3, len(words), _FEATURES))
    # Real embeddings encode frequency, which is what turns unequal counts into a bias.
    commonness = np.log(counts / counts.min() + 1)
    planted[:, 0] += 2 * commonness
    other[:, 0] += 2 * commonness
    # They encode duration too. Common words are short, and some kinds of word are long.
    length = planted[:, 2] - (commonness - np.average(commonness, weights=counts))
    usual = _USUAL_SECONDS * np.exp(0.25 * length)
    topic = planted[:, 1].argsort().argsort() / len(words)
    if design.order == "blocked":
        planted += rng.standard_normal((_CATEGORIES, _FEATURES))[(_CATEGORIES * topic).astype(int)]
    sequence = _sequence(rng, design, counts, planted, topic)
    vectors = {"planted": planted, "related": planted + other, "unrelated": unrelated}
    context = smoothed(rng.standard_normal((_FEATURES, len(sequence))), _CONTEXT_TOKENS).T
    return Story(
        _timed(rng, words.index.to_numpy(object)[sequence], usual[sequence]),
        words,
        {name: pd.DataFrame(values, words.index) for name, values in vectors.items()},
        planted[sequence] + context,
        planted[sequence],
    )


def listen(story: Story, design: StoryDesign, subject: int) -> Session:
    """One subject's EEG. Words come every 0.3 s or so, so their responses overlap."""
    rng = generator(design.seed, "listener", subject)
    channels = MONTAGE[: design.channels]
    session = noisy_session(
        rng, story.events, channels, design.rate, design.noise, design.drift, pink=True
    )
    blinks = blinking(rng, session.signal.shape[1], design.rate, BLINKS_PER_MINUTE)
    session.add_course(design.blinks * blink_map(channels), blinks)
    times, mixing = np.arange(round(EPOCH[1] * design.rate)) / design.rate, scalp_mixing(channels)
    codes, words = pd.factorize(story.events["word"])

    common = bump(times, 0.2, 0.08) - bump(times, 0.1, 0.06) - bump(times, 0.4, 0.25)
    session.add(design.sound * np.outer(mixing[0], common)[None], 0 * codes)
    session.add_lasting(-design.sound * mixing[min(2, len(mixing) - 1)], bump(times, 0.12, 0.1))
    shared = generator(design.seed, "shared responses")
    for size, source in ((design.own_responses, rng), (design.shared_responses, shared)):
        if size:
            white = source.standard_normal((len(words) * len(channels), len(times)))
            waves = smoothed(white, 0.1 * design.rate).reshape(len(words), len(channels), -1)
            session.add(size * mixing @ waves, codes)
    if design.effect:
        directions = story.planted / np.linalg.norm(story.planted, axis=1, keepdims=True)
        sources = generator(design.seed, "planted sources", subject)
        maps = directions @ sources.standard_normal((directions.shape[1], len(channels))) @ mixing.T
        session.add_wave(maps, design.effect * bump(times, design.latency, design.width))
    return session


@cache
def _table_1() -> pd.DataFrame:
    return read_table(CONFIGS / "he-words.csv").set_index("word")[["class", "count"]]


def _vocabulary(rng: np.random.Generator, design: StoryDesign) -> pd.DataFrame:
    table = _table_1()
    words = table.iloc[np.linspace(0, len(table) - 1, design.words).round().astype(int)]
    words = words.assign(count=np.ceil(words["count"] * design.scale).astype(int))
    counts = np.bincount(rng.integers(design.rare_tokens // 3 + 1, size=design.rare_tokens))
    rare = pd.DataFrame({"class": "content", "count": counts[counts > 0]}).rename("rare{}".format)
    return pd.concat([words, rare]).rename_axis("word")


def _sequence(
    rng: np.random.Generator,
    design: StoryDesign,
    counts: np.ndarray,
    vectors: np.ndarray,
    topic: np.ndarray,
) -> np.ndarray:
    """Each token's word. Tokens draw a place in the session, and are sorted by it."""
    tokens = np.repeat(np.arange(len(counts)), counts)
    places = rng.random(len(tokens))
    if design.order == "blocked":
        places += np.floor(_CATEGORIES * topic[tokens])
    elif design.order == "two_stories":
        later = np.select([topic < 0.15, topic >= 0.85], [0.0, 1.0], 0.5)
        places += rng.random(len(tokens)) < later[tokens]
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    own_tokens = np.split(np.arange(len(tokens)), np.cumsum(counts)[:-1])
    common = np.argsort(-counts, kind="stable")[:_LEADERS]
    tastes = rng.standard_normal((directions.shape[1], len(common)))
    # The rarest come last, so that the common words that they follow have stopped moving.
    for word in np.argsort(-counts, kind="stable"):
        partner = np.argsort(directions[: design.words] @ directions[word])[-2]
        leader = common[(directions[word] @ tastes).argmax()]
        luck = rng.random(counts[word]) / (design.phrases or 1e-9)
        for number, before in enumerate((partner, leader)):
            followers = own_tokens[word][luck.astype(int) == number]
            ahead = places[rng.choice(own_tokens[before], len(followers))]
            # A word follows another only in the parts of the session where it occurs anyway.
            nearby = np.isin(np.floor(ahead), np.floor(places[own_tokens[word]])) & (before != word)
            places[followers[nearby]] = ahead[nearby] + 1e-12
    return tokens[np.argsort(places)]


def _timed(rng: np.random.Generator, words: np.ndarray, usual: np.ndarray) -> pd.DataFrame:
    """Sentences of tokens that last about their `usual` seconds, with pauses between."""
    count = len(words)
    sentence = np.repeat(np.arange(count), rng.integers(6, 18, count))[:count]
    position = np.arange(count) - np.searchsorted(sentence, sentence)
    duration = np.clip(usual * rng.lognormal(0, 0.2, count), *_SECONDS_RANGE).round(2)
    onset = (2 + np.cumsum(duration) - duration + 0.4 * sentence).round(2)
    events = {"onset": onset, "duration": duration, "word": words}
    events |= {"sentence": sentence + 1, "position": position + 1}
    tokens = [f"{s + 1}:{p + 1}" for s, p in zip(sentence, position, strict=True)]
    return pd.DataFrame(events | {"token": tokens})
