"""dask-jobqueue's clusters and jobs, made to keep their scripts and to say why they failed."""

from __future__ import annotations

import asyncio
import os
import re
import shlex
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Security, SpecCluster
from distributed.deploy import ProcessInterface

from clusterrsa.engine import scripts, worker
from clusterrsa.engine.queues import ANSWER_SECONDS, REMEDY, Queue, no_command
from clusterrsa.engine.site import Site
from clusterrsa.errors import InputError, RunError


@contextmanager
def _keeping_ctrl_c() -> Iterator[None]:
    """As it loads, dask-jobqueue sets a handler that turns Ctrl-C into a successful exit."""
    if "dask_jobqueue" in sys.modules:
        yield
        return
    if threading.current_thread() is not threading.main_thread():
        raise RunError("Import dask_jobqueue in the main thread before using a queue in another.")
    usual = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


with _keeping_ctrl_c():
    from dask_jobqueue.core import Job
    from dask_jobqueue.pbs import PBSCluster, PBSJob
    from dask_jobqueue.slurm import SLURMCluster, SLURMJob

RETRY_SECONDS = (1, 2, 4, 8, 16)  # The pauses before a submission is made again.
_BUSY = re.compile(
    r"timed? ?out|temporarily|try again|unable to contact|cannot connect|connection (refused|reset)"
    r"|zero bytes were transmitted|communication failure",
    re.IGNORECASE,
)


class RunJob(Job):
    """A worker's job or, given the `arguments` of `clusterrsa`, a driver's.

    Attributes
    ----------
    error
        Why `start` queued no job. dask would only log that, and wait.
    """

    job_id: Any
    submit_command: Any
    # Sites print banners beside the id, and later commands need the id's cluster or server.
    job_id_regexp = r"(?m)^(Submitted batch job )?(?P<job_id>\d+([.;@]\S+| on cluster \S+)?)\s*$"

    def __init__(
        self,
        scheduler: str,
        name: str,
        site: Site,
        jobs: Queue,
        keys: Path = Path(),
        gpu: bool = False,
        arguments: Sequence[str] = (),
        **_: Any,
    ) -> None:
        self.error: RunError | None = None
        self._jobs, self._site, self._arguments = jobs, site, arguments
        self._script = jobs.logs / f"{name}.sh"
        options = scripts.job_options(site, self._script.with_suffix(".log"), keys, gpu)
        try:
            super().__init__(
                scheduler, name, job_name=jobs.name, worker_command=worker.MODULE, **options
            )
        except (TypeError, ValueError) as error:
            raise InputError(f"jobqueue: {error}. Check that table in the site file.") from None
        # The queue leaves files where a job was submitted. `timeout` also shields the command from
        # Ctrl-C, which would lose the job's id.
        self._program = self.submit_command
        limited = f"timeout {ANSWER_SECONDS:g} {self._program}"
        command = f'cd "${{0%/*}}" && exec {limited} "${{0##*/}}" </dev/null'
        self.submit_command = shlex.join(["/bin/sh", "-c", command])

    def job_script(self) -> str:
        script = super().job_script()
        if not self._arguments:
            return script
        head = script.rstrip().rpartition("\n")[0]
        command = [scripts.python(self._site), "-m", "clusterrsa", *self._arguments]
        return f"{head}\nexec {shlex.join(command)}\n"

    @contextmanager
    def job_file(self) -> Iterator[str]:
        self._script.write_bytes(os.fsencode(self.job_script()))
        yield str(self._script)

    async def start(self) -> None:
        try:
            await self._submit_patiently()
        except RunError as error:
            self.error = error
        except OSError as error:
            self.error = RunError(f"{error.filename or self._script}: {error.strerror}.")
        await ProcessInterface.start(self)

    async def close(self) -> None:
        if self.job_id:
            await asyncio.to_thread(self._jobs.cancel, [self.job_id])
        await ProcessInterface.close(self)

    async def _submit_patiently(self) -> None:
        if not shutil.which(self._program):
            raise no_command(self._program)
        self._jobs.record()
        pauses = list(RETRY_SECONDS)
        while self.job_id is None:
            try:
                await self._submit()
            except (RuntimeError, ValueError) as error:
                answer = _answer(error)
                again = bool(pauses and _BUSY.search(answer))
                if again:
                    await asyncio.sleep(pauses.pop(0))
                # The queue may have taken the job although its answer was lost.
                with suppress(RunError):
                    self.job_id = await asyncio.to_thread(self._jobs.find_unrecorded)
                if self.job_id is None and not again:
                    failure = f"`{self._program} {self._script.name}` failed: {answer}"
                    raise RunError(f"The queue did not take the job. {failure}\n{REMEDY}") from None
        self.job_id = self._jobs.add(self.job_id)

    async def _submit(self) -> None:
        """Have dask-jobqueue submit the job. A queue that hangs does not hold up a run's end."""
        if not self._jobs.is_closed:
            submission = asyncio.ensure_future(super().start())
            while not self._jobs.is_closed and not submission.done():
                await asyncio.wait([submission], timeout=0.2)
            with suppress(TimeoutError):
                return await asyncio.wait_for(submission, 3)
        raise RunError("The run has ended.")


