"""Files of JSON records that a preset, or a mapping in the settings, recognises by their names or content."""

import functools
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from evalsift.errors import UnreadableError
from evalsift.formats.documents import load_json, top_keys
from evalsift.formats.paths import top_fields
from evalsift.ingestion.reader import Folder, Reader, Unit
from evalsift.ingestion.readers import table
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES, checked_options
from evalsift.ingestion.readers.table.mapping import (
    Options,
    all_mappings,
    file_facts,
    files_matching,
    first_value,
    source_of,
    sources_of_trials,
)
from evalsift.ingestion.readers.table.no_result import with_folders_above, with_unrecorded
from evalsift.ingestion.runs_of_files import without_summaries
from evalsift.ingestion.shapes import LINES, YAML, is_lines, records_of
from evalsift.ingestion.side_files import names_in, peek

_WHOLE_LINE = re.compile(rb"[^\n]*\}\s*\n")
_N_LEADING_RECORDS = 50
_N_LEADING_ERRORS = 2_000


def find(folder: Folder, is_first: bool = False) -> Iterator[Unit]:
    """With `is_first`, only the files that the user's mappings name, which no built-in reader may take."""
    # What an agent left in a trial is its work, even if that was to run one of these harnesses.
    names = [] if folder.is_in_trial else sorted(folder.files)
    if not (names := [name for name in names if is_first or name.lower().endswith((*LINES, ".json"))]):
        return
    mappings = _mappings(folder)
    if is_first:
        mappings = {name: mappings[name] for name, keys in folder.settings.mappings.items() if "files" in keys}
    beside = names_in(folder.path).files if folder.is_file_named else frozenset(folder.files)
    found = {name: match for name in names if (match := _recognised(folder, name, beside, mappings))}
    taken = set(map(folder.join, found))
    for name in sorted(found, key=len):
        mapping, record = found[name]
        options, path = mappings[mapping], folder.join(name)
        is_document = name.lower().endswith(".json") and folder.head(name).lstrip().startswith(b"{")
        if (is_document or name.endswith(YAML)) and not options.get("records") and not is_lines(path):
            folder.claim(name)
            folder.walk.trial_files[mapping][path] = str(first_value(options.get("task_id", ()), record) or path)
        elif name in folder.files:
            yield _unit(folder, name, beside, options, record, taken)


def _mappings(folder: Folder) -> dict[str, dict[str, Any]]:
    if "mappings" not in folder.walk.notes:
        folder.walk.notes["mappings"] = all_mappings(folder.settings.mappings)
    return dict(folder.walk.notes["mappings"])


def _recognised(
    folder: Folder, name: str, beside: frozenset[str], mappings: Mapping[str, Options]
) -> tuple[str, dict[str, Any]] | None:
    """The first mapping that claims the file, and the record by which it did."""
    pure_path = PurePath(path := folder.join(name))
    lines = functools.cache(lambda: list(_first_records(folder, name)))
    is_sought = folder.is_file_named or name.lower().endswith(LINES) or bool(folder.settings.mappings)
    for mapping, options in mappings.items():
        if "files" in options and not any(map(pure_path.match, options["files"])):
            continue
        records: Iterable[dict[str, Any]] = ()
        if "files" in options and not name.lower().endswith((*LINES, *YAML, ".json")):
            records = [{}]
        elif "files" in options or (name.lower().endswith(".json") and _may_be_in(folder.head(name), options)):
            records = _leading_records(path, options)
        elif is_sought:
            records = lines()
        if record := next((record for record in records if _is_detected(folder, name, beside, options, record)), None):
            return mapping, record
    return None


def _may_be_in(head: bytes, options: Options) -> bool:
    """Whether it is worth reading a whole document: a preset's must start with the key that holds its records."""
    first_key = re.match(r"\w*", "".join(options.get("records", ())))
    assert first_key
    return "preset" not in options or (bool(first_key[0]) and first_key[0].encode() in top_keys(head))


