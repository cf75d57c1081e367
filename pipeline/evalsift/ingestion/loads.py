"""Compare what is on disk with what the store has read, and drop the rows that newer readings replace."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import polars as pl

from evalsift.formats.buckets import is_address
from evalsift.ingestion.discover import reader_versions
from evalsift.store.manifest import Part
from evalsift.store.parts import scan, without_rows, write_part
from evalsift.store.redaction import REDACTED_NAME_START, stored_names
from evalsift.store.tables import FACTS

_MOUNT_POINT = re.compile(r"/(?:Volumes|mnt|net|(?:run/)?media(?:/[^/]+)?)/[^/]+")


def latest(store: Path, parts: Sequence[Part]) -> pl.LazyFrame:
    """One row per unit: its latest reading and state."""
    return scan(store, "loads", parts).filter(pl.col("generation") == pl.col("generation").max().over("unit_id"))


def is_under(path: pl.Expr, roots: Iterable[str]) -> pl.Expr:
    tests = ((path == root) | path.str.starts_with(root.rstrip(os.sep) + os.sep) for root in roots)
    return pl.any_horizontal(pl.lit(False), *tests)


def drop_outdated(
    store: Path, parts: Sequence[Part], new: Sequence[Part], roots: Sequence[str], seen: Iterable[int]
) -> list[Part]:
    """`parts` and `new`, less what an older reader made of files that are still there.

    What the new reading lacks was that reader's mistake, and so is a unit that is no longer found.
    """
    versions = reader_versions()
    current = pl.col("source").replace_strict(versions, default=None, return_dtype=pl.Int64)
    old = latest(store, parts).filter(current.is_not_null(), pl.col("reader_version").ne_missing(current)).collect()
    if old.is_empty():
        return [*parts, *new]
    roots = stored_names(list(roots))
    is_read_anew = pl.col("path").is_in(scan(store, "loads", new).select("path").collect()["path"].implode())
    is_named_alone = (pl.col("path") == pl.col("root")) & ~pl.col("root").is_in(roots) & ~is_read_anew
    was_seen = pl.col("unit_id").is_in(pl.Series(list(seen), dtype=pl.Int64).implode())
    was_sought = is_under(pl.col("path"), roots) | pl.col("root").is_in(roots)
    unseen = old.filter(was_sought, ~was_seen, ~is_named_alone, pl.col("state") != "gone")
    mistaken = unseen.filter(pl.Series([_holds_anything(path) is True for path in unseen["path"]], dtype=pl.Boolean))
    dead = pl.concat(
        [
            old.lazy().join(scan(store, "loads", new), on="unit_id", how="semi").select("load_id"),
            scan(store, "loads", parts).join(mistaken.lazy(), on="unit_id", how="semi").select("load_id"),
        ]
    ).collect()
    return [*without_loads(store, parts, dead["load_id"]), *new]


def mark_vanished(
    store: Path,
    parts: Sequence[Part],
    roots: Sequence[str],
    seen: Iterable[int],
    accounted: Collection[str],
    generation: int,
) -> list[Part]:
    """A part that marks the units under `roots` that were not `seen`, and those elsewhere whose run has been removed.

    A unit is `gone` if its run survives, and `missing` if the whole run was deleted or cannot be reached.
    """
    roots = stored_names(list(roots))
    was_seen = pl.col("unit_id").is_in(pl.Series(list(seen), dtype=pl.Int64).implode())
    loads = latest(store, parts).filter(pl.col("state") != "gone").with_columns(was_seen=was_seen)
    was_sought = is_under(pl.col("path"), roots) | pl.col("root").is_in(list(roots))
    elsewhere = loads.filter(~was_sought, ~was_seen, state="present").select("run_path").unique().collect()
    removed = pl.Series([path for path in elsewhere["run_path"] if _holds_anything(path) is False], dtype=pl.String)
    vanished = (
        loads.with_columns(
            run_survives=(pl.col("was_seen") & (pl.col("source") != "unreadable")).any().over("run_path")
        )
        .filter(was_sought | pl.col("run_path").is_in(removed.implode()), ~pl.col("was_seen"))
        .collect()
    )
    if vanished.is_empty():
        return []
    exists = pl.col("path").is_in([path for path in vanished["path"] if os.path.isfile(path)])
    # A named file stands alone, unless the walk of the folder around it has accounted for it.
    is_named_file = exists & (pl.col("path") == pl.col("root")) & ~pl.col("root").is_in(list(roots))
    is_named_file &= ~pl.col("path").is_in([path for path in vanished["path"] if path in accounted])
    is_gone = pl.col("run_survives") | exists | (pl.col("source") == "unreadable")
    state = pl.when(is_gone).then(pl.lit("gone")).otherwise(pl.lit("missing"))
    changed = vanished.filter(~is_named_file, state != pl.col("state")).with_columns(
        state=state, generation=pl.lit(generation, pl.Int64)
    )
    return [write_part(store, "loads", changed.select(FACTS["loads"].schema.names()))] if changed.height else []


def drop_replaced(store: Path, parts: Sequence[Part]) -> list[Part]:
    """Drop what a later reading of the same unit repeats. A trial that the later reading lacks is kept."""
    units = scan(store, "loads", parts).select("load_id", "unit_id").unique()
    current = latest(store, parts).select("load_id", "unit_id")
    old_loads = units.join(current, on="load_id", how="anti").collect()
    if old_loads.is_empty():
        return list(parts)
    trials = scan(store, "trials", parts).select("load_id", "copy_id", "trial_id", "alias_id")
    old = trials.join(old_loads.lazy(), on="load_id")
    new = trials.join(current, on="load_id")
    new_ids = pl.concat([new.select("unit_id", "trial_id"), new.select("unit_id", trial_id="alias_id")])
    repeated = old.join(new_ids, on=["unit_id", "trial_id"], how="semi").collect()
    emptied = old_loads.join(old.collect().join(repeated, on="copy_id", how="anti"), on="load_id", how="anti")
    is_dead = _rows_of(old_loads["load_id"], repeated["copy_id"])
    is_dead["loads"] = pl.col("load_id").is_in(emptied["load_id"].implode())
    return without_rows(store, parts, is_dead)


def drop_deleted_runs(store: Path, parts: Sequence[Part], *, force: bool) -> tuple[list[Part], list[str], list[str]]:
    """Drop every row of the runs none of whose logs exist any more.

    Also returns the paths of those runs, and of those that were spared since their disk may only be unmounted.
    """
    was_found = pl.col("state").sort_by("generation").last().over("unit_id") == "present"
    loads = scan(store, "loads", parts).select("load_id", "path", "run_path", "root", was_found=was_found).collect()
    exists = pl.lit(pl.Series([_holds_anything(path) for path in loads["path"]], dtype=pl.Boolean))
    dead = loads.with_columns(exists=exists.fill_null(pl.col("was_found")))
    dead = dead.filter(~pl.col("exists").any().over("run_path"))
    spared = {
        run
        for run, root in dead.select("run_path", "root").unique().iter_rows()
        if not force and not is_address(run) and (dead.height == loads.height or _may_be_unmounted(run, root))
    }
    dead = dead.filter(~pl.col("run_path").is_in(list(spared)))
    return without_loads(store, parts, dead["load_id"]), sorted(set(dead["run_path"])), sorted(spared)


def _may_be_unmounted(run_path: str, root: str) -> bool:
    """An unmounted disk leaves an empty folder, or takes its mount point away, and with it more than was ingested."""
    if not os.path.exists(os.path.dirname(root)) or (_MOUNT_POINT.fullmatch(root) and not os.path.exists(root)):
        return True
    nearest = next((path for path in (run_path, *map(str, Path(run_path).parents)) if os.path.exists(path)), run_path)
    return _holds_anything(nearest) is False


def shown_loads(store: Path, parts: Sequence[Part], units: Iterable[int], unreached: Sequence[str]) -> pl.Series:
    """The readings of these units, of what has gone from their runs, and of what was last seen below `unreached`."""
    is_found = pl.col("unit_id").is_in(pl.Series(list(units), dtype=pl.Int64).implode())
    is_found |= is_under(pl.col("path"), stored_names(list(unreached))) & (pl.col("state") == "present")
    shown = latest(store, parts).filter(is_found | ((pl.col("state") == "gone") & is_found.any().over("run_path")))
    return scan(store, "loads", parts).join(shown, on="unit_id", how="semi").select("load_id").collect()["load_id"]


def with_loads_only(store: Path, parts: Sequence[Part], loads: pl.Series) -> tuple[list[Part], list[Part]]:
    """The parts that hold these readings and their trials, and those that hold everything else."""
    is_theirs = _rows_of(loads, _copies_in(store, parts, loads))
    inside = without_rows(store, parts, {table: ~test for table, test in is_theirs.items()})
    whole = set(inside)
    return inside, without_rows(store, [part for part in parts if part not in whole], is_theirs)


def without_loads(store: Path, parts: Sequence[Part], dead: pl.Series) -> list[Part]:
    """`parts`, less these readings and all their trials."""
    if dead.is_empty():
        return list(parts)
    return without_rows(store, parts, _rows_of(dead, _copies_in(store, parts, dead)))


def _copies_in(store: Path, parts: Sequence[Part], loads: pl.Series) -> pl.Series:
    trials = scan(store, "trials", parts).filter(pl.col("load_id").is_in(loads.implode()))
    return trials.select("copy_id").collect()["copy_id"]


def _rows_of(loads: pl.Series, copies: pl.Series) -> dict[str, pl.Expr]:
    """By table, the test for a row of these readings or, in the tables of trials, of these copies."""
    values = {"load_id": loads, "copy_id": copies}
    keys = {table.name: table.keys[-1].name for table in FACTS.values() if table.keys}
    return {table: pl.col(key).is_in(values[key].implode()) for table, key in keys.items()}


def _holds_anything(path: str) -> bool | None:
    """None if only a walk can tell: in a bucket or an archive, or where the real name was not stored."""
    if is_address(path) or "\ufffd" in path or REDACTED_NAME_START in path:
        return None
    try:
        with os.scandir(path) as entries:
            return next(entries, None) is not None
    except FileNotFoundError:
        return False
    except NotADirectoryError:
        return True if os.path.exists(path) else None
    except OSError:  # it may not be read
        return True
