"""Terminal-Bench 1 runs, with `run.log` and the terminal panes as evidence.

`find` tells runs from trials, which share a file name, and looks for the leaderboard entry that a run belongs to.
"""

import os
import re
from collections.abc import Iterator
from typing import Any

from evalsift.formats.documents import top_keys
from evalsift.formats.files import is_file
from evalsift.ingestion.reader import Folder, Reader, Unit
from evalsift.ingestion.readers.terminal_bench.records import LOCK, LOG, METADATA, RESULTS, TRIAL_NAME, Metadata
from evalsift.ingestion.readers.terminal_bench.run import read
from evalsift.ingestion.readers.terminal_bench.trial_folder import trial_files
from evalsift.ingestion.side_files import listing, peek_json

_RUN = re.compile(rb'"results"\s*:\s*\[|"n_unresolved"\s*:')
_OWN_KEY = re.compile(rb'"(?:failure_mode|is_resolved|n_unresolved|instruction)"\s*:')
_NAMES_TRIALS = re.compile(rb'"(?:trial_name|n_unresolved)"\s*:|"failure_mode"\s*:\s*"unset"')
_ENTRY = re.compile(r"20\d{6}_[^_]*[A-Za-z][^_]*_.+")
_DATED = re.compile(r"-(20\d\d-?\d\d-?\d\d)$")
_UNDATED = re.compile(r"-(?:0|latest)$")


def find(folder: Folder) -> Iterator[Unit]:
    runs = [name for name in sorted(folder.files) if name.endswith(".json") and _is_run(folder.head(name))]
    has_metadata = METADATA in folder.files and b'"n_concurrent_trials"' in folder.head(METADATA)
    has_launch = has_metadata or LOCK in folder.files
    for name in runs:
        if name != RESULTS:
            yield _renamed_run(folder, name)
    if RESULTS in runs or has_launch:
        yield _run(folder)
    elif RESULTS in folder.files and _is_trial(folder.head(RESULTS)):
        yield _lone_trial(folder)


def _is_result(head: bytes) -> bool:
    return bool(_NAMES_TRIALS.search(head) and _OWN_KEY.search(head))


def _is_trial(head: bytes) -> bool:
    return _is_result(head) and not {b"trial_name", b"failure_mode", b"instruction"}.isdisjoint(top_keys(head))


def _is_run(head: bytes) -> bool:
    return bool(_RUN.search(head)) and _is_result(head)


def _run(folder: Folder) -> Unit:
    """A run's own files and its trials'. The walk goes on below, where there may be another run."""
    files, folders = listing(folder.path) if folder.is_file_named else (folder.files, folder.folders)
    own = [name for name in (RESULTS, METADATA, LOCK, LOG) if name in files]
    trials = []
    for task in sorted(folders):
        for name in sorted(listing(folder.join(task))[1]):
            if TRIAL_NAME.fullmatch(name):
                trials.append(folder.join(task, name))
    paths = [*map(folder.join, own), *(path for trial in trials for path in trial_files(trial).values())]
    folder.claim_files(paths)
    folder.mark_trial_output(trials)
    folder.is_in_trial = False
    return Unit(folder.path, tuple(paths), context=_context(folder, folder.path, "", trials))


def _renamed_run(folder: Folder, name: str) -> Unit:
    """A run's results under another name, such as `<time>__results.json`, with any files that share its prefix."""
    prefix = name.removesuffix(RESULTS)
    files = listing(folder.path)[0] if folder.is_file_named else folder.files
    own = [name, *(prefix + side for side in (METADATA, LOCK, LOG) if prefix + side in files)]
    folder.claim(*own)
    path = folder.join(name)
    return Unit(path, tuple(map(folder.join, own)), context=_context(folder, path, prefix, []))


def _lone_trial(folder: Folder) -> Unit:
    """A trial whose run was not found above it, or was not asked for."""
    is_in_place = TRIAL_NAME.fullmatch(folder.name) is not None
    run_path = os.path.dirname(os.path.dirname(folder.path)) if is_in_place else folder.path
    around = [os.path.join(run_path, name) for name in (METADATA, LOCK, LOG, RESULTS)] if is_in_place else []
    files = trial_files(folder.path).values()
    folder.claim_files(files)
    folder.is_in_trial |= is_in_place
    context = _context(folder, run_path, "", [folder.path]) | {"is_lone": True}
    return Unit(folder.path, (*files, *filter(is_file, around)), run_path, context)


def _context(folder: Folder, run_path: str, prefix: str, trials: list[str]) -> dict[str, Any]:
    notes = (folder.parent or folder).notes.setdefault("terminal_bench_entries", {})
    above = os.path.dirname(run_path)
    places: list[tuple[str, str | None]] = [(above, None), (run_path, None)]
    if is_file(os.path.join(above, METADATA)):  # a run nested in another
        places.insert(0, (os.path.dirname(above), run_path))
    entry = None
    for place in places:
        name = os.path.basename(place[0])
        if _ENTRY.fullmatch(name) and not name.endswith(".json"):
            if place not in notes:
                notes[place] = _holds_one_system(*place)
            entry = name if notes[place] else entry
    return {"entry": entry, "prefix": prefix, "trials": trials, "is_lone": False}


def _holds_one_system(path: str, nested_run: str | None) -> bool:
    """Whether the runs in a folder agree on the agent and the model, allowing for an undated alias of the model."""
    files, folders = listing(path)
    paths = [os.path.join(path, name) for name in files if name.endswith(METADATA)]
    agents, models, dates = set[str | None](), set[str](), set[str]()
    for file in paths + [os.path.join(path, name, METADATA) for name in (*folders, nested_run or "")]:
        metadata = peek_json(file, Metadata) or Metadata()
        model = (metadata.model_name or "").rpartition("/")[2]
        agents.add(metadata.agent_name)
        models.add(_UNDATED.sub("", _DATED.sub("", model)))
        dates.update(date.replace("-", "") for date in _DATED.findall(model))
    return max(len(agents - {None}), len(models - {""}), len(dates)) <= 1


READER = Reader(
    "terminal-bench-1", "a results.json with `trial_name` and `failure_mode`", find, read, priority=40, version=3
)
