"""A simulated two-word priming study, after Zhang et al."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from clusterrsa.kernels.draws import generator
from clusterrsa.settings import Settings
from clusterrsa.simulate.noise import MONTAGE, Session, bump, noisy_session, scalp_mixing, smoothed

EPOCH = (-0.2, 0.8)
_FEATURES = 16
_PRIME_TO_TARGET, _TRIAL_SECONDS = 1.2, 3.0
_FIRST_CHARACTER, _CHARACTERS = 0x4E00, 2000
_EFFECT_CHANNEL = "Pz"


class PrimingDesign(Settings):
    """What a simulated priming study holds. Sizes of signals are microvolts."""

    subjects: int = Field(default=12, ge=1, le=1000, description="Number of readers.")
    pairs: int = Field(default=120, ge=4, le=10_000, description="Critical pairs, and words.")
    fillers: int = Field(default=60, ge=0, le=10_000, description="Pairs with a nonword.")
    channels: int = Field(default=32, ge=2, le=len(MONTAGE), description="Number of EEG channels.")
    rate: float = Field(default=250, ge=10, le=2000, description="Sampling rate in Hz.")
    effect: float = Field(
        default=3, ge=0, description="Change at Pz for each standard deviation of similarity."
    )
    latency: float = Field(default=0.35, ge=0, le=0.8, description="Seconds at which it peaks.")
    width: float = Field(default=0.15, gt=0, description="Its width in seconds, at half height.")
    noise: float = Field(default=10, ge=0, description="Size of the background EEG.")
    shared_responses: float = Field(
        default=2, ge=0, description="Size of each word's own response, whatever its role."
    )
    guessers: int = Field(default=0, ge=0, description="How many of the readers answer at random.")
    seed: int = Field(default=0, ge=0, description="Every random draw derives from this.")


@dataclass(frozen=True)
class Experiment:
    """What all readers see.

    Attributes
    ----------
    pairs
        `prime`, `target` and `wordness`, which is false for fillers. Each word is the prime of
        one critical pair and the target of another.
    vectors
        Models, indexed by word. The effect follows "glove", and "cbow" and "cwe" are equally
        noisy copies of it.
    """

    pairs: pd.DataFrame
    vectors: dict[str, pd.DataFrame]

    def similarity(self, model: str) -> np.ndarray:
        """The cosine of each pair, and NaN for fillers."""
        vectors = self.vectors[model]
        unit = vectors.div(np.linalg.norm(vectors, axis=1), axis=0)
        primes, targets = (
            unit.reindex(self.pairs[role]).to_numpy() for role in ("prime", "target")
        )
        return (primes * targets).sum(1)


def design_experiment(design: PrimingDesign) -> Experiment:
    """Draw two-character words, their vectors and their pairing."""
    rng = generator(design.seed, "experiment")
    codes = rng.choice(_CHARACTERS**2, design.pairs + design.fillers, replace=False)
    spelled = ["".join(chr(_FIRST_CHARACTER + k) for k in divmod(c, _CHARACTERS)) for c in codes]
    words, nonwords = np.split(np.array(spelled, object), [design.pairs])
    partners, leads = rng.choice(words, design.fillers), np.arange(design.fillers) % 2 == 0
    pairs = {
        "prime": [*words, *np.where(leads, nonwords, partners)],
        "target": [*np.roll(words, 1), *np.where(leads, partners, nonwords)],
        "wordness": np.arange(len(codes)) < design.pairs,
    }
    planted, first, second = rng.standard_normal((3, design.pairs, _FEATURES))
    vectors = {"cbow": planted + first, "glove": planted, "cwe": planted + second}
    labelled = {name: pd.DataFrame(values, words) for name, values in vectors.items()}
    return Experiment(pd.DataFrame(pairs), labelled)


def take_part(experiment: Experiment, design: PrimingDesign, subject: int) -> Session:
    """One subject's EEG, with `role`, `prime`, `accuracy` and `rt` among the events' columns."""
    rng = generator(design.seed, "reader", subject)
    order = rng.permutation(len(experiment.pairs))
    events = _events(rng, experiment.pairs.iloc[order], guesses=subject < design.guessers)
    channels = MONTAGE[: design.channels]
    session = noisy_session(rng, events, channels, design.rate, design.noise)
    times, mixing = np.arange(round(EPOCH[1] * design.rate)) / design.rate, scalp_mixing(channels)
    centre = channels.index(_EFFECT_CHANNEL)
    spread = mixing[centre] / mixing[centre, centre]

    waves = np.array([-bump(times, 0.1, 0.06), bump(times, 0.2, 0.08), -bump(times, 0.4, 0.25)])
    sources = np.array([mixing[-1], mixing[0], spread])
    session.add(5 * (sources.T @ waves)[None], np.zeros(len(events), int))
    if design.shared_responses:
        codes, words = pd.factorize(events["word"], sort=True)
        shared = generator(design.seed, "shared responses")
        white = shared.standard_normal((len(words) * len(channels), len(times)), np.float32)
        own = smoothed(white, 0.1 * design.rate).reshape(len(words), len(channels), -1)
        session.add(design.shared_responses * mixing @ own, codes)
    similarity = experiment.similarity("glove")[order]
    # Every prime helps, and a similar one helps more.
    priming = 1 + np.nan_to_num((similarity - np.nanmean(similarity)) / np.nanstd(similarity))
    effect = design.effect * np.outer(spread, bump(times, design.latency, design.width))
    which = np.column_stack([0 * order, 1 + np.arange(len(order))]).ravel()
    session.add(np.multiply.outer(np.append(0, priming), effect), which)
    return session


def _events(rng: np.random.Generator, trials: pd.DataFrame, guesses: bool) -> pd.DataFrame:
    count, critical = len(trials), trials["wordness"].to_numpy()
    onset = 2 + _TRIAL_SECONDS * np.arange(count)
    skill = 0.5 if guesses else np.where(critical, 0.96, 0.91) + rng.normal(0, 0.01)
    speed = np.where(critical, 0.3, 0.27) * rng.lognormal(0, 0.2)
    primes = {"onset": onset, "word": trials["prime"].to_numpy(), "role": "prime", "prime": ""}
    targets = {
        "onset": onset + _PRIME_TO_TARGET,
        "word": trials["target"].to_numpy(),
        "role": "target",
        "prime": trials["prime"].to_numpy(),
        "accuracy": (rng.random(count) < skill).astype(float),
        "rt": (speed * rng.lognormal(0, 0.25, count)).round(3),
    }
    both = [pd.DataFrame(rows).assign(wordness=critical) for rows in (primes, targets)]
    return pd.concat(both).sort_values("onset", ignore_index=True)
