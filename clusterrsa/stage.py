"""The contract between the science and the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr


@dataclass(frozen=True)
class Span:
    """A dimension that the engine may cut wherever it likes, at multiples of `step`.

    The stage's function gets its piece as `span=range(start, stop)`. Pieces are joined along
    `dim`. Of the variables that lack `dim`, those in `summed` are added up, and the others must
    be the same in every piece. `memory` and `seconds` are the cost of one position.
    """

    dim: str
    size: int
    memory: float = 0
    seconds: float = 0
    step: int = 1
    summed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stream:
    """A dataset whose largest variable arrives in pieces along its first dimension.

    `rest` is called after the last piece, and gives the coordinates and all else. There is at
    least one piece, which may be empty. `most_rows`, if known, lets them be stored with less
    padding.
    """

    variable: str
    dims: tuple[str, ...]
    pieces: Iterable[np.ndarray]
    rest: Callable[[], xr.Dataset]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    most_rows: int = 0


@dataclass(frozen=True, eq=False)
class Stage:
    """A pure function from xarray datasets to a dataset.

    The function is called with keywords: its `inputs`, its `parameters`, the subject's own
    parameters and its `span`. It must not change them. An input arrives as a Dataset, and a list
    of inputs as a list. An input that is split by subject arrives as this subject's dataset or, if
    this stage is not split, as a mapping that loads each subject's dataset when asked. An input
    with the same span (dimension and size) arrives cut to this shard's piece.

    Attributes
    ----------
    name
        For people. It is no part of the fingerprint, so equal stages are computed once.
    parameters
        Plain values, arrays, pandas objects, dataclasses or settings. A `Path` anywhere inside
        counts by the content of its file or folder.
    subjects
        Splits the stage into one part for each subject, with that subject's own parameters.
    memory, seconds
        A shard's peak bytes and time on one core, before the span's share. `memory` counts the
        inputs and the output, leaves out the interpreter, and must never be too low.
    disk
        Bytes that the whole stage stores.
    publish
        A place in the run folder, which may hold `{subject}`, where the dataset is kept as zarr
        for users. Its large variables are read lazily. A published stage has no span.
    gpu
        Whether the function uses a GPU where it finds one. With `gpus` in the site file, these
        stages and no others run in jobs that have one.
    version
        Raise it when the function's results change.
    """

    name: str
    function: Callable[..., xr.Dataset | Stream]
    inputs: Mapping[str, Stage | Sequence[Stage]] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    subjects: Mapping[str, Mapping[str, Any]] | None = None
    span: Span | None = None
    memory: float = 0
    seconds: float = 0
    disk: float = 0
    publish: str | None = None
    version: int = 1
    gpu: bool = False

    def only(self, subjects: Iterable[str]) -> Stage:
        """The same stage for fewer subjects. Their stored parts stay valid."""
        assert self.subjects is not None
        return replace(self, subjects={subject: self.subjects[subject] for subject in subjects})


def each(subjects: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A split by subject in which no subject has parameters of their own."""
    return {subject: {} for subject in subjects}
