"""Make units of the records that no reader knows, and say what was inferred of them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from evalsift.errors import UnreadableError, UsageError
from evalsift.formats.documents import load_json
from evalsift.formats.tables import column_name
from evalsift.ingestion.inference import advice, results, totals
from evalsift.ingestion.inference.conditions import dividing_fields
from evalsift.ingestion.inference.copies import with_rivals, without_copies
from evalsift.ingestion.inference.fields import are_kinds, find, is_of_attempts, running_totals, task_field
from evalsift.ingestion.inference.grouping import own_name, shapes_of
from evalsift.ingestion.inference.mappings import own_totals, readings_of
from evalsift.ingestion.inference.reading import Reading
from evalsift.ingestion.inference.repeats import may_count_repeats, part_field, retry_field
from evalsift.ingestion.inference.rows import Rows, as_number, flat, name_of
from evalsift.ingestion.inference.samples import N_SAMPLED
from evalsift.ingestion.inference.systems import name_subjects
from evalsift.ingestion.inference.tables import Table, is_export
from evalsift.ingestion.reader import Unit
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES, OUTCOME_FIELDS, checked_options
from evalsift.ingestion.readers.table.mapping import Source, source_of, sources_of_trials
from evalsift.ingestion.readers.table.no_result import with_folders_above, with_unrecorded
from evalsift.ingestion.shapes import records_of
from evalsift.ingestion.values import as_dict
from evalsift.wording import counted, listed, one_line

Accounted = tuple[Unit | None, Sequence[str]]
"""A unit with the files that it accounts for. Copies of a run's results are accounted for by no unit."""

_N_UNLIKELY_SHOWN = 2
_NO_RECORDS = (
    "No file there has a record for each trial: totals and settings are not enough. "
    "Give the folder that holds the results of single tasks, or name a table that has a task and a result."
)


def named_unit(path: str, table_settings: Mapping[str, Any], notes: list[str]) -> Unit:
    """A table whose columns leave no doubt is read by their names, and so is a file in which nothing is found."""
    given, folder = checked_options(table_settings), os.path.dirname(path)
    shapes, source = shapes_of([path], {}, is_named=True), source_of([path], given)
    found = _units(shapes, given, folder, notes, is_named=True) if shapes and not _is_plain(shapes[0][0], given) else ()
    if units := [unit for unit, _ in found if unit]:
        return units[0]
    if shapes and not is_export(shapes[0][0]) and given.keys().isdisjoint(OUTCOME_FIELDS):
        stated = own_totals(shapes[0][0]) + totals.nearby_totals([path], False, folder)
        source = source._replace(
            totals=stated, advice=readings_of(shapes[0], given, folder)[0].advice() if stated else ""
        )
    return source.unit()


def _is_plain(table: Table, given: Mapping[str, Any]) -> bool:
    """Whether `[table]` or the obvious names give the task, one result that nothing rivals, and every condition."""
    if table.steps[1:] and table.steps[0] == "@" and given.keys() & {"scores", *OUTCOME_FIELDS}:
        return True
    if table.steps or table.is_per_file:
        return "records" in given
    if is_export(table) or given.keys() & {"task_id", "scores", *OUTCOME_FIELDS}:
        return "task_id" in given or _has_obvious(table, ["task_id"])
    task, found = task_field(table.rows), results.candidates(table.rows)
    obvious = {name for key in OUTCOME_FIELDS for name in OBVIOUS_NAMES[key]}
    strange = [each for each in found if column_name(each.path) not in obvious]
    flags = [each for each in found if each.key == "is_success" and each.doubt < 2]
    is_ungraded = set(flags) & set(results.idle_flags(table.rows)) and (found[1:] or find(table.rows, "expected"))
    is_rivalled = any(each.doubt < 2 or (flags and results.outranks(each, flags[0])) for each in strange)
    counts = [each for each in found if column_name(each.path) in OBVIOUS_NAMES["is_success"] and each not in flags]
    if flags[1:] or (flags and counts) or is_ungraded or is_rivalled or running_totals(table.first_rows):
        return False
    if found != strange and all(each in strange or results.is_no_grade(table.rows, each) for each in found):
        return False
    if results.awaits_grade(table.rows, found) or (task and name_of(task) == "id" and _has_kinds(table.rows, task)):
        return False
    if any(is_of_attempts(table.rows, path) for path in table.rows.paths):
        return False
    same = [task, find(table.rows, "model"), find(table.rows, "agent")]
    same += (path for path in table.rows.paths if name_of(path) in OBVIOUS_NAMES["system"])
    if task and not given and ("settings" in dividing_fields(table.rows, same) or _has_parts(table.rows, same, found)):
        return False
    is_status_enough = any(each.doubt < 2 for each in found) or not (strange or results.has_answers(table.rows))
    has_task = column_name(task) in OBVIOUS_NAMES["task_id"] if task else _has_obvious(table, ["task_id"])
    return has_task and _has_obvious(table, OUTCOME_FIELDS if is_status_enough else ["reward", "is_success"])


