"""A table as LaTeX floats that fit the page. They need only the booktabs package."""

import re
import textwrap
from collections.abc import Sequence

from evalsift.present.latex import escape

_PAGE_PT = 6.75 * 72
_PAGE_LINES = 54
_CHAR_PT = 4.5  # a little over the mean width of a character at `footnotesize`
_PADDING_PT = 4
_NARROWEST_CHARS = 16
_CELL_CHARS = 600


def fitted_table(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    is_numeric: Sequence[bool],
    caption: str,
    label: str,
    width: float,
) -> str:
    """Floats with a caption, in which text wraps to fit `width` points. A table too wide for that spans the page."""
    lengths = [max((len(row[index]) for row in rows), default=0) for index in range(len(header))]
    chars, width = _fitted(header, lengths, is_numeric, width)

    def cell(text: str, index: int) -> str:
        if lengths[index] <= chars[index]:
            return escape(text)
        breakable = r"\allowbreak{}".join(
            map(escape, re.findall(f"[^ /_.-]{{1,{chars[index]}}}[ /_.-]*|[ /_.-]+", text[:_CELL_CHARS]))
        )
        return rf"\parbox[t]{{{chars[index] * _CHAR_PT / width:.3f}\linewidth}}{{\raggedright\strut {breakable}\strut}}"

    def heading(name: str, index: int) -> str:
        lines = r" \\ ".join(map(escape, textwrap.wrap(name, chars[index])))
        return (
            rf"\shortstack[{'r' if is_numeric[index] else 'l'}]{{{lines}\strut}}" if len(name) > chars[index] else lines
        )

    pages: list[list[str]] = [[]]
    used = 0
    for row in rows:
        height = max(-(-len(text) // room) for text, room in zip(row, chars, strict=True))
        if used + height > _PAGE_LINES and pages[-1]:
            pages.append([])
            used = 0
        used += height
        pages[-1].append(" & ".join(cell(text, index) for index, text in enumerate(row)) + r" \\")
    environment = "table*" if width >= _PAGE_PT else "table"
    floats = [
        [
            rf"\begin{{{environment}}}[{'p' if pages[1:] else 'tp'}]",
            rf"\caption{{{escape(caption)}}}\label{{{label}}}"
            if not number
            else rf"\centerline{{Table~\ref{{{label}}}, continued.}}",
            rf"\smallskip\centering\footnotesize\setlength{{\tabcolsep}}{{{_PADDING_PT}pt}}",
            rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in is_numeric)}}}",
            r"\toprule",
            " & ".join(heading(name, index) for index, name in enumerate(header)) + r" \\",
            r"\midrule",
            *page,
            r"\bottomrule",
            r"\end{tabular}",
            rf"\end{{{environment}}}",
            *[r"\clearpage"] * (number % 10 == 9),  # LaTeX can hold back only so many floats
        ]
        for number, page in enumerate(pages)
    ]
    return "".join(f"{line}\n" for lines in floats for line in lines)


def _fitted(
    header: Sequence[str], lengths: list[int], is_numeric: Sequence[bool], width: float
) -> tuple[list[int], float]:
    """The characters that each column may take, and the width that the table then needs."""
    least = [
        max(length if numeric else min(length, _NARROWEST_CHARS), *map(len, re.split("(?<=-)| ", name)))
        for length, numeric, name in zip(lengths, is_numeric, header, strict=True)
    ]
    padding = 2 * _PADDING_PT * len(header)
    if sum(least) * _CHAR_PT + padding > width:
        width = _PAGE_PT
    chars = list(map(max, lengths, least))
    while sum(chars) * _CHAR_PT + padding > width and chars != least:
        chars[max(range(len(chars)), key=lambda index: (chars[index] > least[index], chars[index]))] -= 1

    return chars, width
