"""Tables as CSV files that lie inside the page."""

import csv
import re
from base64 import b64encode
from io import BytesIO, StringIO
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from clusterrsa.cells import escape
from clusterrsa.report.rows import Table, headings
from clusterrsa.wording import MISSING

_MOST_UNZIPPED, _MOST_ZIPPED = 200_000, 1_500_000  # Bytes.
_INTERVAL = re.compile(r"\[(\S+), (\S+)\]")


class Download(NamedTuple):
    """A file's name, and its content as an address."""

    name: str
    address: str


def table_download(table: Table, stem: str) -> Download | None:
    """The whole table, zipped if it is large. There is none if it would swell the page."""
    # With the mark of byte order, Excel reads UTF-8.
    content = as_csv(table).encode("utf-8-sig")
    if len(content) <= _MOST_UNZIPPED:
        return Download(f"{stem}.csv", data_address("text/csv", content))
    archive = BytesIO()
    with ZipFile(archive, "w") as zipped:
        zipped.writestr(ZipInfo(f"{stem}.csv"), content, ZIP_DEFLATED)
    if archive.tell() > _MOST_ZIPPED:
        return None
    return Download(f"{stem}.zip", data_address("application/zip", archive.getvalue()))


def data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def as_csv(table: Table) -> str:
    """Numbers are written as programs read them, and an interval becomes two columns."""
    columns: dict[str, list] = {}
    for heading, is_numeric in headings(table).items():
        cells = [row.get(heading, "") for row in table.rows]
        intervals = [_INTERVAL.fullmatch(cell) for cell in cells]
        if not is_numeric:
            columns[heading] = list(map(escape, cells))
        elif any(intervals):
            for end, name in enumerate(("lower", "upper"), 1):
                columns[f"{heading}, {name}"] = [_plain(i[end]) if i else "" for i in intervals]
        else:
            columns[heading] = list(map(_plain, cells))
    text = StringIO()
    csv.writer(text).writerows([map(escape, columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


def _plain(number: str) -> str:
    if number == MISSING:
        return ""
    return number.replace("−", "-").replace(",", "")
