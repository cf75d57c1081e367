"""The warnings of the `sensitivity` report."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from evalsift.analyze.steps.standings import group_name

if TYPE_CHECKING:
    from evalsift.analyze.request import Request
    from evalsift.analyze.session import Session

_MOST_NAMED = 3


def finish(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    rows = frame.filter(pl.col("policy") == request.policy)
    lift = pl.col("success_rate") - pl.col("as_run_rate")
    flattered = rows.filter(lift >= 0.01, pl.col("elsewhere_rate") < pl.col("success_rate"))
    missed = pl.col("n_cut_off") * (pl.col("success_rate") - pl.col("elsewhere_rate"))
    for row in flattered.sort(missed, descending=True, maintain_order=True).head(_MOST_NAMED).iter_rows(named=True):
        n_passed = round(row["elsewhere_rate"] * row["n_elsewhere"])
        request.notes.append(
            f"Excluding {row['n_excluded']} trial(s) lifts {group_name(row, request.by)} from {row['as_run_rate']:.1%} "
            f"to {row['success_rate']:.1%}, though those tasks pass {n_passed} "
            f"time(s) in {row['n_elsewhere']} elsewhere."
        )
    if (rows["n_common_tasks"] < rows["n_tasks"]).any():
        request.notes.append(
            "Ranked systems were scored on different tasks. `common_rate` is the score on those they share, "
            "and `evalsift report leaderboard --common-tasks` ranks by it."
        )
    return frame
