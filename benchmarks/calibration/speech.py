"""Findings of default word RSA in continuous speech: false ones, and true ones.

A finding needs `p_group` and `p_words`. With CLUSTERRSA_TEST_DATA, the words, their timings and
vectors, and the noise are real. Without it they are simulated.
"""

import os
from collections import Counter
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from benchmarks.harness import Rate
from clusterrsa.planning.findings import analysed, findings
from clusterrsa.report.reading import significant
from clusterrsa.simulate.noise import MONTAGE
from clusterrsa.simulate.scenarios import NULLS, Listening
from clusterrsa.simulate.story import StoryDesign, tell_story

SUBJECTS, RATE, CHANNELS = 12, 32, MONTAGE[:12]
# Microvolts. The noise has 10.
SIZES = {"sound": 2, "own": 5, "shared": 2, "spread": 0.3, "n400": 0.45, "fast": 0.2}
NO_STEPS = {"remove_shared": False, "remove_overlap": False, "whiten": False}


def simulated_story(rate=RATE, channels=CHANNELS, **design):
    story = tell_story(StoryDesign(**{"scale": 0.15, "rare_tokens": 900} | design))
    events = story.events[["onset", "duration", "word"]].astype({"word": object})
    return Listening(events, story.vectors["planted"], channels, rate)


def real_story(data, rate=RATE):
    """The first chapter of Alice as Brennan's listeners heard it, in EEG from a motor task."""
    path = data / "vectors/glove.6B.50d.subset.txt"
    glove = pd.read_csv(path, sep=" ", header=None, index_col=0, quoting=3, keep_default_na=False)
    table = pd.read_csv(data / "alignments/alice/AliceChapterOne-EEG.csv")
    lengths = table.groupby("Segment")["offset"].max() + 1
    onsets = table["onset"] + table["Segment"].map(lengths.cumsum() - lengths) + 2
    events = pd.DataFrame(
        {"onset": onsets, "duration": table["Length"], "word": table["Word"].str.lower()}
    )
    events = events[events["word"].isin(glove.index)].astype({"word": object})
    with mne.use_log_level("error"):
        path = data / "recordings/edf_bdf/test_edf_overlapping_annotations.edf"
        raw = mne.io.read_raw(path, preload=True).filter(0.1, None).resample(rate)
        raw.rename_channels(lambda name: name.strip(".").upper())
        eeg = raw.get_data([name.upper() for name in CHANNELS])
    eeg -= eeg.mean(1, keepdims=True)
    eeg *= 10 / np.median(eeg.std(1))
    vectors = glove.loc[events["word"].unique()]
    return Listening(events, vectors, CHANNELS, rate, (eeg.astype(np.float32),))


def story(rate=RATE):
    data = os.environ.get("CLUSTERRSA_TEST_DATA")
    return real_story(Path(data), rate) if data else simulated_story(rate)


def found(trials, vectors, **settings):
    """Without the steps, or with a distance, the report leaves open what passes. That counts."""
    if not settings.get("remove_shared", True) or settings.get("metric") == "euclidean":
        return bool(significant(analysed(trials, vectors, **settings)).any())
    (passed,), _ = findings(trials, vectors, [len(trials)], settings)
    return passed


def rates(listening, scenario, studies, variants, times=1, subjects=SUBJECTS, label=""):
    """The findings of each variant's settings, at `times` the scenario's usual size."""
    counts = Counter()
    for seed in range(studies):
        trials = listening.study(scenario, times * SIZES[scenario], subjects, seed)
        for name, settings in variants.items():
            counts[name] += found(trials, listening.vectors, seed=seed, **settings)
    design = f"{label}{scenario}{f', {times} times as strong' * (times > 1)}"
    planted = scenario not in NULLS
    return [
        Rate(f"rsa finding, {name}", design, studies, count, name != "no steps", planted)
        for name, count in counts.items()
    ]


def run(studies):
    listening, top, few = story(), {"top": 100}, max(1, studies // 4)
    beside = {"100 words": top, "no steps": top | NO_STEPS}
    both = {"100 words": top, "all words": {}}
    for scenario in NULLS:
        for times in (1, 10):
            yield from rates(listening, scenario, studies, both, times)
        yield from rates(listening, scenario, few, {"no steps": top | NO_STEPS})
    for scenario in ("spread", "n400"):
        yield from rates(listening, scenario, few, beside)
    yield from rates(story(rate=100), "fast", few, beside)
    others = {
        "time course": top | {"features": "time"},
        "searchlight": top | {"features": "searchlight", "width": 0.1, "step": 0.3},
        **{metric: top | {"metric": metric} for metric in ("cosine", "euclidean")},
    }
    for scenario in ("sound", "own"):
        yield from rates(listening, scenario, few, others, times=10)
    long_story = simulated_story(rate=20, channels=MONTAGE[:6], scale=1, rare_tokens=6000)
    for scenario in NULLS:
        yield from rates(long_story, scenario, studies, {"100 words": top}, label="Table 1: ")
