"""Make trials of what `no_result` found. The run's other trials show which task and system each is of."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from evalsift.formats.tables.cells import to_text
from evalsift.ingestion.reader import Output
from evalsift.ingestion.readers.table.mapping import Source, first_value
from evalsift.ingestion.readers.table.no_result import error_in, errors_in
from evalsift.ingestion.shapes import path_parts
from evalsift.ingestion.side_files import read_or_report
from evalsift.ingestion.values import content_id, make_id, split_model
from evalsift.store.tables import Problem, Trial
from evalsift.wording import counted

_NAMES = ("benchmark", "system", "agent", "model")
_OF_A_SYSTEM = (*_NAMES, "agent_version", "provider", "settings", "limits")
_FACTS = ("run_id", *_OF_A_SYSTEM)
_NOTHING = "(?!)"
_IN_NO_SCORE = "left no result, and could not be matched to a task and a system, so no score counts that"

Facts = dict[str, set[Any]]
"""The values that each field of a trial could have."""


def unrecorded_trials(source: Source, known: list[Trial], out: Output) -> list[Trial]:
    trials = list(_by_path(source, known, out)) if source.no_result else []
    return [*trials, *_listed(source, known + trials, out)] if source.error_lists else trials


def _by_path(source: Source, known: list[Trial], out: Output) -> Iterator[Trial]:
    levels = list(zip(*(path_parts(trial.path) for trial in known), strict=False))
    by_name = {fact: [_values_by_name(names, known, fact) for names in levels] for fact in _FACTS}
    patterns = [_task_pattern(names, known) for names in levels]
    n_shared = next((depth for depth, names in enumerate(levels) if len(set(names)) > 1), len(levels))
    for path, error_file in source.no_result.items():
        names = path_parts(path)
        tasks = [found[1] for found in map(re.fullmatch, patterns, names) if found]
        facts = {f: {each[name] for each, name in zip(by_name[f], names, strict=False) if name in each} for f in _FACTS}
        if tasks and not _is_in_doubt(facts):
            error = read_or_report(error_in, error_file, out)
            yield _trial(error_file or path, error, tasks[-1], facts, names[n_shared:], known[0])
        else:
            out.add(Problem(error_file or path, f"a trial {_IN_NO_SCORE}"))


def _values_by_name(names: Sequence[str], known: list[Trial], fact: str) -> dict[str, Any]:
    """The value that goes with each name at one level of the paths. Empty if any has several."""
    pairs = {(name, getattr(trial, fact)) for name, trial in zip(names, known, strict=True)}
    return dict(pairs) if len(dict(pairs)) == len(pairs) else {}


def _task_pattern(names: Sequence[str], known: list[Trial]) -> str:
    """What finds each trial's task in its name at one level of the paths, such as `sort` in `task_sort_run1`."""
    pairs = [(name, str(trial.task)) for name, trial in zip(names, known, strict=True)]
    name, task = max(pairs, key=lambda pair: len(pair[1]))
    before, _, after = name.partition(task)
    pattern = "(.+)".join(re.sub(r"\d+", r"\\d+", re.escape(side)) for side in (before, after))
    fits = all((found := re.fullmatch(pattern, name)) and found[1] == task for name, task in pairs)
    return pattern if fits else _NOTHING


def _listed(source: Source, known: list[Trial], out: Output) -> Iterator[Trial]:
    """A task that the system has a trial of was tried again, or is listed in both files. Else its last error counts."""
    by_names: dict[tuple[str | None, ...], dict[str, tuple[str, str]]] = defaultdict(dict)
    for path in source.error_lists:
        for record, error in read_or_report(lambda path: [*errors_in(path, source.options)], path, out) or ():
            task, *names = (to_text(first_value(source.options.get(key, ()), record)) for key in ("task_id", *_NAMES))
            by_names[*names[:-1], split_model(names[-1])[1]][str(task)] = path, error
    for given, errors in by_names.items():
        wanted = {field: name for field, name in zip(_NAMES, given, strict=True) if name}
        own = [trial for trial in known if all(getattr(trial, field) == name for field, name in wanted.items())]
        facts = {fact: {getattr(trial, fact) for trial in own} for fact in _FACTS}
        tasks = sorted(errors.keys() - {trial.task for trial in own})
        if tasks and _is_in_doubt(facts):
            out.add(Problem(errors[tasks[0]][0], f"{counted(len(tasks), 'trial')} {_IN_NO_SCORE}"))
            continue
        for task in tasks:
            known.append(trial := _trial(*errors[task], task, facts, [task], known[0]))
            yield trial


def _is_in_doubt(facts: Facts) -> bool:
    return any(len(facts[fact]) != 1 for fact in _OF_A_SYSTEM)


def _trial(path: str, error: str | None, task: str, facts: Facts, place: Sequence[str], other: Trial) -> Trial:
    """`place` tells it from the others of its system, in any copy of the run."""
    system = {fact: next(iter(facts[fact])) for fact in _OF_A_SYSTEM}
    run_id, digest = min(facts["run_id"], default=make_id(path)), content_id((system, place))
    trial = Trial(make_id(run_id, digest), run_id, path, task, source=other.source, row_digest=digest, **system)
    trial.error_message, trial.written_at = error, other.written_at
    return trial