def _answer(error: Exception) -> str:
    """What the queue said, out of dask-jobqueue's account of the command."""
    if "Exit code: 124\n" in str(error):
        return f"It timed out after {ANSWER_SECONDS:g} seconds."
    said = re.split(r"\nstdout:\n|output is:\n", str(error), maxsplit=1)[-1]
    return said.replace("\nstderr:\n", "\n").strip()


class _SlurmJob(RunJob, SLURMJob):
    pass


class _PbsJob(RunJob, PBSJob):
    pass


def job_class(site: Site) -> type[RunJob]:
    return _SlurmJob if site.scheduler == "slurm" else _PbsJob


def queue_cluster(
    site: Site, jobs: Queue, keys: Path, security: Security, scheduler_options: dict[str, Any]
) -> SpecCluster:
    """A scheduler in this process, whose workers will be jobs in the site's queue."""
    given = scripts.jobqueue_options(site)
    options = scheduler_options | {"port": 0} | given.get("scheduler_options", {})
    if not options.keys() & {"host", "interface"}:
        if site.interface:
            options["interface"] = site.interface
        else:
            # dask would look for its address by way of a public host.
            options["host"] = socket.gethostname()
    cluster_class: Any = SLURMCluster if site.scheduler == "slurm" else PBSCluster
    try:
        return cluster_class(
            job_cls=job_class(site),
            security=security,
            scheduler_options=options,
            silence_logs=given.get("silence_logs", False),
            site=site,
            jobs=jobs,
            keys=keys,
        )
    except RuntimeError as error:
        raise InputError(
            f"The dask scheduler cannot start: {error.__cause__ or error}. Check `interface` "
            "and `jobqueue.scheduler_options` in the site file."
        ) from None


def driver_job(site: Site, jobs: Queue, arguments: Sequence[str]) -> RunJob:
    """A job that runs `clusterrsa` with the arguments, alone or beside the workers' jobs."""
    return job_class(site)("", "driver", scripts.driver_site(site), jobs, arguments=arguments)


def job_script(site: Site) -> str:
    """The scripts that a run would submit, with stand-ins for what only the run knows.

    Examples
    --------
    >>> "#SBATCH --cpus-per-task=2" in job_script(Site(scheduler="slurm", cores=2))
    True
    """
    if not site.is_queue:
        return ""
    jobs = Queue.create(Path("OUT"), "worker" if site.nested else "driver", site.scheduler)
    jobs.name = "NAME"
    if not site.nested:
        arguments = ["run", "STUDY", "--out", "OUT", "--site", "SITE"]
        return driver_job(site, jobs, arguments).job_script()
    names = {"worker-1": False, "gpu-worker-1": True} if site.gpus else {"worker-1": False}
    return "\n".join(
        job_class(site)("tls://DRIVER", name, site, jobs, Path("KEYS"), gpu).job_script()
        for name, gpu in names.items()
    )
