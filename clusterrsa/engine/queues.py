"""A run's jobs in SLURM or PBS. They are recorded, so that any process can find or cancel them."""

from __future__ import annotations

import re
import shlex
import subprocess
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
from uuid import uuid4

from clusterrsa.engine.records import STATE, read_json, write_json
from clusterrsa.errors import RunError

_REMEDY = "Check scheduler, queue, account, walltime, cores and memory in the site file."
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
        return RunError(f"The queue will not start the job: {self.reason}. {_REMEDY}")

    def __str__(self) -> str:
        return ("waiting" + (self.reason and f" ({self.reason})")) if self.pending else "running"


def describe(role: str, jobs: Iterable[JobState]) -> str:
    counts = sorted(Counter(map(str, jobs)).items())
    return f"{role.title()} jobs: {', '.join(f'{count} {state}' for state, count in counts)}."


class Queue(ABC):
    """The jobs of one role, "worker" or "driver", in one run."""

    submit_command: ClassVar[str]
    cancel_command: ClassVar[str]

    def __init__(self, out: Path, role: str, scheduler: str) -> None:
        self._out, self._scheduler = out, scheduler
        self._file = out / STATE / f"{role}-jobs.json"
        # Job numbers are used again; the name is not. Torque allows it 15 letters.
        self.name = f"rsa-{role[0]}-{uuid4().hex[:8]}"
        self.ids: list[str] = []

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

    def check(self, script: Path) -> None:  # noqa: B027
        """Have the scheduler refuse a bad request, where it can without running it."""

    def submit(self, script: Path) -> str:
        self._record()
        answer = self._offer(script)
        # Sites print banners and warnings beside the number.
        found = re.findall(
            r"^(?:Submitted batch job )?(\d+)(?:[.;]\S+| on \w+ \S+)?\s*$", answer, re.M
        )
        if not found:
            raise RunError(f"{self.submit_command} gave no job number. It said: {answer}")
        self.ids.append(found[-1])
        self._record()
        return found[-1]

    @abstractmethod
    def states(self) -> dict[str, JobState]:
        """The jobs that wait or run. A `RunError` means that the scheduler did not answer."""

    def cancel(self, ids: list[str]) -> None:
        if ids:
            with suppress(RunError):  # Some may have ended by themselves.
                _ask(self.cancel_command, *ids)

    def close(self) -> int:
        """Cancel every job, and give their number."""
        live = list(self.states())
        self.cancel(live)
        self._file.unlink(missing_ok=True)
        return len(live)

    def _offer(self, script: Path, *options: str) -> str:
        try:
            return _ask(self.submit_command, *options, script.name, cwd=script.parent)
        except RunError as error:
            raise RunError(f"The queue did not take the job. {error}\n{_REMEDY}") from None

    def _record(self) -> None:
        record = {"scheduler": self._scheduler, "name": self.name, "ids": self.ids}
        write_json(self._file, record | {"out": self._out.resolve()})


class Slurm(Queue):
    submit_command, cancel_command = "sbatch", "scancel"

    def check(self, script: Path) -> None:
        self._offer(script, "--test-only")

    def states(self) -> dict[str, JobState]:
        answer = _ask("squeue", "--all", "--noheader", f"--name={self.name}", "--format=%i|%t|%r")
        rows = [line.split("|", 2) for line in answer.splitlines() if line.count("|") >= 2]
        return {
            number: JobState(state in ("PD", "CF"), "" if reason == "None" else reason)
            for number, state, reason in rows
            if state != "CG"
        }


class Pbs(Queue):
    submit_command, cancel_command = "qsub", "qdel"

    def states(self) -> dict[str, JobState]:
        if not self.ids:
            return {}
        answer = _ask("qstat", "-f", *self.ids, harmless="Unknown Job|has finished")
        states = {}
        for section in re.split(r"^Job Id:\s*", answer, flags=re.M)[1:]:
            # A long value goes on in a line that starts with a tab.
            unwrapped = re.sub(r"\n\t(?![\w.]+ = )", "", section)
            job = dict(re.findall(r"^\s*([\w.]+) = (.*)$", unwrapped, re.M))
            if job.get("Job_Name") == self.name and job["job_state"] not in "CEFX":
                number = re.split(r"\D", section)[0]
                states[number] = JobState(job["job_state"] in "QHWT", job.get("comment", ""))
        return states


def _ask(*command: str, cwd: Path | None = None, harmless: str | None = None) -> str:
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=120,
            start_new_session=True,  # Ctrl-C must not stop the command that cancels the jobs.
        )
    except FileNotFoundError:
        raise RunError(f"There is no `{command[0]}` here. Use the cluster's login node.") from None
    except subprocess.TimeoutExpired:
        raise RunError(f"`{command[0]}` did not answer in two minutes.") from None
    if done.returncode and not (harmless and re.search(harmless, done.stderr, re.I)):
        raise RunError(f"`{shlex.join(command)}` failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def log_folder(out: Path) -> Path:
    return out / STATE / "logs"


def log_end(out: Path, name: str, number: str) -> str:
    """The last lines that a job wrote, and that its scheduler wrote about it."""
    folder = log_folder(out)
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
