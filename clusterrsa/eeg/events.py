"""The events of one file, and their words: from its metadata, its markers or a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clusterrsa.eeg import columns as cols
from clusterrsa.eeg import labels
from clusterrsa.eeg.breaks import could_be_words, marks_by_text
from clusterrsa.eeg.columns import Columns
from clusterrsa.eeg.discovery import Run
from clusterrsa.eeg.lists import (
    CODE_COLUMNS,
    PLACING,
    Table,
    listed_durations,
    listed_text,
    read_rows,
)
from clusterrsa.eeg.markers import REMARK, Markers, masked, read_markers
from clusterrsa.eeg.marks import listed_marks
from clusterrsa.eeg.onsets import check_onsets, epochs_of_rows, tells_the_time
from clusterrsa.eeg.settings import EventSettings
from clusterrsa.eeg.source import Continuous, Epoched, Source
from clusterrsa.errors import InputError, listing
from clusterrsa.text import fold, match

NO_WORD = "no word"
UNLISTED = "code not in events.codes"
UNCHOSEN = "code not in events.triggers"


@dataclass(frozen=True)
class EventReader:
    """Finds every event of one run.

    Each has `word`, `onset`, `duration` and `run`. For a marker that stands for no stimulus,
    `skipped` says what it is instead.
    """

    source: Source
    aliases: Mapping[str, str]
    settings: EventSettings
    run: Run
    subject: str = ""
    several_runs: bool = False

    def read(self) -> tuple[Columns, np.ndarray]:
        """The events, with the stimuli in the order given, and each one's epoch or -1."""
        if isinstance(self.source, Epoched):
            events, epochs = self._of_epochs(self.source)
        else:
            assert isinstance(self.source, Continuous)
            events = self._of_continuous(self.source)
            epochs = np.full(len(events["word"]), -1)
        label, own = self.run.label, events["run"]
        if label:
            events["run"] = np.where((own == "") | (own == label), label, f"{label}/" + own)
        return events, epochs

    def _of_continuous(self, source: Continuous) -> Columns:
        if self.run.table and not self.settings.triggers:
            events = self._of_table(source, self.run.table)
        else:
            events = self._of_markers(source)
        return events | {"onset": events["onset"] + self.settings.delay}

    def _of_table(self, source: Continuous, listed: Table) -> Columns:
        table = self._rows(listed, ["onset"])
        names = CODE_COLUMNS if self.run.codes else ["trial_type"]
        candidates = [masked(codes, self.settings.mask) for codes in listed_text(table, names)]
        given = cols.from_frame(table)
        reasons, _ = listed_marks(table, self.aliases.get("word", "word"), source.rate)
        if candidates and self._words_are_codes(given):
            times = given["onset"].astype(float), listed_durations(table)
            candidates[0] = np.where(reasons == "", candidates[0], "")
            reasons[self._remarks(candidates[0], *times)] = REMARK
            candidates[0] = np.where(reasons == "", candidates[0], "")
        events = self._with_words(given, candidates)
        if self.run.codes:
            reasons[events["word"] != ""] = ""
        events["word"] = np.where(reasons == "", events["word"], "")
        check_onsets(table[events["word"] != ""], source, self._origin, strict=not self.run.in_bids)
        if self.run.in_bids:
            events["skipped"] = np.where(reasons != "", reasons, self._why_no_word(events))
        return events

    def _of_markers(self, source: Continuous) -> Columns:
        markers = self._markers(source)
        stimuli = markers.usable()
        if self.run.table:
            table = self._rows(self.run.table)
            if len(table) != len(stimuli["code"]):
                found = f"{len(stimuli['code'])} triggers in events.triggers"
                raise self._miscount(len(table), found)
            logged = _beside_onsets(table) | {"onset": stimuli["onset"]}
            events = self._with_words(logged, [stimuli["code"]])
        else:
            codes = stimuli.pop("code")
            if self._words_are_codes(stimuli) and not self.settings.prefix:
                codes = self._without_pulses(codes, markers.on_line[markers.reasons == ""])
            events = self._with_words(stimuli, [codes])
            events["skipped"] = self._why_no_word(events)
        others = markers.take(markers.reasons != "")
        return _with_others(events, others.columns["onset"], others.reasons)

    def _markers(self, source: Continuous) -> Markers:
        """The markers, with a reason for each one that cannot be a stimulus."""
        wanted = list(self.settings.triggers)
        if self.run.codes and not wanted:
            wanted = list(self._code_table["code"])
        markers = read_markers(source, wanted, self.settings.mask, self.settings.channel)
        columns, reasons = markers.columns, markers.reasons
        if self.settings.triggers:
            chosen = labels.has_code(columns["code"], self.settings.triggers)
            if not chosen.any():
                raise InputError(
                    f"events.triggers: none occurs in {source.name}, {_whose(columns['code'])}."
                    + _channel_hint(source)
                )
            reasons[~chosen & (reasons == "")] = UNCHOSEN
        elif self._words_are_codes(columns):
            codes = np.where(reasons == "", columns["code"], "")
            durations = _durations(columns, len(codes))
            reasons[self._remarks(codes, columns["onset"], durations)] = REMARK
        return markers

    def _of_epochs(self, source: Epoched) -> tuple[Columns, np.ndarray]:
        if self.settings.delay:
            raise InputError(f"events.delay: {source.name} is already cut into epochs; remove it.")
        codes = masked(source.codes, self.settings.mask)
        chosen = np.ones(len(codes), bool)
        if self.settings.triggers:
            chosen = labels.has_code(codes, self.settings.triggers)
        epochs = np.flatnonzero(chosen)
        given = cols.take(dict(source.columns), epochs)
        if self.run.table:
            table = self._rows(self.run.table)
            found = epochs_of_rows(table, source, epochs)
            if found is None:
                raise self._miscount(len(table), f"{len(epochs)} epochs")
            own = cols.from_frame(pd.DataFrame(given, epochs).reindex(found))
            given, epochs = _overlaid(own, cols.from_frame(table)), found
        onsets, codes = np.append(source.onsets, np.nan)[epochs], np.append(codes, "")[epochs]
        if self._words_are_codes(given):
            # Nobody cuts epochs around an artefact and calls them "bad" or "edge".
            rows = np.flatnonzero(marks_by_text(codes) != "")
            codes[rows[~could_be_words(codes[rows])]] = ""
        events = self._with_words(given, [codes])
        if "onset" in events and not tells_the_time(events, onsets):
            events["user_onset"] = events.pop("onset")
        events = {"onset": onsets} | events
        # The user's onsets may be on another clock than the file's.
        same_clock = np.array_equal(events["onset"], onsets, equal_nan=True)
        others = source.onsets[~chosen] if same_clock else np.full((~chosen).sum(), np.nan)
        events = _with_others(events, others, cols.filled(len(others), UNCHOSEN))
        return events, np.append(epochs, np.flatnonzero(~chosen))

    def _with_words(self, given: Columns, codes: list[np.ndarray]) -> Columns:
        """Standard columns. `codes` are the columns that may hold the events' codes, best first."""
        if self.run.codes:
            given = _overlaid(given, self._looked_up(self.run.codes, codes))
        elif codes and self._words_are_codes(given):
            given = {"word": self._codes_as_words(codes[0], given), **given}
        elif self.settings.prefix:
            raise InputError(f"events.prefix: {self._origin} has a word column; remove prefix.")
        applied = PLACING if self.run.table or self.run.codes else ()
        aliases = {ours: theirs for ours, theirs in self.aliases.items() if ours not in applied}
        origin = str(self.run.codes.path) if self.run.codes else self._origin
        events = cols.standardise(given, aliases, origin)
        return events | {"skipped": cols.filled(len(events["word"]))}

    def _words_are_codes(self, given: Columns) -> bool:
        return not self.run.codes and "word" not in self.aliases and match(["word"], given) == [-1]

    def _remarks(self, codes: np.ndarray, onsets: np.ndarray, durations: np.ndarray) -> np.ndarray:
        if self.settings.prefix:
            return np.zeros(len(codes), bool)
        return labels.remarks(codes, onsets, durations)

    @staticmethod
    def _without_pulses(codes: np.ndarray, on_line: np.ndarray) -> np.ndarray:
        """Among annotated words a number may be a word too, but not one on the trigger line."""
        has_words = any(labels.may_be_word(labels.label(code)) for code in codes[~on_line])
        return np.where(on_line & has_words, "", codes)

    def _codes_as_words(self, codes: np.ndarray, given: Columns) -> np.ndarray:
        words, there = cols.filled(len(codes)), codes != ""
        if self.settings.prefix:
            words = labels.after_prefix(codes, self.settings.prefix)
        else:
            words[there] = labels.as_words(codes[there], _durations(given, len(codes))[there])
        if not any(words):
            others = [name for name in given if name not in ("onset", "duration")]
            raise InputError(
                f"no words were found in {self._origin}, "
                + (f"whose columns are {listing(others)} and " if others else "")
                + f'{_whose(codes)}. Name their column with columns = {{ word = "..." }} under '
                "[eeg], or give table, codes or prefix under [events]."
            )
        return words

    def _why_no_word(self, events: Columns) -> np.ndarray:
        reasons = cols.filled(len(events["word"]))
        reasons[events["word"] == ""] = NO_WORD
        if self.run.codes:
            reasons[~labels.has_code(events["code"], self._code_table["code"])] = UNLISTED
        return reasons

    @cached_property
    def _code_table(self) -> pd.DataFrame:
        """The rows of events.codes, indexed by their keys."""
        assert self.run.codes
        table = self._rows(self.run.codes, ["code"]).query("code != ''").drop_duplicates()
        keys = pd.Index(labels.code_keys(table["code"]))
        if keys.has_duplicates:
            line = table.index[keys.duplicated()][0]
            raise InputError(
                f"{self.run.codes.path}, line {line}: the code {table['code'][line]!r} has an "
                "earlier row that differs. Give each code one row."
            )
        return table.set_index(keys)

    def _looked_up(self, listed: Table, candidates: list[np.ndarray]) -> Columns:
        for codes in candidates:
            if labels.has_code(codes, self._code_table["code"]).any():
                rows = self._code_table.reindex(labels.code_keys(codes))
                return _beside_onsets(rows) | {"code": codes}
        raise InputError(
            f"{listed.path}: none of its codes occurs in {self._origin}, "
            + (f"{_whose(candidates[0])}." if candidates else "which needs a column named code.")
            + ("" if self.run.table else _channel_hint(self.source))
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
    return f"whose event codes are {listing(dict.fromkeys(codes[codes != '']), 8) or 'none'}"


def _channel_hint(source: Source) -> str:
    if isinstance(source, Continuous) and "stim" not in source.channels.kinds:
        return " If a channel holds the triggers, name it with channel under [events]."
    return ""


def _durations(given: Columns, count: int) -> np.ndarray:
    durations = given.get("duration")
    if durations is None or durations.dtype == object:
        return np.full(count, np.nan)
    return durations.astype(float)


def _with_others(events: Columns, onsets: np.ndarray, reasons: np.ndarray) -> Columns:
    """The events, and after them the markers that stand for no stimulus."""
    if not len(reasons):
        return events
    # Flags and counts have no NaN, and would turn into fractions. A place in a story stays empty.
    zeros = {
        name: np.zeros(len(reasons), column.dtype)
        for name, column in events.items()
        if column.dtype.kind in "biu" and name not in ("sentence", "position")
    }
    return cols.stack([events, zeros | {"onset": onsets, "skipped": reasons}])


def _overlaid(below: Columns, above: Columns) -> Columns:
    hidden = set(map(fold, above))
    return {name: column for name, column in below.items() if fold(name) not in hidden} | above


def _beside_onsets(table: pd.DataFrame) -> Columns:
    """A table's columns, for events that have their onsets from the recording."""
    return cols.from_frame(table.rename(columns={"onset": "user_onset"}))
