"""A DuckDB connection over one snapshot. When a query names a table that is not there yet, it is made from its file.

That is all the planning there is: DuckDB says which name it lacks, `_make` supplies it, and the query is tried again.
"""

from __future__ import annotations

import functools
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from evalsift.errors import StoreError, UsageError
from evalsift.store import sql_files
from evalsift.store.quoting import OFFLINE, identifier, literal
from evalsift.store.snapshot import Snapshot
from evalsift.store.stored_views import stored_view

if TYPE_CHECKING:
    import duckdb
    import polars as pl

    T = TypeVar("T")
    Values = Mapping[str, Any]
    Fetch = Callable[[duckdb.Statement, Values], T]

_ROW_GROUP_ROWS = 2**15  # each thread holds a whole group in memory while it writes
# A small store's queries are mostly planning, and take a third less time with one thread and only these optimizers.
_SMALL_STORE_TRIALS = 25_000
_OPTIMIZERS_FOR_FEW_ROWS = ("unused_columns", "filter_pushdown", "cte_inlining")
_FOREIGN_TYPE = re.compile(r"\b(?:INTERVAL|UNION|BIT|BIGNUM|VARIANT|TIME WITH TIME ZONE)\b(?!\" )")
_MISSING = re.compile(r"Table with name (\w+) does not exist")
_CALL = re.compile(r"--.*|\b(\w+)\s*\(")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class _Made(NamedTuple):
    """A table or view that holds only while these values and spliced texts stay as they were."""

    kind: str
    name: str
    values: dict[str, Any]
    texts: dict[str, str]


