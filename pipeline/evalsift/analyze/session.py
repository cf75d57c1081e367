"""The connection that reports run on. It gives SQL the settings, and the user's `--by` and `--where`."""

from __future__ import annotations

import functools
import posixpath
import re
from collections.abc import Sequence

from evalsift.analyze import dimensions
from evalsift.errors import UsageError
from evalsift.policies import DEFAULT_BY, DEFAULT_POLICY, DEFAULT_WEIGHT, POLICIES
from evalsift.store.database import Database
from evalsift.store.redaction import stored_names
from evalsift.store.settings import Watch, rule_set_name
from evalsift.store.snapshot import Snapshot
from evalsift.store.tables.resolved import DECLARED, INTERNAL

_MOST_TRIALS_FOR_ALL_POLICIES = 50_000


class Session(Database):
    """Every report starts with `reset`, so its rows depend on the store and on its arguments alone."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self.splice(columns=f"columns('^({'|'.join(sorted(DECLARED))})$')")
        self.reset()

    def reset(self) -> None:
        """Select every trial, and put every value back to its default."""
        settings = self.snapshot.settings
        self.values = {
            "weight": DEFAULT_WEIGHT,
            "interval": "task",
            "policies": list(POLICIES),
            "invalid_groups": [],
            "rule_set": rule_set_name(settings.rules),
            "invalid_threshold": settings.invalid_threshold,
            "min_coverage": settings.min_coverage,
        }
        self.watch(settings.watch)
        self.splice(trials="all_trials", cluster="null::varchar")
        self.set(policy=DEFAULT_POLICY)
        self.select()

    def set(self, **values: object) -> None:
        """In a large store, scoring under every policy at once takes too long, so only the one asked for is scored."""
        if "policy" in values:
            is_large = self.n_trials > _MOST_TRIALS_FOR_ALL_POLICIES
            self.values["scored_policies"] = [values["policy"]] if is_large else list(POLICIES)
        super().set(**values)

    def select(self, by: Sequence[str] = DEFAULT_BY, where: str | None = None, also_by: Sequence[str] = ()) -> None:
        """Choose the trials in `selected`, and the columns that its `grp` packs. `{by}` is `grp` less `also_by`."""
        self.splice(by=dimensions.packed(by, of="grp."))
        by = list(dict.fromkeys([*by, *also_by]))
        self._by, self._where = by, where
        peers = [name for name in by if name not in dimensions.RIVALS]
        self.splice(grp=dimensions.packed(by), peers=dimensions.packed(peers), where=where or "true")
        self.set(dims=by, has_rivals=len(peers) < len(by), has_where=bool(where))

    def watch(self, watch: Watch) -> None:
        """`$watch_pattern` finds a watched directory's last component, or an extra name, in a text. Case is ignored.

        No word character may come before the name, and no word character or dot after it.
        """
        names = {*(posixpath.basename(posixpath.normpath(root)) for root in watch.roots), *watch.names}
        choices = "|".join(map(re.escape, sorted(names - {"", ".", ".."})))
        pattern = rf"(?i)(?:^|[^\pL\pN_])(?:{choices})(?:$|[^\pL\pN_.])" if choices else None
        self.set(watch_roots=watch.roots, watch_working_directory=watch.working_directory, watch_pattern=pattern)

    def set_roots(self, roots: Sequence[str]) -> None:
        """Set `roots` to the paths given to an ingest, as the store spells them."""
        stored = {root for (root,) in self.rows("select distinct root from derived_live_loads")}
        self.set(roots=stored_names(list(roots), stored))

    @functools.cached_property
    def trial_columns(self) -> list[str]:
        """The columns that a user can group by, or name in a condition."""
        return [name for name in self.columns("all_trials") if name not in INTERNAL]

    def check_condition(self, option: str, condition: str) -> None:
        """Refuse anything but one condition on the columns of `trials`."""
        import duckdb

        visible = f"select * exclude ({', '.join(INTERNAL)}) from all_trials"
        query = f"select 1 from ({visible}) as trials where (\n{condition}\n) limit 0"
        try:
            if len(self._statements(query)) != 1:
                raise UsageError(f"{option} takes one condition, not {condition!r}.")
            self._query(query, None, self._as_rows)
        except duckdb.ProgrammingError as error:
            cause = " ".join(str(error).split("\n\n")[0].split())
            if "name selected does not" in cause:
                cause = "it reads a table that itself depends on --where."
            hint = dimensions.renaming_hint(condition, self.trial_columns)
            raise UsageError(f"Cannot use {option} {condition!r}: {cause}{hint}") from None

    def _make(self, name: str) -> None:
        if name == "selected":
            dimensions.check_columns(self._by, self.trial_columns, "group by")
            if self._where:
                self.check_condition("--where", self._where)
        super()._make(name)
