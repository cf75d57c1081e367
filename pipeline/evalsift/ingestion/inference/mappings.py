"""Give the tables of one shape a mapping, or a refusal."""

import glob
import os
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from evalsift.formats.paths import value_at
from evalsift.formats.tables import column_name
from evalsift.ingestion.inference import advice, fields, results
from evalsift.ingestion.inference.conditions import HAS_A_ROLE, dividing_fields
from evalsift.ingestion.inference.configs import with_config
from evalsift.ingestion.inference.places import joins_two_things, levels_of
from evalsift.ingestion.inference.reading import Reading
from evalsift.ingestion.inference.repeats import number_of, part_field, retry_field
from evalsift.ingestion.inference.rows import Rows, as_number, flat, name_of
from evalsift.ingestion.inference.tables import Table
from evalsift.ingestion.inference.totals import Total, gives, nearby_totals, totals_in
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES, OUTCOME_FIELDS
from evalsift.ingestion.runs_of_files import MODEL_NAME, common_ending, names_models
from evalsift.ingestion.shapes import path_parts, records_of
from evalsift.ingestion.side_files import listing

_FAILURES = re.compile(r"fail\w*|errors?|wrong|incorrect|mistakes|bad|un(?:re)?solved")
_PASSES = re.compile(r"pass(?:ed|es|ing)|success\w*|correct|(?:re)?solved")
_FAR_ABOVE = re.compile(r"_file\.parts\[-[56]")  # there a folder for each trial is its job, and not its task
_RUN_NAME = re.compile(r"(?i)^(?:exp\w*?|run|job|v|checkpoint|ckpt|step|iter\w*?)[-_]?\d|20\d\d-?\d\d-?\d\d|baseline")
_DATA_SET = re.compile(
    r"(?:(?:tasks|questions|problems|dataset|train|test|dev|val|validation|gold|ground_truth|\d+)_?)+"
)
_OF_AN_ATTEMPT = {"model", "agent", "messages", "answer", "error_message", "usage", "output_tokens", "cost_usd"}
_MEASUREMENT = re.compile(r"\d*[.,]\d+$|\d{3,}$|\d{4}-\d\d-")
_N_LOOKED_BESIDE = 5
_N_POOLED = 50
_UNGRADED = "they hold answers and references but no grade, so say how they are to be graded"


