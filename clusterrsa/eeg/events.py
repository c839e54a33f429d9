"""The words of one file: from its metadata, its annotations, its triggers or a table."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrsa.eeg import columns as cols
from clusterrsa.eeg.columns import Columns
from clusterrsa.eeg.discovery import Run
from clusterrsa.eeg.lists import read_rows
from clusterrsa.eeg.markers import code_keys, gaps_and_bad_spans, has_code, read_markers
from clusterrsa.eeg.settings import EventSettings
from clusterrsa.eeg.source import Continuous, Epoched, Source
from clusterrsa.errors import InputError, listing
from clusterrsa.text import match

_NO_WORD = re.compile(r"[SR] *\d+|(Stimulus|Response|SyncStatus|Event|Optic)/.*")


@dataclass(frozen=True)
class EventReader:
    """Finds the events of one run. Each has `word`, `onset` and `run`."""

    source: Source
    aliases: Mapping[str, str]
    settings: EventSettings
    run: Run
    subject: str = ""
    several_runs: bool = False

    def read(self) -> tuple[Columns, np.ndarray]:
        """The events in the order given, and the epoch that each one is, or -1."""
        if isinstance(self.source, Epoched):
            return self._of_epochs(self.source)
        assert isinstance(self.source, Continuous)
        events = self._of_continuous(self.source)
        return events, np.full(len(events["word"]), -1)

    def _of_continuous(self, source: Continuous) -> Columns:
        if self.run.table and not self.settings.triggers:
            table = self._table(required=["onset"])
            _check_onsets(table, source, self._origin)
            given = _arrays(table)
            codes = _codes_in(given, ["trial_type"] if not self.run.codes else _CODE_COLUMNS)
        else:
            given = read_markers(source)
            if self.settings.triggers:
                given = cols.take(given, has_code(given["code"], self.settings.triggers))
            codes = given.pop("code")
            if self.run.table:
                table = self._table()
                self._check_count(len(table), len(codes), "triggers in events.triggers")
                given = {"onset": given["onset"]} | _without_onset(_arrays(table))
        events, is_word = self._with_words(given, codes)
        if not self.run.table or self.run.in_bids:
            events = cols.take(events, is_word)
        if "run" in events:
            events["user_run"] = events["run"]
        run = cols.filled(len(events["word"]), self.run.label)
        return events | {"onset": events["onset"] + self.settings.delay, "run": run}

    def _of_epochs(self, source: Epoched) -> tuple[Columns, np.ndarray]:
        if self.settings.delay:
            raise InputError(f"events.delay: {source.name} is already cut into epochs; remove it.")
        epochs = np.arange(len(source.codes))
        if self.settings.triggers:
            epochs = epochs[has_code(source.codes, self.settings.triggers)]
        given, codes, onsets = dict(source.columns), source.codes, source.onsets
        if self.run.table:
            table = self._table()
            epochs = self._epochs_of_rows(table, source, epochs)
            own = _arrays(pd.DataFrame(given, range(len(codes))).reindex(epochs))
            shadowed = {name.lower() for name in table}
            given = {k: v for k, v in own.items() if k.lower() not in shadowed} | _arrays(table)
        elif self.settings.triggers:
            given = cols.take(given, epochs)
        codes, onsets = np.append(codes, "")[epochs], np.append(onsets, np.nan)[epochs]
        events, _ = self._with_words(given, codes)
        events["run"] = _joined(self.run.label, events.get("run", cols.filled(len(epochs))))
        if "onset" not in events or not _tells_the_time(events, onsets):
            events |= {"user_onset": events["onset"]} if "onset" in events else {}
            events["onset"] = onsets
        return events, epochs

    def _epochs_of_rows(
        self, table: pd.DataFrame, source: Epoched, epochs: np.ndarray
    ) -> np.ndarray:
        """Rows go with epochs in order. Where some epochs were dropped, their rows get -1."""
        found = np.full(len(table), -1)
        onsets = source.onsets[epochs]
        if "onset" in table and len(epochs) <= len(table):
            rows = _rows_at(table["onset"].to_numpy(float), onsets, 1.01 / source.rate)
            counted = source.numbers is not None and source.original_count == len(table)
            if rows is not None and (len(epochs) == len(table) or not counted):
                found[rows] = epochs
                return found
        if len(epochs) < len(table) == source.original_count and source.numbers is not None:
            found[source.numbers[epochs]] = epochs
            return found
        self._check_count(len(table), len(epochs), "epochs")
        return epochs

    def _with_words(self, given: Columns, codes: np.ndarray | None) -> tuple[Columns, np.ndarray]:
        """Standard columns, and which rows are meant as words at all."""
        if self.run.codes:
            given = self._looked_up(given, codes)
        elif codes is not None and "word" not in self.aliases and match(["word"], given) == [-1]:
            given = {"word": self._as_words(codes, given), **given}
        elif self.settings.prefix:
            raise InputError(f"events.prefix: {self._origin} has a word column; remove prefix.")
        events = cols.standardise(given, self.aliases, self._origin)
        cols.require_words(events, self._origin)
        for name in events.keys() & {"word", "prime"}:
            events[name] = np.where(events[name] == "n/a", "", events[name])
        return events, events["word"] != ""

    def _as_words(self, codes: np.ndarray, given: Columns) -> np.ndarray:
        prefix = self.settings.prefix
        is_word = ~np.logical_or(*gaps_and_bad_spans(codes))
        is_word &= np.array(
            [c.startswith(prefix) and not _NO_WORD.fullmatch(c) for c in codes], bool
        )
        words = np.where(is_word, cols.as_text(code.removeprefix(prefix) for code in codes), "")
        numbers = sum(word.lstrip("-").isdigit() for word in words)
        if 2 * numbers >= is_word.sum() and not (prefix and is_word.any()):
            others = [name for name in given if name != "onset"]
            raise InputError(
                f"{self._origin} has no words: "
                + (f"its columns are {listing(others)}, and " if others else "")
                + f"its event codes are {listing(dict.fromkeys(codes), 8) or 'none'}. Name the "
                'column of words with columns = { word = "..." } under [eeg], or give table, '
                "codes or prefix under [events]."
            )
        return words

    def _looked_up(self, given: Columns, codes: np.ndarray | None) -> Columns:
        assert self.run.codes
        path = self.run.codes.path
        if codes is None:
            raise InputError(f"events.codes: {self._origin} has no column 'code'. Add one.")
        table = read_rows(self.run.codes, self.subject, self.run.label, self.aliases, ["code"])
        table = table[table["code"] != ""].drop_duplicates()
        keys = pd.Index(code_keys(table["code"]))
        if keys.has_duplicates:
            line = table.index[keys.duplicated()][0]
            raise InputError(
                f"{path}, line {line}: the code {table['code'][line]!r} has an earlier row that "
                "differs. Give each code one row."
            )
        if not has_code(codes, keys).any():
            raise InputError(
                f"{path}: none of its codes occurs in {self._origin}, whose codes are "
                f"{listing(dict.fromkeys(codes), 8) or 'none'}. Use those."
            )
        found = _without_onset(_arrays(table.set_index(keys).reindex(code_keys(codes))))
        return given | found | {"code": codes}

    def _table(self, required: list[str] | None = None) -> pd.DataFrame:
        assert self.run.table
        table = read_rows(
            self.run.table,
            self.subject,
            self.run.label,
            self.aliases,
            required or [],
            needs_run=self.several_runs,
        )
        if table.empty:
            run = f", run {self.run.label!r}" if self.run.label else ""
            raise InputError(f"{self._origin} has no rows for subject {self.subject!r}{run}.")
        return table

    def _check_count(self, rows: int, count: int, things: str) -> None:
        if rows != count:
            raise InputError(
                f"{self._origin} has {rows} rows, but {self.source.name} has {count} {things}. "
                "Give one row for each, in order."
            )

    @property
    def _origin(self) -> str:
        return str(self.run.table.path) if self.run.table else self.source.name


_CODE_COLUMNS = ["code", "value", "trial_type"]


def _arrays(table: pd.DataFrame) -> Columns:
    return {str(name): column.to_numpy() for name, column in table.items()}


def _without_onset(given: Columns) -> Columns:
    return {("user_onset" if name == "onset" else name): v for name, v in given.items()}


def _codes_in(given: Columns, names: list[str]) -> np.ndarray | None:
    found = [at for at in match(names, given) if at >= 0]
    return cols.as_text(list(given.values())[found[0]]) if found else None


def _joined(label: str, runs: np.ndarray) -> np.ndarray:
    return np.where((runs == "") | (runs == label), label, f"{label}/" + runs) if label else runs


def _tells_the_time(events: Columns, recorded: np.ndarray) -> bool:
    """Whether the user's onsets run with the file's, and not within each sentence, say."""
    known = ~np.isnan(recorded)
    if not known.any():
        return True
    order = np.flatnonzero(known)[np.argsort(recorded[known], kind="stable")]
    onsets, runs = events["onset"][order], events["run"][order]
    rising = (np.diff(onsets) >= 0) | (runs[1:] != runs[:-1])
    return bool(rising.all() and np.ptp(onsets) > 0) and cols.like_seconds(onsets)


def _rows_at(listed: np.ndarray, onsets: np.ndarray, tolerance: float) -> np.ndarray | None:
    """A different row for each onset, or None if some onset has none."""
    order, rows, at = np.argsort(listed, kind="stable"), np.empty(len(onsets), int), -1
    earliest = np.searchsorted(listed[order], onsets - tolerance)
    for epoch in np.argsort(onsets, kind="stable"):
        at = max(at + 1, earliest[epoch])
        if at >= len(order) or not abs(listed[order[at]] - onsets[epoch]) <= tolerance:
            return None
        rows[epoch] = order[at]
    return rows


def _check_onsets(table: pd.DataFrame, source: Continuous, origin: str) -> None:
    onsets, seconds = table["onset"], source.length / source.rate
    if onsets.isna().any():
        raise InputError(f"{origin}, line {onsets.isna().idxmax()}: the onset is missing; add it.")
    outside = onsets[(onsets < 0) | (onsets >= seconds)]
    if outside.empty:
        return
    units = {"milliseconds": 1000, "samples": source.rate}
    likely = [unit for unit, scale in units.items() if 5 < onsets.max() / seconds <= scale]
    raise InputError(
        f"{origin}, line {outside.index[0]}: the onset {outside.iloc[0]:g} lies outside "
        f"{source.name}, which lasts {seconds:g} s ({len(outside)} of {len(onsets)} onsets do). "
        + (
            f"They look like {' or '.join(likely)}; give them in seconds."
            if likely
            else "Check that the table belongs to this recording, and that it is not truncated."
        )
    )
