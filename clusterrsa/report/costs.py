"""What drawing the report's figures costs."""

from collections.abc import Sequence

import xarray as xr

MOST_PRELOADED = 4e6  # Bytes of a variable that is read whole, since many figures will ask for it.
_CANVAS_MEMORY = 2.5e8  # Matplotlib, and the pixels of the largest figure.
_COPIES = 3  # Of the variables that a figure draws.
_OPENING_SECONDS, _FIGURE_SECONDS = 0.1, 0.35
_PAGE_SECONDS, _ANALYSIS_SECONDS = 1.5, 1.0
# Figures take only a part of the variables along these.
_SLICED = {"other_model", "other_word"}


def drawing_memory(shown: Sequence[xr.Dataset]) -> float:
    """Peak bytes of drawing any figure of these outputs."""
    held = 0.0
    for dataset in shown:
        for variable in dataset.variables.values():
            if variable.nbytes <= MOST_PRELOADED:
                held += variable.nbytes
            elif not _SLICED & set(variable.dims):
                held += _COPIES * variable.nbytes / variable.sizes.get("subject", 1)
    return _CANVAS_MEMORY + held


def drawing_seconds(figures: int) -> float:
    return _OPENING_SECONDS + figures * _FIGURE_SECONDS


def report_seconds(analyses: int) -> float:
    """The time of a whole report, before its figures are known."""
    return _PAGE_SECONDS + _ANALYSIS_SECONDS * analyses