def readings_of(tables: list[Table], given: Mapping[str, list[str]], root: str) -> list[Reading]:
    """A reading of each table of one shape. They share the choice of a result. `given` is the `[table]` settings."""
    rows = Rows(row for table in tables for row in _without_totals(table))
    names = {name_of(path): path for path in reversed(rows.paths)}
    stated = {
        key: names[found[0]]
        for key in OBVIOUS_NAMES
        if (found := [name for name in map(column_name, given.get(key, ())) if name in names])
    }
    doubt, result = "", {key: stated[key] for key in OUTCOME_FIELDS if key in stated}
    try:
        result = result or {(chosen := results.choose(rows)).key: chosen.path}
    except results.UnclearError as error:
        borne_out = _result_by_totals(tables, rows, root)
        doubt, result = ("", {borne_out.key: borne_out.path}) if borne_out else (str(error), {})
    where = _files([path for table in tables for path in table.paths], tables[0])
    named = [[stated["task_id"]] if "task_id" in stated else _tasks(table) for table in tables]
    # The files are looked at together: a setting may be the same throughout each, and an id may start again in each.
    pooled = _pooled(tables, named) if tables[1:] else []
    sample = Rows(row for table in pooled for row in table.rows)
    if "task_id" not in stated and (task := _shared_task(tables, sample)):
        named = [[task] for _ in tables]
    likeliest = advice.task_choices(tables[0].rows, named[0])[0][1]
    shared = _other_fields(sample, likeliest, tables[0].is_json)
    # The result of a trial's file may be the name of its folder, which is among its fields by now.
    choices = advice.result_choices(tables[0].rows if tables[0].is_per_file else rows) if doubt else []
    is_worked_out = any(path.startswith(("same(", "divide(", "contains(")) for _, path, _ in choices)
    if any(path.startswith("same(") for _, path, _ in choices) and not results.candidates(rows):
        doubt = _UNGRADED
    readings = []
    for table, tasks in zip(tables, named, strict=True):
        mapping: dict[str, Any] = where | ({"records": table.steps} if table.steps else {})
        mapping |= {"task_id": tasks[0]} if len(tasks) == 1 else {}
        is_joined = len(tasks) > 1 and " | " in tasks[0]
        mapping |= result | _context(table, mapping.get("task_id", likeliest), shared, root) | stated
        running = () if table.is_per_file else fields.running_totals(table.first_rows)
        mapping |= {key: "" for key in running if key not in stated}
        readings.append(reading := Reading(table, mapping))
        questions = [] if len(tasks) == 1 else [advice.task_choices(table.rows, tasks)]
        if questions and questions[0][0][1] == "_key":
            mapping.setdefault("records", ["@"])
        if doubt:
            mapping |= {"records": ["@"]} if is_worked_out and not table.is_json else {}
            is_likely = bool(tasks) and doubt not in (results.NO_RESULT, _UNGRADED)
            reading.refuse(doubt, *questions, choices, is_likely=is_likely)
        elif not tasks and any(fields.PART.fullmatch(name_of(path)) for path in table.rows[-1]):
            mapping |= {"records": ["[-1:]"], "task_id": "_file.parts[-2]", "system": "_file.parts[-3]"}
            reading.refuse("they look like the steps of one trial, whose result may be that of the last")
        elif questions:
            hint = ". If it is the whole name, leave out `settings`" if is_joined and "settings" in mapping else ""
            reading.refuse(f"it is not clear what names the task{hint}", *questions, is_likely=bool(tasks))
        else:
            reading.totals = own_totals(table)
            _keep_graded_events(reading, tasks[0], path := next(iter(result.values())))
            reading.doubt = _doubt_of_whole(reading, len(tables), tasks[0], path)
    return readings


def _pooled(tables: list[Table], named: list[list[str]]) -> list[Table]:
    """Of very many, those that start with the same task or have the same name, and one with each set of fields."""
    if len(tables) <= _N_POOLED:
        return tables
    starts = (str(table.rows[0].get("".join(tasks[:1]))) for table, tasks in zip(tables, named, strict=True))
    names = (os.path.basename(table.paths[0]) for table in tables)
    alike = [tables[place] for *_, place in sorted(zip(starts, names, range(len(tables)), strict=True))]
    unlike = {tuple(table.rows.paths): table for table in alike[_N_POOLED:]}
    return [*alike[:_N_POOLED], *unlike.values()]


def _shared_task(tables: list[Table], sample: Rows) -> str | None:
    """The task, where no file alone shows it: the question, if ids start again, or an id that each file has one of."""
    task = fields.task_field(sample)
    if not task or not all(task in table.rows[-1] for table in tables):
        return None
    is_an_id = name_of(task).endswith("_id") and "sample" not in name_of(task) and sample.n_distinct(task) > 1
    is_per_file = is_an_id and all(table.rows.n_distinct(task) == 1 for table in tables)
    is_shared_id = any(fields.is_of_attempts(table.rows, task) for table in tables)  # in one file alone it never recurs
    return task if is_per_file or is_shared_id or task == fields.find(sample, "question") else None


