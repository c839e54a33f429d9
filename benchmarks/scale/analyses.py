"""Each kind of analysis through its Python call, with its shards' allocations traced."""

import time
import tracemalloc
from functools import partial
from unittest.mock import patch

from threadpoolctl import threadpool_limits

import clusterrsa
from benchmarks.harness import show
from benchmarks.scale.costs import Cost, faults, heading
from benchmarks.scale.studies import SHAPES, TENFOLD, USUAL, USUAL_IN_WORDS, study
from clusterrsa.engine.direct import DirectRunner

DRAWS = {"permutations": 1000}
ANALYSES = {
    "Waveform": partial(clusterrsa.rsa, **DRAWS),
    "Time": partial(clusterrsa.rsa, features="time", **DRAWS),
    "Searchlight": partial(clusterrsa.rsa, features="searchlight", step=0.1, **DRAWS),
    "Crossnobis": partial(clusterrsa.rsa, metric="crossnobis", **DRAWS),
    "`trial_rsa`": clusterrsa.trial_rsa,
    "`encoding`": partial(clusterrsa.encoding, **DRAWS),
    "`priming`": partial(clusterrsa.priming, **DRAWS),
    "`erp`": lambda data, models: clusterrsa.erp(data, **DRAWS),
    "`behavior`": lambda data, models: clusterrsa.behavior(data, by="role"),
}
# What Python and xarray allocate around any shard. Workers set aside far more for the interpreter.
SLACK = 2e6


def measure(work):
    """Tracing is slow, so it takes a second run of one shard of each sort, and is not timed."""
    run, peaks, excess, untimed = DirectRunner._run, {}, [], []

    def traced(runner, shard):
        stage = shard.part.stage
        if (sort := (stage.function, shard.memory)) not in peaks:
            start = time.process_time()
            tracemalloc.start()
            run(runner, shard)
            peaks[sort] = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            untimed.append(time.process_time() - start)
            if (share := peaks[sort] / (shard.memory + SLACK)) > 1:
                excess.append(f"{stage.name} took {share:.1f} times its estimate")
        return run(runner, shard)

    with patch.object(DirectRunner, "_run", traced), threadpool_limits(1):
        start = time.process_time()
        work()
        seconds = time.process_time() - start - sum(untimed)
    return Cost(seconds, max(peaks.values()), "; ".join(excess))


def run(chosen):
    if not (analyses := chosen(ANALYSES)):
        return
    costs = {}
    for analysis in analyses.values():
        analysis(*study(**USUAL))  # Compiles the kernels.
    heading(
        f"Analyses with 1,000 permutations: seconds of CPU (MB of a shard). {USUAL_IN_WORDS}",
        *("Shape", *analyses),
    )
    for shape, changes in SHAPES.items():
        data = study(**USUAL | changes)
        costs[shape] = {name: measure(partial(call, *data)) for name, call in analyses.items()}
        show(shape, *costs[shape].values())
    for name in analyses:
        yield from faults(name, {shape: row[name] for shape, row in costs.items()}, TENFOLD)
