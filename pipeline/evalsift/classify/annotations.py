"""A user's own labels for trials. Each column is kept in the store as a file named for its content."""

import io
import os
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from evalsift.classify.labelled_trials import NAMING_COLUMNS, NARROWING_COLUMNS, find_trials, former_ids, one_per_trial
from evalsift.errors import UnreadableError, UsageError
from evalsift.formats.tables import column_name as tidy_name
from evalsift.formats.tables import read_sheet
from evalsift.store import atomic, linked
from evalsift.store.manifest import cannot_write
from evalsift.store.redaction import redact_column
from evalsift.store.snapshot import Snapshot
from evalsift.store.tables.resolved import RESERVED, column_name

_KEYS = (*NAMING_COLUMNS, *NARROWING_COLUMNS)


def column(snapshot: Snapshot, name: str) -> pl.LazyFrame:
    """`trial_id` and one annotation. A label follows a trial whose id has changed, and the latest label holds."""
    values = _stored(snapshot.store, name, snapshot.settings.annotations[name]).with_row_index("order").lazy()
    followed = values.rename({"trial_id": "former_id"}).join(former_ids(snapshot), on="former_id").drop("former_id")
    values = pl.concat([values, followed], how="diagonal").sort("order").unique("trial_id", keep="last")
    return values.select("trial_id", pl.col("value").alias(name))


def added(store: Path, earlier: Mapping[str, str], columns: Mapping[str, pl.DataFrame]) -> dict[str, str]:
    """`Settings.annotations`, with the values of `columns` stored after those of the other trials."""
    entries = dict(earlier)
    for name, values in columns.items():
        kept = _stored(store, name, earlier[name]) if name in earlier else values
        kept = kept.join(values, on="trial_id", how="anti", maintain_order="left")
        batches = [batch for batch in (kept, values) if batch.height] or [values]
        dtypes = {batch.schema["value"] for batch in batches}
        if len(dtypes) > 1 and not all(dtype.is_numeric() for dtype in dtypes):
            batches = [batch.cast({"value": pl.String}) for batch in batches]
        entries[name] = _write(store, pl.concat(batches, how="vertical_relaxed"))
    return entries


def replaced(store: Path, earlier: Mapping[str, str], rows: pl.DataFrame) -> dict[str, str]:
    """`Settings.annotations`, with each column of `rows` but `trial_id` in place of any of that name."""
    names = rows.drop("trial_id").columns
    return {**earlier, **{name: _write(store, rows.select("trial_id", value=name).drop_nulls()) for name in names}}


def columns_of(
    snapshot: Snapshot, source: pl.DataFrame | str | os.PathLike[str]
) -> tuple[dict[str, pl.DataFrame], list[str]]:
    """`trial_id` and `value` for each column that does not name the trial, by its name in `trials`; and warnings."""
    if not isinstance(source, pl.DataFrame | str | os.PathLike):
        raise UsageError(f"Give a polars frame or a file's path, not a {type(source).__name__}.")
    label = "the frame" if isinstance(source, pl.DataFrame) else os.fspath(source)
    table = _of_frame(source) if isinstance(source, pl.DataFrame) else _of_file(label)
    keys = [name for name in table.columns if name in _KEYS]
    given = table.drop(keys).columns
    if not given:
        raise UsageError(f"There is nothing to attach: {label} has only columns that name trials ({', '.join(keys)}).")
    named = table.select(pl.col(keys).cast(pl.String)).with_row_index("row", 1)
    found, warnings = find_trials(named, snapshot.derived("resolved"), label, snapshot)
    if found.is_empty():
        raise UsageError(f"No row of {label} names exactly one trial in the store. A column `trial_id` does.")
    table = table[found["row"] - 1]
    columns = [*snapshot.derived("all_trials").collect_schema(), *snapshot.settings.tags]
    taken = {*RESERVED, *columns, "n_trials"} - snapshot.settings.annotations.keys()
    entries: dict[str, pl.DataFrame] = {}
    for name in given:
        values = found.select("row", "trial_id", value=table[name]).drop_nulls("value")
        free = column_name(name, "annotation", {*taken, *entries})
        if free != name:
            warnings.append(
                f"The column {name!r} of {label} is attached as {free!r}, since `trials` cannot take that name."
            )
        values = one_per_trial(values, label, ["value"], f"`{name}` for ").sort("trial_id")
        entries[free] = values.select("trial_id", value=redact_column(values["value"].alias(name)))
    return entries, warnings


def _of_file(path: str) -> pl.DataFrame:
    try:
        return read_sheet(path, expected=_KEYS).to_frame(as_text=_KEYS)
    except UnreadableError as error:
        raise UsageError(f"Cannot read {error}") from error


def _of_frame(frame: pl.DataFrame) -> pl.DataFrame:
    names = [tidy_name(name) or "unnamed" for name in frame.columns]
    if len(set(names)) < len(names):
        raise UsageError(f"Two columns of the frame differ only in case or punctuation: {', '.join(frame.columns)}.")
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
            raise UsageError(
                f"The column {name!r} holds {dtype}. An annotation is text, a number, a time or a boolean."
            )
    words = pl.selectors.categorical() | pl.selectors.enum() | pl.selectors.by_dtype(pl.Null)
    plain = frame.with_columns(words.cast(pl.String), pl.selectors.float().fill_nan(None))
    return plain.rename(dict(zip(frame.columns, names, strict=True)))


def _stored(store: Path, name: str, digest: str) -> pl.DataFrame:
    path = _path(store, digest)
    try:
        return pl.read_parquet(path.read_bytes())
    except (OSError, pl.exceptions.PolarsError) as error:
        raise UsageError(f"Cannot read {path}, which holds {name!r}. `evalsift untag {name}` forgets it.") from error


def _write(store: Path, values: pl.DataFrame) -> str:
    values.write_parquet(content := io.BytesIO())
    digest = linked.digest(content.getvalue())
    try:
        atomic.write_bytes(_path(store, digest), content.getvalue())
    except OSError as error:
        raise cannot_write(store, error) from error
    return digest


def _path(store: Path, digest: str) -> Path:
    return store / "annotations" / f"{digest}.parquet"