def _result_by_totals(tables: list[Table], rows: Rows, root: str) -> results.Candidate | None:
    """The one pass mark that gives the owner's total of each run. A count of successes may be of the calls that ran."""
    left = [each for each in results.candidates(rows) if each.doubt == 0]
    may_count_calls = results.has_answers(rows) or len(left) > 1
    for table in tables if left else ():
        totals = own_totals(table) + nearby_totals(table.paths, table.is_per_file, root)
        totals = [total for total in totals if not (may_count_calls and "succe" in total.name)]
        trials = _without_totals(table)
        if not (left := [each for each in left if gives(totals, [as_number(row.get(each.path)) for row in trials])]):
            return None
    columns = {tuple(as_number(row.get(each.path)) or 0 for row in rows) for each in left}
    return left[0] if len(columns) == 1 and left[0].is_binary else None


def _keep_graded_events(reading: Reading, task: str, result: str) -> None:
    """In a log of events, each trial has one line with its result and others of other kinds."""
    table = reading.table
    graded = Rows(row for row in table.rows if result in row)
    others = Rows(row for row in table.rows if result not in row and task in row)
    if table.is_json and not (table.steps or table.is_per_file) and len(others) >= len(graded):
        for kind in ("type", "event", "kind"):
            if (kinds := set(others.at(kind))) and kinds.isdisjoint(graded.at(kind)):
                tasks = set(graded.at(task))
                if tasks.issuperset(others.at(task)):
                    table.n_left_out += len(table.rows) - len(graded) if table.n_left_out else 0
                    reading.mapping["records"], table.rows = [f"[?{result} != null]"], graded
                    table.start = Rows(row for row in table.start if result in row)
                    for key in ("messages", "prompt"):
                        reading.mapping.pop(key, None)


def own_totals(table: Table) -> list[Total]:
    """Those in the document around the records, or on a line of their own among them."""
    around = table.rows.only(lambda path: path.startswith("_parent")) if table.steps else Rows()
    distinct = map(dict, dict.fromkeys(tuple(row.items()) for row in around))
    trials = set(map(id, _without_totals(table)))
    return totals_in([*distinct, *(row for row in table.rows if id(row) not in trials)], "the file itself")


