"""Derive `file_actions`, a few trials at a time.

An operation with no action, such as `cd notes`, is stored as one row with a null `kind`: whether it names a watched
directory is known only when a report is asked for.
"""

import functools
import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from evalsift.activity.executions import NEVER_RAN
from evalsift.activity.exit_codes import tool_calls_with_exit_code
from evalsift.activity.files.actions import Action, Reading, clear_cache
from evalsift.activity.files.operations import Operation, Record, operations
from evalsift.activity.files.sandbox import RPC_COMMAND
from evalsift.store.snapshot import Snapshot
from evalsift.store.tables import DERIVED

_TRIALS_PER_BATCH = 2_000
_OF_A_RECORD = ("copy_id", "actor", "actor_evidence", "arguments", "thread", "is_error", "event_seq")
_SCREENS_SEARCHED = 3  # for the prompt that shows where a terminal began
_READING_SCHEMA = {
    **{"reading": pl.Int64, "source": pl.String, "command": pl.String, "is_content_cut": pl.Boolean},
    **{name: pl.Boolean if name.startswith(("is_", "succeeds", "fails")) else pl.String for name in Action._fields},
}
_NO_ACTION = (None,) * len(Action._fields)
_FILE_TOOL_FAILED = (
    r"\A\s*(?:(?i:error)\b|<tool_use_error>|File (?:does not exist|\S+ not found)|Your proposed edit has introduced)"
)
_SHOWN_FILE = r'(?m)^(?:\[File: |Found [0-9]+ matches for ".*" in )(/.*?)(?: \([0-9]+ lines|:$)'
_STORE_CUT = r"\n\[\.\.\. [0-9]+ characters cut \.\.\.\]\n"


def build(snapshot: Snapshot) -> dict[str, Callable[[Path], None]]:
    return {"file_actions": functools.partial(_write, snapshot)}


def actions_of(snapshot: Snapshot, copies: pl.Series) -> pl.DataFrame:
    """The rows of `file_actions` for a few trials, without parsing the others."""
    found = [_actions(_records(snapshot, trials)).collect() for trials in _batches(snapshot.only(copies))]
    clear_cache()
    return pl.concat(found)


def _write(snapshot: Snapshot, path: Path) -> None:
    def write_batch(number: int, trials: pl.DataFrame) -> Path:
        _save(_actions(_records(snapshot, trials)), file := path.with_suffix(f".{number}"))
        return file

    # polars reads or writes one batch while Python goes through another.
    with ThreadPoolExecutor(2) as pool:
        files = list(pool.map(write_batch, itertools.count(), _batches(snapshot)))
    clear_cache()
    _save(pl.scan_parquet(files, glob=False, hive_partitioning=False), path)
    for file in files:
        file.unlink()


def _save(actions: pl.LazyFrame, path: Path) -> None:
    actions.sink_parquet(path, compression_level=1, statistics=False, row_group_size=20_000)


def _batches(snapshot: Snapshot) -> list[pl.DataFrame]:
    """A few trials at a time. Trials that were stored together have their calls in the same parts."""
    trials = snapshot.fact("trials").select("copy_id", "agent", start="working_directory").collect()
    return list(trials.iter_slices(_TRIALS_PER_BATCH)) or [trials]


def _records(snapshot: Snapshot, trials: pl.DataFrame) -> pl.DataFrame:
    few = snapshot.only(trials["copy_id"])
    calls, events = few.fact("tool_calls"), few.fact("sandbox_events")
    records = [_call_records(tool_calls_with_exit_code(few, calls), events), _event_records(calls, events)]
    return (
        pl.concat(records, how="diagonal")
        .join(trials.lazy(), on="copy_id")
        .sort("copy_id", "order", "sandbox_event_seq", "tool_call_seq")
        .with_row_index("row")
        .collect()
    )


