"""The verdicts as they stood at each draw of an audit's sheet, which the store keeps in `audits/`.

A rule that is written from a sheet agrees with that sheet, so labels are set against the verdicts that came before.
A record holds only the failures that could have been drawn, since a sheet says nothing of any other.
"""

import hashlib
import io
import time
from pathlib import Path

import polars as pl

from evalsift.classify.labelled_trials import former_ids
from evalsift.errors import UsageError
from evalsift.store import atomic
from evalsift.store.snapshot import Snapshot

_FOLDER = "audits"
_PART = "-of-"  # in a record's name, between the names of all the verdicts and of those that it holds


def verdicts_now(snapshot: Snapshot) -> pl.DataFrame:
    """One row per counted failure."""
    failures = snapshot.derived("all_trials").filter("is_counted", pl.col("blame").is_not_null())
    is_override = pl.col("decided_by") == "override"
    return (
        failures.select("trial_id", "blame", "cause", "is_forgeable", is_override=is_override)
        .sort("trial_id")
        .collect()
    )


def seed_now(snapshot: Snapshot, seed: int) -> str:
    """Once verdicts have changed, a seed draws other trials: a rule may have been written from those it drew before."""
    drawn = {_whole(file.stem) for file in (snapshot.store / _FOLDER).glob("*.parquet")}
    others = drawn - {_name(verdicts_now(snapshot))}
    return f"{seed}/{len(others)}" if others else str(seed)


def record_draw(snapshot: Snapshot, trial_ids: pl.Series, selected: pl.DataFrame) -> str:
    """Keep the verdict of each `selected` failure, and when these were first drawn. Returns the name of the record."""
    whole = verdicts_now(snapshot)
    verdicts = whole.join(selected, on="trial_id", how="semi", maintain_order="left")
    name = _PART.join(dict.fromkeys([_name(whole), _name(verdicts)]))
    path = snapshot.store / _FOLDER / f"{name}.parquet"
    record = pl.read_parquet(path, glob=False) if path.exists() else verdicts.with_columns(drawn_at=None)
    now = pl.when(pl.col("trial_id").is_in(trial_ids.implode())).then(time.time())
    record.with_columns(drawn_at=pl.coalesce("drawn_at", now)).write_parquet(content := io.BytesIO())
    try:
        atomic.write_bytes(path, content.getvalue())
    except OSError:
        snapshot.warn(f"Cannot write to {snapshot.store}, so the sheet can be read only while no verdict changes.")
    return path.stem


def verdicts_at_draw(snapshot: Snapshot, labels: pl.DataFrame, path: str) -> pl.DataFrame | None:
    """From the record that the sheet's `draw` column names, or else the first that drew most of its trials."""
    records = {file.stem: _record(snapshot, file) for file in (snapshot.store / _FOLDER).glob("*.parquet")}
    names = set(labels["draw"].drop_nulls()) if "draw" in labels else set()
    if len({_whole(name) for name in names}) > 1:
        raise UsageError(f"{path} joins sheets that were drawn under different verdicts. Give one at a time.")
    if names and names <= records.keys():
        return pl.concat(records[name] for name in names).unique("trial_id").collect()
    for name in names:
        if _whole(name) == _name(verdicts := verdicts_now(snapshot)):
            return verdicts
        raise UsageError(f"The store has no record of the verdicts that {path} was drawn from. Use its own store.")
    is_labelled = pl.col("trial_id").is_in(labels["trial_id"].implode())
    times = {name: rows.filter(is_labelled).collect()["drawn_at"].drop_nulls() for name, rows in records.items()}
    matches = sorted((drawn.min(), name) for name, drawn in times.items() if 2 * len(drawn) > labels.height)
    return records[matches[0][1]].collect() if matches else None


def _record(snapshot: Snapshot, file: Path) -> pl.LazyFrame:
    """A trial that has since been moved or read again goes by its present id."""
    rows = pl.scan_parquet(file, glob=False).rename({"trial_id": "former_id"})
    renamed = rows.join(former_ids(snapshot), on="former_id", how="left", maintain_order="left")
    return renamed.with_columns(pl.coalesce("trial_id", "former_id")).unique("trial_id", keep="first")


def _whole(name: str) -> str:
    return name.partition(_PART)[0]


def _name(verdicts: pl.DataFrame) -> str:
    return "draw-" + hashlib.blake2b(verdicts.write_csv().encode(), digest_size=6).hexdigest()
