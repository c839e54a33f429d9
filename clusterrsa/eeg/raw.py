"""One subject's `mne.Raw` runs, with their events, as a survey and a way to clean them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.eeg.cleaning import Cleaning
from clusterrsa.eeg.columns import as_text, filled, from_frame
from clusterrsa.eeg.discovery import Recording, Run
from clusterrsa.eeg.formats.objects import from_raw
from clusterrsa.eeg.layout import plan_layout, settings_for_object
from clusterrsa.eeg.marks import beside_words
from clusterrsa.eeg.onsets import check_onsets
from clusterrsa.eeg.settings import EventSettings, PreprocessSettings
from clusterrsa.eeg.source import Continuous
from clusterrsa.eeg.survey import survey_sources
from clusterrsa.errors import InputError
from clusterrsa.text import match


def given_runs(
    subject: str,
    raws: Sequence[Any],
    events: Sequence[pd.DataFrame | None],
    aliases: Mapping[str, str],
    steps: PreprocessSettings,
    sensors: str | None = None,
) -> tuple[xr.Dataset, Cleaning]:
    """The survey and the cleaning of runs. One with no `events` has its words in annotations."""
    sources, runs = [], []
    for number, (raw, table) in enumerate(zip(raws, events, strict=True), 1):
        label = str(number) if len(raws) > 1 else ""
        source = from_raw(raw, f"run {number}")
        sources.append(source if table is None else _with_events(source, table, aliases))
        runs.append(Run(label=label, file=Path()))
    eeg = settings_for_object(sources[0], sensors, columns=dict(aliases))
    recording = Recording(subject=subject, runs=tuple(runs))
    survey = survey_sources([*sources], recording, eeg, EventSettings(), steps)
    layout = plan_layout(sources, eeg, steps)
    return survey, Cleaning(sources, layout, steps, layout.names)


def _with_events(source: Continuous, table: Any, aliases: Mapping[str, str]) -> Continuous:
    """The recording with the table's rows in place of its markers."""
    wanted = [aliases.get("onset", "onset"), aliases.get("word", "word")]
    found = match(wanted, table.columns) if isinstance(table, pd.DataFrame) else [-1]
    if min(found) < 0:
        raise InputError(
            "events must be a DataFrame with the columns onset, in seconds from the recording's "
            "first sample, and word."
        )
    onsets = pd.to_numeric(table.iloc[:, found[0]], errors="coerce").to_numpy(float)
    if not np.isfinite(onsets).all():
        raise InputError("events: an onset is missing, or is no number. Give each in seconds.")
    check_onsets(pd.DataFrame({"onset": onsets}), source, "events", strict=True)
    columns = from_frame(table.drop(columns=table.columns[found[0]]))
    # The trigger line's pulses are no further events.
    kinds = ["misc" if kind == "stim" else kind for kind in source.channels.kinds]
    channels = replace(source.channels, kinds=kinds)
    source = beside_words(source, as_text(table.iloc[:, found[1]]))
    return replace(
        source,
        channels=channels,
        codes=filled(len(table)),
        onsets=onsets,
        columns=columns,
        marks=filled(len(table)),
        other_gaps=source.gaps,
        other_bad_spans=source.bad_spans,
    )
