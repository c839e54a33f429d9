"""The words of one file: from its metadata, its annotations, its triggers or a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrsa.eeg import columns as cols
from clusterrsa.eeg.columns import Columns
from clusterrsa.eeg.discovery import Run
from clusterrsa.eeg.lists import PLACING, Table, read_rows
from clusterrsa.eeg.markers import as_words, code_keys, has_code, read_markers
from clusterrsa.eeg.onsets import check_onsets, epochs_of_rows, tells_the_time
from clusterrsa.eeg.settings import EventSettings
from clusterrsa.eeg.source import Continuous, Epoched, Source
from clusterrsa.errors import InputError, listing
from clusterrsa.text import fold, match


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
            events, epochs = self._of_epochs(self.source)
        else:
            assert isinstance(self.source, Continuous)
            events = self._of_continuous(self.source)
            epochs = np.full(len(events["word"]), -1)
        if label := self.run.label:
            own = events["run"]
            events["run"] = np.where((own == "") | (own == label), label, f"{label}/" + own)
        return events, epochs

    def _of_continuous(self, source: Continuous) -> Columns:
        if self.run.table and not self.settings.triggers:
            table = self._rows(self.run.table, ["onset"])
            check_onsets(table, source, self._origin)
            given = cols.from_frame(table)
            # BIDS has the last two, of which `value` may be a mere count of the kinds of event.
            names = ["code", "trial_type", "value"] if self.run.codes else ["trial_type"]
            codes = [cols.as_text(table.iloc[:, at]) for at in match(names, table) if at >= 0]
        else:
            given = self._markers(source)
            codes = [given.pop("code")]
        events = self._with_words(given, codes)
        if not self.run.table or self.run.in_bids:
            events = cols.take(events, events["word"] != "")
        return events | {"onset": events["onset"] + self.settings.delay}

    def _markers(self, source: Continuous) -> Columns:
        wanted = self.settings.triggers
        has_words = not (wanted or self.run.codes) and any(map(str.isalpha, source.codes))
        markers = read_markers(source, pulses=not has_words)
        if wanted:
            chosen = has_code(markers["code"], wanted)
            if not chosen.any():
                raise InputError(
                    f"events.triggers: none occurs in {source.name}, {_whose(markers['code'])}."
                )
            markers = cols.take(markers, chosen)
        if not self.run.table:
            return markers
        table = self._rows(self.run.table)
        if len(table) != len(markers["code"]):
            raise self._miscount(len(table), f"{len(markers['code'])} triggers in events.triggers")
        return _beside_onsets(table) | {"onset": markers["onset"], "code": markers["code"]}

    def _of_epochs(self, source: Epoched) -> tuple[Columns, np.ndarray]:
        if self.settings.delay:
            raise InputError(f"events.delay: {source.name} is already cut into epochs; remove it.")
        epochs = np.arange(len(source.codes))
        if self.settings.triggers:
            epochs = epochs[has_code(source.codes, self.settings.triggers)]
        given = cols.take(dict(source.columns), epochs)
        if self.run.table:
            table = self._rows(self.run.table)
            if (found := epochs_of_rows(table, source, epochs)) is None:
                raise self._miscount(len(table), f"{len(epochs)} epochs")
            own = cols.from_frame(pd.DataFrame(given, epochs).reindex(found))
            given, epochs = _overlaid(own, cols.from_frame(table)), found
        onsets = np.append(source.onsets, np.nan)[epochs]
        events = self._with_words(given, [np.append(source.codes, "")[epochs]])
        if "onset" in events and not tells_the_time(events, onsets):
            events["user_onset"] = events.pop("onset")
        return {"onset": onsets} | events, epochs

    def _with_words(self, given: Columns, codes: list[np.ndarray]) -> Columns:
        """Standard columns. `codes` are the columns that may hold the events' codes, best first."""
        if self.run.codes:
            given = _overlaid(given, self._looked_up(self.run.codes, codes))
        elif codes and "word" not in self.aliases and match(["word"], given) == [-1]:
            given = {"word": self._codes_as_words(codes[0], given), **given}
        elif self.settings.prefix:
            raise InputError(f"events.prefix: {self._origin} has a word column; remove prefix.")
        applied = PLACING if self.run.table or self.run.codes else ()
        aliases = {ours: theirs for ours, theirs in self.aliases.items() if ours not in applied}
        origin = str(self.run.codes.path) if self.run.codes else self._origin
        return cols.standardise(given, aliases, origin)

    def _codes_as_words(self, codes: np.ndarray, given: Columns) -> np.ndarray:
        words = as_words(codes, self.settings.prefix)
        if not any(words):
            others = [name for name in given if name not in ("onset", "duration")]
            raise InputError(
                f"no words were found in {self._origin}, "
                + (f"whose columns are {listing(others)} and " if others else "")
                + f'{_whose(codes)}. Name their column with columns = {{ word = "..." }} under '
                "[eeg], or give table, codes or prefix under [events]."
            )
        return words

    def _looked_up(self, listed: Table, candidates: list[np.ndarray]) -> Columns:
        table = self._rows(listed, ["code"]).query("code != ''").drop_duplicates()
        keys = pd.Index(code_keys(table["code"]))
        if keys.has_duplicates:
            line = table.index[keys.duplicated()][0]
            raise InputError(
                f"{listed.path}, line {line}: the code {table['code'][line]!r} has an earlier row "
                "that differs. Give each code one row."
            )
        for codes in candidates:
            if has_code(codes, keys).any():
                rows = table.set_index(keys).reindex(code_keys(codes))
                return _beside_onsets(rows) | {"code": codes}
        raise InputError(
            f"{listed.path}: none of its codes occurs in {self._origin}, "
            + (f"{_whose(candidates[0])}." if candidates else "which needs a column named code.")
        )

    def _rows(self, table: Table, required: Sequence[str] = ()) -> pd.DataFrame:
        needs_run = self.several_runs and table is self.run.table
        rows = read_rows(table, self.subject, self.run.label, self.aliases, required, needs_run)
        if rows.empty:
            run = f", run {self.run.label!r}" if self.run.label else ""
            raise InputError(f"{table.path} has no rows for subject {self.subject!r}{run}.")
        return rows

    def _miscount(self, rows: int, found: str) -> InputError:
        return InputError(
            f"{self._origin} has {rows} rows, but {self.source.name} has {found}. Give one row "
            "for each, in order."
        )

    @property
    def _origin(self) -> str:
        return str(self.run.table.path) if self.run.table else self.source.name


def _whose(codes: np.ndarray) -> str:
    return f"whose event codes are {listing(dict.fromkeys(codes), 8) or 'none'}"


def _overlaid(below: Columns, above: Columns) -> Columns:
    hidden = set(map(fold, above))
    return {name: column for name, column in below.items() if fold(name) not in hidden} | above


def _beside_onsets(table: pd.DataFrame) -> Columns:
    """A table's columns, for events that have their onsets from the recording."""
    return cols.from_frame(table.rename(columns={"onset": "user_onset"}))
