"""The survey: all that headers and events tell, and every mistake that they reveal."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from clusterrsa.eeg import columns as cols
from clusterrsa.eeg import timing
from clusterrsa.eeg.columns import Columns
from clusterrsa.eeg.datasets import Labelled, with_axes
from clusterrsa.eeg.discovery import Recording
from clusterrsa.eeg.events import EventReader
from clusterrsa.eeg.formats import open_recording
from clusterrsa.eeg.layout import Layout, plan_layout
from clusterrsa.eeg.lists import listed_trials
from clusterrsa.eeg.settings import EegSettings, EventSettings, PreprocessSettings
from clusterrsa.eeg.source import Continuous, Epoched, Source
from clusterrsa.errors import InputError
from clusterrsa.stage import Stage


def survey_stage(
    recordings: Mapping[str, Recording],
    eeg: EegSettings,
    events: EventSettings,
    preprocess: PreprocessSettings,
) -> Stage:
    """The stage that gives each subject's survey block.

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
        seconds=0.3,
        version=2,
    )


def shared_settings(eeg: EegSettings, preprocess: PreprocessSettings) -> dict[str, object]:
    """The settings less their paths and subjects, which each `Recording` has for itself."""
    shared = {"columns": eeg.columns, "eog": eeg.eog, "ignore": eeg.ignore}
    return {
        "eeg": EegSettings.model_construct(files=None, **shared),  # type: ignore[arg-type]
        "preprocess": preprocess.model_copy(update={"bad_channels": {}, "bad_trials": None}),
    }


def survey(
    recording: Recording, eeg: EegSettings, events: EventSettings, preprocess: PreprocessSettings
) -> xr.Dataset:
    sources = open_runs(recording)
    times = _common_times(sources, preprocess)
    for source in sources:
        _check_steps(source, times, preprocess)
    layout = plan_layout(sources, eeg, preprocess, recording.bad_channels)
    tables, places, marks = [], [], []
    for number, (source, run) in enumerate(zip(sources, recording.runs, strict=True)):
        reader = EventReader(source, eeg.columns, events, run, recording.subject, len(sources) > 1)
        table, place, marked = placed_events(reader, times, preprocess)
        tables.append(table)
        places.append(np.column_stack([np.full(len(place), number), place]))
        marks.append(np.where(marked, "marked bad in the recording", "").astype(object))
    table, reasons = cols.with_tokens(cols.stack(tables)), np.concatenate(marks)
    if recording.bad_trials:
        reasons[listed_trials(recording.bad_trials, recording.subject, table)] = "listed as bad"
    require_trials(table, sources[0].name)
    order = cols.time_order(table, sources[0].name)
    table, reasons = cols.take(table, order), reasons[order]
    marked = np.flatnonzero((reasons != "") & (table["skipped"] == ""))
    coords: Labelled = {
        **{name: ("event", column) for name, column in table.items()},
        "place": (("event", "part"), np.concatenate(places)[order]),
        "marked_event": ("marked", marked),
        "marked_reason": ("marked", reasons[marked]),
    }
    attrs = _attributes(sources, layout, preprocess)
    return with_axes({}, coords, layout.names, layout.positions, times, attrs)


def open_runs(recording: Recording) -> list[Source]:
    sources = [open_recording(run.file, in_bids=run.in_bids) for run in recording.runs]
    if len({type(source) for source in sources}) > 1:
        raise InputError(
            f"subject {recording.subject!r} has continuous and epoched files. Narrow eeg.files."
        )
    return sources


def placed_events(
    reader: EventReader, times: np.ndarray, steps: PreprocessSettings
) -> tuple[Columns, np.ndarray, np.ndarray]:
    """A run's events with `skipped`, each one's epoch or first sample, and whether it is bad."""
    source, (table, place) = reader.source, reader.read()
    skipped = skip_reasons(table, reader.settings.min_duration, source.name)
    if isinstance(source, Continuous):
        place = timing.first_samples(source, steps, table["onset"], times)
        ratio = timing.rate_ratio(source, steps)
        whole = np.zeros(len(place), bool)
        for stretch in (timing.resampled(old, ratio) for old in timing.stretches(source)):
            whole |= (place >= stretch.start) & (place + len(times) <= stretch.stop)
        skipped[~whole & (skipped == "")] = "epoch crosses a break or an end of the recording"
        marked = np.zeros(len(place), bool)
        for start, stop in source.bad_spans:
            marked |= (table["onset"] + times[0] < stop) & (table["onset"] + times[-1] >= start)
    else:
        assert isinstance(source, Epoched)
        skipped[(place < 0) & (skipped == "")] = "not among the file's epochs"
        marked = np.zeros(len(place), bool) if source.marked is None else source.marked[place]
    return table | {"skipped": skipped}, place, marked


