"""The steps of the `validity` report."""

import polars as pl

from evalsift.analyze.request import Request
from evalsift.analyze.session import Session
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
    """A run that left no trial is in no group. It is judged when runs are, and otherwise only mentioned."""
    if request.where:
        return frame
    if not {"run", "run_id"} & set(request.by):
        request.notes.extend(message for (message,) in session.rows("from note_empty_runs"))
        return frame
    empty = session.frame("from empty_runs")
    shared = [name for name in empty.columns if name in frame.columns]
    return pl.concat([empty.select(shared), frame], how="diagonal_relaxed").select(frame.columns)