def _has_kinds(rows: Rows, task: str) -> bool:
    """Whether a column with an obvious name, such as `task`, sorts ids that count neither rows nor attempts."""
    n_ids = rows.n_distinct(task)
    for kind in (path for path in rows.paths if name_of(path) in OBVIOUS_NAMES["task_id"]):
        if 1 < (n_kinds := rows.n_distinct(kind)) < n_ids:
            may_be_counter = n_ids == len(rows) or rows.n_distinct(kind, task) > 0.8 * n_kinds * n_ids
            return not may_be_counter or are_kinds(n_kinds, n_ids) or bool(find(rows, "question"))
    return False


def _has_parts(rows: Rows, trial: Sequence[str | None], found: list[results.Candidate]) -> bool:
    part = part_field(rows, trial)
    is_sure = part and not may_count_repeats(part) and not name_of(part).endswith("count")
    return bool(is_sure or (found and retry_field(rows, trial, found[0].path)))


def _has_obvious(table: Table, keys: Sequence[str]) -> bool:
    return any(name_of(path) in OBVIOUS_NAMES[key] for key in keys for path in table.rows.paths)


def inferred_units(
    paths: Sequence[str], table_settings: Mapping[str, Any], root: str, notes: list[str], has_other_runs: bool
) -> Iterator[Accounted]:
    """With `has_other_runs`, the files may be extracts of those, and only records with transcripts are taken."""
    broken: dict[str, str] = {}
    shapes = shapes_of(paths, broken)
    if has_other_runs:
        shapes = [shape for shape in shapes if shape[0].rows.have_transcripts]
    yield from _units(shapes, checked_options(table_settings), root, notes, has_other_runs)
    # A broken file is news if it lies among the files of trials, or if there is nothing else.
    trials = {
        part for (table, *_) in shapes if table.is_per_file for path in table.paths for part in os.path.split(path)
    }
    for path, reason in broken.items():
        if not trials.isdisjoint(os.path.split(path)) or not (shapes or has_other_runs):
            yield Unit(path, (path,), context=reason), [path]


def _units(
    shapes: list[list[Table]],
    given: Mapping[str, Any],
    root: str,
    notes: list[str],
    is_quiet: bool = False,
    is_named: bool = False,
) -> Iterator[Accounted]:
    readings = []
    for shape in shapes:
        try:
            readings.append(readings_of(shape, given, root))
        except UsageError:
            raise
        except Exception as error:  # odd records must not cost the runs beside them
            notes.append(one_line(f"In {_name(shape, root)}: the fields could not be inferred: {error!r}."))
    sound = [kept for shape in readings if (kept := [each for each in shape if not each.refusal])]
    said: dict[str, list[Table]] = {}
    read = []
    for reading, holder in without_copies(sound):
        table = reading.table
        if holder:
            said.setdefault(f"left out, since the same results are in {_name([holder.table], root)}", []).append(table)
            yield None, table.paths
        elif reading.doubt:
            reading.refuse(reading.doubt)
        else:
            read.append(reading)
    if any(each.is_status for each in read):  # an agent's own word gives way to a grade of the same trials
        pairs, read = list(with_rivals(read)), []
        for reading, rival in pairs:
            if rival and reading.is_status and not rival.is_status:
                said.setdefault("left out, since another file grades the same trials", []).append(reading.table)
            else:
                read.append(reading)
    name_subjects(read, root)
    taken = with_folders_above([path for reading in read for path in reading.table.paths])
    attached: set[str] = set()
    for reading, rival in with_rivals(read):
        if rival:
            is_within = rival.table.paths == reading.table.paths
            place = "another array of this file" if is_within else _name([rival.table], root)
            reason = f"{place} gives other results for the same tasks, so map the one that counts"
            reading.refuse(reason, is_likely=True)
            continue
        said.setdefault(f"took {advice.taken(reading.mapping)}", []).append(reading.table)
        options = {key: given[key] for key in given.keys() - OBVIOUS_NAMES.keys()} | checked_options(reading.mapping)
        for source in _checked_sources(reading, options, root):
            if not is_named:
                source = with_unrecorded(source, taken, reading.table.is_per_file)
            attached.update(source.error_lists)
            unit = source.unit(source.folder)
            yield unit, [*unit.files, *(total.where for total in source.totals)]
    notes += (one_line(f"In {_name(tables, root)}: {what}.") for what, tables in said.items())

    unread = ([each for each in shape if each.refusal and each.table.paths[0] not in attached] for shape in readings)
    refused = [shape[0] for shape in unread if shape]
    shown = [each for each in refused if each.is_likely and not is_quiet]
    if not (shown or read or is_quiet):
        refused.sort(key=_promise, reverse=True)
        shown = refused[: 1 if refused and _promise(refused[0])[0] else _N_UNLIKELY_SHOWN]
        notes += [] if refused else [_NO_RECORDS]
    for reading in shown:
        path = reading.table.paths[0]
        yield Unit(path, (path,), context=reading.refusal), reading.table.paths


