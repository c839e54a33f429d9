from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.embeddings import parse_model
from clusterrsa.embeddings.source import Planning
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.study.models import read_models
from clusterrsa.study.words import WordSettings, gather_vocabulary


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


def of_events(*subjects):
    """The lexicon of subjects' tables of events, as a study gathers it."""
    surveys = [
        xr.Dataset(coords={name: ("event", table[name].to_numpy()) for name in table})
        for table in subjects
    ]
    return gather_vocabulary(surveys, WordSettings()).lexicon


def source(**table):
    table = {key: str(value) if isinstance(value, Path) else value for key, value in table.items()}
    return parse_model(table, key="models.m", folder=Path())


def datasets(asked, seed=0, **tables):
    """Each label's dataset, for models that are planned together."""
    runner = DirectRunner(workers=1)
    sources = {name: source(**table) for name, table in tables.items()}
    models = read_models(sources, asked, seed, runner)
    runner.compute([model.stage for model in models.values()])
    return {label: runner.read(model.stage).sel(model=[label]) for label, model in models.items()}


def dataset(asked, **table):
    """The dataset of a model called "m", with all its layers, for a lexicon or a list of words."""
    layers = datasets(asked if isinstance(asked, Lexicon) else lexicon(asked), m=table)
    return xr.concat(
        layers.values(), "model", data_vars="minimal", coords="minimal", compat="equals"
    )


def planned(asked, **table):
    return source(**table).plan("m", Planning(asked))


def by_word(model):
    vectors = model["vector"] if "vector" in model else model["value"].expand_dims("feature", 2)
    return dict(zip(model["word"].values, vectors.values[0], strict=True))


def assert_vectors(model, expected, atol=0.0):
    found = by_word(model)
    assert found.keys() == expected.keys()
    for word, vector in expected.items():
        np.testing.assert_allclose(found[word], vector, rtol=1e-6, atol=atol, err_msg=word)
