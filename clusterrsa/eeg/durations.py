"""How long each word lasts, from whatever its events say."""

import numpy as np
import pandas as pd

from clusterrsa.text import match

# A trigger pulse is brief, and as long as the others to within a sample at 100 Hz.
_LONGEST_PULSE = 0.1
_PULSE_JITTER = 0.011
# No word lasts this many seconds, and none is over in this many milliseconds.
_LONGEST_WORD = 20.0


def with_durations(events: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The events with `duration` in seconds, which is NaN where it is unknown.

    It comes from a column of that name, or else from `offset` or `end`. A column of that name
    that holds text is kept as `user_duration`.

    Examples
    --------
    >>> words = {"word": np.array(["a", "cat"]), "onset": np.array([1.0, 2.0])}
    >>> with_durations(words | {"offset": np.array([1.25, 2.5])})["duration"].tolist()
    [0.25, 0.5]
    >>> with_durations(words | {"duration": np.array([0.004, 0.004])})["duration"].tolist()
    [nan, nan]
    """
    events = dict(events)
    is_word = events["word"] != ""
    if "duration" in events and events["duration"].dtype == object:
        text = events.pop("duration")
        if not np.isin(text, ["", "n/a", "NA"]).all():
            events["user_duration"] = text
        events["duration"] = pd.to_numeric(text, errors="coerce")
    durations = np.full(len(is_word), np.nan)
    if "duration" in events:
        durations = _in_seconds(events["duration"].astype(float), is_word)
    if np.isnan(durations).all():
        durations = _in_seconds(_until_offsets(events), is_word)
    return events | {"duration": durations}


def are_nominal(durations: np.ndarray) -> bool:
    """Whether markers have no length of their own: only one sample, or a trigger's pulse."""
    known = durations[~np.isnan(durations)]
    if not len(known):
        return True
    return bool(known.max() < _LONGEST_PULSE and np.ptp(known) <= _PULSE_JITTER)


def _in_seconds(durations: np.ndarray, is_word: np.ndarray) -> np.ndarray:
    durations = np.where(np.isfinite(durations) & (durations >= 0), durations, np.nan)
    if are_nominal(durations[is_word]):
        return np.full(len(durations), np.nan)
    if np.nanmedian(durations[is_word]) > _LONGEST_WORD:
        return durations / 1000
    return durations


def _until_offsets(events: dict[str, np.ndarray]) -> np.ndarray:
    """Each offset less its onset, where the events have both."""
    unknown = np.full(len(events["word"]), np.nan)
    # Where the recording gives the onsets, a log's offsets go with the log's own.
    onsets = events.get("user_onset", events.get("onset", unknown))
    columns = list(events.values())
    for at in match(["offset", "end"], events):
        if at < 0 or onsets.dtype == object:
            continue
        offsets = pd.to_numeric(columns[at], errors="coerce").astype(float)
        durations = (offsets - onsets).round(9)
        # An offset that comes before its onset is something else, such as a delay.
        if not (durations < 0).any() and not np.isnan(durations).all():
            return durations
    return unknown
