"""Walk the given paths and let the readers find their units."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextvars import copy_context
from pathlib import Path
from typing import NamedTuple

from evalsift.errors import UnreadableError, UsageError
from evalsift.formats import limits
from evalsift.formats.files import MEMO, Memo, is_folder, list_folder
from evalsift.ingest.reader import Folder, Reader, Unit
from evalsift.ingest.readers import all_readers, unreadable
from evalsift.ingest.side_files import listing
from evalsift.store.manifest import MANIFEST_NAME
from evalsift.store.settings import Settings

_TRASH = re.compile(r"\.trash(?:es|-\d+)?|\$recycle\.bin|\.ipynb_checkpoints", re.IGNORECASE)
# A tool's own folder is known by its name and by a file that the tool keeps there. Packages come with sample logs.
_TOOL_FOLDERS = {".git": "HEAD", ".hg": "requires", "node_modules": "../package.json"}
_TOOL_FOLDERS |= dict.fromkeys((".venv", "venv"), "pyvenv.cfg")
_STORE_FOLDERS = ("facts", "derived", "linked", "frames")
_NOTHING: frozenset[str] = frozenset()


class Found(NamedTuple):
    """A unit, with the reader that found it and a stamp that changes when its files do."""

    source: str
    unit: Unit
    root: str
    unit_id: int
    stamp: int
    n_bytes: int


def hash64(*parts: object) -> int:
    digest = hashlib.blake2b(repr(parts).encode(errors="backslashreplace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


class Discovery:
    """One walk over some paths.

    `passed_over` counts, by extension, the files that no reader wanted, and `skipped` lists the folders not entered.
    """

    def __init__(self, settings: Settings) -> None:
        self.passed_over: Counter[str] = Counter()
        self.skipped: list[str] = []
        self._settings = settings
        self._readers = list(all_readers().values())
        self._visited: set[str] = set()
        self._memo = Memo()
        self._root = ""

    def walk(self, root: str) -> Iterator[Found]:
        """The units at or below `root`, an absolute path with no links in it."""
        # The memo holds only while the walk runs, and not while the caller reads what was found.
        context = copy_context()
        context.run(MEMO.set, self._memo)
        units = self._start(root)
        while found := context.run(next, units, None):
            yield _stamped(*found, root)

    def _start(self, root: str) -> Iterator[tuple[Reader, Unit]]:
        self._root = root
        above, name = os.path.split(root)
        if is_folder(root):
            yield from self._descend(root, root, self._context_of(above), 0)
        else:
            parent = self._context_of(os.path.dirname(above))
            yield from self._find(Folder(above, {name}, set(), self._settings, parent, is_file_named=True))

    def _context_of(self, path: str) -> Folder:
        """The folder above a root, which readers may look at but which is not walked."""
        return Folder(path, *listing(path), self._settings)

    def _descend(self, path: str, real_path: str, parent: Folder, depth: int) -> Iterator[tuple[Reader, Unit]]:
        """Units keep the path by which they were reached, since links are a way to name systems by folder."""
        if real_path in self._visited:
            return
        self._visited.add(real_path)
        if depth > limits.MAX_FOLDER_DEPTH:
            yield unreadable.refusal(path, f"nested more than {limits.MAX_FOLDER_DEPTH} folders deep")
            return
        walk = parent.walk
        is_in_trial = parent.is_in_trial or path in walk.trial_output
        walk.trial_output.discard(path)
        try:
            files, folders, links = list_folder(path)
        except OSError as error:
            yield unreadable.refusal(path, error.strerror or str(error))
            return
        if folders or not files <= walk.claimed.get(path, _NOTHING):
            folder = Folder(path, set(files), set(folders), self._settings, parent)
            folder.is_in_trial = is_in_trial
            folder.files -= walk.claimed.get(path, _NOTHING)
            if MANIFEST_NAME in files:
                _set_store_aside(folder)
            yield from self._find(folder)
            walk.passed.add(path)
            for name in sorted(folder.folders):
                yield from self._enter(folder, real_path, name, name in links, depth + 1)
        walk.passed.add(path)
        walk.claimed.pop(path, None)
        self._memo.forget(path)

    def _enter(self, folder: Folder, real: str, name: str, is_link: bool, depth: int) -> Iterator[tuple[Reader, Unit]]:
        child = folder.join(name)
        if _is_skipped(child, name):
            if not folder.is_in_trial and child not in folder.walk.trial_output:
                self.skipped.append(child)
        elif not is_link:
            yield from self._descend(child, child if real == folder.path else os.path.join(real, name), folder, depth)
        elif folder.is_in_trial:  # it was made in the sandbox, where its target meant something else
            return
        elif Path(real).is_relative_to(target := os.path.realpath(child)):
            yield unreadable.refusal(child, f"a symbolic link that loops back to {target}")
        elif not _is_walked(target, self._root):
            above = self._context_of(os.path.dirname(target))
            above.walk = folder.walk
            yield from self._descend(child, target, above, depth)

    def _find(self, folder: Folder) -> Iterator[tuple[Reader, Unit]]:
        output = folder.walk.trial_output
        for reader in self._readers:
            if not folder.files and all(folder.join(name) in output for name in folder.folders):
                return
            try:
                for unit in reader.find(folder):
                    yield reader, unit
            except UsageError:
                raise
            except UnreadableError as error:
                yield unreadable.refusal(error.path, error.reason)
            except Exception as error:
                yield unreadable.refusal(folder.path, f"the {reader.name} reader failed: {error!r}")
        if not folder.is_in_trial:
            self.passed_over.update(os.path.splitext(name)[1].lower() or "no extension" for name in folder.files)


def _set_store_aside(folder: Folder) -> None:
    """A store's own files are no news, but runs that were put among them are."""
    folder.claim(*(name for name in folder.files if name.startswith("evalsift-store.")), "settings.json")
    folder.mark_trial_output(map(folder.join, _STORE_FOLDERS))


def _is_skipped(path: str, name: str) -> bool:
    if name in _TOOL_FOLDERS:
        return os.path.exists(os.path.join(path, _TOOL_FOLDERS[name]))
    return name[0] in ".$" and _TRASH.fullmatch(name) is not None


def check_outside_runs(target: Path, what: str) -> None:
    """Refuse to write at or below a run's folder. A folder that merely holds runs is fine."""
    discovery = Discovery(Settings())
    for ancestor in (target, *target.parents):
        if not ancestor.is_dir():
            continue
        path = str(ancestor)
        for reader, unit in discovery._find(discovery._context_of(path)):
            if reader is not unreadable.READER and path in (unit.path, unit.run_path):
                raise UsageError(
                    f"The {what} {target} would be inside the run at {path}, and evalsift never changes its input. "
                    "Choose a folder outside it."
                )


def _is_walked(path: str, root: str) -> bool:
    """Whether the walk of `root` reaches `path` without following any link."""
    between = (each for each in (Path(path), *Path(path).parents) if Path(root) in each.parents)
    return Path(path).is_relative_to(root) and not any(_is_skipped(str(each), each.name) for each in between)


def _stamped(reader: Reader, unit: Unit, root: str) -> Found:
    stats: list[object] = []
    n_bytes = 0
    for path in unit.files:
        try:
            stat = os.stat(path)
        except OSError:
            stats.append(None)
        else:
            # The change time also catches an edit that kept the size and restored the modification time.
            stats.append((stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
            n_bytes += stat.st_size
    stamp = hash64(reader.version, unit.context, stats)
    return Found(reader.name, unit, root, hash64(reader.name, unit.path), stamp, n_bytes)
