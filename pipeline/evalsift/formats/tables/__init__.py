"""Read tables as people save them: CSV, TSV, JSON Lines, Parquet or a workbook, from any spreadsheet or script."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from evalsift.errors import UnreadableError
from evalsift.formats.documents import record_blocks
from evalsift.formats.files import GIT_LFS_REASON, GIT_LFS_START, open_binary, sniff
from evalsift.formats.tables.delimited import read_delimited
from evalsift.formats.tables.records import flat_columns
from evalsift.formats.tables.sheet import Sheet, column_name

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Sheet", "column_name", "holds_json", "read_sheet", "read_table"]

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb"""(?:\s*(?:```|#|//)[^\r\n]*+)*\s*(?:\{\s*["'}]|\[\s*[{\]])""")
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
    return sheet.to_frame(as_text=sheet.columns)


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
        from evalsift.formats.tables.binary import read_parquet

        read_parquet(sheet)
    elif magic.startswith(_WORKBOOK_STARTS):
        from evalsift.formats.tables.binary import read_workbook

        read_workbook(sheet, {column_name(name) for name in expected})
    elif holds_json(path):
        sheet.fill((block, flat_columns([*block.values()])) for block in record_blocks(path, sheet.complain))
    else:
        read_delimited(sheet, {column_name(name) for name in expected})
    return sheet


def holds_json(path: str) -> bool:
    return _JSON_START.match(sniff(path)) is not None
