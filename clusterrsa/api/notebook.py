"""Analyses of data that a notebook already holds, with no files and no cluster."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa import eeg, embeddings
from clusterrsa.analyses import parse_analysis
from clusterrsa.analyses.base import Analysis
from clusterrsa.analyses.comparisons import selected
from clusterrsa.analyses.describing import presented
from clusterrsa.analyses.materials import Materials, Model
from clusterrsa.analyses.planned import planned_values
from clusterrsa.analyses.transforms import planned
from clusterrsa.api.arguments import as_seed, as_word_table, check_workers
from clusterrsa.api.recordings import holding, holds_raw, recorded_materials
from clusterrsa.api.sources import (
    estimated_trials,
    holds_estimates,
    numbered_if_unaligned,
    with_adjacency,
)
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.errors import InputError, Problems
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.schema import columns as table_of
from clusterrsa.settings import parse
from clusterrsa.stage import Stage
from clusterrsa.study.layout import shared_layout
from clusterrsa.study.materials import gather_materials
from clusterrsa.study.models import read_models
from clusterrsa.study.subjects import subject_loader
from clusterrsa.study.words import WordSettings, gather_vocabulary, relabelled
from clusterrsa.text import match

if TYPE_CHECKING:
    from distributed import Client


def analyse(
    kind: str,
    data: Any,
    models: Any = None,
    *,
    events: pd.DataFrame | Sequence[Any] | Mapping[Any, Any] | None = None,
    epoch: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    sensors: str | None = None,
    adjacency: Any = None,
    words: pd.DataFrame | str | Path | None = None,
    subjects: pd.DataFrame | str | Path | None = None,
    missing: str = "error",
    case: str = "merge",
    language: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: Client | None = None,
    **settings: Any,
) -> xr.Dataset:
    """Run one analysis through the same stages as a study file.

    Parameters
    ----------
    kind
        As in the study file, such as "rsa".
    data
        One subject's data, a list or a mapping of subjects' data, or an xarray object with a
        `subject` dimension. A subject's data is `mne.Epochs` with a `word` column in its metadata,
        a list of `mne.Evoked`, or an array (trial, channel, time) or (word, channel, time).
        It may also be `mne.Raw`, or a list of those for several runs, or a list with an MNE source
        estimate for each trial. `source_trials` makes data of label time courses.
    models
        One model, or a mapping from names to models. A model is gensim's `KeyedVectors`, a mapping
        from words to vectors, `(words, array)`, a labelled array, the path of a vector file, or
        a table as in the study file, such as `{"property": "length"}`. For "priming", a name
        such as `"FAS"`, or a list of names, picks numeric columns to score instead.
    events
        For `mne.Raw`: a table with `onset`, in seconds from the first sample, `word` and any other
        columns. Give one for all subjects, or tables laid out as `data` is. Default: annotations.
        For source estimates: the epochs that they were made from, or a table with a row for each.
    epoch
        For `mne.Raw`: the seconds around each word. Default: -0.2 to 1, widened to hold `window`.
    columns
        Your names for trial columns, such as `{"word": "association"}`.
    sensors
        For MNE's objects: "eeg", "meg", "mag", "grad" or "all". Default: their EEG, or else MEG.
    adjacency
        The neighbours for searchlights and clusters: a square matrix in the order of the channels
        or sources, as `mne.spatial_src_adjacency` gives. Default: from the sensors' positions.
    words
        Properties of the words, indexed by word or with a `word` column, or such a table's path.
    subjects
        Columns for `between`, indexed by subject or with a `subject` column, or such a table's
        path. The subjects of a list are named 1, 2 and so on.
    missing, case, language
        As under `[words]` in the study file.
    seed
        Every random draw derives from this.
    workers
        Threads to use. Default: as many as BLAS may use.
    client
        A dask client, whose workers then do the work.
    **settings
        The keys that this kind takes in the study file.

    Returns
    -------
    xarray.Dataset
        The kind's variables. `attrs["notes"]` says what was left out or is undefined.

    Examples
    --------
    >>> import clusterrsa
    >>> from clusterrsa.simulate import example
    >>> epochs, vectors = example(subjects=2)
    >>> clusterrsa.analyse("rsa", epochs, vectors, permutations=0)["score"].dims
    ('subject', 'model')
    """
    if kind == "priming" and _names_columns(models):
        models, settings = None, {**settings, "models": models}
    analysis = parse_analysis({"kind": kind, **settings}, key=kind, folder=Path())
    choice = parse(WordSettings, {"missing": missing, "case": case, "language": language})
    check_workers(workers, client)
    runner = DirectRunner(workers, client)
    table = as_word_table(words)
    seed = as_seed(seed)
    if holds_estimates(data):
        data, events, columns = estimated_trials(data, events, columns or {}), None, None
    if holds_raw(data):
        read = partial(given_models, models, runner=runner, seed=seed)
        materials = recorded_materials(
            analysis, data, events, epoch, columns or {}, choice, table, read, seed, sensors
        )
    elif events is not None or epoch is not None:
        raise InputError("events and epoch apply to mne.Raw, and these data are cut already.")
    else:
        datasets = subject_trials(data, columns or {}, sensors)
        materials = given_materials(analysis, datasets, models, choice, table, seed, runner)
    materials = replace(
        with_adjacency(materials, adjacency),
        subject_table=subject_loader(subjects, list(materials.surveys.subjects or ())),
    )
    last = planned(analysis, kind, materials)[-1]
    runner.compute([last])
    described = {"kind": kind, "settings": json.dumps(analysis.model_dump(mode="json"))}
    return presented(
        runner.read(last).assign_attrs(described),
        planned_values(analysis, selected(analysis, materials)),
    )


def subject_trials(
    data: Any, columns: Mapping[str, str], sensors: str | None = None
) -> dict[str, xr.Dataset]:
    """Each subject's trials."""
    if isinstance(data, xr.DataTree):
        data = data.to_dataset()
    if isinstance(data, xr.DataArray | xr.Dataset):
        given = eeg.split_subjects(data) if "subject" in data.dims else [("1", data)]
    elif isinstance(data, Mapping):
        given = list(data.items())
    elif isinstance(data, list | tuple) and not (data and hasattr(data[0], "nave")):
        given = list(enumerate(data, 1))
    else:
        given = [("1", data)]
    if not given or len({str(subject) for subject, _ in given}) < len(given):
        raise InputError("data must hold at least one subject, and each subject only once.")
    datasets, problems = {}, Problems()
    for subject, own in given:
        with problems.of(str(subject)):
            datasets[str(subject)] = eeg.given_trials(own, columns, sensors=sensors)
    problems.raise_any()
    return datasets


