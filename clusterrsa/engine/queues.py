"""A run's jobs in SLURM or PBS. They are recorded, so that any process can find or cancel them."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from clusterrsa.engine.nfs import refresh
from clusterrsa.engine.records import STATE, read_json, write_json
from clusterrsa.errors import RunError

ANSWER_SECONDS = 120.0  # How long a command of the queue may take.
REMEDY = "Check scheduler, queue, account, walltime, cores and memory in the site file."
# Reasons for waiting that no other user's job ending will change.
_HOPELESS = re.compile(
    r"Partition(Config|Down|Inactive|NodeLimit|TimeLimit)|BadConstraints|Invalid(Account|QOS)"
    r"|(Account|QOS)NotAllowed|NeverSatisfied|PerJob|QOSMin|Can Never Run"
)


@dataclass(frozen=True)
class JobState:
    pending: bool
    reason: str = ""

    @property
    def is_hopeless(self) -> bool:
        return self.pending and bool(_HOPELESS.search(self.reason))

    def refusal(self) -> RunError:
        return RunError(f"The queue will not start the job: {self.reason}. {REMEDY}")

    def __str__(self) -> str:
        if not self.pending:
            return "running"
        return f"waiting ({self.reason})" if self.reason else "waiting"


def describe(role: str, jobs: Iterable[JobState]) -> str:
    counts = sorted(Counter(map(str, jobs)).items())
    return f"{role} jobs: {', '.join(f'{count} {state}' for state, count in counts)}."


class Queue(ABC):
    """The jobs of one role, "worker" or "driver", in one run."""

    def __init__(self, out: Path, role: str, scheduler: str) -> None:
        self._out, self._scheduler = out, scheduler
        self._file = out / STATE / f"{role}-jobs.json"
        self._cancelled: set[str] = set()
        self.logs = log_folder(out)
        # Job numbers are used again; the name is not. Torque allows it 15 letters.
        self.name = f"rsa-{role[0]}-{uuid4().hex[:8]}"
        self.ids: list[str] = []
        self.is_closed = False

    @staticmethod
    def create(out: Path, role: str, scheduler: str) -> Queue:
        return (Slurm if scheduler == "slurm" else Pbs)(out, role, scheduler)

    @staticmethod
    def recorded(out: Path, role: str) -> Queue | None:
        """The jobs that an earlier process left. A copy of its folder has no claim on them."""
        record = read_json(out / STATE / f"{role}-jobs.json")
        if record.get("out") != str(out.resolve()):
            return None
        queue = Queue.create(out, role, record["scheduler"])
        queue.name, queue.ids = record["name"], record["ids"]
        return queue

    def record(self) -> None:
        record = {"scheduler": self._scheduler, "name": self.name, "ids": self.ids}
        write_json(self._file, record | {"out": self._out.resolve()})

    def add(self, answer: str) -> str:
        """Record a job, and give its id: "41", SLURM's "41;cluster" or PBS's "41.server"."""
        self.ids.append(answer.replace(" on cluster ", ";"))
        self.record()
        return self.ids[-1]

    def find_unrecorded(self) -> str | None:
        return min(self.states().keys() - set(self.ids), default=None)

    @abstractmethod
    def states(self) -> dict[str, JobState]:
        """The jobs that wait or run, by id. A `RunError` means that the queue did not answer."""

    @abstractmethod
    def _cancel_commands(self, ids: list[str]) -> list[list[str]]: ...

    def cancel(self, ids: list[str]) -> None:
        ids = [job_id for job_id in ids if job_id not in self._cancelled]
        for command in self._cancel_commands(ids) if ids else []:
            with suppress(RunError):  # Some may have ended by themselves.
                _ask(*command)

    def close(self) -> int:
        """Cancel every job, and give their number."""
        self.is_closed = True
        known, live = list(self.ids), list(self.states())
        self.cancel(live)
        self._cancelled.update(known, live)
        self._file.unlink(missing_ok=True)
        return len(live)

    def close_quietly(self) -> None:
        """If the queue does not answer, the record stays for `cancel` or the next run."""
        with suppress(RunError):
            self.close()


class Slurm(Queue):
    def states(self) -> dict[str, JobState]:
        # Without a user, squeue loads every job of the cluster. A colleague may be the one asking.
        user = self._file.stat().st_uid if self._file.exists() else os.getuid()
        options = [f"--user={user}", f"--name={self.name}", "--format=%i|%t|%r"]
        states = {}
        for cluster in _by_cluster(self.ids) or [""]:
            answer = _ask("squeue", "--all", "--noheader", *options, *_on(cluster))
            for number, state, reason in re.findall(r"^(\d+)\|(\w+)\|(.*)$", answer, re.M):
                if state != "CG":
                    job_id = f"{number};{cluster}" if cluster else number
                    states[job_id] = JobState(state in ("PD", "CF"), reason.removeprefix("None"))
        return states

    def _cancel_commands(self, ids: list[str]) -> list[list[str]]:
        return [["scancel", *_on(name), *numbers] for name, numbers in _by_cluster(ids).items()]


def _by_cluster(ids: list[str]) -> dict[str, list[str]]:
    """Job numbers by their cluster, which is "" for the local one. Each counts its own jobs."""
    numbers: dict[str, list[str]] = {}
    for job_id in ids:
        number, _, cluster = job_id.partition(";")
        numbers.setdefault(cluster, []).append(number)
    return numbers


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


class Pbs(Queue):
    def states(self) -> dict[str, JobState]:
        if not self.ids:
            return {}
        # qstat may spell the server's name in another way than qsub did.
        ids = {_number(job_id): job_id for job_id in self.ids}
        answer = _ask("qstat", "-f", *ids.values(), harmless="Unknown Job|has finished")
        states = {}
        for section in re.split(r"^Job Id:\s*", answer, flags=re.M)[1:]:
            # A long value goes on in a line that starts with a tab.
            unwrapped = re.sub(r"\n\t(?![\w.]+ = )", "", section)
            job = dict(re.findall(r"^\s*([\w.]+) = (.*)$", unwrapped, re.M))
            if job.get("Job_Name") == self.name and job["job_state"] not in "CEFX":
                job_id = ids.get(_number(section), section.split()[0])
                states[job_id] = JobState(job["job_state"] in "QHWT", job.get("comment", ""))
        return states

    def _cancel_commands(self, ids: list[str]) -> list[list[str]]:
        return [["qdel", *ids]]


def _number(job_id: str) -> str:
    return re.split(r"\D", job_id)[0]


def no_command(name: str) -> RunError:
    return RunError(f"There is no `{name}` here. Use the cluster's login node.")


def _ask(*command: str, harmless: str | None = None) -> str:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=ANSWER_SECONDS,
            start_new_session=True,  # Ctrl-C must not stop the command that cancels the jobs.
        )
    except FileNotFoundError:
        raise no_command(command[0]) from None
    except subprocess.TimeoutExpired:
        raise RunError(f"`{command[0]}` did not answer in two minutes.") from None
    if done.returncode and not (harmless and re.search(harmless, done.stderr, re.I)):
        raise RunError(f"`{shlex.join(command)}` failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def log_folder(out: Path) -> Path:
    return out / STATE / "logs"


def log_end(out: Path, name: str, job_id: str) -> str:
    """The last lines that a job wrote, and that its scheduler wrote about it."""
    folder, number = log_folder(out), _number(job_id)
    refresh(folder)
    files = [
        folder / f"{name}.log",
        folder / f"slurm-{number}.out",
        *folder.glob(f"*.[oe]{number}"),
    ]
    lines: list[str] = []
    for file in filter(Path.exists, files):
        with file.open("rb") as log:
            log.seek(max(0, file.stat().st_size - 4000))
            lines += log.read().decode(errors="replace").splitlines()[-15:]
    if not lines:
        return f"It wrote nothing to {files[0]}. Check that compute nodes can reach that folder."
    return "\n    ".join([f"The end of {files[0]}:", *lines])
