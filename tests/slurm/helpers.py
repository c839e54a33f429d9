import json
import os
import subprocess
from pathlib import Path


def is_up():
    """Tests break jobs on purpose, so they never use a SLURM that is someone's cluster."""
    conf = Path(os.environ.get("SLURM_CONF", ""))
    ours = conf.is_file() and "ClusterName=clusterrsa\n" in conf.read_text()
    return ours and conf.with_name("slurmctld.pid").exists()


def write_site(folder, **settings):
    usual = {"scheduler": "slurm", "memory": "2GB", "walltime": "00:10:00", "queue": "main"}
    lines = [f"{k} = {json.dumps(v)}" for k, v in (usual | {"interface": "lo"} | settings).items()]
    (folder / "my site.toml").write_text("\n".join(lines))
    return folder / "my site.toml"


def jobs(folder):
    """The jobs that were submitted from within a folder, and have not ended."""
    command = ["squeue", "--noheader", "--states=PD,R", "--format=%i|%Z"]
    rows = [line.split("|") for line in subprocess.check_output(command, text=True).splitlines()]
    return [number for number, place in rows if place.startswith(str(folder))]
