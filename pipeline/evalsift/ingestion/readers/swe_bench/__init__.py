"""SWE-bench grading reports, joined with SWE-agent and mini-swe-agent trajectories.

`find` looks for the whole run that a file belongs to, so that any path into a run gives the same trials.
"""

import functools
import os
from collections import deque
from collections.abc import Iterator

from evalsift.formats.files import is_folder
from evalsift.ingestion.reader import Folder, Reader, Unit, Walk
from evalsift.ingestion.readers.swe_bench.file_kinds import (
    Piece,
    home_of,
    is_generic,
    loose_home,
    loose_task,
    pieces_in,
)
from evalsift.ingestion.readers.swe_bench.joining import Group, holds, join
from evalsift.ingestion.readers.swe_bench.run import read
from evalsift.ingestion.runs_of_files import folders_above
from evalsift.ingestion.side_files import listing

_LEVELS_UP = 4
_LEVELS_DOWN = 6
_MAX_FOLDERS = 5_000


def find(folder: Folder) -> Iterator[Unit]:
    pieces = pieces_in(folder.path, folder.files)
    if {"trajs", "results"} <= folder.folders:
        folder.claim("metadata.yaml", "metadata.yml")  # read with the run below
    if not pieces:
        return
    if "swe_bench_survey" not in folder.walk.notes:
        top = folder
        while top.parent and top.parent.parent:
            top = top.parent
        folder.walk.notes["swe_bench_survey"] = _Survey(folder.walk, top.path)
    survey: _Survey = folder.walk.notes["swe_bench_survey"]
    if not folder.is_file_named:
        survey.met[folder.path] = pieces
    for piece in pieces:
        group = survey.group_of(piece)
        if group is None or (folder.is_in_trial and not _has_several_instances(group)):
            continue
        folder.claim(os.path.basename(piece.path))
        is_root = folder.parent is not None and folder.parent.parent is None
        is_asked_alone = folder.is_file_named or (is_root and piece.folder != folder.path)
        only = piece.instance if is_asked_alone else None
        if piece.kind == "loose_trajectory" and group.pieces[1:]:
            is_own_root = is_root and folder.path != group.home
            only = loose_task(piece.path) if folder.is_file_named or is_own_root else None
        if (group.path, only) not in survey.found:
            survey.found.add((group.path, only))
            path = group.path if only is None else piece.path if folder.is_file_named else folder.path
            yield group.unit(only, path)


def run_of(piece: Piece) -> Group | None:
    """All the files of the run that a file belongs to."""
    return _Survey(Walk(), piece.folder).group_of(piece)


def _has_several_instances(group: Group) -> bool:
    """What another harness's trial holds about a single instance is that trial's own solving or grading."""
    return len({piece.instance for piece in group.pieces if piece.instance} | group.submitted) > 1


class _Survey:
    """What one walk has learnt about the folders around the files that it met."""

    def __init__(self, walk: Walk, top: str) -> None:
        self._passed, self._top = walk.passed, top
        self.met: dict[str, list[Piece]] = {}
        self.found: set[tuple[str, str | None]] = set()
        self._folders: dict[str, tuple[list[Piece], list[str]]] = {}
        self._groups: dict[tuple[str, bool], dict[str, Group]] = {}
        self._loose: dict[str, Group] = {}
        self._was_graded_in = functools.cache(self._holds_grading)

    def group_of(self, piece: Piece) -> Group | None:
        if piece.kind == "loose_trajectory":
            return self._loose_group(piece)
        home = home_of(piece.folder)
        for key in (*((workspace, True) for workspace in self._workspaces_above(home)), (home, False)):
            if key not in self._groups:
                groups = join([found for found in self._below(*key) if found.kind != "loose_trajectory"])
                self._groups[key] = {member.path: group for group in groups for member in group.pieces}
            if piece.path in self._groups[key]:
                return self._groups[key][piece.path]
        return None

    def _loose_group(self, piece: Piece) -> Group:
        """Trajectories of another benchmark's tasks are one run with their siblings."""
        if (home := loose_home(piece.path)) not in self._loose:
            folders = (home, *(os.path.join(home, name) for name in listing(home)[1]))
            found = (each for folder in folders for each in pieces_in(folder, listing(folder)[0]))
            pieces = [each for each in found if each.kind == piece.kind and loose_home(each.path) == home]
            self._loose[home] = Group(os.path.basename(home) if pieces[1:] else loose_task(piece.path), home, pieces)
        return self._loose[home]

    def _workspaces_above(self, home: str) -> list[str]:
        """The folders in which grading was done, outermost first."""
        above = [home, *folders_above(home)[:_LEVELS_UP]]
        return [path for path in reversed(above) if self._was_graded_in(path)]

    def _holds_grading(self, path: str) -> bool:
        if is_folder(os.path.join(path, "logs", "run_evaluation")):
            return True
        pieces, folders = self._look(path)
        generic = (os.path.join(path, name) for name in folders if is_generic(name))
        return any(piece.kind == "report" for piece in pieces) or any(
            self._was_graded_in(below) for below in generic if not os.path.islink(below)
        )

    def _below(self, root: str, is_workspace: bool) -> Iterator[Piece]:
        """The pieces in a whole workspace, or in one run's own folders and those of its instances.

        A workspace can be as large as a home folder, so past a limit only what was given and the logs are searched.
        """
        queue, n_folders = deque([(root, 0, True)]), 0
        wanted = (self._top, os.path.join(root, "logs", "run_evaluation"))
        while queue:
            path, depth, is_open = queue.popleft()
            if n_folders >= _MAX_FOLDERS and not any(holds(each, path) or holds(path, each) for each in wanted):
                continue
            pieces, folders = self._look(path)
            is_instance = any(piece.folder != path for piece in pieces)
            yield from pieces if is_open else (piece for piece in pieces if piece.folder != path)
            if is_open and not is_instance:
                n_folders += bool(folders)
                for name in folders if depth < _LEVELS_DOWN else ():
                    queue.append((os.path.join(path, name), depth + 1, is_workspace or is_generic(name)))

    def _look(self, path: str) -> tuple[list[Piece], list[str]]:
        if path not in self._folders:
            files, folders = listing(path)
            pieces = self.met.get(path, [])
            if not pieces and path not in self._passed:
                pieces = pieces_in(path, files)
            kept = (name for name in folders if not name.startswith(".") and not os.path.islink(f"{path}/{name}"))
            self._folders[path] = pieces, sorted(kept)
        return self._folders[path]


READER = Reader(
    "swe-bench",
    "a report with `total_instances`, or a SWE-agent or mini-swe-agent trajectory",
    find,
    read,
    priority=45,
    version=3,
)
