"""Both stored forms give back what went in, and plain xarray reads the published one."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.engine import blockfile, zarrstore
from clusterrsa.engine.records import FORMAT, DamagedError, Receipt
from clusterrsa.stage import Stream

pytestmark = pytest.mark.filterwarnings("error")

BLOCK = xr.Dataset(
    {
        "score": (("word", "time"), [[np.nan, 1], [0, 0], [np.inf, -2]], {"units": "1"}),
        "turned": (("time", "word"), np.arange(6, dtype="f4").reshape(3, 2).T),
        "zeros": ("word", np.zeros(3, "i2")),
        "flag": ("word", [True, False, True]),
        "count": 7,
        "none": (("dropped", "time"), np.empty((0, 2))),
        "hollow": (("time", "dropped"), np.empty((2, 0))),
        "reason": ("dropped", np.array([], object)),
    },
    {
        "word": np.array(["null", "猫", ""], object),
        "time": ("time", [0.0, 0.1], {"units": "s"}),
        "gloss": ("word", np.array(["a b", "NA", "é"], object)),
        "subject": np.array("01", object),
    },
    {"notes": ["one", "two"], "alpha": 0.05},
)


def publish(out, output):
    (out / ".clusterrsa" / "receipts").mkdir(parents=True)
    (out / "x.zarr").mkdir()
    zarrstore.write_output(out / "x.zarr", output, receipt := Receipt("x.zarr", "key", None))
    receipt.write(out)
    plain = xr.open_zarr(out / "x.zarr", consolidated=False, chunks=None)
    return zarrstore.read_output(out, "x.zarr"), plain


def test_a_block_file_round_trips(tmp_path):
    blockfile.write_block(tmp_path / "b", BLOCK)
    found = blockfile.read_block(tmp_path / "b")
    xr.testing.assert_identical(found, BLOCK)
    assert all(found[name].dtype == BLOCK[name].dtype for name in BLOCK.variables)


def test_a_published_block_round_trips(tmp_path):
    ours, plain = publish(tmp_path, BLOCK)
    for found in (ours, plain):
        xr.testing.assert_identical(found, BLOCK.assign_attrs(format_version=FORMAT))
        assert all(found[name].dtype == BLOCK[name].dtype for name in ["flag", "zeros", "turned"])
    assert ours.word.dtype == ours.gloss.dtype == ours.subject.dtype == object


def test_users_column_names_stay_inside_the_store(tmp_path):
    names = ["../up", "a/b", "zarr.json", "..", "word length", "__x", "aux", "a?", "RT", "rt"]
    names += ["長" * 100, "長" * 101]
    block = xr.Dataset(coords={name: ("row", [number]) for number, name in enumerate(names)})
    ours, plain = publish(tmp_path, block)
    xr.testing.assert_equal(ours, block)
    assert len({name.lower() for name in plain.variables} - {"aux", "a?"}) == len(names)
    assert {path.name for path in tmp_path.iterdir()} == {".clusterrsa", "x.zarr"}


@given(
    rows=st.lists(st.integers(0, 9), min_size=1, max_size=4),
    inner=st.lists(st.integers(1, 7), max_size=2),
    chunk=st.sampled_from([8, 40, 200, 4096]),
    most_rows=st.integers(0, 40),
    seed=st.integers(0, 99),
)
def test_any_stream_and_selection(tmp_path_factory, rows, inner, chunk, most_rows, seed):
    folder, rng = tmp_path_factory.mktemp("stream"), np.random.default_rng(seed)
    pieces = [rng.normal(size=(count, *inner)) for count in rows]
    dims = ("a", "b", "c")[: 1 + len(inner)]
    wanted = xr.DataArray(np.concatenate(pieces), dims=dims)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zarrstore, "STREAM_CHUNK_BYTES", chunk)
        patch.setattr(zarrstore, "LAZY_BYTES", 0)
        ours, plain = publish(folder, Stream("x", dims, pieces, xr.Dataset, most_rows=most_rows))
    blockfile.write_block(folder / "b", Stream("x", dims, pieces, xr.Dataset))
    choices = {
        dim: [slice(1, None), slice(None, None, -2), rng.integers(size, size=4), size - 1][
            rng.integers(4)
        ]
        for dim, size in wanted.sizes.items()
        if size > 1
    }
    for found in (ours, plain, blockfile.read_block(folder / "b")):
        np.testing.assert_array_equal(found.x.isel(choices).values, wanted.isel(choices).values)
        np.testing.assert_array_equal(found.x.values, wanted.values)


def test_known_rows_are_stored_in_even_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(zarrstore, "STREAM_CHUNK_BYTES", 800)
    publish(tmp_path, Stream("x", ("a",), [np.arange(102.0)], xr.Dataset, most_rows=102))
    assert [file.stat().st_size for file in tmp_path.glob("x.zarr/x/c.*")] == [8 * 51 + 4] * 2


def test_a_chunk_that_goes_missing_after_opening_is_not_read_as_fill(tmp_path):
    ours, _ = publish(tmp_path, xr.Dataset({"x": ("a", np.arange(600_000.0))}))
    (tmp_path / "x.zarr/x/c.1").unlink()
    np.testing.assert_array_equal(ours["x"][:3], [0, 1, 2])
    with pytest.raises(DamagedError, match=r"c\.1"):
        ours["x"].load()


@pytest.mark.parametrize("size", [10, 600_000])
@pytest.mark.parametrize(
    "harm", [lambda b: b[:-3], lambda b: b"", lambda b: bytes([b[0] ^ 1]) + b[1:]]
)
def test_damage_is_noticed(tmp_path, size, harm):
    block = xr.Dataset({"x": ("a", np.arange(size, dtype=float))})
    blockfile.write_block(tmp_path / "b", block)
    publish(tmp_path, block)
    for file in (tmp_path / "b", tmp_path / "x.zarr/x/c.0"):
        file.write_bytes(harm(file.read_bytes()))
    with pytest.raises(DamagedError):
        blockfile.read_block(tmp_path / "b")
    with pytest.raises(DamagedError):
        zarrstore.read_output(tmp_path, "x.zarr")["x"][:5].load()
