"""Find the trials of a run that left no result, because they crashed or are still running.

A harness may leave such a trial a folder with only logs, a file with its error, or a record in a list of errors.
"""

import functools
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from evalsift.formats.documents import json_records, load_json
from evalsift.formats.files import read_ends
from evalsift.formats.tables import holds_json, read_sheet
from evalsift.ingestion.endings import ending_signals
from evalsift.ingestion.readers.table.mapping import Options, Source, first_value
from evalsift.ingestion.runs_of_files import ERROR_FILE, LOG, folder_of, folders_above
from evalsift.ingestion.side_files import names_in, peek

_ERROR_WORD = re.compile(r"errors?|errored|exceptions?|failed|failures?|crash(?:es|ed)?|aborted")
_PLAIN_WORD = re.compile(r"results?|outputs?|predictions?|eval|log|tasks?|samples?|instances?")
_ERROR_FIELD = re.compile("error|exception|traceback")
_NOT_A_TRIAL = re.compile(r"(?i)[._].*|(?:.*[\W_])?(?:logs?|errors?|debug|te?mp|templates?|configs?)")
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
    others = (path for path in _named_as_errors(source, taken, is_per_file) if path not in errors.values())
    lists = [path for path in others if peek(lambda path: next(errors_in(path, source.options), None), path)]
    return source._replace(no_result=errors, logs=logs, error_lists=lists)


def _folders_of_trials(paths: Sequence[str], taken: set[str]) -> Iterator[tuple[str, str | None, list[str]]]:
    """The missing file, the file with the error, and the logs of each folder that is like those of these trials.

    It is as deep as they are, and has a file that most of them have or another that holds an error.
    """
    top, depths = folder_of(paths), {path.count(os.sep) for path in paths}
    others = [top] if len(depths) == 1 else []
    for _ in range(min(depths) - top.count(os.sep) - 1):
        below = ((above, name) for above in others for name in sorted(names_in(above).folders))
        others = [os.path.join(above, name) for above, name in below if not _NOT_A_TRIAL.fullmatch(name)]
    others = [folder for folder in others if folder not in taken]
    counts = Counter(name for path in paths if others for name in names_in(os.path.dirname(path)).files)
    usual, result = {name for name, n in counts.items() if 2 * n > len(paths)}, os.path.basename(paths[0])
    for folder in others:
        names = names_in(folder).files
        unusual = (os.path.join(folder, name) for name in sorted(names - usual))
        error = next((path for path in unusual if peek(error_in, path)), None)
        if (error or names & usual) and result not in names:
            logs = [os.path.join(folder, name) for name in sorted(filter(LOG.fullmatch, names))]
            yield os.path.join(folder, result), error, logs


def _files_of_trials(paths: Sequence[str], taken: set[str]) -> Iterator[tuple[str, str | None, list[str]]]:
    """The same for `sort.error.txt`, where there is no `sort.json` as other tasks have."""
    ending = re.sub(r"^[^\W_]+", "", os.path.commonprefix([path[::-1] for path in paths])[::-1])  # noqa: RUF071
    for folder in sorted(set(map(os.path.dirname, paths))):
        for name in sorted(names_in(folder).files):
            error, marked = os.path.join(folder, name), ERROR_FILE.fullmatch(name)
            missing = os.path.join(folder, marked["task"] + ending) if marked and marked["task"] else error
            text = peek(error_in, error) if missing != error and taken.isdisjoint((missing, error)) else None
            if text:
                yield missing, error, []


def _named_as_errors(source: Source, taken: set[str], is_per_file: bool) -> Iterator[str]:
    """The files beside a run with names such as `errors.jsonl`. Beside other runs, the rest of the name must be its."""
    folder = folder_of(source.paths)
    named = _by_other_words(names := names_in(folder).files)
    if is_per_file:
        below = (os.path.join(folder, name) for name in names_in(folder).folders if _ERROR_WORD.fullmatch(name))
        found = [os.path.join(each, name) for each in below for name in names_in(each).files if name.endswith(_LISTS)]
        found += (os.path.join(folder, name) for each in named.values() for name in each)
    else:
        own, others = _words(source.paths[0]), (os.path.join(folder, name) for name in names if named)
        is_alone = not any(path in taken and path not in source.paths for path in others)
        fitting = [words for words in named if words <= own] if is_alone else [own]
        found = [os.path.join(folder, name) for words in fitting for name in named.get(words, ())]
    return (path for path in sorted(found) if path not in taken)


@functools.lru_cache(maxsize=4)
def _by_other_words(names: frozenset[str]) -> dict[frozenset[str], list[str]]:
    named: dict[frozenset[str], list[str]] = {}
    for name in (name for name in names if name.endswith(_LISTS) and _ERROR_WORD.search(name.lower())):
        if marks := set(filter(_ERROR_WORD.fullmatch, words := _words(name))):
            named.setdefault(words - marks, []).append(name)
    return named


def _words(path: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]+", os.path.splitext(os.path.basename(path))[0].lower())
    return frozenset(word for word in words if not _PLAIN_WORD.fullmatch(word))


def error_in(path: str) -> str | None:
    """All that a file such as `error.txt` says, or the error in a JSON file of any name."""
    is_named = ERROR_FILE.fullmatch(os.path.basename(path))
    if not path.endswith(".json"):
        return (read_ends(path).strip() or None) if is_named else None
    return _error_of({"error": load_json(path)} if is_named else load_json(path))


def errors_in(path: str, options: Options) -> Iterator[tuple[dict[str, Any], str]]:
    """Each record of a list of errors that names its task as the run's records do, with its error."""
    if holds_json(path):
        records = (record for _, record in json_records(path, lambda reason: None))
    else:
        records = (row for row in read_sheet(path, on_problem=lambda error: None).rows())
    for record in records:
        if first_value(options.get("task_id", ()), record) is not None and (error := _error_of(record)):
            yield record, error


def _error_of(record: Any) -> str | None:
    return next((each.text for each in ending_signals(record) if _ERROR_FIELD.search(each.name or "")), None)
