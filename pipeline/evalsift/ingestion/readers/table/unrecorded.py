"""Make trials of what `no_result` found. The run's other trials show which task and system each is of."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from typing import Any

from evalsift.formats.tables import Sheet
from evalsift.formats.tables.records import flatten
from evalsift.ingestion.inference.fields import is_named
from evalsift.ingestion.inference.places import plain_words
from evalsift.ingestion.reader import Output
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES
from evalsift.ingestion.readers.table.mapping import Source
from evalsift.ingestion.readers.table.no_result import error_in, is_list_of_errors, records_in, with_errors
from evalsift.ingestion.shapes import path_parts
from evalsift.ingestion.side_files import read_or_report
from evalsift.ingestion.values import as_list, content_id, make_id
from evalsift.store.tables import Problem, Trial
from evalsift.wording import counted

_OF_A_SYSTEM = ("benchmark", "system", "agent", "agent_version", "provider", "model", "settings", "limits")
_FACTS = ("run_id", "seed", "attempt", *_OF_A_SYSTEM)
_NUMBER = re.compile(r"\d+")
_PADDING = re.compile(r"^0+(?=\d+$)|\.0$")
_NOTHING = "(?!)"
_IN_NO_SCORE = "may have left no result. It is not clear at which task or of which system, so no score counts that"

Facts = dict[str, set[Any]]
"""The values that each field of a trial could have."""


def unrecorded_trials(
    source: Source, sheet: Sheet, known: list[Trial], first: dict[str, Any], out: Output
) -> list[Trial]:
    """`known` has a trial for each row of the sheet. The document around its `first` record may list errors too."""
    trials = list(_by_path(source, known, out)) if source.no_result else []
    read = functools.partial(records_in, options=source.options)
    lists = {path: read_or_report(read, path, out) or [] for path in source.error_lists}
    while isinstance(first.get("_parent"), dict) and "preset" not in source.options:
        first = first["_parent"]
        lists[source.paths[0]] = [item for key in filter(is_list_of_errors, first) for item in as_list(first[key])]
    return [*trials, *_listed(lists, source, sheet, known, {trial.task for trial in trials}, out)]


def _by_path(source: Source, known: list[Trial], out: Output) -> Iterator[Trial]:
    """Only the task's part of the path may be new, and a counter: `sort/input` is no attempt like `sort/run1`."""
    levels = list(zip(*(path_parts(trial.path) for trial in known), strict=False))
    by_name = {fact: [_values_by_name(names, known, fact) for names in levels] for fact in _FACTS}
    patterns = [_task_pattern(names, known) for names in levels]
    usual = [{_other_words(each, name) for name in set(names)} for each, names in zip(patterns, levels, strict=True)]
    n_shared = next((depth for depth, names in enumerate(levels) if len(set(names)) > 1), len(levels))
    is_odd = _odd_among({trial.task for trial in known})
    for path, error_file in source.no_result.items():
        names = path_parts(path)
        task = [None, *(found[1] for found in map(re.fullmatch, patterns, names) if found)][-1]
        is_alike = all(words in seen for words, seen in zip(map(_other_words, patterns, names), usual, strict=False))
        facts = {f: {each[name] for each, name in zip(by_name[f], names, strict=False) if name in each} for f in _FACTS}
        if task and is_alike and _is_clear(facts) and not is_odd(task):
            error = read_or_report(error_in, error_file, out)
            yield _trial(error_file or path, error, task, facts, names[n_shared:], known[0])
        elif error_file:
            out.add(Problem(error_file, f"a trial {_IN_NO_SCORE}"))


def _other_words(task_pattern: str, name: str) -> tuple[str, ...]:
    found = re.fullmatch(task_pattern, name)
    return plain_words(f"{name[: found.start(1)]} {name[found.end(1) :]}" if found else name)


