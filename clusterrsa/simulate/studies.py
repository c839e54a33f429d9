"""Simulated folders on which the papers' recipes run as they are."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from clusterrsa.eeg.alignments import AlignSettings, align
from clusterrsa.errors import InputError, byte_size, suggestion
from clusterrsa.kernels.draws import generator
from clusterrsa.recipes import copy_recipe
from clusterrsa.settings import Settings, parse
from clusterrsa.simulate.elmo import write_elmo
from clusterrsa.simulate.files import (
    claim_folder,
    subject_labels,
    write_vectors,
)
from clusterrsa.simulate.priming import PrimingDesign, design_experiment, take_part
from clusterrsa.simulate.recordings import (
    SUFFIXES,
    recorded_against,
    with_blinks,
    write_alignments,
    write_recording,
)
from clusterrsa.simulate.story import BLINKS_PER_MINUTE, StoryDesign, listen, tell_story
from clusterrsa.tables import write_table

SENTENCE_TRIGGER = 1
ROLE_TRIGGERS = {"prime": 1, "target": 2}
# EEGLAB's usual format ends at 2 GB.
MAX_RECORDING_BYTES = 2e9


class Design(NamedTuple):
    """A recipe's simulation: its settings, a small version of them, and what writes its files."""

    settings: type[Settings]
    small: dict[str, Any]
    format: str
    write: Callable[[Path, Any, str], None]


def write_study(
    folder: Path, design: str = "he", format: str | None = None, **changes: Any
) -> Path:
    """Write a paper's recipe to `folder/study.toml`, with simulated data for it.

    Parameters
    ----------
    folder
        A new or empty folder.
    design
        "he" for story listening, or "zhang" for priming.
    format
        "eeglab", "brainvision" or "fif". The default is the one that the recipe names.
    **changes
        Fields of `StoryDesign` or `PrimingDesign`.

    Examples
    --------
    >>> write_study(Path("trial"), "zhang", subjects=2, pairs=10, fillers=0, effect=0)
    PosixPath('trial/study.toml')
    """
    if design not in DESIGNS:
        raise InputError(f"there is no design {design!r}. {suggestion(design, DESIGNS)}")
    chosen = DESIGNS[design]
    if (format := format or chosen.format) not in SUFFIXES:
        raise InputError(f"there is no format {format!r}. {suggestion(format, SUFFIXES)}")
    settings = parse(chosen.settings, chosen.small | changes, key=design)
    files = f"eeg/sub-{{subject}}{SUFFIXES[format]}"
    chosen.write(folder, settings, files)
    study = copy_recipe(design, folder)
    recipe = re.sub(r'(?m)^files = ".*?"', f'files = "{files}"', study.read_text(encoding="utf-8"))
    study.write_text(recipe, encoding="utf-8")
    return study


def _write_story(folder: Path, design: StoryDesign, files: str) -> None:
    story = tell_story(design)
    _make_room(folder, story.events["onset"].max(), design)
    write_vectors(folder / "models/fasttext.vec", story.vectors["planted"])
    write_elmo(folder / "models/elmo", seed=design.seed)
    starts = write_alignments(folder / "alignments", story.events, design.rate)
    for number, subject in enumerate(subject_labels(design.subjects)):
        rng = generator(design.seed, "blinks", number)
        # A recording has whole blinks, in place of what cleaning would leave of them.
        clean = listen(story, design.model_copy(update={"blinks": 0}), number)
        session = with_blinks(clean, rng, BLINKS_PER_MINUTE)
        path = folder / files.format(subject=subject)
        write_recording(path, session, pd.Series(SENTENCE_TRIGGER, starts))
    options = {"alignments": "alignments", "recordings": files, "marker": SENTENCE_TRIGGER}
    align(parse(AlignSettings, options, folder=folder)).write(folder / "events")


def _write_priming(folder: Path, design: PrimingDesign, files: str) -> None:
    experiment = design_experiment(design)
    _make_room(folder, 3 * len(experiment.pairs), design)
    write_table(experiment.pairs, folder / "pairs.csv")
    for name, vectors in experiment.vectors.items():
        write_vectors(folder / f"models/{name}.vec", vectors)
    for number, subject in enumerate(subject_labels(design.subjects)):
        rng = generator(design.seed, "blinks", number)
        # Readers are asked not to blink.
        session = with_blinks(take_part(experiment, design, number), rng, per_minute=3)
        triggers = session.events.set_index("onset")["role"].map(ROLE_TRIGGERS)
        path = folder / files.format(subject=subject)
        write_recording(path, recorded_against(session, "Cz"), triggers)
        write_table(session.events, folder / f"events/sub-{subject}.tsv")


def _make_room(folder: Path, seconds: float, design: StoryDesign | PrimingDesign) -> None:
    if (size := 4 * seconds * design.rate * (design.channels + 2)) > MAX_RECORDING_BYTES:
        raise InputError(
            f"each recording would take {byte_size(size)}, past the limit of "
            f"{byte_size(MAX_RECORDING_BYTES)}. Lower the rate, the channels or the length."
        )
    claim_folder(folder)
    for name in ("eeg", "events", "models"):
        (folder / name).mkdir()


DESIGNS = {
    "he": Design(
        StoryDesign,
        {"subjects": 8, "scale": 0.25, "channels": 18, "effect": 5},
        "eeglab",
        _write_story,
    ),
    "zhang": Design(PrimingDesign, {"subjects": 8, "channels": 18}, "brainvision", _write_priming),
}
