"""Run the numbered selects of sql/staging, which pick each trial's copy and name it, and store their result."""

import functools
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import asdict

from evalsift.identify import scales
from evalsift.store.database import Database
from evalsift.store.quoting import identifier, literal
from evalsift.store.redaction import stored_names
from evalsift.store.snapshot import Snapshot
from evalsift.store.tables.resolved import RESERVED, column_name

MAX_METADATA_COLUMNS = 200
_ALIASED = {"task": "task_id"}


def build(snapshot: Snapshot) -> dict[str, Callable[[Path], None]]:
    """`resolved` has one row per copy of a trial, and `live_loads` one per file's latest read."""
    settings = snapshot.settings
    places = zip(stored_names(list(settings.naming)), settings.naming.values(), strict=True)
    path_options = [{"root": root, **asdict(given)} for root, given in places]
    aliases = {
        f"{kind}:{found}": wanted for kind, names in asdict(settings.aliases).items() for found, wanted in names.items()
    }
    database = Database(snapshot)
    database.set(
        path_options=json.dumps(sorted(path_options, key=lambda given: -len(given["root"]))),
        aliases=json.dumps(aliases),
        benchmarks=json.dumps([{"benchmark": name, **asdict(own)} for name, own in settings.benchmarks.items()]),
        system_depth=settings.system_depth,
        benchmark=settings.benchmark,
        scorer=settings.scorer,
        pass_threshold=settings.given_pass_threshold,
    )
    database.set(**_table_paths(database))
    database.rows("set preserve_insertion_order = false")
    for message in (*_idle_settings(database), *scales.warnings(database)):
        snapshot.warn(message)
    queries = {
        "resolved": _with_metadata_columns(database),
        "live_loads": "select load_id, source, path, run_path, root, state, n_bytes from loads where is_live",
    }
    return {table: functools.partial(database.write_parquet, query) for table, query in queries.items()}


def _table_paths(database: Database) -> dict[str, str]:
    """The paths that tables share with their repeats or their other conditions, and the words that could name those.

    `path_words` is empty if all have the same, or all were named.
    """
    query = "select load_id, if(run_path = path, without_extension(path), run_path), path <> root from loads"
    if not (tables := database.rows(f"{query} where source = 'table' and is_live")):
        return {"shared_paths": "[]", "path_words": "[]"}
    from evalsift.ingestion.inference.places import benchmark_paths, plain_words, system_paths

    paths = [path for _, path, _ in tables]
    rows = zip(tables, system_paths(paths), benchmark_paths(paths), strict=True)
    shared = [
        {"load_id": load, "system_path": system, "benchmark_path": benchmark if is_found else None}
        for (load, _, is_found), system, benchmark in rows
        if system or benchmark
    ]
    found = [{"load_id": load, "words": plain_words(path), "is_found": is_found} for load, path, is_found in tables]
    has_conditions = any(is_found for *_, is_found in tables) and len({each["words"] for each in found}) > 1
    return {"shared_paths": json.dumps(shared), "path_words": json.dumps(found if has_conditions else [])}


def _idle_settings(database: Database) -> Iterator[str]:
    """A setting that matches nothing would otherwise look as though it had been applied."""
    settings = database.snapshot.settings
    for scorer in sorted(filter(None, {settings.scorer, *(given.scorer for given in settings.naming.values())})):
        if not database.rows("select 1 from rewards where scorer = $name limit 1", {"name": scorer}):
            yield f"No trial has a scorer called {scorer!r}, so each kept its own reward."
    query = "select count(*), min(path) from systems join fact_trials using (copy_id) where is_too_shallow"
    for n_trials, path in database.rows(f"{query} and reason is null having count(*) > 0"):
        yield f"--system-depth is deeper than {n_trials:,} trials lie, such as {path}; they keep their own names."
    for kind, names in asdict(settings.aliases).items():
        in_use = set(database.rows(f"select distinct {_ALIASED.get(kind, kind)} from resolved_copies") if names else ())
        if idle := [found for found, wanted in names.items() if (wanted,) not in in_use]:
            yield f"No trial's {kind} is called {', '.join(map(repr, idle))}, as [aliases.{kind}] expects."


def _with_metadata_columns(database: Database) -> str:
    """`resolved_copies` with a column for each key of `metadata`, which is parsed once for them all."""
    keys = database.rows(f"select key, sql_type from metadata_keys limit {MAX_METADATA_COLUMNS + 1}")
    if len(keys) > MAX_METADATA_COLUMNS:
        database.snapshot.warn(f"Only the {MAX_METADATA_COLUMNS} commonest metadata keys became columns of `trials`.")
    taken = set(RESERVED)
    pointers, columns = [], ""
    for place, (key, sql_type) in enumerate(keys[:MAX_METADATA_COLUMNS], 1):
        taken.add(name := column_name(key, "metadata", taken))
        pointers.append("/" + key.replace("~", "~0").replace("/", "~1"))
        columns += f", try_cast(_values[{place}] as {sql_type}) as {identifier(name)}"
    if not keys:
        return "from resolved_copies"
    parsed = f"select *, json_extract_string(metadata, {literal(pointers)}) as _values from resolved_copies"
    return f"select * exclude (_values){columns} from ({parsed})"
