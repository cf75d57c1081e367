"""LaTeX that plain pdflatex compiles, whatever the text. Tables need only the booktabs package."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from evalsift.wording import inert

_SYMBOLS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    # After `\\`, a bracket or a star would be read as its argument.
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\`{}",
    '"': r"\texttt{\char34}",
    **{"–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "…": r"\ldots{}", "\xa0": "~"},
    **{"†": r"\dag{}", "‡": r"\ddag{}", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}"},
    **{"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ı": r"\i{}", "−": "$-$", "°": r"$^\circ$"},
    **{"×": r"$\times$", "±": r"$\pm$", "≤": r"$\leq$", "≥": r"$\geq$", "→": r"$\rightarrow$", "·": r"$\cdot$"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_GREEK = {
    char: f"$\\{unicodedata.name(char).split()[-1].lower().replace('lamda', 'lambda')}$"
    for char in "αβγδεζηθικλμνξπρστυφχψω"
}
_WRAP_CHARS = 70
_CELL_CHARS = 2_000  # TeX cannot set a cell that is much larger


def escape(text: str) -> str:
    """`text` as LaTeX. A character that the default fonts lack is spelt as its code point."""
    plain = unicodedata.normalize("NFC", re.sub(r"[ \t\n]+", " ", inert(text)))
    return "".join(map(_character, re.sub("-(?=-)", "-\0", plain)))


def tabular(header: Sequence[str], rows: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> str:
    """A booktabs `tabular` of plain text."""
    is_long = [any(len(row[index]) > _WRAP_CHARS for row in rows) for index in range(len(header))]
    columns = "".join(
        "r" if numeric else r"p{0.4\linewidth}" if long else "l"
        for numeric, long in zip(is_numeric, is_long, strict=True)
    )
    lines = [rf"\begin{{tabular}}{{{columns or 'l'}}}", r"\toprule", _row(header), r"\midrule"]
    return "\n".join([*lines, *map(_row, rows), r"\bottomrule", r"\end{tabular}", ""])


def _row(cells: Sequence[str]) -> str:
    return " & ".join(escape(cell if len(cell) <= _CELL_CHARS else cell[:_CELL_CHARS] + "…") for cell in cells) + r" \\"


def _character(char: str) -> str:
    if char == "\0":
        return "{}"  # parts two hyphens, which would become a dash
    if known := _SYMBOLS.get(char) or _GREEK.get(char):
        return known
    if char.isascii():
        return char
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"
