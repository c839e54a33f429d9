import errno
import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from threadpoolctl import threadpool_info, threadpool_limits

from clusterrsa.engine import records, store
from clusterrsa.engine.control import status
from clusterrsa.engine.folder import open_run
from clusterrsa.engine.records import missing_outputs, results_key, verified_outputs
from clusterrsa.engine.site import Site
from clusterrsa.engine.zarrstore import read_output
from clusterrsa.errors import IncompleteError, InputError, RunError
from clusterrsa.stage import Stage
from tests.engine import toys

OUTPUTS = ["rows/a.zarr", "rows/b.zarr", "rows/c.zarr", "results.zarr/main"]


@pytest.fixture
def out(home, calls):
    """A finished run."""
    toys.run(home / "out", toys.study(home))
    assert calls() == {"ingest": 3, "scale": 3, "pool": 1, "conclude": 1}
    return home / "out"


def flip(file):
    content = bytearray(file.read_bytes())
    content[3] ^= 1
    file.write_bytes(content)


def edit_own_input(file):
    file.write_text(file.read_text() + "1")
    return xr.Dataset()


def test_a_second_run_computes_nothing(home, out, calls, capsys):
    before = results_key(out)
    toys.run(out, toys.study(home))
    assert calls() == {}
    assert capsys.readouterr().err.endswith("Shards: 0 computed, 8 reused.\n")
    assert verified_outputs(out) == OUTPUTS
    assert verified_outputs(out, only="results.zarr") == OUTPUTS[3:]
    assert results_key(out) == before
    np.testing.assert_array_equal(toys.result(out), toys.expected())


def test_a_change_recomputes_only_what_depends_on_it(home, out, calls):
    before = results_key(out)
    (home / "b.txt").write_text("9")
    toys.run(out, toys.study(home))
    assert calls() == {"ingest": 1, "scale": 1, "pool": 1, "conclude": 1}
    toys.run(out, toys.study(home, factor=3))
    assert calls() == {"scale": 3, "pool": 1, "conclude": 1}
    np.testing.assert_array_equal(toys.result(out), toys.expected(3, (0, 9, 2)))
    assert results_key(out) != before


def test_going_back_to_earlier_settings_computes_nothing(home, out, calls):
    (home / "b.txt").write_text("9")
    toys.run(out, toys.study(home, factor=3))
    calls()
    (home / "b.txt").write_text("1")
    toys.run(out, toys.study(home))
    assert calls() == {}
    assert verified_outputs(out) == OUTPUTS
    np.testing.assert_array_equal(toys.result(out), toys.expected())


def test_equal_stages_under_two_names_share_their_work(home, calls):
    toys.run(home / "out", toys.study(home), toys.study(home, name="other"))
    assert calls() == {"ingest": 3, "scale": 3, "pool": 1, "conclude": 2}


def test_what_a_run_has_no_use_for_stays(home, out):
    (out / "notes.txt").write_text("mine")
    toys.run(out, toys.study(home, subjects="ab", name="other"))
    assert verified_outputs(out) == [*OUTPUTS[:2], "results.zarr/other"]
    np.testing.assert_array_equal(toys.result(out), toys.expected())
    assert (out / "rows/c.zarr/signal/c.0.0").exists()
    assert (out / "notes.txt").exists()


def test_pieces_outlive_a_change_of_site(home, calls):
    out, scaled = home / "out", toys.study(home).inputs["pooled"].inputs["scaled"]
    toys.run(out, scaled, workers=1, site=Site(shard_seconds=1e-9))
    assert calls()["scale"] == 3 * toys.SIZE
    for file in out.glob(".clusterrsa/blocks/*-[45]-*"):
        file.unlink()
    toys.run(out, toys.study(home))
    assert calls() == {"scale": 3, "pool": 1, "conclude": 1}
    np.testing.assert_array_equal(toys.result(out), toys.expected())


def test_an_input_that_is_gone_is_not_stood_in_for_unasked(home, out):
    (home / "a.txt").unlink()
    with pytest.raises(InputError, match=r"a\.txt"):
        toys.run(out, toys.study(home, factor=3))
    assert verified_outputs(out) == OUTPUTS


def test_an_input_that_changes_during_the_run_leaves_no_result(home):
    stage = Stage("edit", edit_own_input, parameters={"file": home / "a.txt"})
    with pytest.raises(InputError, match="changed during the run"):
        toys.run(home / "out", stage)
    assert not list(home.glob("out/.clusterrsa/blocks/*"))


def test_a_copied_study_is_still_finished(home, out, calls, tmp_path):
    copy = shutil.copytree(home, tmp_path / "copy")
    shutil.rmtree(home)
    assert verified_outputs(copy / "out") == OUTPUTS
    toys.run(copy / "out", toys.study(copy))
    assert calls() == {}


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("results.zarr/main/pooled/c.0", flip),
        ("results.zarr/main/pooled/c.0", lambda file: file.write_bytes(b"")),
        ("results.zarr/main/time/zarr.json", flip),
        ("results.zarr/zarr.json", lambda file: file.unlink()),
        ("results.zarr", shutil.rmtree),
        ("rows/b.zarr/signal/c.0.0", lambda file: file.unlink()),
    ],
)
def test_damage_is_refused_until_the_next_run_repairs_it(home, out, calls, name, harm):
    harm(out / name)
    with pytest.raises(IncompleteError, match="repair"):
        verified_outputs(out)
    assert status(out).state == "damaged"
    assert len(missing_outputs(out)) == 1
    assert len(verified_outputs(out, partial=True)) == 3
    toys.run(out, toys.study(home))
    assert sum(calls().values()) == 1
    assert status(out).complete
    np.testing.assert_array_equal(toys.result(out), toys.expected())


