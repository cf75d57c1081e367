"""Find the records of trials in a file: its lines or rows, an array inside it, or the whole of it."""

import functools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from evalsift.formats.documents import json_records
from evalsift.formats.paths import as_rows
from evalsift.formats.tables import column_name, holds_json, read_sheet
from evalsift.ingestion.dialects import holds_conversation
from evalsift.ingestion.inference.fields import find, task_field
from evalsift.ingestion.inference.results import candidates, has_answers, is_summary
from evalsift.ingestion.inference.rows import Row, Rows, as_number, flat, name_of, quoted
from evalsift.ingestion.inference.samples import Sample, sample_of
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES
from evalsift.ingestion.readers.table.layout import TOTAL
from evalsift.ingestion.runs_of_files import names_models
from evalsift.ingestion.shapes import YAML, document, is_lines, is_result_file, records_at
from evalsift.ingestion.values import as_list

COMMON_WORD = re.compile(
    r"results?|summary|info|eval\w*|scores?|metrics?|outputs?|report|final|stats|statistics|meta|metadata|data|log|"
    r"config|details?|detailed|overall|totals?|aggregated?|all|grad(?:es?|ing)|verdict|traj|trajectory|fail\w*|errors?"
)
_PARTS = re.compile(
    r"(?:^|_)(?:tests?|test_cases|checks?|checkpoints|criteria|rubrics?|assert\w*|steps|turns|rounds|actions|calls|"
    r"events|event_log|commands|expectations|gates|history|messages|trajectory|subtasks|milestones|metrics|"
    r"scores?|judges|votes|stages|phases|iterations)(?:_|$)"
)
_CHECKS = re.compile(r"expectations|assert|criteria|rubric|checks")
_OF_A_RUN = re.compile(r"succe|status|ok|acc|score|reward|pass_(?:at_)?1")
_ATTEMPTS = re.compile(r"attempts|trials|samples|runs|rollouts|generations|completions|epochs|episodes|repeats")
_FAILED = re.compile(r"failed|failures|incorrect|wrong|un(?:re)?solved")
_RESULT_LIST = re.compile(
    rf"(?:(passed|correct|(?:re)?solved)|{_FAILED.pattern}|errors?|errored|timeouts?|timed_out)"
    r"(?:_(?:task_|instance_)?ids|_tasks|_instances|_problems|_questions)?"
)
_SIZE = re.compile(r"n|total|(?:n|num|total)_(?:tasks|instances|problems|questions)")
_TEST_NAME = re.compile(r"(?i)test|::|\s")
_SUM = re.compile(r"(?i)summary|overall|total|aggregate|^all$|final|result")
_DEEPEST = 3


@dataclass
class Table:
    """Some records of one shape. `steps` lead to them in each file; with `is_per_file`, each file is one record.

    The `rows` of a large file are a sample. Files are compared by their `first_rows`, which a checkpoint shares.
    """

    paths: list[str]
    steps: list[str]
    rows: Rows
    is_per_file: bool = False
    is_json: bool = True
    start: Rows = field(default_factory=Rows)
    n_left_out: int = 0

    @classmethod
    def of(cls, path: str, steps: list[str], sample: Sample, is_json: bool = True) -> "Table":
        return cls([path], steps, sample.rows, False, is_json, sample.start, sample.n_left_out)

    @property
    def first_rows(self) -> Rows:
        return self.start or self.rows

    @property
    def n_records(self) -> int:
        return len(self.rows) + self.n_left_out


def tables_in(path: str) -> list[Table]:
    """One table, unless a document has several arrays of results. Raises `UnreadableError`."""
    if not (holds_json(path) or is_result_file(path)):
        known = [name for names in OBVIOUS_NAMES.values() for name in names]
        lines = read_sheet(path, known, lambda error: None).rows()
        has_total = len(lines) > 2 and TOTAL.fullmatch(str(next(iter(flat(lines[-1]).values()), "")))
        return [Table.of(path, [], sample_of(lines[:-1] if has_total else lines), is_json=False)]
    if is_lines(path):
        sample = sample_of(record for _, record in json_records(path, lambda reason: None))
        return _innermost(sample.records, Table.of(path, [], sample), sample.records, ["@"])
    whole = document(path, lambda reason: None)
    if isinstance(whole, dict):
        columns = Table.of(path, ["rows(@)"], sample_of(as_rows(whole)))
        plain = columns.rows.only(lambda path: "." not in path)  # lists of objects are no columns, though equally long
        if len(plain) > 2 and (task_field(plain) or (task_field(columns.rows) and candidates(plain))):
            return [columns]
        return _innermost(whole, Table([path], [], Rows([flat(whole)]), is_per_file=True), [whole], [])
    sample = sample_of(record for record in as_list(whole) if isinstance(record, dict))
    return _innermost(whole, Table.of(path, ["@"] if path.endswith(YAML) else [], sample), sample.records, ["@"])


