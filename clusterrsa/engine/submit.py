"""Puts a whole run in the queue."""

from __future__ import annotations

import asyncio
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from clusterrsa.engine import lock
from clusterrsa.engine.jobs import driver_job
from clusterrsa.engine.queues import Queue, log_folder
from clusterrsa.engine.site import Site, read_site
from clusterrsa.errors import InputError, RunError


def submit(study: Path, out: Path, site_path: Path, arguments: Sequence[str] = ()) -> str:
    """Queue `clusterrsa run`, with any further arguments, and say what was done."""
    site, folder = read_site(site_path), out.absolute()
    if not site.is_queue:
        raise InputError(
            f'{site_path}: scheduler = "{site.scheduler}" has no queue to submit to. '
            'Set it to "slurm", "pbs" or "torque", or use `clusterrsa run`.'
        )
    run = ["run", str(study.absolute()), "--out", str(folder), "--site", str(site_path.absolute())]
    created = lock.claim(folder)
    # The run's own lock is left free, since the job may start at once.
    with lock.locked(folder, "submission"):
        if lock.is_alive(lock.last_driver(folder)):
            raise lock.busy(folder)
        try:
            number = _queue_driver(folder, site, [*run, *arguments])
        except (InputError, RunError):
            if created:
                shutil.rmtree(created, ignore_errors=True)
            raise
    return (
        f"Submitted job {number}. Follow it with `clusterrsa status {shlex.quote(str(out))}`; "
        f"its log is {log_folder(out) / 'driver.log'}."
    )


def _queue_driver(out: Path, site: Site, arguments: Sequence[str]) -> str:
    if (earlier := Queue.recorded(out, "driver")) and (live := earlier.states()):
        raise RunError(
            f"Job {min(live)} is already in the queue for {out}. Wait for it, or stop it with "
            "`clusterrsa cancel`."
        )
    queue = Queue.create(out, "driver", site.scheduler)
    job = driver_job(site, queue, arguments)
    queue.logs.mkdir(exist_ok=True)
    (queue.logs / "driver.log").unlink(missing_ok=True)
    asyncio.run(job.start())
    if job.error:
        raise job.error
    try:
        state = queue.states().get(job.job_id)
    except RunError:
        return job.job_id  # It is queued all the same.
    if state and state.is_hopeless:
        queue.close_quietly()
        raise state.refusal()
    return job.job_id
