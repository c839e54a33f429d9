"""Files as other programs write them, which MNE's own exports never are."""

import numpy as np
from scipy.io import savemat

from tests.eeg.helpers import CHANNELS

STORY = [
    "apple",
    "river",
    "stone",
    "cloud",
    "tiger",
    "house",
    "green",
    "music",
    "paper",
    "table",
    "night",
    "horse",
]
TIMES = np.arange(12) * 3 + 2
SIGNAL = np.random.default_rng(0).normal(0, 10, (4, 4000))  # µV at 100 Hz
SHORT = {"epoch": [-0.1, 0.4]}


def write_set(path, data, events, rate=100, xmin=0.0, chanlocs=None, **fields):
    """A two-file set of (channel, time) or (channel, time, epoch)."""

    def structures(columns):
        return np.rec.fromarrays(
            [np.array(c, object) for c in columns.values()], names=list(columns)
        )

    data.astype("<f4").ravel("F").tofile(path.with_suffix(".fdt"))
    header = {
        "nbchan": len(data),
        "pnts": data.shape[1],
        "trials": np.atleast_3d(data).shape[2],
        "srate": rate,
        "xmin": xmin,
        "data": path.with_suffix(".fdt").name,
        "chanlocs": structures({"labels": CHANNELS[: len(data)]} | (chanlocs or {})),
        "event": structures(events),
    }
    if "urevent" in fields:
        fields["urevent"] = structures(fields["urevent"])
    savemat(path, header | fields, appendmat=False)
    return path


def write_vhdr(path, markers, more="", unit="µV", encoding="utf-8", data=None):
    """SIGNAL, with markers as (type, description, sample from 0, size)."""
    data = data or f"{path.stem}.eeg"
    SIGNAL.T.astype("<f4").tofile(path.with_name(data))
    common = f"[Common Infos]\nCodepage={'UTF-8' if encoding == 'utf-8' else 'ANSI'}\n"
    channels = "".join(f"Ch{n}={name},,1,{unit}\n" for n, name in enumerate(CHANNELS[:4], 1))
    path.write_text(
        f"Brain Vision Data Exchange Header File Version 1.0\n{common}DataFile={data}\n"
        "MarkerFile=$b.vmrk\nDataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=4\n"
        f"SamplingInterval=10000\n{more}[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n"
        f"[Channel Infos]\n{channels}",
        encoding,
        newline="\r\n",
    )
    lines = [f"Mk{n}={m[0]},{m[1]},{m[2] + 1},{m[3]},0\n" for n, m in enumerate(markers, 1)]
    path.with_suffix(".vmrk").write_text(
        f"Brain Vision Data Exchange Marker File, Version 1.0\n{common}[Marker Infos]\n"
        + "".join(lines),
        encoding,
        newline="\r\n",
    )
    return path


def write_edf(path, signals, annotations=(), starts=None, encoding="utf-8"):
    """Records of 1 s. A signal is (label, unit, values, largest value, transducer if any).

    A .bdf holds its values as they are, where `largest` is None. `starts` makes it EDF+D.
    """
    size = 3 if path.suffix == ".bdf" else 2
    kind, top, records = path.suffix[1:].upper(), 2 ** (8 * size - 1) - 1, 40
    times = np.arange(records) if starts is None else starts
    lists = [f"+{start}\x14\x14\0".encode() for start in times]
    for at, (onset, duration, text) in enumerate(annotations):
        lists[at % records] += f"{onset:+}\x15{duration}\x14{text}\x14\0".encode(encoding)
    rows, stored = [], []
    for label, unit, values, largest, *transducer in signals:
        integers = np.rint(values if largest is None else values / largest * top).astype("<i4")
        stored.append(integers.view("u1").reshape(-1, 4)[:, :size].reshape(records, -1))
        limit = largest or 262143
        count = len(values) // records
        rows.append((label, "".join(transducer), unit, -limit, limit, -top, top, "", count, ""))
    rows.append((f"{kind} Annotations", "", "", -1, 1, -top, top, "", 120 // size, ""))
    stored.append(np.array([list(each.ljust(120, b"\0")) for each in lists], "u1"))
    header = ("\xffBIOSEMI" if size == 3 else "0").ljust(168) + "01.01.2010.00.00"
    header += f"{256 * (len(rows) + 1):<8}{kind + ('+C' if starts is None else '+D'):<44}"
    header += f"{records:<8}{1:<8}{len(rows):<4}"
    for at, width in enumerate((16, 80, 8, 8, 8, 8, 8, 80, 8, 32)):
        header += "".join(str(row[at]).ljust(width) for row in rows)
    path.write_bytes(header.encode("latin-1") + np.hstack(stored).tobytes())
    return path


def eeg_signals(unit="uV", size=1.0):
    largest = 100 / size if size > 100 else round(100 / size)
    return [(name, unit, x / size, largest) for name, x in zip(CHANNELS, SIGNAL, strict=False)]


def story(words=STORY, times=TIMES):
    return [(int(onset), 0, word) for onset, word in zip(times, words, strict=True)]


def expected(times=TIMES):
    """SIGNAL's epochs, as SHORT cuts them."""
    return np.stack([SIGNAL[:, at - 10 : at + 41] for at in np.asarray(times) * 100])
