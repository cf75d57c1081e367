"""Harbor jobs and trials, and ATIF trajectories on their own.

They are told apart by what their files hold, because folder names are cut short, renamed, or both.
"""

import os
import re
from collections.abc import Iterator

from evalsift.ingest.reader import Folder, Output, Reader, Unit
from evalsift.ingest.readers.harbor.files import trial_files
from evalsift.ingest.readers.harbor.job import read_job
from evalsift.ingest.readers.harbor.trial import read_trial
from evalsift.ingest.side_files import listing
from evalsift.ingest.values import make_id

_JOB_FILES = ("result.json", "config.json", "lock.json")
_TRIAL_RESULT = re.compile(rb'"(?:trial_name|agent_info|verifier_result|agent_result)"\s*:')
_JOB_CONFIG = re.compile(rb'"(?:job_name|jobs_dir)"\s*:')
_JOB_ID = re.compile(rb'"id"\s*:\s*"([\w-]+)"')
_ATIF = re.compile(rb'"schema_version"\s*:\s*"ATIF-')
_SIDE_FILE = re.compile(r"\.(?:cont-\d+|summarization-\d+-\w+)\.json$")
_INNER_FOLDERS = ("agent", "verifier")


def find(folder: Folder) -> Iterator[Unit]:
    if _is_trial(folder):
        run_path = os.path.dirname(folder.path)
        files = _trial_files(folder)
        folder.claim_all()
        yield Unit(folder.path, files, run_path, ("trial", _job_id(folder.parent) if folder.parent else None))
    elif run_id := _job_id(folder):
        names = [name for name in _JOB_FILES if name in folder.files]
        folder.claim(*names, "job.log")
        yield Unit(folder.path, tuple(map(folder.join, names)), folder.path, ("job", run_id))
    elif (
        folder.name in _INNER_FOLDERS
        and folder.parent
        and not folder.parent.parent
        and (trial := _trial_around(folder))
    ):
        folder.claim_all()
        yield from find(trial)
    else:
        yield from _loose_trajectories(folder)


def _is_trial(folder: Folder) -> bool:
    if "result.json" in folder.files:
        head = folder.head("result.json")
        if b'"n_total_trials"' in head:
            return False
        if _TRIAL_RESULT.search(head):
            return True
        if b'"instance_id"' in head:
            return False
    if "config.json" in folder.files and b'"trial_name"' in folder.head("config.json"):
        return True
    if "agent" in folder.folders and os.path.isfile(folder.join("agent", "trajectory.json")):
        return _job_id(folder) is None
    # A broken result, or a broken config with nothing else yet, is known by the company it keeps.
    has_own_file = "result.json" in folder.files or ("config.json" in folder.files and "__" in folder.name)
    in_job = folder.parent is not None and _job_id(folder.parent) is not None
    return has_own_file and (in_job or "verifier" in folder.folders) and _job_id(folder) is None


def _trial_around(folder: Folder) -> Folder | None:
    """The trial that this is a part of, when the user gave a path inside one."""
    path = os.path.dirname(folder.path)
    if os.path.basename(os.path.dirname(path)) == "steps":
        path = os.path.dirname(os.path.dirname(path))
    job = Folder(os.path.dirname(path), *listing(os.path.dirname(path)), folder.settings)
    trial = Folder(path, *listing(path), folder.settings, job)
    return trial if _is_trial(trial) else None


def _job_id(folder: Folder) -> str | None:
    """The id of the job in this folder; None if there is no job file."""
    if "harbor_job_id" not in folder.notes:
        result = folder.head("result.json") if "result.json" in folder.files else b""
        config = folder.head("config.json") if "config.json" in folder.files else b""
        job_id = None
        if b'"n_total_trials"' in result and (match := _JOB_ID.search(result.split(b'"trial_results"')[0])):
            job_id = match[1].decode()
        elif b'"n_total_trials"' in result or _JOB_CONFIG.search(config):
            job_id = make_id(folder.path)
        folder.notes["harbor_job_id"] = job_id
    found: str | None = folder.notes["harbor_job_id"]
    return found


def _trial_files(folder: Folder) -> tuple[str, ...]:
    files, folders = listing(folder.path) if folder.is_file_named else (folder.files, folder.folders)
    return trial_files(folder.path, files, folders)


def _loose_trajectories(folder: Folder) -> Iterator[Unit]:
    """Trajectories outside any trial. They have no result, so they are stored but never counted."""
    names = sorted(name for name in folder.files if name.endswith(".json") and _ATIF.search(folder.head(name)[:2_000]))
    folder.claim(*names)
    side_files = [name for name in names if _SIDE_FILE.search(name)]
    for name in names:
        if name not in side_files:
            own = [name, *(side for side in side_files if _SIDE_FILE.sub(".json", side) == name)]
            yield Unit(folder.join(name), tuple(map(folder.join, own)), folder.path, ("trial", None))


def read(unit: Unit, out: Output) -> None:
    kind, run_id = unit.context
    (read_job if kind == "job" else read_trial)(unit, run_id, out)


READER = Reader(
    "harbor",
    "a result.json with `trial_name` or `n_total_trials`, or an ATIF trajectory",
    find,
    read,
    priority=20,
    version=2,
)
