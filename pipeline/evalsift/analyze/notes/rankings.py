"""Warnings about setting scores side by side."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.wording import counted, group_name

_MOST_NAMED = {"invalid": 2, "suspect": 1}


def scope(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if request.options["common_tasks"]:
        [(n_tasks,)] = session.rows("select count(*) from kept_tasks")
        yield f"This counts only the {counted(n_tasks, 'task')} that every ranked system was scored on."
    if "benchmark" in request.by:
        return
    names = [name for (name,) in session.rows("select distinct unnest(benchmarks) from validity where n_trials > 0")]
    if len(names := sorted(names)) > 1:
        yield (
            f"These rows mix {len(names)} benchmarks, such as {names[0]} and {names[1]}, whose scores "
            f"do not compare. To keep them apart, use: --by {','.join(('benchmark', *request.by))}"
        )


def statuses(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    """Those with the most trials are named, since they are the likeliest to be quoted."""
    for status, n_named in _MOST_NAMED.items():
        marked = frame.filter(pl.col("status") == status).sort("n_trials", descending=True, maintain_order=True)
        notes = [
            f"{group_name(row, request.by)} is {status}: {row['reasons']}." for row in marked.head(n_named).to_dicts()
        ]
        if len(marked) > n_named:
            notes[-1] += (
                f" `evalsift check` gives the reasons for {counted(len(marked) - n_named, f'more {status} row')}."
            )
        yield from notes


def coverage(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    [(differ_in_tasks, n_unfinished, n_with_few_tasks)] = session.rows(
        """
        select
            count(distinct (peers, task_set)) filter (is_ranked) > count(distinct peers) filter (is_ranked),
            sum(n_unfinished),
            count(*) filter (has_few_tasks and n_tasks > 0)
        from validity
        where n_trials > 0
        """
    )
    if differ_in_tasks:
        yield "Ranked systems were scored on different tasks. Add --common-tasks to rank them on those they share."
    if n_unfinished:
        yield (
            f"No rate here includes the {counted(n_unfinished, 'trial')} that never ran or never finished. "
            "`evalsift report denominators` counts them as failures."
        )
    if n_with_few_tasks:
        yield (
            f"There is no rank for {counted(n_with_few_tasks, 'row')} with under "
            f"{session.snapshot.settings.min_coverage:.0%} of the benchmark's tasks. "
            "`min_coverage` in evalsift.toml sets that share."
        )
    n_single = len(frame.filter(pl.col("ci_low").is_null(), pl.col("success_rate").is_not_null()))
    if n_single and request.options["interval"] == "run":
        yield f"There is no run interval for {counted(n_single, 'row')} with fewer than two repeats of the benchmark."


def pass_at_k(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if n_rows := len(frame.filter(pl.col("n_tasks") > 0, pl.col("n_tasks_short") > 0)):
        yield (
            f"Tasks with fewer than k scored attempts (`n_tasks_short`) are left out of {counted(n_rows, 'row')}, "
            "which cannot be set beside rows that cover other tasks."
        )


def comparison(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if request.options["a"]:
        [(n_shared,)] = session.rows("select count(*) - count(distinct copy_id) from sided_trials")
        if n_shared:
            yield f"The two sides share {counted(n_shared, 'trial')}, which hides any difference."
        threshold = session.snapshot.settings.invalid_threshold
        yield from dict.fromkeys(note for row in frame.to_dicts() for note in _cautions(row, threshold))
    elif frame.is_empty():
        yield f"No two {request.options['between']}s were scored on a task in common."
    elif n_pairs := frame["differing_limits"].count():
        yield f"{counted(n_pairs, 'pair')} ran with different limits or resources; see `differing_limits`."


def _cautions(row: Mapping[str, Any], invalid_threshold: float) -> Iterator[str]:
    if row["differing_limits"]:
        yield f"The sides ran with different limits or resources: {row['differing_limits']}."
    for side in "ab":
        if (share := row[f"lost_share_{side}"]) >= invalid_threshold:
            yield f"{row[side]} lost {share:.0%} of its trials to infra or config, which may bias the difference."
        if (share := row[f"ungraded_share_{side}"]) >= invalid_threshold:
            yield f"{share:.0%} of the trials of {row[side]} have no reward and no known cause."
    if row["n_only_a"] or row["n_only_b"]:
        yield (
            f"This compares only the {counted(row['n_tasks'], 'task')} that both sides were scored on. "
            f"That leaves out {row['n_only_a']} of A's and {row['n_only_b']} of B's."
        )
    if row["n_changed_tasks"]:
        yield f"The sides have different checksums for {counted(row['n_changed_tasks'], 'task')}, which may differ."
