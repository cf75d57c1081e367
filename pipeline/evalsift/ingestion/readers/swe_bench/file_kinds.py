"""Recognise the files of a run. Solving and grading are separate programs, which scatter them over several folders."""

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from evalsift.formats.files import sniff
from evalsift.ingestion.values import without_copy_mark

GRADING_FILES = {"report.json": "verdict", "run_instance.log": "log", "test_output.txt": "tests", "patch.diff": "patch"}

_COUNTS = re.compile(rb'"(?:total|submitted|completed|resolved)_instances"\s*:\s*"?\d')
_LISTS = re.compile(rb'"(?:\w+_ids|resolved)"\s*:\s*\[')
_OTHER_REPORT = re.compile(rb'"(?:completed_ids|no_generation)"\s*:\s*\[')
_VERDICT = re.compile(rb'"patch_(?:is_None|exists|successfully_applied)"\s*:')
_PREDICTION = re.compile(rb'"model_patch"\s*:')
_MINI = re.compile(rb'"mini_version"\s*:|"trajectory_format"\s*:\s*"mini-swe|"model_stats"\s*:\s*\{\s*"instance_cost"')
_INSTANCE = re.compile(r".+__.+-\d+")
_RETRY_FOLDER = re.compile(r"attempt_\d+")
_STATUSES = re.compile(r"exit_statuses_.*\.ya?ml|run_batch_exit_statuses\.ya?ml")
_TRAJECTORY_SUFFIX = re.compile(r"\.traj(?:\.json)?$")
_GENERIC_FILE = re.compile(r"traj|trajectory|run|output|agent|last_mini_run")
_SUFFIXES = (".json", ".jsonl", ".traj", ".yaml", ".yml", ".log", "test_output.txt", "patch.diff")
# Folders that sort a run's files by kind, and so do not name a run.
_GENERIC_FOLDER = re.compile(
    r"trajs|trajectories|logs|results|preds|predictions|run_evaluation|run_instance_logs|(?:.+[-_])?reports?"
)


class Piece(NamedTuple):
    """A file. `instance` is None for one about a whole run, and for a trajectory that names no instance."""

    path: str
    kind: str
    instance: str | None = None

    @property
    def folder(self) -> str:
        """The folder that holds it, or that holds its instance's folder."""
        folder = os.path.dirname(self.path)
        return os.path.dirname(folder) if os.path.basename(folder) == self.instance else folder


def pieces_in(folder: str, names: Collection[str]) -> list[Piece]:
    """The files among `names` that belong to a run."""
    pieces = []
    folder_name = os.path.basename(folder)
    for name in sorted(name for name in names if name.endswith(_SUFFIXES)):
        if (kind := _kind(name, folder)) and not (kind.endswith("trajectory") and _is_copy(name, folder, names)):
            instance = folder_name if kind in GRADING_FILES.values() else None
            if kind == "trajectory":
                instance = _TRAJECTORY_SUFFIX.sub("", name)
            pieces.append(Piece(os.path.join(folder, name), kind, instance))
    return pieces


def home_of(folder: str) -> str:
    """The nearest folder, from this one upwards, whose name says more than what kind of file it holds."""
    while is_generic(os.path.basename(folder)):
        folder = os.path.dirname(folder)
    return folder


def loose_task(path: str) -> str:
    """A trajectory from outside a batch names no task, so its file's name or its trial's folder stands in."""
    above, folder = os.path.split(os.path.dirname(path))
    stem = re.split(r"\.traj|\.json", os.path.basename(path))[0]
    return os.path.basename(above) if folder == "agent" else folder if _GENERIC_FILE.fullmatch(stem) else stem


def loose_home(path: str) -> str:
    """The folder of such a trajectory's run: the one that holds it, or that holds its task's folder."""
    folder = os.path.dirname(path)
    return os.path.dirname(folder) if os.path.basename(folder) == loose_task(path) else folder


def is_generic(name: str) -> bool:
    return _GENERIC_FOLDER.fullmatch(name) is not None


def _is_copy(name: str, folder: str, names: Collection[str]) -> bool:
    """Whether a trajectory lies beside the one that its instance's folder, or its own name, says is the original."""
    plain = without_copy_mark(_TRAJECTORY_SUFFIX.sub("", name))
    stem = os.path.basename(folder) if _INSTANCE.fullmatch(os.path.basename(folder)) else plain
    originals = {f"{stem}.traj", f"{stem}.traj.json"}
    return name not in originals and not originals.isdisjoint(names)


def _kind(name: str, folder: str) -> str | None:
    path = os.path.join(folder, name)
    above, folder_name = os.path.split(folder)
    if name in GRADING_FILES:
        if name == "run_instance.log":
            return "log"
        if name == "report.json" and _VERDICT.search(sniff(path)):  # a copy in a folder of another name is a stray
            return "verdict" if _INSTANCE.fullmatch(folder_name) or f'"{folder_name}"'.encode() in sniff(path) else None
        if _INSTANCE.fullmatch(folder_name) and not sniff(path).rstrip().endswith(b"}"):
            return GRADING_FILES[name]
    stem = _TRAJECTORY_SUFFIX.sub("", name)
    if _RETRY_FOLDER.fullmatch(folder_name) and name.endswith(".traj") and stem == os.path.basename(above):
        return None  # the instance's own trajectory, one folder up, covers every attempt of SWE-agent's retry loop
    if stem != name and "__" in stem:
        return "trajectory"
    if name.endswith(".traj"):
        return "loose_trajectory" if sniff(path).lstrip().startswith(b"{") else None
    if _STATUSES.fullmatch(name):
        return "statuses"
    if name == "minisweagent.log":
        return "batch_log"
    if not name.endswith((".json", ".jsonl")):
        return None
    start = sniff(path)
    if _MINI.search(start) and name.endswith(".json"):
        return "trajectory" if stem == folder_name else "loose_trajectory"
    if (_COUNTS.search(start) and _LISTS.search(start)) or _OTHER_REPORT.search(start):
        return "report"
    return "predictions" if _PREDICTION.search(start) else None
