"""The steps around the `confusion` report: choose its two axes, and name the output's columns after them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from evalsift.errors import UsageError
from evalsift.wording import suggest

if TYPE_CHECKING:
    import polars as pl

    from evalsift.analyze.request import Request
    from evalsift.analyze.session import Session

_RESULT_COLUMNS = ("ending", "blame", "cause", "rule", "is_success", "reward", "error_type", "stop_reason", "phase")


def prepare(session: Session, request: Request) -> None:
    rows, columns, groups = _axes(request)
    known = list(session.columns("all_trials"))
    for name in (rows, columns):
        if name not in known:
            raise UsageError(
                f"Trials have no column {name!r} to tabulate.{suggest(name, known)} "
                '`evalsift sql "describe trials"` lists them.'
            )
    if rows == columns:
        raise UsageError(f"--rows and --columns are both {rows!r}. Give two different columns.")
    session.select(groups, request.where, also=(rows, columns))
    session.set(rows=rows, columns=columns)


def finish(frame: pl.DataFrame, session: Session, request: Request) -> pl.DataFrame:
    rows, columns, groups = _axes(request)
    if not groups:
        frame = frame.drop("scope", strict=False)
    if frame.is_empty():
        request.notes.append(f"No selected trial has a {rows}. Attach task attributes with `ingest --tasks FILE`.")
    elif columns == "ending" and frame["column_value"].eq("no_ending").all():
        request.notes.append("No selected trial records an ending. Try --columns blame or --columns cause.")
    if "ending" not in (rows, columns):
        frame = frame.drop("is_expected", "no_ending_breakdown")
    names = {"row_value": rows, "column_value": columns}
    return frame.rename({old: f"{new}_value" if new in frame.columns else new for old, new in names.items()})


def _axes(request: Request) -> tuple[str, str, list[str]]:
    """The rows, the columns and the groups. `--by label,blame` names the two axes, and `--by system,tier` groups."""
    rows, columns, by = request.options["rows"], request.options["columns"], request.by
    if request.options == request.report.options and by:
        if rows in by[:-1] and (by[-2] == rows or by[-1] in _RESULT_COLUMNS):
            columns = by[-1]
        elif by[-1] in _RESULT_COLUMNS:
            rows, columns = by[-2] if len(by) > 1 else rows, by[-1]
    return rows, columns, [name for name in by if name not in (rows, columns)]
