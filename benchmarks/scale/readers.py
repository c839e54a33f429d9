"""Each kind of input file, as the one large input of a small study that `clusterrsa run` reads."""

import json
from functools import partial

import mne
import numpy as np
import pandas as pd
from gensim.models import KeyedVectors
from scipy.io import savemat

from benchmarks.scale.costs import by_size, command, run_study
from benchmarks.speed.vectors import write_fasttext, write_text
from clusterrsa.embeddings.formats.scanning import OPENERS
from clusterrsa.simulate.elmo import write_elmo
from clusterrsa.simulate.noise import MONTAGE
from clusterrsa.simulate.recordings import write_alignments
from clusterrsa.simulate.story import StoryDesign, tell_story
from clusterrsa.tables import write_table
from tests.eeg.helpers import make_epochs, make_raw, save

CHANNELS, RATE, FEATURES = MONTAGE[:32], 250, 300
CUT = {"preprocess.epoch": [-0.2, 0.6]}
LEAST = {
    "eeg.files": "a-epo.fif",
    "words.top": 100,
    "words.missing": "drop",
    "models.m.property": "length",
    "analyses.main.kind": "rsa",
    "analyses.main.estimator": "plain",
    "analyses.main.permutations": 0,
}


def read(write, folder, size):
    """`write` makes the large input, and gives the keys of the study file that name it."""
    save(make_epochs({"word": words(100)}), folder / LEAST["eeg.files"])
    keys = LEAST | write(folder, size)
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    (folder / "study.toml").write_text("".join(lines))
    return run_study(folder)


def words(count, distinct=None):
    return [f"word{number % (distinct or count)}" for number in range(count)]


