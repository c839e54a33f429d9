"""Puts together what analyses plan with, for study files and Python calls alike."""

from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.materials import Materials, Model
from clusterrsa.errors import InputError
from clusterrsa.schema import columns
from clusterrsa.stage import Stage
from clusterrsa.study.layout import Layout
from clusterrsa.study.words import Vocabulary, trials_by_word

Loader = Callable[[str], xr.Dataset]


def gather_materials(
    *,
    trials: Stage,
    tables: Stage,
    surveys: Stage,
    load_table: Loader,
    load_survey: Loader,
    layout: Layout,
    vocabulary: Vocabulary,
    models: Mapping[str, Model],
    excluded: Mapping[str, str],
    drop_missing: bool,
    seed: int,
) -> Materials:
    """Count the kept trials, and leave out the subjects whose tables say that they are excluded."""
    words = vocabulary.lexicon.words
    counts, excluded = _kept_counts(tables, load_table, words.index, excluded)
    return Materials(
        trials=trials.only(counts.index),
        tables=tables.only(counts.index),
        surveys=surveys,
        trial_table=lru_cache(2)(lambda subject: columns(load_table(subject), "trial")),
        event_table=lambda subject: columns(load_survey(subject), "event"),
        counts=counts,
        words=words,
        chosen=vocabulary.chosen,
        channels=layout.channels,
        channel_types=layout.types,
        channel_units=layout.units,
        positions=layout.positions,
        times=layout.times,
        models=models,
        excluded=excluded,
        drop_missing=drop_missing,
        averaged=layout.averaged,
        baselined=layout.baselined,
        seed=seed,
        notes=layout.notes(),
        lacking=layout.lacking,
        language=vocabulary.lexicon.language,
    )


def _kept_counts(
    tables: Stage, load_table: Loader, words: pd.Index, excluded: Mapping[str, str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Trials by subject and word, and the reasons for all exclusions."""
    rows, reasons = {}, dict(excluded)
    for subject in tables.subjects or ():
        table = load_table(subject)
        if reason := table.attrs.get("excluded"):
            reasons[subject] = reason
        else:
            counts = trials_by_word(table)
            rows[subject] = np.array([counts[word] for word in words.tolist()], np.int32)
    if not rows:
        listed = [f"subject {subject!r}: {reason}" for subject, reason in reasons.items()]
        raise InputError("\n".join(["every subject is excluded. Check these limits:", *listed]))
    return pd.DataFrame(np.array(list(rows.values())), list(rows), words), reasons
