"""Puts together what analyses plan with, for study files and Python calls alike."""

from collections import Counter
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
from clusterrsa.study.words import Vocabulary

Loader = Callable[[str], xr.Dataset]


def labelled_models(stage: Stage, block: xr.Dataset, ready: bool = True) -> dict[str, Model]:
    """A model for each label of an entry's block, or of its preview."""
    words = frozenset(block["word"].values.tolist())
    tokens = frozenset(block["token"].values.tolist()) if "token" in block.dims else None
    features = block.sizes.get("feature", int(block.attrs.get("measure") in ("same", "difference")))
    if block.attrs.get("measure") == "same":
        features = len(set(block["value"].values.flat))
    labels = block["model"].values.tolist()
    previewed = 4 * len(labels) * features * (len(words) + len(tokens or ()))
    memory = max(block.nbytes, previewed)
    return {label: Model(label, stage, words, tokens, features, memory, ready) for label in labels}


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
    counts, excluded = {}, dict(excluded)
    for subject in tables.subjects or ():
        table = load_table(subject)
        if reason := table.attrs.get("excluded"):
            excluded[subject] = reason
        else:
            counts[subject] = _counts(table, words.index)
    if not counts:
        reasons = [f"subject {subject!r}: {reason}" for subject, reason in excluded.items()]
        raise InputError("\n".join(["every subject is excluded. Check these limits:", *reasons]))
    return Materials(
        trials=trials.only(counts),
        tables=tables.only(counts),
        surveys=surveys,
        trial_table=lru_cache(2)(lambda subject: columns(load_table(subject), "trial")),
        event_table=lambda subject: columns(load_survey(subject), "event"),
        counts=pd.DataFrame(np.array(list(counts.values())), list(counts), words.index),
        words=words,
        chosen=vocabulary.chosen,
        channels=layout.channels,
        positions=layout.positions,
        times=layout.times,
        models=models,
        excluded=excluded,
        drop_missing=drop_missing,
        averaged=layout.averaged,
        baselined=layout.baselined,
        seed=seed,
    )


def _counts(table: xr.Dataset, words: pd.Index) -> np.ndarray:
    written = table.variables["word"].values.tolist()
    counts = Counter(written)
    if "n_trials" in table.variables:
        counts = Counter()
        for word, count in zip(written, table.variables["n_trials"].values.tolist(), strict=True):
            counts[word] += count
    return np.array([counts[word] for word in words.tolist()], np.int32)
