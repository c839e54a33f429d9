"""Job scripts, from dask-jobqueue, with everything that goes into them quoted."""

from __future__ import annotations

import math
import signal
import sys
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from shlex import join, quote
from types import ModuleType
from typing import Any

from clusterrsa.engine.capacity import job_memory
from clusterrsa.engine.site import Site
from clusterrsa.errors import InputError, RunError, suggestion

WORKER_MODULE = "clusterrsa.engine.worker"
_CLUSTER_OPTIONS = ("scheduler_options", "silence_logs")
_JOB_OPTIONS = (
    *("config_name", "death_timeout", "job_cpu", "job_directives_skip", "job_extra_directives"),
    *("job_mem", "job_script_prologue", "local_directory", "python", "resource_spec", "shebang"),
    "worker_extra_args",
)


@cache
def jobqueue() -> ModuleType:
    """dask-jobqueue, without the handler by which it turns Ctrl-C into a successful exit."""
    if "dask_jobqueue" not in sys.modules:
        if threading.current_thread() is not threading.main_thread():
            raise RunError(
                "Import dask_jobqueue in the main thread before using a queue in another."
            )
        usual = signal.getsignal(signal.SIGINT)
        try:
            __import__("dask_jobqueue")
        finally:
            signal.signal(signal.SIGINT, usual)
    return sys.modules["dask_jobqueue"]


def cluster_class(site: Site) -> Any:
    return jobqueue().SLURMCluster if site.scheduler == "slurm" else jobqueue().PBSCluster


def cluster_options(site: Site) -> dict[str, Any]:
    return {key: value for key, value in _options(site).items() if key in _CLUSTER_OPTIONS}


def worker_arguments(keys: Path) -> list[str]:
    """What every worker is told. The driver keeps to the memory, so dask must never pause one."""
    key, certificate = str(keys / "key.pem"), str(keys / "certificate.pem")
    return [
        *(
            "--no-nanny",
            "--memory-limit",
            "0",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ),
        *("--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key),
    ]


def worker_script(site: Site, job_name: str, address: str, keys: Path, log: Path) -> str:
    job = _job(site, job_name, log, address, worker_arguments(keys))
    return job.job_script()


def driver_script(site: Site, job_name: str, log: Path, arguments: Sequence[str]) -> str:
    """A script that runs `clusterrsa` with the arguments, alone or beside the workers' jobs."""
    if site.nested:
        sizes = {"job_cpu", "job_mem", "resource_spec"}
        small = {
            "cores": 1,
            "memory": site.driver_memory,
            "walltime": site.driver_walltime or site.walltime,
            "jobqueue": {k: v for k, v in _options(site).items() if k not in sizes},
        }
        site = site.model_copy(update=small)
    head = _job(site, job_name, log, "", []).job_script().rstrip().rpartition("\n")[0]
    return f"{head}\nexec {join([_python(site), '-m', 'clusterrsa', *arguments])}\n"


def job_script(site: Site) -> str:
    """The script that a run would submit, with stand-ins for what only the run knows.

    Examples
    --------
    >>> print(job_script(read_site(Path("configs/sites/slurm.toml"))))
    """
    if not site.is_queue:
        return ""
    state = Path("OUT/.clusterrsa")
    if site.nested:
        return worker_script(
            site, "rsa-w", "tls://DRIVER", state / "KEYS", state / "logs/worker-1.log"
        )
    arguments = ["run", "STUDY", "--out", "OUT", "--site", "SITE"]
    return driver_script(site, "rsa-d", state / "logs/driver.log", arguments)


def _options(site: Site) -> dict[str, Any]:
    options = {key.replace("-", "_"): value for key, value in site.jobqueue.items()}
    for key, value in options.items():
        if key not in (*_JOB_OPTIONS, *_CLUSTER_OPTIONS):
            advice = (
                "Put it at the top of the site file."
                if key in Site.model_fields
                else f"It is unknown, or clusterrsa sets it itself. {suggestion(key, _JOB_OPTIONS)}"
            )
            raise InputError(f"jobqueue.{key} cannot be used. {advice}")
        if isinstance(value, str) and key.endswith(("_skip", "_directives", "_prologue", "_args")):
            options[key] = [value]
    return options


def _python(site: Site) -> str:
    return str(Path(_options(site).get("python", sys.executable)).expanduser())


def _job(site: Site, job_name: str, log: Path, address: str, arguments: Sequence[str]) -> Any:
    options = {key: value for key, value in _options(site).items() if key not in _CLUSTER_OPTIONS}
    memory = job_memory(site)
    if site.scheduler == "torque":
        spec = f"nodes=1:ppn={site.cores},mem={math.ceil(memory / 2**20)}mb"
        options.setdefault("resource_spec", spec)
    if "local_directory" in options:
        options["local_directory"] = _quoted_but_for_variables(options["local_directory"])
    options |= {
        "python": f"exec {quote(_python(site))}",
        "job_extra_directives": [*site.directives, *options.get("job_extra_directives", [])],
        "job_script_prologue": _prologue(site, log) + options.get("job_script_prologue", []),
        "worker_extra_args": [*map(quote, arguments), *options.get("worker_extra_args", [])],
    }
    hours, seconds = divmod(site.walltime, 3600)
    try:
        return cluster_class(site).job_cls(
            address,
            name=log.stem,
            job_name=job_name,
            worker_command=WORKER_MODULE,
            processes=1,
            cores=site.cores,
            memory=memory,
            walltime=f"{hours:02}:{seconds // 60:02}:{seconds % 60:02}",
            queue=site.queue,
            account=site.account,
            interface=site.interface,
            # PBS passes on no environment, and `module` is defined by a login shell.
            **({"shebang": "#!/bin/bash -l" if site.modules else "#!/bin/bash"} | options),
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"jobqueue: {error}. Check that table in the site file.") from None


def _prologue(site: Site, log: Path) -> list[str]:
    return [
        # PBS hands over a job's output only at its end, and starts it in the home folder.
        f"exec >>{quote(str(log))} 2>&1",
        f"cd {quote(str(Path.cwd()))}",
        *(f"module load {module} || exit" for module in site.modules),
        *site.setup,
    ]


def _quoted_but_for_variables(path: str) -> str:
    """A scratch folder such as `$TMPDIR/dask` is known only on the node."""
    escaped = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("`", "\\`")
    return '"' + escaped.replace("$(", "\\$(") + '"'
