"""LaTeX that plain pdflatex compiles, whatever the text. Tables need only the booktabs package."""

import functools
import re
import unicodedata
from collections.abc import Sequence

from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

from evalsift.present.cells import Column, rows
from evalsift.wording import inert

_OWN = {
    # After `\\`, a bracket or a star would be read as its argument.
    **{char: f"{{{char}}}" for char in "[]*"},
    **{"|": r"\textbar", "`": r"\`{}", '"': r"\texttt{\char34}"},
    # pylatexenc takes these from a font that many installations have only as bitmaps, which publishers refuse.
    **{"×": r"$\times$", "→": r"$\rightarrow$", "·": r"$\cdot$", "°": r"$^\circ$", "§": r"$\S$", "¶": r"$\P$"},
    **{"$": r"\ensuremath{\$}", "†": r"$\dagger$", "‡": r"$\ddagger$"},
}
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[UnicodeToLatexConversionRule(RULE_DICT, {ord(char): _OWN[char] for char in _OWN}), "defaults"]
)
# pylatexenc also spells Cyrillic, ogoneks and much else, with commands that need further packages.
_LACKING = re.compile("[^ -~\xa0À-žα-ω–—‘’“”…†‡§¶−±≤≥→·°]|[ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų÷]")
_WRAP_CHARS = 70
_LONG_WORD = 24
_CELL_CHARS = 2_000  # TeX cannot set a cell that is much larger


@functools.lru_cache(maxsize=2**14)  # a table's cells repeat, and are set twice
def escape(text: str) -> str:
    """`text` as LaTeX. A character that the default fonts lack is spelt as its code point."""
    plain = unicodedata.normalize("NFC", re.sub(r"[ \t\n]+", " ", inert(text)))
    spelt = _LACKING.sub(lambda char: f"[U+{ord(char[0]):04X}]", plain)
    return re.sub("-(?=-)", "-{}", _ENCODER.unicode_to_latex(spelt))  # two hyphens would become a dash


def prose(text: str) -> str:
    """The same for running text, where a long name may break at its underscores, and a mark stays with its word."""
    text = re.sub(r"(?<=[.] [†§¶*]) (?=[A-Z])", "\xa0", text)
    words = [escape(word) for word in text.split(" ")]
    return " ".join(
        re.sub(r"(\\_)+", r"\g<0>\\allowbreak{}", word) if len(word) > _LONG_WORD else word for word in words
    )


def tabular(columns: Sequence[Column]) -> str:
    """A booktabs `tabular` of plain text."""
    sides = "".join(
        "r" if each.is_numeric else r"p{0.4\linewidth}" if max(map(len, each.texts), default=0) > _WRAP_CHARS else "l"
        for each in columns
    )
    lines = [rf"\begin{{tabular}}{{{sides or 'l'}}}", r"\toprule", _row([each.header for each in columns]), r"\midrule"]
    return "\n".join([*lines, *map(_row, rows(columns)), r"\bottomrule", r"\end{tabular}", ""])


def _row(cells: Sequence[str]) -> str:
    return " & ".join(escape(cell if len(cell) <= _CELL_CHARS else cell[:_CELL_CHARS] + "…") for cell in cells) + r" \\"
