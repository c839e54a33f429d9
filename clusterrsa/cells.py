"""What the text in a table's cells means: numbers as people spell them, booleans, formulas."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from clusterrsa.errors import InputError

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."})
_BOOLEANS = {"true": True, "false": False}
_FORMULA = re.compile(r"'*[=+\-@]")
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DIGITS_AND_SIGNS = re.compile(r"[-+.\deE]*")
# 1,234 and 1.234 fit both.
_SPELLINGS = {
    mark: re.compile(
        rf"[-+−]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group}'’\s]\d{{3}})+)"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def escape(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell.lstrip()) and not _PLAIN.fullmatch(cell):
        return "'" + cell.lstrip()
    return cell


def unescape(cells: list[str]) -> list[str]:
    """Undo `escape`. Words such as 's keep their apostrophe."""
    if "'" not in "".join(cells):
        return cells
    return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]


def decimal_mark(columns: Sequence[Sequence[str]], separator: str) -> str:
    """The decimal mark that a table's numbers or its separator show, or "" if nothing does."""
    if not any(re.search(r",\d", " ".join(column)) for column in columns):
        return "."
    shown = {marks for marks in map(_marks, columns) if len(marks) == 1}
    if shown:
        return shown.pop() if len(shown) == 1 else ""
    return {",": ".", ";": ","}.get(separator, "")


def typed(
    cells: Sequence[str], lines: pd.Index, mark: str, *, must: bool, path: Path, name: str
) -> pd.Series:
    """A column as numbers or booleans if every cell is one, and otherwise as text.

    Text that is mostly numbers has those in their plain spelling, so that later steps can name
    the cells that are none. `mark` is the table's decimal mark, and `must` refuses any of them.
    """
    if mark != "," and _DIGITS_AND_SIGNS.fullmatch("".join(cells)):
        with suppress(ValueError):
            return pd.Series(_numbers(cells), lines)
    present = {cell for cell in set(cells) if cell.lower() not in _MISSING}
    if _marks(present) and (present or must):
        plain = _plain_spellings(present, cells, lines, mark, path, name)
        return pd.Series(_numbers([plain.get(cell, "nan") for cell in cells]), lines)
    if must:
        usual = max(_SPELLINGS.values(), key=lambda s: sum(bool(s.fullmatch(c)) for c in cells))
        odd = next(cell for cell in cells if cell in present and not usual.fullmatch(cell))
        raise InputError(
            f"{path}, line {lines[cells.index(odd)]}: {name} is {odd!r}. It must be a number, "
            "with no unit, and with the same decimal mark as the rest of the column."
        )
    if present and all(cell.lower() in _BOOLEANS or not cell for cell in set(cells)):
        return pd.Series([_BOOLEANS.get(cell.lower(), np.nan) for cell in cells], lines)
    numbers = {cell for cell in present if _is_number(cell)}
    is_number = [cell in numbers for cell in cells if cell in present]
    if 2 * sum(is_number) > len(is_number) and _marks(numbers):
        # Beside a slip such as #DIV/0!, 0,75 must still show as a number, and not as a class.
        plain = _plain_spellings(numbers, cells, lines, mark, path, name)
        cells = [plain.get(cell, cell) for cell in cells]
    return pd.Series(cells, lines, dtype=object)


def _plain_spellings(
    numbers: set[str], cells: Sequence[str], lines: pd.Index, mark: str, path: Path, name: str
) -> dict[str, str]:
    """Each of a column's `numbers` as Python spells it. Their own decimal mark beats `mark`."""
    marks = _marks(numbers)
    if len(marks) == 1:
        mark = marks
    unsure = next((cell for cell in cells if cell in numbers and "," in cell), None)
    if unsure and not mark:
        raise InputError(
            f"{path}, line {lines[cells.index(unsure)]}: the comma in {name} {unsure!r} could "
            "mark decimals or thousands. Write decimals with a point, and no thousands mark."
        )
    return {cell: _plain(cell, mark or ".") for cell in numbers}


def _is_number(cell: str) -> bool:
    return any(form.fullmatch(cell) for form in _SPELLINGS.values())


def _marks(cells: Iterable[str]) -> str:
    """The decimal marks under which every cell is a number."""
    present = [cell for cell in set(cells) if cell.lower() not in _MISSING]
    return "".join(mark for mark, form in _SPELLINGS.items() if all(map(form.fullmatch, present)))


def _plain(cell: str, mark: str) -> str:
    return re.sub(rf"[^-+\deE{mark}]", "", cell.replace("−", "-")).replace(mark, ".")


def _numbers(cells: Sequence[str]) -> np.ndarray:
    try:
        return np.fromiter(map(int, cells), np.int64, len(cells))
    except (ValueError, OverflowError):
        return np.fromiter(map(float, cells), np.float64, len(cells))
