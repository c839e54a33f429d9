"""A run's own worker: dask's program, but one that ends at once, since it holds nothing."""

import os
import sys
import threading
import traceback
from typing import Any

import dask
import distributed
from distributed.cli.dask_worker import main as dask_worker

from clusterrsa.engine.task import OWN_WORKER
from clusterrsa.startup import import_xarray_quickly

_CONFIG = {"distributed.worker.http.routes": [], "distributed.worker.profile.enabled": False}


class Worker(distributed.Worker):
    async def close(self, *arguments: Any, **options: Any) -> Any:
        # Closing waits for the running shard, and can hang when the scheduler has gone too.
        threading.Timer(2, os._exit, [1]).start()
        return await super().close(*arguments, **options)


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    if os.environ.setdefault(OWN_WORKER, "job") == "child":
        threading.Thread(target=_end_with_parent, daemon=True).start()
    dask.config.set(_CONFIG)
    import_xarray_quickly()
    try:
        dask_worker([*sys.argv[1:], "--worker-class", "__main__.Worker"], standalone_mode=False)
    except Exception:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(1)


if __name__ == "__main__":
    main()
