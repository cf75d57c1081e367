"""The CSV files that labels are written to: a review's, a judge's and an audit's sheet."""

from pathlib import Path

import polars as pl

from evalsift.analyze.home_folders import frame_without_home
from evalsift.classify.labelled_trials import ID_MARK, read_rows
from evalsift.errors import UsageError
from evalsift.present.formats import render
from evalsift.store import atomic

# A spreadsheet rewrites what looks like a number, a date, a truth value or a formula, such as the id 1234e567.
_SAFE_ID = r"^[0-9A-Za-z][\w./:#-]*$"
_LOOKS_LIKE_A_VALUE = r"(?i)^(?:[\d./:-]+(?:e-?\d+)?|true|false|\d*[./-]?[a-z]{3,9}[./-]?\d{0,4})$"


def safe_ids(rows: pl.DataFrame) -> pl.DataFrame:
    trial = pl.col("trial")
    is_safe = trial.str.contains(_SAFE_ID) & ~trial.str.contains(_LOOKS_LIKE_A_VALUE)
    return rows.with_columns(trial=pl.when(is_safe).then(trial).otherwise(ID_MARK + trial))


def earlier(path: Path, *columns: str) -> pl.DataFrame:
    """The rows of a file that is about to be written. One that lacks these columns is not ours to change."""
    if path.suffix.lower() != ".csv":
        raise UsageError(f"Labels are written as CSV, which any spreadsheet opens. Give {path.stem}.csv.")
    if not path.exists() or not path.stat().st_size:
        return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
    rows = read_rows(str(path))
    if not set(columns) <= set(rows.columns):
        raise UsageError(f"{path} exists, and lacks one of the columns {', '.join(columns)}. Give another file.")
    return rows


def write(rows: pl.DataFrame, path: Path) -> None:
    atomic.write_bytes(path, render(frame_without_home(rows, set(rows.columns) - {"trial"}), "csv").encode())
