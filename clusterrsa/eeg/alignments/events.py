"""Place the words of every audio file in each subject's recording."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from clusterrsa.eeg.alignments import triggers
from clusterrsa.eeg.alignments.files import find_alignments, find_transcripts
from clusterrsa.eeg.alignments.reference import Comparison, compare
from clusterrsa.eeg.alignments.settings import AlignSettings
from clusterrsa.eeg.alignments.tokens import Token, read_alignment
from clusterrsa.eeg.discovery import find_recordings
from clusterrsa.eeg.settings import EegSettings, EventSettings, PreprocessSettings
from clusterrsa.errors import InputError, Problems, listing
from clusterrsa.tables import write_table

# Aligners and triggers are both a little inexact, so back-to-back files may seem to overlap.
_OVERLAP_SECONDS = 0.1
_COLUMNS = (
    *("onset", "duration", "word", "text", "sentence", "position"),
    *("run", "file", "audio_onset", "speaker", "skip", "onset_error"),
)


@dataclass(frozen=True)
class Aligned:
    """The story's `words`, timed within their audio files, and each subject's `events`."""

    words: pd.DataFrame
    events: dict[str, pd.DataFrame]
    comparison: Comparison | None
    sources: frozenset[Path]

    def write(self, folder: Path, *, overwrite: bool = False) -> Path:
        """Write a table for each subject, and return the name that `[events] table` takes."""
        name = "events.tsv" if "" in self.events else "sub-{subject}.tsv"
        odd = [subject for subject in self.events if set(subject) & set("/\\")]
        if odd:
            raise InputError(f"The subjects {listing(odd)} cannot be in a file name. Rename them.")
        paths = {subject: folder / name.format(subject=subject) for subject in self.events}
        for path in paths.values():
            if path.resolve() in self.sources:
                raise InputError(f"{path} is one of the inputs. Choose another --out.")
        taken = [path for path in paths.values() if path.exists()]
        if taken and not overwrite:
            raise InputError(f"{taken[0]} exists. Choose another --out, or add --overwrite.")
        folder.mkdir(parents=True, exist_ok=True)
        for subject, path in paths.items():
            write_table(self.events[subject], path)
        return folder / name

    def __str__(self) -> str:
        words = self.words
        lines = [
            f"Audio files: {words.file.nunique()}. Sentences: {words.sentence.nunique()}. "
            f"Words: {len(words)}, of which {words.skip.sum()} are marked to be skipped."
        ]
        for subject, events in self.events.items():
            unheard = list(words.file[~words.file.isin(events.file)].unique())
            if unheard:
                whose = f" for subject {subject}" if subject else ""
                lines.append(f"No trigger{whose} names {listing(unheard)}, so they are left out.")
        return "\n".join([*lines, str(self.comparison)] if self.comparison else lines)


def align(settings: AlignSettings) -> Aligned:
    """Turn alignments and triggers into word events, for all subjects.

    Examples
    --------
    >>> options = AlignSettings(
    ...     alignments="story/alignments", recordings="story/eeg/sub-{subject}.vhdr", marker="1"
    ... )
    >>> align(options).write(Path("events"))
    PosixPath('events/sub-{subject}.tsv')
    """
    words, comparison = _story(settings), None
    if settings.reference:
        words["onset_error"], comparison = compare(
            words, settings.reference, settings.tier, settings.treebank
        )
    words["skip"] |= words.duration.round(6) < settings.min_duration
    problems, events = Problems(), {}
    found = _triggers(settings, list(words.file.unique()), problems)
    for subject, starts in found.items():
        with problems.at():
            events[subject] = _placed(words, starts)
    problems.raise_any()
    sources = [settings.reference, *(path for each in found.values() for path in each.sources)]
    return Aligned(words, events, comparison, frozenset(p.resolve() for p in sources if p))


def _story(settings: AlignSettings) -> pd.DataFrame:
    """The words of all files. Sentences are numbered alike for subjects who heard other orders."""
    alignments = find_alignments(settings.alignments)
    transcripts = find_transcripts(alignments, settings.transcripts)
    rows, sentences = [], 0
    for name, path in alignments.items():
        tokens = read_alignment(
            path,
            tier=settings.tier,
            transcript=transcripts.get(name),
            treebank=settings.treebank,
        )
        if not any(token.duration for token in tokens) and path.suffix.lower() != ".json":
            raise InputError(
                f"{path} times whole utterances, as an aligner's input does, and not words. "
                "Run the aligner on it, and name its output."
            )
        rows += [(*token._replace(sentence=token.sentence + sentences), name) for token in tokens]
        sentences += max(token.sentence for token in tokens)
    return pd.DataFrame(rows, columns=[*Token._fields, "file"])


def _triggers(
    settings: AlignSettings, names: list[str], problems: Problems
) -> dict[str, triggers.Triggers]:
    if settings.triggers:
        return triggers.from_tables(settings.triggers, names, problems)
    eeg = EegSettings.model_validate({"files": settings.recordings, "task": settings.task})
    found = {}
    for subject, recording in find_recordings(eeg, EventSettings(), PreprocessSettings()).items():
        with problems.at():
            found[subject] = triggers.from_markers(recording, settings.marker, settings.mask)
    return found


def _placed(words: pd.DataFrame, found: triggers.Triggers) -> pd.DataFrame:
    starts = triggers.with_files(found, list(words.file.unique()))
    _check_gaps(words, starts, found.origin)
    events = starts.rename(columns={"onset": "start"}).merge(words, on="file")
    events["audio_onset"] = events["onset"]
    events["onset"] = events["audio_onset"] + events["start"]
    unused = [name for name in ("run", "speaker") if events[name].eq("").all()]
    return events.filter(_COLUMNS).drop(columns=unused).round(6)


def _check_gaps(words: pd.DataFrame, starts: pd.DataFrame, origin: str) -> None:
    """The time from one trigger to the next shows a wrong unit or a wrong order of files."""
    length = starts.file.map((words.onset + words.duration).groupby(words.file).max())
    gap = -starts.groupby("run").onset.diff(-1)
    if gap.notna().any() and gap.median() > 100 * length.median():
        raise InputError(
            f"{origin}: triggers are about {gap.median():g} apart for {length.median():.1f} s of "
            "speech, so the onsets look like milliseconds or samples. Give them in seconds."
        )
    for row in starts.index[length > gap + _OVERLAP_SECONDS]:
        raise InputError(
            f"{origin}: the speech in {starts.file[row]!r} lasts {length[row]:.2f} s, but the "
            f"trigger after its own, at {starts.onset[row]:.2f} s, follows in {gap[row]:.2f} s. "
            "Check that the files were played in the order of their names; if not, give "
            "--triggers a table with a column 'file'."
        )
