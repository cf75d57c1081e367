"""Write a frame as CSV, JSON, Markdown or LaTeX. Text from logs stays text in each.

CSV and JSON are for programs: full precision, and rates from 0 to 1. Markdown and LaTeX are for people.
"""

import re
from collections.abc import Sequence

import polars as pl

from evalsift.errors import UsageError
from evalsift.present import cells, latex
from evalsift.wording import inert

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$|^-$"
# An underscore inside a word is not markup, and names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")


def render(frame: pl.DataFrame, format: str) -> str:
    """The whole frame as `csv`, `json`, `markdown` or `latex`."""
    if format == "csv":
        return _csv(frame)
    if format == "json":
        return _json(frame)
    if format not in ("markdown", "latex"):
        raise UsageError(f"There is no format {format!r}. Use csv, json, markdown or latex.")
    return (markdown_table if format == "markdown" else latex.tabular)(cells.columns(frame))


def markdown_table(columns: Sequence[cells.Column]) -> str:
    """A pipe table of plain text."""
    header = [markdown_text(column.header) for column in columns]
    rule = ["---:" if column.is_numeric else "---" for column in columns]
    lines = [header, rule, *(map(markdown_text, row) for row in cells.rows(columns))]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) if columns else ""


def markdown_text(text: str) -> str:
    """`text` on one line, with nothing that Markdown or HTML would act on."""
    text = _MARKDOWN.sub(r"\\\g<0>", re.sub(r"\s*\n\s*", " ", inert(text)))
    return re.sub(r"&(?=#?\w+;)", "&amp;", text).replace("<", "&lt;").replace(">", "&gt;")


def _json(frame: pl.DataFrame) -> str:
    text = frame.write_json() if all(map(_is_plain, frame.dtypes)) else cells.as_json(frame.to_dicts())
    # JSON itself escapes the C0 controls. A terminal would obey these others too.
    return re.sub("[\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def _csv(frame: pl.DataFrame) -> str:
    if not frame.width:
        return ""
    header = _defused(pl.Series(frame.columns)).to_frame().transpose()
    body = pl.DataFrame([_csv_column(column).alias(str(index)) for index, column in enumerate(frame)])
    return header.write_csv(include_header=False) + body.write_csv(include_header=False)


def _csv_column(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime):
        return column.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if column.dtype.time_zone else ""))
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return _defused(column.cast(pl.String))
    if _is_plain(column.dtype):
        return column
    write = cells.as_json if column.dtype.is_nested() else str
    return _defused(pl.Series([None if value is None else write(value) for value in column.to_list()], dtype=pl.String))


def _defused(texts: pl.Series) -> pl.Series:
    """Text that neither a spreadsheet nor a terminal acts on. A spreadsheet reads a leading apostrophe as "text"."""
    has_controls = texts.str.contains(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]").fill_null(False)
    if has_controls.any():
        texts = texts.clone().scatter(has_controls.arg_true(), [inert(text) for text in texts.filter(has_controls)])
    text = pl.lit(texts)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.select(pl.when(is_formula).then("'" + text).otherwise(text)).to_series()


def _is_plain(dtype: pl.DataType) -> bool:
    return dtype.is_integer() or dtype.is_float() or dtype in (pl.String, pl.Boolean, pl.Date, pl.Null)
