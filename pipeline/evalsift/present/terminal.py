"""Print to a terminal, which must not obey escape codes or markup from logs.

A table that is too wide gives way in steps: its headers stack, its text wraps, and at last it is printed in panels
that repeat the leading columns. A number is never cut or wrapped. Piped output has one line per row.
"""

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile, zip_longest

import polars as pl
from rich.cells import cell_len, chop_cells
from rich.style import Style

from evalsift.present import cells
from evalsift.present.cells import Column
from evalsift.wording import one_line

_GAP = 2
_SETTINGS = ("policy", "weight", "interval")
_NARROWEST_TEXT = 24
_WIDEST_PADDING = 100


def terminal_width() -> int | None:
    """None when the output is piped, unless COLUMNS gives a width."""
    has_width = sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdigit()
    return shutil.get_terminal_size().columns if has_width else None


def table_lines(frame: pl.DataFrame, width: int | None, names: Sequence[str] = ()) -> list[str]:
    """All the columns, or those in `names`, in lines of at most `width`. Constant ones may become a caption."""
    if frame.is_empty():
        return wrap(f"No rows. Columns: {one_line(', '.join(frame.columns))}", width) if frame.width else []
    columns = _inert(cells.columns(frame, names))
    constant = [column for column in columns if len(set(column.texts)) == 1]
    captioned = [column for column in constant if column.header in _SETTINGS and not column.is_numeric]
    is_tight = width is not None and _total([column for column in columns if column not in captioned]) > width
    if is_tight and frame.height > 1:
        captioned = [column for column in constant if not column.is_numeric or column.texts[0] == cells.UNKNOWN]
    if len(captioned) == len(columns):
        captioned = []
    columns = [column for column in columns if column not in captioned]
    caption = "; ".join(f"{column.header}: {column.texts[0]}" for column in captioned)
    lines = _records(columns, width) if width and is_tight and frame.height == 1 else _fitted(columns, width)
    return [*lines, *(styled(line, "dim") for line in wrap(caption, width) if line)]


def layout(columns: Sequence[Column], width: int | None, headings: Sequence[str] = ()) -> list[str]:
    """Columns side by side, or in several panels if they cannot be made to fit. `headings` has one for each row."""
    return _fitted(_inert(columns), width, headings)


def _fitted(columns: Sequence[Column], width: int | None, headings: Sequence[str] = ()) -> list[str]:
    """`layout` for columns that are inert already."""
    if width is not None and _total(columns) > width:
        columns = [_stacked(column) for column in columns]
    if width is None or _total(columns, _NARROWEST_TEXT) <= width:
        return list(_panel(columns, width, headings))
    keys = _keys(columns)
    panels = [keys]
    for column in columns[len(keys) :]:
        if _total([*keys, column], _NARROWEST_TEXT) > width:
            return _records([*_inert([Column("", headings)]), *columns] if headings else columns, width)
        if panels[-1] != keys and _total([*panels[-1], column], max(width // 3, _NARROWEST_TEXT)) > width:
            panels.append(keys)
        panels[-1] = [*panels[-1], column]
    return [line for panel in panels for line in ("", *_panel(panel, width, headings))][1:]


def wrap(text: str, width: int | None) -> list[str]:
    """Lines that break at spaces. A name that is longer than a line breaks between its parts, if it has any."""
    if width is None or cell_len(text) <= width:
        return [text]
    width = max(width, 2)  # some characters take two cells
    lines = textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False)
    pieces = re.findall(rf"(?m).{{1,{width}}}(?:$|(?<=[_/-]))|.{{{width}}}", "\n".join(lines))
    return [line for piece in pieces for line in chop_cells(piece, width)] or [""]


def hanging(lead: str, text: str, width: int | None, style: str = "") -> list[str]:
    """`text` after `lead`, with its further lines indented as far."""
    lines = wrap(one_line(text), width and max(width - cell_len(lead), 20))
    return [(" " * cell_len(lead) if index else styled(lead, style)) + line for index, line in enumerate(lines)]


def styled(text: str, style: str) -> str:
    """`text` in one of Rich's styles, if it is going to a terminal that has them."""
    has_styles = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM", "dumb") != "dumb"
    return Style.parse(style).render(text) if has_styles else text


def _inert(columns: Sequence[Column]) -> list[Column]:
    return [replace(each, header=one_line(each.header), texts=list(map(one_line, each.texts))) for each in columns]


def _size(column: Column, widest_text: int = sys.maxsize) -> int:
    """The width of a column, with its text wrapped at `widest_text`."""
    return column.width if column.is_numeric else min(column.width, widest_text)


def _total(columns: Sequence[Column], widest_text: int = sys.maxsize) -> int:
    return sum(_GAP + _size(column, widest_text) for column in columns) - _GAP


def _keys(columns: Sequence[Column]) -> list[Column]:
    """The fewest leading columns that tell the rows apart, up to the first figure."""
    leading = list(takewhile(lambda column: not column.is_numeric or column.header in ("rank", "k"), columns[:-1]))
    for n in range(1, len(leading) + 1):
        rows = cells.rows(leading[:n])
        if not leading[n - 1].is_numeric and len(set(rows)) == len(rows):
            return leading[:n]
    return leading or [columns[0]]


def _stacked(column: Column) -> Column:
    """As narrow as its cells allow, with a line for each word of a header that is wider than they are."""
    stacked = replace(column, header="\n".join(re.findall(r"[^_ -]+[_-]?|[_-]", column.header)))
    return min(column, stacked, key=_size)


def _panel(columns: Sequence[Column], width: int | None, headings: Sequence[str]) -> Iterator[str]:
    """The widest columns of text give way alike. Without a `width`, a long text pushes the rest of its line aside."""
    sizes = [_size(column, width or _WIDEST_PADDING) for column in columns]
    of_text = [index for index, column in enumerate(columns) if not column.is_numeric]
    while width and sum(sizes) + _GAP * (len(sizes) - 1) > width:
        sizes[max(of_text, key=sizes.__getitem__)] -= 1
    pads = [str.rjust if column.is_numeric else str.ljust for column in columns]

    def lines(row: Sequence[str]) -> Iterator[str]:
        for texts in zip_longest(*map(wrap, row, sizes), fillvalue="") if width else [row]:
            padded = (
                pad(text, n + len(text) - cell_len(text)) for pad, text, n in zip(pads, texts, sizes, strict=True)
            )
            yield (" " * _GAP).join(padded).rstrip()

    upwards = zip_longest(*(column.header.split("\n")[::-1] for column in columns), fillvalue="")
    yield from (styled(line, "bold") for row in reversed([*upwards]) for line in lines(row))
    yield from (styled(line, "dim") for line in lines(["-" * size for size in sizes]))
    for index, row in enumerate(cells.rows(columns)):
        if headings and (index == 0 or headings[index] != headings[index - 1]):
            yield from (styled(line, "bold") for line in wrap(one_line(headings[index]), width))
        yield from lines(row)


def _records(columns: Sequence[Column], width: int) -> list[str]:
    """Each row down the page, with a line for each column."""
    headers = [column.header.replace("\n", "") for column in columns]
    indent, lines = min(max(map(cell_len, headers)), width // 2), []
    for row in cells.rows(columns):
        for header, text in zip(headers, row, strict=True):
            *above, beside = wrap(header, indent)
            lead = beside + " " * (indent + _GAP - cell_len(beside))
            lines += [*(styled(line, "bold") for line in above), *hanging(lead, text, width, "bold")]
        lines.append("")
    return lines[:-1]