def rot(out, path, name):
    """Change a byte as a failing disk does, with the file's times still those of its receipt."""
    flip(file := out / path / name)
    receipt = records.Receipt.read(records.Receipt.file(out, path))
    receipt.files[name][0] = records.signature(file)
    receipt.write(out)
    time.sleep(0.02)


def test_damage_that_a_run_finds_while_reading_is_repaired(home, out):
    rot(out, "rows/a.zarr", "signal/c.0.0")
    for file in out.glob(".clusterrsa/blocks/*"):
        flip(file)
    toys.run(out, toys.study(home, name="other"))
    np.testing.assert_array_equal(toys.result(out, "other"), toys.expected())


def test_damage_that_a_reader_finds_is_repaired_by_the_next_run(home, out):
    rot(out, "results.zarr/main", "pooled/c.0")
    with pytest.raises(IncompleteError, match="repair"):
        read_output(out, "results.zarr/main")
    toys.run(out, toys.study(home))
    np.testing.assert_array_equal(toys.result(out), toys.expected())


def test_every_record_may_be_lost(home, out):
    for file in out.glob(".clusterrsa/**/*.json"):
        file.write_bytes(b"")
    assert not status(out).complete
    toys.run(out, toys.study(home))
    assert verified_outputs(out) == OUTPUTS


def test_a_full_disk_is_a_message_and_the_run_resumes(home, out, calls, monkeypatch):
    def fill(file, output):
        file.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(RunError, match=r"No space.*resumes"):
        patch.setattr(store, "write_block", fill)
        toys.run(out, toys.study(home, factor=3))
    with pytest.raises(IncompleteError, match="not finished"):
        verified_outputs(out)
    assert "No space left" in str(status(out))
    toys.run(out, toys.study(home, factor=3))
    np.testing.assert_array_equal(toys.result(out), toys.expected(3))


@pytest.mark.parametrize("need", [{"disk": 1e18}, {"memory": 1e18}])
def test_what_cannot_fit_is_refused_and_old_results_stand(home, out, calls, need):
    with pytest.raises((InputError, RunError), match="TB"):
        toys.run(out, replace(toys.study(home, 3, name="other"), **need))
    assert calls() == {}
    assert verified_outputs(out) == OUTPUTS


def test_bad_input_before_a_promise_changes_nothing(home, out):
    (home / "bad.txt").write_text("x")
    for folder in (out, home / "new"):
        with pytest.raises(InputError), open_run(folder, base=home) as runner:
            runner.compute([Stage("look", toys.ingest, {}, {"file": home / "bad.txt"})], here=True)
    assert verified_outputs(out) == OUTPUTS
    assert not (home / "new").exists()


@pytest.mark.parametrize("name", ["", "a.txt", "a.txt/below"])
def test_other_peoples_files_are_left_alone(home, name):
    with pytest.raises(InputError, match="folder"):
        toys.run(home / name, toys.study(home))
    assert sorted(path.name for path in home.iterdir()) == ["a.txt", "b.txt", "c.txt"]


def test_a_newer_format_is_neither_read_nor_written(home, out):
    (out / ".clusterrsa/run.json").write_text(json.dumps({"format": records.FORMAT + 1}))
    for use in (verified_outputs, lambda out: toys.run(out, toys.study(home))):
        with pytest.raises(IncompleteError, match="newer"):
            use(out)


def test_values_and_hashes_are_kept(home, out):
    with open_run(out, base=home) as runner:
        runner.remember("subjects", ["a"])
    with open_run(out, base=home) as runner:
        assert (runner.recall("subjects"), runner.recall("other")) == (["a"], None)
        hashes = runner.input_hashes(toys.study(home))
    assert hashes == {f"{s}.txt": records.file_digest(home / f"{s}.txt") for s in "abc"}


def test_light_work_imports_nothing_heavy(home, out):
    program = f"""
import sys, pathlib
from clusterrsa.engine.control import status
out = pathlib.Path({str(out)!r})
assert status(out).complete and not sys.modules.keys() & {{"numpy", "pydantic"}}
from tests.engine import toys
toys.run(out, toys.study(out.parent, 3), workers=2)
assert not sys.modules.keys() & {{"distributed"}}
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def blas_threads():
    return xr.Dataset({"threads": min(library["num_threads"] for library in threadpool_info())})


@pytest.mark.parametrize(("seconds", "threads"), [(0.1, 1), (60, 2)])
def test_only_long_work_in_this_process_gets_more_blas_threads(home, seconds, threads):
    with threadpool_limits(2), open_run(home / "out", base=home, workers=2) as runner:
        assert runner.read(Stage("look", blas_threads, seconds=seconds)).threads == threads
