"""Read what `--tasks` names, and the task banks found among the logs, into frames with one row per task."""

import os
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
import polars as pl

from evalsift.errors import UnreadableError, UsageError
from evalsift.formats.files import read_text
from evalsift.formats.tables import Sheet, column_name, read_sheet
from evalsift.formats.tables.records import flatten
from evalsift.ingestion.readers.nftbench.bank import is_bank, read_bank
from evalsift.ingestion.task_files import TASK_TOML, task_tomls
from evalsift.ingestion.values import as_dict, as_list
from evalsift.store.redaction import redact_frame
from evalsift.store.tables import Task

CONVENTIONAL = ("label", "tier", "family", "author", "pairs", "expected_ending")
"""The attributes that reports rely on. They are always columns of `trials`, and always text."""
KEY = ("benchmark", "task_id")

_ID_COLUMNS = ("task_id", "instance_id", "task", "task_name", "sample_id", "problem_id", "question_id", "id", "name")
_SYNONYMS = {
    "author": ("authors", "proposed_by", "author_name"),
    "pairs": ("pair_ids", "pair_id", "pair"),
    "expected_ending": ("right_ending", "correct_ending"),
}
_OWN_COLUMNS = ("task_id", "task_details", "task_folder", "task_source", "n_trials")


def read_source(path: str, tried: Collection[str] = ()) -> tuple[pl.DataFrame, list[str]]:
    """The tasks at `path`, redacted, and its faults. `tried` holds the ids in the logs, to tell which column is the id.

    The columns are `benchmark` (null if the source names none), `task_id` as it spells it, and the attributes.
    """
    notes: list[str] = []
    try:
        if is_bank(path):
            frame = from_rows(read_bank(path, lambda problem: notes.append(f"{problem.path}: {problem.reason}")))
        elif os.path.isdir(path) or os.path.basename(path) == TASK_TOML:
            frame = _from_tomls(path, notes)
        else:
            sheet = read_sheet(path, (*_ID_COLUMNS, "benchmark", *CONVENTIONAL))
            frame = _from_sheet(sheet, tried)
            notes += [f"{path}: {note}" for note in sheet.notes]
        if frame.is_empty():
            raise UnreadableError(path, "; ".join(notes[:3]) or "it lists no tasks")
    except UnreadableError as error:
        raise UsageError(f"Cannot read the tasks in {error}.") from error
    return redact_frame(frame), notes


def from_rows(tasks: Iterable[Task]) -> pl.DataFrame:
    """`Task` rows, with their attributes as columns. Of two rows for one task, the later holds."""
    records = {
        (task.benchmark, task.task): {
            **_attributes(as_dict(msgspec.json.decode(task.attributes)) if task.attributes else {}),
            **{key: value for key, value in (("label", task.label), ("tier", task.tier)) if value},
            "benchmark": task.benchmark,
            "task_id": task.task,
            "task_details": task.details,
        }
        for task in tasks
    }
    return _typed(list(records.values()))


def _from_sheet(sheet: Sheet, tried: Collection[str]) -> pl.DataFrame:
    candidates = [name for name in _ID_COLUMNS if name in sheet.columns]
    if not candidates:
        found = ", ".join(list(sheet.columns)[:12])
        raise UnreadableError(sheet.path, f"no column names the task. Call one `task_id`; the columns are {found}")
    id_column = max(candidates, key=lambda name: sum(map(set(tried).__contains__, sheet.text(name))))
    if not all(is_named := [task is not None for task in sheet.text(id_column)]):
        first = sheet.place(is_named.index(False))
        sheet.notes.append(f"rows with no `{id_column}` were left out ({is_named.count(False):,}, from {first})")
        sheet.keep(is_named)
    frame = sheet.to_frame({id_column, "benchmark", *CONVENTIONAL, *chain(*_SYNONYMS.values())})
    others = {f"listed_{name}" if name in _OWN_COLUMNS else name: frame[name] for name in frame.drop(id_column).columns}
    return _without_repeats(_conventional(pl.DataFrame({"task_id": frame[id_column], **others})), sheet)