class Database:
    """A query can name any SQL file or macro, `fact_<table>`, `derived_<table>`, or a registered frame."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.values: dict[str, Any] = {}
        self._texts: dict[str, str] = {}
        self._made: list[_Made] = []
        self._making: list[str] = []
        self._undefined_macros = set(sql_files.macros())
        self.n_trials = sum(part.n_rows for part in snapshot.manifest.parts_of("trials"))
        self._is_small = self.n_trials <= _SMALL_STORE_TRIALS

    @functools.cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        import duckdb

        self._spill = tempfile.TemporaryDirectory(prefix="evalsift-")
        connection = duckdb.connect(config={**OFFLINE, "temp_directory": self._spill.name})
        connection.execute(
            "set TimeZone = 'UTC'; set parquet_metadata_cache = true; set python_enable_replacements = false"
        )
        if self._is_small:
            known = (name for (name,) in connection.execute("from duckdb_optimizers()").fetchall())
            others = ",".join(name for name in known if name not in _OPTIMIZERS_FOR_FEW_ROWS)
            connection.execute(f"set threads = 1; set disabled_optimizers = '{others}'")
        with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets, where there is no bar anyway
            connection.execute("set enable_progress_bar = false")
        return connection

    def frame(self, query: str, params: Mapping[str, Any] | None = None) -> pl.DataFrame:
        """The result of a query, with decimals as floats or, when they are whole, as integers."""
        with self._translating_errors():
            return self._query(query, params, self._as_frame)

    def rows(self, query: str, params: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
        with self._translating_errors():
            return self._query(query, params, self._as_rows)

    def run(self, name: str) -> pl.DataFrame:
        """The rows of one SQL file. Going through a table spares DuckDB from binding a long query a second time."""
        self.rows(f"create or replace temp table _last_run as\n{self._spliced(name)}")
        return self.frame("from _last_run")

    def columns(self, view: str) -> dict[str, str]:
        """The SQL type of each column of a view or a query."""
        return {name: sql_type for name, sql_type, *_ in self.rows(f"describe {view}")}

    def write_parquet(self, query: str, path: Path) -> None:
        options = "format parquet, compression zstd, compression_level 1, write_bloom_filter false"
        self.rows(f"copy ({query}) to {literal(str(path))} ({options}, row_group_size {_ROW_GROUP_ROWS})")

    def register(self, name: str, frame: pl.DataFrame) -> None:
        """Make a frame available to queries and SQL files under `name`."""
        import polars as pl

        self._drop_from(next((place for place, made in enumerate(self._made) if made.name == name), len(self._made)))
        # Given the frame itself, DuckDB would import pyarrow, which is slow. It cannot stream a column with no type.
        stream = frame.cast({pl.Null: pl.String}).__arrow_c_stream__
        self._connection.register(name, SimpleNamespace(__arrow_c_stream__=stream))
        self._made = [*(made for made in self._made if made.name != name), _Made("view", name, {}, {})]

    def set(self, **values: Any) -> None:
        """Give the values that SQL reads as `$name`."""
        self.values |= values

    def splice(self, **texts: str) -> None:
        """Give the SQL that takes the place of `{name}` in a file. It is only for a user's columns and conditions."""
        self._texts |= texts

    def close(self) -> None:
        self._connection.close()
        self._spill.cleanup()

    @functools.cached_property
    def _statements(self) -> Callable[[str], list[duckdb.Statement]]:
        """Parsing is a fifth of a short query's time, and a page repeats each of its queries."""
        return functools.lru_cache(maxsize=256)(self._connection.extract_statements)

    def _as_rows(self, statement: duckdb.Statement, values: Values) -> list[tuple[Any, ...]]:
        return self._connection.execute(statement, values or None).fetchall()

    def _as_frame(self, statement: duckdb.Statement, values: Values) -> pl.DataFrame:
        return _to_frame(self._connection.sql(statement, params=values or None))

    def _query(self, query: str, params: Values | None, fetch: Fetch[T]) -> T:
        self._drop_outdated()
        [statement] = self._statements(query)
        return self._execute(statement, self.values | dict(params or {}), fetch)

    def _execute(self, statement: duckdb.Statement, values: Values, fetch: Fetch[T]) -> T:
        """Run one statement with the values and macros that it names, making each table that DuckDB finds it lacks."""
        import duckdb

        for macro in _CALL.findall(statement.query.lower()):
            if macro in self._undefined_macros:
                self._supply(macro)
        bound = {name: values[name] for name in statement.named_parameters if name in values}
        tried = set()
        while True:
            try:
                return fetch(statement, bound)
            except duckdb.CatalogException as error:
                found = _MISSING.search(str(error))
                if not found or (missing := found[1].lower()) in tried:
                    raise
                tried.add(missing)
                self._supply(missing)

    def _supply(self, name: str) -> None:
        """A name that turns out to need itself stays missing."""
        if name not in self._making:
            self._making.append(name)
            try:
                self._make(name)
            finally:
                self._making.pop()

    def _make(self, name: str) -> None:
        """Make a macro, a stored table, or a file's table after the lower numbers in its folder, and nothing else."""
        if name in self._undefined_macros:
            self._execute(self._statements(sql_files.macros()[name])[0], {}, self._as_rows)
            self._undefined_macros.remove(name)
        if stored := stored_view(self.snapshot, name):
            kind = "table" if name == "all_trials" and self._is_small else "view"
            self._query(f"create {kind} {name} as {stored}", None, self._as_rows)
        if name not in sql_files.sql_files():
            return
        for step in sql_files.steps_before(name):
            if step not in {made.name for made in self._made}:
                self._supply(step)
        # A view is planned again at each use, which in a small store takes longer than copying its rows.
        is_streamed = sql_files.header(name).get("view") and not self._is_small
        kind = "view" if is_streamed or sql_files.folder(name) == "views" else "table"
        [statement] = self._statements(f"create or replace {kind} {name} as\n{self._spliced(name)}")
        self._execute(statement, self.values, self._as_rows)
        values = {key: self.values.get(key) for key in statement.named_parameters}
        texts = {key: text for key, text in self._texts.items() if f"{{{key}}}" in sql_files.source(name)}
        if kind == "table" or texts or sql_files.sql_files()[name].name[0].isdigit():
            self._made.append(_Made(kind, name, values, texts))

    def _spliced(self, name: str) -> str:
        return _PLACEHOLDER.sub(lambda found: self._texts.get(found[1], found[0]), sql_files.source(name))

    def _drop_outdated(self) -> None:
        """A table can only have read those made before it, so all that follow the first outdated one go with it."""
        for place, made in enumerate(self._made):
            is_current = all(self.values.get(key) == value for key, value in made.values.items())
            if not (is_current and made.texts.items() <= self._texts.items()):
                self._drop_from(place)
                return

    def _drop_from(self, place: int) -> None:
        """Registered frames stay, since nothing could make them again."""
        for made in self._made[place:]:
            if made.name in sql_files.sql_files():
                self._connection.execute(f"drop {made.kind} if exists {made.name}")
        self._made[place:] = [made for made in self._made[place:] if made.name not in sql_files.sql_files()]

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


def _to_frame(relation: duckdb.DuckDBPyRelation | None) -> pl.DataFrame:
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
