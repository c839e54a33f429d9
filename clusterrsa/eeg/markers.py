"""All the markers of a recording: its annotations, and the changes on its trigger channel."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from clusterrsa.eeg import labels
from clusterrsa.eeg.columns import Columns, as_text, stack, take
from clusterrsa.eeg.source import Continuous
from clusterrsa.eeg.trigger_line import SETTLING, Changes, NoCodes, read_changes

MASKED = "outside events.mask"
REMARK = "a comment in the recording"


class Markers(NamedTuple):
    """Markers in time order. `columns` has `onset` in seconds, `code`, and the file's others.

    `reasons` says why one cannot stand for a stimulus, or is "". `on_line` is true for those
    that come from the trigger channel.
    """

    columns: Columns
    reasons: np.ndarray
    on_line: np.ndarray

    def take(self, rows: np.ndarray) -> "Markers":
        return Markers(take(self.columns, rows), self.reasons[rows], self.on_line[rows])

    def usable(self) -> Columns:
        return take(self.columns, self.reasons == "")


def read_markers(
    source: Continuous,
    wanted: Iterable[object] = (),
    mask: int | None = None,
    channel: str | None = None,
) -> Markers:
    """Every annotation, and every code on the trigger channel.

    Parameters
    ----------
    source
        The recording.
    wanted
        The codes that are looked for, which tell the words' bits from other inputs.
    mask
        The bits of each numeric code to keep.
    channel
        The trigger channel, if it is not the usual one.
    """
    wanted = list(wanted)
    noted = _annotations(source, mask)
    noted.reasons[_typed_in(noted.columns["code"], wanted) & (noted.reasons == "")] = REMARK
    values = labels.trigger_values(wanted)
    try:
        changes = read_changes(source, values[values > 0], mask, channel)
    except NoCodes:
        codes = noted.usable()["code"]
        if channel or not (labels.has_code(codes, wanted).any() if wanted else len(codes)):
            raise
        return noted
    new = ~_noted_too(changes, noted.columns, source.rate)
    if not new.any():
        return noted
    pulses = {"onset": changes.onsets[new], "code": as_text(changes.values[new])}
    both = Markers(
        stack([noted.columns, pulses]),
        np.concatenate([noted.reasons, changes.reasons[new]]),
        np.concatenate([noted.on_line, np.ones(new.sum(), bool)]),
    )
    return both.take(np.argsort(both.columns["onset"], kind="stable"))


def masked(codes: np.ndarray, mask: int | None) -> np.ndarray:
    """The codes, of which those that are numbers keep only the mask's bits."""
    if mask is None:
        return codes
    values = labels.trigger_values(codes)
    return np.where(values > 0, as_text(values & mask), codes)


def _annotations(source: Continuous, mask: int | None) -> Markers:
    reasons = source.marks.copy()
    codes = masked(source.codes, mask)
    reasons[(codes == "0") & (source.codes != "0")] = MASKED
    columns = {**source.columns, "onset": source.onsets, "code": codes}
    markers = Markers(columns, reasons, np.zeros(len(codes), bool))
    markers = markers.take(np.argsort(source.onsets, kind="stable"))
    markers.reasons[_settling(markers.columns, source.rate)] = SETTLING
    return markers


def _typed_in(codes: np.ndarray, wanted: list[object]) -> np.ndarray:
    """BrainVision's comments that read like a wanted code, where `Stimulus` markers bring those."""
    kinds = as_text(codes, lambda code: code.partition("/")[0])
    is_wanted = labels.has_code(codes, wanted)
    sent = is_wanted & (kinds == "Stimulus")
    noted = is_wanted & (kinds == "Comment")
    return noted & (noted.sum() < sent.sum() / 4)


def _settling(markers: Columns, rate: float) -> np.ndarray:
    """Codes that a recorder noted one sample before the rest of their lines rose."""
    values = labels.trigger_values(markers["code"])
    rows = np.flatnonzero(values > 0)
    first, second = values[rows[:-1]], values[rows[1:]]
    one_apart = np.rint(np.diff(markers["onset"][rows]) * rate) == 1
    return rows[:-1][one_apart & (first != second) & (first & second == first)]


def _noted_too(changes: Changes, annotations: Columns, rate: float) -> np.ndarray:
    """Files often hold each trigger twice, on the channel and as an annotation."""
    samples = np.rint(annotations["onset"] * rate)
    values = labels.trigger_values(annotations["code"])
    noted = set(zip(samples.tolist(), values.tolist(), strict=True))
    pulses = zip(np.rint(changes.onsets * rate).tolist(), changes.values.tolist(), strict=True)
    found = [any((sample + lag, value) in noted for lag in (-1, 0, 1)) for sample, value in pulses]
    return np.array(found, bool)
