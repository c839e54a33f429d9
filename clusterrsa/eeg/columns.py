"""Users' trial columns, under the names and with the types that surveys and trials promise."""

import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from clusterrsa.eeg.durations import with_durations
from clusterrsa.errors import InputError, suggestion
from clusterrsa.text import fold, match, tidy

Columns = dict[str, np.ndarray]

TEXT = ("word", "prime", "role", "text", "token", "run", "code", "file")
_NUMBERS = ("onset", "audio_onset", "n_trials")
_KNOWN = {
    *TEXT,
    *_NUMBERS,
    "duration",
    "skip",
    "sentence",
    "position",
    "accuracy",
    "rt",
    "condition",
}
_TAKEN = {
    *("subject", "trial", "event", "channel", "time", "axis", "channel_position", "eeg"),
    *("baseline", "skipped", "dropped", "dropped_event", "dropped_reason", "zarr.json"),
    *("channel_type", "channel_unit", "place", "part", "marked", "marked_event", "marked_reason"),
}
# Words in speech or on a screen come far closer together than this.
_LONGEST_USUAL_GAP = 60.0


def standardise(given: Mapping[Any, Any], aliases: Mapping[str, str], origin: str) -> Columns:
    """Give columns their standard names, and make each one either text or numbers."""
    names, values = [str(name) for name in given], [np.asarray(given[name]) for name in given]
    found: Columns = {}
    for (ours, theirs), at in zip(aliases.items(), match(aliases.values(), names), strict=True):
        if at < 0:
            raise InputError(
                f"{origin} has no column {theirs!r}, which eeg.columns gives for {ours!r}. "
                + suggestion(theirs, names)
            )
        found[_free_name(ours, found)] = values[at]
    for name, column in zip(names, values, strict=True):
        if fold(aliases.get(fold(name), "")) != fold(name):
            found[_free_name(name, found)] = column
    if "word" not in found:
        raise InputError(
            f"{origin} has no column 'word'. Name yours with columns = {{ word = \"...\" }}. "
            + suggestion("word", names)
        )
    typed = {name: _typed(name, column, origin) for name, column in found.items()}
    for name in typed.keys() & {"word", "prime"}:
        typed[name] = np.where(typed[name] == "n/a", "", typed[name])
    typed.setdefault("run", filled(len(typed["word"])))
    return with_durations(typed)


def from_frame(table: pd.DataFrame) -> Columns:
    return {str(name): column.to_numpy() for name, column in table.items()}


def with_tokens(columns: Columns) -> Columns:
    """Add each word's identity in the story, where its sentence and position tell it."""
    if "token" in columns or not {"sentence", "position"} <= columns.keys():
        return columns
    sentence, position = as_text(columns["sentence"]), as_text(columns["position"])
    token = np.where((sentence != "") & (position != ""), sentence + ":" + position, "")
    return {**columns, "token": token}


def time_order(columns: Columns, origin: str) -> np.ndarray:
    """Rows by run and onset. Without onsets, the rows are taken to be in order already."""
    onsets = columns["onset"]
    if np.isnan(onsets).all():
        return np.arange(len(onsets))
    # A row with no onset stays behind the row above it.
    above = np.maximum.accumulate(np.where(np.isnan(onsets), 0, np.arange(len(onsets))))
    order = np.lexsort((onsets[above], pd.factorize(columns["run"])[0]))
    if not like_seconds(onsets[order]):
        raise InputError(
            f"{origin}: the onsets run to {np.nanmax(onsets):g} with minutes between words, so "
            "they look like milliseconds or samples. Give them in seconds."
        )
    return order


def like_seconds(onsets: np.ndarray) -> bool:
    gaps = np.diff(onsets)
    gaps = gaps[gaps > 0]
    return len(gaps) < 3 or bool(np.median(gaps) < _LONGEST_USUAL_GAP)


def take(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def stack(tables: list[Columns]) -> Columns:
    """Join tables end to end. A column that only some have is empty in the others."""
    if len(tables) == 1:
        return tables[0]
    joined = pd.concat([pd.DataFrame(table) for table in tables], ignore_index=True)
    return {name: _typed(name, column, "") for name, column in from_frame(joined).items()}


def filled(count: int, text: str = "") -> np.ndarray:
    # np.full would make a new string for every cell.
    column = np.empty(count, object)
    column.fill(text)
    return column


def as_text(values: Iterable[Any], spell: Callable[[str], str] = tidy) -> np.ndarray:
    """Values as people would write them: 3.0 is "3", and a missing value is ""."""
    is_text = isinstance(values, np.ndarray) and values.dtype.kind in "OU"
    items = values.tolist() if is_text else [*values]  # type: ignore[attr-defined]
    if set(map(type, items)) != {str}:
        items = [item if isinstance(item, str) else _written(item) for item in items]
    spelled = {item: spell(item) for item in set(items)}
    return np.fromiter(map(spelled.__getitem__, items), object, len(items))


def _written(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if _is_missing(value):
        return ""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if whole else value)


def _is_missing(value: Any) -> bool:
    return pd.isna(value) is True or (isinstance(value, str) and not value)


def _free_name(name: str, used: Iterable[str]) -> str:
    """A name that is ours if we know it, and that can be a folder on any file system."""
    name = re.sub(r'^[._]+|[\x00-\x1f/\\:*?"<>|]', "_", tidy(name))[:60] or "unnamed"
    name = fold(name) if fold(name) in _KNOWN or fold(name) in _TAKEN else name
    taken = _TAKEN | {fold(other) for other in used}
    while fold(name) in taken:
        name = f"user_{name}"
    return name


def _typed(name: str, column: np.ndarray, origin: str) -> np.ndarray:
    if name in TEXT:
        return as_text(column, fold if name == "role" else tidy)
    if column.dtype.kind in "biuf":
        return column
    if column.dtype.kind == "m":
        return column / np.timedelta64(1, "s")
    if name not in _NUMBERS:
        present = (value for value in column if not _is_missing(value))
        numeric = (isinstance(value, Real | np.bool_) for value in present)
        # The first value is taken by itself, since a column with none is text.
        if not (next(numeric, False) and all(numeric)):
            return as_text(column)
    try:
        return np.array([np.nan if _is_missing(value) else float(value) for value in column])
    except (TypeError, ValueError) as error:
        raise InputError(f"{origin}: the column {name!r} must hold numbers ({error}).") from None
