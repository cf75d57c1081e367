"""Attach attributes to tasks: from the banks found among the logs, then from each `--tasks` source in turn."""

import io
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

import polars as pl

from evalsift import wording
from evalsift.errors import UsageError
from evalsift.formats.tables.spelling import fold, respelled
from evalsift.ingestion.loads import is_under
from evalsift.ingestion.task_sources import CONVENTIONAL, KEY, from_rows, read_source
from evalsift.ingestion.values import make_id
from evalsift.store import atomic
from evalsift.store.redaction import stored_names
from evalsift.store.snapshot import Snapshot
from evalsift.store.tables import Task

_ALWAYS = (*KEY, *CONVENTIONAL, "task_source", "task_details")
_LOGGED_AS = {"label": "label", "tier": "tier", "expected_ending": "ending"}
_COPIES_FOLDER = "task-lists"
_FOUND_BANK = "the task bank beside the runs"
_NAMES_SHOWN = 5


def build(snapshot: Snapshot) -> dict[str, pl.LazyFrame]:
    """One row per `benchmark` and `task_id`. Every other column becomes a column of `trials`."""
    settings = snapshot.settings
    merged = pl.DataFrame(schema=dict.fromkeys(_ALWAYS, pl.String))
    found = _found_banks(snapshot)
    if found is None and not settings.task_lists and not settings.endings:
        return {"task_attributes": merged.lazy()}

    logged = ("benchmark", "task_id", "recorded_benchmark", "recorded_task", "label", "tier", "ending")
    tried = snapshot.derived("resolved").select(logged).unique().collect()
    if found is not None:
        merged = _overlaid(merged, _placed(found, tried, _FOUND_BANK, snapshot))
    listed = merged["benchmark"].drop_nulls().to_list()
    given = merged.clear()
    for path in settings.task_lists:
        listed += (benchmarks := _benchmarks_given(path, snapshot))
        if (own := tried.filter(pl.col("benchmark").is_in(benchmarks))).height or path in settings.tasks:
            frame = _tidied(_read(path, own, snapshot), own, path, snapshot)
            given = _overlaid(given, _placed(frame, own, path, snapshot))
    merged = _overlaid(merged, given)
    _warn_of_unlisted(tried.filter(pl.col("benchmark").is_in(listed)), merged, snapshot)
    if settings.endings:
        merged = _overlaid(merged, _endings(merged, tried, settings.endings, snapshot))
        merged = _overlaid(merged, given.select(*KEY, "expected_ending"))
    return {"task_attributes": merged.sort(KEY).lazy()}


def _benchmarks_given(task_list: str, snapshot: Snapshot) -> list[str]:
    """A list that was given with a path describes the benchmarks at that path, and no other."""
    trials, settings = snapshot.derived("resolved"), snapshot.settings
    if task_list not in settings.tasks:
        roots = [root for root, own in settings.naming.items() if task_list in (own.tasks or ())]
        trials = trials.filter(is_under(pl.col("path"), roots) | pl.col("root").is_in(roots))
    return trials.select("benchmark").unique().collect()["benchmark"].to_list()


def _found_banks(snapshot: Snapshot) -> pl.DataFrame | None:
    if not snapshot.manifest.parts_of("tasks"):
        return None
    loads = snapshot.derived("live_loads").select("load_id", "path")
    rows = (
        snapshot.fact("tasks").join(loads, on="load_id").sort("path", "task").select(Task.__struct_fields__).collect()
    )
    return from_rows(Task(*row) for row in rows.iter_rows()) if rows.height else None


def _read(path: str, tried: pl.DataFrame, snapshot: Snapshot) -> pl.DataFrame:
    """The tasks at `path`. The store keeps them as last read, so that it outlives the source and can be moved."""
    copy = snapshot.store / _COPIES_FOLDER / f"{make_id(path)}.parquet"
    undo = 'To detach it, remove it from evalsift.toml or ingest with --tasks "".'
    if not os.path.exists(path):
        if not copy.is_file():
            raise UsageError(f"The task list {path} does not exist. {undo}")
        snapshot.warn(f"{path} is gone, so its tasks were used as they last stood.")
        return pl.read_parquet(copy.read_bytes())
    try:
        frame, notes = read_source(path, {*tried["task_id"], *tried["recorded_task"].drop_nulls()})
    except UsageError as error:
        raise UsageError(f"{error} {undo}") from error
    for note in notes[:_NAMES_SHOWN]:
        snapshot.warn(f"{note}.")
    if len(notes) > _NAMES_SHOWN:
        snapshot.warn(f"{path} has {len(notes) - _NAMES_SHOWN:,} more faults.")
    frame.write_parquet(content := io.BytesIO())
    with suppress(OSError):  # a read-only store works without
        atomic.write_bytes(copy, content.getvalue())
    return frame


