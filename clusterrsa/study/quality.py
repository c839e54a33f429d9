"""The record of what was kept and what was dropped, and of each model's coverage."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.materials import Materials
from clusterrsa.labelled.words import word_coordinates
from clusterrsa.schema import Variable, describe
from clusterrsa.stage import Stage
from clusterrsa.study.words import trials_by_word

VARIABLES = {
    "n_events": Variable("Events that could have become trials"),
    "n_kept": Variable("Trials that passed rejection"),
    "excluded": Variable("Why the subject is left out; empty if they are not"),
    "interpolated": Variable("Channels that were interpolated"),
    "ica_removed": Variable("Independent components that were removed"),
    "count_before": Variable("Occurrences of the word before rejection, averaged over subjects"),
    "kept_mean": Variable("Trials of the word after rejection, averaged over subjects"),
    "kept_sd": Variable("Standard deviation over subjects of the trials after rejection"),
    "covered": Variable("Whether the model has the word"),
    "modelled": Variable("Whether an analysis asks the models for the word"),
    "unchosen_word": Variable("A word that `[words]` does not pick"),
    "dropped_subject": Variable("Dropped event: subject"),
    "dropped_event": Variable("Dropped event: its number among the subject's events, from 0"),
    "dropped_word": Variable("Dropped event: word"),
    "dropped_run": Variable("Dropped event: run"),
    "dropped_onset": Variable("Dropped event: onset within its run", "s"),
    "dropped_reason": Variable("Dropped event: reason"),
    "onset_error": Variable("Aligned onset less the reference onset, for each compared word", "s"),
}


def quality_stage(materials: Materials, tables: Stage, modelled: Sequence[str]) -> Stage:
    """The stage that records quality. `tables` includes the subjects whom rejection excludes."""
    words = list(materials.chosen)
    covered = [[word in model.words for word in words] for model in materials.models.values()]
    labels = pd.Index(list(materials.models), object)
    parameters = {
        "kept": materials.counts[words],
        "properties": materials.words.loc[words],
        "unchosen": materials.words.drop(index=words),
        "covered": pd.DataFrame(covered, labels, words, bool),
        "modelled": pd.Index(words).isin(modelled),
        "excluded": materials.excluded,
    }
    subjects = len(materials.subjects) + len(materials.excluded)
    inputs = {"surveys": materials.surveys, "tables": tables}
    memory = 5e7 + subjects * (200 * materials.trial_count + 30 * len(words))
    return Stage("quality", _record, inputs, parameters, memory=memory, seconds=0.02 * subjects)


def _record(
    surveys: Mapping[str, xr.Dataset],
    tables: Mapping[str, xr.Dataset],
    kept: pd.DataFrame,
    properties: pd.DataFrame,
    unchosen: pd.DataFrame,
    covered: pd.DataFrame,
    modelled: np.ndarray,
    excluded: Mapping[str, str],
) -> xr.Dataset:
    before: Counter[str] = Counter()
    rows, dropped, errors = [], [], np.empty(0)
    for subject, survey in surveys.items():
        table = tables.get(subject)
        usable = survey["skipped"].values == ""
        rows.append(_subject_row(usable, table) | {"excluded": excluded.get(subject, "")})
        dropped.append(_dropped(subject, survey, table))
        if subject not in excluded:
            before.update(trials_by_word(survey, usable))
        # Subjects hear the same audio, so one subject's errors are the aligner's.
        if "onset_error" in survey and not len(errors):
            errors = survey["onset_error"].dropna("event").values
    variables = {
        **_along("subject", pd.DataFrame(rows)),
        **_along("dropped", pd.concat(dropped).add_prefix("dropped_")),
        "count_before": ("word", [before[word] / len(kept) for word in kept.columns]),
        "kept_mean": ("word", kept.mean().to_numpy()),
        "kept_sd": ("word", kept.std().to_numpy()),
        "covered": (("model", "word"), covered.to_numpy(bool)),
        "modelled": ("word", modelled),
        **({"onset_error": ("compared", errors)} if len(errors) else {}),
    }
    labels = {"subject": np.array(list(surveys), object), "model": covered.index.to_numpy(object)}
    coordinates = labels | word_coordinates(properties) | _unchosen_coordinates(unchosen)
    return describe(xr.Dataset(variables, coordinates), VARIABLES)


def _unchosen_coordinates(properties: pd.DataFrame) -> dict[str, xr.Variable]:
    """The words that `[words]` does not pick. Their trials are stored, and exported, too."""
    if properties.empty:
        return {}
    return {
        f"unchosen_{name}": xr.Variable("unchosen_word", own.values, own.attrs)
        for name, own in word_coordinates(properties).items()
    }


def _subject_row(usable: np.ndarray, table: xr.Dataset | None) -> dict[str, object]:
    attrs = {} if table is None else table.attrs
    return {
        "n_events": int(usable.sum()),
        "n_kept": 0 if table is None else table.sizes["trial"],
        "interpolated": ", ".join(attrs.get("interpolated", ())),
        "ica_removed": len(attrs.get("ica_removed", ())),
    }


def _dropped(subject: str, survey: xr.Dataset, table: xr.Dataset | None) -> pd.DataFrame:
    events = np.empty(0, int) if table is None else table["dropped_event"].values
    columns = {name: survey[name].values[events] for name in ("word", "run", "onset")}
    reasons = np.empty(0, object) if table is None else table["dropped_reason"].values
    return pd.DataFrame({"subject": subject, "event": events, **columns, "reason": reasons})


def _along(dim: str, table: pd.DataFrame) -> dict[str, tuple[str, np.ndarray]]:
    return {str(name): (dim, column.to_numpy()) for name, column in table.items()}
