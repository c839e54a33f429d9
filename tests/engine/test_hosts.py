"""A study whose driver and workers are on different hosts: network namespaces and one cable."""

import os
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

from tests.engine import toys

LOGIN, NODE = "10.0.0.1", "10.0.0.2"
# A queue that starts each job at once on the node, in another locale, with no variables.
QUEUE = {
    "sbatch": """
        {node} env -i PATH=/usr/bin:/bin TOY_LOG="$TOY_LOG" bash "$PWD/$1" >/dev/null 2>&1 &
        echo $! >>{jobs}
        echo "Submitted batch job $! on cluster far"
    """,
    "squeue": """
        case $* in *--clusters=far*)
            for job in $(cat {jobs}); do kill -0 $job 2>/dev/null && echo "$job|R|None"; done
        esac
        true
    """,
    "scancel": '[ "$1" = --clusters=far ] && shift && kill -9 "$@"',
}
PROGRAM = """
import sys
from pathlib import Path
from clusterrsa.engine.folder import open_run
from clusterrsa.engine.site import Site
from clusterrsa.stage import Stage
from tests.engine import toys

home = Path(sys.argv[1])
probes = [Stage("probe", toys.whereabouts, {}, {"tag": gpu}, gpu=gpu) for gpu in (True, False)]
stages = [*probes, toys.study(home)]
with open_run(home / "out", base=home, site=Site(scheduler="slurm", jobs=1, gpus=1)) as runner:
    runner.promise(stages)
    runner.compute(stages)
    print(*(value for probe in probes for value in runner.read(probe).attrs.values()))
    runner.finish()
"""


@pytest.fixture
def hosts():
    """For each host, the words that run a command there. A host's name is its address."""
    try:
        subprocess.run(
            ["unshare", "--net", "--uts", "ip", "link", "add", "type", "veth"], check=True
        )
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("network namespaces cannot be made here")
    with ExitStack() as stack:
        enter, pids = {}, {}
        for name in (LOGIN, NODE):
            # The host lasts until its input is closed.
            command = ["unshare", "--net", "--uts", "sh", "-c", f"hostname {name}; echo; cat"]
            host = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            stack.enter_context(host).stdout.readline()
            enter[name], pids[name] = (
                ["nsenter", f"--target={host.pid}", "--net", "--uts"],
                host.pid,
            )
        cable = f"ip link add eth0 type veth peer name eth0 netns {pids[NODE]}"
        subprocess.run([*enter[LOGIN], *cable.split()], check=True)
        for name in (LOGIN, NODE):
            setup = f"ip address add {name}/24 dev eth0; ip link set eth0 up; ip link set lo up"
            subprocess.run([*enter[name], "sh", "-ec", setup], check=True)
        yield enter


def test_workers_on_another_host_run_the_study_and_a_gpu_job_only_its_own_stage(
    hosts, tmp_path, calls, monkeypatch
):
    home, jobs = tmp_path / "研究 é", tmp_path / "jobs"
    toys.write_inputs(home)
    for name, text in QUEUE.items():
        script = text.format(node=" ".join(hosts[NODE]), jobs=jobs)
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    command = [*hosts[LOGIN], sys.executable, "-c", PROGRAM, home]
    printed = subprocess.check_output(command, text=True, cwd=toys.ROOT, timeout=180)
    assert printed.split() == ["gpu-worker-1", NODE, "worker-1", NODE]
    np.testing.assert_array_equal(toys.result(home / "out"), toys.expected())
    assert len(set(toys.callers(tmp_path / "calls.log"))) == 1
    toys.wait_for(lambda: not any(psutil.pid_exists(int(n)) for n in jobs.read_text().split()), 20)