def _without_totals(table: Table) -> Rows:
    """A line or two at either end of a file may describe the whole run."""
    middle, ends = table.rows[len(table.rows) // 2], (*table.rows[:2], *table.rows[-2:])
    if table.is_per_file or table.steps or len(table.rows) < 3 or all(row.keys() == middle.keys() for row in ends):
        return table.rows
    task = fields.task_field(table.rows)
    shares = {id(row): len(row.keys() & middle.keys()) / (len(row) or 1) for row in ends if task not in row}
    apart = {row for row, share in shares.items() if share < (1 if task else 0.5)}
    return Rows(row for row in table.rows if id(row) not in apart)


def _files(paths: list[str], table: Table) -> dict[str, Any]:
    """The keys by which a mapping finds these files again."""
    names = sorted(set(map(os.path.basename, paths)))
    if len(names) <= 3 and not (table.is_per_file and len(names) > 1):
        return {"files": list(map(glob.escape, names))}
    own = Counter(path for row in table.rows for path in row if not path.startswith("_") and "[" not in path)
    wanted = [path for path, _ in own.most_common(1)]
    wanted += filter(None, [fields.find(table.rows, "error_message")] if own[wanted[0]] < len(table.rows) else [])
    detect = " || ".join(f"{path} != null" for path in wanted) if table.is_json else ""
    return {"files": [f"*{glob.escape(common_ending(names))}"], **({"detect": detect} if detect else {})}


def _tasks(table: Table) -> list[str]:
    """The path of the task, or the several that it could be."""
    rows, task = table.rows, fields.task_field(table.rows)
    levels = levels_of(table.paths, [str(row.get(task or "", "")) for row in rows]) if table.is_per_file else {}
    if levels:
        rows = table.rows = Rows(row | {level: levels[level][n] for level in levels} for n, row in enumerate(rows))
    keys = (path for path in rows.paths if path.endswith("_key"))
    levels |= {path: values for path in keys if isinstance((values := rows.at(path))[0], str)}
    jobs = {level for level, names in levels.items() if _FAR_ABOVE.match(level) and len(set(names)) == len(names)}
    named = fields.task_levels({level: names for level, names in levels.items() if level not in jobs})
    if task and named and "sample" in name_of(task) and rows.n_distinct(task) < rows.n_distinct(named[0]):
        return named  # the samples are attempts at what their key or folder names
    if task and (
        not named or task == fields.task_field(rows, is_plain=True) or len(named) > 1 or _fits(rows, task, named[0])
    ):
        return [task]
    if named or table.is_per_file:
        return named
    if not results.has_answers(rows):
        is_graded = any(each.is_binary for each in results.candidates(rows))
        return (_unique_fields(rows) or _crossed_ids(rows))[:1] if is_graded else []
    if crossed := _crossed_ids(rows):
        return crossed[:1]
    table.steps = table.steps or ["@"]
    table.rows, table.start = (Rows({"_key": n} | row for n, row in enumerate(each)) for each in (rows, table.start))
    return ["_key"]


def _crossed_ids(rows: Rows) -> list[str]:
    """An id of any name, such as `attack_id`, names the task if it comes once under each model and condition."""
    model = fields.find(rows, "model")
    ids = (path for path in rows.paths if name_of(path).endswith("_id") and name_of(path) not in HAS_A_ROLE)
    under = {path: [model, *dividing_fields(rows, [path, model, None]).get("settings", ())] for path in ids}
    varied = (path for path in under if rows.n_distinct(path) > max(2, rows.n_distinct(*under[path][1:])))
    return [path for path in varied if rows.n_distinct(path) < rows.n_distinct(path, *under[path]) == len(rows)]


def _unique_fields(rows: Rows) -> list[str]:
    """Text that no two records of a model, condition and attempt share names the task, whatever it is called."""
    same = [fields.find(rows, "model"), fields.find(rows, "agent")]
    same += (p for p in rows.paths if fields.is_named(p, "variant") or fields.REPETITION.fullmatch(name_of(p)))
    texts = (path for path in rows.paths if path not in same and all(type(row.get(path)) is str for row in rows))
    unique = (path for path in texts if rows.n_distinct(path, *same) == len(rows) > 2 and rows.n_distinct(path) > 2)
    named = (path for path in unique if not _MEASUREMENT.match(rows[0][path]))
    named = (path for path in named if not (fields.PART.fullmatch(name_of(path)) and rows[0][path].isdigit()))
    found = [path for path in named if not names_models(set(rows.at(path)))]
    if any(joins_two_things(set(rows.at(path))) for path in found):
        found = [path for path in found if rows.n_distinct(path) < len(rows)]
    return sorted(found, key=lambda path: name_of(path) in (*OBVIOUS_NAMES["run_id"], *OBVIOUS_NAMES["trial_id"]))


def _fits(rows: Rows, task: str, level: str) -> bool:
    """A bare `id` may be the trial's own, where the folder or key that holds several trials is the task."""
    n_ids, n_names = rows.n_distinct(task), rows.n_distinct(level)
    return n_ids <= n_names or n_ids < len(rows.at(task)) or fields.are_kinds(n_names, n_ids)


def _other_fields(rows: Rows, task: str, is_json: bool) -> dict[str, Any]:
    found = fields.other_fields(rows, is_json)
    return found | dividing_fields(rows, [task, found.get("model"), found.get("agent")])


def _context(table: Table, task: str, shared: dict[str, Any], root: str) -> dict[str, Any]:
    """The other fields: those `shared` by its shape if it has them. Some may be in files beside the records."""
    beside, rows = [], table.rows
    if table.is_per_file and len(set(map(os.path.dirname, table.paths))) == len(rows) > 1:
        error = fields.find(rows, "error_message")  # a trial that crashed may have left no other file
        places = sorted(range(len(rows)), key=lambda place: error in table.rows[place])[:_N_LOOKED_BESIDE]
        folder, own = os.path.split(table.paths[places[0]])
        beside = sorted(name for name in listing(folder)[0] - {own} if name.endswith(".json"))[:_N_LOOKED_BESIDE]
        rows = Rows(rows)
        for place in places if beside else ():
            rows[place] = rows[place] | flat(next(records_of(table.paths[place], {"beside": beside})))
    held = {part for path in rows.paths for part in (path, path.rpartition(".")[0])}
    found = {key: path for key, path in shared.items() if held.issuperset(path if key == "settings" else [path])}
    if not found or any(not key.startswith("error") for key in shared.keys() - found.keys()):
        found = _other_fields(rows, task, table.is_json)
    if used := [name for name in beside if any(name[:-5] in path for path in found.values() if "_beside" in path)]:
        found["beside"] = used
    return with_config(found, table, task, root)


def _doubt_of_whole(reading: Reading, n_files: int, task: str, result: str) -> str | None:
    """Why these may not be all the trials of a run, or may be parts of trials, or whole runs."""
    table, rows = reading.table, reading.table.rows
    if 2 * sum(result in row or reading.mapping.get("error_message") in row for row in rows) < len(rows):
        return f"most records have no `{result}`, so they may be steps, or not yet graded"
    trial = [task, *(reading.mapping.get(key) for key in ("model", "agent", "system", "benchmark"))]
    trial += reading.mapping.get("settings", ())
    if step := part_field(rows, trial):
        return f"a task has a record for each `{step}`, which may be parts of one trial"
    if attempt := retry_field(rows, [re.sub(r"^{variant\w*: (.*)}$", r"\1", each or "") for each in trial], result):
        first = min(rows.at(attempt), key=number_of)
        is_first = f"to_number({attempt}) == `{number_of(first):g}`"
        if attempt.startswith("_file"):
            reading.mapping["files"] = [f"{first}{os.sep}{name}" for name in reading.mapping["files"]]
        else:
            reading.mapping["records"] = [*table.steps[:-1], f"{''.join(table.steps[-1:])}[?{is_first}]"]
        return "each task was tried until it passed, which biases a mean. The mapping keeps its first attempt"
    if task.startswith("_file") and not {as_number(value) for value in rows.at(result)} <= {0, 1}:
        is_by_model = rows.n_distinct(reading.mapping.get("model")) == len(rows)
        names = (value_at(task.partition(" |")[0], {"_file": {"parts": path_parts(path)}}) for path in table.paths)
        is_by_name = all(_RUN_NAME.search(name) or MODEL_NAME.search(name) for name in names)
        if is_by_model or is_by_name or rows.n_distinct(task) < 4:
            return "each file may be the summary of a run"
    is_data_set = _DATA_SET.fullmatch(column_name(path_parts(table.paths[0])[-1])) and not table.is_per_file
    if is_data_set and _OF_AN_ATTEMPT.isdisjoint(reading.mapping):
        return "their file is named like a set of tasks, and they hold no model's work"
    name = name_of(table.steps[-1]) if table.steps else ""
    words = column_name(f"{name} {os.path.basename(os.path.commonpath(table.paths))}").split("_")
    passed = {as_number(value) == 1 for value in set(rows.at(result))}
    if len(passed) == 1 and any(map((_PASSES if True in passed else _FAILURES).fullmatch, words)):
        return "they all have the same result, and their name says that they were picked for it"
    if table.is_per_file and len(table.rows) == 1 and not fields.task_field(table.rows, is_plain=True):
        return "it may be the summary of a run"
    if (
        table.steps
        and n_files > len(table.rows)
        and not (fields.task_field(table.rows, True) or results.has_answers(table.rows))
    ):
        reading.mapping |= {"task_id": "_file.parts[-1]", "system": "_file.parts[-2]"}
        return "they may be the tests of one trial in each file. The mapping takes them for attempts at one task"
    return None
