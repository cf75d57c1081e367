"""A user's own SQL. It has a database to itself, so that nothing it creates or sets can change a report."""

import re
from collections.abc import Mapping
from typing import Any

import duckdb
import polars as pl

from evalsift.analyze.reports import run_report
from evalsift.analyze.session import Session
from evalsift.analyze.views import VIEWS
from evalsift.store import sql_files
from evalsift.store.database import missing_name, to_frame

_ASKS_FOR_CATALOG = re.compile(r"\bshow\s+(all\s+)?tables\b|information_schema|duckdb_(views|columns|tables)")


class UserSql(Session):
    """The user's tables go in the catalog `mine`. Each hides a view of the same name from the user, not from views."""

    keeps_views = False

    def __init__(self, reports: Session) -> None:
        super().__init__(reports.snapshot)
        self._reports = reports
        self._send(self.variables)
        self._connection.execute("reset threads; reset disabled_optimizers")  # a user's query may be of any size
        self._connection.execute("attach ':memory:' as mine; set search_path = 'mine.main,memory.main'")

    def run(self, query: str, params: Mapping[str, Any] | None, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
        """The result of the last statement."""
        with self._translating_errors():
            if _ASKS_FOR_CATALOG.search(sql_files.code(query)):
                self._create(" ".join(VIEWS))
            statements = self._connection.extract_statements(query)
            try:
                for name, frame in frames.items():
                    self._connection.register(name, frame)
                results = [self._run(statement, params) for statement in statements]
            finally:
                for name in frames:
                    self._connection.unregister(name)
        return results[-1] if results else to_frame(None)

    def _run(self, statement: duckdb.Statement, params: Mapping[str, Any] | None) -> pl.DataFrame:
        """Run a statement, creating each view and macro that DuckDB finds it to lack."""
        used = {name: value for name, value in (params or {}).items() if name in statement.named_parameters}
        tried: set[str] = set()
        while True:
            try:
                return to_frame(self._connection.sql(statement, params=used or None))
            except duckdb.CatalogException as error:
                if (name := missing_name(error)) is None or name in tried:
                    raise
                tried.add(name)
                self._create(name)

    def _create(self, names: str) -> None:
        if sql_files.is_report(names):
            self.register(names, run_report(self._reports, names, with_notes=False).frame)
            return
        ((search_path,),) = self._connection.execute("select current_setting('search_path')").fetchall()
        self._connection.execute("set search_path = 'memory.main'")
        try:
            self.require(names)
        finally:
            self._connection.execute("set search_path = $1", [search_path])

    def _define_view(self, name: str, query: str) -> None:
        """Bound at once, so that `information_schema` knows its columns."""
        self._define(name, f"create or replace view {name} as\n{query}")
