"""The study's vocabulary: how each word is spelled, what is known of it, and which are used."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field, field_validator, model_validator

from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.frequency import check_language
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.schema import columns as table_of
from clusterrsa.settings import InputPath, Settings
from clusterrsa.stage import Stage, each
from clusterrsa.tables import read_table
from clusterrsa.text import common_spellings, fold, match, tidy

_TOKEN_COLUMNS = ("token", "word", "text", "sentence", "position")
_OF_EVENTS = {*_TOKEN_COLUMNS, "onset", "onset_error", "run", "skipped", "event", "n_trials"}
_OF_EVENTS |= {"subject", "prime", "role"}


class WordSettings(Settings):
    """The [words] table of a study file."""

    top: int | None = Field(
        default=None,
        ge=1,
        description="Study only this many of the commonest words, before rejection.",
    )
    table: InputPath | None = Field(
        default=None,
        description="A table with `word` and any properties, such as class or frequency.",
    )
    listed_only: bool = Field(
        default=False, description="Study only the words that the table lists."
    )
    missing: Literal["error", "drop"] = Field(
        default="error",
        description="What an analysis does with a word that one of its models lacks.",
    )
    case: Literal["merge", "keep"] = Field(
        default="merge",
        description="With `merge`, words that differ only in letter case are one word, under "
        "its commonest spelling.",
    )
    language: str | None = Field(
        default=None,
        description="The words' language, such as `de`, for their corpus frequencies. A "
        "`frequency` column wins. Default: English, if most of the words are usual English ones.",
    )

    @field_validator("language")
    @classmethod
    def _listed_language(cls, language: str | None) -> str | None:
        return None if language is None else check_language(language)

    @model_validator(mode="after")
    def _listing_needs_a_table(self) -> Self:
        if self.listed_only and not self.table:
            raise ValueError("listed_only needs a table")
        return self


@dataclass(frozen=True)
class Vocabulary:
    """The label of each written word, the lexicon, and the chosen words, commonest first."""

    spelling: dict[str, str]
    lexicon: Lexicon
    chosen: tuple[str, ...]


def gather_vocabulary(
    subjects: Iterable[xr.Dataset],
    settings: WordSettings,
    extra: Iterable[str] = (),
    table: pd.DataFrame | None = None,
    settled: Collection[str] = (),
) -> Vocabulary:
    """Count the words of the subjects' surveys or trials. `table` replaces the settings' own.

    A model of occurrences goes through `subjects` again, so give no generator. The `settled`
    labels are in stored trials that cannot be made again, and so stay as they are.
    """
    tally = _Tally()
    for dataset in subjects:
        tally.add(dataset)
    if not tally.counts:
        raise InputError("no event has a word. Check the word column, and [events].")
    written = dict.fromkeys([*map(tidy, extra), *tally.primes], 0) | tally.counts
    spelling = {word: word for word in written}
    if settings.case == "merge":
        spelling = _merged_spelling(written, tally.spellings, settled)
    counts: Counter[str] = Counter()
    for word, count in written.items():
        counts[spelling[word]] += count
    labels = sorted(counts, key=lambda word: (-counts[word], fold(word), word))
    properties = {"count": [counts[word] / tally.subjects for word in labels]}
    words = pd.DataFrame(properties | tally.properties(spelling, labels), pd.Index(labels, object))
    chosen = [word for word in labels if counts[word]]
    if settings.table:
        table = read_table(settings.table, required=["word"])
    if table is not None:
        listed = _listed_properties(table, labels, settings.table or "the word table")
        replaced = [name for name in words if match([name], listed)[0] >= 0]
        words = words.drop(columns=replaced).join(listed)
        chosen = [word for word in chosen if word in listed.index or not settings.listed_only]
    lexicon = Lexicon(
        words.rename_axis("word"),
        tally.token_table(spelling),
        settings.language,
        partial(_event_tables, subjects, spelling),
    )
    return Vocabulary(spelling, lexicon, tuple(chosen[: settings.top]))


def _merged_spelling(
    counts: Mapping[str, int], others: Iterable[str], settled: Collection[str]
) -> dict[str, str]:
    """The label of each counted spelling, and of those `others` that are of the same words."""
    labels = {fold(label): label for label in common_spellings(counts).values()}
    labels |= {fold(label): label for label in settled}
    if unlike := sorted(label for label in settled if labels[fold(label)] != label):
        raise InputError(
            f"the stored trials do not agree on the capitals of {listing(unlike)}. Put the "
            "recordings back, so that the trials can be made again."
        )
    return {word: labels[fold(word)] for word in [*counts, *sorted(others)] if fold(word) in labels}


def _event_tables(
    subjects: Iterable[xr.Dataset], spelling: Mapping[str, str]
) -> Iterator[pd.DataFrame]:
    for events in subjects:
        yield table_of(relabelled(events, spelling), str(events["word"].dims[0]))


def trials_by_word(dataset: xr.Dataset, rows: np.ndarray | slice = slice(None)) -> Counter[str]:
    """Each word's trials among the rows. An average stands for its `n_trials`."""
    words = dataset.variables["word"].values[rows].tolist()
    if "n_trials" not in dataset.variables:
        return Counter(words)
    counts: dict[str, int] = {}
    for word, size in zip(words, dataset.variables["n_trials"].values[rows].tolist(), strict=True):
        counts[word] = counts.get(word, 0) + size
    return Counter(counts)


