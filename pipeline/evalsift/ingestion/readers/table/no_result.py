"""Find the trials of a run that left no result, because they crashed or are still running.

A harness may leave such a trial a folder with only logs, a file with its error, or a record in a list of errors.
"""

import functools
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from evalsift.formats.documents import load_json
from evalsift.formats.files import read_ends
from evalsift.formats.tables.cells import to_text
from evalsift.ingestion.endings import ending_signals
from evalsift.ingestion.readers.table.mapping import Options, Source, first_value
from evalsift.ingestion.runs_of_files import (
    ERROR_FILE,
    ERROR_WORD,
    LOG,
    common_ending,
    folder_of,
    folders_above,
    words_in,
)
from evalsift.ingestion.shapes import path_parts, records_of
from evalsift.ingestion.side_files import names_in, peek
from evalsift.ingestion.values import as_dict

_PLAIN_WORD = re.compile(
    r"results?|outputs?|predictions?|eval|log|tasks?|samples?|instances?|infra|api|llm|runs?|details?"
)
_ERROR_FIELD = re.compile("error|exception|traceback")
_NOT_A_TASK = re.compile(
    r"(?i)[._].*|(?:slurm|wandb|nohup)\b.*|(?:slurm_|run_)?logs?|runs?|main|errors?|debug|te?mp|templates?|configs?|"
    r"summary|analysis|plots|figures|reports?|results?|outputs?|eval\w*|metrics|stats|data|scripts|backups?|old"
)
_LISTS = (".json", ".jsonl", ".csv", ".tsv")


def with_folders_above(paths: Collection[str]) -> set[str]:
    return {*paths, *(folder for path in paths for folder in folders_above(path))}


def with_unrecorded(source: Source, taken: set[str], is_per_file: bool) -> Source:
    """The source with its `no_result` and `error_lists`. `taken` has the files of all runs, and the folders above."""
    if "preset" in source.options:
        return source
    find = _folders_of_trials if len(set(map(os.path.basename, source.paths))) == 1 else _files_of_trials
    found = list(find(source.paths, taken)) if is_per_file and source.paths[1:] else []
    errors = {path: error for path, error, _ in found}
    logs = {**source.logs, **{error or path: logs for path, error, logs in found}}
    others = sorted(_named_as_errors(source, taken, is_per_file) - {*errors.values()})
    read = functools.partial(records_in, options=source.options)
    lists = [path for path in others if any(with_errors(peek(read, path) or (), source.options))]
    return source._replace(no_result=errors, logs=logs, error_lists=lists)


def _folders_of_trials(paths: Sequence[str], taken: set[str]) -> Iterator[tuple[str, str | None, list[str]]]:
    """The missing file, the file with the error, and the logs of each folder that is like those of these trials.

    It is as deep as they are, and has a file that most of them have, or one with an error that is plainly the trial's.
    """
    top, depths = folder_of(paths), {path.count(os.sep) for path in paths}
    others = [top] if len(depths) == 1 else []
    for _ in range(min(depths) - top.count(os.sep) - 1):
        below = (os.path.join(above, name) for above in others for name in sorted(names_in(above).folders))
        others = [folder for folder in below if folder in taken or not _NOT_A_TASK.fullmatch(os.path.basename(folder))]
    others = [folder for folder in others if folder not in taken]
    counts = Counter(name for path in paths if others for name in names_in(os.path.dirname(path)).files)
    usual = {name for name, n in counts.items() if 2 * n > len(paths) and not name.startswith(".")}
    for folder in (folder for folder in others if os.path.basename(paths[0]) not in names_in(folder).files):
        names = {name: os.path.join(folder, name) for name in sorted(names_in(folder).files)}
        is_alike = not usual.isdisjoint(names)
        marked = [path for name, path in names.items() if ERROR_FILE.fullmatch(name) and name not in usual]
        plain = (path for name, path in names.items() if name.endswith(".json") and not ERROR_FILE.fullmatch(name))
        marked += (path for path in plain if is_alike or peek(_names_its_folder, path))
        error = next((path for path in marked if peek(error_in, path)), None)
        if error or is_alike:
            logs = [path for name, path in names.items() if LOG.fullmatch(name)]
            yield os.path.join(folder, os.path.basename(paths[0])), error, logs


