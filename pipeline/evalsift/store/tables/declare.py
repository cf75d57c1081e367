"""How a table is declared: a msgspec struct whose annotated fields give each column's type and meaning.

Readers build these structs as rows, and the Parquet schemas and the data dictionary are derived from them.
"""

from __future__ import annotations

import functools
import types
import typing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

if TYPE_CHECKING:
    import polars as pl

INSTANT = "instant"
"""Marks a float field, in seconds since the epoch, that is stored as a UTC timestamp."""
JSON = "json"
"""Marks a string field that holds a JSON document."""
PLAIN = "plain"
"""Marks a string field that holds only evalsift's own vocabulary, and so is never redacted."""


_KINDS = {str: "text", int: "integer", float: "number", bool: "boolean", list[str]: "list of text"}


class Cut(NamedTuple):
    """Marks a string field whose head and tail are kept, `chars` in all."""

    chars: int


class Row(msgspec.Struct, gc=False):
    """One row of a table."""


@dataclass(frozen=True)
class Column:
    """A column. `kind` is text, integer, number, boolean, list of text, instant or json."""

    name: str
    python_type: type
    kind: str
    doc: str
    is_plain: bool = False
    max_chars: int | None = None

    @functools.cached_property
    def dtype(self) -> pl.DataType:
        import polars as pl

        stored = pl.Datetime("us", "UTC") if self.kind == INSTANT else self.python_type
        return pl.Schema({self.name: stored})[self.name]

    @property
    def sql_type(self) -> str:
        import duckdb

        return "timestamptz" if self.kind == INSTANT else str(duckdb.sqltypes.DuckDBPyType(self.python_type))


LOAD_ID = Column("load_id", int, "integer", "The reading of a file or folder that gave this row.")
COPY_ID = Column("copy_id", int, "integer", "The stored copy of a trial that this row belongs to.")


@dataclass(frozen=True)
class Table:
    """A stored table: the `keys` that the store adds, then the fields of `row`."""

    name: str
    row: type[Row]
    keys: tuple[Column, ...] = ()

    @property
    def doc(self) -> str:
        return " ".join((self.row.__doc__ or "").split())

    @functools.cached_property
    def fields(self) -> tuple[Column, ...]:
        hints = typing.get_type_hints(self.row, include_extras=True)
        return tuple(_column(name, hints[name]) for name in self.row.__struct_fields__)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.keys + self.fields

    @property
    def schema(self) -> pl.Schema:
        import polars as pl

        return pl.Schema({column.name: column.dtype for column in self.columns})

    def empty(self) -> pl.DataFrame:
        return self.schema.to_frame()

    def conform(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """Exactly the declared columns, in order; those that `frame` lacks are null."""
        import polars as pl

        present = set(frame.collect_schema().names())
        return frame.select(
            (pl.col(c.name) if c.name in present else pl.repeat(None, pl.len())).cast(c.dtype).alias(c.name)
            for c in self.columns
        )


def _column(name: str, hint: Any) -> Column:
    python_type, doc, *marks = typing.get_args(hint)
    if typing.get_origin(python_type) in (types.UnionType, typing.Union):
        python_type = typing.get_args(python_type)[0]
    kind = next((mark for mark in marks if mark in (INSTANT, JSON)), _KINDS[python_type])
    max_chars = next((mark.chars for mark in marks if isinstance(mark, Cut)), None)
    return Column(name, python_type, kind, doc, PLAIN in marks, max_chars)
