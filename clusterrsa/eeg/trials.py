"""From a subject's files to their kept trials."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import xarray as xr

from clusterrsa.eeg import timing
from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.datasets import DIMS, Labelled, trial_labels, with_axes
from clusterrsa.eeg.discovery import Recording
from clusterrsa.eeg.layout import Layout, plan_layout
from clusterrsa.eeg.pieces import (
    PIECE_VALUES,
    check_epochs,
    check_signal,
    check_varies,
    epoch_pieces,
)
from clusterrsa.eeg.rejection import exceeds
from clusterrsa.eeg.settings import EegSettings, PreprocessSettings
from clusterrsa.eeg.source import Continuous, Source
from clusterrsa.eeg.survey import open_runs, shared_settings
from clusterrsa.errors import InputError, suggestion
from clusterrsa.stage import Stage, Stream
from clusterrsa.text import match

_SPELLED = ("word", "prime")


def trials_stage(
    surveys: Stage,
    blocks: Mapping[str, xr.Dataset],
    recordings: Mapping[str, Recording],
    eeg: EegSettings,
    preprocess: PreprocessSettings,
    *,
    spelling: Mapping[str, str],
    channels: Sequence[str],
    seed: int,
) -> Stage:
    """The stage that gives each subject's trials block.

    Its attributes also name the `interpolated` channels and, after ICA, give each removed
    component's correlation with the eye channels as `ica_removed`.
    """
    own, costs, unused = {}, [(0.0, 0.0, 0.0)], set()
    for subject, recording in recordings.items():
        survey = blocks[subject]
        own[subject] = {"recording": recording, "spelling": _changes(spelling, survey)}
        costs.append(_cost(survey, preprocess))
        unused |= {*survey.attrs["unused_channels"], preprocess.online_reference or ""}
    # A channel to ignore may be in only some subjects' files, so no one survey can tell.
    for name, at in zip(eeg.ignore, match(eeg.ignore, unused), strict=True):
        if at < 0 and recordings:
            hint = suggestion(name, channels)
            raise InputError(f"eeg.ignore: no recording has a channel {name!r}. {hint}")
    memory, seconds, disk = zip(*costs, strict=True)
    return Stage(
        "trials",
        trials,
        inputs={"survey": surveys},
        parameters={
            **shared_settings(eeg, preprocess),
            "channels": tuple(channels),
            "seed": seed if preprocess.ica else 0,
        },
        subjects=own,
        memory=max(memory),
        seconds=max(seconds),
        disk=sum(disk),
        publish="trials/{subject}.zarr",
    )


def trials(
    survey: xr.Dataset,
    recording: Recording,
    eeg: EegSettings,
    preprocess: PreprocessSettings,
    spelling: Mapping[str, str],
    channels: Sequence[str],
    seed: int,
) -> Stream:
    sources = open_runs(recording)
    layout = plan_layout(sources, eeg, preprocess, recording.bad_channels)
    ingest = _Ingest(survey, sources, layout, preprocess, channels)
    if preprocess.ica:
        ingest.remove_blinks(seed)
    rest = partial(ingest.rest, recording.subject, spelling)
    return Stream("eeg", DIMS, ingest.pieces(), rest, most_rows=int((ingest.reasons == "").sum()))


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
        for _ in _Ingest(survey, sources, layout, unfiltered, layout.names).epochs():
            pass


class _Ingest:
    """One pass over a subject's trials, which notes the fate of each."""

    def __init__(
        self,
        survey: xr.Dataset,
        sources: list[Source],
        layout: Layout,
        steps: PreprocessSettings,
        channels: Sequence[str],
    ) -> None:
        self.survey, self.sources, self.layout, self.steps = survey, sources, layout, steps
        self.channels, self.order = list(channels), match(channels, layout.names)
        self.mix = layout.mix
        self.table = {str(k): v.values for k, v in survey.variables.items() if v.dims == ("event",)}
        self.reasons = self.table["skipped"].astype(object)
        self.reasons[survey["marked_event"].values] = survey["marked_reason"].values
        self.baselines = [np.empty((0, len(channels)), np.float32)]
        self.attrs = {"baselined": survey.attrs["baselined"], "interpolated": layout.interpolated}

    def remove_blinks(self, seed: int) -> None:
        from clusterrsa.eeg.ica import blink_remover

        sources = [source for source in self.sources if isinstance(source, Continuous)]
        cleaner, self.attrs["ica_removed"] = blink_remover(sources, self.layout, self.steps, seed)
        self.mix = cleaner if self.mix is None else self.mix @ cleaner

    def epochs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Pieces of finite epochs, each with its rows in the survey."""
        files, places = self.survey["place"].values.T
        wanted = np.flatnonzero(self.reasons == "")
        for number in np.unique(files[wanted]):
            source, rows, varies = self.sources[number], wanted[files[wanted] == number], False
            for piece in epoch_pieces(source, self.layout, self.steps, places[rows]):
                these, rows = rows[: len(piece)], rows[len(piece) :]
                words = self.table["word"][these]
                check_epochs(piece, self.layout.inputs, places[these], words, source.name)
                varies = varies or piece.size == 1 or bool(np.ptp(piece))
                yield these, piece
            check_varies(varies, source.name)

    def pieces(self) -> Iterator[np.ndarray]:
        yield np.empty((0, len(self.channels), self.survey.sizes["time"]), np.float32)
        for rows, piece in self.epochs():
            yield self._cleaned(rows, piece)

    def _cleaned(self, rows: np.ndarray, piece: np.ndarray) -> np.ndarray:
        steps, times = self.steps, self.survey["time"].values
        eeg, eyes = np.split(piece, [len(self.layout.scalp)], axis=1)
        if self.mix is not None:
            eeg = self.mix[self.order] @ eeg
        elif self.order != list(range(eeg.shape[1])):
            eeg = eeg[:, self.order]
        eeg, eyes = np.ascontiguousarray(eeg), np.ascontiguousarray(eyes)
        if steps.baseline:
            samples = timing.window(times, steps.baseline, "baseline", "")
            baseline = eeg[:, :, samples].mean(2)
            eeg -= baseline[:, :, None]
            eyes -= eyes[:, :, samples].mean(2, keepdims=True)
        rate = steps.resample or self.sources[0].rate
        for limit, signal, names in (
            (steps.reject, eeg, self.channels),
            (steps.reject_eog, eyes, self.layout.eyes),
        ):
            if limit:
                over = exceeds(signal, limit, rate)
                for trial in np.flatnonzero(over.any(1)):
                    name = names[over[trial].argmax()]
                    self.reasons[rows[trial]] = f"over {limit.microvolts:g} µV on {name}"
        kept = self.reasons[rows] == ""
        if steps.baseline:
            self.baselines.append(baseline[kept])
        return eeg if kept.all() else eeg[kept]

    def rest(self, subject: str, spelling: Mapping[str, str]) -> xr.Dataset:
        table = dict(self.table)
        for name in table.keys() & _SPELLED:
            table[name] = as_text(table[name], lambda word: spelling.get(word, word))
        removed: Labelled = {"baseline": (DIMS[:2], np.concatenate(self.baselines))}
        return with_axes(
            removed if self.steps.baseline else {},
            trial_labels(table, self.reasons, subject),
            self.channels,
            self.layout.positions[self.order],
            self.survey["time"].values,
            self.attrs | {"excluded": self._exclusion(int((self.reasons == "").sum()))},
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


def _cost(survey: xr.Dataset, steps: PreprocessSettings) -> tuple[float, float, float]:
    """One subject's peak memory, seconds and disk."""
    events, channels = survey.sizes["event"], survey.sizes["channel"]
    values = int((survey["skipped"].values == "").sum()) * channels * survey.sizes["time"]
    labels = events * (16 * channels + 100 * len(survey.coords))
    signal = 4 * survey.attrs["longest_run"] + 2 * survey.attrs["held_bytes"]
    memory = (
        2e8 + 40 * PIECE_VALUES + signal + 3 * labels + (1e8 + 4e6 * channels if steps.ica else 0)
    )
    seconds = 0.3 + 1e-8 * values + 3e-8 * survey.attrs["values_read"] + (15 if steps.ica else 0)
    return memory, seconds, 4 * values + labels
