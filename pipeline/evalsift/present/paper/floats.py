"""A table as LaTeX floats, which need only the booktabs package.

LaTeX measures the figures, and wraps long text in the room that they leave. Counts of characters decide only which
names go above their rows, which spare columns go, and where a long table goes on to another page.
"""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalsift.present.cells import Column
from evalsift.present.latex import escape, prose
from evalsift.present.tables import Table

Row = tuple[str, ...]
_WIDEST_COLUMN_PT = 4 * 72
_CHAR_PT, _GAP_CHARS = 4.3, 1.4
_ROOMY_CHARS, _CELL_CHARS = 19, 600
_PAGE_LINES = 54
_MEASURING = r"""\def\fit#1{}\sbox0{\begin{tabular}{%s}\rows\end{tabular}}\dimen0=\dimexpr(\linewidth-\wd0-1pt)/%d\relax
\ifdim\dimen0<5em \dimen0=5em \fi\edef\room{\the\dimen0}
\def\fit#1{\parbox[t]{\room}{\raggedright\hangindent=0.7em\strut#1\strut}}"""
r"""Sets `\rows` once without its long texts, so that each `\fit{text}` can then wrap in its share of what is left."""


def environment(name: str, width: float) -> str:
    """The float that spans both columns of a page, if `width` is too much for one."""
    return f"{name}*" if width > _WIDEST_COLUMN_PT else name


def fitted_table(table: Table, width: float) -> str:
    """Floats with a caption, for a place `width` points wide."""
    n_chars = width / _CHAR_PT
    above, columns = _arranged(table, n_chars)
    unbroken = sum(max(_least(each), len(each.header)) for each in columns)
    is_tight = unbroken + 2 * _GAP_CHARS * len(columns) > n_chars
    wrapped = [each for each in columns if _width(columns) > n_chars and _is_long(each)]
    room = max((n_chars - _width([each for each in columns if each not in wrapped])) / (len(wrapped) or 1), 8)
    rows = list(zip(*(each.texts for each in (*above, *columns)), strict=True))

    styles = [r"\itshape" if it.name == "benchmark" else r"\bfseries" * (it is not above[-1]) for it in above]

    def lines_of(page: list[Row]) -> Iterator[tuple[str, int]]:
        """Each row, with its height. A name that repeats the one above it is left out."""
        for before, row in zip([(), *page], page, strict=False):
            names = [_spanning(row[n], styles[n]) for n in range(len(above)) if row[: n + 1] != before[: n + 1]]
            texts = list(row[len(above) :])
            if not columns[0].is_numeric and row[: len(above) + 1] == before[: len(above) + 1]:
                texts[0] = ""
            pairs = list(zip(texts, (each in wrapped for each in columns), strict=True))
            cells = (rf"\fit{{{_breakable(text, room)}}}" if wraps else escape(text) for text, wraps in pairs)
            n_lines = max(math.ceil(1.2 * len(text[:_CELL_CHARS]) / room) if wraps else 1 for text, wraps in pairs)
            yield "".join(names) + " & ".join(cells) + r" \\", len(names) + n_lines

    name, label = environment("table", width), f"tab:{table.name}"
    pages = _pages(rows, [height for _, height in lines_of(rows)])
    sides = "@{}" + "".join("r" if each.is_numeric else "l" for each in columns) + "@{}"
    header = " & ".join(rf"\fit{{{escape(it.header)}}}" if it in wrapped else _header(it, is_tight) for it in columns)
    # A name above its row may be as wide as the column, and then so must the table be.
    spread = rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{sides[3:]}}}\rows\end{{tabular*}}"
    gap, lines = 2 if above and not wrapped else 3 if is_tight else 6, []
    for number, page in enumerate(pages):
        caption = rf"\caption{{{prose(table.caption)}}}\label{{{label}}}"
        lines += [
            rf"\begin{{{name}}}[{'p' if pages[1:] else 'tp'}]",
            rf"\centerline{{Table~\ref{{{label}}}, continued.}}" if number else caption,
            rf"\smallskip\centering\footnotesize\setlength{{\tabcolsep}}{{{gap}pt}}",
            rf"\def\rows{{\toprule {header} \\ \midrule",
            *(line for line, _ in lines_of(page)),
            r"\bottomrule}",
            *([_MEASURING % (sides, len(wrapped))] if wrapped else []),
            spread if above else rf"\begin{{tabular}}{{{sides}}}\rows\end{{tabular}}",
            rf"\end{{{name}}}" + r"\clearpage" * (number % 10 == 9),  # LaTeX can hold back only so many floats
        ]
    return "\n".join(lines) + "\n"