def given_materials(
    analysis: Analysis,
    datasets: Mapping[str, xr.Dataset],
    models: Any,
    choice: WordSettings,
    table: pd.DataFrame | None,
    seed: int,
    runner: DirectRunner,
) -> Materials:
    """The materials of a study whose trials and models are Python objects."""
    datasets, aligned = numbered_if_unaligned(datasets)
    layout = shared_layout(datasets.items())
    vocabulary = gather_vocabulary(datasets.values(), choice, analysis.extra_words(), table)
    trials = {
        subject: eeg.renumbered(relabelled(_respelled(given, layout.channels), vocabulary.spelling))
        for subject, given in datasets.items()
    }
    spelling = {"spelling": vocabulary.spelling}
    own = {subject: {"trials": dataset} for subject, dataset in trials.items()}

    def load_survey(subject: str) -> xr.Dataset:
        return _survey(trials[subject], **spelling)

    excluded = analysis.exclusions(list(trials), lambda s: table_of(load_survey(s), "event"))
    kept = holding("trials", trials).only(s for s in trials if s not in excluded)
    materials = gather_materials(
        trials=kept,
        tables=kept,
        surveys=Stage("events", _survey, parameters=spelling, subjects=own),
        load_table=trials.__getitem__,
        load_survey=load_survey,
        layout=layout,
        vocabulary=vocabulary,
        models=given_models(models, vocabulary.lexicon, runner, seed),
        excluded=excluded,
        drop_missing=choice.missing == "drop",
        seed=seed,
    )
    return replace(materials, aligned=aligned)


def given_models(
    given: Any, lexicon: Lexicon, runner: DirectRunner, seed: int = 0
) -> dict[str, Model]:
    """One model, or a mapping of named ones, in any of the forms that `analyse` takes."""
    if given is None:
        return {}
    sources = {
        str(name): embeddings.given_source(str(name), model, lexicon)
        for name, model in _named(given, lexicon).items()
    }
    return read_models(sources, lexicon, seed, runner)


def _named(given: Any, lexicon: Lexicon) -> Mapping[Any, Any]:
    if isinstance(given, xr.DataArray) and "model" in given.dims:
        return {name: given.sel(model=name, drop=True) for name in given["model"].values}
    if not isinstance(given, Mapping) or embeddings.is_table(given):
        return {"model": given}
    first: Any = next(iter(given.values()), [])
    return {"model": given} if _is_vector(first, lexicon) else given


def _is_vector(value: Any, lexicon: Lexicon) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(item, Real) for item in value)
    if isinstance(value, pd.Series):
        # One that is indexed by words is a model of its own, with a number for each.
        return not value.index.isin(lexicon.words.index).any()
    return isinstance(value, Real) or getattr(value, "ndim", 0) == 1


def _names_columns(models: Any) -> bool:
    if isinstance(models, str):
        return not Path(models).suffix and not Path(models).exists()
    return isinstance(models, list) and all(isinstance(name, str) for name in models)


def _respelled(dataset: xr.Dataset, channels: tuple[str, ...]) -> xr.Dataset:
    own = dataset.variables["channel"].values.tolist()
    if set(own) <= set(channels):
        return dataset
    return dataset.assign_coords(channel=np.array(channels, object)[match(own, channels)])


def _survey(trials: xr.Dataset, spelling: Mapping[str, str]) -> xr.Dataset:
    return relabelled(eeg.given_survey(trials), spelling)