def _is_detected(folder: Folder, name: str, beside: frozenset[str], options: Options, record: dict[str, Any]) -> bool:
    detect = options.get("detect", ())
    needed = top_fields(detect[0]) if "preset" in options and detect else {"@"}
    if needed.isdisjoint(("@", "_side", "_file", *record)):  # most files are another harness's
        return False
    record |= {"_file": file_facts(folder.join(name), options), "_side": None}
    needs_side = "_side" in str(detect) and not first_value(detect, record)
    if needs_side and (side := next(files_matching(options.get("side", ()), record["_file"], beside), None)):
        record["_side"] = peek(load_json, folder.join(side))
    return not detect or bool(first_value(detect, record))


def _first_records(folder: Folder, name: str) -> Iterator[dict[str, Any]]:
    """The first record, and the next while they are of errors, which often lack what a mapping looks for."""
    head = folder.head(name).lstrip()
    if head.startswith(b"[") or name.lower().endswith(LINES) or _WHOLE_LINE.match(head):
        for record in _leading_records(folder.join(name), {}, _N_LEADING_ERRORS):
            yield record
            if not record.get("error"):
                return


def _leading_records(path: str, options: Options, n: int = _N_LEADING_RECORDS) -> Iterator[dict[str, Any]]:
    with suppress(UnreadableError):
        yield from itertools.islice(records_of(path, options), n)


def _unit(
    folder: Folder, name: str, beside: frozenset[str], options: Options, record: dict[str, Any], taken: set[str]
) -> Unit:
    """The run that the file is part of: the files with its stem, their side file, and any grading of them."""
    facts, members = record["_file"], [name]
    if "retries" in options.get("file", ""):
        members = _files_by_stem(folder.path, beside, options["file"])[facts["stem"], name[-5:]]
    if folder.is_file_named:
        given = checked_options(folder.settings.table).items()
        options = {
            **options,
            **{k: v for k, v in given if k in OBVIOUS_NAMES and first_value(v, record) is not None},
        }
    source = source_of([folder.join(member) for member in members], options, beside)
    if "graded_by" in options:
        from evalsift.ingestion.readers.table.swe_grading import grading_of

        rivals = (other for other in beside if other.endswith(LINES) and not other.startswith(facts["stem"]))
        is_only_run = not any(_recognised(folder, other, beside, {"": options}) for other in rivals)
        task = str(first_value(options.get("task_id", ()), record))
        source = source._replace(grading=grading_of(folder.path, beside, facts["stem"], task, is_only_run))
    elif not folder.is_file_named:
        source = with_unrecorded(source, taken, is_per_file=False)
    unit = source.unit(folder.path if source.grading else None)
    folder.claim(name, *files_matching(options.get("ignore", ()), facts, beside))
    folder.claim_files(unit.files)
    return unit


@functools.lru_cache(maxsize=4)
def _files_by_stem(folder: str, names: frozenset[str], pattern: str) -> dict[tuple[str, str], list[str]]:
    """The files that share a stem and an extension, with those of retries last."""
    facts = {name: file_facts(os.path.join(folder, name), {"file": pattern}) for name in names}
    files = defaultdict(list)
    for name in sorted(names, key=lambda name: (facts[name].get("retries", "")[:1], len(name), name)):
        files[facts[name]["stem"], name[-5:]].append(name)
    return files


def gathered_units(top: Folder) -> Iterator[Unit]:
    """The runs of the files that are a trial each, once the walk has met them all."""
    taken = with_folders_above([path for tasks in top.walk.trial_files.values() for path in tasks])
    for mapping, tasks in top.walk.trial_files.items():
        kept = {path: tasks[path] for path in without_summaries(list(tasks))}
        for source in sources_of_trials(kept, _mappings(top)[mapping]):
            yield with_unrecorded(source, taken, is_per_file=True).unit(source.folder)


READER = Reader(
    "records",
    "the records of lm-evaluation-harness, verifiers, NeMo Gym, OpenHands, promptfoo, HELM, aider or BFCL",
    find,
    table.read,
    priority=42,
    version=2,
)