def _tidied(frame: pl.DataFrame, tried: pl.DataFrame, path: str, snapshot: Snapshot) -> pl.DataFrame:
    """With one spelling for each value of a category: that of the logs, else the commonest."""
    for column in frame.drop(*KEY, "pairs", "task_details", "task_folder", strict=False):
        logged = tried[_LOGGED_AS[column.name]] if column.name in _LOGGED_AS else None
        tidied, note = respelled(column, logged, is_category=column.name in CONVENTIONAL)
        if note:
            snapshot.warn(f"{path}: {note}.")
            frame = frame.with_columns(tidied)
    return frame


def _placed(listed: pl.DataFrame, tried: pl.DataFrame, source: str, snapshot: Snapshot) -> pl.DataFrame:
    """`listed` under the benchmarks and ids of the trials. A task with no trial stays, for coverage to miss it."""
    is_bank = "task_details" in listed.columns
    listed = listed.with_row_index("listed-row")
    rows = listed.select(row="listed-row", listed_benchmark=fold(pl.col("benchmark")), name="task_id")
    renames = pl.concat(
        tried.select(listed_benchmark=fold(pl.col(name)), benchmark="benchmark")
        for name in ("recorded_benchmark", "benchmark")
    ).unique()
    if is_bank and source != _FOUND_BANK and rows.join(renames, on="listed_benchmark").is_empty():
        rows = rows.with_columns(listed_benchmark=pl.lit(None, pl.String))  # its tasks were run in another harness
    folders = listed["task_folder"] if "task_folder" in listed.columns else None
    matches = _matches(rows, folders, tried, snapshot.settings.aliases.task)

    homes = matches["benchmark"].unique().sort()
    unmatched = rows.join(matches, on="row", how="anti")
    untried = unmatched.join(renames, on="listed_benchmark", how="left").select(
        "row",
        benchmark=pl.coalesce(
            "benchmark",
            pl.when(pl.col("listed_benchmark").is_not_null()).then(pl.lit(listed["benchmark"]).gather("row")),
            pl.lit(homes[0] if homes.len() == 1 else None, pl.String),
        ),
        task_id=pl.col("name") if folders is None else _without_namespace(pl.col("name")),
    )
    if source != _FOUND_BANK:
        if "in_full_run" in listed.columns and is_bank:
            unmatched = unmatched.filter(pl.lit(listed["in_full_run"].fill_null(True)).gather("row"))
        _warn_of_matches(source, listed.height, unmatched, matches.join(rows, on="row"), snapshot)
    return (
        pl.concat([matches.drop("is_loose"), untried.sort("row")])
        .unique(KEY, keep="first", maintain_order=True)
        .rename({"row": "listed-row"})
        .join(listed.drop(*KEY, "task_folder", strict=False), on="listed-row")
        .drop("listed-row")
        .with_columns(task_source=pl.lit(stored_names([source])[0]))
    )


def _matches(
    rows: pl.DataFrame, folders: pl.Series | None, tried: pl.DataFrame, aliases: Mapping[str, str]
) -> pl.DataFrame:
    """Each tried task with the `row` that names it best. A looser spelling counts only where it can mean one thing."""
    name, task_id = pl.col("name"), pl.col("task_id")
    exact = [(name, task_id), (name, pl.col("recorded_task")), (name.replace(dict(aliases)), task_id)]
    near = [
        (_without_namespace(name), task_id),
        *([(pl.lit(folders).gather("row"), task_id)] if folders is not None else []),
    ]
    loose = [(_as_retyped(name), _as_retyped(task_id))]
    tasks = tried.select(*KEY, "recorded_benchmark", "recorded_task").unique()
    is_same_benchmark = pl.col("listed_benchmark").is_null() | pl.any_horizontal(
        pl.col("listed_benchmark") == fold(pl.col(each)) for each in ("benchmark", "recorded_benchmark")
    )
    matches = pl.DataFrame(
        schema={"row": pl.UInt32, "benchmark": pl.String, "task_id": pl.String, "is_loose": pl.Boolean}
    )
    for index, (listed_spelling, tried_spelling) in enumerate([*exact, *near, *loose]):
        is_exact = index < len(exact)
        free_rows = rows if is_exact else rows.join(matches, on="row", how="anti")
        pairs = (
            free_rows.with_columns(spelling=listed_spelling)
            .join(tasks.join(matches, on=KEY, how="anti").with_columns(spelling=tried_spelling), on="spelling")
            .filter(is_same_benchmark)
            .sort(pl.col("listed_benchmark").is_null(), "row")
            .select("row", *KEY, is_loose=index >= len(exact) + len(near))
            .unique(maintain_order=True)
        )
        if not is_exact:
            pairs = pairs.filter(pl.struct(KEY).is_unique(), pl.struct("row", "benchmark").is_unique())
        matches = pl.concat([matches, pairs.unique(KEY, keep="first", maintain_order=True)])
    return matches


