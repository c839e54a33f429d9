"""The study file."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from clusterrsa.analyses import parse_analysis
from clusterrsa.analyses.base import Analysis
from clusterrsa.eeg import EegSettings, EventSettings, PreprocessSettings
from clusterrsa.embeddings import Source, parse_model
from clusterrsa.errors import InputError, Problems
from clusterrsa.settings import Settings, parse, read_toml
from clusterrsa.study.subjects import SubjectSettings
from clusterrsa.study.words import WordSettings

# An analysis's name is also the name of a folder, in which zarr keeps some names for itself.
_ANALYSIS_NAME = re.compile(r"(?!__)\w[\w-]{0,99}")
_LONGEST_NAME = 180  # Bytes. File systems allow 255, and the names of figures add to it.

TABLES: dict[str, type[Settings]] = {
    "eeg": EegSettings,
    "events": EventSettings,
    "preprocess": PreprocessSettings,
    "words": WordSettings,
    "subjects": SubjectSettings,
}


class Outline(Settings):
    """The top level of a study file."""

    seed: int = Field(default=0, ge=0, description="Every random draw derives from this.")
    eeg: dict[str, Any] = Field(description="The recordings.")
    events: dict[str, Any] = Field(default={}, description="Where the words come from.")
    preprocess: dict[str, Any] = Field(
        default={}, description="The steps from recording to trials."
    )
    words: dict[str, Any] = Field(
        default={}, description="Which words to study, and their properties."
    )
    subjects: dict[str, Any] = Field(default={}, description="What is known of the subjects.")
    models: dict[str, Any] = Field(
        default={}, description="One table for each model, under its name."
    )
    analyses: dict[str, dict[str, Any]] = Field(
        min_length=1, description="One table for each analysis, under its name."
    )


@dataclass(frozen=True)
class Study:
    """A validated study file."""

    file: Path = field(compare=False)
    seed: int
    eeg: EegSettings
    events: EventSettings
    preprocess: PreprocessSettings
    words: WordSettings
    subjects: SubjectSettings
    models: dict[str, Source]
    analyses: dict[str, Analysis]

    @property
    def folder(self) -> Path:
        return self.file.parent

    def settings(self) -> dict[str, Any]:
        """The settings that analyses share, defaults included, with paths relative to the file."""
        tables = {key: self.plain(getattr(self, key)) for key in TABLES}
        models = {name: self.plain(model) for name, model in self.models.items()}
        return {"seed": self.seed, **tables, "models": models}

    def plain(self, value: Any) -> Any:
        """Settings as JSON values that say nothing of where the study lies."""
        return plain(value, self.folder)


def plain(value: Any, folder: Path) -> Any:
    """Settings as JSON values, with the paths that start at the folder made relative."""
    if isinstance(value, Settings):
        return plain(value.model_dump(by_alias=True), folder)
    if isinstance(value, dict):
        return {key: plain(inner, folder) for key, inner in value.items()}
    if isinstance(value, tuple | list):
        return [plain(inner, folder) for inner in value]
    if isinstance(value, Path):
        inside = value.is_relative_to(folder)
        return (value.relative_to(folder) if inside else value).as_posix()
    return value


def read_study(path: Path, *, needs_recordings: bool = True) -> Study:
    """Validate a study file, reporting all its mistakes at once. No other file is opened."""
    given, folder = read_toml(path), path.absolute().parent
    if not needs_recordings and isinstance(given.setdefault("eeg", {}), dict):
        given["eeg"].setdefault("files", "eeg/{subject}")
    problems = Problems()
    with problems.at(str(path)):
        outline = parse(Outline, given)
    problems.raise_any()
    tables: dict[str, Any] = {}
    models: dict[str, Source] = {}
    analyses: dict[str, Analysis] = {}
    for key, kind in TABLES.items():
        with problems.at(str(path)):
            tables[key] = parse(kind, getattr(outline, key), key=key, folder=folder)
    for name, table in outline.models.items():
        with problems.at(str(path)):
            models[name] = parse_model(table, key=f"models.{name}", folder=folder)
    for name, table in outline.analyses.items():
        with problems.at(str(path)):
            _check_name(name, list(analyses))
            analyses[name] = parse_analysis(table, key=f"analyses.{name}", folder=folder)
    problems.raise_any()
    tables["subjects"] = tables["subjects"].beside(tables["eeg"].files)
    return Study(path.absolute(), outline.seed, **tables, models=models, analyses=analyses)


def _check_name(name: str, taken: list[str]) -> None:
    if len(name.encode()) > _LONGEST_NAME:
        raise InputError(f"analyses: {name!r} is too long to name a folder. Shorten it.")
    if not _ANALYSIS_NAME.fullmatch(name) or name.lower() in map(str.lower, taken):
        raise InputError(
            f"analyses: {name!r} cannot name a folder of results. Use letters, digits, _ and -, "
            "and let names differ by more than their case."
        )
