"""Queues as sites have them, played by shell scripts."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from clusterrsa.engine import jobs
from clusterrsa.engine.control import cancel, status
from clusterrsa.engine.folder import open_run
from clusterrsa.engine.queues import JobState, Queue, log_end
from clusterrsa.engine.site import Site
from clusterrsa.engine.submit import submit
from clusterrsa.errors import RunError
from tests.engine import toys

TIMEOUT = "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1"


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a script on the PATH. It notes its arguments in the file `asked`."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(jobs, "RETRY_SECONDS", (0, 0))

    def write(name, text=""):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >>{tmp_path}/asked\n{text}\n')
        (tmp_path / name).chmod(0o755)

    for name in ("sbatch", "squeue", "scancel", "qsub", "qstat", "qdel"):
        write(name)
    return write


def asked(folder, name):
    lines = (folder / "asked").read_text().splitlines()
    return [line.split()[1:] for line in lines if line.split()[0] == name]


def queue_run(folder, scheduler="slurm"):
    (folder / "site.toml").write_text(f'scheduler = "{scheduler}"')
    return submit(folder / "study.toml", folder / "out", folder / "site.toml")


@pytest.mark.parametrize("answer", ["Submitted batch job 7 on cluster far", "7;far"])
def test_jobs_on_another_cluster_are_seen_and_cancelled_there(tmp_path, program, answer):
    program("sbatch", f"echo '{answer}'")
    program(
        "squeue", "case $* in *--clusters=far*) echo 'CLUSTER: far'; echo '7|PD|Priority'; esac"
    )
    queue_run(tmp_path)
    assert "1 waiting (Priority)" in str(status(tmp_path / "out"))
    cancel(tmp_path / "out")
    assert asked(tmp_path, "scancel") == [["--clusters=far", "7"]]
    assert all(f"--user={os.getuid()}" in words for words in asked(tmp_path, "squeue"))


def test_pbs_answers_are_understood_and_ids_keep_their_server(tmp_path, program):
    program("qsub", "echo '90 days of quota are left'; echo 41.far.example")
    queue_run(tmp_path, "pbs")
    queue = Queue.recorded(tmp_path / "out", "driver")
    (tmp_path / "answer").write_text(
        f"Job Id: 41.far\n    Job_Name = {queue.name}\n    job_state = Q\n"
        "    comment = Can Never Run: Insufficient amou\n\tnt of resource: mem\n\n"
        f"Job Id: 42.far\n    Job_Name = {queue.name}\n    job_state = C\n\n"
        "Job Id: 43.far\n    Job_Name = other\n    job_state = R\n"
    )
    program("qstat", "echo 'cannot connect to server' >&2; exit 1")
    with pytest.raises(RunError, match="cannot connect"):
        queue.states()
    program("qstat", f"cat {tmp_path}/answer; echo 'Unknown Job Id 40' >&2; exit 153")
    state = JobState(True, "Can Never Run: Insufficient amount of resource: mem")
    assert queue.states() == {"41.far.example": state}
    assert state.is_hopeless
    cancel(tmp_path / "out")
    assert asked(tmp_path, "qstat")[-1] == ["-f", "41.far.example"]
    assert asked(tmp_path, "qdel") == [["41.far.example"]]


@pytest.mark.parametrize("failure", [TIMEOUT, "sleep 60"], ids=["says so", "hangs"])
def test_a_submission_that_times_out_is_made_again(tmp_path, program, monkeypatch, failure):
    monkeypatch.setattr(jobs, "ANSWER_SECONDS", 1 if "sleep" in failure else 60)
    program("sbatch", f"if mkdir {tmp_path}/once; then {failure}; fi; echo Submitted batch job 7")
    assert "job 7" in queue_run(tmp_path)
    assert len(asked(tmp_path, "sbatch")) == 2


def test_a_run_outlives_a_timeout_and_can_be_stopped_while_sbatch_hangs(home, tmp_path, program):
    hang = f"echo $$ >{tmp_path}/pid; exec sleep 100"
    program("sbatch", f"if mkdir {tmp_path}/once; then {TIMEOUT}; fi; {hang}")
    (home / "site.toml").write_text('scheduler = "slurm"\ninterface = "lo"')
    with subprocess.Popen(toys.command(home / "out", home / "site.toml")) as driver:
        toys.wait_for(lambda: (tmp_path / "pid").exists() or driver.poll() is not None)
        driver.terminate()
        assert driver.wait(60) == 130
    with suppress(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGTERM)


def test_a_job_whose_answer_was_lost_is_not_queued_twice(tmp_path, program):
    program("sbatch", TIMEOUT)
    program("squeue", "echo '7|PD|None'")
    assert "job 7" in queue_run(tmp_path)
    assert len(asked(tmp_path, "sbatch")) == 1


@pytest.mark.parametrize(
    ("text", "said", "times"),
    [(TIMEOUT, "Socket timed out", 3), ("echo Invalid account >&2; exit 1", "Invalid account", 1)],
)
def test_a_queue_that_takes_no_job_is_quoted(tmp_path, program, text, said, times):
    program("sbatch", text)
    with pytest.raises(RunError, match=f"`sbatch driver.sh` failed: .*{said}"):
        queue_run(tmp_path)
    assert len(asked(tmp_path, "sbatch")) == times


def test_a_driver_that_starts_before_submit_returns_gets_the_folder(tmp_path, program):
    program("sbatch", "flock --nonblock ../lock echo Submitted batch job 7")
    assert "job 7" in queue_run(tmp_path)


def test_nothing_is_submitted_for_a_folder_that_a_run_is_using(tmp_path, program):
    with open_run(tmp_path / "out", base=tmp_path), pytest.raises(RunError, match="Another run"):
        queue_run(tmp_path)
    assert not (tmp_path / "asked").exists()


def run_as_pbs_would(script, **variables):
    """In a login shell, with none of the submitter's variables."""
    environment = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", **variables}
    subprocess.run(["/bin/bash", script], env=environment, cwd="/", check=True)