def _call_records(calls: pl.LazyFrame, events: pl.LazyFrame) -> pl.LazyFrame:
    """The calls that left no sandbox event of their own, so that nothing is counted twice."""
    output, code, is_error = pl.col("output"), pl.col("exit_code"), pl.col("is_error")
    arguments = pl.col("arguments")
    runs_a_command = arguments.str.contains('"(?:cmd|code|command|keystrokes)":') & ~arguments.str.contains('"path":')
    is_success = (
        pl.when((pl.col("error_type") == "timeout") | (code == -1) | arguments.str.contains('_in_background":true'))
        .then(None)
        .when(code.is_not_null())
        .then(code == 0)
        .when(runs_a_command)  # only Claude Code marks a command that failed as an error
        .then(pl.when((pl.col("name") == "Bash") & ~is_error).then(True))
        .when(is_error.is_not_null())
        .then(~is_error)
        .when(output.str.contains(_FILE_TOOL_FAILED))
        .then(False)
    )
    linked = events.select("copy_id", "actor", seq="tool_call_seq")
    return (
        calls.filter(~pl.col("error_type").is_in(NEVER_RAN).fill_null(False))
        .join(linked, on=["copy_id", "seq", "actor"], how="anti")
        .select(
            *_OF_A_RECORD,
            tool="name",
            tool_call_seq="seq",
            directory="working_directory",
            is_success=is_success,
            last_line=output.str.tail(400).str.strip_chars_end().str.split("\n").list.last().str.tail(200),
            screen_top=pl.when(output.cum_count().over("copy_id", order_by="seq") <= _SCREENS_SEARCHED).then(
                output.str.head(600)
            ),
            reply=pl.when(arguments.str.starts_with('{"action"')).then(output).str.extract(_SHOWN_FILE),
        )
        .with_columns(order=pl.col("event_seq").forward_fill().over("copy_id", order_by="tool_call_seq"))
    )


def _event_records(calls: pl.LazyFrame, events: pl.LazyFrame) -> pl.LazyFrame:
    callers = calls.select("copy_id", "arguments", "is_error", "thread", tool="name", tool_call_seq="seq")
    return events.join(callers, on=["copy_id", "tool_call_seq"], how="left").select(
        *_OF_A_RECORD,
        "tool",
        "tool_call_seq",
        "action",
        "command",
        "file",
        "input",
        sandbox_event_seq="seq",
        order="event_seq",
        directory="working_directory",
        # A read or a write that fails raises, and so leaves no event.
        is_success=pl.when(pl.col("action") == "exec").then(pl.col("exit_code") == 0).otherwise(True),
        reply=pl.when(pl.col("command").str.contains(RPC_COMMAND)).then("output"),
    )


def _actions(records: pl.DataFrame) -> pl.LazyFrame:
    """Each distinct reading becomes rows once, and a join gives them to every operation that shares it."""
    found, starts = _operations(records)
    numbers: dict[Reading, int] = {}
    numbered = [(row, numbers.setdefault(reading, len(numbers)), is_success) for row, reading, is_success in found]
    done = pl.DataFrame(numbered, {"row": pl.UInt32, "reading": pl.Int64, "succeeded": pl.Boolean}, orient="row")
    rows = [
        (number, reading.source, reading.command, reading.is_content_cut, *action)
        for reading, number in numbers.items()
        for action in reading.actions or [_NO_ACTION]
    ]
    actions = pl.DataFrame(rows, _READING_SCHEMA, orient="row").with_columns(
        is_content_cut=pl.col("is_content_cut") | pl.col("content").str.contains(_STORE_CUT).fill_null(False)
    )
    first_directory = pl.col("directory").filter(pl.col("actor") == "agent").first().over("copy_id")
    context = records.with_columns(shown=starts).select(
        "copy_id",
        "actor",
        "actor_evidence",
        "tool",
        "tool_call_seq",
        "sandbox_event_seq",
        seq="event_seq",
        start_directory=pl.coalesce("shown", first_directory),
    )
    succeeded, count_up = pl.col("succeeded"), pl.int_range(pl.len()).over("copy_id")
    follows_from_result = pl.when(succeeded).then("succeeds_with_script").otherwise("fails_with_script")
    return (
        done.with_columns(*context[done["row"]])
        .lazy()
        .with_columns(operation=count_up)
        .join(actions.lazy(), on="reading", maintain_order="left_right")
        .with_columns(position=count_up, is_success=pl.when(follows_from_result).then(succeeded))
        .pipe(DERIVED["file_actions"].conform)
    )


def _operations(records: pl.DataFrame) -> tuple[list[Operation], pl.Series]:
    """The operations of every trial, and for each record the directory in which its trial began."""
    rows = map(Record._make, zip(*(records[name].to_list() for name in Record._fields), strict=True))
    found: list[Operation] = []
    starts: list[str | None] = []
    trials = records.group_by("copy_id", maintain_order=True).agg(pl.len(), pl.first("start", "agent"))
    for _, n_records, start, agent in trials.rows():
        own, directory = operations(list(itertools.islice(rows, n_records)), start, agent)
        found += own
        starts += [directory] * n_records
    return found, pl.Series(starts, dtype=pl.String)
