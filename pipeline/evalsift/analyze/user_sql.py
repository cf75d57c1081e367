"""A user's own SQL. It has a database to itself, so that nothing it creates or sets can change a report."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from evalsift.analyze import catalog
from evalsift.analyze.reports import run_report
from evalsift.analyze.session import Session
from evalsift.analyze.views import VIEWS

_ASKS_FOR_CATALOG = re.compile(r"\bshow\s+(all\s+)?tables\b|information_schema|duckdb_(views|columns|tables)")
_COMMENT_OR_QUOTED = re.compile(r"""--[^\n]*|'(?:[^']|'')*'|"[^"]*\"""")


class UserSql(Session):
    """The user's tables go in the catalog `mine`. Each hides a view of the same name from the user, not from views."""

    def __init__(self, reports: Session) -> None:
        super().__init__(reports.snapshot)
        self._reports = reports
        self._connection.execute("reset threads; reset disabled_optimizers")  # a user's query may be of any size
        self._connection.execute("attach ':memory:' as mine; set search_path = 'mine.main,memory.main'")

    def results(self, query: str, params: Mapping[str, Any] | None, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
        """The result of the last statement."""
        with self._translating_errors():
            if _ASKS_FOR_CATALOG.search(_COMMENT_OR_QUOTED.sub(" ", query).lower()):
                for name in VIEWS:
                    self._supply(name)
            statements = self._connection.extract_statements(query)
            try:
                for name, frame in frames.items():
                    self._connection.register(name, frame)
                results = [self._execute(statement, params or {}, self._as_frame) for statement in statements]
            finally:
                for name in frames:
                    self._connection.unregister(name)
        return results[-1] if results else pl.DataFrame()

    def _supply(self, name: str) -> None:
        if catalog.is_view(name):
            self.register(name, run_report(self._reports, name, with_notes=False).frame)
            return
        ((search_path,),) = self._connection.execute("select current_setting('search_path')").fetchall()
        self._connection.execute("set search_path = 'memory.main'")
        try:
            super()._supply(name)
        finally:
            self._connection.execute("set search_path = $1", [search_path])
