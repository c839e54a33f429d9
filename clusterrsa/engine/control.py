"""Looks at a run from outside, and stops it. It imports nothing heavy."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clusterrsa.engine.lock import SILENCE, is_alive, last_driver
from clusterrsa.engine.queues import Queue, describe, log_end, log_folder
from clusterrsa.engine.records import STATE, missing_outputs, read_promise
from clusterrsa.errors import RunError, listing

_RESUME = "Running the study again resumes it."


@dataclass(frozen=True)
class Status:
    """`state` is complete, running, queued, damaged or unfinished."""

    state: str
    lines: tuple[str, ...]

    @property
    def complete(self) -> bool:
        return self.state == "complete"

    def __str__(self) -> str:
        return "\n".join(self.lines)


def status(out: Path) -> Status:
    """How far a run is, what its jobs are doing, and why it stopped."""
    promised, finished = read_promise(out)
    driver, missing = last_driver(out), missing_outputs(out)
    submitted = _jobs(out, "driver") if is_alive(driver) or not _has_run(out) else []
    workers = _jobs(out, "worker")
    details = [
        f"  {name}: {done} of {total} shards"
        for name, (done, total) in driver.get("stages", {}).items()
    ]
    if is_alive(driver):
        state, summary = "running", f" as process {driver['pid']} on {driver['host']}."
    elif submitted:
        state, summary, details = "queued", ".", []
    elif finished and not missing:
        state, summary, details = "complete", f", with {len(promised)} outputs.", []
    elif finished:
        state, summary = "damaged", f" in {listing(missing)}. Running the study again repairs it."
        details = []
    else:
        state, summary = "unfinished", f". {_RESUME}"
        details += [f"Not there yet: {listing(missing, 5)}."] if missing else []
    if state not in ("running", "queued"):
        details += _failure(out, driver)
    return Status(state, (f"{out}: {state}{summary}", *details, *submitted, *workers))


def cancel(out: Path) -> str:
    """Stop a run and remove its jobs, from any node that sees the folder. Its work is kept."""
    read_promise(out)
    stopped = is_alive(last_driver(out))
    if stopped:
        (out / STATE / "cancel").touch()
    stopped |= _cancel_jobs(out, "driver")
    # The driver goes first, or it would replace its workers.
    deadline = time.monotonic() + SILENCE
    while is_alive(driver := last_driver(out)) and time.monotonic() < deadline:
        time.sleep(0.1)
    stopped |= _cancel_jobs(out, "worker")
    if is_alive(driver):
        raise RunError(
            f"Process {driver['pid']} on {driver['host']} has not stopped yet. It will at the end "
            "of its present step; killing it is safe too."
        )
    return f"Stopped the run in {out}. {_RESUME}" if stopped else f"Nothing is running in {out}."


def _cancel_jobs(out: Path, role: str) -> bool:
    queue = Queue.recorded(out, role)
    return queue is not None and queue.close() > 0


def _jobs(out: Path, role: str) -> list[str]:
    queue = Queue.recorded(out, role)
    try:
        states = queue.states() if queue else {}
    except RunError as error:
        return [f"The queue did not answer. {error}"]
    return [describe(role.title(), states.values())] if states else []


def _has_run(out: Path) -> bool:
    """Whether a driver has started since the last submission."""
    with suppress(FileNotFoundError):
        submitted = (log_folder(out) / "driver.sh").stat().st_mtime
        return (out / STATE / "driver.json").stat().st_mtime > submitted
    return (out / STATE / "driver.json").exists()


def _failure(out: Path, driver: dict[str, object]) -> list[str]:
    if (queue := Queue.recorded(out, "driver")) and queue.ids and not _has_run(out):
        return [
            f"Job {queue.ids[0]} ended before the run began. {log_end(out, 'driver', queue.ids[0])}"
        ]
    if driver.get("running"):
        return ["The last run was killed."]
    return [f"The last run did not finish. {driver['failure']}"] if driver.get("failure") else []
