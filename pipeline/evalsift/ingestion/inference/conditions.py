"""Which fields divide the records of one model into conditions or subjects, under which its tasks repeat."""

import re
from collections import Counter, defaultdict
from typing import Any

from evalsift.ingestion.inference.fields import LONGEST_NAME, PART, REPETITION, find, is_named
from evalsift.ingestion.inference.places import BENCHMARK_NAME, CONDITION, COUNTED_TASK, SWEPT, TIME, plain_words
from evalsift.ingestion.inference.results import candidates
from evalsift.ingestion.inference.rows import Rows, as_number, name_of
from evalsift.ingestion.inference.samples import N_SAMPLED
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES, SETTINGS
from evalsift.ingestion.readers.table.outcomes import pass_mark
from evalsift.ingestion.runs_of_files import MODEL_NAME, names_models

_BOOKKEEPING = re.compile(
    r"(?:^|_)(?:id|idx|index|sample|worker|shard|batch|fold|host\w*|machine|date|time|timestamp|ts|at|commit|sha|hash|"
    r"file|path|dir|session|s|ms|tokens|type|event|kind|role|reason|finish|answer)$"
    r"|(?:^|_)(?:run|total|random|cache|cached|start\w*|runtime|duration|elapsed|latency|cost)(?:_|$)"
    r"|(?:^|_)(?:day|night|week|job|rng|seed|repeat|attempt|trial)(?:_|$)"
)
_CHOSEN = re.compile(
    r"(?:prompt|template|persona|adapter|lora|model|agent|attack|defen[cs]e)_(?:id|type|kind|file|path|dir)"
)
_SWEPT = re.compile(rf"(?:(?:n|num|max)_)?(?:{SWEPT})")
_FLAG = re.compile(r"(?:is_)?(?:rag|cot|think\w*|reason\w*|hints?|tools?|memory|search|temp|\w+_(?:on|enabled))")
_MEASUREMENT_OR_TIME = re.compile(r"[1-9]\d*\.\d{3,}|0\.0*[1-9]\d{2,}|\d{9,}")
HAS_A_ROLE = {name for key, names in OBVIOUS_NAMES.items() if key != "provider" for name in names}
_TITLES = ("label", "tag", "run", "run_name", "run_id")
_FEWEST_TASKS = 4
_MOST_VALUES = 100


def dividing_fields(rows: Rows, same: list[str | None]) -> dict[str, Any]:
    """A mapping's keys for the conditions and subsets under which the `same` task, model and agent repeat."""
    rows = Rows(row for row in rows if same[0] in row)  # a header has no task, and no condition either
    found: dict[str, Any] = {}
    settings: list[str] = []
    same = list(same)

    def divide_by(path: str) -> None:
        same.append(path)
        may_be_name = " | " in path or (_is_place(path) and "benchmark" in found and not same[1])
        is_name = path.endswith("_key") or (may_be_name and names_models(set(rows.at(path))))
        if is_name and found.keys().isdisjoint(("agent", "system")):
            found["agent" if same[1] else "system"] = path
        else:  # a setting divides a system, where a name would join those of several files
            settings.append(as_variant(path, settings) if _is_place(path) or name_of(path) in _TITLES else path)

    paths = sorted(
        rows.paths, key=lambda path: not (path.endswith("_key") and names_models({*map(str, rows.at(path))}))
    )
    benchmarks = [path for path in paths if name_of(path) in OBVIOUS_NAMES["benchmark"]]
    if not benchmarks and (level := next((path for path in paths if _names_benchmarks(rows, same, path)), None)):
        found["benchmark"] = level
        same.append(level)
    for path in (path for path in paths if is_named(path, "variant") or (_is_place(path) and " | " not in path)):
        is_optional = not _is_place(path) and len(rows.at(path)) < len(rows)  # a baseline may have no `method`
        is_condition = _is_planned(rows, same, path) if is_optional else _is_condition(rows, path)
        is_condition &= not 1 < rows.n_distinct(same[0]) < rows.n_distinct(path) == len(rows)  # a trial's own id
        if is_condition and (_divides(rows, same, path) or _has_begun(rows, same, path)):
            divide_by(path)
        elif len(rows) >= N_SAMPLED and rows.n_distinct(path) < 3 and not path.startswith("_file"):
            settings.append(path)  # these may be only the first records, and the next condition may start after them
    for path in (path for path in paths if is_named(path, "subset")):
        if _divides(rows, same, path) and (rows.n_distinct(*same, path) == len(rows) or _is_planned(rows, same, path)):
            found.setdefault("benchmark", path)  # the tasks' numbers start again in each
    same += [found.get("benchmark"), *obvious_settings(rows), *benchmarks]
    # Part of a file's name comes last, since it often repeats a field.
    for path in paths if _divides(rows, same) else ():
        is_condition = _is_condition(rows, path) if " | " in path else _is_unnamed_condition(rows, same, path)
        if is_condition and _divides(rows, same, path):
            divide_by(path)
    return found | ({"settings": [*settings, *obvious_settings(rows)]} if settings else {})


