import pickle

import numpy as np
import pandas as pd
import pytest
from gensim.models import FastText

from clusterrsa.errors import InputError
from tests.embeddings.helpers import assert_vectors, dataset, lexicon, planned, source, story

WORDS = ["cat", "null", "true"]
VECTORS = np.array([[0.5, 1.25, -2], [1.5, 2, 0.25], [3, 1, 0.125]])
EXPECTED = dict(zip(WORDS, VECTORS, strict=True))


def test_lookup_by_another_column_leaves_out_what_is_lacking(tmp_path):
    (tmp_path / "v.txt").write_text("cat 1 2\ndog 3 4\n")
    words = lexicon(
        ["Katze", "Kater", "Hund", "Maus", "Igel"], Gloss=["cat", "Cat", "dog", "x", ""]
    )
    model = dataset(words, path=tmp_path / "v.txt", column="gloss")
    assert_vectors(model, {"Katze": [1, 2], "Kater": [1, 2], "Hund": [3, 4]})
    with pytest.raises(InputError, match="Did you mean 'Gloss'"):
        dataset(words, path=tmp_path / "v.txt", column="glos")


def test_counts_and_order_are_no_part_of_the_stage():
    first = planned(lexicon(["a", "b"], count=[2, 1]), path="gone.txt")[0].stage
    second = planned(lexicon(["b", "a"], count=[9, 1], length=1), path="gone.txt")[0].stage
    assert repr(first.parameters) == repr(second.parameters)
    with pytest.raises(InputError, match=r"gone\.txt: No such file"):
        dataset(["a"], path="gone.txt")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("v.csv", lambda frame, path: frame.to_csv(path)),
        ("v.csv", lambda frame, path: frame.to_csv(path, sep=";", decimal=",")),
        ("v.csv", lambda frame, path: frame.reset_index(names="Word").to_csv(path)),
        ("v.tsv", lambda frame, path: frame.to_csv(path, sep="\t", index_label="word")),
        ("v.tsv", lambda frame, path: frame.to_csv(path, sep="\t", header=False)),
        ("v.xlsx", lambda frame, path: frame.add_prefix("V").to_excel(path)),
        ("v.npz", lambda frame, path: np.savez(path, words=WORDS, embeddings=frame.values)),
    ],
)
def test_tables_and_arrays(tmp_path, name, save):
    save(pd.DataFrame(VECTORS, WORDS), tmp_path / name)
    assert_vectors(dataset([*WORDS, "word"], path=tmp_path / name), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("cat,0.1,0.2\ndog,0.3,0.4\n", "has no header"),
        ("word,a,b\ncat,0.1,0.2\ndog,0.3,x\n", "line 3: b is 'x'"),
        ("word,a,b\ncat,0.1,\ndog,0.3,1\n", "'cat' holds NaN"),
        ("word,count,d1,d2\ncat,90,0.1,0.2\n", "beside the numbered features stand 'count'"),
        ("word,a,b\ncat,1,2\ncat,3,4\n", "lists 'cat' more than once"),
    ],
)
def test_bad_tables(tmp_path, content, message):
    (tmp_path / "v.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        dataset(["cat"], path=tmp_path / "v.csv")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"vectors": VECTORS}, "holds 'vectors'. Save it with"),
        ({"word": WORDS[:2], "vectors": VECTORS}, "2 labels for an array of shape"),
        ({"word": np.array(WORDS, object), "vectors": VECTORS}, "cannot be read"),
        ({"token": WORDS, "vectors": VECTORS}, "the trials have no tokens"),
    ],
)
def test_bad_arrays(tmp_path, arrays, message):
    np.savez(tmp_path / "v.npz", **arrays)
    with pytest.raises(InputError, match=message):
        dataset(WORDS, path=tmp_path / "v.npz")


def test_a_bare_array_is_refused(tmp_path):
    np.save(tmp_path / "v.npy", VECTORS)
    with pytest.raises(InputError, match="bare array"):
        dataset(WORDS, path=tmp_path / "v.npy")


def test_token_vectors_are_joined_by_key_and_averaged(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(2, 4, 3))
    np.savez(tmp_path / "v.npz", token=["2:1", "9:9", "1:2", "1:1"], vectors=vectors)
    model = dataset(story(["The cat", "the end"]), path=tmp_path / "v.npz")
    assert list(model["model"].values) == ["m:0", "m:1"]
    assert list(model["token"].values) == ["1:1", "1:2", "2:1"]
    assert list(model["word"].values) == ["cat", "the"]
    np.testing.assert_array_equal(model["token_vector"], vectors[:, [3, 2, 0]])
    np.testing.assert_allclose(model["vector"].sel(word="the"), vectors[:, [0, 3]].mean(1))


def test_token_vectors_that_name_other_words_are_refused(tmp_path):
    np.savez(tmp_path / "v.npz", token=["1:1", "1:2"], word=["The", "dog"], vectors=VECTORS[:2])
    with pytest.raises(InputError, match="token 1:2 is 'dog' there, but 'cat' in the trials"):
        dataset(story(["The cat"]), path=tmp_path / "v.npz")


def test_characters_stand_in_for_unseen_words(tmp_path):
    (tmp_path / "words.txt").write_text("1\t2\n中国\t1.0\t2.0\t\n", encoding="utf-8")
    places = "4\t2\n中\tb\t1.0\t0.0\t\n中\te\t9.0\t9.0\t\n文\ta\t0.0\t3.0\t\n国\ts\t5.0\t5.0\t\n"
    (tmp_path / "characters.txt").write_text(places, encoding="utf-8")
    files = {"path": tmp_path / "words.txt", "characters": tmp_path / "characters.txt"}
    model = dataset(["中国", "中文", "国", "中午"], **files)
    assert_vectors(model, {"中国": [1, 2], "中文": [0.5, 1.5], "国": [5, 5]})


class Announces:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_is_not_run_unless_trusted(tmp_path):
    (tmp_path / "v.bin").write_bytes(pickle.dumps(Announces(tmp_path / "ran")))
    with pytest.raises(InputError, match="set trusted = true"):
        dataset(WORDS, path=tmp_path / "v.bin")
    assert not (tmp_path / "ran").exists()


def test_a_trusted_gensim_model_with_arrays_beside_it(tmp_path):
    model = FastText([WORDS], vector_size=4, min_count=1, bucket=50, epochs=1, workers=1)
    model.save(str(tmp_path / "ft.model"), sep_limit=1)
    table = {"path": tmp_path / "ft.model", "trusted": True}
    expected = {"Cat": model.wv["cat"], "unseen": model.wv["unseen"]}
    assert_vectors(dataset(expected, **table), expected)
    assert planned(lexicon(WORDS), **table)[0].stage.parameters["parts"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"paht": "x"}, "Did you mean 'path'"),
        ({"path": "x", "elmo": "y"}, "different kinds of model"),
        ({"path": "x", "layers": 1}, "unknown key 'layers'"),
        ({"elmo": "x", "layers": "last"}, "'last' is no layer"),
    ],
)
def test_bad_settings(table, message):
    with pytest.raises(InputError, match=message):
        source(**table)
