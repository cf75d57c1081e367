"""Print to a terminal, which must not obey escape codes or markup from logs.

A table that is too wide gives way in steps: its headers stack, its text wraps, and at last it is printed in panels
that repeat the leading columns. A number is never cut or wrapped. Piped output has one line per row.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile, zip_longest
from typing import TYPE_CHECKING

from rich.cells import cell_len, chop_cells

from evalsift.present import cells
from evalsift.wording import one_line

if TYPE_CHECKING:
    import polars as pl

_GAP = "  "
_SETTINGS = ("policy", "weight", "interval")
_NARROWEST_TEXT = 24
_WIDEST_PADDING = 100
_STYLES = {"bold": "1", "dim": "2", "warning": "33"}


@dataclass(frozen=True)
class Column:
    """A header and cells that are safe to print. `width` is the room they get."""

    header: str
    texts: Sequence[str]
    is_numeric: bool
    width: int

    @classmethod
    def of(cls, header: str, texts: Sequence[str], is_numeric: bool = False) -> Column:
        header, texts = one_line(header), texts if is_numeric else [one_line(text) for text in texts]
        return cls(header, texts, is_numeric, max(map(cell_len, [header, *texts])))


def print_table(frame: pl.DataFrame) -> None:
    """Print a whole frame to standard output."""
    for line in table_lines(frame, terminal_width()):
        print(line)


def terminal_width() -> int | None:
    """None when the output is piped, unless COLUMNS gives a width."""
    return (
        shutil.get_terminal_size().columns if sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdigit() else None
    )


def table_lines(frame: pl.DataFrame, width: int | None) -> list[str]:
    """A frame as lines of at most `width` cells."""
    if not frame.width:
        return []
    if frame.is_empty():
        return wrap(f"No rows. Columns: {one_line(', '.join(frame.columns))}", width)
    is_numeric = [dtype.is_numeric() for dtype in frame.dtypes]
    columns = list(map(Column.of, frame.columns, cells.shown_columns(frame), is_numeric))
    constant = [column for column in columns if len(set(column.texts)) == 1]
    captioned = [column for column in constant if column.header in _SETTINGS and not column.is_numeric]
    is_tight = width is not None and _total([column for column in columns if column not in captioned]) > width
    if is_tight and frame.height > 1:
        captioned = [column for column in constant if not column.is_numeric or column.texts[0] == cells.UNKNOWN]
    if len(captioned) == len(columns):
        captioned = []
    columns = [column for column in columns if column not in captioned]
    caption = "; ".join(f"{column.header}: {column.texts[0]}" for column in captioned)
    lines = _record(columns, width) if is_tight and frame.height == 1 else layout(columns, width)
    return [*lines, *(styled(line, "dim") for line in wrap(caption, width) if line)]


def layout(columns: Sequence[Column], width: int | None, headings: Sequence[str] = ()) -> list[str]:
    """Columns side by side, or in several panels if they cannot be made to fit. `headings` has one for each row."""
    if width is None:
        padded = [replace(column, width=min(column.width, _WIDEST_PADDING)) for column in columns]
        return _panel(padded, headings, wraps=False)
    if _total(columns) > width:
        columns = [_stacked(column) for column in columns]
    if _total(narrowed := _narrowed(columns, width)) <= width:
        return _panel(narrowed, headings)
    keys = _narrowed(_keys(columns), width // 2)
    if _total(keys) > width * 2 // 3:
        keys, rest = [Column.of("row", [str(n + 1) for n in range(len(columns[0].texts))], True)], columns
    else:
        rest = columns[len(keys) :]
    room = width - _total(keys) - len(_GAP)
    panels: list[list[Column]] = [[]]
    for column in rest:
        if panels[-1] and _total(_narrowed([*panels[-1], column], room, 2 * _NARROWEST_TEXT)) > room:
            panels.append([])
        panels[-1].append(column)
    return [line for panel in panels for line in ("", *_panel([*keys, *_narrowed(panel, room, 1)], headings))][1:]


def wrap(text: str, width: int | None) -> list[str]:
    """Lines that break at spaces, or inside a word that is longer than a line."""
    if width is None or cell_len(text) <= width:
        return [text]
    lines = [""]
    for word in text.split(" "):
        pieces = [word] if cell_len(word) <= width else re.findall(r"[^/_-]+[/_-]*|[/_-]+", word)
        for index, piece in enumerate(part for whole in pieces for part in chop_cells(whole, max(width, 2))):
            joined = f"{lines[-1]} {piece}" if lines[-1] and not index else lines[-1] + piece
            lines[-1:] = [joined] if cell_len(joined) <= width else [lines[-1], piece]
    return lines


def styled(text: str, style: str) -> str:
    is_plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM", "dumb") == "dumb"
    return text if is_plain else f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def _total(columns: Sequence[Column]) -> int:
    return sum(column.width for column in columns) + len(_GAP) * (len(columns) - 1)


def _keys(columns: Sequence[Column]) -> list[Column]:
    """The fewest leading columns that tell the rows apart, up to the first figure."""
    leading = list(takewhile(lambda column: not column.is_numeric or column.header in ("rank", "k"), columns[:-1]))
    for n in range(1, len(leading) + 1):
        rows = list(zip(*(column.texts for column in leading[:n]), strict=True))
        if not leading[n - 1].is_numeric and len(set(rows)) == len(rows):
            return leading[:n]
    return leading or [columns[0]]


def _stacked(column: Column) -> Column:
    """As narrow as its cells allow, with the header on up to three lines."""
    narrowest = max(map(cell_len, [*column.texts, *re.findall(r"[^_ -]+[_-]?|[_-]", column.header)]))
    fitting = (width for width in range(max(narrowest, 1), column.width) if len(wrap(column.header, width)) <= 3)
    return replace(column, width=next(fitting, column.width))


def _narrowed(columns: Sequence[Column], width: int, narrowest: int = _NARROWEST_TEXT) -> list[Column]:
    """Take room from the widest text columns until all fit, or none may be narrower."""
    for limit in range(max(width, narrowest), narrowest - 1, -1):
        fitted = [
            column if column.is_numeric else replace(column, width=min(column.width, limit)) for column in columns
        ]
        if _total(fitted) <= width:
            break
    return fitted


def _panel(columns: Sequence[Column], headings: Sequence[str], wraps: bool = True) -> list[str]:
    def line(texts: Sequence[str]) -> str:
        pads = (" " * (column.width - cell_len(text)) for column, text in zip(columns, texts, strict=True))
        parts = zip(columns, texts, pads, strict=True)
        return _GAP.join(pad + text if column.is_numeric else text + pad for column, text, pad in parts).rstrip()

    headers = [wrap(column.header, column.width if wraps else None)[::-1] for column in columns]
    lines = [styled(line(texts), "bold") for texts in zip_longest(*headers, fillvalue="")][::-1]
    lines.append(styled(line(["-" * column.width for column in columns]), "dim"))
    for index, row in enumerate(zip(*(column.texts for column in columns), strict=True)):
        if headings and (not index or headings[index] != headings[index - 1]):
            lines += [styled(text, "bold") for text in wrap(headings[index], _total(columns) if wraps else None)]
        wrapped = [wrap(text, column.width if wraps else None) for column, text in zip(columns, row, strict=True)]
        lines += map(line, zip_longest(*wrapped, fillvalue=""))
    return lines


def _record(columns: Sequence[Column], width: int | None) -> list[str]:
    """A single row, down the page."""
    indent = max(cell_len(column.header) for column in columns) + len(_GAP)
    room = width and max(width - indent, _NARROWEST_TEXT)
    return [
        (styled(column.header.ljust(indent), "bold") if not index else " " * indent) + text
        for column in columns
        for index, text in enumerate(wrap(column.texts[0], room))
    ]
