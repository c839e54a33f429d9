from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clusterrsa.engine import fingerprint
from clusterrsa.engine.plan import Graph
from clusterrsa.engine.site import Site
from clusterrsa.errors import InputError
from clusterrsa.stage import Span, Stage
from tests.engine import toys


@pytest.fixture
def key(tmp_path):
    def of(stage):
        inputs = fingerprint.Inputs(tmp_path / "inputs.json", tmp_path)
        found = Graph(fingerprint.Fingerprints(inputs)).part(stage, None).key
        inputs.save()
        return found

    return of


def given(value):
    return Stage("a", toys.pool, parameters={"value": value})


def values():
    return [
        *(None, 1, 1.0, True, "1", b"1", [1], [[1]], ["a", "b"], ["a, b"], ["b", "a"], {"a", "b"}),
        *({"a": 1}, {"a": 2}, {"b": 1}, range(2), range(3), Span("x", 1), Span("x", 2)),
        *(np.zeros(4), np.zeros((2, 2)), np.zeros(4, int), np.zeros(0), np.float32(2)),
        *(np.arange(4).reshape(2, 2), np.arange(4).reshape(2, 2).T, np.array(["a"], object)),
        *(pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [1]}), pd.DataFrame({"a": [1]}, [5])),
        *(pd.Series(["x"]), pd.Series(["y"]), Site(), Site(cores=2), toys.pool, toys.scale),
    ]


def test_different_values_differ_and_equal_ones_agree(key):
    keys = [key(given(value)) for value in values()]
    assert len(set(keys)) == len(keys)
    assert keys == [key(given(value)) for value in values()]


def test_names_and_costs_do_not_count_but_versions_and_inputs_do(key):
    stage = replace(given(1), span=Span("x", 4))
    assert key(replace(stage, name="b", memory=1, span=Span("x", 4, 1, 1))) == key(stage)
    changes = [
        {"version": 2},
        {"span": Span("x", 5)},
        *({"inputs": {"x": given(n)}} for n in (1, 2)),
    ]
    assert len({key(replace(stage, **change)) for change in [{}, *changes]}) == 5


@pytest.mark.parametrize("name", ["", "a.txt"])
def test_files_and_folders_count_by_content(key, home, name):
    stage = given({"deep": [home / name]})
    first = key(stage)
    (home / "a.txt").write_text("7")
    assert key(stage) != first
    (home / "a.txt").write_text("0")
    (home / ".DS_Store").touch()
    assert key(stage) == first


def test_an_unchanged_file_is_not_read_again(key, home, monkeypatch):
    first = key(given(home / "a.txt"))
    monkeypatch.setattr(fingerprint, "file_digest", None)
    assert key(given(home / "a.txt")) == first


def test_what_cannot_be_fingerprinted_is_refused(key, home):
    with pytest.raises(InputError, match=r"never\.txt"):
        key(given(home / "never.txt"))
    for value in (lambda: 1, object()):
        with pytest.raises(TypeError):
            key(given(value))