def _innermost(whole: Any, outer: Table, records: list[dict[str, Any]], steps: list[str]) -> list[Table]:
    """`outer`, or the tables inside its records if those are the trials."""
    inner: list[Table] = []
    name = os.path.basename(outer.paths[0])
    some = records[:3] + records[3:][-1:]  # the first trials may have crashed
    for step in dict.fromkeys(step for record in some for step in _collections(record, "", name)):
        if _PARTS.search(name_of(step)) and outer.rows[1:]:
            continue
        sample = sample_of(records_at(whole, [*steps, step]), functools.partial(_with_parents, step=step))
        table = Table.of(outer.paths[0], [*steps, step], sample)
        deeper = _innermost(whole, table, sample.records, table.steps) if len(steps) < _DEEPEST else [table]
        inner += (each for each in deeper if _are_trials(each.rows, outer.rows, step))
    if graded := [table for table in inner if _is_graded(table.rows)]:
        return graded
    inner.sort(key=lambda table: not (candidates(table.rows) or has_answers(table.rows)))
    if inner and (is_summary(outer.rows) or not _is_graded(outer.rows) or inner[0].steps == ["@"]):
        return inner[:1]
    return [outer]


def _is_graded(rows: Rows) -> bool:
    return any(each.doubt < 2 for each in candidates(rows))


def _collections(value: Any, path: str, file_name: str) -> Iterator[str]:
    """The paths of the arrays of objects in a value, and of the objects that are keyed by a name."""
    if isinstance(value, list):
        if value and isinstance(value[0], dict) and not holds_conversation(value[:2]):
            yield path
    elif isinstance(value, dict) and path.count(".") <= _DEEPEST:
        if lists := _lists_by_result(value, f"{path}." if path else ""):
            yield lists
            return
        own = {key: item for key, item in value.items() if path or key not in ("_key", "_parent")}
        objects = _of_tasks(own)
        items = objects if len(objects) > 4 * (len(own) - len(objects)) else own
        if _is_keyed(items, path or file_name):
            others = "|".join(re.sub(r"\W", ".", key) for key in value if key not in items)
            yield f"omit({path or '@'}, '{others}')" if others else path or "@"
            return
        for key in (key for key, item in own.items() if isinstance(item, dict | list)):
            yield from _collections(own[key], f"{path}.{quoted(key)}".lstrip("."), file_name)


def _lists_by_result(value: dict[str, Any], prefix: str) -> str | None:
    """A path that joins a list of the tasks that passed with lists of the others, if they are the whole run."""
    lists = {key: item for key, item in value.items() if isinstance(item, list)}
    marks = {key: match[1] is not None for key in lists if (match := _RESULT_LIST.fullmatch(column_name(key)))}
    if sum(marks.values()) != 1 or not any(_FAILED.match(column_name(key)) for key in marks):
        return None
    items = [item for key in marks for item in lists[key]]
    ids = [item for item in items if isinstance(item, str | int)]
    sizes = (size for key, size in value.items() if _SIZE.fullmatch(column_name(key)) and type(size) is int)
    others = (item for key, item in value.items() if key not in (*marks, "_parent"))
    has_more = any(
        _is_keyed(item, "") if isinstance(item, dict) else isinstance(item, list) and item for item in others
    )
    if has_more or any(size != len(items) for size in sizes):
        return None
    is_of_ids = len(set(ids)) == len(items) and not any(_TEST_NAME.search(str(each)) for each in ids)
    if not (is_of_ids or all(isinstance(item, dict) for item in items)):
        return None
    record = "{{id: @, passed: `{}`}}" if ids else "merge({{passed: `{}`}}, @)"
    paths = (f"{prefix}{quoted(key)}[].{record.format(str(mark).lower())}" for key, mark in marks.items())
    return f"[{', '.join(paths)}][]" if items else None


@functools.lru_cache(maxsize=4096)
def _is_common(key: str) -> bool:
    return COMMON_WORD.fullmatch(column_name(key)) is not None