def _without_namespace(name: pl.Expr) -> pl.Expr:
    return name.str.replace(r"^[^/]*/(.)", "${1}")


def _as_retyped(name: pl.Expr) -> pl.Expr:
    """What survives a spreadsheet, which capitalises words and reads `007` as 7, or a data frame, which writes 7.0."""
    return fold(name).str.replace(r"^0*([0-9]+)(?:[.,]0+)?$", "${1}")


def _overlaid(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    """Both frames' tasks and columns. Where both have a value the later holds, and an empty cell erases nothing."""
    stacked = pl.concat(
        [earlier, later.with_columns(pl.col(_clashing_columns(earlier, later)).cast(pl.String))], how="diagonal_relaxed"
    )
    return stacked.group_by(KEY).agg(pl.all().drop_nulls().last())


def _clashing_columns(earlier: pl.DataFrame, later: pl.DataFrame) -> list[str]:
    """Booleans beside numbers would otherwise become 0 and 1."""
    kinds = {name: {dtype, earlier.schema.get(name, dtype)} for name, dtype in later.schema.items()}
    return [name for name, both in kinds.items() if len(both) > 1 and pl.Boolean() in both]


def _endings(merged: pl.DataFrame, tried: pl.DataFrame, endings: Mapping[str, str], snapshot: Snapshot) -> pl.DataFrame:
    """The ending that `[endings]` gives each task's label: the attached one, else that on which its trials agree."""
    logged = (
        tried.drop_nulls("label").group_by(KEY).agg(pl.col("label").unique()).filter(pl.col("label").list.len() == 1)
    )
    labels = _overlaid(logged.with_columns(pl.col("label").list.first()), merged.select(*KEY, "label"))
    wanted = pl.DataFrame({"label": list(endings), "expected_ending": list(endings.values())})
    wanted = wanted.with_columns(folded=fold(pl.col("label"))).unique("folded", keep="first", maintain_order=True)
    labels = labels.select(*KEY, folded=fold(pl.col("label")))
    if (unused := wanted.join(labels, on="folded", how="anti", maintain_order="left")).height:
        snapshot.warn(f"[endings] names labels that no task has: {_some(unused['label'])}.")
    return labels.join(wanted, on="folded").select(*KEY, "expected_ending")


def _warn_of_matches(
    source: str, n_listed: int, unmatched: pl.DataFrame, matches: pl.DataFrame, snapshot: Snapshot
) -> None:
    if unmatched.height:
        hint = (
            " Check its `benchmark` column too." if matches.is_empty() and unmatched["listed_benchmark"].count() else ""
        )
        snapshot.warn(
            f"No trial matches {unmatched.height:,} of the {n_listed:,} tasks in {source}: "
            f"{_some(unmatched['name'])}.{hint}"
        )
    if (loose := matches.filter("is_loose").sort("row")).height:
        pairs = (f"{name} as {task_id}" for name, task_id in loose.select("name", "task_id").iter_rows())
        snapshot.warn(f"Some tasks in {source} were matched despite their letter case or zeros: {_some(pairs)}.")
    shared = matches.filter(pl.col("listed_benchmark").is_null(), pl.col("benchmark").n_unique().over("row") > 1)
    if shared.height:
        snapshot.warn(
            f"Some tasks in {source} were attached to several benchmarks ({_some(shared['benchmark'])}). "
            "If their ids mean different tasks there, add a `benchmark` column."
        )


def _warn_of_unlisted(tried: pl.DataFrame, merged: pl.DataFrame, snapshot: Snapshot) -> None:
    tasks = tried.select(KEY).unique()
    if (unlisted := tasks.join(merged, on=KEY, how="anti")).height:
        snapshot.warn(
            f"No task list has {unlisted.height:,} of the {tasks.height:,} tasks that were run: "
            f"{_some(unlisted['task_id'])}. In the `tasks` view their `task_source` is null."
        )


def _some(names: Iterable[str]) -> str:
    return wording.listed(sorted(set(names)), _NAMES_SHOWN)
