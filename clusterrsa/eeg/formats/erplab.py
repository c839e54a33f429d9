"""ERPLAB's averages. Each bin's description is its word."""

from pathlib import Path

import numpy as np

from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.formats.matlab import channels_of, read_structure
from clusterrsa.eeg.source import Epoched
from clusterrsa.errors import InputError


def open_erp(path: Path) -> Epoched:
    erp = read_structure(path, "ERP", [])
    datatype = erp.get("datatype")
    if isinstance(datatype, str) and datatype.strip().upper() not in ("", "ERP", "CSD"):
        raise InputError(
            f"{path} holds spectra (its datatype is {datatype!r}), and no waveforms. Name the "
            "ERPset of the averages themselves."
        )
    count, length, rate = int(erp["nchan"]), int(erp["pnts"]), float(erp["srate"])
    bins = np.reshape(erp["bindata"], (count, length, -1)).transpose(2, 0, 1)
    return Epoched(
        name=str(path),
        channels=channels_of(erp, count),
        rate=rate,
        stated_unit="µV",
        codes=as_text(np.atleast_1d(np.array(erp["bindescr"], object))),
        onsets=np.full(len(bins), np.nan),
        columns={"n_trials": np.atleast_1d(erp["ntrials"]["accepted"]).astype(np.int64)},
        times=(round(erp["xmin"] * rate) + np.arange(length)) / rate,
        read=lambda rows, channels: bins[rows[:, None], channels].astype(np.float32, order="C"),
        # The file does not say, and ERPLAB removes a baseline unless it is told not to.
        baselined=True,
        held=bins.nbytes,
    )
