import errno
import importlib
import os
import sys
import tempfile
import threading

import pytest

from clusterrsa.kernels import jit

private_folder = jit._private_folder.__wrapped__


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return private_folder()


# Not "kernels": transformers imports a package of that name if it finds one.
MODULE = "kernels_under_test"
KERNELS = """
from clusterrsa.kernels.jit import jit

@jit
def double(x):
    return 2 * x

@jit
def odd(x):
    return double(x) + 1
"""


@pytest.fixture
def fresh(tmp_path, folder, monkeypatch):
    """Gives a kernel that calls another, as a new process would find it."""
    (tmp_path / f"{MODULE}.py").write_text(KERNELS)
    monkeypatch.setattr(jit, "_private_folder", private_folder)

    def load():
        monkeypatch.setattr(jit, "_CACHE_FAILED", threading.Event())
        jit._remove_damaged.cache_clear()
        sys.modules.pop(MODULE, None)
        return importlib.import_module(MODULE).odd

    monkeypatch.syspath_prepend(tmp_path)
    yield load
    sys.modules.pop(MODULE, None)


@pytest.mark.parametrize("files", ["*/*.nbi", "*/*.nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:99], lambda data: data[:300] + bytes(400) + data[700:]],
    ids=["emptied", "cut", "overwritten"],
)
def test_a_damaged_cache_is_compiled_again_and_then_used(fresh, folder, files, damage):
    assert fresh()(3) == 7
    for file in folder.glob(files):
        file.write_bytes(damage(file.read_bytes()))
    for hits in (0, 1):
        kernel = fresh()
        assert kernel(3) == 7
        assert len(kernel.dispatcher(folder).stats.cache_hits) == hits


def test_a_full_disk_stops_no_kernel(fresh, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    kernel = fresh()
    monkeypatch.setattr(os, "replace", full)
    assert kernel(3) == 7
    assert jit._CACHE_FAILED.is_set()


def test_a_temporary_folder_that_is_gone_stops_no_kernel(fresh, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    assert fresh()(3) == 7


@pytest.mark.parametrize("place", ["open", "file", "link"])
def test_a_place_that_others_could_fill_is_not_used(folder, place):
    if place == "open":
        folder.chmod(0o777)
    else:
        moved = folder.rename(folder.with_name("moved"))
        folder.touch() if place == "file" else folder.symlink_to(moved)
    assert private_folder() is None
