"""The subjects' table: their groups, ages and other columns."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import pandas as pd
from pydantic import Field

from clusterrsa.errors import InputError, listing
from clusterrsa.settings import InputPath, Settings, as_path
from clusterrsa.tables import read_table
from clusterrsa.text import fold, match, tidy

_NAME_COLUMNS = ("subject", "participant_id", "participant")
_BLANK = ("", "n/a", "na", "nan")


class SubjectSettings(Settings):
    """The [subjects] table of a study file."""

    table: InputPath | None = Field(
        default=None,
        description="A table with `subject` (or `participant_id`) and any columns, such as group "
        "or age. Default: a BIDS set's `participants.tsv`.",
    )

    def beside(self, recordings: Path) -> "SubjectSettings":
        """These settings, with the table of a BIDS set if none is named."""
        usual = recordings / "participants.tsv"
        if self.table is None and usual.is_file():
            return self.model_copy(update={"table": usual})
        return self


def subject_loader(
    given: pd.DataFrame | Path | str | None, subjects: Sequence[str]
) -> Callable[[], pd.DataFrame] | None:
    """Reads the table when it is first needed, so that an unused one stops no study."""
    return None if given is None else cache(partial(read_subjects, given, subjects))


def read_subjects(given: pd.DataFrame | Path | str, subjects: Sequence[str]) -> pd.DataFrame:
    """The table's rows for those of the `subjects` that it lists, indexed by their names.

    A name matches as it is written, or else without its case, "sub-" and leading zeros, which
    spreadsheets drop. Blank cells, n/a and NA are NaN.
    """
    if isinstance(given, pd.DataFrame):
        table, origin = given.rename(columns=str), "subjects"
    else:
        origin = str(as_path(given, "subjects"))
        table = read_table(origin, text=_NAME_COLUMNS)
    found = [at for at in match(_NAME_COLUMNS, table.columns) if at >= 0]
    if found:
        table = table.set_index(table.columns[found[0]])
    elif not isinstance(given, pd.DataFrame) or isinstance(table.index, pd.RangeIndex):
        raise InputError(
            f"{origin} needs a `subject` column, and has {listing(table.columns)}. Rename one."
        )
    names = [tidy(str(name)) for name in table.index]
    rows = {}
    for subject in subjects:
        own = [row for row, name in enumerate(names) if name == subject]
        if not own:
            alike = [row for row, name in enumerate(names) if _key(name) == _key(subject)]
            own = [row for row in alike if names[row] not in subjects]
        if len(table.iloc[own].drop_duplicates()) > 1:
            raise InputError(
                f"{origin} lists subject {subject!r} more than once, with different values. Keep "
                "one row."
            )
        if own:
            rows[subject] = own[0]
    table = table.iloc[list(rows.values())].set_axis(pd.Index(list(rows), object))
    return table.mask(table.map(lambda cell: isinstance(cell, str) and fold(cell) in _BLANK))


def _key(name: str) -> str:
    name = fold(name).removeprefix("sub-").removesuffix(".0")
    return re.sub(r"(?<!\d)0+(?=\d)", "", name)
