"""The one reader and the one writer of CSV, TSV and xlsx tables."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from clusterrsa.cells import decimal_mark, escape, typed, unescape
from clusterrsa.errors import InputError, byte_size, listing, suggestion
from clusterrsa.text import fold, match, tidy

MAX_BYTES = 100_000_000
SEPARATORS = ",\t;|"
WORD_COLUMNS = ("word", "prime")
_LOOKAHEAD = 200  # Rows in which the header and the separator must show.
_LOOKAHEAD_LETTERS = 500_000


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(
    path: Path | str,
    *,
    required: Collection[str] = (),
    numeric: Collection[str] = (),
    text: Collection[str] = (),
    aliases: Mapping[str, str] = MappingProxyType({}),
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx table of up to 100 MB, as people save them.

    Columns named in the arguments are found in any letter case, and come back under the name
    that was asked for. The others keep their names, and become numbers or booleans when every
    cell is one. In a square matrix the row labels are the first column, which is text.

    Parameters
    ----------
    path
        The file. Text is UTF-8.
    required
        Columns that must be there. Any other may be absent.
    numeric
        Columns of numbers. Empty cells, NA and n/a become NaN.
    text
        Columns that stay text, with "" for empty, as `word` and `prime` always do.
    aliases
        The name in the file of each column that goes by another name there.

    Returns
    -------
    pandas.DataFrame
        Indexed by line number, for messages.

    Examples
    --------
    >>> _ = Path("events.csv").write_text("Onset;Word\\n1,5;null")
    >>> read_table("events.csv", required=["onset", "word"], numeric=["onset"]).to_dict("list")
    {'onset': [1.5], 'word': ['null']}
    """
    path = Path(path)
    needed = [aliases.get(name, name) for name in required]
    rows, separator = _load(path, needed)
    try:
        names, columns, lines = _columns(path, *_split_header(path, rows, needed))
    except csv.Error as error:
        raise InputError(f"{path}, {error}") from None
    if _is_matrix(names, columns) and not required:
        names[0] = "" if names[0] in names[1:] else names[0]
        text, numeric = names[:1], ()
    else:
        text = [*text, *WORD_COLUMNS]
        names = _renamed(path, names, [*required, *numeric, *text, *aliases], aliases)
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"{path}: several columns are named {listing(repeated)}. Rename them.")

    cells = dict(zip(names, columns, strict=True))
    mark = decimal_mark([cells[name] for name in names if name not in text], separator)
    return pd.DataFrame(
        {
            name: pd.Series(column, lines, dtype=object)
            if name in text
            else typed(column, lines, mark, must=name in numeric, path=path, name=name)
            for name, column in cells.items()
        }
    )


def require_values(table: pd.DataFrame, names: Iterable[str], path: Path) -> None:
    """Refuse a table from `read_table` that has no rows, or an empty cell in these columns."""
    if table.empty:
        raise InputError(f"{path} has column names and no rows. Add the rows.")
    for name in names:
        for line in table.index[table[name].isna() | table[name].eq("")]:
            raise InputError(f"{path}, line {line}: {name} is empty. Fill it, or remove the row.")


def write_table(frame: pd.DataFrame, target: Path | str | TextIO) -> None:
    """Write the columns of `frame` as CSV, or as TSV if the file's suffix is .tsv.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which
    `read_table` takes off again.

    Examples
    --------
    >>> import sys
    >>> write_table(pd.DataFrame({"word": ["=1+1"], "score": [-0.5]}), sys.stdout)
    word,score
    '=1+1,-0.5
    """
    safe = frame.rename(columns=escape)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(escape)
    is_tsv = isinstance(target, Path | str) and Path(target).suffix.lower() == ".tsv"
    safe.to_csv(target, sep="\t" if is_tsv else ",", index=False, lineterminator="\n")


