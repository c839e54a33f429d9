"""A study's stages, in the order in which they become known.

Events and static models come first, because they are quick and show most mistakes. They allow a
provisional plan, in which every trial is kept. After ingest the plan is made again.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import pandas as pd
import xarray as xr

from clusterrsa import eeg
from clusterrsa.analyses import kind_of
from clusterrsa.analyses.base import samples_within
from clusterrsa.analyses.comparisons import selected
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.planned import planned_values
from clusterrsa.analyses.transforms import planned
from clusterrsa.engine.runner import Runner
from clusterrsa.errors import InputError, Problems
from clusterrsa.schema import columns
from clusterrsa.stage import Stage, each
from clusterrsa.study.file import Study
from clusterrsa.study.layout import shared_epoch, shared_layout
from clusterrsa.study.materials import Loader, gather_materials
from clusterrsa.study.models import model_outputs, read_models
from clusterrsa.study.provenance import published
from clusterrsa.study.quality import quality_stage
from clusterrsa.study.responses import averages_stage, responses_stage
from clusterrsa.study.subjects import subject_loader
from clusterrsa.study.words import gather_vocabulary, labelled_stage, relabelled
from clusterrsa.text import file_name, fold

_LONGEST_NAME = 250  # Bytes. File systems allow 255.


@dataclass(frozen=True)
class Settled:
    """The labels of words and channels in stored trials that cannot be made again."""

    words: frozenset[str] = frozenset()
    channels: tuple[str, ...] = ()


class Pipeline:
    """Surveys the recordings and reads the static models as it is made."""

    def __init__(
        self,
        study: Study,
        recordings: dict[str, eeg.Recording],
        runner: Runner,
        settled: Settled = Settled(),
    ) -> None:
        self._study, self._runner = study, runner
        _check_subject_names(recordings)
        self.steps, self.surveys = _surveyed(study, recordings, runner)
        self.surveyed = _Datasets(runner, self.surveys)
        self._excluded = self._exclusions(list(recordings))
        kept = {s: recording for s, recording in recordings.items() if s not in self._excluded}
        surveyed = _Datasets(runner, self.surveys.only(kept or recordings))
        self._layout = shared_layout(surveyed.items(), settled.channels)
        extra = [word for analysis in study.analyses.values() for word in analysis.extra_words()]
        self._vocabulary = gather_vocabulary(
            surveyed.values(), study.words, extra, settled=settled.words
        )
        self._models = read_models(study.models, self._vocabulary.lexicon, study.seed, runner)
        self.trials = eeg.trials_stage(
            self.surveys,
            surveyed,
            kept,
            study.eeg,
            self.steps,
            spelling=self._vocabulary.spelling,
            channels=self._layout.channels,
            seed=study.seed,
        )
        self._tables = Stage(
            "trial tables", _without_signal, {"trials": self.trials}, {}, each(kept), memory=5e7
        )

    def provisional(self) -> Materials:
        """The materials if every trial is kept."""
        spelling = {"spelling": self._vocabulary.spelling}
        subjects = self._tables.subjects
        tables = Stage("events", _unskipped, {"survey": self.surveys}, spelling, subjects)
        return self._materials(tables, lambda s: _unskipped(self.surveyed[s], **spelling))

    def ingest(self) -> Materials:
        """Make the trials, and give the materials that result."""
        self._runner.compute([self._tables])
        return self._materials(self._tables, _Datasets(self._runner, self._tables).__getitem__)

    def preview(self, materials: Materials) -> dict[str, list[str]]:
        """Raise what analyses can find wrong without EEG, and give their notes."""
        problems, stages = Problems(), {}
        for name, analysis in self._study.analyses.items():
            with problems.at(f"analyses.{name}"):
                stages[name] = analysis.previews(name, selected(analysis, materials))
        problems.raise_any()
        self._runner.compute([stage for own in stages.values() for stage in own], here=True)
        return {
            name: [
                *materials.notes,
                *(note for stage in own for note in self._runner.read(stage).attrs["notes"]),
            ]
            for name, own in stages.items()
        }

    def outputs(
        self, materials: Materials, input_hashes: Callable[[Stage], Mapping[str, str]]
    ) -> list[Stage]:
        """Every stage that publishes something."""
        study, problems = self._study, Problems()
        results = []
        for name, analysis in study.analyses.items():
            with problems.at(f"analyses.{name}"):
                result = planned(analysis, name, materials)[-1]
                settings = {**study.plain(analysis), "seed": study.seed}
                # A file that only the planning reads, such as a pair table, is an input too.
                whole = replace(result, parameters={**result.parameters, "analysis": analysis})
                records = {"settings": settings, "inputs": input_hashes(whole)}
                records["planned"] = planned_values(analysis, selected(analysis, materials))
                place = f"results.zarr/{name}"
                results.append(published(result, place, kind_of(analysis), records))
        problems.raise_any()
        modelled = self.modelled_words(materials)
        quality = quality_stage(materials, self._tables, modelled)
        records = {"settings": study.settings(), "inputs": input_hashes(quality)}
        quality = published(quality, "quality.zarr", "quality", records)
        return [
            self.trials,
            responses_stage(materials),
            quality,
            *results,
            *model_outputs(self._models),
        ]

    def modelled_words(self, materials: Materials) -> list[str]:
        """The words that the analyses ask the models for or, if they ask for none, the study's."""
        analyses = self._study.analyses.values()
        asked = (word for analysis in analyses for word in analysis.modelled_words(materials))
        return list(dict.fromkeys(asked) or materials.chosen)

    def _exclusions(self, subjects: list[str]) -> dict[str, str]:
        problems = Problems()
        excluded: dict[str, str] = {}
        for name, analysis in self._study.analyses.items():
            with problems.at(f"analyses.{name}"):
                excluded |= analysis.exclusions(subjects, self._events_before_labels)
        problems.raise_any()
        return excluded

    def _events_before_labels(self, subject: str) -> pd.DataFrame:
        """Words get their labels from the subjects who stay, so here they are only folded."""
        events = columns(self.surveyed[subject], "event")
        if self._study.words.case == "merge":
            for name in events.columns.intersection(["word", "prime"]):
                events[name] = events[name].map(fold)
        return events

    def _materials(self, tables: Stage, load_table: Loader) -> Materials:
        spelling = self._vocabulary.spelling
        materials = gather_materials(
            trials=self.trials,
            tables=tables,
            surveys=labelled_stage(self.surveys, spelling),
            load_table=load_table,
            load_survey=lambda subject: relabelled(self.surveyed[subject], spelling),
            layout=self._layout,
            vocabulary=self._vocabulary,
            models=self._models,
            excluded=self._excluded,
            drop_missing=self._study.words.missing == "drop",
            seed=self._study.seed,
        )
        baseline = self._study.preprocess.baseline
        return replace(
            materials,
            averages=averages_stage(materials),
            subject_table=subject_loader(self._study.subjects.table, list(self.surveyed)),
            continuous=eeg.continuous_stage(materials.trials, self._tables, self.surveyed),
            baseline=samples_within(materials.times, baseline, "baseline") if baseline else None,
        )


