"""What a site file puts in a job's script, as dask-jobqueue's options. Paths are quoted."""

from __future__ import annotations

import math
import os
import re
import sys
from pathlib import Path
from shlex import quote
from typing import Any

from clusterrsa.engine import machine, worker
from clusterrsa.engine.capacity import job_memory
from clusterrsa.engine.site import Site
from clusterrsa.errors import InputError, suggestion

_CLUSTER_OPTIONS = ("scheduler_options", "silence_logs")
_JOB_OPTIONS = (
    *("config_name", "death_timeout", "job_cpu", "job_directives_skip", "job_extra_directives"),
    *("job_mem", "job_script_prologue", "local_directory", "python", "resource_spec", "shebang"),
    "worker_extra_args",
)
# The variables by which a job finds its libraries, models, queue and locale.
_CARRIED = re.compile(
    r"PYTHON(PATH|HOME|USERBASE|NOUSERSITE)|LD_LIBRARY_PATH|LANG|LC_(ALL|CTYPE)|XDG_CACHE_HOME"
    r"|(HF|TRANSFORMERS|TORCH)_(\w+_)?(HOME|CACHE|OFFLINE)|PBS_(CONF_FILE|DEFAULT|SERVER)"
)


def jobqueue_options(site: Site) -> dict[str, Any]:
    """The site file's `[jobqueue]` table, once it is known to hold nothing that the run sets."""
    options = {key.replace("-", "_"): value for key, value in site.jobqueue.items()}
    for key, value in options.items():
        if key in Site.model_fields:
            raise InputError(f"jobqueue.{key} cannot be used. Put it at the top of the site file.")
        if key not in (*_JOB_OPTIONS, *_CLUSTER_OPTIONS):
            raise InputError(
                f"jobqueue.{key} cannot be used. It is unknown, or clusterrsa sets it itself. "
                f"{suggestion(key, _JOB_OPTIONS)}"
            )
        if isinstance(value, str) and key.endswith(("_skip", "_directives", "_prologue", "_args")):
            options[key] = [value]
    return options


def python(site: Site) -> str:
    return str(Path(jobqueue_options(site).get("python", sys.executable)).expanduser())


def driver_site(site: Site) -> Site:
    """The resources of the job that `submit` queues."""
    if not site.nested:
        return site
    sizes = {"job_cpu", "job_mem", "resource_spec"}
    small = {
        "cores": 1,
        "memory": site.driver_memory,
        "walltime": site.driver_walltime or site.walltime,
        "jobqueue": {k: v for k, v in jobqueue_options(site).items() if k not in sizes},
    }
    return site.model_copy(update=small)


def job_options(site: Site, log: Path, keys: Path, gpu: bool) -> dict[str, Any]:
    """The arguments of dask-jobqueue's job class."""
    given = {k: v for k, v in jobqueue_options(site).items() if k in _JOB_OPTIONS}
    if "local_directory" in given:
        given["local_directory"] = _quoted_but_for_variables(given["local_directory"])
    if site.scheduler == "torque" or (site.scheduler == "pbs" and gpu):
        given["resource_spec"] = _pbs_resources(site, given.get("resource_spec"), gpu)
    directives = [*_directives(site, gpu), *given.get("job_extra_directives", [])]
    setup = [*site.setup, *given.get("job_script_prologue", [])]
    arguments = worker.arguments(keys, job_memory(site) - machine.INTERPRETER, gpu)
    hours, seconds = divmod(site.walltime, 3600)
    return {
        # `module` is defined by a login shell.
        "shebang": "#!/bin/bash -l" if site.modules else "#!/bin/bash",
        **given,
        "python": f"exec {quote(python(site))}",
        "processes": 1,
        "cores": site.cores,
        "memory": job_memory(site),
        "walltime": f"{hours:02}:{seconds // 60:02}:{seconds % 60:02}",
        "queue": (gpu and site.gpu_queue) or site.queue,
        "account": site.account,
        "interface": site.interface,
        "job_extra_directives": list(map(_as_typed, directives)),
        "job_script_prologue": [*_prologue(site, log), *map(_as_typed, setup)],
        "worker_extra_args": [*map(quote, arguments), *given.get("worker_extra_args", [])],
    }


def _pbs_resources(site: Site, given: str | None, gpu: bool) -> str:
    megabytes = math.ceil(job_memory(site) / 2**20)
    if site.scheduler == "torque":
        usual, request = f"nodes=1:ppn={site.cores},mem={megabytes}mb", ":gpus=1"
    else:
        usual, request = f"select=1:ncpus={site.cores}:mem={megabytes}MB", ":ngpus=1"
    nodes, comma, rest = (given or usual).partition(",")
    if gpu and not site.gpu_directives:
        nodes += request
    return nodes + comma + rest


def _directives(site: Site, gpu: bool) -> list[str]:
    is_slurm = site.scheduler == "slurm"
    lines = [] if is_slurm else ["-j oe"]
    if gpu and is_slurm and not site.gpu_directives:
        lines.append("--gres=gpu:1")
    return [*lines, *site.directives, *(site.gpu_directives if gpu else ())]


def _prologue(site: Site, log: Path) -> list[str]:
    # PBS passes on no variables, and a login shell resets PATH. `qsub -V` would mend only the
    # first, and show passwords and tokens to all who can list the job.
    variables = {name: value for name, value in os.environ.items() if _CARRIED.fullmatch(name)}
    variables |= worker.text_variables()
    path = os.pathsep.join(dict.fromkeys(os.get_exec_path()))
    return [
        # PBS hands over a job's output only at its end, and starts it in the home folder.
        f"exec >>{quote(str(log))} 2>&1",
        f"cd {quote(str(Path.cwd()))}",
        f'export PATH={quote(path)}:"$PATH"',
        *(f"export {name}={quote(value)}" for name, value in sorted(variables.items())),
        *(f"module load {module} || exit" for module in site.modules),
    ]


def _as_typed(line: str) -> str:
    """A script is encoded as file names are. This keeps the site file's own bytes in any locale."""
    return os.fsdecode(line.encode())


def _quoted_but_for_variables(path: str) -> str:
    """A scratch folder such as `$TMPDIR/dask` is known only on the node."""
    escaped = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("`", "\\`")
    return '"' + escaped.replace("$(", "\\$(") + '"'
