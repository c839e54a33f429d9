import gc
import subprocess
import sys

import pytest

import clusterrsa

# From 2026.12, xarray imports from dask whenever `sys.modules` has that name.
LATER_XARRAY = """
import sys

class Variable:
    def __init__(self, *given):
        pass

    def to_numpy(self):
        if "dask" in sys.modules:
            import dask.base
"""
START = """
import sys
from clusterrsa.startup import import_xarray_quickly

import_xarray_quickly()
assert "xarray" in sys.modules and "dask" not in sys.modules
"""


def test_commands_start_with_an_xarray_that_trusts_the_list_of_modules(tmp_path):
    (tmp_path / "xarray.py").write_text(LATER_XARRAY)
    first = f"import sys; sys.path.insert(0, {str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", first + START], check=True)


def test_a_run_leaves_the_garbage_collector_as_it_was(tmp_path):
    before = gc.get_threshold()
    with pytest.raises(clusterrsa.InputError):
        clusterrsa.run(tmp_path / "missing.toml", tmp_path / "out")
    assert gc.get_threshold() == before
