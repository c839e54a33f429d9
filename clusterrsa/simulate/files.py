"""Simulated studies as files."""

from pathlib import Path

import pandas as pd

from clusterrsa.errors import InputError
from clusterrsa.simulate.story import EPOCH, Story, StoryDesign, listen


def claim_folder(folder: Path) -> None:
    """Make the folder, unless it holds files that a simulation might overwrite."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Name a new or an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)


def subject_labels(count: int) -> list[str]:
    return [f"{number:02}" for number in range(1, count + 1)]


def write_vectors(path: Path, vectors: pd.DataFrame) -> None:
    """Save vectors, indexed by word, as GloVe text."""
    vectors.to_csv(path, sep=" ", header=False, float_format="%.5f")


def write_story_epochs(folder: Path, story: Story, design: StoryDesign) -> None:
    """Save each listener's epochs as `sub-SUBJECT-epo.fif`."""
    folder.mkdir(exist_ok=True)
    for number, subject in enumerate(subject_labels(design.subjects)):
        listen(story, design, number).write_epochs(folder / f"sub-{subject}-epo.fif", EPOCH)
