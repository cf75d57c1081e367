"""Warnings about trials and runs that were lost, and about leaving them out."""

from collections.abc import Iterator

import polars as pl

from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.wording import counted, group_name, listed

_MOST_NAMED = 3


def sensitivity(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    rows = frame.filter(pl.col("policy") == request.policy)
    lift = pl.col("success_rate") - pl.col("as_run_rate")
    flattered = rows.filter(lift >= 0.01, pl.col("elsewhere_rate") < pl.col("success_rate"))
    missed = pl.col("n_cut_off") * (pl.col("success_rate") - pl.col("elsewhere_rate"))
    for row in flattered.sort(missed, descending=True, maintain_order=True).head(_MOST_NAMED).iter_rows(named=True):
        n_passed = round(row["elsewhere_rate"] * row["n_elsewhere"])
        yield (
            f"Excluding {counted(row['n_excluded'], 'trial')} lifts {group_name(row, request.by)} from "
            f"{row['as_run_rate']:.1%} to {row['success_rate']:.1%}, though those tasks pass "
            f"{counted(n_passed, 'time')} in {row['n_elsewhere']} elsewhere."
        )
    if (rows["n_common_tasks"] < rows["n_tasks"]).any():
        yield (
            "Ranked systems were scored on different tasks. `common_rate` is the score on those they share, "
            "and `evalsift report leaderboard --common-tasks` ranks by it."
        )


def empty_runs(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if runs := [run for (run,) in session.rows("select run from empty_runs order by run")]:
        yield (
            f"No trial was found for {counted(len(runs), 'run')}, which no system is charged with: "
            f"{listed(runs, _MOST_NAMED)}. `evalsift check --runs` judges them."
        )


def unjudged_runs(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if not request.where and not {"run", "run_id"} & set(request.by):
        yield from empty_runs(frame, session, request)


def untimed(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    [(n_untimed,)] = session.rows(
        "select count(*) from cohort "
        "where coalesce(finished_at, started_at) is null and (is_lost(blame) or cause = 'no_model_response')"
    )
    if n_untimed:
        yield f"With no time recorded, {counted(n_untimed, 'lost or unanswered trial')} can only be placed by run."
