"""Refuses the steps under [preprocess] that a subject's files cannot take."""

import numpy as np

from clusterrsa.eeg import timing
from clusterrsa.eeg.settings import PreprocessSettings, Rejection
from clusterrsa.eeg.source import Epoched, Source
from clusterrsa.errors import InputError, listing


def common_times(sources: list[Source], steps: PreprocessSettings) -> np.ndarray:
    times = timing.epoch_times(sources[0], steps)
    for source in sources[1:]:
        other = timing.epoch_times(source, steps)
        if len(other) != len(times) or not np.allclose(other, times, rtol=0, atol=1e-6):
            raise InputError(
                f"{source.name} and {sources[0].name} differ in sampling rate or epoch. Make them "
                "alike with resample and epoch under [preprocess]."
            )
    return times


def check_steps(source: Source, times: np.ndarray, steps: PreprocessSettings) -> None:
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


def check_limits(limit: Rejection | None, kinds: list[str]) -> None:
    if limit and not any(map(limit.of, kinds)):
        raise InputError(
            f"preprocess.reject has no limit for the sensors {listing(dict.fromkeys(kinds))}. Give "
            "microvolts for eeg, femtotesla for mag, and femtotesla_per_cm for grad."
        )


def _check_steps_for_epochs(source: Epoched, steps: PreprocessSettings) -> None:
    too_short = steps.highpass and steps.highpass.hz * np.ptp(source.times) < 1
    for key, refused in (("ica", steps.ica), ("highpass", too_short)):
        if refused:
            raise InputError(
                f"preprocess.{key} needs more signal than the epochs in {source.name} hold. "
                "Remove it, or start from the continuous recording."
            )
    for key in ("reject", "reject_eog", "max_rejected"):
        if "n_trials" in source.columns and getattr(steps, key) is not None:
            raise InputError(f"preprocess.{key}: {source.name} holds averages; remove it.")
