"""Turn a list of rows into a frame that is typed, cut to size and redacted."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from msgspec.structs import astuple

from evalsift.formats.text import cut, valid_unicode
from evalsift.ingest.values import count, number, to_json
from evalsift.store.redaction import redact_names, redact_series
from evalsift.store.tables import Column, Row, Table
from evalsift.store.tables.declare import INSTANT


def to_frame(table: Table, rows: Sequence[Row], keys: Mapping[str, Sequence[int]]) -> pl.DataFrame:
    """`keys` holds, for each of the table's key columns, one value per row."""
    columns = zip(*map(astuple, rows), strict=True)
    return pl.DataFrame(
        [pl.Series(key.name, keys[key.name], pl.Int64) for key in table.keys]
        + [_series(column, values) for column, values in zip(table.fields, columns, strict=True)]
    )


def _series(column: Column, values: Sequence[Any]) -> pl.Series:
    if values[0] is None and values.count(None) == len(values):
        return pl.Series(column.name, [], column.dtype).clear(len(values))
    dtype = pl.Float64() if column.kind == INSTANT else column.dtype
    try:
        series = pl.Series(column.name, values, dtype)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        series = pl.Series(column.name, [_coerced(value, dtype) for value in values], dtype)
    if dtype == pl.Float64:
        series = series.set(~series.is_finite().fill_null(True), None)
        return (
            (series * 1e6).round().cast(pl.Int64, strict=False).cast(column.dtype) if dtype != column.dtype else series
        )
    if dtype != pl.String or column.is_plain:
        return series
    lengths = series.str.len_bytes()
    if (empty := (lengths == 0).arg_true()).len():
        series = series.scatter(empty, None)
    if column.max_chars and (long := (lengths > column.max_chars).arg_true()).len():
        series = series.scatter(long, [cut(text, column.max_chars) for text in series.gather(long)])
    is_name = column.kind == "text" and not column.max_chars
    return redact_names(series) if is_name else redact_series(series)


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
