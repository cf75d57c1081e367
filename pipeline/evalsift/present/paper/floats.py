"""A table as LaTeX floats that fit the width asked for. They need only the booktabs package."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from evalsift.present.latex import escape, prose
from evalsift.present.tables import Column, Table

Row = tuple[str, ...]
_WIDEST_COLUMN_PT = 4 * 72
_PAGE_LINES = 56
_PADDING_PT = 3
_ROOMY_TEXT_PT, _NARROWEST_TEXT_PT = 85, 24
_CELL_CHARS = 600
# Of Computer Modern at `footnotesize`, in points. Times and most other fonts are narrower.
_CHAR_PT = {
    **dict.fromkeys("ijl.,:;'!|[]", 2.4),
    **dict.fromkeys("frstI-()_ ", 3.3),
    **dict.fromkeys("0123456789/$–*†§aceogz", 4.25),
    **dict.fromkeys("mwMW%@+−<>≥&#", 7.2),
}


def environment(name: str, width: float) -> str:
    """The float that spans both columns of a page, if `width` is too much for one."""
    return f"{name}*" if width > _WIDEST_COLUMN_PT else name


def fitted_table(table: Table, width: float) -> str:
    """Floats with a caption, `width` points wide at most. Spare columns go and text wraps, as far as need be."""
    columns = _fitting(table, width)
    rooms = _rooms(columns, width)
    is_wrapped = [room < _widest(column.texts) for column, room in zip(columns, rooms, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = [
            _box(text, room, width) if wraps else escape(text)
            for text, room, wraps in zip(row, rooms, is_wrapped, strict=True)
        ]
        return " & ".join(cells) + r" \\"

    rows = list(zip(*(column.texts for column in columns), strict=True))
    heights = [
        max(len(_wrapped(text[:_CELL_CHARS], room)) for text, room in zip(row, rooms, strict=True))
        for row in _without_repeats(rows, columns)
    ]
    header = " & ".join(map(_heading, columns, rooms)) + r" \\"
    sides = "".join("r" if column.is_numeric else "l" for column in columns)
    gaps = len(columns) - 1 or 1
    padding = max(min((width - sum(rooms)) / gaps / 2, 2 * _PADDING_PT), 1)
    name, label, pages = environment("table", width), f"tab:{table.name}", _pages(rows, heights)
    floats = [
        [
            rf"\begin{{{name}}}[{'p' if pages[1:] else 'tp'}]",
            rf"\caption{{{prose(table.caption)}}}\label{{{label}}}"
            if not number
            else rf"\centerline{{Table~\ref{{{label}}}, continued.}}",
            rf"\smallskip\centering\footnotesize\setlength{{\tabcolsep}}{{{padding:.1f}pt}}",
            rf"\begin{{tabular}}{{@{{}}{sides}@{{}}}}",
            r"\toprule",
            header,
            r"\midrule",
            *map(line, _without_repeats(page, columns)),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\end{{{name}}}",
            *[r"\clearpage"] * (number % 10 == 9),  # LaTeX can hold back only so many floats
        ]
        for number, page in enumerate(pages)
    ]
    return "".join(f"{line}\n" for lines in floats for line in lines)


def _fitting(table: Table, width: float) -> list[Column]:
    """The columns, less what must go so that text has room to be read."""
    columns = table.columns
    for spare in ("", *table.spare):
        if _needed(columns, _ROOMY_TEXT_PT) <= width:
            break
        columns = [_with_dashes(column) for column in columns if column.name not in spare.split()]
    return columns


def _with_dashes(column: Column) -> Column:
    if column.name != "ci" or any("−" in text for text in column.texts):
        return column
    return replace(column, texts=[text.replace(" to ", "–") for text in column.texts])


def _least(column: Column, text_room: float) -> float:
    """A number stays on one line, and a header breaks only between words."""
    cells = _widest(column.texts)
    return max(cells if column.is_numeric else min(cells, text_room), _widest(_words(column.header)))


def _needed(columns: Sequence[Column], text_room: float) -> float:
    return sum(_least(column, text_room) for column in columns) + 2 * _PADDING_PT * (len(columns) - 1)


def _rooms(columns: Sequence[Column], width: float) -> list[float]:
    """Each column's width. Headers wrap before cells do, and the longest text first."""
    whole = [_widest([column.header, *column.texts]) for column in columns]
    if sum(whole) + 2 * _PADDING_PT * (len(columns) - 1) <= width:
        return whole
    widths = [(_widest(column.texts), _least(column, 0)) for column in columns]
    free = width - 2 * _PADDING_PT * (len(columns) - 1)
    for text_room in range(int(width), _NARROWEST_TEXT_PT - 1, -1):
        if sum(rooms := [max(min(cells, text_room), least) for cells, least in widths]) <= free:
            break
    return rooms


def _without_repeats(rows: list[Row], columns: Sequence[Column]) -> list[Row]:
    """A name in the first column that repeats the one above is left blank."""
    if columns[0].is_numeric:
        return rows
    return [("", *row[1:]) if index and row[0] == rows[index - 1][0] else row for index, row in enumerate(rows)]


def _pages(rows: list[Row], heights: list[int]) -> list[list[Row]]:
    """As few pages as hold the rows, about equally full."""
    n_pages = math.ceil(sum(heights) / _PAGE_LINES) or 1
    pages: list[list[Row]] = [[] for _ in range(n_pages)]
    used, total = 0, sum(heights)
    for row, height in zip(rows, heights, strict=True):
        pages[used * n_pages // total].append(row)
        used += height
    return [page for page in pages if page]


def _box(text: str, room: float, width: float) -> str:
    pieces = _pieces(text[:_CELL_CHARS], room)
    breakable = r"\allowbreak{}".join(escape(re.sub(" (?=[†*§]$)", "\xa0", piece)) for piece in pieces)
    return rf"\parbox[t]{{{room / width:.3f}\linewidth}}{{\raggedright\hangindent=0.7em\strut {breakable}\strut}}"


def _heading(column: Column, room: float) -> str:
    lines = [escape(line) for line in _wrapped(column.header, room, _words(column.header))]
    if len(lines) == 1:
        return lines[0]
    stacked = r" \\ ".join(lines)
    return rf"\begin{{tabular}}[b]{{@{{}}{'r' if column.is_numeric else 'l'}@{{}}}}{stacked}\end{{tabular}}"


def _wrapped(text: str, room: float, pieces: Sequence[str] | None = None) -> list[str]:
    lines = [""]
    for piece in pieces or _pieces(text, room):
        if lines[-1] and _points((lines[-1] + piece).rstrip()) > room:
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]


def _pieces(text: str, room: float) -> list[str]:
    """A cell may break after a space or a separator, and inside a word that is too long. A mark stays with its name."""
    words = re.findall(r"[^ /_-]+(?: [†*§]$|[ /_-]*)|[ /_-]+", text)
    return [piece for word in words for piece in ([word] if _points(word) <= room * 0.85 else word)]


def _words(header: str) -> list[str]:
    return re.findall("[^ -]+[ -]*", header) or [header]


def _widest(texts: Sequence[str]) -> float:
    return max((_points(text.strip()[:_CELL_CHARS]) for text in set(texts)), default=0)


def _points(text: str) -> float:
    # A character that LaTeX lacks is spelt as its code point.
    return sum(_CHAR_PT.get(char) or (36 if char > "\u03ff" else 6.4 if char.isupper() else 4.7) for char in text)
