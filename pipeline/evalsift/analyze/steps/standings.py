"""The leaderboard's steps outside SQL: narrowing to the common tasks, and writing its warnings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from evalsift.analyze.steps.identity import store_option
from evalsift.errors import UsageError

if TYPE_CHECKING:
    from evalsift.analyze.request import Request
    from evalsift.analyze.session import Session

_MOST_NAMED = {"invalid": 2, "suspect": 1}


def prepare(session: Session, request: Request) -> None:
    session.set(store_option=store_option(session))
    if not request.options["common_tasks"]:
        return
    tasks = session.frame("from common_tasks")
    if tasks.is_empty():
        raise UsageError("There is no task that every ranked system was scored on. Choose systems with --where.")
    session.register("kept_tasks", tasks)
    kept = "(benchmark, task_id) in (select (kept.benchmark, kept.task_id) from kept_tasks as kept)"
    session.select(request.by, f"(\n{request.where}\n) and {kept}" if request.where else kept)
    request.notes.append(f"Only the {len(tasks)} task(s) that every ranked system was scored on are counted.")


def finish(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    # A user's column may have the name of one of these, such as `benchmarks`.
    hidden = frame["for_notes"].struct.unnest()
    rows = frame.with_columns(hidden.rename(lambda name: f"_{name}"))
    if (
        len(benchmarks := rows["_benchmarks"].explode().drop_nulls().unique().sort()) > 1
        and "benchmark" not in request.by
    ):
        request.notes.append(
            f"These rows mix {len(benchmarks)} benchmarks, such as {benchmarks[0]} and {benchmarks[1]}, whose scores "
            f"do not compare. To keep them apart, use: --by {','.join(('benchmark', *request.by))}"
        )
    request.notes.extend(_status_notes(rows, request.by))
    request.notes.extend(_coverage_notes(rows, session.snapshot.settings.min_coverage))
    if request.options["interval"] == "run" and (
        n_single := len(rows.filter(pl.col("ci_low").is_null() & pl.col("success_rate").is_not_null()))
    ):
        request.notes.append(f"{n_single} row(s) repeated the benchmark fewer than two times, so have no run interval.")
    return frame.drop("for_notes")


def group_name(row: Mapping[str, Any], by: Sequence[str]) -> str:
    """What a message calls a report's row."""
    name = ", ".join(str(row[column]) for column in by if column != "benchmark")
    if "benchmark" in by:
        return f"{name} on {row['benchmark']}" if name else str(row["benchmark"])
    return name or "The whole selection"


def _status_notes(rows: pl.DataFrame, by: Sequence[str]) -> Iterator[str]:
    """Those with the most trials are named, since they are the likeliest to be quoted."""
    for status, n_named in _MOST_NAMED.items():
        marked = rows.filter(pl.col("status") == status).sort("n_trials", descending=True, maintain_order=True)
        notes = [f"{group_name(row, by)} is {status}: {row['reasons']}." for row in marked.head(n_named).to_dicts()]
        if len(marked) > n_named:
            notes[-1] += f" {len(marked) - n_named} more row(s) are {status}; `evalsift check` gives the reasons."
        yield from notes


def _coverage_notes(rows: pl.DataFrame, min_coverage: float) -> Iterator[str]:
    rankings = rows.filter(pl.col("rank").is_not_null()).group_by("_peers").agg(pl.col("_task_set").n_unique())
    if (rankings["_task_set"] > 1).any():
        yield "Ranked systems were scored on different tasks. Add --common-tasks to rank them on those they share."
    if n_unfinished := rows["_n_unfinished"].sum():
        yield (
            f"{n_unfinished} trial(s) never ran or never finished, and are in no rate here. "
            "`evalsift report denominators` counts them as failures."
        )
    if n_sparse := len(rows.filter(pl.col("_is_sparse") & pl.col("success_rate").is_not_null())):
        yield (
            f"{n_sparse} row(s) cover under {min_coverage:.0%} of their benchmark's tasks, and are not ranked. "
            "`min_coverage` in evalsift.toml sets that share."
        )
