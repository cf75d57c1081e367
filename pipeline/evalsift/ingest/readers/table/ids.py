"""Ids for a table's runs and trials. Its own are kept only if another table could not use them for something else."""

from __future__ import annotations

import polars as pl

from evalsift.formats.tables import Sheet
from evalsift.ingest.values import make_id

_IDENTITY = ("benchmark", "system", "agent", "provider", "model", "task", "seed", "attempt")
_RESULT = (
    *("reward", "error_type", "error_message", "started_at", "finished_at", "duration_s"),
    *("input_tokens", "output_tokens", "reported_cost_usd"),
)
_COUNTER = r"^[\p{L}_ .:/#-]*[0-9]{0,7}$"
_UNIQUE_CHARS = 12


def with_ids(frame: pl.DataFrame, sheet: Sheet, *, is_export: bool) -> pl.DataFrame:
    """`frame` with `run_id` and `trial_id` in every row, and the ids as given in `run` and `trial_name`."""
    given_run = frame["run_id"].fill_null(frame["run"])
    is_global_run = is_export or _is_global(given_run)
    run_ids = {name: name if is_global_run else make_id(sheet.path, name) for name in given_run.drop_nulls().unique()}
    frame = frame.with_columns(
        run_id=given_run.replace(run_ids).fill_null(make_id(sheet.path)),
        run=pl.col("run").fill_null(given_run),
        trial_name=pl.coalesce("trial_name", "trial_id"),
    )
    given = frame["trial_id"]
    identity = [pl.col(name).cast(pl.String).fill_null("") for name in _IDENTITY]
    if not given.has_nulls() and (is_export or _names_trials(frame, identity)):
        _report_rivals(sheet, _has_rival(frame, given), "only one of them counts")
        return frame

    # A short name such as `t1` stands for one trial only together with its task and system. A bare number, or no id
    # at all, is only a place in this file, so that identical rows are separate trials.
    is_placed = pl.col("trial_id").str.contains(r"^[0-9.]+$").fill_null(True)
    scope = pl.when(is_placed).then("run_id").otherwise(given_run.fill_null(""))
    key = pl.concat_str(scope, pl.col("trial_id").fill_null(""), *identity, separator="\0")
    keys = (
        frame.select(key=key, is_placed=is_placed)
        .select(
            pl.concat_str(
                "key", pl.when("is_placed").then(pl.int_range(pl.len()).over("key")).otherwise(0), separator="\0"
            )
        )
        .to_series()
    )
    if (has_rival := _has_rival(frame, keys)).any():
        _report_rivals(sheet, has_rival, "each counts as a trial")
        keys = (keys + frame.select(_RESULT).to_struct().struct.json_encode()).zip_with(has_rival, keys)
    digests = pl.Series(map(make_id, keys), dtype=pl.String)
    return frame.with_columns(trial_id=pl.concat_str("trial_id", pl.lit(digests), separator="@", ignore_nulls=True))


def _has_rival(frame: pl.DataFrame, ids: pl.Series) -> pl.Series:
    """Whether each row is a finished trial that shares its id with another, of which it is no copy."""
    if ids.n_unique() == ids.len():
        return pl.repeat(False, ids.len(), eager=True)
    differs = pl.struct(_RESULT).n_unique().over("given", "status") > 1
    return frame.with_columns(given=ids).select(differs & (pl.col("status") == "finished")).to_series()


def _report_rivals(sheet: Sheet, has_rival: pl.Series, consequence: str) -> None:
    if has_rival.any():
        sheet.notes.append(
            f"{has_rival.sum():,} rows share a `trial_id` but differ in their results, first at "
            f"{sheet.place(has_rival.arg_true()[0])}; {consequence}. Remove any row that is out of date"
        )


def _names_trials(frame: pl.DataFrame, identity: list[pl.Expr]) -> bool:
    """Whether `trial_id` is made to be unique, and not merely from the task's name and a count."""
    given = frame["trial_id"]
    if frame.select(pl.col("trial_id").str.contains(pl.col("task"), literal=True).all()).item():
        return False
    return _is_global(given) and frame.select("trial_id", *identity).n_unique() == given.n_unique()


def _is_global(ids: pl.Series) -> bool:
    is_long = (ids.str.len_chars() >= _UNIQUE_CHARS).all()
    return bool(is_long and 2 * ids.str.contains(_COUNTER).sum() < ids.count())
