"""Telling a study that was moved or edited from another study."""

from collections.abc import Mapping
from pathlib import Path

from clusterrsa.engine.records import file_digest, is_there
from clusterrsa.errors import InputError
from clusterrsa.study.file import Study
from clusterrsa.study.roster import Ingest, Roster, file_pattern


def refuse_another_study(
    study: Study, out: Path, roster: Roster, present: Mapping[str, Ingest]
) -> None:
    """Raise an `InputError` if the folder belongs to a study of other recordings."""
    if roster.subjects and not _is_same_study(study, out, roster, present):
        raise InputError(
            f"{out} holds another study: {roster.study}, which has other recordings than "
            f"{study.file}. Choose another folder for the results."
        )


def _is_same_study(study: Study, out: Path, roster: Roster, present: Mapping[str, Ingest]) -> bool:
    if _is_at(study, Path(roster.study), roster):
        return True
    same, different = roster.compare(present)
    if same or different:
        return same > different
    # There is no recording to compare, so only the study files can tell.
    has_moved = not is_there(Path(roster.study))
    came_with_folder = _is_at(study, roster.study_from(out), roster)
    if present:
        # New subjects beside a copied folder are a new experiment that started from this one.
        return has_moved and came_with_folder
    if came_with_folder:
        return True
    stayed_with_folder = is_there(roster.study_from(out))
    return not stayed_with_folder and (has_moved or file_digest(study.file) == roster.text)


def _is_at(study: Study, place: Path, roster: Roster) -> bool:
    if roster.text:
        return place.resolve() == study.file.resolve()
    # Format 1 recorded the study's folder, which may hold several study files.
    return place.resolve() == study.folder.resolve() and file_pattern(study) == roster.pattern
