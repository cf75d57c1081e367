"""`selection`, the one view that is not a SQL file, since it is made of the user's `--by` and `--where`."""

import re
from collections.abc import Collection, Sequence

from evalsift.errors import UsageError
from evalsift.policies import POLICIES
from evalsift.store.quoting import identifier, literal
from evalsift.store.sql_files import dependencies, references, sql_files
from evalsift.store.tables.resolved import DECLARED, INTERNAL
from evalsift.wording import suggest

EACH_POLICY = "*policy"
"""As a dimension, it repeats every trial under each policy, so that one run of a report answers for them all."""


def reads_selection(name: str) -> bool:
    """Whether a view or macro depends on the trials that `--where` and `--by` select."""
    files = dependencies(name) if name in sql_files() else ()
    return name == "selection" or any("selection" in references(each) for each in files)


def selection(columns: Sequence[str], by: Sequence[str], where: str | None, also: Sequence[str] = ()) -> str:
    """The copies that `where` keeps, with the `by` columns packed into the struct `grp`.

    Of the user's own columns only those in `also` are passed on. DuckDB prefers a column to an alias of the same name,
    so an attribute called `n_passed` would otherwise silently take the place of a report's own count.
    `own_policy` is null, and the variable `policy` holds, unless `by` has `EACH_POLICY`.
    """
    public = [name for name in columns if name not in INTERNAL]
    for name in by:
        if name not in public and name != EACH_POLICY:
            raise UsageError(
                f"Trials have no column {name!r} to group by.{renaming_hint(name, public) or suggest(name, public)} "
                '`evalsift sql "describe trials"` lists them.'
            )
    kept = ", ".join(identifier(name) for name in columns if name in DECLARED or name in also)
    packed = ", ".join(f"{identifier(name)} := {identifier(name)}" for name in by) or "scope := 'all'"
    policy, source = "null::varchar", "all_trials as trials"
    if EACH_POLICY in by:
        policy = identifier(EACH_POLICY)
        source += f", (values {', '.join(f'({literal(name)})' for name in POLICIES)}) as policies ({policy})"
    return f"select {kept}, {policy} as own_policy, struct_pack({packed}) as grp from {source}{_condition(where)}"


def where_check(where: str) -> str:
    """A query that binds only if `where` names nothing but the columns that users can see."""
    return f"select 1 from (select * exclude ({', '.join(INTERNAL)}) from all_trials) as trials{_condition(where)}"


def renaming_hint(where: str, columns: Collection[str]) -> str:
    """Points out the user's columns that `where` may mean, but that had to take a prefix."""
    prefixed = (f"{prefix}_{word}" for word in re.findall(r"\w+", where) for prefix in ("task", "metadata"))
    return "".join(f" Did you mean {name!r}?" for name in prefixed if name in columns and name not in DECLARED)


def _condition(where: str | None) -> str:
    return f"\nwhere (\n{where}\n)" if where else ""