def read_text(path: Path) -> str:
    """The content of a UTF-8 text file that is within the size limit."""
    try:
        content = _read_bytes(path).decode("utf-8-sig")
        if "\0" in content:  # UTF-16 without a byte-order mark decodes, to nonsense.
            raise UnicodeError
    except UnicodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')."
        ) from None
    return content.replace("\r\n", "\n").replace("\r", "\n")


def _read_bytes(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        check_size(path, len(content))  # A pipe has no size until it is read.
        return content
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def _load(path: Path, needed: Sequence[str]) -> tuple[Iterator[_Row], str]:
    """The rows that hold anything, and their separator."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: this format is not read. Save the table as .xlsx or CSV.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return iter(_sheet_rows(path, needed)), ""
    content = read_text(path)
    if path.name.endswith("_events.tsv") and re.search(r'(^|\t)"[^"\n]*$', content, re.MULTILINE):
        # BIDS needs no quotes around a cell without tabs, so one that stays open is a word's own.
        return _filled(enumerate((line.split("\t") for line in content.split("\n")), 1)), "\t"
    # Spaces are common inside cells, so they count only if they part the needed names.
    options = SEPARATORS + " " * (len(needed) > 1)
    separator = max(options, key=lambda option: _fit(content, option, needed))
    return _filled(_records(content, separator)), separator


def check_size(path: Path, size: int, limit: int = MAX_BYTES) -> None:
    """Refuse a file that is past the limit, before reading it."""
    if size > limit:
        raise InputError(
            f"{path} holds {byte_size(size)}, past the limit of {byte_size(limit)}. "
            "Keep only what the study needs."
        )


def _filled(rows: Iterable[tuple[int, Iterable[str]]]) -> Iterator[_Row]:
    """Rows without their padding, leaving out the empty ones and those that are only a rule."""
    for line, raw in rows:
        cells = [cell.strip() if cell.isascii() else tidy(cell) for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        joined = "".join(cells)
        if joined.strip("-`") or len(joined) == len(cells) == 1:
            yield _Row(line, cells)


def _records(content: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each record, with the line on which it starts."""
    lines = map(re.Match.group, re.finditer(".*\n", content + "\n\n"))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # A stray quote, as in dialogue, would silently swallow the rows up to the next one.
            if reader.line_num > line and any(
                "\n" in cell and cell.count(separator) >= len(cells) - 1 for cell in cells
            ):
                raise csv.Error
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(
            f"line {line}: a quotation mark opens a cell and is not closed on that line. "
            "Remove it, or save the table from a spreadsheet."
        ) from None


def _fit(content: str, separator: str, needed: Sequence[str]) -> tuple[bool, bool, bool, int]:
    """How much the start of the file looks like a table with this separator."""
    rows: list[_Row] = []
    with suppress(csv.Error):
        rows.extend(islice(_filled(_records(content[:_LOOKAHEAD_LETTERS], separator)), _LOOKAHEAD))
    if not rows:
        return False, False, False, 0
    start = _header_position(rows, needed)
    width, widths = len(rows[start].cells), [len(row.cells) for row in rows[start + 1 :]]
    return (
        _names_all(rows[start], needed),
        width > 1,
        max(widths, default=0) <= width,
        sum(other == width for other in widths),
    )


def _sheet_rows(path: Path, needed: Sequence[str]) -> list[_Row]:
    """The rows of the sheet that has the needed columns."""
    import openpyxl

    stream, sheets = io.BytesIO(_read_bytes(path)), {}
    try:
        # Markup makes a sheet about five times the size of the same table as text.
        unpacked = sum(part.file_size for part in zipfile.ZipFile(stream).infolist())
        check_size(path, unpacked, 5 * MAX_BYTES)
        for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True):
            sheet.reset_dimensions()  # Some programs record them wrongly.
            cells = (map(_shown, values) for values in sheet.values)
            sheets[sheet.title] = list(_filled(enumerate(cells, 1)))
    except (zipfile.BadZipFile, KeyError, SyntaxError):
        raise InputError(f"{path} is not an intact workbook. Save it again as .xlsx.") from None
    fitting = [
        name
        for name, rows in sheets.items()
        if any(_names_all(row, needed) for row in rows[:_LOOKAHEAD])
    ]
    if not needed:
        # Nothing names the table, so it is the first sheet that is more than a few notes.
        sizes = {name: sum(len(row.cells) for row in sheets[name]) for name in fitting}
        fitting = [name for name in fitting if 2 * sizes[name] > max(sizes.values())][:1]
    if len(fitting) > 1:
        raise InputError(
            f"{path}: the sheets {listing(fitting)} could each be the table. "
            "Save the right one in a file of its own."
        )
    return sheets[fitting[0]] if fitting else max(sheets.values(), key=len)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)


