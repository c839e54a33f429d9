"""One subject's rows of a table that others may share."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from clusterrsa.eeg.columns import TEXT, Columns, as_text
from clusterrsa.eeg.formats.event_list import read_event_list
from clusterrsa.errors import InputError, listing
from clusterrsa.settings import Settings
from clusterrsa.tables import read_table
from clusterrsa.text import fold, match

# These columns say where a row belongs, so they get our names before the others do.
PLACING = ("subject", "run", "onset", "code")
# BIDS has `trial_type` and `value`, which may be a mere count of the kinds of event.
CODE_COLUMNS = ("code", "trial_type", "value", "event_type", "type")


class Table(Settings):
    """A table, which may hold the rows of other subjects or other runs too.

    `timed` says that its onsets are those of the recording.
    """

    path: Path
    own_subject: bool = True
    own_run: bool = True
    timed: bool = False


def read_rows(
    table: Table,
    subject: str,
    run: str,
    aliases: Mapping[str, str],
    required: Sequence[str] = (),
    needs_run: bool = False,
) -> pd.DataFrame:
    """The rows for this subject and run, indexed by line."""
    events = read_event_list(table.path)
    if events is not None:
        return events
    rows = read_table(
        table.path,
        required=required,
        numeric=["onset"],
        text=["subject", *(name if name in PLACING else aliases.get(name, name) for name in TEXT)],
        aliases={ours: theirs for ours, theirs in aliases.items() if ours in PLACING},
    )
    if "subject" in rows and not table.own_subject:
        rows = rows[_is(rows["subject"], subject)]
    if run and not table.own_run:
        if "run" in rows:
            rows = rows[_is(rows["run"], run)].drop(columns="run")
        elif needs_run:
            raise InputError(
                f"{table.path} does not say which run each row is in, and subject {subject!r} "
                "has several. Add a run column, or put {run} in the table's name."
            )
    return rows.drop(columns="subject", errors="ignore")


def listed_durations(rows: pd.DataFrame) -> np.ndarray:
    """A table's durations, with NaN for any that is no number."""
    (at,) = match(["duration"], rows)
    if at < 0:
        return np.full(len(rows), np.nan)
    return pd.to_numeric(rows.iloc[:, at], errors="coerce").to_numpy(float)


def listed_text(rows: pd.DataFrame, names: Sequence[str]) -> list[np.ndarray]:
    """Those of these columns that the table has, as text in which n/a is empty."""
    columns = [as_text(rows.iloc[:, at]) for at in match(names, rows) if at >= 0]
    return [np.where(column == "n/a", "", column) for column in columns]


def listed_trials(table: Table, subject: str, events: Columns) -> np.ndarray:
    """Which events a list of bad trials names, by trial or by onset, and perhaps by run."""
    rows = _bad_trial_rows(table)
    if not table.own_subject:
        rows = rows[_is(rows["subject"], subject)]
    listed = np.zeros(len(events["word"]), bool)
    runs = np.array([_label_key(run) for run in events["run"]])
    for line, row in zip(rows.index, rows.to_dict("records"), strict=True):
        within = runs == _label_key(row["run"]) if row.get("run") else np.ones(len(runs), bool)
        if "trial" not in row:
            named = within & (np.abs(events["onset"] - row["onset"]) < 0.005)
            named &= len(set(runs[within])) == 1
            problem = (
                f"no word at {row['onset']:g} s. Give seconds, and the run if there are several"
            )
        elif "user_trial" in events:
            named = within & (events["user_trial"] == row["trial"])
            problem = f"no trial {row['trial']:g} in the trial column of the events"
        else:
            named = within & (np.cumsum(within) == row["trial"])
            problem = f"no trial {row['trial']:g}. Trials count from 1 to {within.sum()}"
        if not named.any():
            raise InputError(f"{table.path}, line {line}: subject {subject!r} has {problem}.")
        listed |= named
    return listed


def check_subjects(table: Table, subjects: Collection[str]) -> None:
    """A shared list that spells the subjects in another way would silently reject nothing."""
    named = _bad_trial_rows(table)["subject"]
    if len(named) and not set(map(_label_key, named)) & set(map(_label_key, subjects)):
        raise InputError(
            f"{table.path} names the subjects {listing(named.unique(), 4)}. Write them as in the "
            f"recordings' names: {listing(subjects, 4)}."
        )


def _bad_trial_rows(table: Table) -> pd.DataFrame:
    required = [] if table.own_subject else ["subject"]
    rows = read_table(
        table.path, required=required, numeric=["trial", "onset"], text=["subject", "run"]
    )
    given = [name for name in ("trial", "onset") if name in rows][:1]
    if not given:
        raise InputError(f"{table.path} needs a column named trial or onset. Add one.")
    # A subject with no bad trial may have a row all the same.
    return rows.dropna(subset=given)


def _is(labels: pd.Series, wanted: str) -> pd.Series:
    """The same label, or else one that a spreadsheet has stripped of its zeros."""
    exact = labels == wanted
    return exact if exact.any() else labels.map(_label_key).astype(object) == _label_key(wanted)


def _label_key(label: str) -> str:
    return re.sub(r"^(sub-|run-)?0*(?=.)|\.0$", "", fold(label))