def relabelled(dataset: xr.Dataset, spelling: Mapping[str, str]) -> xr.Dataset:
    """The dataset with its words and primes under the study's labels."""
    changed = {written: label for written, label in spelling.items() if written != label}
    if not changed:
        return dataset
    labelled = {
        name: column.copy(data=np.array([changed.get(w, w) for w in column.values], object))
        for name, column in dataset.variables.items()
        if name in ("word", "prime")
    }
    return dataset.assign_coords(labelled)


def labelled_stage(surveys: Stage, spelling: Mapping[str, str]) -> Stage:
    """The surveys with their words and primes under the study's labels."""
    changed = {written: label for written, label in spelling.items() if written != label}
    if not changed:
        return surveys
    return Stage(
        "labelled events",
        relabelled,
        {"dataset": surveys},
        {"spelling": changed},
        each(surveys.subjects or ()),
        memory=5e7,
    )


class _Tally:
    def __init__(self) -> None:
        self.subjects = 0
        self.counts: Counter[str] = Counter()
        self.primes: set[str] = set()
        self.spellings: set[str] = set()  # Of events that are no trials too.
        self._values: dict[str, set[tuple[str, Any]]] = defaultdict(set)
        self._names: dict[str, str] = {}  # Subjects may differ in the case of a column's name.
        self._varying = set(_OF_EVENTS)
        self._tokens: dict[str, dict[str, Any]] = {}

    def add(self, dataset: xr.Dataset) -> None:
        along = dataset.variables["word"].dims
        columns = {str(name): v.values for name, v in dataset.variables.items() if v.dims == along}
        used = columns["skipped"] == "" if "skipped" in columns else slice(None)
        words = columns["word"][used].tolist()
        self.subjects += 1
        self.counts.update(trials_by_word(dataset, used))
        self.spellings.update(columns["word"], columns.get("prime", ()))
        if "prime" in columns:
            self.primes |= set(columns["prime"][used]) - {""}
        for written, values in columns.items():
            name = self._names.setdefault(fold(written), written)
            if name in self._varying:
                continue
            known = self._values[name]
            pairs = set(zip(words, values[used].tolist(), strict=True))
            known |= {(word, value) for word, value in pairs if value == value and value != ""}
            if len(dict(known)) < len(known):
                self._varying.add(name)
        if "token" in columns:
            self._add_tokens({name: columns[name] for name in _TOKEN_COLUMNS if name in columns})

    def _add_tokens(self, columns: dict[str, np.ndarray]) -> None:
        pairs = zip(columns["token"].tolist(), columns["word"].tolist(), strict=True)
        for row, (token, word) in enumerate(pairs):
            if known := self._tokens.get(token):
                if word != known["word"] and word and fold(known["word"]) not in ("", fold(word)):
                    known["other_word"] = word
            elif token != "" and token == token:
                self._tokens[token] = {name: values[row] for name, values in columns.items()}

    def properties(self, spelling: Mapping[str, str], labels: list[str]) -> dict[str, Any]:
        """The trial columns that have one value for each word."""
        properties = {}
        for name, written in self._values.items():
            pairs = {(spelling[word], value) for word, value in written}
            if pairs and name not in self._varying and len(by_word := dict(pairs)) == len(pairs):
                properties[name] = [by_word.get(label, np.nan) for label in labels]
        return properties

    def token_table(self, spelling: Mapping[str, str]) -> pd.DataFrame:
        if not self._tokens:
            return pd.DataFrame(columns=["token", "word"])
        tokens = pd.DataFrame(list(self._tokens.values()))
        return tokens.assign(word=[spelling.get(word, word) for word in tokens["word"]])


def _listed_properties(table: pd.DataFrame, labels: list[str], origin: Path | str) -> pd.DataFrame:
    """The table's rows for the study's words, indexed by their labels."""
    table = table.assign(word=table["word"].map(tidy)).drop_duplicates()
    table = table[table["word"] != ""]
    if len(repeated := table["word"][table["word"].duplicated()].unique()):
        raise InputError(
            f"{origin} lists {listing(repeated)} more than once, with different properties. "
            "Keep one row for each word."
        )
    rows = np.array(match(labels, table["word"]))
    if (rows < 0).all():
        raise InputError(
            f"{origin} lists none of the study's words, which begin {listing(labels[:5])}. "
            "Spell its word column as the events do."
        )
    found = table.iloc[rows[rows >= 0]].drop(columns="word")
    return found.set_axis(pd.Index(labels, object)[rows >= 0])
