"""Whole studies that compare static and contextual models."""

import re

import numpy as np
import pandas as pd
import pytest
from gensim.test.utils import datapath

import clusterrsa
from clusterrsa.simulate.noise import MONTAGE, noisy_session
from tests.embeddings.helpers import dataset, of_tokens

pytest.importorskip("transformers")

STUDY = """
[eeg]
files = "sub-{{subject}}-epo.fif"

[words]
top = 30

[models.fasttext]
path = '{fasttext}'

[models.elmo]
elmo = '{elmo}'
transcript = "story.txt"

[models.gpt]
huggingface = "distilbert/distilgpt2"
layers = "all"
transcript = "story.txt"

[analyses.by_word]
kind = "rsa"
permutations = 0
bootstrap = 0

[analyses.by_trial]
kind = "trial_rsa"
all_words = true
word_permutations = 0
controls = false
bootstrap = 0
"""
RATE, SAMPLES = 100, 25


@pytest.fixture(scope="module")
def listening(real_data, tmp_path_factory):
    """A study of a story's first sentences, its events, and each entry's settings."""
    folder = tmp_path_factory.mktemp("listening")
    text = (real_data / "stimuli/the-adventure-of-the-three-students.txt").read_text("utf-8")
    title, *sentences = re.split(r"\n+|(?<!Mr\.)(?<=[.?!]) ", text)[:25]
    (folder / "story.txt").write_text("\n".join([title, *sentences]), "utf-8")
    rows = [
        (f"{number}:{position}", word.lower(), number, position)
        for number, sentence in enumerate(sentences)
        for position, word in enumerate(re.findall(r"\w+", sentence), 1)
    ]
    events = pd.DataFrame(rows, columns=["token", "word", "sentence", "position"])
    paths = {"fasttext": datapath("lee_fasttext_new.bin"), "elmo": real_data / "elmo"}
    (folder / "study.toml").write_text(STUDY.format(**paths))
    return folder, events.assign(onset=1 + 0.3 * events.index), paths


def planted_vectors(planted, folder, events, paths):
    asked, transcript = of_tokens(events), folder / "story.txt"
    if planted == "fasttext":
        return dataset(asked, path=paths["fasttext"])["vector"][0].sel(word=list(events["word"]))
    gpt = {"huggingface": "distilbert/distilgpt2", "layers": 3}
    table = {"elmo": paths["elmo"]} if planted == "elmo" else gpt
    return dataset(asked, transcript=transcript, **table)["token_vector"][0]


@pytest.mark.parametrize("planted", ["fasttext", "elmo", "gpt:3"])
def test_the_planted_model_is_picked_out_by_word_and_by_trial(listening, planted):
    folder, events, _ = listening
    vectors = planted_vectors(planted, *listening).values
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    directions /= np.sqrt(directions.var(0).sum())
    for subject in range(4):
        rng = np.random.default_rng(subject)
        session = noisy_session(rng, events, MONTAGE[:16], RATE, microvolts=5)
        responses = 10 * directions @ rng.normal(size=(directions.shape[1], 16 * SAMPLES))
        session.add(responses.reshape(-1, 16, SAMPLES), events.index.to_numpy())
        (path := folder / f"sub-{subject}-epo.fif").unlink(missing_ok=True)
        session.write_epochs(path, (0, (SAMPLES - 1) / RATE))

    clusterrsa.run(folder / "study.toml", folder / "out", workers=1, report=False)
    results = clusterrsa.open_results(folder / "out")
    layers = [f"gpt:{layer}" for layer in [*range(7), "mean"]]
    by_word, by_trial = (
        results[analysis]["score"].mean("subject").to_series()
        for analysis in ("by_word", "by_trial")
    )
    assert list(by_word.index) == list(by_trial.index) == ["fasttext", "elmo", *layers]
    assert by_trial.idxmax() == planted
    # Averaged over their contexts, neighbouring layers are nearly the same model.
    assert by_word.idxmax().partition(":")[0] == planted.partition(":")[0]
    words = events["word"].nunique()
    assert f"'gpt:6': covers {words} of {words}" in str(clusterrsa.check(folder / "study.toml"))