def skip_reasons(table: Columns, min_duration: float, origin: str) -> np.ndarray:
    skipped = cols.filled(len(table["word"]))
    if min_duration:
        durations = table["duration"]
        if np.isnan(durations).all():
            raise InputError(
                f"events.min_duration: the events of {origin} have no durations. Give them in "
                "seconds, in a column of that name, or remove the setting."
            )
        # Durations are differences of rounded times.
        skipped[durations < min_duration - 1e-9] = f"shorter than {min_duration:g} s"
    if "n_trials" in table:
        skipped[~(table["n_trials"] > 0)] = "an average of no trials"
    if "skip" in table:
        skipped[np.isin(cols.as_text(table["skip"], str.lower), ["true", "1", "yes"])] = (
            "marked skip"
        )
    skipped[table["word"] == ""] = "no word"
    return skipped


def require_trials(table: Columns, origin: str) -> None:
    if not (table["skipped"] == "").any():
        reasons = "; ".join(dict.fromkeys(table["skipped"])) or "there are no events"
        raise InputError(f"{origin} gives no trial ({reasons}). Check its words and their onsets.")


def _common_times(sources: list[Source], steps: PreprocessSettings) -> np.ndarray:
    times = timing.epoch_times(sources[0], steps)
    for source in sources[1:]:
        other = timing.epoch_times(source, steps)
        if len(other) != len(times) or not np.allclose(other, times, rtol=0, atol=1e-6):
            raise InputError(
                f"{source.name} and {sources[0].name} differ in sampling rate or epoch. Make them "
                "alike with resample and epoch under [preprocess]."
            )
    return times


def _check_steps(source: Source, times: np.ndarray, steps: PreprocessSettings) -> None:
    rate = steps.resample or source.rate
    if not 1 / 200 <= rate / source.rate <= 20:
        raise InputError(
            f"preprocess.resample: {rate:g} Hz is far from the {source.rate:g} Hz of "
            f"{source.name}. Give the new rate in Hz."
        )
    for key, band in (("highpass", steps.highpass), ("lowpass", steps.lowpass)):
        if band and band.hz >= rate / 2:
            raise InputError(
                f"preprocess.{key}: {band.hz:g} Hz is not below half the sampling rate, which is "
                f"{rate:g} Hz for {source.name}. Lower it."
            )
    if steps.baseline:
        timing.window(times, steps.baseline, "baseline", source.name)
    for key, limit in (("reject", steps.reject), ("reject_eog", steps.reject_eog)):
        if limit and limit.window and not 2 <= round(limit.window * rate) <= len(times):
            raise InputError(
                f"preprocess.{key}.window: {limit.window:g} s must hold two samples, and fit in "
                f"the epoch of {times[-1] - times[0]:g} s."
            )
    if isinstance(source, Epoched):
        _check_steps_for_epochs(source, steps)


def _check_steps_for_epochs(source: Epoched, steps: PreprocessSettings) -> None:
    too_short = steps.highpass and steps.highpass.hz * np.ptp(source.times) < 1
    for key, refused in (("ica", steps.ica), ("highpass", too_short)):
        if refused:
            raise InputError(
                f"preprocess.{key} needs more signal than the epochs in {source.name} hold. "
                "Remove it, or start from the continuous recording."
            )
    for key in ("reject", "reject_eog", "max_rejected") if "n_trials" in source.columns else ():
        if getattr(steps, key) is not None:
            raise InputError(f"preprocess.{key}: {source.name} holds averages; remove it.")


def _attributes(
    sources: list[Source], layout: Layout, steps: PreprocessSettings
) -> dict[str, object]:
    lengths = [source.length for source in sources if isinstance(source, Continuous)]
    ratio = max(float(timing.rate_ratio(source, steps)) for source in sources)
    return {
        "baselined": any(isinstance(source, Epoched) and source.baselined for source in sources),
        "interpolated": layout.interpolated,
        "unused_channels": sorted(
            {*(n for s in sources for n in s.channels.names)} - {*layout.names}
        ),
        # What the cost of ingest follows from.
        "held_bytes": sum(source.held for source in sources),
        "longest_run": int(max(lengths, default=0) * ratio) * len(layout.inputs),
        "values_read": sum(lengths) * len(sources[0].channels.names),
    }


def _largest_header(recording: Recording) -> int:
    """MATLAB files may be read whole to reach their headers."""
    files = [run.file for run in recording.runs if run.file.suffix.lower() in (".set", ".erp")]
    return sum(file.stat().st_size for file in files if file.exists())
