"""The materials of an analysis of `mne.Raw` objects."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from clusterrsa.analyses.base import Analysis
from clusterrsa.analyses.materials import Materials, Model
from clusterrsa.eeg import PreprocessSettings, costs
from clusterrsa.eeg.cleaning import Cleaning
from clusterrsa.eeg.continuous import joined_runs
from clusterrsa.eeg.raw import given_runs
from clusterrsa.eeg.trials import cut_trials, own_channels, uncut_trials
from clusterrsa.errors import InputError, Problems
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.schema import columns
from clusterrsa.settings import parse
from clusterrsa.stage import Stage, Stream
from clusterrsa.study.layout import shared_layout
from clusterrsa.study.materials import gather_materials
from clusterrsa.study.words import WordSettings, gather_vocabulary, relabelled

USUAL_EPOCH = -0.2, 1.0


def holds_raw(data: Any) -> bool:
    """Whether the data are `mne.Raw`, or lists or mappings of that."""
    if isinstance(data, list | tuple | dict) and data:
        return all(map(holds_raw, data.values() if isinstance(data, dict) else data))
    return "mne" in sys.modules and isinstance(data, sys.modules["mne"].io.BaseRaw)


def recorded_materials(
    analysis: Analysis,
    data: Any,
    events: Any,
    epoch: Sequence[float] | None,
    aliases: Mapping[str, str],
    choice: WordSettings,
    word_table: pd.DataFrame | None,
    read_models: Callable[[Lexicon], dict[str, Model]],
    seed: int,
    sensors: str | None = None,
) -> Materials:
    """The materials of a study whose recordings are Python objects, and need no cleaning."""
    steps = parse(PreprocessSettings, {"epoch": _usual_epoch(analysis) if epoch is None else epoch})
    surveys, cleanings, problems = {}, {}, Problems()
    for subject, (raws, listed) in _runs_by_subject(data, events).items():
        with problems.of(subject):
            surveys[subject], cleanings[subject] = given_runs(
                subject, raws, listed, aliases, steps, sensors
            )
    problems.raise_any()
    layout = shared_layout(surveys.items())
    vocabulary = gather_vocabulary(surveys.values(), choice, analysis.extra_words(), word_table)
    surveys = {subject: relabelled(own, vocabulary.spelling) for subject, own in surveys.items()}
    excluded = analysis.exclusions(list(surveys), lambda s: columns(surveys[s], "event"))
    kept, tables = {}, {}
    for subject in (subject for subject in surveys if subject not in excluded):
        own = cleanings[subject]
        channels = own_channels(layout.channels, surveys[subject])
        cleaning = Cleaning(own.sources, own.layout, steps, channels)
        kept[subject] = {"survey": surveys[subject], "cleaning": cleaning}
        tables[subject] = uncut_trials(surveys[subject], cleaning)
    table_stage = holding("trial tables", tables)
    cutting = costs.of_stage([costs.of_trials(surveys[subject], steps) for subject in kept])
    materials = gather_materials(
        trials=Stage("trials", _trials, subjects=kept, **cutting),
        tables=table_stage,
        surveys=holding("events", surveys),
        load_table=tables.__getitem__,
        load_survey=surveys.__getitem__,
        layout=layout,
        vocabulary=vocabulary,
        models=read_models(vocabulary.lexicon),
        excluded=excluded,
        drop_missing=choice.missing == "drop",
        seed=seed,
    )
    runs = {subject: len(cleanings[subject].sources) for subject in kept}
    cost = costs.of_stage([costs.of_continuous(surveys[s], steps, runs[s]) for s in kept])
    continuous = Stage("continuous signal", _continuous, {"table": table_stage}, {}, kept, **cost)
    return replace(materials, continuous=continuous.only(materials.subjects))


def _usual_epoch(analysis: Analysis) -> tuple[float, float]:
    """The usual epoch, widened to hold the analysis's window."""
    window = getattr(analysis, "window", None) or USUAL_EPOCH
    return min(window[0], USUAL_EPOCH[0]), max(window[1], USUAL_EPOCH[1])


def by_subject(data: Any, events: Any) -> dict[str, tuple[Any, Any]]:
    """Each subject's data and events. The subjects of a list are named 1, 2 and so on."""
    if isinstance(data, list | tuple):
        data = dict(enumerate(data, 1))
        if isinstance(events, list | tuple):
            events = dict(enumerate(events, 1))
    recordings = data if isinstance(data, dict) else {1: data}
    if isinstance(events, Mapping) and set(events) != set(recordings):
        raise InputError("events must be one table for all, or have one for each subject of data.")
    found = {}
    for subject, recorded in recordings.items():
        own = events[subject] if isinstance(events, Mapping) else events
        if isinstance(own, pd.DataFrame) and "subject" in own and len(recordings) > 1:
            own = own[own["subject"].astype(str) == str(subject)]
        found[str(subject)] = recorded, own
    return found


def _runs_by_subject(data: Any, events: Any) -> dict[str, tuple[list, list]]:
    """Each subject's runs, and the events of each run."""
    found = {}
    for subject, (runs, own) in by_subject(data, events).items():
        raws = list(runs) if isinstance(runs, list | tuple) else [runs]
        tables = list(own) if isinstance(own, list | tuple) else [own]
        if own is None:
            tables *= len(raws)
        if len(tables) != len(raws):
            raise InputError(f"subject {subject!r}: give a list of events, one for each run.")
        found[subject] = raws, tables
    return found


def holding(name: str, datasets: Mapping[str, xr.Dataset]) -> Stage:
    return Stage(name, _given, subjects={key: {"dataset": own} for key, own in datasets.items()})


def _given(dataset: xr.Dataset) -> xr.Dataset:
    return dataset


def _trials(survey: xr.Dataset, cleaning: Cleaning) -> Stream:
    return cut_trials(survey, cleaning, "", {})


def _continuous(table: xr.Dataset, survey: xr.Dataset, cleaning: Cleaning) -> Stream:
    return joined_runs(survey, table["event"].values, cleaning)
