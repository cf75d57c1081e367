"""`--common-tasks`, the reasons for each status, and the warnings about setting scores side by side."""

from collections.abc import Iterator

import polars as pl

from evalsift.analyze import reasons
from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.analyze.steps import identity
from evalsift.errors import UsageError
from evalsift.wording import counted, group_name, listed

_MOST_NAMED = {"invalid": 2, "unfinished": 1, "suspect": 1}


def prepare(session: Session, request: Request) -> None:
    if request.options["common_tasks"] and not keep_common_tasks(session, request, request.where or "true"):
        raise UsageError("There is no task that every ranked system was scored on. Choose systems with --where.")


def keep_common_tasks(session: Session, request: Request, where: str) -> int:
    """Narrow `where` to the tasks that every ranked group was scored on, and count them."""
    tasks = session.frame(
        "select benchmark, task_id from common_tasks where policy = $policy group by all having bool_and(is_common)"
    )
    invalid = session.rows("select distinct grp::varchar from group_scores where status = 'invalid'")
    session.set(invalid_groups=[group for (group,) in invalid])
    session.register("kept_tasks", tasks)
    kept = "(benchmark, task_id) in (select (kept.benchmark, kept.task_id) from kept_tasks as kept)"
    session.select(request.by, f"(\n{where}\n) and {kept}", request.report.also_by)
    return len(tasks)


def finish(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    return reasons.worded(frame)


def notes(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    for warn in (_scope, _statuses, _coverage, identity.first_findings):
        yield from warn(frame, session, request)


def _scope(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if request.options["common_tasks"]:
        [(n_tasks,)] = session.rows("select count(*) from kept_tasks")
        yield f"This counts only the {counted(n_tasks, 'task')} that every ranked system was scored on."
        asked = f"select benchmark from all_trials where (\n{request.where or 'true'}\n)"
        if absent := session.rows(f"{asked} except select benchmark from kept_tasks"):
            yield f"Left out, with no such task: {listed(sorted(name for (name,) in absent), 3)}."
    if "benchmark" in request.by:
        return
    names = [
        name for (name,) in session.rows("select distinct unnest(benchmarks) from group_scores where n_trials > 0")
    ]
    if len(names := sorted(names)) > 1:
        yield (
            f"These rows mix {len(names)} benchmarks, such as {names[0]} and {names[1]}, whose scores "
            f"do not compare. To keep them apart, use: --by {','.join(('benchmark', *request.by))}"
        )


def _statuses(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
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


def _coverage(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    [(differ_in_tasks, n_unfinished, n_with_few_tasks)] = session.rows(
        """
        select
            count(distinct (peers, task_set)) filter (is_ranked) > count(distinct peers) filter (is_ranked),
            sum(n_unfinished),
            count(*) filter (has_few_tasks and n_tasks > 0)
        from group_scores
        where policy = $policy and n_trials > 0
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
    n_single = len(
        frame.filter(
            "has_score", pl.when(ranked_by="success_rate").then("ci_low").otherwise("mean_reward_ci_low").is_null()
        )
    )
    if n_single and request.options["interval"] == "run":
        yield f"There is no run interval for {counted(n_single, 'row')} with fewer than two repeats of the benchmark."
