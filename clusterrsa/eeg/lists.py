"""One subject's rows of a table that others may share."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from clusterrsa.eeg.columns import TEXT, Columns
from clusterrsa.eeg.discovery import Table
from clusterrsa.errors import InputError
from clusterrsa.tables import read_table
from clusterrsa.text import fold

# These columns say where a row belongs, so they get our names before the others do.
PLACING = ("subject", "run", "onset", "code")


def read_rows(
    table: Table,
    subject: str,
    run: str,
    aliases: Mapping[str, str],
    required: Sequence[str],
    needs_run: bool,
) -> pd.DataFrame:
    """The rows for this subject and run, indexed by line."""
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


def listed_trials(table: Table, subject: str, events: Columns) -> np.ndarray:
    """Which events a list of bad trials names, by number from 1 or by onset."""
    rows = read_table(table.path, numeric=["trial", "onset"], text=["subject", "run"])
    if not {"trial", "onset"} & set(rows) or not (table.own_subject or "subject" in rows):
        raise InputError(
            f"{table.path} needs a column named trial or onset, and one named subject unless "
            "its name in preprocess.bad_trials holds {subject}."
        )
    if not table.own_subject:
        rows = rows[_is(rows["subject"], subject)]
    count = len(events["word"])
    listed = np.zeros(count, bool)
    runs = np.array([_label_key(run) for run in events["run"]])
    for line, row in zip(rows.index, rows.to_dict("records"), strict=True):
        if "trial" in row:
            named = np.arange(1, count + 1) == row["trial"]
            problem = f"no trial {row['trial']:g}. Trials count from 1 to {count}"
        else:
            named = np.abs(events["onset"] - row["onset"]) < 0.005
            named &= runs == _label_key(row["run"]) if "run" in row else len(set(runs)) == 1
            problem = (
                f"no word at {row['onset']:g} s. Give seconds, and the run if there are several"
            )
        if not named.any():
            raise InputError(f"{table.path}, line {line}: subject {subject!r} has {problem}.")
        listed |= named
    return listed


def _is(labels: pd.Series, wanted: str) -> pd.Series:
    """The same label, or else one that a spreadsheet has stripped of its zeros."""
    exact = labels == wanted
    return exact if exact.any() else labels.map(_label_key).astype(object) == _label_key(wanted)


def _label_key(label: str) -> str:
    return re.sub(r"^(sub-|run-)?0*(?=.)", "", fold(label))
