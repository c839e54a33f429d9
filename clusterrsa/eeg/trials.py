"""Cuts a subject's cleaned signal into trials, and judges each."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from clusterrsa.eeg import costs, timing
from clusterrsa.eeg.cleaning import Cleaning
from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.datasets import DIMS, Labelled, trial_labels, with_axes
from clusterrsa.eeg.discovery import Recording
from clusterrsa.eeg.layout import plan_layout
from clusterrsa.eeg.pieces import batches, check_epochs, check_signal, check_varies, epoch_pieces
from clusterrsa.eeg.rejection import rejections
from clusterrsa.eeg.runs import open_runs
from clusterrsa.eeg.settings import EegSettings, PreprocessSettings
from clusterrsa.eeg.source import Continuous, Epoched, Source
from clusterrsa.eeg.survey import shared_settings
from clusterrsa.errors import InputError, suggestion
from clusterrsa.stage import Stage, Stream
from clusterrsa.text import match

_SPELLED = ("word", "prime")


def trials_stage(
    surveys: Stage,
    surveyed: Mapping[str, xr.Dataset],
    recordings: Mapping[str, Recording],
    eeg: EegSettings,
    preprocess: PreprocessSettings,
    *,
    spelling: Mapping[str, str],
    channels: Sequence[str],
    seed: int,
) -> Stage:
    """The stage that gives each subject's trials, with the attributes of their `Cleaning`."""
    own, subject_costs, unused = {}, [], set()
    for subject, recording in recordings.items():
        survey = surveyed[subject]
        own[subject] = {
            "recording": recording,
            "spelling": _changes(spelling, survey),
            "channels": own_channels(channels, survey),
        }
        subject_costs.append(costs.of_trials(survey, preprocess))
        unused |= {*survey.attrs["unused_channels"], preprocess.online_reference or ""}
    # A channel to ignore may be in only some subjects' files, so no one survey can tell.
    for name, at in zip(eeg.ignore, match(eeg.ignore, unused), strict=True):
        if at < 0 and recordings:
            hint = suggestion(name, channels)
            raise InputError(f"eeg.ignore: no recording has a channel {name!r}. {hint}")
    return Stage(
        "trials",
        trials,
        inputs={"survey": surveys},
        parameters={
            **shared_settings(eeg, preprocess),
            "seed": seed if preprocess.ica else 0,
        },
        subjects=own,
        publish="trials/{subject}.zarr",
        version=2,
        **costs.of_stage(subject_costs),
    )


def own_channels(channels: Sequence[str], survey: xr.Dataset) -> tuple[str, ...]:
    """Those of the study's channels that a subject has, in the study's order and spelling."""
    places = match(channels, survey.variables["channel"].values.tolist())
    return tuple(name for name, place in zip(channels, places, strict=True) if place >= 0)


def trials(
    survey: xr.Dataset,
    recording: Recording,
    eeg: EegSettings,
    preprocess: PreprocessSettings,
    spelling: Mapping[str, str],
    channels: Sequence[str],
    seed: int,
) -> Stream:
    """One subject's trials, from their files."""
    sources = open_runs(recording)
    layout = plan_layout(sources, eeg, preprocess, recording.bad_channels)
    cleaning = Cleaning(sources, layout, preprocess, channels, seed)
    return cut_trials(survey, cleaning, recording.subject, spelling)


def cut_trials(
    survey: xr.Dataset, cleaning: Cleaning, subject: str, spelling: Mapping[str, str]
) -> Stream:
    """The kept trials of the survey's events, a piece at a time."""
    cutting = _Cutting(survey, cleaning)
    rest = partial(cutting.rest, subject, spelling)
    return Stream("eeg", DIMS, cutting.pieces(), rest, most_rows=int((cutting.reasons == "").sum()))


def uncut_trials(survey: xr.Dataset, cleaning: Cleaning) -> xr.Dataset:
    """The trials without their signal, for steps that reject nothing and remove no baseline."""
    return _Cutting(survey, cleaning).rest("", {})


def scan(
    survey: xr.Dataset, recording: Recording, eeg: EegSettings, preprocess: PreprocessSettings
) -> None:
    """Read a subject's signal once, unprocessed, and refuse it if it is not finite or is flat."""
    sources = open_runs(recording)
    layout = plan_layout(sources, eeg, preprocess, recording.bad_channels)
    for source in sources:
        if isinstance(source, Continuous):
            check_signal(source, layout)
    if not isinstance(sources[0], Continuous):
        unfiltered = PreprocessSettings(epoch=preprocess.epoch)
        for _ in _Cutting(survey, Cleaning(sources, layout, unfiltered, layout.names)).epochs():
            pass


