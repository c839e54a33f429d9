"""A study's words, timings and noise: from its recordings or, before there are any, its tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa import eeg
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa.analysis import Rsa
from clusterrsa.analyses.single_trials import SingleTrials
from clusterrsa.eeg import columns as cols
from clusterrsa.eeg.discovery import matches
from clusterrsa.eeg.lists import Table, read_rows
from clusterrsa.eeg.survey import skip_reasons
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.labelled.channels import standard_positions, types_and_units
from clusterrsa.labelled.continuous import stretches
from clusterrsa.simulate.noise import MONTAGE
from clusterrsa.simulate.story import EPOCH
from clusterrsa.study.file import Study
from clusterrsa.study.pipeline import Pipeline
from clusterrsa.tables import read_table
from clusterrsa.text import match

# The analyses that can be simulated.
Scoring = Rsa | SingleTrials
RATE = 32  # Hz. The planted effects are slow, and the time taken grows with the rate.
SIMULATED_NOISE = 10.0  # Microvolts, as in `noisy_session`.
_NOISE_SUBJECTS = 3
_NOISE_SECONDS, _PIECE_SECONDS, _FADE_SECONDS = 600, 12, 0.1
_LEAST_NOISE_SECONDS = 10


@dataclass(frozen=True)
class Inputs:
    """What one typical subject is given, and what they are recorded with.

    Attributes
    ----------
    events
        Each word that is presented, with the trial columns. `is_trial` is 0 for one that is
        skipped or rejected.
    recordings
        Some subjects' signal (channel, sample) at `RATE`. Empty where there is no EEG yet.
    noise
        The standard deviation of the signal, in `unit`.
    """

    events: pd.DataFrame
    epoch: tuple[float, float]
    baseline: bool
    channels: tuple[str, ...]
    positions: np.ndarray
    recordings: tuple[np.ndarray, ...] = ()
    noise: float = SIMULATED_NOISE
    unit: str = "µV"
    notes: list[str] = field(default_factory=list)


def read_inputs(study: Study, analysis: Scoring) -> Inputs:
    try:
        recordings = eeg.find_recordings(study.eeg, study.events, study.preprocess)
    except eeg.NoRecordings:
        return _from_tables(study, analysis)
    pipeline = Pipeline(replace(study, models={}), recordings, DirectRunner(workers=1))
    return _from_recordings(pipeline.provisional(), analysis)


def _from_tables(study: Study, analysis: Scoring) -> Inputs:
    found = matches(study.events.table) if study.events.table else []
    if not found:
        raise InputError(
            f"there is no recording at {study.eeg.files}, so the words must come from a table. "
            "Under [events], give `table`, with `word` and, if they are known, `onset` and "
            "`duration` in seconds."
        )
    files = [file for subject, _, file in found if subject == found[0][0]]
    tables = []
    for number, file in enumerate(files):
        listed = read_table(file, text=["subject"])
        first = listed["subject"].iloc[0] if "subject" in listed and len(listed) else ""
        rows = read_rows(Table(path=file, own_subject=False), first, "", study.eeg.columns)
        aliases = {ours: theirs for ours, theirs in study.eeg.columns.items() if ours not in rows}
        table = cols.standardise(cols.from_frame(rows), aliases, str(file))
        table.setdefault("onset", np.full(len(rows), np.nan))
        table |= {"skipped": cols.filled(len(rows)), "run": f"{number}/" + table["run"]}
        table["is_trial"] = skip_reasons(table, study.events.min_duration, str(file)) == ""
        tables.append(cols.take(table, cols.time_order(table, str(file))))
    events = pd.DataFrame(cols.with_tokens(cols.stack(tables)))
    channels = tuple(analysis.channels or MONTAGE)
    known = np.isfinite(standard_positions(channels)).all(1)
    if not known.all():
        lacking = np.array(channels)[~known]
        hint = suggestion(lacking[0], MONTAGE)
        raise InputError(f"channels: without EEG, {listing(lacking)} has no position. {hint}")
    notes = [
        f"No recording matches {study.plain(study.eeg.files)}, so the words come from "
        f"{study.plain(files[0])}, the noise is simulated, and no trial is rejected."
    ]
    epoch = study.preprocess.epoch or EPOCH
    return Inputs(
        events,
        epoch,
        bool(study.preprocess.baseline),
        channels,
        standard_positions(channels),
        notes=notes,
    )


def _from_recordings(materials: Materials, analysis: Scoring) -> Inputs:
    if materials.averaged:
        raise InputError("the files hold averages, which show neither single trials nor noise.")
    # The subjects whose number of trials is nearest the median come first.
    totals = materials.counts.sum(axis=1)
    typical = (totals - totals.median()).abs().sort_values(kind="stable").index
    typical, channels = _alike_in_channels(materials, typical, analysis.view(materials).channels)
    events, recordings = pd.DataFrame(), []
    used: list[str] = []
    for subject, trials, signal in _signals(materials, typical):
        if not used:
            events = materials.event_table(subject)
            events = events.assign(is_trial=events.index.isin(trials["event"].values))
            channels, unit = _of_one_type(trials, channels)
        recordings.append(_noise(signal, channels, subject))
        used.append(subject)
        if len(used) == _NOISE_SUBJECTS:
            break
    if not used:
        raise InputError("every subject is excluded. Check the limits under [preprocess].")
    positions = materials.positions_of(channels)
    # The planted maps only have to be smooth over some layout.
    borrowed = np.resize(standard_positions(MONTAGE), positions.shape)
    positions = np.where(np.isnan(positions), borrowed, positions)
    notes = [
        f"The words and the kept trials are those of subject {used[0]!r}. The noise is the signal "
        f"of {listing(used)}, cut up and moved away from the words."
    ]
    if materials.continuous is None:
        notes.append("The files hold epochs, so the noise lacks slow drift.")
    noise = float(np.median([recording.std(1) for recording in recordings]))
    epoch = (float(materials.times[0]), float(materials.times[-1]))
    baseline = materials.baselined or materials.baseline is not None
    return Inputs(
        events, epoch, baseline, channels, positions, tuple(recordings), noise, unit, notes
    )


def _alike_in_channels(
    materials: Materials, subjects: pd.Index, channels: tuple[str, ...]
) -> tuple[pd.Index, tuple[str, ...]]:
    """The subjects who have the channels of the first one who has any, and those channels."""
    recorded = pd.DataFrame(materials.recorded(channels), materials.subjects, channels)
    recorded = recorded.loc[subjects]
    own = recorded.columns[recorded.loc[recorded.any(axis=1).idxmax()]]
    return subjects[recorded[own].all(axis=1).to_numpy()], tuple(own)


def _signals(
    materials: Materials, subjects: Iterable[str]
) -> Iterator[tuple[str, xr.Dataset, xr.Dataset]]:
    """Each subject who stays in, their trials, and their continuous signal or else those."""
    source = materials.continuous or materials.trials
    for subject in subjects:
        runner = DirectRunner(workers=1)
        runner.compute([stage.only([subject]) for stage in {materials.trials, source}])
        trials = runner.read(materials.trials, subject)
        if not trials.attrs["excluded"]:
            yield subject, trials, runner.read(source, subject)


def _of_one_type(trials: xr.Dataset, channels: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    """The channels that share the first one's unit, since an effect has one size, and that unit."""
    _, units = types_and_units(trials)
    unit_of = dict(zip(trials["channel"].values, units, strict=True))
    unit = unit_of[channels[0]]
    return tuple(name for name in channels if unit_of[name] == unit), unit