def _names_its_folder(path: str) -> bool:
    return any(value in path_parts(path)[-3:-1] for value in as_dict(load_json(path)).values())


def _files_of_trials(paths: Sequence[str], taken: set[str]) -> Iterator[tuple[str, str | None, list[str]]]:
    """The same for `sort.error.txt`, where there is no `sort.json` as other tasks have."""
    ending = common_ending(paths)
    for folder in sorted(set(map(os.path.dirname, paths))):
        for name in sorted(names_in(folder).files):
            task = marked["task"] if (marked := ERROR_FILE.fullmatch(name)) else None
            if task and not _NOT_A_TASK.fullmatch(task):
                missing, error = os.path.join(folder, task + ending), os.path.join(folder, name)
                text = peek(error_in, error) if taken.isdisjoint((missing, error)) else None
                yield from [(missing, error, [])] if text else ()


def _named_as_errors(source: Source, taken: set[str], is_per_file: bool) -> set[str]:
    """The files beside a run with names such as `errors.jsonl`. Beside other runs, the rest of the name must be its."""
    folder = folder_of(source.paths)
    named = _by_other_words(names := names_in(folder).files)
    if is_per_file:
        below = (os.path.join(folder, name) for name in names_in(folder).folders if ERROR_WORD.fullmatch(name))
        found = [os.path.join(each, name) for each in below for name in names_in(each).files if name.endswith(_LISTS)]
        found += (os.path.join(folder, name) for each in named.values() for name in each)
    elif not named:
        found = []
    else:
        fitting, others = set(map(_words, source.paths)), (os.path.join(folder, name) for name in names)
        if not any(path in taken and path not in source.paths for path in others):
            fitting |= {words for words in named if all(map(str.isdigit, words - _words(source.paths[0])))}
        found = [os.path.join(folder, name) for words in fitting for name in named.get(words, ())]
    return {path for path in found if path not in taken}


@functools.lru_cache(maxsize=4)
def _by_other_words(names: frozenset[str]) -> dict[frozenset[str], list[str]]:
    named: dict[frozenset[str], list[str]] = {}
    for name in (name for name in names if name.endswith(_LISTS) and ERROR_WORD.search(name)):
        if marks := set(filter(ERROR_WORD.fullmatch, words := _words(name))):
            named.setdefault(words - marks, []).append(name)
    return named


def _words(path: str) -> frozenset[str]:
    words = words_in(os.path.splitext(os.path.basename(path))[0])
    return frozenset(word for word in words if not _PLAIN_WORD.fullmatch(word))


def is_list_of_errors(key: str) -> bool:
    """Whether a field of a document is called `errors`, `failed_tasks` or the like."""
    return bool(words := _words(key)) and all(map(ERROR_WORD.fullmatch, words))


def error_in(path: str) -> str | None:
    """All that a file such as `error.txt` says, or the error in a JSON file of any name."""
    is_named = ERROR_FILE.fullmatch(os.path.basename(path))
    if not path.endswith(".json"):
        return (read_ends(path).strip() or None) if is_named else None
    return _error_of({"error": load_json(path)} if is_named else load_json(path))


def records_in(path: str, options: Options) -> list[dict[str, Any]]:
    """Where the run's own files have them, or else the file's lines, rows or only object."""
    alike = [*records_of(path, options)] if "records" in options else []
    return alike or [*records_of(path, {"records": ["to_array(@)"]})]


def with_errors(records: Iterable[Any], options: Options) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Each record that names its task as the run's records do and holds an error, with that task and error."""
    for record in map(as_dict, records):
        if (task := to_text(first_value(options.get("task_id", ()), record))) and (error := _error_of(record)):
            yield record, task, error


def _error_of(record: Any) -> str | None:
    return next((each.text for each in ending_signals(record) if _ERROR_FIELD.search(each.name or "")), None)
