"""A DuckDB connection over one snapshot, in which each view is created when a query first names it."""

from __future__ import annotations

import functools
import re
import tempfile
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalsift.errors import StoreError, UsageError
from evalsift.store import sql_files
from evalsift.store.quoting import OFFLINE, identifier, literal, read_parquet
from evalsift.store.snapshot import Snapshot
from evalsift.store.tables import FACTS

if TYPE_CHECKING:
    import duckdb
    import polars as pl

_MAX_KEPT = 200
_ROW_GROUP_ROWS = 2**15  # each thread holds a whole group in memory while it writes
# A small store's queries are mostly planning, and take a fifth less time without these and without threads.
_SMALL_STORE_TRIALS = 3_000
_OPTIMIZERS_FOR_MANY_ROWS = (
    "common_subplan,compressed_materialization,statistics_propagation,join_filter_pushdown,late_materialization"
)
_FOREIGN_TYPE = re.compile(r"\b(?:INTERVAL|UNION|BIT|BIGNUM|VARIANT|TIME WITH TIME ZONE)\b(?!\" )")
_MISSING = re.compile(r"(?:Table|Function) with name (\w+) does not exist")


class Database:
    """A query can name any SQL file, `fact_<table>`, `derived_<table>`, or a registered frame."""

    keeps_views = True
    """Whether a view marked `keep` is stored. That is safe only while every variable is set through `set`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.variables: dict[str, Any] = {}
        self._sent: dict[str, str] = {}
        self._defined: dict[str, str] = {}
        self._versions: dict[Hashable, int] = {}
        self._registered: dict[str, int] = {}
        self._kept: dict[int, None] = {}
        self.n_trials = sum(part.n_rows for part in snapshot.manifest.parts_of("trials"))
        self._is_small = self.n_trials <= _SMALL_STORE_TRIALS

    @functools.cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        import duckdb  # a result that was saved in the store needs no database

        self._spill = tempfile.TemporaryDirectory(prefix="evalsift-")
        connection = duckdb.connect(config={**OFFLINE, "temp_directory": self._spill.name})
        connection.execute(
            "set TimeZone = 'UTC'; set parquet_metadata_cache = true; set python_enable_replacements = false"
        )
        if self._is_small:
            connection.execute(f"set threads = 1; set disabled_optimizers = '{_OPTIMIZERS_FOR_MANY_ROWS}'")
        with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets, where there is no bar anyway
            connection.execute("set enable_progress_bar = false")
        return connection

    def frame(self, query: str, params: Mapping[str, Any] | None = None) -> pl.DataFrame:
        """The result of a query, with decimals as floats or, when they are whole, as integers."""
        with self._translating_errors():
            self.require(query)
            return to_frame(self._connection.sql(query, params=dict(params) if params else None))

    def rows(self, query: str, params: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
        with self._translating_errors():
            self.require(query)
            return self._connection.execute(query, dict(params) if params else None).fetchall()

    def columns(self, view: str) -> dict[str, str]:
        """The SQL type of each column of a view."""
        with self._translating_errors():
            self.require(view)
            relation = self._connection.sql(f"from {view}")
            return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def write_parquet(self, query: str, path: Path) -> None:
        options = "format parquet, compression zstd, compression_level 1, write_bloom_filter false"
        self.rows(f"copy ({query}) to {literal(str(path))} ({options}, row_group_size {_ROW_GROUP_ROWS})")

    def materialize(self, view: str) -> None:
        """Compute a view once and for all, whatever is set later."""
        self.rows(f"create temp table {view} as from {view}")

    def register(self, name: str, frame: pl.DataFrame) -> None:
        """Make a frame available to queries and SQL files under `name`."""
        self._connection.register(name, frame.to_arrow())
        self._registered[name] = self._registered.get(name, 0) + 1

    def set(self, **variables: Any) -> None:
        """Set the values that SQL reads with `getvariable`."""
        self.variables |= variables

    def require(self, query: str) -> None:
        """Bring up to date whatever `query` names."""
        for version in list(self._kept)[:-_MAX_KEPT]:  # those used longest ago
            self._connection.execute(f"drop table _kept_{version}")
            del self._kept[version]
        seen: dict[str, int] = {}
        for word in re.findall(r"\w+", sql_files.code(query)):
            self._version(word, seen)
        self._send(sql_files.variables_in(query))

    def close(self) -> None:
        self._connection.close()
        self._spill.cleanup()

    def _version(self, name: str, seen: dict[str, int]) -> int:
        """Bring one name up to date. The number that this returns changes whenever the name's rows may have."""
        if name not in seen:
            seen[name] = self._update(name, seen)
        return seen[name]

    def _update(self, name: str, seen: dict[str, int]) -> int:
        if name in self._registered:
            return self._registered[name]
        if name not in sql_files.sql_files():
            if name not in self._defined and (query := self._stored(name)):
                self._define_view(name, query)
            return 0
        inputs = [self._version(reference, seen) for reference in sql_files.references(name)]
        version = self._number(name, *inputs, *self._send(sql_files.variables(name)))
        if (query := sql_files.view_query(name)) is None:
            self._define(name, sql_files.source(name))
        elif self.keeps_views and sql_files.header(name).get("keep"):
            if version not in self._kept:
                self._connection.execute(f"create table _kept_{version} as {query}")
            self._kept[version] = self._kept.pop(version, None)
            self._define_view(name, f"from _kept_{version}")
        else:
            self._define_view(name, query)
        return version

    def _number(self, *inputs: Hashable) -> int:
        return self._versions.setdefault(inputs, len(self._versions) + 1)

    def _define_view(self, name: str, query: str) -> None:
        self._define(name, f"create or replace view {name} with (defer_binding) as\n{query}")

    def _define(self, name: str, statement: str) -> None:
        if self._defined.get(name) != statement:
            self._connection.execute(statement)
            self._defined[name] = statement

    def _send(self, names: Iterable[str]) -> list[str]:
        """Give DuckDB these variables' values, and return them as text."""
        for name in (names := list(names)):
            value = self.variables.get(name)
            if self._sent.get(name) != repr(value):
                cast = "::varchar" if value is None else "::varchar[]" if value in ([], ()) else ""
                self._connection.execute(f"set variable {identifier(name)} = $1{cast}", [value])
                self._sent[name] = repr(value)
        return [self._sent[name] for name in names]

    def _stored(self, name: str) -> str | None:
        """The query that reads a stored table's files."""
        kind, _, table = name.partition("_")
        if kind == "derived" and self.snapshot.is_derived(table):
            return f"from {read_parquet([self.snapshot.derived_path(table)])}"
        if kind != "fact" or table not in FACTS:
            return None
        columns = FACTS[table].columns
        parts = self.snapshot.manifest.parts_of(table)
        empty = f"select {', '.join(f'null::{c.sql_type} as {identifier(c.name)}' for c in columns)} where false"
        if not parts:
            return empty
        paths = [part.path(self.snapshot.store) for part in parts]
        if all(part.n_columns == len(columns) for part in parts):
            return f"from {read_parquet(paths)}"
        return f"{empty} union all by name from {read_parquet(paths, ', union_by_name = true')}"

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        import duckdb

        try:
            yield
        except duckdb.IOException as error:
            if str(self.snapshot.store) in str(error) and re.search("No files found|No such file", str(error)):
                raise FileNotFoundError(str(error)) from error
            raise StoreError(f"Cannot read or write the store at {self.snapshot.store}: {error}") from error
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.Error as error:
            raise UsageError(str(error)) from error


