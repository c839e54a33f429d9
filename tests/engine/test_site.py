"""Site files, and the scripts made from them."""

import subprocess
import sys
from pathlib import Path

import pytest

from clusterrsa.engine.folder import open_run
from clusterrsa.engine.jobs import job_script
from clusterrsa.engine.site import Site, read_site
from clusterrsa.engine.submit import submit
from clusterrsa.errors import InputError, RunError

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("file", sorted(ROOT.glob("configs/sites/*.toml")), ids=lambda f: f.name)
def test_the_examples_give_valid_scripts(file):
    subprocess.run(["bash", "-n"], input=job_script(read_site(file)), text=True, check=True)


def test_ctrl_c_still_interrupts_once_dask_jobqueue_is_loaded():
    program = "import signal, clusterrsa.engine.jobs; signal.raise_signal(signal.SIGINT)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "KeyboardInterrupt" in done.stderr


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
        ("gpus = 1", "'gpus' cannot be used with scheduler"),
        ('scheduler = "slurm"\ngpu_queue = "gpu"', "'gpu_queue' cannot be used with gpus = 0"),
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


@pytest.mark.parametrize(
    ("settings", "lines"),
    [
        ({"scheduler": "slurm", "gpu_queue": "big"}, {"#SBATCH --gres=gpu:1", "#SBATCH -p big"}),
        ({"scheduler": "slurm", "gpu_directives": "--gpus=a100:1"}, {"#SBATCH --gpus=a100:1"}),
        ({"scheduler": "pbs"}, {"#PBS -l select=1:ncpus=1:mem=2048MB:ngpus=1"}),
        ({"scheduler": "torque"}, {"#PBS -l nodes=1:ppn=1:gpus=1,mem=2048mb"}),
    ],
)
def test_only_the_jobs_for_extraction_ask_for_a_gpu(settings, lines):
    scripts = job_script(Site(gpus=1, memory="2GiB", **settings)).split("#!/bin/bash")[1:]
    plain, with_gpu = ({line for line in s.splitlines() if line.startswith("#")} for s in scripts)
    assert with_gpu - plain == lines
    assert "gpu" not in str(plain)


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