def as_variant(path: str, settings: list[str]) -> str:
    """A setting for a word that has no field's name. Each has a key of its own, or one would replace another."""
    n_before = sum(setting == "variant" or setting.startswith("{variant") for setting in settings)
    return f"{{variant_{n_before + 1}: {path}}}" if n_before else f"{{variant: {path}}}"


def obvious_settings(rows: Rows) -> list[str]:
    return [path for path in rows.paths if SETTINGS.fullmatch(name_of(path))]


def _divides(rows: Rows, same: list[str | None], path: str = "") -> bool:
    """Whether the tasks repeat under its values, or with no `path` at all. One model that ran each alike will do."""
    values = [row.get(path) if path else id(row) for row in rows]
    words = {value: plain_words(str(value)) for value in set(values)} if " | " in path else {}  # without its counter
    by_model: dict[object, Counter[tuple[object, ...]]] = defaultdict(Counter)
    for row, value in zip(rows, values, strict=True):
        by_model[row.get(same[1] or "")][tuple(row.get(each or "") for each in same), words.get(value, value)] += 1
    sizes = [
        (len(cells), len({trial for trial, _ in cells}), _is_even(cells, by_last=True)) for cells in by_model.values()
    ]
    if any(n_cells >= 1.5 * n_trials >= 1.5 * _FEWEST_TASKS and is_even for n_cells, n_trials, is_even in sizes):
        return True
    return sum(size[0] for size in sizes) >= 1.5 * sum(size[1] for size in sizes)


def _has_begun(rows: Rows, same: list[str | None], path: str) -> bool:
    """Whether some tasks were run again, equally often, under another value. A provider may change on a retry."""
    if len(rows.at(path)) < len(rows) or _is_place(path) or name_of(path) == "provider":
        return False
    cells = _cells(rows, same, path)
    n_again = len(cells) - rows.n_distinct(*same)
    n_of_others = len(cells) - max(Counter(cell[-1] for cell in cells).values())
    return n_again >= max(_FEWEST_TASKS, n_of_others / 2) and _is_even(cells, by_last=True)


def _cells(rows: Rows, same: list[str | None], path: str) -> Counter[tuple[object, ...]]:
    """How many records each trial has under each value."""
    return Counter(tuple(row.get(each or "") for each in (*same, path)) for row in rows)


def _is_even(cells: Counter[tuple[object, ...]], by_last: bool = False) -> bool:
    """Whether nearly all have the same count, or with `by_last` that of the others that end in the same value."""
    counts = Counter((cell[-1] if by_last else None, n) for cell, n in cells.items())
    commonest = {value: n_cells for (value, _), n_cells in reversed(counts.most_common())}
    return sum(commonest.values()) >= 0.9 * len(cells)


def _is_place(path: str) -> bool:
    return path.endswith("_key") or path.startswith("_file")


