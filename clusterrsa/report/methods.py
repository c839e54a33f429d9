"""The methods that all analyses share: subjects, preprocessing, words and models.

A folder of format 1 lacks the later settings, so those are read with `get`.
"""

import json
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import xarray as xr

from clusterrsa.report import reading
from clusterrsa.report.model_methods import models_paragraph
from clusterrsa.report.quality import left_out
from clusterrsa.wording import counted, duration, joined, names, span

Settings = dict[str, Any]

_MEG_LIMITS = (("femtotesla", "magnetometer", "fT"), ("femtotesla_per_cm", "gradiometer", "fT/cm"))
_SENSORS = {
    "meg": "the MEG sensors",
    "mag": "the MEG magnetometers or axial gradiometers",
    "grad": "the MEG planar gradiometers",
    "all": "the EEG and MEG sensors",
}
# Sentences on the settings that name something, by their table and key.
_NAMING = {
    ("eeg", "task"): "The recordings were those of the task {}.",
    ("eeg", "session"): "Only the session {} was read.",
    ("eeg", "ignore"): "The channels {} were left out.",
    ("eeg", "eog"): "{} counted as eye channels.",
    ("events", "channel"): "Triggers were read from the channel {}.",
    ("events", "triggers"): "The triggers {} marked the words.",
    ("events", "prefix"): "Words were the annotations that start with {}.",
}


def study_methods(quality: xr.Dataset, responses: xr.Dataset | None) -> list[str]:
    """A paragraph on the recordings, and one on the words and models."""
    own = reading.settings(quality)
    recordings = [
        *_subjects(own, quality),
        *_sources(own),
        *_continuous(own["preprocess"], quality),
        *_epochs(own, responses),
        *_rejection(own["preprocess"]),
    ]
    models = models_paragraph(own["models"])
    return [" ".join(recordings), " ".join([*_words(own["words"], quality), *models])]


def _subjects(own: Settings, quality: xr.Dataset) -> Iterator[str]:
    version = json.loads(quality.attrs["software"])["clusterrsa"]
    kept, reasons = int((quality["excluded"] == "").sum()), left_out(quality)
    subjects = counted(kept + len(reasons), "subject")
    if reasons:
        subjects = f"{kept} of {subjects}"
    software = f"clusterrsa {version} (random seed {own['seed']})"
    yield f"Data from {subjects} were analysed with {software}."
    if own.get("subjects", {}).get("table"):
        yield f"What is known of them came from {PurePath(own['subjects']['table']).name}."
    if own["eeg"]["subjects"]:
        yield f"The study file chose the subjects {names(own['eeg']['subjects'], 20)}."
    if own["eeg"]["exclude"]:
        yield f"The study file excluded {names(own['eeg']['exclude'], 20)}."
    judged = quality["subject"].values[quality["excluded"].values != ""]
    if len(judged):
        yield f"The criteria for exclusion removed {names(judged, 20)}."


def _sources(own: Settings) -> Iterator[str]:
    """What was read of the recordings, and how their events became words."""
    eeg, events = own["eeg"], own["events"]
    if eeg.get("sensors", "eeg") != "eeg":
        yield f"The signal was that of {_SENSORS[eeg['sensors']]}."
    if eeg.get("scale"):
        yield f"The signal was multiplied by {eeg['scale']:g}."
    for (table, key), sentence in _NAMING.items():
        value = own[table].get(key)
        if value:
            yield sentence.format(names(value if isinstance(value, list) else [value], 20))
    for ours, theirs in eeg["columns"].items():
        yield f"The trials' {ours} was in the column {names([theirs])}."
    if events.get("mask"):
        yield f"Trigger codes were masked with {events['mask']}."
    for key, what in (("table", "Words and their onsets"), ("codes", "The triggers' words")):
        if events[key]:
            yield f"{what} came from {PurePath(events[key]).name}."


