"""How a shard's function is called, and how pieces become a dataset again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from clusterrsa.engine.plan import Part, Shard, Source
from clusterrsa.stage import Span, Stream

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr

# Gives a part's dataset, or a stretch of its span.
Load = Callable[[Part, range], "xr.Dataset"]


class BySubject(Mapping[str, "xr.Dataset"]):
    """Loads each subject's dataset when asked, and keeps none."""

    def __init__(self, parts: Mapping[str, Part], load: Callable[[Part], xr.Dataset]) -> None:
        self._parts, self._load = parts, load

    def __getitem__(self, subject: str) -> xr.Dataset:
        return self._load(self._parts[subject])

    def __contains__(self, subject: object) -> bool:
        return subject in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process cannot call back to load a dataset.
        return dict, (dict(self),)


def bind(shard: Shard, load: Load) -> Callable[[], xr.Dataset | Stream]:
    """The stage's function, with all the arguments of this shard."""
    part, span = shard.part, shard.part.stage.span

    def dataset(upstream: Part) -> xr.Dataset:
        other = upstream.stage.span
        same = span and other and (span.dim, span.size) == (other.dim, other.size)
        return load(upstream, shard.piece if same else upstream.extent)

    def gather(source: Source | list[Source]) -> Any:
        if isinstance(source, list):
            return [gather(one) for one in source]
        return BySubject(source, dataset) if isinstance(source, dict) else dataset(source)

    return partial(
        part.stage.function,
        **{name: gather(source) for name, source in part.inputs.items()},
        **{**part.stage.parameters, **part.own_parameters},
        **({"span": shard.piece} if span else {}),
    )


def whole(output: xr.Dataset | Stream) -> xr.Dataset:
    """A function's output as one dataset in memory."""
    import numpy as np

    if not isinstance(output, Stream):
        return output
    # The array grows in place, so the pieces and the whole are never held together.
    values, rows = None, 0
    for piece in output.pieces:
        if values is None:
            values = np.empty((output.most_rows, *piece.shape[1:]), piece.dtype)
        if rows + len(piece) > len(values):
            values.resize((rows + len(piece), *values.shape[1:]), refcheck=False)
        values[rows : rows + len(piece)] = piece
        rows += len(piece)
    assert values is not None, "a stream has at least one piece"
    values.resize((rows, *values.shape[1:]), refcheck=False)
    return output.rest().assign({output.variable: (output.dims, values, dict(output.attrs))})


def join(
    span: Span | None, pieces: Sequence[range], read: Callable[[range], xr.Dataset], wanted: range
) -> xr.Dataset:
    """The wanted stretch of a span, from pieces that cover it in order."""
    if span is None or list(pieces) == [wanted]:
        return read(pieces[0])
    datasets: list[xr.Dataset] = []
    totals: dict[str, np.ndarray] = {}
    for piece in pieces:
        start, stop = max(piece.start, wanted.start), min(piece.stop, wanted.stop)
        if start >= stop and not span.summed:
            continue
        dataset = read(piece)
        # Sums cover the whole span, or they would depend on where it was cut.
        for name in set(span.summed) & set(dataset.variables):
            totals[name] = totals.get(name, 0) + dataset.variables[name].values
        if start < stop:
            dataset = dataset.drop_vars(totals) if datasets and totals else dataset
            if stop - start < len(piece):
                inside = slice(start - piece.start, stop - piece.start)
                dataset = dataset.isel({span.dim: inside}, missing_dims="ignore")
            datasets.append(dataset)
    return _concatenate(datasets, span.dim, totals)


def _concatenate(
    datasets: Sequence[xr.Dataset], dim: str, totals: Mapping[str, np.ndarray]
) -> xr.Dataset:
    """Like `xr.concat`, without the cost of aligning labels that are known to agree."""
    import numpy as np
    import xarray as xr

    first = datasets[0]
    if len(datasets) == 1 and not totals:
        return first

    def joined(name: Any) -> xr.Variable:
        variable = first.variables[name]
        if name in totals:
            return xr.Variable(variable.dims, totals[name], variable.attrs)
        if dim not in variable.dims:
            return variable
        arrays = [dataset.variables[name].values for dataset in datasets]
        values = np.concatenate(arrays, variable.get_axis_num(dim))
        return xr.Variable(variable.dims, values, variable.attrs)

    return xr.Dataset(
        {name: joined(name) for name in first.data_vars},
        {name: joined(name) for name in first.coords},
        first.attrs,
    )
