"""The connection that reports run on. It adds their variables, and `selection`: the trials that were asked about."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from evalsift.analyze import dimensions
from evalsift.errors import UsageError
from evalsift.policies import DEFAULT_BY, DEFAULT_POLICY, DEFAULT_WEIGHT, LOST, POLICIES
from evalsift.store import sql_files
from evalsift.store.database import Database, missing_name
from evalsift.store.redaction import stored_names
from evalsift.store.settings import rule_set_name
from evalsift.store.snapshot import Derivation, Snapshot

if TYPE_CHECKING:
    import polars as pl


class Session(Database):
    """Every report starts with `reset`, so its rows depend on the store and on its arguments alone."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self._trial_columns: list[str] = []
        self._checked: set[str] = set()
        self.reset()

    def reset(self) -> None:
        """Select every trial, and put every variable back to its default."""
        settings = self.snapshot.settings
        self.variables = {
            "policy": DEFAULT_POLICY,
            "weight": DEFAULT_WEIGHT,
            "policies": list(POLICIES),
            "lost_blames": list(LOST),
            "rule_set": rule_set_name(settings.rules),
            "pass_threshold": settings.pass_threshold,
            "scorer": settings.scorer,
            "invalid_threshold": settings.invalid_threshold,
            "min_coverage": settings.min_coverage,
            "watch_roots": settings.watch.roots,
            "watch_working_directory": settings.watch.working_directory,
            "watch_names": settings.watch.names,
        }
        self.select()

    def select(self, by: Sequence[str] = DEFAULT_BY, where: str | None = None, also: Sequence[str] = ()) -> None:
        """Choose the trials in `selection`, the dimensions that its `grp` packs, and the user's columns it keeps."""
        self._selection = (tuple(by), where, tuple(also))
        self.set(dims=list(by), has_where=bool(where))

    def set_roots(self, roots: Sequence[str]) -> None:
        """Set `roots` to the paths given to an ingest, as the store spells them."""
        stored = {root for (root,) in self.rows("select distinct root from derived_live_loads")}
        self.set(roots=stored_names(list(roots), stored))

    def report_frame(self, view: str) -> pl.DataFrame:
        """A view of few rows and long SQL. Going through a table spares DuckDB from binding it a second time."""
        self.rows(f"create or replace temp table _last_report as from {view}")
        return self.frame("from _last_report")

    def saved_frame(self, view: str) -> pl.DataFrame:
        """A view that depends only on the trials selected. With each trial once, it is kept as a derived table."""
        if self.variables["has_where"] or dimensions.EACH_POLICY in self.variables["dims"]:
            return self.frame(f"from {view}")
        state = self.snapshot.state
        saved = Derivation((view,), lambda _: {view: self.frame(f"from {view}").lazy()}, stamp=lambda _: state)
        return self.snapshot.derive(saved).collect()

    def _update(self, name: str, seen: dict[str, int]) -> int:
        if sql_files.is_report(name):
            self.variables = sql_files.header(name).get("options", {}) | self.variables
        if name == "all_trials" and self.keeps_views and self._is_small:
            # Every query would otherwise plan its many columns three times over: in the file, and in two views.
            self._version("derived_all_trials", seen)
            self._define(name, "create table all_trials as from derived_all_trials")
            return 0
        if name != "selection":
            return super()._update(name, seen)
        by, where, also = self._selection
        self._version("all_trials", seen)
        self._trial_columns = self._trial_columns or self._connection.sql("from all_trials").columns
        query = dimensions.selection(self._trial_columns, by, where, also)
        inputs: list[object] = []
        if where:
            words = dict.fromkeys(re.findall(r"\w+", where.lower()))
            if clash := next((w for w in sql_files.named_in(where) if dimensions.reads_selection(w)), None):
                raise UsageError(f"--where cannot use {clash}, which itself depends on --where.")
            inputs += self._send(sql_files.variables_in(where))
            self._check(where, seen)
            known = [word for word in words if word in self._defined or word in self._registered]
            inputs += [self._version(word, seen) for word in known if not dimensions.reads_selection(word)]
        self._define_view(name, query)
        return self._number(query, *inputs)

    def _check(self, where: str, seen: dict[str, int]) -> None:
        """Create the views and macros that a condition names, or refuse it."""
        import duckdb

        query = dimensions.where_check(where)
        while where not in self._checked:
            try:
                if len(self._connection.extract_statements(query)) != 1:
                    raise UsageError(f"--where takes one condition, not {where!r}.")
                self._connection.sql(query)
                self._checked.add(where)
            except duckdb.ProgrammingError as error:
                name = missing_name(error)
                if name is None or name in seen or dimensions.reads_selection(name):
                    hint = dimensions.renaming_hint(where, self._trial_columns)
                    cause = " ".join(str(error).split("\n\n")[0].split())
                    raise UsageError(f"Cannot use --where {where!r}: {cause}{hint}") from None
                self._version(name, seen)
