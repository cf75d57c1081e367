"""Write, scan and rewrite the Parquet parts of the fact tables."""

import uuid
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl

from evalsift.store.manifest import FACTS_FOLDER, Part, cannot_write
from evalsift.store.tables import FACTS


def write_part(store: Path, table: str, frame: pl.DataFrame) -> Part:
    """Write a new part. It is no part of the store, and may not be on disk, until a manifest names it."""
    path = store / FACTS_FOLDER / table / f"{uuid.uuid4().hex}.parquet"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        frame.write_parquet(path, compression="zstd", compression_level=1, statistics=False)
        content = path.read_bytes()
        return Part(table, path.name, frame.height, len(content), frame.width, zlib.crc32(content))
    except (OSError, pl.exceptions.PolarsError) as error:
        raise cannot_write(store, error) from error


def scan(store: Path, table: str, parts: Iterable[Part], path_column: str | None = None) -> pl.LazyFrame:
    """The rows of those `parts` that belong to `table`."""
    paths = [part.path(store) for part in parts if part.table == table]
    if not paths:
        empty = FACTS[table].empty().lazy()
        return empty.with_columns(pl.lit(None, pl.String).alias(path_column)) if path_column else empty
    return pl.scan_parquet(
        paths,
        schema=FACTS[table].schema,
        glob=False,
        hive_partitioning=False,
        missing_columns="insert",
        extra_columns="ignore",
        include_file_paths=path_column,
    )


def holding(store: Path, parts: Sequence[Part], table: str, key: str, values: pl.Series) -> list[Part]:
    """The parts of `table` that have a row whose `key` is in `values`."""
    rows = scan(store, table, parts, "part").filter(pl.col(key).is_in(values.implode()))
    names = {Path(path).name for path in rows.select("part").unique().collect()["part"]}
    return [part for part in parts if part.name in names]


def without_rows(store: Path, parts: Sequence[Part], is_dead: Mapping[str, pl.Expr]) -> list[Part]:
    """`parts`, less the rows that pass their table's test. Only a part that also has other rows is rewritten."""
    n_dead: dict[str, int] = {}
    for table in {part.table for part in parts} & is_dead.keys():
        counts = scan(store, table, parts, "part").filter(is_dead[table]).group_by("part").len().collect()
        n_dead |= {Path(path).name: n for path, n in counts.iter_rows()}
    kept = []
    for part in parts:
        if part.name not in n_dead:
            kept.append(part)
        elif n_dead[part.name] < part.n_rows:
            rest = scan(store, part.table, [part]).filter(~is_dead[part.table]).collect()
            kept.append(write_part(store, part.table, rest))
    return kept


def merge(store: Path, parts: Sequence[Part], groups: Iterable[list[Part]]) -> list[Part]:
    """`parts`, with each group of one table's parts replaced by a single one."""
    merged = list(parts)
    for group in groups:
        table, names = group[0].table, {part.name for part in group}
        merged = [part for part in merged if part.name not in names]
        merged.append(write_part(store, table, scan(store, table, group).collect()))
    return merged