def _continuous(steps: Settings, quality: xr.Dataset) -> Iterator[str]:
    if steps["resample"]:
        yield f"The signal was resampled to {steps['resample']:g} Hz."
    filters = []
    for side in ("high", "low"):
        own = steps[f"{side}pass"]
        if own:
            slope = f"{own['db_per_octave']} dB per octave"
            filters.append(f"{side}-pass filtered at {own['hz']:g} Hz ({slope})")
    if filters:
        yield (
            f"The signal was {joined(filters)}, with a zero-phase Butterworth response of half "
            "amplitude at the cutoff."
        )
    if steps["ica"]:
        yield (
            f"Of at most {steps['ica']['components']} independent components, those that "
            f"correlated at least {steps['ica']['correlation']:g} with an eye channel were removed "
            f"({quality['ica_removed'].mean().item():.1f} per subject)."
        )
    if steps["online_reference"]:
        yield f"The online reference, {steps['online_reference']}, was restored."
    if steps.get("find_bad_channels"):
        yield "Channels counted as bad if they were flat or had a local outlier factor over 2.5."
    if steps["bad_channels"]:
        yield f"Bad channels were listed for {counted(len(steps['bad_channels']), 'subject')}."
    mended = int((quality["interpolated"] != "").sum())
    if mended:
        yield f"Bad channels were interpolated in {counted(mended, 'subject')}."
    if steps["reference"] == ["average"]:
        yield "The data were re-referenced to the average of all channels."
    elif steps["reference"]:
        yield f"The data were re-referenced to {joined(steps['reference'], 20)}."


def _epochs(own: Settings, responses: xr.Dataset | None) -> Iterator[str]:
    events, steps = own["events"], own["preprocess"]
    if events["delay"]:
        side = "after" if events["delay"] > 0 else "before"
        yield f"Word onsets were taken to lie {duration(abs(events['delay']))} {side} their events."
    if events["min_duration"]:
        yield f"Words shorter than {duration(events['min_duration'])} were left out."
    if responses is not None:
        times = responses["time"].values
        channels = counted(responses.sizes["channel"], "channel")
        extent = span(times[0], times[-1])
        if len(times) > 1:
            rate = 1 / (times[1] - times[0])
            yield f"Epochs ran from {extent} around word onset, with {channels} at {rate:.5g} Hz."
        else:
            yield f"Each trial had one sample, at {extent}, in {channels}."
    elif steps["epoch"]:
        yield f"Epochs ran from {span(*steps['epoch'])} around word onset."
    if steps["baseline"]:
        yield f"The mean from {span(*steps['baseline'])} was subtracted."


def _rejection(steps: Settings) -> Iterator[str]:
    for key, electrode in (("reject", "EEG channel"), ("reject_eog", "eye channel")):
        if steps[key]:
            yield _rule(steps[key], electrode)
    if steps["bad_trials"]:
        yield f"The epochs that {PurePath(steps['bad_trials']).name} lists were rejected."
    if steps["max_rejected"] is not None:
        yield f"Subjects who lost over {100 * steps['max_rejected']:g}% of epochs were excluded."


def _rule(rule: Settings, electrode: str) -> str:
    measure = "in absolute value" if rule["measure"] == "absolute" else "peak to peak"
    if rule["window"]:
        step = rule["step"] or rule["window"] / 2
        measure += f" within {duration(rule['window'])} (in steps of {duration(step)})"
    limits = [
        f"any {sensor} exceeded {rule[name]:g} {unit}"
        for name, sensor, unit in (("microvolts", electrode, "µV"), *_MEG_LIMITS)
        if rule.get(name)
    ]
    return f"Epochs were rejected if {' or '.join(limits)} {measure}."


def _words(own: Settings, quality: xr.Dataset) -> Iterator[str]:
    count = quality.sizes["word"]
    chosen = f"The {count:,} commonest words" if own["top"] else counted(count, "word")
    if own["listed_only"]:
        chosen += f" that {PurePath(own['table']).name} lists"
    yield f"{chosen} entered the study."
    if own["table"]:
        yield f"Their properties came from {PurePath(own['table']).name}."
    if own["case"] == "keep":
        yield "Words that differ only in letter case were kept apart."
    if own.get("language"):
        yield f"Their language was {names([own['language']])}."
    if own["missing"] == "drop":
        yield "An analysis left out any word that one of its models lacked."
