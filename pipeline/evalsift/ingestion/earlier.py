"""What a store has read before. This asks DuckDB, which starts much faster than polars."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalsift.errors import StoreError
from evalsift.ingestion.discover import reader_versions
from evalsift.store.manifest import Part, read_manifest
from evalsift.store.quoting import OFFLINE, read_parquet

_OF_MANY_FILES = "source in ('table', 'records') and run_path <> path"


def known_stamps(store: Path, parts: Sequence[Part]) -> dict[int, int]:
    """The stamp of each unit that was present when last looked for."""
    return dict(_present(store, parts, "unit_id, stamp"))


def outdated_roots(store: Path, given: Sequence[str]) -> list[str]:
    """The paths of earlier ingests that an older reader read, deepest first, so that each unit keeps its own.

    A table waits until it is named, since the settings may by now describe another table's columns.
    """
    versions = reader_versions()
    try:
        rows = _present(store, read_manifest(store).whole().parts, "distinct root, source, reader_version")
    except StoreError:  # a writer removed a part, or else taking the lock will say what is wrong
        return []
    outdated = {
        (root, source == "table" and os.path.isfile(root))
        for root, source, version in rows
        if version != versions.get(source, version) and os.path.exists(root)
    }
    if tables := sorted(root for root, is_table in outdated if is_table and root not in given):
        message = "An older evalsift read %s. Ingest it again, with the same settings, for the corrections since."
        logging.getLogger("evalsift").warning(message, ", ".join(tables))
    return sorted((root for root, is_table in outdated if not is_table), key=lambda root: (-len(root), root))


def whole_roots(store: Path, given: Sequence[str]) -> list[str]:
    """`given`, with each part of a stored run of many files replaced by the path under which that run was found.

    Read on its own, the part would take the place of the whole, or count beside it.
    """
    with suppress(StoreError):  # taking the lock will say what is wrong
        parts = read_manifest(store).whole().parts
        runs = _present(store, parts, "load_id, run_path, root", _OF_MANY_FILES)
        wholes = {
            path: root
            for load, run, root in runs
            for path in given
            if root != path and f"{path}{os.sep}".startswith(f"{run}{os.sep}") and os.path.isdir(root)
            if _holds_trials(store, parts, load, path)
        }
        return list(dict.fromkeys(wholes.get(path, path) for path in given))
    return list(given)


def _holds_trials(store: Path, parts: Sequence[Part], load: int, path: str) -> bool:
    from evalsift.store.parts import scan

    files = scan(store, "trials", parts).filter(load_id=load).select("path").collect()["path"]
    return (files + os.sep).str.starts_with(path + os.sep).any()


def _present(store: Path, parts: Sequence[Part], columns: str, condition: str = "true") -> list[tuple[Any, ...]]:
    if not (paths := [part.path(store) for part in parts if part.table == "loads"]):
        return []
    import duckdb

    query = f"""
        with stored as (
            from {read_parquet(paths, ", union_by_name = true")}
            union all by name
            select null::bigint as reader_version where false
        ),
        latest as (from stored qualify generation = max(generation) over (partition by unit_id))
        select {columns} from latest where state = 'present' and {condition}
    """
    try:
        with duckdb.connect(config={**OFFLINE, "threads": 1}) as connection:  # more only add to the time
            return connection.execute(query).fetchall()
    except duckdb.Error as error:
        raise StoreError(f"The store at {store} is damaged: {error}. Ingest into a new --store.") from error