def _noise(signal: xr.Dataset, channels: tuple[str, ...], subject: str) -> np.ndarray:
    """(channel, sample): the clean parts of a subject's signal at `RATE`, end to end."""
    from scipy.signal import resample_poly

    times = signal["time"].values
    rate = (len(times) - 1) / (times[-1] - times[0])
    ratio = Fraction(RATE / rate).limit_denominator(200)
    rows = match(channels, signal["channel"].values)
    fade = round(_FADE_SECONDS * RATE)
    rising = np.sqrt((np.arange(fade) + 0.5) / fade)
    pieces: list[np.ndarray] = []
    length = 0
    for part in _clean_parts(signal, rate):
        centred = part[rows] - part[rows].mean(1, keepdims=True)
        piece = resample_poly(centred, ratio.numerator, ratio.denominator, axis=1, padtype="line")
        if piece.shape[1] <= 2 * fade:
            continue
        # Each piece fades into the next, with the power kept even.
        if pieces:
            piece[:, :fade] = rising * piece[:, :fade] + rising[::-1] * pieces[-1][:, -fade:]
            pieces[-1] = pieces[-1][:, :-fade]
        pieces.append(piece)
        length += piece.shape[1] - fade
        if length > _NOISE_SECONDS * RATE:
            break
    if length < _LEAST_NOISE_SECONDS * RATE:
        raise InputError(
            f"subject {subject!r} has under {_LEAST_NOISE_SECONDS} s of clean signal in stretches "
            "of a quarter of a second or more, which is too little to draw noise from."
        )
    return np.hstack(pieces).astype(np.float32)


def _clean_parts(signal: xr.Dataset, rate: float) -> Iterator[np.ndarray]:
    """Arrays (channel, sample): epochs that do not overlap, or short stretches of a recording."""
    values = signal["eeg"].values
    if "trial" in signal.dims:
        last, seconds = -np.inf, signal.sizes["time"] / rate
        for epoch, onset in zip(values, signal["onset"].values, strict=True):
            if not 0 <= onset - last < seconds:
                last = onset
                yield epoch
        return
    step = round(_PIECE_SECONDS * rate)
    for first, stop in stretches(signal["clean"].values):
        for start in range(first, stop - 1, step):
            yield values[start : min(start + step, stop)].T
