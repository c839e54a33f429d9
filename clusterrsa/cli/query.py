"""`clusterrsa query`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING
from unicodedata import east_asian_width

if TYPE_CHECKING:
    import pandas as pd

_MOST_SHOWN = 10_000


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="the run's folder")
    parser.add_argument(
        "analysis",
        nargs="?",
        metavar="ANALYSIS",
        help="an analysis, responses, quality, models/NAME, trials or trials/SUBJECT "
        "(default: list them)",
    )
    parser.add_argument(
        "variable",
        nargs="?",
        metavar="VARIABLE",
        help="a variable, or a table such as interval, cluster or word (default: list them)",
    )
    parser.add_argument(
        "--sel",
        type=_selection,
        action="append",
        default=[],
        metavar="DIM=VALUE",
        help="keep a label, the nearest time, or a range such as time=0.3:0.5; repeat for more",
    )
    parser.add_argument(
        "--mean", action="append", default=[], metavar="DIM", help="average over a dimension"
    )
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="NAME",
        help="with trials, add this model's vector to each row; models of one value come unasked",
    )
    parser.add_argument("--csv", action="store_true", help="print CSV, with full precision")
    parser.add_argument(
        "--output", type=_table_file, metavar="FILE", help="write a .csv, .tsv or .parquet file"
    )


def execute(given: Namespace) -> None:
    from clusterrsa.api.queries import query
    from clusterrsa.tables import write_table

    sel: dict[str, list[str]] = {}
    for key, value in given.sel:
        sel.setdefault(key.lower(), []).append(value)
    table = query(
        given.out, given.analysis, given.variable, sel=sel, mean=given.mean, models=given.model
    )
    if given.output:
        _save(table, given.output)
        print(f"{given.output} has {len(table):,} rows.")
    elif given.csv:
        write_table(table, sys.stdout)
    else:
        print(_aligned(table.head(_MOST_SHOWN)))
        if len(table) > _MOST_SHOWN:
            print(f"... and {len(table) - _MOST_SHOWN:,} more rows. --csv prints them all.")


def _save(table: pd.DataFrame, file: Path) -> None:
    from clusterrsa.tables import write_table

    if file.suffix.lower() == ".parquet":
        # A column may hold numbers for one subject and text for another.
        mixed = [name for name, dtype in table.dtypes.items() if dtype == "object"]
        table.astype(dict.fromkeys(mixed, "string")).to_parquet(file, index=False)
    else:
        write_table(table, file)


def _table_file(text: str) -> Path:
    file = Path(text)
    if file.suffix.lower() not in (".csv", ".tsv", ".parquet"):
        raise ArgumentTypeError(f"end the name in .csv, .tsv or .parquet, not {text!r}")
    if not file.parent.is_dir():
        raise ArgumentTypeError(f"there is no folder {file.parent}")
    return file


def _selection(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"write DIM=VALUE, such as model=glove, not {text!r}")
    return key.strip(), value


def _aligned(table: pd.DataFrame) -> str:
    """Text to the left and numbers to the right, which pandas cannot mix."""
    columns = []
    for name, column in table.items():
        cells = [str(name), *map(_cell, column)]
        widest = max(map(_width, cells))
        pad = str.rjust if column.dtype.kind in "iuf" else str.ljust
        columns.append([pad(cell, widest - _width(cell) + len(cell)) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _width(text: str) -> int:
    """Chinese and Japanese characters take two places in a terminal."""
    return len(text) + sum(east_asian_width(letter) in "WF" for letter in text)


def _cell(value: object) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)
