"""Store the result of the staging views that pick each trial's copy and name it, so that reports start fast."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from evalsift.identify import scales
from evalsift.store.database import Database
from evalsift.store.quoting import identifier, literal
from evalsift.store.redaction import stored_names
from evalsift.store.snapshot import Snapshot
from evalsift.store.tables.resolved import RESERVED, column_name

MAX_METADATA_COLUMNS = 200
# Each of these is computed once, in this order, since DuckDB would plan a view again for each use.
_STEPS = (
    *("fact_loads", "fact_runs", "fact_trials", "loads", "renamed_loads", "load_places", "namesakes"),
    *("uncounted_copies", "chosen_scores", "run_names", "placed_copies", "respelled_tasks", "identified_copies"),
    *("later_attempts", "reward_scales"),
)
# In a large store these would fill the memory, so their rows stream past the others to the file.
_LARGE_STEPS = ("fact_loads", "fact_trials", "loads", "placed_copies", "identified_copies")
_SMALL_STORE_TRIALS = 30_000
_ALIASED_COLUMNS = {"benchmark": "chosen_benchmark", "system": "chosen_system", "task": "task_id"}


def build(snapshot: Snapshot) -> dict[str, Callable[[Path], None]]:
    """`resolved` has one row per copy of a trial, and `live_loads` one per reading that still holds."""
    settings = snapshot.settings
    database = Database(snapshot)
    places = zip(stored_names(list(settings.naming)), settings.naming.values(), strict=True)
    naming = [{"root": root, **msgspec.structs.asdict(named)} for root, named in places]
    naming.sort(key=lambda named: -len(named["root"]))
    aliases = {
        f"{kind}:{found}": wanted
        for kind, names in msgspec.structs.asdict(settings.aliases).items()
        for found, wanted in names.items()
    }
    benchmarks = [{"name": name, **msgspec.structs.asdict(own)} for name, own in settings.benchmarks.items()]
    database.set(
        naming=msgspec.json.encode(naming).decode(),
        found_names=list(aliases),
        wanted_names=list(aliases.values()),
        system_depth=settings.system_depth or 0,
        benchmark=settings.benchmark,
        scorer=settings.scorer,
        scorers=sorted(filter(None, {settings.scorer, *(own.scorer for own in settings.benchmarks.values())})),
        benchmarks=msgspec.json.encode(benchmarks).decode(),
        given_pass_threshold=settings.given_pass_threshold,
        separator=os.sep,
    )
    database.rows("set preserve_insertion_order = false")
    for step in _STEPS:
        if database.n_trials <= _SMALL_STORE_TRIALS or step not in _LARGE_STEPS:
            database.materialize(step)
    _warn_of_idle_settings(database)
    for message in scales.warnings(database):
        snapshot.warn(message)
    queries = {
        "resolved": _with_metadata_columns(database),
        "live_loads": "select load_id, source, path, run_path, root, state, n_bytes from loads where is_live",
    }
    return {table: functools.partial(database.write_parquet, query) for table, query in queries.items()}


def _warn_of_idle_settings(database: Database) -> None:
    """A setting that matches nothing would otherwise look as though it had been applied."""
    settings, warn = database.snapshot.settings, database.snapshot.warn
    query = "select 1 from chosen_scores where chosen_scorer = $scorer limit 1"
    if settings.scorer and not database.rows(query, {"scorer": settings.scorer}):
        warn(f"No trial has a scorer called {settings.scorer!r}, so each kept its own reward.")
    if settings.system_depth or any(named.system_depth for named in settings.naming.values()):
        query = "select count(*), min(path) from placed_copies where chosen_depth > 0 and system_folder is null"
        for n_trials, path in database.rows(f"{query} and reason is null having count(*) > 0"):
            warn(f"--system-depth is deeper than {n_trials:,} trials lie, such as {path}; they keep their own names.")
    for kind, names in msgspec.structs.asdict(settings.aliases).items():
        in_use = (
            database.rows(f"select distinct {_ALIASED_COLUMNS.get(kind, kind)} from identified_copies") if names else []
        )
        if idle := [found for found, wanted in names.items() if (wanted,) not in in_use]:
            warn(f"No trial's {kind} is called {', '.join(map(repr, idle))}, as [aliases.{kind}] expects.")


def _with_metadata_columns(database: Database) -> str:
    """`named_copies` with a column for each key of `metadata`, which is parsed once for them all."""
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
        return "from named_copies"
    parsed = f"select *, json_extract_string(metadata, {literal(pointers)}) as _values from named_copies"
    return f"select * exclude (_values){columns} from ({parsed})"