def missing_name(error: duckdb.Error) -> str | None:
    """The view or macro that a user's SQL lacked. Only DuckDB can tell which of its words are such names."""
    import duckdb

    found = _MISSING.search(str(error)) if isinstance(error, duckdb.CatalogException) else None
    return found[1].lower() if found else None


def to_frame(relation: duckdb.DuckDBPyRelation | None) -> pl.DataFrame:
    """Intervals and a few rarer types become text, and a repeated column name gets a number."""
    import polars as pl

    if relation is None:
        return pl.DataFrame()
    casts = ["::varchar" if _FOREIGN_TYPE.search(str(sql_type)) else "" for sql_type in relation.types]
    if any(casts):
        named = enumerate(zip(casts, relation.columns, strict=True), 1)
        relation = relation.project(", ".join(f"#{n}{cast} as {identifier(name)}" for n, (cast, name) in named))
    has_repeats = len(set(relation.columns)) < len(relation.columns)
    frame = relation.pl() if has_repeats else pl.DataFrame(relation.materialize())  # `pl()` is slow to import pyarrow
    decimals = {name: dtype for name, dtype in frame.schema.items() if isinstance(dtype, pl.Decimal)}
    whole = [name for name, dtype in decimals.items() if not dtype.scale]
    fitting = [name for name in whole if not (frame[name].cast(pl.Float64).abs() >= 2.0**63).any()]
    return frame.cast({name: pl.Int64 if name in fitting else pl.Float64 for name in decimals}) if decimals else frame
