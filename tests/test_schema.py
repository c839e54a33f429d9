import numpy as np
import pytest
import xarray as xr

from clusterrsa.schema import assemble


def parts(words=("cat", "dog")):
    data = {
        "erp": (("word", "time"), np.arange(6.0).reshape(2, 3), {"units": "µV"}),
        "total": ((), np.array(4)),
    }
    coords = {
        "word": ("word", np.array(words, object), {"description": "Word"}),
        "time": ("time", np.array([0.0, 0.1, 0.2])),
        "bound": ("bound", np.array(["lower", "upper"])),
        "none": ("none", np.array([], int)),
        "length": ("word", np.array([3, 3])),
    }
    return data, coords, {"seed": 1}


@pytest.mark.parametrize("words", [("cat", "dog"), ("dog", "cat"), ("cat", "cat")])
def test_assemble_gives_what_the_constructor_does(words):
    ours, theirs = assemble(*parts(words)), xr.Dataset(*parts(words))
    xr.testing.assert_identical(ours, theirs)
    assert list(ours.variables) == list(theirs.variables)
    assert [v.dtype for v in ours.variables.values()] == [
        v.dtype for v in theirs.variables.values()
    ]
    xr.testing.assert_identical(ours.sel(word="cat", time=0.1), theirs.sel(word="cat", time=0.1))


def test_blocks_with_the_same_labels_keep_their_own_attributes():
    assemble(*parts())["time"].attrs["units"] = "s"
    assert assemble(*parts())["time"].attrs == {}


def test_assemble_refuses_sizes_that_disagree():
    with pytest.raises(ValueError, match="conflicting sizes"):
        assemble({"score": ("word", np.zeros(3))}, parts()[1], {})