def _promise(reading: Reading) -> tuple[bool, bool, bool, int]:
    rows = reading.table.rows
    is_of_steps = reading.mapping.get("records") == ["[-1:]"]
    return bool(results.candidates(rows)), not is_of_steps, results.has_answers(rows), len(rows)


def _checked_sources(reading: Reading, options: dict[str, Any], root: str) -> Iterator[Source]:
    table = reading.table
    if table.is_per_file:
        tasks = (
            str(row.get(reading.mapping["task_id"], path)) for path, row in zip(table.paths, table.rows, strict=True)
        )
        sources = list(sources_of_trials(dict(zip(table.paths, tasks, strict=True)), options))
    else:
        is_whole_folder = table.paths[1:] and not own_name(table.paths[0])  # else other runs may share it
        folder = os.path.dirname(table.paths[0]) if is_whole_folder else None
        sources = [source_of(table.paths, options)._replace(folder=folder)]
    is_uniform = len({result for _, result in reading.results}) == 1
    for source in sources:
        stated = reading.totals + totals.nearby_totals(source.paths, table.is_per_file, root)
        if is_uniform and not stated:  # they may have been picked for their result
            shared = totals.nearby_totals(source.paths, table.is_per_file, root, is_shared=True)
            stated = [total for total in shared if total.kind == "rate" and total.values[1:]]
        yield source._replace(totals=stated, advice=reading.advice() if stated else "")


def recorded_results(trials: Mapping[str, str], others: Sequence[str]) -> dict[str, float]:
    """Each task's result, from the file of its trial or else from the `others`. Empty if that is in any doubt."""
    rows = {}
    for task, path in trials.items():
        with suppress(UnreadableError):
            fields = flat(as_dict(load_json(path))).items()
            rows[task] = {name: value for name, value in fields if "[-1]" not in name and "exit_status" not in name}
    with suppress(results.UnclearError):
        path = results.choose(Rows(rows.values())).path
        return {task: number for task, row in rows.items() if (number := as_number(row.get(path))) is not None}
    found = []
    for reading in (
        each for shape in shapes_of(others, {}) for each in readings_of(shape, {}, os.sep) if not each.refusal
    ):
        if len((table := reading.table).first_rows) >= N_SAMPLED and not table.is_per_file:
            options = {"records": table.steps or ["@"]}
            table.start = Rows(flat(record) for path in table.paths for record in records_of(path, options))
        listed_results = {task: result for task, result in reading.outcomes(digits=9)[None] if task in trials}
        if not reading.doubt and 2 * len(listed_results) > len(trials) >= reading.results.total() / 1.5:
            found.append(listed_results)
    return found[0] if found and all(each == found[0] for each in found) else {}


def _name(tables: list[Table], root: str) -> str:
    paths = [path for table in tables for path in table.paths]
    if len(paths) > 3:
        return f"{counted(len(paths), 'file')} such as {os.path.relpath(paths[0], root)}"
    return listed(os.path.relpath(path, root) for path in paths)
