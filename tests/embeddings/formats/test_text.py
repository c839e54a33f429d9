import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.embeddings.formats import text
from clusterrsa.errors import InputError
from tests.embeddings.helpers import assert_vectors, dataset

CLEAN = "cat 0.1 -0.25 3e-2\nnull 1.5 2 -1\nété 0.5 0.5 0.75\n"
EXPECTED = {"cat": [0.1, -0.25, 0.03], "null": [1.5, 2, -1], "été": [0.5, 0.5, 0.75]}


@pytest.fixture
def read(tmp_path):
    def read(content, words=tuple(EXPECTED), name="vectors.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return dataset(words, path=tmp_path / name)

    return read


@pytest.mark.parametrize("header", ["", "3 3\n"])
@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin", "vectors.tsv"])
@pytest.mark.parametrize(
    "change",
    [
        lambda s: s,
        lambda s: "\ufeff" + s,
        lambda s: s.replace("\n", "\r\n"),
        lambda s: s.replace("\n", " \n"),
        lambda s: s.replace("\n", "\t\n"),
        lambda s: s.replace(" ", "  "),
        lambda s: "\n" + s.replace("\n", "\n \n\n"),
        lambda s: s.replace("\nnull", "\n  null"),
        lambda s: s.rstrip(),
        lambda s: s.replace(".", ","),
        lambda s: s.replace("e-2", "E-2"),
        lambda s: s.replace("é", "e\u0301"),
        str.upper,
    ],
)
def test_files_as_people_save_them(read, header, name, change):
    content = header + CLEAN
    for separated in [content] * (name != "vectors.tsv") + [content.replace(" ", "\t")]:
        assert_vectors(read(change(separated), name=name), EXPECTED)


def test_tokens_that_hold_spaces(read):
    content = "cat\xa0 9 9\n.\xa0.\xa0. 1 2\nNew York 3 4\n  5 6\n\u3000 7 7\ncat 7 8\nB 52\t2 1\n"
    expected = {".\xa0.\xa0.": [1, 2], "New York": [3, 4], "cat": [7, 8], "B 52": [2, 1]}
    assert_vectors(read(content, [*expected, "New", "5"]), expected)


def test_a_very_long_word_is_not_taken_for_its_start(read):
    long, start = "a" * 64 + "123", "a" * 64
    assert_vectors(read(f"cat 1 2\n{long} 3 4\n", [long, start]), {long: [3, 4]})


def test_exact_spelling_then_lower_case_then_any(read):
    content = "US 1 1\nUs 2 2\nus 3 3\nPARIS 4 4\nParis 5 5\ndon’t 6 6\ndon't 7 7\n"
    expected = {"US": [1, 1], "uS": [3, 3], "paris": [4, 4], "don't": [7, 7]}
    assert_vectors(read(content, expected), expected)


@pytest.mark.parametrize("word", ["cat", "unwanted"])
@pytest.mark.parametrize(
    "values", ["0.5", "", "1 2", "1 2 3 4", "1 nan 3", "1 inf 3", "1 x 3", "1 2 3 dog 1 2 3"]
)
def test_a_damaged_line_is_refused_by_number(read, word, values):
    with pytest.raises(InputError, match=r"vectors.txt, line 3: '" + word):
        read(f"dog 1 2 3\n\n{word} {values}\nhen 4 5 6\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 3\n" + CLEAN, "line 1: the header announces 2 words, but 3 follow"),
        ("4 3\n" + CLEAN, "line 1: the header announces 4 words, but 3 follow"),
        ("3 2\n" + CLEAN, "line 2: 'cat' is followed by 3 values, but the first line sets 2"),
        ("3 3\n" + CLEAN.replace("0.1", "nan"), "line 2: 'cat' has 'nan'"),
        (CLEAN.replace("0.1", "nan"), "line 1: 'cat' has 'nan'"),
        (CLEAN.replace("0.1", "oops"), "the first line sets 2"),
        (CLEAN.replace("1.5", "1.5.5"), "line 2: 'null' has '1.5.5'"),
        (CLEAN + "cat 1 1 1\n", "line 4: 'cat' has another vector at line 1"),
        (CLEAN.replace("1.5 2 -1", "0 0.0 -0"), "'null' is all zeros"),
        ("My vectors\n" + CLEAN, "line 1: expected a word and its numbers"),
        (CLEAN.replace("\n", "\r"), "CR alone"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("latin-1"), "not in UTF-8, so 'été'"),
        ("\n", "is empty"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_repeated_line_and_a_cut_letter_do_no_harm(read):
    assert_vectors(read((CLEAN * 2).encode() + b"\xe4\xb8 1 2 3\n"), EXPECTED)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(read, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert_vectors(read(packed, name=f"v.vec.{suffix}"), EXPECTED)
    with pytest.raises(InputError, match="is damaged"):
        read(packed[:-12], name=f"v.vec.{suffix}")


def test_a_zip_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        archive.writestr("50d.txt", CLEAN)
    assert_vectors(dataset(EXPECTED, path=tmp_path / "v.zip"), EXPECTED)
    with zipfile.ZipFile(tmp_path / "v.zip", "a") as archive:
        archive.writestr("100d.txt", CLEAN)
    with pytest.raises(InputError, match="Unpack the one"):
        dataset(EXPECTED, path=tmp_path / "v.zip")


@given(
    words=st.lists(
        st.text("abé猫.-1", min_size=1, max_size=6), min_size=1, max_size=30, unique=True
    ),
    size=st.integers(1, 40),
    chunk_bytes=st.integers(1, 2000),
    binary=st.booleans(),
)
def test_what_gensim_writes_reads_back_at_any_chunk_size(
    tmp_path_factory, words, size, chunk_bytes, binary
):
    path = tmp_path_factory.mktemp("vectors") / "vectors"
    vectors = KeyedVectors(size)
    vectors.add_vectors(words, np.random.default_rng(size).normal(size=(len(words), size)))
    vectors.save_word2vec_format(path, binary=binary)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_BYTES", chunk_bytes)
        patch.setattr("clusterrsa.embeddings.formats.binary.CHUNK_BYTES", chunk_bytes)
        assert_vectors(dataset(words, path=path), {word: vectors[word] for word in words})


def test_line_numbers_run_on_across_blocks(read, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 100)
    lines = [f"w{n} 0.1 0.2 0.3\n" for n in range(500)]
    lines[400] = "w400 0.1 0.2\n"
    with pytest.raises(InputError, match="line 402"):
        read("500 3\n" + "".join(lines))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("glove.6B.50d.subset.txt", {"no_header": True}),
        ("fasttext_wiki-news-300d_top1000.noheader.vec", {"no_header": True}),
        ("minilm_multilingual_zh_zhang.vec", {}),
        ("word2vec_GoogleNews300.subset.bin", {"binary": True}),
    ],
)
def test_published_files_equal_gensim(real_data, name, options):
    path = real_data / "vectors" / name
    vectors = KeyedVectors.load_word2vec_format(path, **options)
    words = [word for word in vectors.index_to_key[::7] if "’" not in word]
    assert_vectors(dataset(words, path=path), {word: vectors[word] for word in words})
