from pathlib import Path

import numpy as np
import pandas as pd

from clusterrsa.embeddings import parse_model
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.labelled.lexicon import Lexicon


def lexicon(words, **columns):
    return Lexicon(pd.DataFrame({"count": 1, **columns}, index=list(words)), pd.DataFrame())


def story(sentences):
    """A lexicon with a token for each piece of text between spaces."""
    rows = [
        (f"{number}:{position}", text.strip('.,!?"').lower() or text, text, number, position)
        for number, sentence in enumerate(sentences, 1)
        for position, text in enumerate(sentence.split(), 1)
    ]
    return of_tokens(pd.DataFrame(rows, columns=["token", "word", "text", "sentence", "position"]))


def of_tokens(tokens):
    return Lexicon(tokens["word"].value_counts().to_frame("count"), tokens)


def source(**table):
    table = {key: str(value) if isinstance(value, Path) else value for key, value in table.items()}
    return parse_model(table, key="models.m", folder=Path())


def block(asked, shard_seconds=None, **table):
    """The block of a model called "m", for a lexicon or a list of words."""
    stage = source(**table).stage("m", asked if isinstance(asked, Lexicon) else lexicon(asked))
    runner = DirectRunner(workers=1, shard_seconds=shard_seconds)
    runner.compute([stage])
    return runner.read(stage)


def by_word(model):
    return dict(zip(model["word"].values, model["vector"].values[0], strict=True))


def assert_vectors(model, expected, atol=0.0):
    found = by_word(model)
    assert found.keys() == expected.keys()
    for word, vector in expected.items():
        np.testing.assert_allclose(found[word], vector, rtol=1e-6, atol=atol, err_msg=word)
