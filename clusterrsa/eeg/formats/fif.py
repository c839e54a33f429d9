"""MNE's own files: continuous, epochs or averages, whatever they are named."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic_core import from_json

from clusterrsa.eeg.columns import as_text, from_frame
from clusterrsa.eeg.formats.fif_averages import EVOKED, read_averages
from clusterrsa.eeg.formats.fif_tags import MATRICES, Tags, later_parts, read_tags, unescape
from clusterrsa.eeg.formats.objects import from_epochs, from_evokeds, from_raw, known_onsets
from clusterrsa.eeg.source import Channels, Epoched, Source, compact, in_metres, microvolts

# The kinds of block, and of the tags within them, as mne.io.constants.FIFF numbers them.
_PROJECTOR, _LONG_NAMES = 314, 113
_INFO, _RATE, _CHANNEL = 101, 201, 203
_BADS, _NAMES = 359, 3507
_EVENTS, _EVENT_LIST, _METADATA, _TEXT = 361, 3561, 3811, 206
_EPOCHS, _DATA, _FIRST, _LAST, _BASELINE = 373, 302, 208, 209, 3568
_SELECTION, _DROP_LOG, _EVENT_RATE = 3800, 3801, 3803
_KINDS, _VOLTS = {2: "eeg", 202: "eog"}, 107
_CHANNEL_RECORD = np.dtype(
    {
        "names": ["kind", "scale", "position", "unit", "name"],
        "formats": [">i4", ">f4", "3>f4", ">i4", "S16"],
        "offsets": [8, 16, 24, 72, 80],
    }
)


def open_fif(path: Path) -> Source:
    tags, *others = map(read_tags, [path, *later_parts(path)])
    if _is_plain(tags) and not others and path.suffix != ".gz":
        return _plain_epochs(path, tags)
    import mne

    if _EPOCHS in tags:
        return from_epochs(mne.read_epochs(path, preload=False, verbose="error"), str(path))
    if EVOKED in tags:
        return from_evokeds(read_averages(path, tags), str(path))
    return from_raw(mne.io.read_raw_fif(path, verbose="error"), str(path))


def _is_plain(tags: Tags) -> bool:
    if _EPOCHS not in tags or _PROJECTOR in tags or _LONG_NAMES in tags:
        return False
    return _EVENT_RATE in tags[_EPOCHS] and tags[_EPOCHS][_DATA][0].type in MATRICES


def _plain_epochs(path: Path, tags: Tags) -> Epoched:
    """The usual epochs file, without MNE, which would take longer than most analyses do."""
    mapped = np.memmap(path, mode="r").data

    def content(block: int, kind: int) -> bytes:
        return b"".join(mapped[tag.start : tag.start + tag.size] for tag in tags[block][kind])

    def number(block: int, kind: int, dtype: str) -> float:
        return np.frombuffer(content(block, kind), dtype).item()

    records = np.frombuffer(content(_INFO, _CHANNEL), _CHANNEL_RECORD)
    samples, _, codes = np.frombuffer(content(_EVENTS, _EVENT_LIST), ">i4").reshape(-1, 3).T
    pairs = (pair.rpartition(":") for pair in unescape(content(_EVENTS, _TEXT)).split(";"))
    labels = {code: label for label, _, code in pairs}
    distinct, which = np.unique(codes, return_inverse=True)
    table = pd.DataFrame(from_json(content(_METADATA, _TEXT) or b"[]"))
    selection = np.frombuffer(content(_EPOCHS, _SELECTION), ">i4").astype(int)
    rate = number(_INFO, _RATE, ">f4")
    times = np.arange(number(_EPOCHS, _FIRST, ">i4"), number(_EPOCHS, _LAST, ">i4") + 1) / rate
    (data,) = tags[_EPOCHS][_DATA]
    # With a value for each sample, NumPy multiplies whole epochs at a time.
    scales = np.outer(records["scale"], np.full(len(times), 1e6, np.float32))

    def read(rows: np.ndarray, channels: list[int]) -> np.ndarray:
        # Each piece is mapped anew, so that the pages of earlier ones leave memory.
        shape = len(samples), len(records), len(times)
        stored = np.memmap(path, MATRICES[data.type], "r", data.start, shape)
        return microvolts(stored[compact(rows)][:, compact(channels)], scales[channels])

    return Epoched(
        name=str(path),
        channels=_channels(records, unescape(content(_BADS, _NAMES))),
        rate=rate,
        codes=as_text(labels.get(str(code), code) for code in distinct)[which],
        onsets=known_onsets(samples.astype(int), selection, number(_EPOCHS, _EVENT_RATE, ">f4")),
        columns=from_frame(table.drop(columns="index", errors="ignore")),
        times=times,
        read=read,
        baselined=_BASELINE in tags[_EPOCHS],
        numbers=selection,
        original_count=len(from_json(content(_EPOCHS, _DROP_LOG))),
    )


def _channels(records: np.ndarray, bad: str) -> Channels:
    kinds = np.where(records["unit"] == _VOLTS, records["kind"], 0).tolist()
    return Channels(
        [name.split(b"\0")[0].decode() for name in records["name"]],
        [_KINDS.get(kind, "misc") for kind in kinds],
        in_metres(records["position"].astype(float)),
        tuple(name.replace("{COLON}", ":") for name in bad.split(":") if name),
    )