class _Cutting:
    """One pass over a subject's events. `reasons` says why each is no trial, if it is none."""

    def __init__(self, survey: xr.Dataset, cleaning: Cleaning) -> None:
        self.survey, self.cleaning, self.steps = survey, cleaning, cleaning.steps
        self.times = survey["time"].values
        self.table = {str(k): v.values for k, v in survey.variables.items() if v.dims == ("event",)}
        self.reasons = self.table["skipped"].astype(object)
        self.reasons[survey["marked_event"].values] = survey["marked_reason"].values
        self.baselines = [np.empty((0, len(cleaning.channels)), np.float32)]

    def pieces(self) -> Iterator[np.ndarray]:
        """The kept trials (trial, channel, time)."""
        yield np.empty((0, len(self.cleaning.channels), len(self.times)), np.float32)
        for events, epochs in self.epochs():
            yield self._kept(events, epochs)

    def epochs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Pieces of cleaned epochs, eye channels included, each with its rows in the survey."""
        files, places = self.survey["place"].values.T
        wanted = np.flatnonzero(self.reasons == "")
        for number in np.unique(files[wanted]):
            source = self.cleaning.sources[number]
            varies = False
            for events, epochs in self._epochs_of(source, wanted[files[wanted] == number], places):
                varies = varies or epochs.size == 1 or bool(np.ptp(epochs))
                yield events, epochs
            check_varies(varies, source.name)

    def _epochs_of(
        self, source: Source, events: np.ndarray, places: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if isinstance(source, Continuous):
            windows = sliding_window_view(self.cleaning.run(source), len(self.times), axis=0)
            for batch in batches(events, windows[0].size):
                yield batch, windows[places[batch]]
            return
        assert isinstance(source, Epoched)
        layout = self.cleaning.layout
        for epochs in epoch_pieces(source, layout, self.steps, places[events]):
            batch, events = np.split(events, [len(epochs)])
            words = self.table["word"][batch]
            check_epochs(epochs, layout.inputs, places[batch], words, source.name)
            yield batch, self.cleaning.mixed(epochs)

    def _kept(self, events: np.ndarray, epochs: np.ndarray) -> np.ndarray:
        """Remove the baseline, note which epochs are rejected, and give the others."""
        count = len(self.cleaning.channels)
        epochs = np.ascontiguousarray(epochs)
        if self.steps.baseline:
            samples = timing.window(self.times, self.steps.baseline, "baseline", "")
            baseline = epochs[:, :, samples].mean(2)
            epochs -= baseline[:, :, None]
        self.reasons[events] = rejections(epochs, self.cleaning)
        kept = self.reasons[events] == ""
        if self.steps.baseline:
            self.baselines.append(baseline[kept, :count])
        return epochs[:, :count] if kept.all() else epochs[kept, :count]

    def rest(self, subject: str, spelling: Mapping[str, str]) -> xr.Dataset:
        """All of the trials but their signal."""
        table = dict(self.table)
        for name in table.keys() & _SPELLED:
            table[name] = as_text(table[name], lambda word: spelling.get(word, word))
        variables: Labelled = {}
        if self.steps.baseline:
            variables["baseline"] = DIMS[:2], np.concatenate(self.baselines)
        attrs = {"baselined": self.survey.attrs["baselined"], **self.cleaning.attrs}
        return with_axes(
            variables,
            trial_labels(table, self.reasons, subject),
            self.cleaning.channels,
            self.cleaning.layout.positions[self.cleaning.order],
            self.times,
            attrs | {"excluded": self._exclusion(int((self.reasons == "").sum()))},
            [self.cleaning.layout.kinds[at] for at in self.cleaning.order],
        )

    def _exclusion(self, kept: int) -> str:
        total = int((self.table["skipped"] == "").sum())
        share, most = (total - kept) / total, self.steps.max_rejected
        if not kept:
            return f"all {total} trials were rejected"
        if most is not None and share > most:
            return f"{share:.1%} of {total} trials were rejected, above the limit of {most:.1%}"
        return ""


def _changes(spelling: Mapping[str, str], survey: xr.Dataset) -> dict[str, str]:
    written = {word for name in _SPELLED if name in survey for word in survey[name].values}
    return {word: spelling[word] for word in sorted(written) if spelling.get(word, word) != word}
