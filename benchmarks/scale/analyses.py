"""Each kind of analysis through its Python call, with its shards' allocations traced."""

import time
import tracemalloc
from collections import Counter
from functools import partial
from unittest.mock import patch

from threadpoolctl import threadpool_limits

import clusterrsa
from benchmarks.harness import show
from benchmarks.scale.costs import Cost, faults, heading, mistimed
from benchmarks.scale.studies import (
    SHAPES,
    TENFOLD,
    USUAL,
    USUAL_IN_WORDS,
    as_numbers,
    groups,
    in_context,
    study,
)
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.errors import InputError

DRAWS = {"permutations": 1000}
ANALYSES = {
    "Waveform": partial(clusterrsa.rsa, **DRAWS),
    "Time": partial(clusterrsa.rsa, features="time", **DRAWS),
    "Searchlight": partial(clusterrsa.rsa, features="searchlight", step=0.1, **DRAWS),
    "Crossnobis": partial(clusterrsa.rsa, metric="crossnobis", **DRAWS),
    "Time by time": partial(clusterrsa.rsa, features="time_by_time", window=(0, 0.09), **DRAWS),
    "`band`": partial(clusterrsa.rsa, band=(15, 30), **DRAWS),
    "`by`": partial(clusterrsa.rsa, by="task", **DRAWS),
    "`between`": lambda data, models: clusterrsa.rsa(
        data, models, between="group", subjects=groups(data), **DRAWS
    ),
    "`trial_rsa`": clusterrsa.trial_rsa,
    "`trial_rsa` in context": lambda data, models: clusterrsa.trial_rsa(
        data, in_context(data, models)
    ),
    "`encoding`": partial(clusterrsa.encoding, **DRAWS),
    "`encoding` in context": lambda data, models: clusterrsa.encoding(
        data, in_context(data, models), **DRAWS
    ),
    "`regression`": lambda data, models: clusterrsa.regression(data, as_numbers(models), **DRAWS),
    "`trf`": partial(clusterrsa.trf, components=4, **DRAWS),
    "`priming`": partial(clusterrsa.priming, **DRAWS),
    "`erp`": lambda data, models: clusterrsa.erp(data, **DRAWS),
    "`behavior`": lambda data, models: clusterrsa.behavior(data, by="role"),
}
# What Python and xarray allocate around any shard. Workers set aside far more for the interpreter.
SLACK = 2e6


def measure(work):
    """Tracing is slow, so it takes a second run of one shard of each sort, and is not timed."""
    run, peaks, excess, untimed = DirectRunner._run, {}, [], []
    taken, estimated = Counter(), Counter()

    def traced(runner, shard):
        stage = shard.part.stage
        start = time.process_time()
        if (sort := (stage.function, shard.memory)) not in peaks:
            tracemalloc.start()
            try:
                run(runner, shard)
                peaks[sort] = tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()
            if (share := peaks[sort] / (shard.memory + SLACK)) > 1:
                excess.append(f"{stage.name} took {share:.1f} times its memory")
        middle = time.process_time()
        dataset = run(runner, shard)
        untimed.append(middle - start)
        function = getattr(stage.function, "__name__", stage.name)
        taken[function] += time.process_time() - middle
        estimated[function] += shard.seconds
        return dataset

    with patch.object(DirectRunner, "_run", traced), threadpool_limits(1):
        start = time.process_time()
        try:
            work()
        except InputError:  # Such as groups of one subject.
            return None
        seconds = time.process_time() - start - sum(untimed)
    if fault := mistimed(taken.total(), estimated.total()):
        worst = max(taken, key=lambda name: abs(taken[name] - estimated[name]))
        excess.append(f"{fault} ({worst}: {taken[worst]:.1f} s for {estimated[worst]:.1f})")
    return Cost(seconds, max(peaks.values()), "; ".join(excess))


def run(chosen):
    analyses, shapes = chosen(ANALYSES), chosen(SHAPES)
    if not analyses and not shapes:
        return
    analyses, shapes = analyses or ANALYSES, shapes or SHAPES
    heading(
        f"Analyses with 1,000 permutations: seconds of CPU (MB of a shard). {USUAL_IN_WORDS}",
        *("Analysis", *shapes),
    )
    for name, analysis in analyses.items():
        analysis(*study(**USUAL | {"subjects": 6, "channels": 4, "pace": 0.3}))  # Compiles.
        costs = {
            shape: measure(partial(analysis, *study(**USUAL | changes)))
            for shape, changes in shapes.items()
        }
        show(name, *(cost or "Refused" for cost in costs.values()))
        yield from faults(name, {shape: cost for shape, cost in costs.items() if cost}, TENFOLD)