def numbers(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def story(count):
    rare = max(0, count - 100)
    return tell_story(StoryDesign(scale=1e-4, rare_tokens=rare)).events


def save_table(table, path):
    table.to_excel(path, index=False) if path.suffix == ".xlsx" else write_table(table, path)
    return path.name


def continuous(name, folder, seconds):
    raw, onsets = make_raw(seconds, RATE, channels=CHANNELS, words=False), np.arange(1, seconds - 1)
    save(raw.set_annotations(mne.Annotations(onsets, 0, words(len(onsets), 100))), folder / name)
    return CUT | {"eeg.files": name}


def bids(folder, seconds):
    continuous("set/sub-1/eeg/sub-1_task-a_eeg.vhdr", folder, seconds)
    events = pd.DataFrame({"onset": range(1, seconds - 1), "word": words(seconds - 2, 100)})
    write_table(events, folder / "set/sub-1/eeg/sub-1_task-a_events.tsv")
    return CUT | {"eeg.files": "set"}


def make_trials(count, distinct):
    labels = words(count, distinct)
    codes = {word: number for number, word in enumerate(dict.fromkeys(labels), 1)}
    events = [(RATE * (row + 1), 0, codes[word]) for row, word in enumerate(labels)]
    volts, info = 1e-5 * numbers(count, len(CHANNELS), 200), mne.create_info(CHANNELS, RATE, "eeg")
    return mne.EpochsArray(volts, info, np.array(events), event_id=codes, verbose="error")


def epochs(name, folder, count):
    return {"eeg.files": save(make_trials(count, 100), folder / name).name}


def fif_averages(folder, count):
    trials = make_trials(count, count)
    pairs = zip(trials.get_data(), trials.event_id, strict=True)
    evokeds = [mne.EvokedArray(data, trials.info, comment=word, nave=9) for data, word in pairs]
    mne.write_evokeds(folder / "a-ave.fif", evokeds, verbose="error")
    return {"eeg.files": "a-ave.fif"}


def erplab(folder, count):
    erp = {"nchan": len(CHANNELS), "pnts": 200, "srate": RATE, "xmin": 0.0}
    erp |= {"bindata": numbers(len(CHANNELS), 200, count), "ntrials": {"accepted": [9] * count}}
    erp["bindescr"] = np.array(words(count), object)
    erp["chanlocs"] = np.rec.fromarrays([np.array(CHANNELS, object)], names=["labels"])
    savemat(folder / "a.erp", {"ERP": erp})
    return {"eeg.files": "a.erp"}


def events(name, folder, count):
    table = story(count)
    raw = make_raw(table["onset"].max() + 2, 10, channels=CHANNELS[:2], words=False)
    files = {"eeg.files": save(raw, folder / "a_raw.fif").name}
    return CUT | files | {"events.table": save_table(table, folder / name)}


def elmo(folder, count):
    write_elmo(folder / "elmo")
    return events("a.tsv", folder, count) | {"models.n.elmo": "elmo"}


def token_vectors(folder, count):
    tokens = story(count)["token"].to_numpy(str)
    np.savez(folder / "a.npz", token=tokens, vectors=numbers(len(tokens), FEATURES))
    return events("a.tsv", folder, count) | {"models.n.path": "a.npz"}


def properties(folder, count):
    table = pd.DataFrame(numbers(count, 8), columns=list("abcdefgh")).assign(word=words(count))
    return {"words.table": save_table(table, folder / "a.csv"), "models.m.property": "a"}


def vectors(name, write, folder, count):
    write(folder / name, count)
    return {"models.n.path": name, "models.n.trusted": name.endswith(".kv")}


def keyed(count):
    model = KeyedVectors(FEATURES)
    model.add_vectors(words(count), numbers(count, FEATURES))
    return model


def compressed(path, count):
    write_text(plain := path.with_suffix(""), count)
    with OPENERS[path.suffix](path, "wb", compresslevel=1) as file:
        file.write(plain.read_bytes())


def vector_table(path, count):
    table = pd.DataFrame(numbers(count, FEATURES), pd.Index(words(count), name="word"))
    save_table(table.add_prefix("f").reset_index(), path)


def matrix(name, folder, cells):
    labels = words(round(cells**0.5))
    values = np.corrcoef(numbers(len(labels), 20)).round(6)
    if name.endswith(".npz"):
        np.savez(folder / name, word=labels, values=values)
    else:
        pd.DataFrame(values, labels, labels).to_csv(folder / name)
    return {"models.n.matrix": name}


def text_grids(folder, table):
    return write_alignments(folder / "alignments", table, RATE)


def gentle(folder, table):
    spoken = table.assign(case="success", start=table["onset"], end=table["onset"] + 0.1)
    content = {"transcript": " ".join(table["word"]), "words": spoken.to_dict("records")}
    (folder / "alignments").mkdir()
    (folder / "alignments/story.json").write_text(json.dumps(content))
    return [0]


def align(write, folder, count):
    write_table(pd.DataFrame({"onset": write(folder, story(count))}), folder / "triggers.csv")
    return command(folder, "align", "alignments", "--triggers", "triggers.csv", "--out", "events")


def case(usual, unit, write, *arguments):
    return usual, unit, partial(read, partial(write, *arguments))


def vector_case(usual, name, write):
    return case(usual, "words", vectors, name, write)


CASES = {
    "FIF": case(300, "seconds", continuous, "b_raw.fif"),
    "FIF, gzip": case(100, "seconds", continuous, "b_raw.fif.gz"),
    "EEGLAB": case(300, "seconds", continuous, "a.set"),
    "BrainVision": case(300, "seconds", continuous, "a.vhdr"),
    "EDF": case(300, "seconds", continuous, "a.edf"),
    "BDF": case(300, "seconds", continuous, "a.bdf"),
    "BIDS": case(300, "seconds", bids),
    "FIF epochs": case(1000, "epochs", epochs, "b-epo.fif"),
    "FIF epochs, gzip": case(200, "epochs", epochs, "b-epo.fif.gz"),
    "EEGLAB epochs": case(1000, "epochs", epochs, "a.set"),
    "FIF averages": case(100, "words", fif_averages),
    "ERPLAB averages": case(100, "words", erplab),
    "Events, TSV": case(10_000, "rows", events, "a.tsv"),
    "Events, xlsx": case(3000, "rows", events, "a.xlsx"),
    "Word properties": case(20_000, "words", properties),
    "Text vectors": vector_case(30_000, "a.vec", write_text),
    "Text vectors, gzip": vector_case(5000, "a.vec.gz", compressed),
    "word2vec binary": vector_case(
        30_000, "a.bin", lambda p, n: keyed(n).save_word2vec_format(p, binary=True)
    ),
    "fastText binary": vector_case(20_000, "a.bin", write_fasttext),
    "gensim's `save`": vector_case(30_000, "a.kv", lambda p, n: keyed(n).save(str(p))),
    "Vectors, npz": vector_case(
        30_000, "a.npz", lambda p, n: np.savez(p, word=words(n), vectors=numbers(n, FEATURES))
    ),
    "Vectors, CSV": vector_case(2000, "a.csv", vector_table),
    "Vectors, xlsx": vector_case(100, "a.xlsx", vector_table),
    "Token vectors, npz": case(5000, "tokens", token_vectors),
    "Small ELMo": case(5000, "tokens", elmo),
    "Similarities, CSV": case(400_000, "cells", matrix, "a.csv"),
    "Similarities, npz": case(1_000_000, "cells", matrix, "a.npz"),
    "`align`, TextGrids": (5000, "words", partial(align, text_grids)),
    "`align`, Gentle": (5000, "words", partial(align, gentle)),
}


def run(chosen):
    if cases := chosen(CASES):
        caption = (
            "Readers, in a whole `run` of one subject's RSA, or in `align`. Recordings have "
            f"{len(CHANNELS)} channels at {RATE} Hz, and vectors have {FEATURES} numbers"
        )
        yield from by_size(caption, cases)
