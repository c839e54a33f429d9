"""A whole process, from epochs files to a time course with its ceiling, beside a script."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, timed

STUDY = """
eeg.files = "eeg/sub-{subject}-epo.fif"
models = { planted.path = "planted.txt", unrelated.path = "unrelated.txt" }

[analyses.main]
kind = "rsa"
features = "time"
estimator = "plain"
permutations = 0
bootstrap = 0
controls = false
"""


def script(folder):
    """What a researcher would write on mne-rsa and SciPy."""
    import mne
    import mne_rsa
    import pandas as pd
    from scipy import stats
    from scipy.spatial.distance import pdist

    ranks = []
    for file in sorted(folder.glob("eeg/*.fif")):
        epochs = mne.read_epochs(file, verbose="error")
        words, codes = np.unique(epochs.metadata["word"], return_inverse=True)
        trials = epochs.get_data(copy=False)
        averages = np.array([trials[codes == code].mean(0) for code in range(len(words))])
        averages -= averages.mean(0)
        patches = mne_rsa.searchlight(averages.shape, temporal_radius=0)
        ranks.append(stats.rankdata(list(mne_rsa.rdm_array(averages, patches)), axis=1))
    tables = [
        pd.read_csv(folder / f"{name}.txt", sep=" ", header=None, index_col=0)
        for name in ("planted", "unrelated")
    ]
    models = stats.zscore(
        stats.rankdata([pdist(t.loc[words], "cosine") for t in tables], axis=1), axis=1
    )
    scores = [stats.zscore(own, axis=1) @ models.T / models.shape[1] for own in ranks]
    total = sum(ranks)
    everyone = stats.rankdata(total, axis=1)
    lower = [stats.pearsonr(own, stats.rankdata(total - own, axis=1), axis=1)[0] for own in ranks]
    upper = [stats.pearsonr(own, everyone, axis=1)[0] for own in ranks]
    np.savez(folder / "script.npz", score=scores, ceiling=np.mean([lower, upper], 1))


def run(quick):
    from clusterrsa import open_results
    from clusterrsa.simulate.files import write_story_epochs, write_vectors
    from clusterrsa.simulate.story import StoryDesign, tell_story

    design = StoryDesign(subjects=3 if quick else 34, scale=0.1)
    story = tell_story(design)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_story_epochs(folder / "eeg", story, design)
        for name, vectors in story.vectors.items():
            write_vectors(folder / f"{name}.txt", vectors)
        (folder / "study.toml").write_text(STUDY)
        outs = (folder / f"out{number}" for number in range(2))
        options = ["--workers", "1", "--no-report"]
        seconds, _ = timed(
            lambda: python(
                "clusterrsa", "run", folder / "study.toml", "--out", next(outs), *options
            ),
            2,
        )
        peer_seconds, _ = timed(lambda: python(__name__, folder))
        ours, theirs = open_results(folder / "out0")["main"], np.load(folder / "script.npz")
        same = np.allclose(ours["score"].values.swapaxes(1, 2), theirs["score"], atol=1e-5)
        same &= np.allclose(ours["noise_ceiling"], theirs["ceiling"], atol=1e-5)
    note = f"{design.subjects} subjects of {len(story.events)} trials"
    return [
        Row(
            "`clusterrsa run`, whole process",
            "a script on mne-rsa",
            peer_seconds,
            seconds,
            2,
            same,
            note,
        )
    ]


def python(module, *arguments):
    subprocess.run(
        [sys.executable, "-m", module, *map(str, arguments)], check=True, capture_output=True
    )


if __name__ == "__main__":
    script(Path(sys.argv[1]))