def _surveyed(
    study: Study, recordings: dict[str, eeg.Recording], runner: Runner
) -> tuple[eeg.PreprocessSettings, Stage]:
    """The steps and the surveys, with epochs that had other rates cropped to the same samples."""
    steps = study.preprocess
    surveys = eeg.survey_stage(recordings, study.eeg, study.events, steps)
    runner.compute([surveys], here=True)
    epoch = steps.resample and shared_epoch(_Datasets(runner, surveys).values(), steps.resample)
    if epoch:
        steps = steps.model_copy(update={"epoch": epoch})
        surveys = eeg.survey_stage(recordings, study.eeg, study.events, steps)
        runner.compute([surveys], here=True)
    return steps, surveys


@dataclass(frozen=True)
class _Datasets(Mapping[str, xr.Dataset]):
    """A stage's Datasets by subject. Each is read when asked for, so that memory stays flat."""

    runner: Runner
    stage: Stage

    def __getitem__(self, subject: str) -> xr.Dataset:
        return self.runner.read(self.stage, subject)

    def __iter__(self) -> Iterator[str]:
        return iter(self.stage.subjects or ())

    def __len__(self) -> int:
        return len(self.stage.subjects or ())


def _check_subject_names(subjects: Iterable[str]) -> None:
    """Each subject's trials are stored under their name."""
    for subject in subjects:
        if subject.encode(errors="replace").decode() != subject:
            raise InputError(
                f"the name of subject {subject!r} is not UTF-8 text. Rename its files."
            )
        if len(file_name(subject).encode()) > _LONGEST_NAME:
            raise InputError(
                f"the name of subject {subject!r} is too long. Shorten its files' names."
            )


def _without_signal(trials: xr.Dataset) -> xr.Dataset:
    return trials.drop_vars(["eeg", "baseline"], errors="ignore").compute()


def _unskipped(survey: xr.Dataset, spelling: Mapping[str, str]) -> xr.Dataset:
    events = (survey.variables["skipped"].values == "").nonzero()[0]
    table = {
        name: ("trial", column.values[events])
        for name, column in survey.variables.items()
        if column.dims == ("event",) and name not in ("skipped", "event")
    }
    return relabelled(xr.Dataset({}, table | {"event": ("trial", events)}), spelling)
