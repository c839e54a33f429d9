"""What an analysis may know when it plans its stages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.labelled.channels import SOURCES, known_positions
from clusterrsa.labelled.frequency import corpus_frequency
from clusterrsa.labelled.montages import links_among
from clusterrsa.labelled.trials import View
from clusterrsa.stage import Stage

# Stands in `skipped` for a kept trial that `subset` or `by` leaves to another analysis.
NOT_SELECTED = "not selected"

Summary = TypeVar("Summary")


@dataclass(frozen=True)
class Model:
    """One labelled model: an entry of the study file, or one of its layers.

    Attributes
    ----------
    words
        The words that it covers.
    tokens
        The occurrences that it covers, or None if all occurrences of a word are alike.
    features
        The length of its vectors: 1 for a number, and 0 for a model of word pairs alone.
    memory
        The bytes of its stage's dataset.
    ready
        False for a costly model, which has only been previewed when analyses are planned.
    keys
        The trial columns that tell which occurrence a trial is. See `lexicon.token_keys`.
    sound
        For a model of the audio, which also runs on between words, the name of its output.
    facts
        What results tell of it. See `model_facts.FACTS`.
    """

    label: str
    stage: Stage
    words: frozenset[str]
    tokens: frozenset[str] | None
    features: int
    memory: float
    ready: bool = True
    keys: tuple[str, ...] = ("token",)
    sound: str | None = None
    facts: Mapping[str, object] = field(default_factory=dict, compare=False)


def names_model(names: Sequence[str], label: str) -> bool:
    """Whether one of the names is this label, or the entry of which it is a part."""
    return any(label == name or label.startswith(f"{name}:") for name in names)


@dataclass(frozen=True)
class Materials:
    """The study's trials and models. Before ingest, every trial counts as kept.

    Attributes
    ----------
    trials
        The stage that gives each kept subject's trials.
    tables
        The stage that gives those trials' coordinates alone. It needs no ingest in `check`.
    surveys
        The stage that gives every subject's events, excluded subjects too.
    trial_table, event_table
        Load one subject's kept trials, or all their events.
    counts
        Kept trials by subject (rows) and word (columns).
    words
        The properties of every word, commonest first, as in `Lexicon`.
    chosen
        The words that the study's `[words]` table picks, commonest first.
    excluded
        Why each subject who is left out was excluded.
    averaged
        Whether the files hold averages, not trials.
    baselined
        Whether the files had a baseline removed, which cannot be restored.
    averages
        The stage that gives the chosen words' averages as a trials block, where a run stores them.
    continuous
        The stage that gives each subject's continuous signal, where their files hold one.
    baseline
        The samples whose mean `[preprocess]` removed from each trial.
    language
        The code of the words' language, if the study gives it.
    subject_table
        Loads the subjects' columns, indexed by subject, if the study has a table of them.
    notes
        Sentences for the result, on subjects whom the choice of trials left out.
    lacking
        The channels that a subject lacks, for the subjects who lack any. `channels` are those that
        anyone has.
    links
        The neighbours among `channels`, if the user gave them. See `labelled.montages`.
    aligned
        False if a channel is another place in each subject, as in sources that were not morphed.
    """

    trials: Stage
    tables: Stage
    surveys: Stage
    trial_table: Callable[[str], pd.DataFrame]
    event_table: Callable[[str], pd.DataFrame]
    counts: pd.DataFrame
    words: pd.DataFrame
    chosen: tuple[str, ...]
    channels: tuple[str, ...]
    channel_types: tuple[str, ...]
    channel_units: tuple[str, ...]
    positions: np.ndarray
    times: np.ndarray
    models: Mapping[str, Model]
    excluded: Mapping[str, str]
    drop_missing: bool
    averaged: bool
    baselined: bool
    seed: int
    averages: Stage | None = None
    continuous: Stage | None = None
    baseline: range | None = None
    language: str | None = None
    subject_table: Callable[[], pd.DataFrame] | None = None
    notes: tuple[str, ...] = ()
    lacking: Mapping[str, frozenset[str]] = field(default_factory=dict)
    links: np.ndarray | None = None
    aligned: bool = True
    _worked_out: dict[Any, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    def once(self, summarise: Callable[["Materials"], Summary]) -> Summary:
        """`summarise(self)`, kept for all analyses, since it reads every subject's tables."""
        if summarise not in self._worked_out:
            self._worked_out[summarise] = summarise(self)
        return self._worked_out[summarise]

    @property
    def envelope(self) -> Model | None:
        """The study's first model of the audio's envelope, if it has one."""
        return next((model for model in self.models.values() if model.sound == "envelope"), None)

    def corpus_frequency(self, words: Sequence[str]) -> pd.Series:
        """Log frequencies by word, NaN where unknown. `attrs["source"]` tells their source."""
        return corpus_frequency(self.words, self.language).loc[list(words)]

    @property
    def subjects(self) -> tuple[str, ...]:
        return tuple(self.counts.index)

    @property
    def rate(self) -> float:
        """Samples per second, or NaN if an epoch has a single sample."""
        return float((len(self.times) - 1) / (np.ptp(self.times) or np.nan))

    @property
    def trial_count(self) -> int:
        """The most rows that any subject's trials have."""
        return int((self.counts > 0 if self.averaged else self.counts).to_numpy().sum(1).max())

    def to_average(self, words: Sequence[str], view: View) -> Stage:
        """The smallest stage whose rows give these words' averages, to the last bit."""
        if self.averages and view.baseline is True and set(words) <= set(self.chosen):
            return self.averages
        return self.trials

    def positions_of(self, channels: Sequence[str]) -> np.ndarray:
        """The stored positions, else those of the channels' standard names, else NaN."""
        rows = pd.Index(self.channels).get_indexer(list(channels))
        if self._holds_sources:
            return self.positions[rows]  # The region A1 is not the electrode A1.
        return known_positions(channels, self.positions[rows])

    def links_of(self, channels: Sequence[str]) -> np.ndarray | None:
        """The given neighbours among some channels, in their order. None leaves it to positions."""
        if self.links is not None:
            return links_among(self.links, pd.Index(self.channels).isin(channels))
        return np.empty((2, 0), int) if self._holds_sources else None

    def recorded(self, channels: Sequence[str]) -> np.ndarray:
        """Which subject (row) has which of these channels (column)."""
        names = pd.Index(channels)
        return np.array([~names.isin(self.lacking.get(subject, ())) for subject in self.subjects])

    @property
    def _holds_sources(self) -> bool:
        return set(self.channel_types) <= set(SOURCES)

    def find_models(self, names: Sequence[str]) -> list[Model]:
        """Models by label. The name of an entry stands for all its layers."""
        found: dict[str, Model] = {}
        for name in names:
            layers = {k: m for k, m in self.models.items() if names_model([name], k)}
            if not layers:
                raise InputError(f"there is no model {name!r}. {suggestion(name, self.models)}")
            found |= layers
        return list(found.values())

    def covered(self, words: Sequence[str], models: Sequence[Model]) -> list[str]:
        """The words that all the models cover. Others are an error unless the study drops them."""
        lacking = {m.label: [word for word in words if word not in m.words] for m in models}
        problems = [
            f"model {label!r} has no vector or value for {len(lack)} of {len(words)} words: "
            f"{listing(lack, 50)}."
            for label, lack in lacking.items()
            if lack
        ]
        if problems and not self.drop_missing:
            remedy = 'Add them to the model, or set missing = "drop" under [words].'
            raise InputError("\n".join([*problems, remedy]))
        dropped = set().union(*lacking.values())
        return [word for word in words if word not in dropped]
