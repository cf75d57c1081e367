"""What a report was asked, and the Python steps that may go with its SQL."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalsift.analyze.catalog import Report
from evalsift.analyze.session import Session
from evalsift.errors import UsageError


@dataclass(frozen=True)
class Request:
    """A report and its checked arguments."""

    report: Report
    by: tuple[str, ...]
    policy: str
    weight: str
    where: str | None
    options: dict[str, Any]
    top: int | None = None


@dataclass(frozen=True)
class Steps:
    """`prepare` runs before a report's SQL, `finish` changes its rows, and each of `notes` warns about them.

    With `keeps_top`, `prepare` applies `--top` itself.
    """

    prepare: Callable[[Session, Request], None] | None = None
    finish: Callable[[pl.DataFrame, Session, Request], pl.DataFrame] | None = None
    notes: tuple[Callable[[pl.DataFrame, Session, Request], Iterable[str]], ...] = ()
    keeps_top: bool = False


def with_column(frame: pl.DataFrame, column: pl.Series, *, after: str) -> pl.DataFrame:
    """A report's rows with one more column, which SQL could not give."""
    if column.name in frame.columns:
        raise UsageError(f"The report has a column {column.name!r} of its own. Rename yours to group by it.")
    return frame.clone().insert_column(frame.get_column_index(after) + 1, column)
