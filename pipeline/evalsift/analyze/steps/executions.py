"""The steps of the executions report that its SQL cannot take."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    from evalsift.analyze.request import Request
    from evalsift.analyze.session import Session


def prepare(session: Session, request: Request) -> None:
    session.set(is_filtered=request.where is not None)


def finish(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    if frame.is_empty():
        request.notes.append(
            "There are no executions. They come from calls of a Python tool, not from `python` run in a shell, "
            "and from .jsonl files of execution records."
        )
    return frame
