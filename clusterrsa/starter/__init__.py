"""Look at a folder, and write a commented study file that fits it."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd
import xarray as xr

from clusterrsa.eeg import EegSettings, PreprocessSettings
from clusterrsa.eeg.layout import plan_layout
from clusterrsa.eeg.markers import read_markers
from clusterrsa.eeg.source import Continuous, Epoched
from clusterrsa.errors import InputError, listing
from clusterrsa.starter.draft import Draft
from clusterrsa.starter.folder import Folder, look_at
from clusterrsa.starter.language import lacks_frequencies, likely_language
from clusterrsa.starter.models import Vectors, vector_files, word_table
from clusterrsa.starter.recordings import EPOCH, Found, choose_recordings

__all__ = ["start_study"]

_FEWEST_FOR_A_PATTERN = 4


def start_study(root: Path) -> tuple[Path, list[str]]:
    """Write `root/study.toml`, and return it with what could not be told from the files.

    Examples
    --------
    >>> from clusterrsa.simulate.demo import write_demo
    >>> write_demo(Path("mine")).unlink()
    >>> start_study(Path("mine"))
    (PosixPath('mine/study.toml'), [])
    """
    path = root / "study.toml"
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists, and is left as it is. Move it away to start again.")
    folder, draft = look_at(root), Draft()
    found, others = choose_recordings(folder)
    table, words = (None, None) if found.survey is None else word_table(folder, found.survey)
    vectors, patchy = vector_files(folder, words)
    draft.note(
        "Paths are relative to this file, and times are seconds. Remove a # to use a setting."
    )
    draft.set("seed", 1)
    _eeg(draft, found, others)
    _events(draft, found, folder)
    _preprocess(draft, found)
    _words(draft, table, words, vectors)
    _models(draft, vectors, patchy)
    _language_model(draft, found.survey)
    _analyses(draft, found.survey)
    with path.open("x", encoding="utf-8", errors="replace") as file:
        file.write(str(draft))
    return path, draft.to_do


def _eeg(draft: Draft, found: Found, others: list[str]) -> None:
    source, runs = found.source, max(len(each.runs) for each in found.recordings.values())
    draft.table("eeg")
    draft.note(
        f"Subjects: {listing(found.recordings, 6)}"
        + (f", with up to {runs} runs" * (runs > 1))
        + f". The first file is {_form(found)}, at "
        f"{source.rate:g} Hz, with the channels {listing(source.channels.names, 6)}."
    )
    comments = {"exclude": "these look like copies", "columns": "check these guesses"}
    comments["sensors"] = "or mag, grad, eeg, all"
    for key, value in found.eeg.items():
        draft.set(key, value, comments.get(key, ""))
    if others:
        draft.note(f"Also here: {listing(others, 6)}.")
    if "columns" not in found.eeg:
        draft.offer("columns", {"word": "item"}, "where your columns have other names")


def _form(found: Found) -> str:
    if not isinstance(found.source, Epoched):
        return "continuous"
    return "averaged" if "n_trials" in found.source.columns else "epoched"


def _events(draft: Draft, found: Found, folder: Folder) -> None:
    if found.survey is not None and not found.events:
        return
    draft.table("events")
    for key, value in found.events.items():
        draft.set(key, value)
    if found.survey is not None:
        if found.survey["duration"].notnull().any():
            draft.offer("min_duration", 0.1, "shorter words are no trials")
        return
    source = found.source
    codes = Counter(source.codes)
    if isinstance(source, Continuous):
        with suppress(InputError):
            codes = Counter(read_markers(source).usable()["code"])
    counts = ", ".join(f"{code!r} ({count})" for code, count in codes.most_common(12) if code)
    draft.ask("Say under [events] where the words come from.")
    for remark in [f"The first file's markers: {counts or 'none'}.", *found.problems[:3]]:
        draft.note(remark)
    if folder.ending_in(".textgrid"):
        draft.note("`clusterrsa align` makes events tables from the TextGrids in this folder.")
    draft.offer("table", "events/sub-{subject}.tsv", "onset (seconds), word and any other columns")
    draft.offer("codes", "codes.csv", "or code and word, if each word has its own trigger")


def _preprocess(draft: Draft, found: Found) -> None:
    draft.table("preprocess")
    draft.note("A step runs only if it is named.")
    continuous = isinstance(found.source, Continuous)
    step = draft.set if continuous else draft.offer
    if continuous:
        draft.note("Remove the filters and ica if these recordings are clean already.")
        draft.set("highpass", {"hz": 0.1, "db_per_octave": 12})
    if found.source.rate > 60:
        step("lowpass", {"hz": 30, "db_per_octave": 48})
    if continuous and _has_eye_channels(found):
        draft.set("ica", True, "removes blinks")
    draft.offer("find_bad_channels", True, "interpolates flat and noisy channels")
    limits = {"femtotesla": 4000, "femtotesla_per_cm": 4000}
    if "sensors" not in found.eeg:
        limits = {"microvolts": 200}
        draft.offer("reference", "average")
    if continuous:
        draft.set("epoch", EPOCH)
    step("baseline", [EPOCH[0], 0.0])
    if _form(found) != "averaged":
        step("reject", {**limits, "window": 0.2, "step": 0.1})


def _has_eye_channels(found: Found) -> bool:
    eeg = EegSettings(files=Path(), sensors="all")
    steps = PreprocessSettings.model_validate({"ica": True})
    try:
        return bool(plan_layout([found.source], eeg, steps).eyes)
    except InputError:
        return False


def _words(
    draft: Draft, table: str | None, words: pd.DataFrame | None, vectors: list[Vectors]
) -> None:
    draft.table("words")
    if words is not None:
        shown = words.index[words["count"] > 0]  # A prime may have no trial of its own.
        draft.note(f"The first subject has {len(shown)} words: {listing(shown, 6)}.")
    # In running speech most words are too rare to average.
    speech = (
        words is not None
        and len(words) > 100
        and words["count"].max() > 10 * words["count"].median()
    )
    put_top = draft.set if speech else draft.offer
    put_top("top", 100, "only the commonest words")
    put_table = draft.set if table else draft.offer
    put_table("table", table or "words.csv", "word, then its properties")
    if words is not None and lacks_frequencies(words):
        language = likely_language(words.index)
        if language:
            draft.set("language", language, "a guess; findings are tested beyond frequency in it")
        else:
            draft.offer("language", "en", "so that findings are tested beyond word frequency")
    missing = dict.fromkeys(word for each in vectors for word in each.missing)
    if missing:
        draft.set("missing", "drop", f"no vector for {listing(missing, 4)}")


def _models(draft: Draft, vectors: list[Vectors], patchy: list[Vectors]) -> None:
    for each in vectors:
        draft.table("models", each.name)
        draft.set("path", each.path)
        if each.column != "word":
            draft.set("column", each.column, "vectors are looked up by this column")
    for each in patchy:
        draft.note(f"{each.path} is left out, since it lacks {len(each.missing)} of the words.")
    if not vectors:
        draft.table("models", "length")
        draft.set("property", "length", "words are alike where their numbers of letters are")
        draft.lines.append("")
        draft.ask("Add a model with vectors for your words; no file here has them.")
        draft.note("[models.glove]")
        draft.offer("path", "glove.txt", "GloVe, word2vec, fastText or a table")


def _language_model(draft: Draft, survey: xr.Dataset | None) -> None:
    draft.lines.append("")
    draft.note("[models.gpt]")
    draft.offer("huggingface", "distilbert/distilgpt2", "needs the `transformers` extra")
    draft.offer("layers", "all", 'or, in their place, output = "surprisal"')
    if survey is not None and "sentence" not in survey.coords:
        draft.offer("context", "none", "each word alone")
    else:
        draft.offer("context", "running", "the story as one text")


def _analyses(draft: Draft, survey: xr.Dataset | None) -> None:
    draft.table("analyses", "main")
    if survey is not None and "prime" in survey.coords:
        draft.set("kind", "priming", "does the response follow the similarity of prime and target?")
        if "role" not in survey.coords or not _take_both_roles(survey):
            draft.set(
                "contrast", "target", "since the words do not occur both as prime and as target"
            )
        return
    draft.set("kind", "rsa", "do words with similar vectors have similar responses?")
    if survey is None or survey.sizes["channel"] >= _FEWEST_FOR_A_PATTERN:
        draft.table("analyses", "time_course")
        draft.set("kind", "rsa", "and when?")
        draft.set("features", "time", "the scalp pattern at each sample")
    draft.lines.append("")
    draft.note("Other kinds: trial_rsa, encoding, regression, trf, erp and behavior.")


def _take_both_roles(survey: xr.Dataset) -> bool:
    words, roles = survey["word"].values, survey["role"].values
    targets = set(words[roles == "target"])
    return 2 * len(targets & set(words[roles == "prime"])) > len(targets)
