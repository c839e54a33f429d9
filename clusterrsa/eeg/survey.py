"""The survey: all that headers and events tell, and every mistake that they reveal."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from clusterrsa.eeg import columns as cols
from clusterrsa.eeg import timing
from clusterrsa.eeg.amplitudes import check_amplitude
from clusterrsa.eeg.columns import Columns
from clusterrsa.eeg.datasets import Labelled, with_axes
from clusterrsa.eeg.discovery import Recording
from clusterrsa.eeg.events import NO_WORD, EventReader
from clusterrsa.eeg.layout import Layout, plan_layout, unused_sensors
from clusterrsa.eeg.lists import listed_trials
from clusterrsa.eeg.runs import open_runs
from clusterrsa.eeg.settings import EegSettings, EventSettings, PreprocessSettings
from clusterrsa.eeg.source import Continuous, Epoched, Source
from clusterrsa.eeg.step_checks import check_limits, check_steps, common_times
from clusterrsa.errors import InputError
from clusterrsa.stage import Stage
from clusterrsa.text import match

# Samples. FIF keeps the times of annotations in single precision.
_SLACK = 0.01


def survey_stage(
    recordings: Mapping[str, Recording],
    eeg: EegSettings,
    events: EventSettings,
    preprocess: PreprocessSettings,
) -> Stage:
    """The stage that gives each subject's survey.

    Beyond the schema, `place(event, part)` holds each event's file and its epoch or first sample
    there, and `marked_event(marked)` and `marked_reason(marked)` the trials that people rejected.
    """
    return Stage(
        "survey",
        survey,
        parameters={
            **shared_settings(eeg, preprocess),
            "events": events.model_copy(update={"table": None, "codes": None}),
        },
        subjects={subject: {"recording": recording} for subject, recording in recordings.items()},
        memory=3e8 + 2 * max(map(_largest_header, recordings.values())),
        seconds=0.03,
        version=4,
    )


def shared_settings(eeg: EegSettings, preprocess: PreprocessSettings) -> dict[str, object]:
    """The settings less their paths and subjects, which each `Recording` has for itself."""
    shared = {"columns": eeg.columns, "eog": eeg.eog, "ignore": eeg.ignore, "sensors": eeg.sensors}
    return {
        "eeg": EegSettings.model_construct(files=None, **shared),  # type: ignore[arg-type]
        "preprocess": preprocess.model_copy(update={"bad_channels": {}, "bad_trials": None}),
    }


def survey(
    recording: Recording, eeg: EegSettings, events: EventSettings, preprocess: PreprocessSettings
) -> xr.Dataset:
    """One subject's survey, from their files."""
    return survey_sources(open_runs(recording), recording, eeg, events, preprocess, in_files=True)


def survey_sources(
    sources: list[Source],
    recording: Recording,
    eeg: EegSettings,
    events: EventSettings,
    preprocess: PreprocessSettings,
    *,
    in_files: bool = False,
) -> xr.Dataset:
    """The survey of open sources, one for each run. Only files are held to their unit."""
    times = common_times(sources, preprocess)
    for source in sources:
        check_steps(source, times, preprocess)
    layout = plan_layout(sources, eeg, preprocess, recording.bad_channels)
    check_limits(preprocess.reject, layout.kinds)
    if in_files and not recording.scale:
        for source in sources:
            check_amplitude(source, match(layout.scalp, source.channels.names))
    table, places, reasons = _all_events(sources, recording, eeg, events, preprocess, times)
    require_trials(table, sources[0].name)
    order = cols.time_order(table, sources[0].name)
    table, reasons = cols.take(table, order), reasons[order]
    marked = np.flatnonzero((reasons != "") & (table["skipped"] == ""))
    coords: Labelled = {
        **{name: ("event", column) for name, column in table.items()},
        "place": (("event", "part"), places[order]),
        "marked_event": ("marked", marked),
        "marked_reason": ("marked", reasons[marked]),
    }
    attrs = _attributes(sources, layout, preprocess)
    return with_axes({}, coords, layout.names, layout.positions, times, attrs, layout.kinds)


