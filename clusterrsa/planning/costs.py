"""The memory and time of one simulated study."""

from collections.abc import Sequence

from clusterrsa.planning.analysis import Setup

_COPIES = 2.5  # Of all subjects' trials: as simulated, and as the analysis is given them.
_ANALYSIS_BYTES = 5e8
_BYTES_PER_PAIR = 60  # For each subject, and each point of a map.
_CALL_SECONDS = 0.1
_SECONDS_PER_SUBJECT = 0.02
_SECONDS_PER_VALUE = 3e-8
_SECONDS_PER_PAIR = 2e-7
_BYTES_PER_TRIAL_PAIR, _SECONDS_PER_TRIAL_PAIR = 40, 1e-7  # One subject at a time.
_SECONDS_PER_FITTED_VALUE = 3e-7


def memory(setup: Setup, counts: Sequence[int]) -> float:
    subject = 4 * _COPIES * _values(setup) + _BYTES_PER_PAIR * _pairs(setup)
    return _ANALYSIS_BYTES + _BYTES_PER_TRIAL_PAIR * _trial_pairs(setup) + max(counts) * subject


def seconds(setup: Setup, counts: Sequence[int]) -> float:
    subject = _SECONDS_PER_SUBJECT + _SECONDS_PER_VALUE * _values(setup)
    subject += _SECONDS_PER_PAIR * _pairs(setup) + _SECONDS_PER_TRIAL_PAIR * _trial_pairs(setup)
    if setup.settings["kind"] in ("encoding", "trf"):
        subject += _SECONDS_PER_FITTED_VALUE * _values(setup)
    return (1 + len(counts)) * _CALL_SECONDS + (max(counts) + sum(counts)) * subject


def _samples(setup: Setup) -> float:
    start, stop = setup.listening.epoch
    return 1 + (stop - start) * setup.listening.rate


def _values(setup: Setup) -> float:
    """The numbers in one subject's trials."""
    return len(setup.listening.events) * len(setup.listening.channels) * _samples(setup)


def _trial_pairs(setup: Setup) -> float:
    if setup.settings["kind"] != "trial_rsa":
        return 0
    return len(setup.listening.events) ** 2 / 2


def _pairs(setup: Setup) -> float:
    """The similarities of one subject's words."""
    if setup.settings["kind"] != "rsa":
        return 0
    words = min(len(setup.vectors), setup.settings.get("top") or len(setup.vectors))
    if "is_chosen" in setup.settings["subset"]:
        words = min(words, setup.settings["words"]["is_chosen"].sum())
    points = 1 if setup.settings.get("features", "waveform") == "waveform" else _samples(setup)
    return words**2 / 2 * points
