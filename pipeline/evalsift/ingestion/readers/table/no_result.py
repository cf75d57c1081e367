"""Where each trial has a folder: those that left no result, because they crashed or are still running."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from evalsift.formats.documents import load_json
from evalsift.formats.files import read_ends
from evalsift.ingestion.endings import ending_signals
from evalsift.ingestion.reader import Output
from evalsift.ingestion.runs_of_files import ERROR_FILE, LOG, folder_of
from evalsift.ingestion.side_files import names_in, peek, read_or_report
from evalsift.ingestion.values import content_id, make_id
from evalsift.store.tables import Problem, Trial

_NOT_A_TRIAL = re.compile(r"(?i)[._].*|(?:.*[\W_])?(?:logs?|errors?|debug|te?mp|templates?|configs?)")
_ERROR_FIELD = re.compile("error|exception|traceback")
_NOTHING = "(?!)"
_OF_A_SYSTEM = ("benchmark", "system", "agent", "agent_version", "provider", "model", "settings", "limits")


def folders_with_no_result(paths: Sequence[str], taken: Collection[str]) -> dict[str, tuple[str | None, list[str]]]:
    """The file with the error, if any, and the logs of each folder that is like those of the trials at `paths`.

    It is as deep as they are, and has a file that most of them have or another that holds an error. `taken` has
    the folders in or below which any run has a trial.
    """
    folders, top = set(map(os.path.dirname, paths)), folder_of(paths)
    depths, results = {path.count(os.sep) for path in paths}, set(map(os.path.basename, paths))
    if len(paths) < 2 or len(depths) > 1 or len(results) > 1:
        return {}
    others = [top]
    for _ in range(min(depths) - top.count(os.sep) - 1):
        below = ((above, name) for above in others for name in sorted(names_in(above).folders))
        others = [os.path.join(above, name) for above, name in below if not _NOT_A_TRIAL.fullmatch(name)]
    if not (others := [folder for folder in others if folder not in taken]):
        return {}
    counts = Counter(name for folder in folders for name in names_in(folder).files)
    usual = {name for name, n in counts.items() if 2 * n > len(folders)}
    found = {}
    for folder in others:
        names = names_in(folder).files
        unusual = (os.path.join(folder, name) for name in sorted(names - usual))
        error = next((path for path in unusual if peek(_error_in, path)), None)
        if (error or names & usual) and results.isdisjoint(names):
            found[folder] = error, [os.path.join(folder, name) for name in sorted(filter(LOG.fullmatch, names))]
    return found


def trials_with_no_result(errors: Mapping[str, str | None], known: list[Trial], out: Output) -> Iterator[Trial]:
    """A trial for each folder, with the error in its file. The paths of the `known` show how to read its own."""
    levels = list(zip(*(os.path.dirname(trial.path).split(os.sep) for trial in known), strict=True))
    by_name = {fact: [_values_by_name(names, known, fact) for names in levels] for fact in ("run_id", *_OF_A_SYSTEM)}
    patterns = [_task_pattern(names, known) for names in levels]
    n_shared = next((depth for depth, names in enumerate(levels) if len(set(names)) > 1), len(levels))
    for folder, error_file in errors.items():
        names = folder.split(os.sep)
        tasks = [found[1] for found in map(re.fullmatch, patterns, names) if found]
        facts = {
            fact: {each[name] for each, name in zip(by_name[fact], names, strict=True) if name in each}
            for fact in by_name
        }
        if not tasks or any(len(facts[fact]) != 1 for fact in _OF_A_SYSTEM):
            reason = "a trial that left no result. Its path does not show its task and system, so it is in no score"
            out.add(Problem(folder, reason))
            continue
        run_id, system = min(facts["run_id"], default=make_id(folder)), {f: facts[f].pop() for f in _OF_A_SYSTEM}
        trial = Trial(make_id(run_id, *names[n_shared:]), run_id, folder, tasks[-1], source=known[0].source, **system)
        trial.error_message = read_or_report(_error_in, error_file, out)
        trial.row_digest, trial.written_at = content_id((system, names[n_shared:])), known[0].written_at
        yield trial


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
    return (
        pattern
        if all((found := re.fullmatch(pattern, name)) and found[1] == task for name, task in pairs)
        else _NOTHING
    )


def _error_in(path: str) -> str | None:
    """All that a file such as `error.txt` says, or the error in a JSON file of any name."""
    is_named = ERROR_FILE.fullmatch(os.path.basename(path))
    if not path.endswith(".json"):
        return (read_ends(path).strip() or None) if is_named else None
    document = load_json(path)
    said = ending_signals({"error": document} if is_named else document)
    return next((each.text for each in said if _ERROR_FIELD.search(each.name or "")), None)
