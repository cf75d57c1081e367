"""The SQL that depends on which columns a user's data has: task attributes, metadata, `--by` and `--where`."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from evalsift.errors import UsageError
from evalsift.store.quoting import identifier
from evalsift.store.tables import DERIVED, FACTS
from evalsift.store.tables.resolved import RESOLVED
from evalsift.wording import suggest

_TASK_KEY = ("benchmark", "task_id")
_SHARED_WITH_TASKS = {"label", "tier"}
RESERVED = {
    *(column.name for table in (FACTS["trials"], DERIVED["verdicts"], DERIVED["costs"]) for column in table.columns),
    *("task_id", "is_success", "reason", "is_billed", "run", "root", "relative_path", "cost_usd", "grp"),
    *("recorded_benchmark", "recorded_task", "recorded_reward", "is_excluded", "policy", "weight", "rank"),
}
"""Names that a user's attribute cannot take; it gets a prefix instead."""
DECLARED = RESERVED | ({column.name for column in RESOLVED.columns} - {"n_trials", "n_uncounted"})
INTERNAL = ("load_id", "copy_id", "slot_id", "alias_id", "revision", "n_records", "status", "is_billed")


def column_name(key: str, prefix: str, taken: Collection[str]) -> str:
    """A user's key as a column name that needs no quoting and is not `taken`."""
    name = re.sub(r"\W+", "_", key.lower()).strip("_") or "unnamed"
    while name in taken or name[0].isdigit():
        name = f"{prefix}_{name}"
    return name


def described(trial_columns: Mapping[str, str], task_columns: Mapping[str, str], has_tasks: bool) -> str:
    """Every copy of every trial, with its task's attributes. An attached attribute outranks the log's."""
    added, replaced = [], []
    taken = {*RESERVED, *trial_columns}
    for name, sql_type in task_columns.items():
        if name in _TASK_KEY:
            continue
        value = f"task.{identifier(name)}" if has_tasks else f"null::{sql_type}"
        if name in trial_columns and (name not in RESERVED or name in _SHARED_WITH_TASKS):
            cast = "" if sql_type == trial_columns[name] else "::varchar"
            replaced.append(f"coalesce({value}{cast}, trial.{identifier(name)}{cast}) as {identifier(name)}")
        else:
            taken.add(name := column_name(name, "task", taken))
            added.append(f", {value} as {identifier(name)}")
    replacements = f" replace ({', '.join(replaced)})" if replaced else ""
    join = " left join derived_task_attributes as task using (benchmark, task_id)" if has_tasks else ""
    return f"select trial.*{replacements}{''.join(added)} from derived_resolved as trial{join}"


def selection(columns: Sequence[str], by: Sequence[str], where: str | None, also: Sequence[str] = ()) -> str:
    """The copies that `where` keeps, with the `by` columns packed into the struct `grp`.

    Of the user's own columns only those in `also` are passed on. DuckDB prefers a column to an alias of the same name,
    so an attribute called `n_passed` would otherwise silently take the place of a report's own count.
    """
    public = [name for name in columns if name not in INTERNAL]
    for name in by:
        if name not in public:
            raise UsageError(
                f"Trials have no column {name!r} to group by.{suggest(name, public)} "
                '`evalsift sql "describe trials"` lists them.'
            )
    kept = ", ".join(identifier(name) for name in columns if name in DECLARED or name in also)
    packed = ", ".join(f"{identifier(name)} := {identifier(name)}" for name in by) or "scope := 'all'"
    return f"select {kept}, struct_pack({packed}) as grp from all_trials as trials{_condition(where)}"


def where_check(where: str) -> str:
    """A query that binds only if `where` names nothing but the columns that users can see."""
    return f"select 1 from (select * exclude ({', '.join(INTERNAL)}) from all_trials) as trials{_condition(where)}"


def renaming_hint(where: str, columns: Collection[str]) -> str:
    """Points out the user's columns that `where` may mean, but that had to take a prefix."""
    prefixed = (f"{prefix}_{word}" for word in re.findall(r"\w+", where) for prefix in ("task", "metadata"))
    return "".join(f" Did you mean {name!r}?" for name in prefixed if name in columns and name not in DECLARED)


def _condition(where: str | None) -> str:
    return f"\nwhere (\n{where}\n)" if where else ""
