import numpy as np
import pandas as pd
import pytest

from clusterrsa.errors import InputError
from clusterrsa.labelled.models import word_similarity
from tests.embeddings.helpers import dataset

WORDS = ["word", "Cat", "null", "dog"]
SIMILAR = pd.DataFrame(np.corrcoef(np.random.default_rng(0).normal(size=(4, 9))), WORDS, WORDS)
PAIRS = np.triu_indices(4, 1)


def read(tmp_path, frame, **table):
    frame.to_csv(tmp_path / "m.csv")
    return word_similarity(dataset([*WORDS, "x"], matrix=tmp_path / "m.csv", **table), "m", WORDS)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.rename_axis("word"),
        lambda frame: frame.iloc[::-1].rename(columns=str.upper),
        lambda frame: frame.where(np.tri(4, dtype=bool)),
        lambda frame: frame.where(np.tri(4, k=-1, dtype=bool)),
        lambda frame: frame.mask(np.tri(4, dtype=bool)),
    ],
)
def test_cells_are_found_by_label(tmp_path, change):
    np.testing.assert_allclose(read(tmp_path, change(SIMILAR))[PAIRS], SIMILAR.values[PAIRS])


def test_npz(tmp_path):
    np.savez(tmp_path / "m.npz", word=WORDS, similarity=SIMILAR.values)
    model = dataset(WORDS, matrix=tmp_path / "m.npz")
    np.testing.assert_allclose(word_similarity(model, "m", WORDS), SIMILAR)


def test_distances_must_be_declared_and_only_they(tmp_path):
    np.testing.assert_allclose(read(tmp_path, 1 - SIMILAR, distances=True), SIMILAR - 1, atol=1e-12)
    with pytest.raises(InputError, match="Set distances = true"):
        read(tmp_path, 1 - SIMILAR)
    with pytest.raises(InputError, match="Remove distances = true"):
        read(tmp_path, SIMILAR, distances=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame * np.tri(4), "has two different values"),
        (lambda frame: frame.mask(np.eye(4, dtype=bool)[::-1]), "has no finite value"),
        (lambda frame: frame.drop(columns="dog"), "'dog' needs both a row and a column"),
    ],
)
def test_refusals(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, change(SIMILAR.rename(index={"word": "w"}, columns={"word": "w"})))
