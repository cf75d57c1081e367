"""The threshold of `validity`, the reasons for each status, and the runs that left no trial."""

from collections.abc import Iterator

import polars as pl

from evalsift.analyze import reasons
from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
from evalsift.analyze.steps.warnings import exclusions
from evalsift.errors import UsageError


def prepare(session: Session, request: Request) -> None:
    if (given := request.options["threshold"]) == "":
        return
    try:
        threshold = float(given)
    except (TypeError, ValueError):
        threshold = 0
    if not 0 < threshold <= 1:
        raise UsageError(f"--threshold takes a share above 0 and up to 1, such as 0.1, not {given}.")
    session.set(invalid_threshold=threshold)


def finish(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    """A run that left no trial is in no group, so it gets a row only where runs are judged."""
    frame = reasons.worded(frame)
    if request.where or not {"run", "run_id"} & set(request.by):
        return frame
    ending = "the run ended with " + pl.col("error_type")
    why = pl.concat_str(pl.lit("nothing is scorable; no trial was found"), ending, separator="; ", ignore_nulls=True)
    empty = session.frame(
        "select run_id, run, 'invalid' as status, error_type, n_trials, n_planned as n_not_found, 0 as n_tasks, "
        "$invalid_threshold as threshold from runs where n_trials + n_uncounted = 0 order by run, run_id"
    )
    empty = empty.with_columns(reasons=why).drop("error_type")
    shared = [name for name in empty.columns if name in frame.columns]
    return pl.concat([empty.select(shared), frame], how="diagonal_relaxed").select(frame.columns)


def notes(frame: pl.DataFrame, session: Session, request: Request) -> Iterator[str]:
    if not request.where and not {"run", "run_id"} & set(request.by):
        yield from exclusions(frame, session, request)
