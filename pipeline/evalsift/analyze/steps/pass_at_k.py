"""Check the `pass-at-k` report's option, and say where a figure rests on fewer tasks."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from evalsift.errors import UsageError

if TYPE_CHECKING:
    from evalsift.analyze.request import Request
    from evalsift.analyze.session import Session


def prepare(session: Session, request: Request) -> None:
    for k in request.options["k"]:
        if not (k.isascii() and k.isdecimal() and len(k) < 10 and int(k) > 0):
            raise UsageError(f"--k takes whole numbers from 1, such as 1,5, not {k!r}.")


def finish(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    if n_rows := len(frame.filter(pl.col("n_tasks") > 0, pl.col("n_tasks_short") > 0)):
        request.notes.append(
            f"{n_rows} row(s) leave out tasks with fewer than k scored attempts (`n_tasks_short`), "
            "so they cannot be set beside rows that cover other tasks."
        )
    if request.weight == "trial":
        request.notes.append("pass@k is a mean over tasks, so --weight trial does not change it.")
    return frame
