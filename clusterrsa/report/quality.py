"""The page's account of the data: who and what was kept, and which words the models have."""

import numpy as np
import xarray as xr

from clusterrsa.report import reading
from clusterrsa.report.tables import Table
from clusterrsa.wording import counted, names, number


def summary(quality: xr.Dataset) -> list[str]:
    """Sentences on the subjects and trials that remain."""
    reasons = dict(zip(quality["subject"].values, quality["excluded"].values, strict=True))
    included = quality.isel(subject=quality["excluded"].values == "")
    kept, events = included["n_kept"].values, included["n_events"].values
    each = f"{kept.min():,}" + (f" to {kept.max():,}" if np.ptp(kept) else "")
    sentences = [
        f"The analyses rest on {len(kept)} of {counted(len(reasons), 'subject')}, with {each} "
        f"trials each: {kept.sum() / events.sum():.1%} of their trials."
    ]
    sentences += [f"Subject {names([s])} is left out: {why}." for s, why in reasons.items() if why]
    if "onset_error" in quality:
        errors = 1000 * quality["onset_error"].values
        sentences.append(
            f"Against {counted(len(errors), 'reference onset')}, the aligner has a bias of "
            f"{number(errors.mean(), 1)} ms and a mean absolute error of "
            f"{np.abs(errors).mean():.1f} ms."
        )
    return sentences


def tables(quality: xr.Dataset) -> list[Table]:
    every = [_coverage(quality), _reasons(quality), _subjects(quality), _words(quality)]
    return [table for table in every if table.rows]


def _coverage(quality: xr.Dataset) -> Table:
    # Nonword fillers are never looked up, so no model lacks them.
    quality = quality.isel(word=quality["modelled"].values)
    words = quality["word"].values
    rows = [
        {"Model": model, "Words covered": f"{covered.sum():,} of {len(words):,}"}
        | ({} if covered.all() else {"Lacks": names(words[~covered], 12)})
        for model, covered in zip(quality["model"].values, quality["covered"].values, strict=True)
    ]
    return Table("Coverage of the words", rows if len(words) else [], source="covered")


def _reasons(quality: xr.Dataset) -> Table:
    dropped = reading.table(quality, "dropped").groupby("reason")["subject"]
    counts = dropped.agg(["size", "nunique"]).sort_values("size", ascending=False)
    rows = [
        {"Reason": str(reason), "Events": f"{events:,}", "Subjects": str(subjects)}
        for reason, events, subjects in counts.itertuples()
    ]
    return Table("Events that did not become trials", rows, source="dropped")


def _subjects(quality: xr.Dataset) -> Table:
    table = reading.table(quality, "subject")
    optional = {
        "ica_removed": "Components removed",
        "interpolated": "Interpolated",
        "excluded": "Left out because",
    }
    rows = [
        {"Subject": row["subject"], "Trials": f"{row['n_events']:,}", "Kept": f"{row['n_kept']:,}"}
        | {"Kept (%)": f"{100 * row['n_kept'] / max(1, row['n_events']):.1f}"}
        | {title: str(row[name]) for name, title in optional.items() if table[name].any()}
        for row in table.to_dict("records")
    ]
    return Table("Subjects", rows, source="subject")


def _words(quality: xr.Dataset) -> Table:
    table = reading.table(quality, "word").assign(group=reading.word_classes(quality))
    table = table.sort_values("count_before", ascending=False, kind="stable")
    rows = [
        {"Word": row["word"]}
        | ({"Class": row["group"]} if row["group"] else {})
        | {"Before rejection": number(row["count_before"], 1)}
        | {"Kept, mean": number(row["kept_mean"], 1), "Kept, SD": number(row["kept_sd"], 1)}
        for row in table.to_dict("records")
    ]
    return Table("Trials of each word", rows, "Per subject, over the included subjects.", "word")