def _of_tasks(value: dict[str, Any]) -> dict[str, Any]:
    """The objects whose keys may name tasks. One called `log` or `eval_expr` must pass or fail as several others do."""
    objects = {key: item for key, item in value.items() if isinstance(item, dict)}
    if not any(map(_is_common, objects)):
        return objects
    shapes = {key: frozenset(zip(item, map(type, item.values()), strict=True)) for key, item in objects.items()}
    n_alike = Counter(shape for key, shape in shapes.items() if not _is_common(key) and bool in dict(shape).values())
    alike = {key for key in filter(_is_common, objects) if n_alike[shapes[key]] > 3 and not _SUM.search(key)}
    return {key: item for key, item in objects.items() if key in alike or not _is_common(key)}


def _is_keyed(value: dict[str, Any], name: str) -> bool:
    items = list(value.values())
    if len(items) < 2 or any(map(_is_common, value.keys() - _of_tasks(value).keys())):
        return False
    if all(isinstance(item, dict) for item in items):
        n_alike = sum(item.keys() == items[len(items) // 2].keys() for item in items)
        return 2 * n_alike > len(items) or bool(set.intersection(*map(set, items)))
    if all(isinstance(item, list) and item and isinstance(item[0], dict) for item in items):
        return len({frozenset(item[0]) for item in items}) == 1
    if len(items) <= 4 or not re.search("result|score|pass|resolved|correct|reward", name_of(name)):
        return False
    marks = (mark for item in items for mark in (item if isinstance(item, list) and item else [item]))
    return all((as_number(mark) if isinstance(mark, str) else mark) in (0, 1) for mark in marks)


def _with_parents(items: Iterable[dict[str, Any]], step: str) -> Iterator[Row]:
    """Each item's fields, with those of the objects around it, but not those of the other items."""
    around: dict[int, Row] = {}
    holder = re.sub(r"^omit\((.*), '.*'\)$", r"\1", step)
    among_items = re.compile(
        r"\[-1]|" + (r"^_parent\.(?!_parent|summary).*\." if holder == "@" else rf"\.{re.escape(holder)}\.")
    )
    for item in items:
        if id(parent := item["_parent"]) not in around:
            around[id(parent)], level, prefix = {}, parent, "_parent."
            while isinstance(level, dict):
                fields = flat(level, prefix) if step != "@" and prefix.count(".") < 3 else {}
                fields |= flat({"_key": level.get("_key")}, prefix)
                around[id(parent)] |= {path: value for path, value in fields.items() if not among_items.search(path)}
                level, prefix = level.get("_parent"), f"{prefix}_parent."
        yield flat(item) | around[id(parent)]


def _are_trials(inner: Rows, outer: Rows, step: str) -> bool:
    """Whether the items of an array are trials, and not the tests or the steps of the one trial that holds them."""
    if is_summary(inner) or not (candidates(inner) or has_answers(inner) or task_field(inner)):
        return False
    if re.match(r"(?:omit\()?@", step):  # the items are keyed in the outer object itself
        outer = outer.only(lambda path: "." not in path)
    own = inner.only(lambda path: not path.startswith("_parent"))
    if is_summary(outer):  # or a trial with the share of its checks that passed
        return not _CHECKS.search(name_of(step)) or bool(task_field(own)) or has_answers(own)
    results = [each for each in candidates(outer) if each.doubt == 0]
    if _ATTEMPTS.search(name_of(step)) and _is_graded(own):  # a task's `pass@1` only sums these up
        results = [each for each in results if not re.search(r"pass_(?:at_)?\d", name_of(each.path))]
    has_task = bool(task_field(outer, is_plain=True) or (len(outer) > 1 and task_field(outer)))
    if any(each.is_binary and (has_task or not _OF_A_RUN.search(name_of(each.path))) for each in results):
        return False
    if _PARTS.search(name_of(step)):
        return "test" in name_of(step) and not (_is_graded(outer) or has_task)
    if not has_task:  # records that each pass or fail are trials, if what they hold has no more than a name
        marks = (each.path for each in candidates(outer) if each.is_binary and "[" not in each.path)
        marks = (mark for mark in marks if mark.partition(".")[0] not in step)
        is_of_runs = outer.n_distinct(find(outer, "model")) == len(outer)
        is_named = name_of(task_field(own) or "name") != "name" or has_answers(own)
        return is_of_runs or is_named or not any(outer.n_distinct(mark) > 1 and len(outer) > 4 for mark in marks)
    is_repeated = bool(_ATTEMPTS.search(name_of(step))) and not results
    has_model = find(own, "model") or names_models(set(map(str, own.at("_key"))))
    return is_repeated or bool(has_model or find(own, "question") or task_field(own, is_plain=True))


def is_export(table: Table) -> bool:
    """Whether evalsift wrote it."""
    return "recorded_task" in table.rows[0]
