"""The page's account of the data: who and what was kept, and which words the models have."""

import json

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.report import reading, selections
from clusterrsa.report.rows import Columns, Table, rows_of
from clusterrsa.wording import counted, names, number

_MOST_REASON_COLUMNS = 8
_OPTIONAL = {
    "ica_removed": "Components removed",
    "interpolated": "Interpolated",
    "excluded": "Left out because",
}


def left_out(quality: xr.Dataset) -> dict[str, str]:
    """Why each subject is left out, also those whose files the study file had never read."""
    listed = reading.settings(quality).get("eeg", {}).get("exclude", [])
    reasons = dict.fromkeys(listed, "the study file excludes them")
    reasons |= json.loads(quality.attrs.get("left_out", "{}"))
    judged = zip(quality["subject"].values, quality["excluded"].values, strict=True)
    return reasons | {subject: reason for subject, reason in judged if reason}


def summary(quality: xr.Dataset) -> list[str]:
    """Sentences on the subjects and trials that remain."""
    reasons = left_out(quality)
    included = quality.isel(subject=quality["excluded"].values == "")
    kept, events = included["n_kept"].values, included["n_events"].values
    each = f"{kept.min():,} to {kept.max():,}" if np.ptp(kept) else f"{kept.min():,}"
    each += " trials each" if len(kept) > 1 else " trials"
    people = counted(len(kept) + len(reasons), "subject")
    if reasons:
        people = f"{len(kept)} of {people}"
    share = f"{kept.sum() / events.sum():.1%} of their trials"
    sentences = [f"The analyses rest on {people}, with {each}: {share}."]
    for reason in dict.fromkeys(reasons.values()):
        subjects = [subject for subject, why in reasons.items() if why == reason]
        who = "Subject {} is" if len(subjects) == 1 else "Subjects {} are"
        sentences.append(f"{who.format(names(subjects, 20))} left out: {reason}.")
    if "onset_error" in quality:
        errors = 1000 * quality["onset_error"].values
        sentences.append(
            f"Against {counted(len(errors), 'reference onset')}, the aligner has a bias of "
            f"{number(errors.mean(), 1)} ms and a mean absolute error of "
            f"{np.abs(errors).mean():.1f} ms."
        )
    return sentences


def tables(quality: xr.Dataset) -> list[Table]:
    dropped = reading.table(quality, "dropped")
    every = [
        _subjects(quality),
        _subject_by_reason(quality, dropped),
        _reasons(dropped),
        _dropped(dropped),
        _coverage(quality),
        _words(quality),
    ]
    return [table for table in every if table.rows]


def _coverage(quality: xr.Dataset) -> Table:
    # Nonword fillers are never looked up, so no model lacks them.
    quality = quality.isel(word=quality["modelled"].values)
    words, rows = quality["word"].values, []
    for model, covered in zip(quality["model"].values, quality["covered"].values, strict=True):
        rows.append({"Model": model, "Words covered": f"{covered.sum():,} of {len(words):,}"})
        if not covered.all():
            rows[-1]["Lacks"] = names(words[~covered], 12)
    return Table("Coverage of the words", rows if len(words) else [], source="covered")


def _reasons(dropped: pd.DataFrame) -> Table:
    counts = dropped.groupby("reason")["subject"].agg(["size", "nunique"])
    rows = [
        {"Reason": str(reason), "Events": f"{events:,}", "Subjects": str(subjects)}
        for reason, events, subjects in counts.sort_values("size", ascending=False).itertuples()
    ]
    return Table("Events that did not become trials", rows, source="dropped")


def _subject_by_reason(quality: xr.Dataset, dropped: pd.DataFrame) -> Table:
    """The commonest reasons get a column each, and the rest share one."""
    title = "Dropped events by subject and reason"
    if dropped.empty:
        return Table(title, [])
    commonest = dropped["reason"].value_counts().index[:_MOST_REASON_COLUMNS]
    reasons = dropped["reason"].where(dropped["reason"].isin(commonest), "other reasons")
    counts = pd.crosstab(dropped["subject"], reasons)
    counts = counts.reindex(quality["subject"].values, fill_value=0)
    columns: Columns = {"Subject": list(counts.index)}
    for reason in counts.sum().sort_values(ascending=False, kind="stable").index:
        columns[str(reason)] = [f"{count:,}" for count in counts[reason]]
    return Table(title, rows_of(columns), source="dropped")


def _dropped(dropped: pd.DataFrame) -> Table:
    """Markers that name no word are counted with the reasons, and are no trials."""
    words = dropped[dropped["word"] != ""]
    columns: Columns = {
        "Subject": list(words["subject"]),
        "Run": list(map(str, words["run"])),
        "Event": list(map(str, words["event"])),
        "Onset (s)": list(map(number, words["onset"])),
        "Word": list(words["word"]),
        "Reason": list(words["reason"]),
    }
    if not any(columns["Run"]):
        del columns["Run"]
    return Table("Dropped trials", rows_of(columns), "Events count from 0.", "dropped")


def _subjects(quality: xr.Dataset) -> Table:
    table = reading.table(quality, "subject")
    shares = 100 * table["n_kept"] / table["n_events"].clip(lower=1)
    columns: Columns = {
        "Subject": list(table["subject"]),
        "Trials": [f"{count:,}" for count in table["n_events"]],
        "Kept": [f"{count:,}" for count in table["n_kept"]],
        "Kept (%)": [f"{share:.1f}" for share in shares],
    }
    for name, heading in _OPTIONAL.items():
        if table[name].any():
            columns[heading] = list(map(str, table[name]))
    rows = rows_of(columns)
    for subject, reason in left_out(quality).items():
        if subject not in columns["Subject"]:
            rows.append({"Subject": subject, _OPTIONAL["excluded"]: reason})
    return Table("Subjects", rows, source="subject")


def _words(quality: xr.Dataset) -> Table:
    table = reading.table(quality, "word").assign(group=selections.word_classes(quality))
    table = table.sort_values("count_before", ascending=False, kind="stable")
    columns: Columns = {"Word": list(table["word"])}
    if table["group"].any():
        columns["Class"] = list(table["group"])
    counts = {"count_before": "Before rejection", "kept_mean": "Kept, mean", "kept_sd": "Kept, SD"}
    for name, heading in counts.items():
        columns[heading] = [number(count, 1) for count in table[name]]
    note = "Per subject, over the included subjects."
    return Table("Trials of each word", rows_of(columns), note, "word")
