"""Site files, the scripts made from them, and the answers of a PBS that the test stands in for."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from clusterrsa.engine.folder import open_run
from clusterrsa.engine.queues import JobState, Queue
from clusterrsa.engine.scripts import driver_script, job_script, worker_script
from clusterrsa.engine.site import Site, read_site
from clusterrsa.engine.submit import submit
from clusterrsa.errors import InputError, RunError

ROOT = Path(__file__).parents[2]


def program(file, text):
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)


@pytest.mark.parametrize("file", sorted(ROOT.glob("configs/sites/*.toml")), ids=lambda f: f.name)
def test_the_examples_give_valid_scripts(file):
    handler = signal.getsignal(signal.SIGINT)
    subprocess.run(["bash", "-n"], input=job_script(read_site(file)), text=True, check=True)
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('scheduler = "slurm"\nwaltime = "1"', "Did you mean 'walltime'"),
        ('scheduler = "slurm"\nwalltime = "30:00"', "walltime.*02:30:00"),
        ("memory = 4", "memory.*4GB"),
        ('memory = "lots"', "memory"),
        ('queue = "main"', "'queue' cannot be used with scheduler"),
        ('scheduler = "pbs"\nqueue = "my queue"', "queue.*not a name"),
        ('scheduler = "pbs"\ndirectives = "-m a\\n-M b"', "one line"),
        ('scheduler = "pbs"\nnested = false\njobs = 3', "'jobs' cannot be used with nested"),
        ('scheduler = "dask"', "needs an address"),
        ('scheduler = "slurm"\njobqueue.processes = 2', "jobqueue.processes"),
        ('scheduler = "slurm"\njobqueue.resource_spec = "x"', "resource_spec"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        job_script(read_site(tmp_path / "site.toml"))


@pytest.mark.parametrize("text", ['"1-02:03:04"', '"26:03:04"'])
@pytest.mark.parametrize(
    ("scheduler", "lines"),
    [
        ("slurm", ["#SBATCH --cpus-per-task=2", "#SBATCH -t 26:03:04", "#SBATCH -A lab"]),
        ("pbs", ["#PBS -l select=1:ncpus=2:mem=2048MB", "#PBS -l walltime=26:03:04"]),
        ("torque", ["#PBS -l nodes=1:ppn=2,mem=2048mb", "module load a/1 || exit"]),
    ],
)
def test_each_scheduler_gets_its_own_syntax(tmp_path, text, scheduler, lines):
    (tmp_path / "site.toml").write_text(
        f'scheduler = "{scheduler}"\ncores = 2\nmemory = "2GiB"\nwalltime = {text}\n'
        'account = "lab"\nmodules = "a/1"'
    )
    assert set(lines) <= set(job_script(read_site(tmp_path / "site.toml")).splitlines())


def test_awkward_paths_reach_the_program_as_they_are(tmp_path, monkeypatch):
    folder = tmp_path / "Jo's $HOME (100%s) 数据"
    folder.mkdir()
    monkeypatch.chdir(folder)
    program(folder / "python", 'printf "%s\\n" "$PWD" "$@"')
    options = {"python": str(folder / "python"), "local_directory": "$PWD/a b"}
    site, log = Site(scheduler="pbs", jobqueue=options), folder / "job.log"
    scripts = [
        worker_script(site, "w", "tls://x", folder, log),
        driver_script(site, "d", log, ["a b"]),
    ]
    for script in scripts:
        subprocess.run(["bash"], input=script, text=True, check=True, cwd=tmp_path)
    wanted = {str(folder), str(folder / "key.pem"), str(folder / "a b"), "a b"}
    assert wanted <= set(log.read_text().splitlines())


def test_pbs_answers_are_understood(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / ".clusterrsa").mkdir()
    queue = Queue.create(tmp_path, "worker", "pbs")
    program(tmp_path / "qsub", "echo '90 days of quota are left'; echo 41.head.example")
    assert queue.submit(tmp_path / "job.sh") == "41"
    (tmp_path / "answer").write_text(
        f"Job Id: 41.head.example\n    Job_Name = {queue.name}\n    job_state = Q\n"
        "    comment = Can Never Run: Insufficient amou\n\tnt of resource: mem\n\n"
        f"Job Id: 42.head\n    Job_Name = {queue.name}\n    job_state = C\n\n"
        "Job Id: 43.head\n    Job_Name = other\n    job_state = R\n"
    )
    program(tmp_path / "qstat", f"cat {tmp_path}/answer; echo 'Unknown Job Id 40' >&2; exit 153")
    states = Queue.recorded(tmp_path, "worker").states()
    assert states == {"41": JobState(True, "Can Never Run: Insufficient amount of resource: mem")}
    assert states["41"].is_hopeless
    program(tmp_path / "qstat", "echo 'cannot connect to server' >&2; exit 1")
    with pytest.raises(RunError, match="cannot connect"):
        queue.states()


def test_a_machine_without_the_queue_says_so_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "site.toml").write_text('scheduler = "slurm"')
    with pytest.raises(RunError, match="no `sbatch`"):
        submit(tmp_path / "study.toml", tmp_path / "out", tmp_path / "site.toml")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"site": Site(scheduler="slurm"), "workers": 2}, "workers cannot be used"),
        ({"site": Site(scheduler="slurm", nested=False)}, "clusterrsa submit"),
        ({"workers": 0}, "at least 1"),
    ],
)
def test_options_that_conflict_are_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message), open_run(tmp_path, base=tmp_path, **options):
        pass
