"""Sort files by the shape of their records, and join those that are pieces of one run."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from evalsift.errors import UnreadableError
from evalsift.ingestion.inference import fields, results
from evalsift.ingestion.inference.rows import Row, Rows, as_number
from evalsift.ingestion.inference.samples import N_SAMPLED
from evalsift.ingestion.inference.tables import COMMON_WORD, Table, is_export, tables_in
from evalsift.ingestion.runs_of_files import OUTCOME, without_summaries

_RESULT_IN_NAME = re.compile(
    rf"(?i)[-_.](?:{OUTCOME})(?=\.\w+$)|(?<=[/\\])(?:{OUTCOME})(?:[-_](?=[^/\\]*$)|(?=\.\w+$))"
)
_RESULT_IN_FOLDER = re.compile(rf"[/\\](?i:{OUTCOME})(?![^/\\])")
_SHARD = re.compile(
    r"(?i)(?<![a-z])(?:(?:part|shard|chunk|rank|worker|batch|gpu)[-_]?\d+|s(?:tart)?\d+_e(?:nd)?-?\d+)(?=[^/\\]*$)"
)


def shapes_of(paths: Sequence[str], broken: dict[str, str], is_named: bool = False) -> list[list[Table]]:
    """The tables in some files, with those of one shape together. Files that are a trial each make one table.

    `broken` is given what is wrong with each file that cannot be read.
    """
    singles: dict[str, dict[str, Row]] = defaultdict(dict)
    summaries: dict[str, Row] = {}
    known = set(paths)
    shapes: dict[object, list[Table]] = defaultdict(list)
    for path in paths:
        try:
            tables = tables_in(path)
        except Exception as error:  # one odd file must not cost the runs beside it
            broken[path], tables = error.reason if isinstance(error, UnreadableError) else repr(error), []
        for table in tables:
            if table.is_per_file and not results.is_summary(table.rows):
                singles[_pattern(path, known)][path] = table.rows[0]
            elif table.rows and (is_named or not (results.is_summary(table.rows) or is_export(table))):
                plain = frozenset(each.path for each in results.candidates(table.rows) if each.doubt < 2)
                shapes[table.is_json, *table.steps, plain or frozenset(table.rows[0])].append(table)
            elif table.is_per_file:
                summaries[path] = table.rows[0]
    # A trial with `"accuracy": 0.5` looks like a summary, but it has the fields of those with 1.
    kinds = {(pattern, frozenset(row)) for pattern, rows in singles.items() for row in rows.values()}
    for path, row in summaries.items():
        if ((pattern := _pattern(path, known)), frozenset(row)) in kinds:
            singles[pattern][path] = row
    runs = [run for pattern, rows in singles.items() if (run := _joined(pattern, rows))]
    return [*map(_with_shards_joined, shapes.values()), *([run] for run in runs)]


def _with_shards_joined(tables: list[Table]) -> list[Table]:
    """The shards of a run become one table, as do its passes and its failures, and files that each have one line."""
    if len(tables) > 2 and all(len(table.rows) == 1 and table.is_json and not table.steps for table in tables):
        return [_of_files({table.paths[0]: table.rows[0] for table in tables})]
    joined: dict[str, Table] = {}
    halves = _passes_of_failures(tables)
    for table in sorted(tables, key=lambda table: table.paths[0] in halves):
        path = halves.get(table.paths[0], table.paths[0])
        whole = joined.setdefault(_SHARD.sub("", path) if table.is_json else path, table)
        if whole is not table:
            whole.steps = whole.steps or ([] if table.is_json else ["@"])
            whole.start = Rows(whole.first_rows + table.first_rows if whole.start or table.start else ())
            whole.paths, whole.rows = whole.paths + table.paths, Rows(whole.rows + table.rows)
            whole.n_left_out += table.n_left_out
    return list(joined.values())


def _passes_of_failures(tables: list[Table]) -> dict[str, str]:
    """For a file such as `failed.jsonl`, the one with the run's other trials: `passed.jsonl` or `results.jsonl`."""
    alike: dict[tuple[str, str], list[Table]] = defaultdict(list)
    for table in tables:
        alike[_RESULT_IN_FOLDER.sub("", os.path.dirname(table.paths[0])), own_name(table.paths[0])].append(table)
    pairs = ({_only_mark(table): table for table in pair} for pair in alike.values() if len(pair) == 2)
    halves = [(pair[0], pair[1]) for pair in pairs if pair.keys() == {0, 1} and _is_of_an_outcome(pair[0].paths[0])]
    wholes = {_results(table) for table in tables if halves}
    return {
        failed.paths[0]: passed.paths[0]
        for failed, passed in halves
        if _results(failed, passed) not in wholes and not _were_retried(failed.rows, passed.rows)
    }


