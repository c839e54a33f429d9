"""ERPLAB's event lists, as it saves them in text files."""

import re
from pathlib import Path

import pandas as pd

from clusterrsa.eeg.labels import erplab_word
from clusterrsa.errors import InputError
from clusterrsa.tables import read_text

_NUMBER = r"[-+]?(?:\d+\.?\d*|NaN)"
_EVENT = re.compile(
    rf"\s*\d+\s+(?P<epoch>\d+)\s+(?P<code>{_NUMBER})\s+(?P<label>\S.*?)\s+(?P<onset>{_NUMBER})"
    rf"\s+{_NUMBER}\s+(?P<milliseconds>{_NUMBER})\s+[01]{{8}}\s+(?P<artefacts>[01]{{8}})"
    r"\s+(?P<enable>-?[01])\s*(?:\[(?P<bins>[\d\s]*)\])?\s*"
)
# Empty lines, comments, and the descriptions of the bins.
_NO_EVENT = re.compile(r"\s*(#.*|bin\s+\d+.*)?")
_BREAKS = ("-99", "-88")


def read_event_list(path: Path) -> pd.DataFrame | None:
    """The events, indexed by line, or None if the file is another kind of table.

    A label is the event's word. Events that are disabled or have an artefact flag are skipped.
    """
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".numbers"):
        return None
    lines = enumerate(read_text(path).split("\n"), 1)
    rows = {}
    for number, line in lines:
        if _NO_EVENT.fullmatch(line):
            continue
        event = _EVENT.fullmatch(line)
        if event:
            rows[number] = _row(event)
        elif rows:
            raise InputError(
                f"{path}, line {number}: this is no event of an ERPLAB event list. Export the "
                "list again."
            )
        else:
            return None
    return pd.DataFrame.from_dict(rows, orient="index") if rows else None


def _row(event: re.Match[str]) -> dict[str, object]:
    is_break = event["code"] in _BREAKS
    return {
        "onset": float(event["onset"]),
        "code": event["code"],
        "word": "" if is_break else erplab_word(event["label"]),
        "label": event["label"].strip('"'),
        "duration": float(event["milliseconds"]) / 1000,
        "bepoch": int(event["epoch"]),
        "bins": " ".join((event["bins"] or "").split()),
        "skip": event["enable"] != "1" or "1" in event["artefacts"],
    }