def _values_by_name(names: Sequence[str], known: list[Trial], fact: str) -> dict[str, Any]:
    """The value that goes with each name at one level of the paths. Empty if any has several."""
    pairs = {(name, getattr(trial, fact)) for name, trial in zip(names, known, strict=True)}
    return dict(pairs) if len(dict(pairs)) == len(pairs) else {}


def _task_pattern(names: Sequence[str], known: list[Trial]) -> str:
    """What finds each trial's task in its name at one level of the paths, such as `sort` in `task_sort_run1`."""
    pairs = [(name, str(trial.task)) for name, trial in zip(names, known, strict=True)]
    name, task = max(pairs, key=lambda pair: len(pair[1]))
    pattern = "(.+)".join(re.sub(r"\d+", r"\\d+", re.escape(side)) for side in name.partition(task)[::2])
    fits = all((found := re.fullmatch(pattern, name)) and found[1] == task for name, task in pairs)
    return pattern if fits else _NOTHING


def _odd_among(tasks: Set[str | None]) -> Callable[[str], bool]:
    """A test for a name that is unlike those of numbered tasks, or is a task's with more words, as `sort.old` is."""
    forms = {_NUMBER.sub("#", task or "") for task in tasks}
    are_numbered = all("#" in form for form in forms)

    def is_odd(name: str) -> bool:
        form = _NUMBER.sub("#", name)
        if are_numbered and (form not in forms if len(forms) == 1 else "#" not in form):
            return True
        return name not in tasks and any(name[: gap.start()] in tasks for gap in re.finditer(r"[\W_]", name))

    return is_odd


def _listed(
    lists: dict[str, list[Any]], source: Source, sheet: Sheet, known: list[Trial], made: set[str | None], out: Output
) -> Iterator[Trial]:
    """A task that the system has a trial of was tried again, or is listed twice. Else its last error counts."""
    names = ("seed", *OBVIOUS_NAMES["attempt"], *OBVIOUS_NAMES["benchmark"], *OBVIOUS_NAMES["system"])
    roles = ("model", "agent", "variant")
    columns = [each for each in sheet.columns if lists and (each in names or any(is_named(each, r) for r in roles))]
    by_cells: dict[tuple[tuple[str, str], ...], dict[str, tuple[str, str]]] = defaultdict(dict)
    for path, records in lists.items():
        for record, task, error in with_errors(records, source.options):
            cells = flatten(record)
            by_cells[tuple((name, text) for name in columns if (text := cells.get(name)))][task] = path, error
    for given, errors in by_cells.items():
        texts = [(sheet.text(name), text) for name, text in given]
        own = [trial for row, trial in enumerate(known) if all(column[row] == text for column, text in texts)]
        facts = {fact: {getattr(trial, fact) for trial in own} for fact in _FACTS}
        done = made | {name for trial in own for name in (trial.task, _PADDING.sub("", str(trial.task)))}
        is_odd = _odd_among(done)
        unclear = {task for task in errors.keys() - done if not _is_clear(facts) or is_odd(task)}
        for task in sorted(errors.keys() - done - unclear):
            yield _trial(*errors[task], task, facts, (task, given), known[0])
        if unclear:
            out.add(Problem(errors[min(unclear)][0], f"{counted(len(unclear), 'trial')} {_IN_NO_SCORE}"))


def _is_clear(facts: Facts) -> bool:
    return all(len(facts[fact]) == 1 for fact in _OF_A_SYSTEM)


def _trial(path: str, error: str | None, task: str, facts: Facts, place: object, other: Trial) -> Trial:
    """`place` tells it from the others of its system, in any copy of the run."""
    system = {fact: next(iter(facts[fact])) for fact in _OF_A_SYSTEM}
    run_id, digest = min(facts["run_id"], default=make_id(path)), content_id((system, place))
    trial = Trial(make_id(run_id, digest), run_id, path, task, source=other.source, row_digest=digest, **system)
    trial.error_message, trial.written_at = error, other.written_at
    trial.seed, trial.attempt = (next(iter(facts[f])) if len(facts[f]) == 1 else None for f in ("seed", "attempt"))
    return trial