def test_a_job_gets_awkward_paths_and_the_submitters_variables(tmp_path, program, monkeypatch):
    folder = tmp_path / "Jo's $HOME (100%s) 数据"
    (folder / ".clusterrsa/logs").mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HF_HOME", str(folder / "hub"))
    monkeypatch.setenv("HF_TOKEN", "not for others")
    program("qsub", "echo 1.head")
    program("python", 'printf "%s\\n" "$PWD" "$HF_HOME" "$(command -v qsub)" "$@"')
    options = {"python": str(tmp_path / "python"), "local_directory": "$PWD/a b"}
    site, queue = Site(scheduler="pbs", jobqueue=options), Queue.create(folder, "worker", "pbs")
    worker = jobs.job_class(site)("tls://x", "worker-1", site, queue, folder)
    driver = jobs.driver_job(site, queue, ["a b"])
    for job, words in ((worker, [folder / "key.pem", folder / "a b"]), (driver, ["a b"])):
        asyncio.run(job.start())
        assert "not for others" not in job.job_script()
        run_as_pbs_would(queue.logs / f"{job.name}.sh")
        printed = (queue.logs / f"{job.name}.log").read_text().splitlines()
        assert {*map(str, [folder, folder / "hub", tmp_path / "qsub", *words])} <= set(printed)


def test_the_ready_pbs_script_finds_the_submitters_program(tmp_path, program):
    program("clusterrsa")
    script = toys.ROOT / "jobs/run.pbs"
    run_as_pbs_would(script, PBS_O_PATH=os.environ["PATH"], STUDY="study.toml", OUT="out")
    assert asked(tmp_path, "clusterrsa")[0][:4] == ["run", "study.toml", "--out", "out"]


def test_names_in_any_script_survive_a_locale_that_lacks_them(tmp_path, program):
    folder = tmp_path / "数据 é"
    folder.mkdir()
    program("sbatch", "echo Submitted batch job 7")
    (folder / "site.toml").write_text("scheduler = 'slurm'\nsetup = 'echo 猫; exit'", "utf-8")
    code = (
        "import sys, pathlib; from clusterrsa.engine.submit import submit\n"
        "submit(*(pathlib.Path(sys.argv[1], name) for name in ('study', 'out', 'site.toml')))"
    )
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-c", code, folder], env=ascii_only, check=True)
    run_as_pbs_would(folder / "out/.clusterrsa/logs/driver.sh")
    assert log_end(folder / "out", "driver", "7").endswith("猫")
