"""The steps that make overlapping epochs safe to analyse, and whitening, for any kind."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from clusterrsa.analyses import speech_costs
from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError, listing
from clusterrsa.kernels.estimators import cut_into_blocks
from clusterrsa.labelled.shared_response import SharedResponse
from clusterrsa.labelled.timeline import (
    RESPONSE,
    Timeline,
    adaptation,
    gaps,
    known_durations,
    margin_seconds,
    presented_words,
    sampling_rate,
    with_envelope,
)
from clusterrsa.labelled.trials import pieces, word_codes
from clusterrsa.schema import columns
from clusterrsa.settings import Settings
from clusterrsa.stage import Stage, each

# Onsets that usually lie closer than this are not the times of words.
_FASTEST_PACE = 0.04
# Seconds between spoken words, and their interquartile range as a share of that.
_SLOWEST_SPEECH, _STEADIEST_SPEECH = 0.6, 0.3
_EVENT_COLUMNS = ["word", "onset", "run", "duration"]


class SpeechSteps(Settings):
    """What is taken out of the trials before any model is scored."""

    remove_shared: bool | None = Field(
        default=None,
        description="Remove the response that all words share: to each onset, to a word's lasting, "
        "and to the envelope of any audio. Default: where epochs overlap, but not for `plain`.",
    )
    whiten: bool | None = Field(
        default=None,
        description="Weight channels, and the samples of a waveform, by their noise. Default: "
        "wherever there are single trials, but not for `plain`.",
    )


@dataclass(frozen=True)
class Pace:
    """What the subjects' events tell of overlap.

    Attributes
    ----------
    overlaps
        Whether another word's response reaches into any analysed epoch.
    untimed
        The subjects whose onsets are unknown.
    without_durations
        The subjects who heard speech, to judge by its pace, and whose words' durations are unknown.
    samples
        The length of the longest subject's `Timeline`.
    """

    overlaps: bool
    untimed: tuple[str, ...]
    without_durations: tuple[str, ...]
    samples: int

    @classmethod
    def of(cls, materials: Materials, words: Collection[str]) -> "Pace":
        pace, overlapped = materials.once(_pace_of_all_words)
        return replace(pace, overlaps=not overlapped.isdisjoint(words))

    def settle(self, key: str, given: bool | None, subjects: Sequence[str]) -> bool:
        """Whether a step that needs onsets runs, given its setting."""
        timed = len(self.untimed) < len(subjects)
        if given and not timed:
            raise InputError(
                f"{key} needs single trials and the onsets of the words. Add an `onset` column in "
                "seconds, or remove the key."
            )
        return self.overlaps and timed if given is None else given

    def notes(self) -> list[str]:
        """What the steps have to do without."""
        notes = []
        if self.untimed:
            notes.append(
                f"The onsets of {listing(self.untimed)} are unknown, so the overlap between their "
                "epochs stays in. Add an `onset` column in seconds."
            )
        if self.without_durations:
            notes.append(
                f"The words' durations are unknown for {listing(self.without_durations)}, so each "
                "is taken to last until the next word, or for the usual time before a pause. Any "
                "response to how long a word really lasts may be left. Add a `duration` column."
            )
        return notes


def _pace_of_all_words(materials: Materials) -> tuple[Pace, set[str]]:
    """The pace, and the words into whose epochs another word's response ever reaches."""
    if materials.averaged:
        return Pace(False, materials.subjects, (), 0), set()
    times = materials.times
    reach = max(times[-1], RESPONSE[1]) - min(times[0], 0)
    overlapped: set[str] = set()
    untimed, without_durations = [], []
    longest = 0
    for subject in materials.subjects:
        presented = presented_words(materials.event_table(subject))
        after = gaps(presented)
        nearest = np.minimum(after, np.roll(after, 1))
        overlapped.update(presented["word"].to_numpy()[nearest < reach])
        if not _is_timed(presented, materials.trial_table(subject)["event"], times):
            untimed.append(subject)
            continue
        seconds = np.minimum(after, 2 * margin_seconds(times)).sum()
        longest = max(longest, round(seconds * sampling_rate(times)))
        if np.isnan(known_durations(presented)).mean() > 0.5 and _is_speech(after):
            without_durations.append(subject)
    return Pace(bool(overlapped), tuple(untimed), tuple(without_durations), longest), overlapped


def timeline_stage(
    materials: Materials, pace: Pace, words: Sequence[str], blocks: int, remove_shared: bool
) -> Stage:
    """Each subject's `Timeline` and, if it is to be removed, their `SharedResponse`.

    The response is fitted in each of the `blocks` that the trials of the `words` are cut into.
    Read the stage's datasets with the two classes' `from_dataset`.
    """
    inputs = {"survey": materials.surveys, "trials": materials.tables}
    parameters: dict[str, Any] = {"times": materials.times, "words": (), "blocks": 0}
    if materials.envelope:
        inputs["sound"] = materials.envelope.stage
    if remove_shared:
        inputs["trials"] = materials.trials
        parameters |= {"words": tuple(words), "blocks": blocks}
    cost = speech_costs.timeline(materials, pace.samples, parameters["blocks"])
    subjects = each(materials.subjects)
    return Stage("overlap of words", fit_timeline, inputs, parameters, subjects, version=2, **cost)


def removed_predictors(materials: Materials) -> list[str]:
    """What the shared response is a response to, in words."""
    predictors = ["onset", "duration"]
    if materials.envelope:
        predictors.append("envelope")
    if materials.once(_has_adaptation):
        predictors.append("spacing")
    return predictors


def _has_adaptation(materials: Materials) -> bool:
    sessions = (presented_words(materials.event_table(subject)) for subject in materials.subjects)
    return any(len(words) and len(adaptation(words)) for words in sessions)


def fit_timeline(
    survey: xr.Dataset,
    trials: xr.Dataset,
    times: np.ndarray,
    words: tuple[str, ...],
    blocks: int,
    sound: xr.Dataset | None = None,
) -> xr.Dataset:
    """One subject's timeline, with a fit unless `blocks` is 0. It is empty without onsets."""
    events = columns(survey, "event")
    presented = presented_words(events.filter(_EVENT_COLUMNS))
    trial_events = trials.variables["event"].values
    if not _is_timed(presented, trial_events, times):
        return xr.Dataset()
    timeline = Timeline.of(presented, trial_events, times)
    if sound is not None:
        timeline = with_envelope(timeline, presented, events, sound)
    if not blocks:
        return timeline.to_dataset()
    # A trial of another word joins the block of the analysed trial before it.
    own_blocks = cut_into_blocks(word_codes(trials, words) >= 0, blocks)
    all_blocks = np.maximum.accumulate(np.maximum(own_blocks, 0))
    signal = pieces(trials, np.arange(len(trial_events)))
    return SharedResponse.fit(timeline, signal, all_blocks, times).to_dataset()


def _is_speech(seconds_apart: np.ndarray) -> bool:
    """Words on a screen come at a slower or a steadier pace than spoken ones."""
    quick, usual, slow = np.quantile(seconds_apart, [0.25, 0.5, 0.75], method="nearest")
    return bool(usual < _SLOWEST_SPEECH and slow - quick > _STEADIEST_SPEECH * usual)


def _is_timed(presented: pd.DataFrame, trial_events: Any, times: np.ndarray) -> bool:
    if len(times) < 2 or (presented.index.get_indexer(trial_events) < 0).any():
        return False
    return bool(np.median(gaps(presented)) >= _FASTEST_PACE)