def _all_events(
    sources: list[Source],
    recording: Recording,
    eeg: EegSettings,
    events: EventSettings,
    steps: PreprocessSettings,
    times: np.ndarray,
) -> tuple[Columns, np.ndarray, np.ndarray]:
    """The events of all runs, their places (event, part), and why people rejected each, or ""."""
    tables, places, marks, stimuli = [], [], [], []
    for number, (source, run) in enumerate(zip(sources, recording.runs, strict=True)):
        reader = EventReader(source, eeg.columns, events, run, recording.subject, len(sources) > 1)
        table, place = reader.read()
        stimuli.append(table["skipped"] == "")
        skipped = skip_reasons(table, events.min_duration, source.name)
        if isinstance(source, Continuous):
            place, absent, marked = _in_recording(source, table["onset"], times, steps)
        else:
            absent, marked = _among_epochs(source, place)
        tables.append(table | {"skipped": np.where(skipped == "", absent, skipped)})
        places.append(np.column_stack([np.full(len(place), number), place]))
        marks.append(np.where(marked, "marked bad in the recording", "").astype(object))
    table, reasons = cols.with_tokens(cols.stack(tables)), np.concatenate(marks)
    if recording.bad_trials:
        # People count their stimuli, and not the other markers between them.
        counted = np.flatnonzero(np.concatenate(stimuli))
        listed = listed_trials(recording.bad_trials, recording.subject, cols.take(table, counted))
        reasons[counted[listed]] = "listed as bad"
    return table, np.concatenate(places), reasons


def _in_recording(
    source: Continuous, onsets: np.ndarray, times: np.ndarray, steps: PreprocessSettings
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each epoch's first sample, why it cannot be cut or "", and whether it meets a bad span."""
    starts = timing.first_samples(source, steps, np.nan_to_num(onsets), times)
    ratio = timing.rate_ratio(source, steps)
    whole = np.zeros(len(starts), bool)
    for stretch in timing.stretches(source):
        samples = timing.resampled(stretch, ratio)
        whole |= (starts >= samples.start) & (starts + len(times) <= samples.stop)
    absent = cols.filled(len(starts))
    absent[~whole] = "epoch crosses a break or an end of the recording"
    absent[np.isnan(onsets)] = "onset unknown"
    marked = np.zeros(len(starts), bool)
    # As in MNE, an epoch lasts until the end of its last sample.
    for first, last in source.bad_spans * source.rate * float(ratio):
        marked |= (starts < last - _SLACK) & (starts + len(times) > first + _SLACK)
    return starts, absent, marked


def _among_epochs(source: Source, epochs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Why each event has no epoch or "", and whether someone has rejected its epoch."""
    assert isinstance(source, Epoched)
    absent = cols.filled(len(epochs))
    absent[epochs < 0] = "not among the file's epochs"
    if source.marked is None:
        return absent, np.zeros(len(epochs), bool)
    return absent, source.marked[epochs]


def skip_reasons(table: Columns, min_duration: float, origin: str) -> np.ndarray:
    """Why each event is no trial, as far as its own columns tell, or ""."""
    skipped = cols.filled(len(table["word"]))
    if min_duration:
        if np.isnan(table["duration"]).all():
            raise InputError(
                f"events.min_duration: the events of {origin} have no durations. Give them in "
                "seconds, in a column of that name, or remove the setting."
            )
        # Durations are differences of rounded times.
        skipped[table["duration"] < min_duration - 1e-9] = f"shorter than {min_duration:g} s"
    if "n_trials" in table:
        skipped[~(table["n_trials"] > 0)] = "an average of no trials"
    if "skip" in table:
        flags = cols.as_text(table["skip"], str.lower)
        skipped[np.isin(flags, ["true", "1", "yes"])] = "marked skip"
    skipped[table["word"] == ""] = NO_WORD
    if "skipped" in table:
        return np.where(table["skipped"] == "", skipped, table["skipped"])
    return skipped


def require_trials(table: Columns, origin: str) -> None:
    if not (table["skipped"] == "").any():
        reasons = "; ".join(dict.fromkeys(table["skipped"])) or "there are no events"
        raise InputError(f"{origin} gives no trial ({reasons}). Check its words and their onsets.")


def _attributes(
    sources: list[Source], layout: Layout, steps: PreprocessSettings
) -> dict[str, object]:
    lengths = [source.length for source in sources if isinstance(source, Continuous)]
    ratio = max(float(timing.rate_ratio(source, steps)) for source in sources)
    return {
        "baselined": any(isinstance(source, Epoched) and source.baselined for source in sources),
        "interpolated": layout.interpolated,
        "left_out": list(layout.left_out),
        "unused_sensors": unused_sensors(sources[0], layout),
        "unused_channels": sorted(
            {*(n for s in sources for n in s.channels.names)} - {*layout.names}
        ),
        # What the cost of ingest follows from.
        "held_bytes": sum(source.held for source in sources),
        "longest_run": int(max(lengths, default=0) * ratio) * len(layout.inputs),
        "values_read": sum(lengths) * len(sources[0].channels.names),
    }


def _largest_header(recording: Recording) -> int:
    """MATLAB files may be read whole to reach their headers, and so are compressed ones."""
    copies = {".set": 1, ".erp": 1, ".mat": 1, ".gz": 2}
    files = [run.file for run in recording.runs if run.file.is_file()]
    return sum(copies.get(file.suffix.lower(), 0) * file.stat().st_size for file in files)
