"""Turn lists of rows into frames that are typed and cut to size, and redact them."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from msgspec.structs import astuple

from evalsift.formats.text import cut, valid_unicode
from evalsift.ingestion.values import count, number, to_json
from evalsift.store.redaction import redact_names, redact_series
from evalsift.store.tables import Column, Row, Table
from evalsift.store.tables.declare import INSTANT, JSON


def to_frame(table: Table, rows: Sequence[Row], keys: Mapping[str, Sequence[int]]) -> pl.DataFrame:
    """`keys` holds, for each of the table's key columns, one value per row."""
    cells: list[Any] = []
    for row in rows:
        cells += astuple(row)
    return pl.DataFrame(
        [pl.Series(key.name, keys[key.name], pl.Int64) for key in table.keys]
        + [_series(column, cells[place :: len(table.fields)]) for place, column in enumerate(table.fields)]
    ).with_columns(_tidying(table))


def redact_frames(frames: Mapping[Table, pl.DataFrame]) -> None:
    """Redact in place. The columns are searched end to end, because each search takes milliseconds to start."""
    texts = [(frame, column) for table, frame in frames.items() for column in table.fields if _is_free_text(column)]
    texts = [(frame, column) for frame, column in texts if frame[column.name].count()]
    for redact, are_names in ((redact_names, True), (redact_series, False)):
        chosen = [(frame, column.name) for frame, column in texts if _is_name(column) == are_names]
        joined = pl.concat([pl.Series(dtype=pl.String), *(frame[name] for frame, name in chosen)], rechunk=True)
        if (redacted := redact(joined)) is joined:
            continue
        for frame, name in chosen:
            own, redacted = redacted.head(frame.height), redacted.slice(frame.height)
            frame.replace_column(frame.get_column_index(name), own.alias(name))


def _series(column: Column, values: list[Any]) -> pl.Series:
    dtype = pl.Float64() if column.kind == INSTANT else column.dtype
    if values[0] is None and values.count(None) == len(values):  # most columns, in most formats
        return pl.Series(column.name, [], dtype).clear(len(values))
    try:
        series = pl.Series(column.name, values, dtype)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        series = pl.Series(column.name, [_coerced(value, dtype) for value in values], dtype)
    if column.max_chars and (long := (series.str.len_bytes() > column.max_chars).arg_true()).len():
        series = series.scatter(long, [cut(text, column.max_chars) for text in series.gather(long)])
    return series


@functools.cache
def _tidying(table: Table) -> list[pl.Expr]:
    """Empty text and numbers that are not finite become null, and seconds since the epoch become timestamps."""
    tidied = []
    for column in table.fields:
        value = pl.col(column.name)
        if column.kind == INSTANT:
            tidied.append((value * 1e6).round().cast(pl.Int64, strict=False).cast(column.dtype))
        elif column.kind == "number":
            tidied.append(pl.when(value.is_finite()).then(value))
        elif _is_free_text(column):
            tidied.append(pl.when(value != "").then(value))
    return tidied


def _is_free_text(column: Column) -> bool:
    return column.kind in ("text", JSON) and not column.is_plain


def _is_name(column: Column) -> bool:
    return column.kind == "text" and not column.max_chars


def _coerced(value: Any, dtype: pl.DataType) -> Any:
    """A value of the wrong type, as off-spec logs give, in the column's type or else null."""
    if value is None:
        return None
    if dtype == pl.String:
        return valid_unicode(value) if isinstance(value, str) else to_json(value)
    if dtype == pl.Int64:
        return value if type(value) is int and abs(value) < 2**63 else count(value)
    if dtype == pl.Boolean:
        return bool(value) if value in (0, 1) else None
    return number(value)
