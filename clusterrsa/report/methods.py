"""The methods that all analyses share: preprocessing, words and models."""

import json
from collections.abc import Iterator
from typing import Any

import xarray as xr

from clusterrsa.report import reading
from clusterrsa.report.model_methods import model_sentence
from clusterrsa.wording import counted, joined, ms, span

Settings = dict[str, Any]

_MEG_LIMITS = (("femtotesla", "magnetometer", "fT"), ("femtotesla_per_cm", "gradiometer", "fT/cm"))
_SENSORS = {
    "meg": "the MEG sensors",
    "mag": "the MEG magnetometers or axial gradiometers",
    "grad": "the MEG planar gradiometers",
    "all": "the EEG and MEG sensors",
}


def study_methods(quality: xr.Dataset, responses: xr.Dataset | None) -> list[str]:
    """Paragraphs on the EEG and on the models."""
    own, software = reading.settings(quality), json.loads(quality.attrs["software"])
    subjects = counted(int((quality["excluded"] == "").sum()), "subject")
    opening = f"Data from {subjects} were analysed with clusterrsa {software['clusterrsa']}"
    eeg = [
        f"{opening} (random seed {own['seed']}).",
        *_continuous(own["preprocess"], quality),
        *_epochs(own, responses),
        *_rejection(own["preprocess"], quality),
    ]
    words = quality.sizes["word"]
    chosen = f"The {words:,} commonest words" if own["words"]["top"] else counted(words, "word")
    models = [model_sentence(name, model) for name, model in own["models"].items()]
    return [" ".join(eeg), " ".join([f"{chosen} entered the study.", *models])]


def _continuous(steps: Settings, quality: xr.Dataset) -> Iterator[str]:
    if steps["resample"]:
        yield f"The EEG was resampled to {steps['resample']:g} Hz."
    filters = [
        f"{side}-pass filtered at {own['hz']:g} Hz ({own['db_per_octave']} dB per octave)"
        for side in ("high", "low")
        if (own := steps[f"{side}pass"])
    ]
    if filters:
        yield (
            f"The signal was {joined(filters)}, with a zero-phase Butterworth response of half "
            "amplitude at the cutoff."
        )
    if steps["ica"]:
        yield (
            f"Independent components that correlated at least {steps['ica']['correlation']:g} with "
            f"an eye channel were removed ({quality['ica_removed'].mean().item():.1f} per subject)."
        )
    if steps["online_reference"]:
        yield f"The online reference, {steps['online_reference']}, was restored."
    if steps.get("find_bad_channels"):
        yield "Channels counted as bad if they were flat or had a local outlier factor over 2.5."
    if mended := int((quality["interpolated"] != "").sum()):
        yield f"Bad channels were interpolated in {counted(mended, 'subject')}."
    if reference := steps["reference"]:
        target = "the average of all channels" if reference == ["average"] else joined(reference)
        yield f"The data were re-referenced to {target}."


def _epochs(own: Settings, responses: xr.Dataset | None) -> Iterator[str]:
    sensors = own["eeg"].get("sensors", "eeg")
    if sensors != "eeg":
        yield f"The signal was that of {_SENSORS[sensors]}."
    if delay := own["events"]["delay"]:
        yield f"Word onsets were taken to lie {ms(delay)} ms after their events."
    if shortest := own["events"]["min_duration"]:
        yield f"Words shorter than {ms(shortest)} ms were left out."
    if responses is not None:
        times = responses["time"].values
        rate = f" at {1 / (times[1] - times[0]):.5g} Hz" if len(times) > 1 else ""
        yield (
            f"Epochs ran from {span(times[0], times[-1])} around word onset, with "
            f"{counted(responses.sizes['channel'], 'channel')}{rate}."
        )
    if baseline := own["preprocess"]["baseline"]:
        yield f"The mean from {span(*baseline)} was subtracted."


def _rejection(steps: Settings, quality: xr.Dataset) -> Iterator[str]:
    for key, electrode in (("reject", "EEG channel"), ("reject_eog", "eye channel")):
        if rule := steps[key]:
            measure = "in absolute value" if rule["measure"] == "absolute" else "peak to peak"
            if window := rule["window"]:
                measure += (
                    f" within {ms(window)} ms (in steps of {ms(rule['step'] or window / 2)} ms)"
                )
            limits = [
                f"any {sensor} exceeded {rule[name]:g} {unit}"
                for name, sensor, unit in (("microvolts", electrode, "µV"), *_MEG_LIMITS)
                if rule.get(name)
            ]
            yield f"Epochs were rejected if {' or '.join(limits)} {measure}."
    if steps["bad_trials"]:
        yield "Further epochs were rejected from a list."
    if steps["max_rejected"] is not None:
        yield f"Subjects who lost over {100 * steps['max_rejected']:g}% of epochs were excluded."
    if excluded := int((quality["excluded"] != "").sum()):
        yield f"Exclusions removed {excluded} of {counted(quality.sizes['subject'], 'subject')}."