def _without_repeats(frame: pl.DataFrame, sheet: Sheet) -> pl.DataFrame:
    """A task may be listed twice only if its rows agree."""
    is_first = frame.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    frame, places = frame.filter(is_first), pl.Series(sheet.places).filter(is_first)
    is_repeated = frame.select(pl.struct(KEY).is_duplicated()).to_series()
    if is_repeated.any():
        first = frame.filter(is_repeated).row(0, named=True)
        is_same = (frame["task_id"] == first["task_id"]) & frame["benchmark"].eq_missing(first["benchmark"])
        differing = next(column.name for column in frame.filter(is_same) if column.n_unique() > 1)
        where = " and ".join(f"{sheet.place_word} {place}" for place in places.filter(is_same)[:3])
        raise UnreadableError(sheet.path, f"{where} list the task {first['task_id']!r} with a different `{differing}`")
    return frame


def _from_tomls(path: str, notes: list[str]) -> pl.DataFrame:
    """Each task's `[metadata]`, under the name that Harbor gives its trials: `[task].name`, else its folder's."""
    files = task_tomls(path)
    if not files:
        raise UnreadableError(path, f"the folder holds no {TASK_TOML} and is not an NFTBench bank")
    records: dict[str, dict[str, Any]] = {}
    for file in files:
        try:
            document = tomllib.loads(read_text(file).replace("\r\n", "\n").replace("\r", "\n"))
        except (UnreadableError, ValueError, RecursionError) as error:
            notes.append(f"{file} was left out: {getattr(error, 'reason', error)}")
            continue
        package, folder = as_dict(document.get("task")), os.path.basename(os.path.dirname(file))
        authors = [
            as_dict(each).get("name") if isinstance(each, dict) else each for each in as_list(package.get("authors"))
        ]
        given = {"author": authors, "keywords": package.get("keywords")}
        attributes = _attributes(
            {key: value for key, value in given.items() if value} | as_dict(document.get("metadata"))
        )
        name = str(package.get("name") or folder)
        record = {**attributes, "task_id": name, "task_folder": folder}
        if records.setdefault(name, record) != record:
            notes.append(f"{file} was left out: another {TASK_TOML} describes {name} differently")
    return _typed(list(records.values()))


def _attributes(given: Mapping[str, Any]) -> dict[str, Any]:
    """A flat record in which numbers and booleans keep their types."""
    plain = {column_name(key): value for key, value in given.items() if isinstance(value, int | float)}
    flat = flatten(dict(given)) | plain
    taken = {*KEY, *_OWN_COLUMNS}
    return {f"listed_{name}" if name in taken else name: value for name, value in flat.items() if name and value != ""}


def _typed(records: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    columns = []
    for name in dict.fromkeys(("task_id", *(name for record in records for name in record))):
        values = [record.get(name) for record in records]
        kinds = {type(value) for value in values if value is not None}
        dtype = pl.Boolean if kinds == {bool} else pl.Int64 if kinds == {int} else pl.Float64
        if kinds == {bool} or (kinds and kinds <= {int, float}):
            columns.append(pl.Series(name, values, dtype, strict=False))
        else:
            columns.append(pl.Series(name, [None if value is None else str(value) for value in values], pl.String))
    return _conventional(pl.DataFrame(columns))


def _conventional(frame: pl.DataFrame) -> pl.DataFrame:
    """With `benchmark`, and the conventional attributes as text under their conventional names."""
    for name, synonyms in _SYNONYMS.items():
        if present := [each for each in (name, *synonyms) if each in frame.columns]:
            frame = frame.with_columns(pl.coalesce(pl.col(present).cast(pl.String)).alias(name))
    if "benchmark" not in frame.columns:
        frame = frame.with_columns(benchmark=pl.lit(None, pl.String))
    lists = pl.col([name for name in ("author", "pairs") if name in frame.columns])
    return frame.cast({name: pl.String for name in CONVENTIONAL if name in frame.columns}).with_columns(
        lists.str.replace_all(r"\s*(?:;\s*)+", ";").str.strip_chars(";").replace("", None)
    )
