import subprocess
import sys


def test_memory_keeps_within_a_shells_limit():
    script = 'ulimit -v 500000; "$0" -c "from clusterrsa.engine.machine import *; print(memory())"'
    assert int(subprocess.check_output(["bash", "-c", script, sys.executable])) == 512_000_000