def _is_of_an_outcome(path: str) -> bool:
    return bool(_RESULT_IN_NAME.search(path) or _RESULT_IN_FOLDER.search(path))


def _results(*tables: Table) -> object:
    """What extracts share with the file that they were taken from. Of a large one, only the size is known."""
    rows, n_records = Rows(row for table in tables for row in table.rows), sum(table.n_records for table in tables)
    task = fields.task_field(rows) or ""
    return n_records > N_SAMPLED or frozenset(zip(rows.at(task), _marks(rows), strict=False)), n_records


def _were_retried(failed: Rows, passed: Rows) -> bool:
    task = fields.task_field(passed)
    return Rows(failed + passed).n_distinct(task) == passed.n_distinct(task) == len(passed)


def own_name(path: str) -> str:
    """What a file's name says besides which piece of its run it is: nothing for `results-part1.jsonl`."""
    stem = os.path.basename(_RESULT_IN_NAME.sub("", _SHARD.sub("", path))).rpartition(".")[0]
    return re.sub(r"(?i)(?<![a-z])results?(?![a-z])", "", stem).strip("-_. ")


def _marks(rows: Rows) -> list[float | None]:
    return [as_number(row.get(each.path)) for each in results.candidates(rows)[:1] for row in rows]


def _only_mark(table: Table) -> float | None:
    return marks.pop() if len(marks := set(_marks(table.rows))) == 1 else None


def _pattern(path: str, known: set[str]) -> str:
    """`sort_result.json` is one of `*_result.json`, and `result.json` is of itself."""
    unmarked = _RESULT_IN_NAME.sub("", path)  # beside `sort.json`, `sort_failed.json` only says more of it
    stem, suffix = os.path.splitext(os.path.basename(path if unmarked in known else unmarked))
    ending = re.search(rf"(?i)(?:(?:^|[\W_]+)(?:{COMMON_WORD.pattern}))*$", stem)
    assert ending
    return f"{'*' if ending.start() else ''}{ending[0]}{suffix}"


def _joined(pattern: str, rows: dict[str, Row]) -> Table | None:
    """The files with a result, and those among them that have none, as a trial that crashed does."""
    alone = {path: Rows([row]) for path, row in rows.items()}
    graded = [path for path, row in alone.items() if results.candidates(row) or results.has_answers(row)]
    if not (graded := graded or [path for path, row in alone.items() if len(rows) > 1 and fields.task_field(row)]):
        return None
    names = set(map(os.path.basename, graded))
    if len(names) == 1 and len(graded) > 1:
        paths = [path for path in rows if os.path.basename(path) in names]
    else:
        task = fields.task_field(Rows(rows[path] for path in graded), is_plain=True)
        near = {os.path.dirname(os.path.dirname(path)) for path in graded}
        beside = (path for path in rows if os.path.dirname(os.path.dirname(path)) in near)
        crashed = {path for path in beside if fields.find(alone[path], "error_message")}
        paths = [path for path in sorted({*graded, *crashed}) if not task or task in rows[path] or path in crashed]
    return _of_files({path: rows[path] for path in without_summaries(paths)})


def _of_files(rows: dict[str, Row]) -> Table:
    return Table(list(rows), [], Rows(rows.values()), is_per_file=True)