def _names_all(row: _Row, needed: Sequence[str]) -> bool:
    return {fold(name) for name in needed} <= {fold(cell) for cell in row.cells}


def _header_position(rows: Sequence[_Row], needed: Sequence[str]) -> int:
    """Skip titles and notes, which lack the needed names or are narrower than the table."""
    rows = rows[:_LOOKAHEAD]
    named = [position for position, row in enumerate(rows) if _names_all(row, needed)]
    if needed and named:
        return named[0]
    widths = Counter(len(row.cells) for row in rows)
    usual = max(widths, key=lambda width: (widths[width], width))
    return next(
        position
        for position, row in enumerate(rows)
        if sum(map(bool, row.cells)) > usual / 2 or len(row.cells) >= usual
    )


def _split_header(
    path: Path, rest: Iterator[_Row], needed: Sequence[str]
) -> tuple[_Row, Iterator[_Row]]:
    rows = list(islice(rest, _LOOKAHEAD))
    if not rows:
        raise InputError(f"{path} is empty. It needs a row of column names, then the data.")
    start = _header_position(rows, needed)
    header = rows[start]
    for name, position in zip(needed, match(needed, header.cells), strict=True):
        if position < 0:
            raise InputError(
                f"{path}, line {header.line}: no column is named {name!r}. "
                f"{suggestion(name, filter(None, header.cells))}"
            )
    return header, chain(rows[start + 1 :], rest)


def _columns(
    path: Path, header: _Row, body: Iterable[_Row]
) -> tuple[list[str], list[list[str]], pd.Index]:
    """The name and the cells of each column that has either, and the rows' lines."""
    # One list of all cells, since a list for each row keeps the garbage collector busy.
    width, every, lines = len(header.cells), [*header.cells], []
    for line, cells in body:
        if len(cells) > width:
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells, but line {header.line} names {width} "
                "columns. Name every column, and put quotes around cells that hold the separator."
            )
        every += cells + [""] * (width - len(cells))
        lines.append(line)
    columns = [every[at::width] for at in range(width)]
    columns = [unescape(column) for column in columns if any(column)]
    names = [column.pop(0) for column in columns]
    return names, columns, pd.Index(np.array(lines, int), name="line")


def _is_matrix(names: list[str], columns: list[list[str]]) -> bool:
    is_square = len(names) > 2 and len(columns[0]) == len(names) - 1
    return is_square and sorted(map(fold, names[1:])) == sorted(map(fold, columns[0]))


def _renamed(
    path: Path, names: list[str], wanted: list[str], aliases: Mapping[str, str]
) -> list[str]:
    """Give the wanted columns our names. One that had such a name already steps aside."""
    ours: dict[int, str] = {}
    for name in dict.fromkeys([*aliases, *wanted]):
        theirs = aliases.get(name, name)
        found = [position for position, other in enumerate(names) if fold(other) == fold(theirs)]
        found = [position for position in found if names[position] == theirs] or found
        if len(found) > 1:
            raise InputError(f"{path}: several columns are named {theirs!r}. Rename all but one.")
        if found:
            ours.setdefault(found[0], name)
    return [
        ours.get(position, f"{name}_in_file" if name in ours.values() else name)
        for position, name in enumerate(names)
    ]
