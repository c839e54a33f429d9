import numpy as np
import xarray as xr

from clusterrsa.engine.direct import DirectRunner
from clusterrsa.stage import Stage, Stream
from clusterrsa.study.provenance import published


def rows(count):
    pieces = (np.full((1, 2), row) for row in range(count))
    return Stream("large", ("row", "column"), pieces, lambda: xr.Dataset(attrs={"notes": []}))


def test_a_streamed_result_is_stored_without_being_held_whole():
    result = Stage("main", rows, parameters={"count": 3}, memory=1e6, disk=1e12)
    stage, runner = published(result, "results.zarr/main", "rsa", {"seed": 1}), DirectRunner(1)
    assert stage.memory == result.memory
    assert isinstance(stage.function(**stage.parameters), Stream)
    runner.compute([stage])
    stored = runner.read(stage)
    assert stored["large"].shape == (3, 2)
    assert stored.attrs.keys() == {"notes", "kind", "seed", "software"}
