"""Read tables as people save them: CSV, TSV, JSON Lines, Parquet or a workbook, from any spreadsheet or script."""

import os
from collections.abc import Callable, Collection

import polars as pl

from evalsift.errors import UnreadableError
from evalsift.formats.files import GIT_LFS_REASON, GIT_LFS_START, open_binary, sniff
from evalsift.formats.tables.delimited import read_delimited
from evalsift.formats.tables.records import read_json, read_parquet
from evalsift.formats.tables.sheet import Sheet, column_name
from evalsift.formats.tables.workbook import read_workbook

__all__ = ["Sheet", "column_name", "holds_json", "read_sheet", "read_table"]

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TABLES = {
    b"\x1f\x8b": "compressed with gzip: unpack it first",
    GIT_LFS_START.encode(): GIT_LFS_REASON,
}


def read_table(path: str | os.PathLike[str], expected: Collection[str] = ()) -> pl.DataFrame:
    """The table at `path`, with lower snake_case names and every cell as trimmed text, or null if it is empty.

    `expected` holds column names that help to find the header; none of them need be there. Raises
    `UnreadableError`, naming the line, rather than guess or drop a row.
    """
    sheet = read_sheet(path, expected)
    return pl.DataFrame([sheet.text(name) for name in sheet.columns])


def read_sheet(
    path: str | os.PathLike[str],
    expected: Collection[str] = (),
    on_problem: Callable[[UnreadableError], None] | None = None,
) -> Sheet:
    """The table at `path`, whatever its extension. With `on_problem`, a bad row or cell loses nothing else."""
    path = os.fspath(path)
    with open_binary(path) as file:
        magic = file.read(32)
    for start, what in _NOT_TABLES.items():
        if magic.startswith(start):
            raise UnreadableError(path, what)
    sheet = Sheet(path, on_problem)
    if magic.startswith(b"PAR1") and not magic[4:5].isalnum():
        read_parquet(sheet)
    elif magic.startswith(_WORKBOOK_STARTS):
        read_workbook(sheet, {column_name(name) for name in expected})
    elif holds_json(path):
        read_json(sheet)
    else:
        read_delimited(sheet, {column_name(name) for name in expected})
    return sheet


def holds_json(path: str) -> bool:
    lines = (line for line in sniff(path).splitlines() if not line.lstrip().startswith((b"```", b"#", b"//")))
    return b"".join(b"".join(lines).split()).startswith((b'{"', b"{}", b"{'", b"[{", b"[]"))