def _arranged(table: Table, n_chars: float) -> tuple[list[Column], list[Column]]:
    """The columns whose texts get a line above their rows, and the others that there is room for."""
    above, columns = [], list(table.columns)
    while columns[1:] and (columns[0].name == "benchmark" or (_is_long(columns[0]) and _width(columns) > n_chars)):
        above.append(columns.pop(0))
    for spare in ("", *table.spare):
        if _width(columns, _ROOMY_CHARS) > n_chars:
            columns = [_with_dashes(each) for each in columns if each.name not in spare.split()]
    if _width(columns, _ROOMY_CHARS) > n_chars and not columns[0].is_numeric:
        above.append(columns.pop(0))
    return above, columns


def _width(columns: Sequence[Column], most_each: int = _CELL_CHARS) -> float:
    return sum(min(_least(each), most_each) + _GAP_CHARS for each in columns)


def _is_long(column: Column) -> bool:
    """Whether it holds long text. A time is not that: above its row, it would have no header."""
    return not column.is_numeric and not column.name.endswith("_at") and _least(column) > _ROOMY_CHARS


def _least(column: Column) -> int:
    """The width of a column whose header breaks between words."""
    return max(map(len, [*column.texts, *re.findall("[^ -]+-?", column.header)]))


def _with_dashes(column: Column) -> Column:
    if column.name != "ci" or any("−" in text for text in column.texts):
        return column
    return replace(column, texts=[text.replace(" to ", "–") for text in column.texts])


def _spanning(text: str, style: str) -> str:
    box = rf"\parbox[t]{{\linewidth}}{{\raggedright{style}\strut {_breakable(text, _ROOMY_CHARS * 2)}\strut}}"
    return rf"\addlinespace[2pt]\multicolumn{{1}}{{@{{}}l}}{{\makebox[0pt][l]{{{box}}}}} \\" + "\n"


def _pages(rows: list[Row], heights: list[int]) -> list[list[Row]]:
    """As few pages as hold the rows, about equally full."""
    used, total = 0, sum(heights) + 1
    pages: list[list[Row]] = [[] for _ in range(math.ceil(total / _PAGE_LINES))]
    for row, height in zip(rows, heights, strict=True):
        pages[used * len(pages) // total].append(row)
        used += height
    return [page for page in pages if page]


def _header(column: Column, is_tight: bool) -> str:
    lines = textwrap.wrap(column.header, _least(column), break_long_words=False) if is_tight else [column.header]
    stacked, side = r" \\ ".join(map(escape, lines)), "r" if column.is_numeric else "l"
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}" if lines[1:] else stacked


def _breakable(text: str, room: float) -> str:
    """Long text may break after a separator, and inside a word that is too long. A mark stays with its name."""
    name, mark = re.findall(r"(?s)^(.*?)(?: ([†*§¶]))?$", text[:_CELL_CHARS])[0]
    words = re.findall(r"[^ /_-]+[ /_-]*|[ /_-]+", name)
    pieces = [
        escape(word) if word.isascii() and len(word) < room * 0.75 else r"\penalty500{}".join(map(escape, word))
        for word in words
    ]
    return r"\allowbreak{}".join(pieces) + (mark and f"~{escape(mark)}")
