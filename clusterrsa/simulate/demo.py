"""Small studies with a planted effect, for a first look."""

from pathlib import Path

import pandas as pd
import xarray as xr

from clusterrsa.simulate.files import (
    claim_folder,
    subject_labels,
    write_story_epochs,
    write_vectors,
)
from clusterrsa.simulate.story import EPOCH, StoryDesign, listen, tell_story
from clusterrsa.tables import write_table

DEMO = StoryDesign(subjects=12, words=60, scale=0.25, channels=16, rate=100, effect=5, seed=1)
_EXAMPLE = StoryDesign(subjects=8, words=30, scale=0.15, channels=8, rate=50, effect=6, seed=2)

_STUDY = f"""\
# A simulated study of story listening. The response to each word follows the vectors in
# planted.txt, most strongly {DEMO.latency} s after its onset. It owes nothing to unrelated.txt.
seed = 1

[eeg]
files = "eeg/sub-{{subject}}-epo.fif"

[preprocess]
baseline = [-0.2, 0.0]

[words]
table = "words.csv"

[models.planted]
path = "planted.txt"

[models.unrelated]
path = "unrelated.txt"

# Do responses resemble each other as the vectors do?
[analyses.main]
kind = "rsa"
features = "waveform"

# And when?
[analyses.time_course]
kind = "rsa"
features = "time"
"""


def write_demo(folder: Path) -> Path:
    """Write the demo's study file and data, unless they are there already."""
    study = folder / "study.toml"
    if study.is_file() and study.read_bytes() == _STUDY.encode():
        return study
    claim_folder(folder)
    story = tell_story(DEMO)
    write_story_epochs(folder / "eeg", story, DEMO)
    write_table(story.words.reset_index()[["word", "class"]], folder / "words.csv")
    for name in ("planted", "unrelated"):
        write_vectors(folder / f"{name}.txt", story.vectors[name])
    study.write_bytes(_STUDY.encode())
    return study


def example(**design: object) -> tuple[dict[str, xr.DataArray], dict[str, pd.DataFrame]]:
    """Each subject's trials, and the models "planted" and "unrelated", in memory.

    Keywords change the fields of a small `StoryDesign`.

    Examples
    --------
    >>> trials, models = example(subjects=2)
    >>> trials["01"].dims
    ('trial', 'channel', 'time')
    """
    chosen = StoryDesign.model_validate(_EXAMPLE.model_dump() | design)
    story, subjects = tell_story(chosen), subject_labels(chosen.subjects)
    trials = {s: listen(story, chosen, number).epochs(EPOCH) for number, s in enumerate(subjects)}
    return trials, {name: story.vectors[name] for name in ("planted", "unrelated")}