def _names_benchmarks(rows: Rows, same: list[str | None], path: str) -> bool:
    """Whether it is a level of folders or keys, above the tasks, most of whose names are those of benchmarks.

    Where the same tasks are under several, they name what the models learnt from. Subjects with their own ids go first.
    """
    names = set(map(str, rows.at(path))) if _is_place(path) else set()
    n_known = sum(BENCHMARK_NAME.fullmatch(name) is not None for name in names)
    if not 2 * n_known > len(names) > 1 or any(map(CONDITION.fullmatch, names)):
        return False
    is_counted = all(COUNTED_TASK.fullmatch(str(task)) for task in set(rows.at(same[0])))
    content = find(rows, "question") or (None if is_counted else same[0])
    is_repeated = content and rows.n_distinct(content, path) >= 1.5 * rows.n_distinct(content)
    has_subjects = any(is_named(each, "subset") and _divides(rows, [*same, path], each) for each in rows.paths)
    return not (is_repeated or has_subjects) and rows.n_distinct(same[0], path) >= 2 * len(names)


def _is_condition(rows: Rows, path: str) -> bool:
    """Not if its values count attempts, name single trials, or sort the trials into `passed` and `failed`."""
    values = set(map(str, rows.at(path)))
    if len(rows.at(path)) < len(rows) or max(map(len, values)) > LONGEST_NAME:
        return False
    if all(map(TIME.fullmatch, values)):
        return False
    if _is_place(path) and (2 * len(values) > len(rows) > 2 or None not in map(pass_mark, values)):
        return False
    is_number = not _is_place(path) and all(value.isdigit() for value in values)
    return is_number or len(set(map(plain_words, values))) > 1


def _is_unnamed_condition(rows: Rows, same: list[str | None], path: str) -> bool:
    """Whether a field of any name has a few values, which do not count repetitions."""
    name = name_of(path)
    has_role = name in HAS_A_ROLE or (_BOOKKEEPING.search(name) and not _CHOSEN.fullmatch(name))
    if path.startswith("_") or "[" in path or (has_role and not _is_title(rows, path)):
        return False
    if PART.fullmatch(name) or REPETITION.fullmatch(name):
        return False
    if not 0 < len(set(given := rows.at(path))) <= max(_MOST_VALUES, len(rows) / _FEWEST_TASKS):
        return False
    if len(given) < len(rows) and all(type(value) is str and as_number(value) is None for value in set(given)):
        rows = Rows({path: "none"} | row for row in rows)  # as a baseline's is, which reads as no value
    if len(values := set(map(str, rows.at(path)))) < 2 or any(map(_MEASUREMENT_OR_TIME.fullmatch, values)):
        return False
    counts = any(values == set(map(str, range(first, first + len(values)))) for first in (0, 1))
    if counts and not (_SWEPT.fullmatch(name) or _FLAG.fullmatch(name)):
        return False
    return _is_condition(rows, path) and _is_planned(rows, same, path)


def _is_title(rows: Rows, path: str) -> bool:
    """Whether it is a free name that says what was run, as `baseline` does. Repeats are often named after the model."""
    values = set(map(str, rows.at(path))) if (name := name_of(path)) in _TITLES else ()
    return any(CONDITION.fullmatch(value) or (name == "label" and MODEL_NAME.search(value)) for value in values)


def _is_planned(rows: Rows, same: list[str | None], path: str) -> bool:
    """Whether the tasks were run equally often under each value, or the attempts are numbered afresh under each.

    What a trial produced is seldom so even, and then it follows the result.
    """
    cells = _cells(rows, same, path)
    n_tasks, n_values = rows.n_distinct(same[0]), rows.n_distinct(path)
    grids: dict[object, list[tuple[object, object]]] = defaultdict(list)
    for task, *system, value in cells:
        grids[tuple(system)].append((task, value))
    n_possible = sum(len({task for task, _ in grid}) * len({value for _, value in grid}) for grid in grids.values())
    is_crossed = len(cells) >= 0.8 * n_possible and rows.n_distinct(same[0], path) >= 0.8 * n_tasks * n_values
    counter = next((each for each in rows.paths if REPETITION.fullmatch(name_of(each))), None)
    is_unique = rows.n_distinct(counter) > 1 and rows.n_distinct(*same, counter, path) == len(rows)
    is_needed = is_unique and len(rows) >= 1.5 * rows.n_distinct(*same, counter)
    if not is_crossed or not (is_needed or (n_tasks >= _FEWEST_TASKS and _is_even(cells))):
        return False
    results = (each.path for each in candidates(rows) if rows.n_distinct(each.path) > 1)
    return all(rows.n_distinct(path, result) > n_values for result in results)
