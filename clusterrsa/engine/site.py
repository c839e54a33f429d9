"""The site file: where a study runs. Nothing in it changes a result."""

from __future__ import annotations

import datetime
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, model_validator

from clusterrsa.errors import InputError, listing
from clusterrsa.settings import OneOrMore, Settings, parse, read_toml


def _seconds(given: Any) -> int:
    # SLURM reads "30" as minutes and PBS as seconds, so only the full form is taken.
    text = given.isoformat() if isinstance(given, datetime.time) else str(given)
    match = re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)", text.strip())
    days, hours, minutes, seconds = map(int, match.groups("0")) if match else (0, 0, 0, 0)
    if total := ((days * 24 + hours) * 60 + minutes) * 60 + seconds:
        return total
    raise ValueError(f'{given!r} is not a length of time. Write it like "02:30:00"')


def _enough(size: int) -> int:
    if size < 400e6:
        raise ValueError('Python alone needs more than that. Give a size with a unit, like "4GB"')
    return int(size)


def _one_word(text: str) -> str:
    if not re.fullmatch(r"\w[\w.,:@+/=-]*", text):
        raise ValueError(f"{text!r} is not a name. Use letters, digits and . , : @ + / = - only")
    return text


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{text!r} must be one line. Give each as an entry of the list")
    return text


Duration = Annotated[int, BeforeValidator(_seconds)]
Memory = Annotated[ByteSize, AfterValidator(_enough)]
Name = Annotated[str, AfterValidator(_one_word)]
Line = Annotated[str, AfterValidator(_one_line)]

_EVERYWHERE = {"scheduler", "shard_seconds", "cores", "memory"}
_APPLIES = {
    "local": _EVERYWHERE | {"jobs", "walltime", "interface"},
    "dask": _EVERYWHERE | {"address", "max_wait"},
}


class Site(Settings):
    """The resources of a machine or a cluster."""

    scheduler: Literal["local", "slurm", "pbs", "torque", "dask"] = Field(
        "local",
        description="`pbs` is PBS Pro or OpenPBS. `dask` is a dask scheduler that already runs.",
    )
    jobs: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="The most worker jobs at once. Default: 4 in a queue, and locally as many as "
        "fill the cores.",
    )
    cores: int = Field(1, ge=1, le=4096, description="Cores of each job.")
    memory: Memory | None = Field(
        None,
        description='Memory of each job, such as `"8GB"`. Default: 4 GB for each core in a queue, '
        "and locally the machine's, shared.",
    )
    walltime: Duration = Field(
        "01:00:00",
        validate_default=True,
        description="Time limit of each job. A worker that reaches it is replaced.",
    )
    queue: Name | None = Field(None, description="The partition or queue.")
    account: Name | None = Field(None, description="The account that is charged.")
    interface: Name | None = Field(
        None, description="The network interface between driver and workers, such as `ib0`."
    )
    modules: OneOrMore[Name] = Field((), description="Environment modules that each job loads.")
    setup: OneOrMore[str] = Field((), description="Shell lines that each job then runs, as typed.")
    directives: OneOrMore[Line] = Field(
        (), description='More `#SBATCH` or `#PBS` lines, such as `"--qos=long"`.'
    )
    gpus: int = Field(
        0,
        ge=0,
        le=10_000,
        description="The most jobs with a GPU at once, beside `jobs`. Each has one GPU, and only "
        "extracts vectors from networks.",
    )
    gpu_queue: Name | None = Field(None, description="The queue of those jobs. Default: `queue`.")
    gpu_directives: OneOrMore[Line] = Field(
        (),
        description='More lines for those jobs, such as `"--gres=gpu:a100:1"`. They take the place '
        "of the usual request for one GPU.",
    )
    nested: bool = Field(
        True,
        description="Whether a job may submit jobs. With `false`, `submit` runs the whole study "
        "in one job of `cores`, `memory` and `walltime`.",
    )
    driver_memory: Memory | None = Field(
        None, description="Memory of the job that `submit` queues. Default: 4 GB."
    )
    driver_walltime: Duration | None = Field(
        None, description="Time limit of the job that `submit` queues. Default: `walltime`."
    )
    max_wait: Duration = Field(
        "24:00:00",
        validate_default=True,
        description="A run that has had no worker for this long stops.",
    )
    address: str | None = Field(
        None, description='With `scheduler = "dask"`, its address, such as `"tls://node7:8786"`.'
    )
    shard_seconds: float | None = Field(
        None,
        gt=0,
        description="Cut work into shards of about this estimated time, and use the workers "
        "however little there is. Default: chosen from the work and `walltime`.",
    )
    jobqueue: dict[str, Any] = Field(
        {}, description="Other options of dask-jobqueue's `SLURMCluster` or `PBSCluster`."
    )

    @property
    def is_queue(self) -> bool:
        return self.scheduler not in _APPLIES

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Site:
        given, reason = self.model_fields_set, f'scheduler = "{self.scheduler}"'
        idle = given & {"address"} if self.is_queue else given - _APPLIES[self.scheduler]
        if not idle and not self.nested:
            idle = given & {"driver_memory", "driver_walltime", "max_wait"}
            idle |= {"gpus"} if self.gpus else set()
            idle |= {"jobs"} if (self.jobs or 1) > 1 else set()
            reason = "nested = false, which uses one job"
        if not idle and not self.gpus:
            idle, reason = given & {"gpu_queue", "gpu_directives"}, "gpus = 0"
        if idle:
            raise ValueError(f"{listing(sorted(idle))} cannot be used with {reason}. Remove it")
        if self.scheduler == "dask" and not self.address:
            raise ValueError('scheduler = "dask" needs an address, like "tls://node7:8786"')
        return self


def read_site(path: Path) -> Site:
    """Read and check a site file."""
    table = read_toml(path)
    try:
        return parse(Site, table)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
