"""Two whole studies of language models.

    python -m benchmarks.language cloze DATA/cloze FOLDER
    python -m benchmarks.language listening STORY.txt FOLDER

`cloze` relates GPT-2's surprisal to the N400 amplitudes of Nieuwland et al. (2018), from their
`sentences.csv` and `trials.csv`. `listening` simulates EEG that follows one layer of DistilGPT-2 at
one length of context, and looks for it in a sweep of both, beside the untrained network.
"""

import argparse
import re
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import xarray as xr

import clusterrsa
from clusterrsa.embeddings import parse_model
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.simulate.noise import MONTAGE, bump, noisy_session
from clusterrsa.study.models import read_models

CLOZE_STUDY = """
[eeg]
files = "sub-{subject}-epo.fif"

[models]
cloze = { property = "cloze" }
surprisal = { huggingface = "openai-community/gpt2", output = "surprisal", transcript = "s.txt" }

[models.untrained]
huggingface = "openai-community/gpt2"
output = "surprisal"
transcript = "s.txt"
untrained = true

[analyses]
surprisal = { kind = "regression", models = "surprisal" }
cloze = { kind = "regression", models = "cloze" }
untrained = { kind = "regression", models = "untrained" }
together = { kind = "regression", models = ["surprisal", "cloze"] }
"""

LISTENING_STUDY = """
[eeg]
files = "sub-{{subject}}-epo.fif"

[models]
trained = {{ huggingface = '{network}', layers = {layers}, context = [0, 2, 8] }}
untrained = {{ huggingface = '{network}', layers = {layers}, context = 2, untrained = true }}
random = {{ random = 50 }}

[analyses.sweep]
kind = "trial_rsa"
word_permutations = {word_permutations}
"""
RATE, EPOCH = 50, (0, 0.6)
PLANTED_CONTEXT = 2


def cloze(data: Path, folder: Path) -> xr.DataTree:
    """The data hold one amplitude for each trial, which stands here for 300 to 500 ms."""
    sentences = pd.read_csv(data / "sentences.csv")
    before = sentences["sentence"] + " " + sentences["article"]
    (folder / "s.txt").write_text("\n".join(before + " " + sentences["noun"]), "utf-8")
    places = sentences[["item", "noun"]].assign(
        sentence=sentences.index + 1, position=before.str.split().map(len) + 1
    )
    trials = pd.read_csv(data / "trials.csv").merge(places, on=["item", "noun"], how="left")
    info = mne.create_info(["Cz"], 5, "eeg")
    for subject, own in trials.rename(columns={"noun": "word"}).groupby("subject"):
        volts = own["n400"].to_numpy()[:, None, None] * 1e-6
        events = np.column_stack([50 * np.arange(len(own)), np.tile([0, 1], (len(own), 1))])
        metadata = own[["word", "sentence", "position", "cloze"]]
        epochs = mne.EpochsArray(volts, info, events, 0.4, metadata=metadata, verbose="error")
        epochs.save(folder / f"sub-{subject}-epo.fif", overwrite=True, verbose="error")
    return _run(folder, CLOZE_STUDY)


def listening(
    text: str,
    folder: Path,
    network: str = "distilbert/distilgpt2",
    layers: tuple[int, ...] = (0, 1, 2, 3, 4, 5, 6),
    subjects: int = 10,
    word_permutations: int = 500,
) -> xr.DataTree:
    """The EEG follows the middle one of the layers, with responses that overlap."""
    rows = [
        (f"{number}:{position}", written.strip(".,;:!?").lower(), written, number, position)
        for number, sentence in enumerate(re.split(r"(?<=[.?!]) ", text), 1)
        for position, written in enumerate(sentence.split(), 1)
    ]
    events = pd.DataFrame(rows, columns=["token", "word", "text", "sentence", "position"])
    lexicon, runner = Lexicon(events["word"].value_counts().to_frame(), events), DirectRunner()
    table = {"huggingface": network, "layers": layers[len(layers) // 2], "context": PLANTED_CONTEXT}
    [model] = read_models(
        {"m": parse_model(table, key="m", folder=folder)}, lexicon, 0, runner
    ).values()
    runner.compute([model.stage])
    vectors = runner.read(model.stage)["token_vector"].values[0]
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    directions = (directions - directions.mean(0)) / np.sqrt(directions.var(0).sum())

    events = events.assign(onset=1 + np.cumsum(0.15 + 0.04 * events["word"].map(len)))
    times = np.arange(round(EPOCH[1] * RATE)) / RATE
    for subject in range(subjects):
        rng = np.random.default_rng(subject)
        session = noisy_session(rng, events, MONTAGE, RATE)
        for latency in (0.2, 0.3, 0.4):
            maps = 6 * directions @ rng.normal(size=(directions.shape[1], len(MONTAGE)))
            session.add_wave(maps, bump(times, latency, 0.1))
        path = folder / f"sub-{subject}-epo.fif"
        path.unlink(missing_ok=True)
        session.write_epochs(path, EPOCH)
    study = LISTENING_STUDY.format(
        network=network, layers=list(layers), word_permutations=word_permutations
    )
    return _run(folder, study)


def _run(folder: Path, study: str) -> xr.DataTree:
    (folder / "study.toml").write_text(study, "utf-8")
    clusterrsa.run(folder / "study.toml", folder / "out", workers=1, report=False)
    return clusterrsa.open_results(folder / "out")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=["cloze", "listening"])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    if given.study == "cloze":
        cloze(given.data, given.folder)
    else:
        words = re.findall(r"\w[\w'’-]*[.,;:!?]?", given.data.read_text("utf-8"))
        listening(" ".join(words[:800]), given.folder)
    print(clusterrsa.write_report(given.folder / "out"))


if __name__ == "__main__":
    main()
