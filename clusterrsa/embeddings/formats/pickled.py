"""gensim's own objects, in memory or saved."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from clusterrsa.embeddings.datasets import locate
from clusterrsa.errors import InputError
from clusterrsa.text import fold, tidy


def read_pickle(path: Path, words: Sequence[str]) -> dict[str, np.ndarray]:
    """Read what gensim's `save` wrote. This runs the file's code: the caller must trust it."""
    from gensim.utils import SaveLoad

    try:
        saved = SaveLoad.load(str(path), mmap=None if path.suffix in (".gz", ".bz2") else "r")
    except Exception as error:
        raise InputError(
            f"{path}: gensim cannot load it ({error}). Keep its .npy files beside it, or export "
            "the vectors with save_word2vec_format."
        ) from None
    return keyed_vectors(getattr(saved, "wv", saved), words, path)


def keyed_vectors(vectors: Any, words: Sequence[str], origin: object) -> dict[str, np.ndarray]:
    """Look words up in KeyedVectors. fastText builds those that it lacks from their n-grams."""
    known = vectors.key_to_index
    # The search through every spelling is left for the words that need it.
    keys = {word: tidy(word) if tidy(word) in known else fold(word) for word in words}
    lacking = [word for word in words if keys[word] not in known]
    if lacking:
        folded = {fold(word) for word in lacking}
        near = [key for key in known if fold(str(key)) in folded]
        rows = locate(lacking, [str(key) for key in near], origin)
        keys |= {word: near[rows[word]] if word in rows else tidy(word) for word in lacking}
    subwords = getattr(vectors, "bucket", 0) > 0 and vectors.max_n >= vectors.min_n
    return {
        word: vectors.get_vector(key)
        for word, key in keys.items()
        if key in known or (subwords and len(key) + 2 >= vectors.min_n)
    }
