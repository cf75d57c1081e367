"""Walk the given paths and let the readers find their units."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evalsift.errors import UnreadableError, UsageError
from evalsift.formats import limits
from evalsift.formats.files import list_folder
from evalsift.ingest.reader import Folder, Reader, Unit
from evalsift.ingest.readers import all_readers, unreadable
from evalsift.ingest.side_files import listing
from evalsift.store.manifest import MANIFEST_NAME
from evalsift.store.settings import Settings

_SKIPPED_FOLDERS = {".git", ".hg", ".ipynb_checkpoints", ".venv", "__MACOSX", "__pycache__", "node_modules"}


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
    """One walk over some paths. `passed_over` counts, by extension, the files that no reader wanted."""

    def __init__(self, settings: Settings) -> None:
        self.passed_over: Counter[str] = Counter()
        self._settings = settings
        self._readers = list(all_readers().values())
        self._visited: set[str] = set()
        self._root = ""

    def walk(self, root: str) -> Iterator[Found]:
        """The units at or below `root`, an absolute path with no links in it."""
        if os.path.isdir(root):
            self._root = root
            units = self._descend(root, root, self._context_of(os.path.dirname(root)), 0)
        else:
            above, name = os.path.split(root)
            parent = self._context_of(os.path.dirname(above))
            units = self._find(Folder(above, {name}, set(), self._settings, parent, is_file_named=True))
        for reader, unit in units:
            yield _stamped(reader, unit, root)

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
        try:
            links: set[str] = set()
            files, folders = list_folder(path, links)
        except OSError as error:
            yield unreadable.refusal(path, error.strerror or str(error))
            return
        if MANIFEST_NAME in files:
            return
        # macOS leaves a `._` file beside each real one on other file systems.
        files = {name for name in files if not name.startswith("._")}
        folder = Folder(path, files, folders - _SKIPPED_FOLDERS, self._settings, parent)
        yield from self._find(folder)
        for name in sorted(folder.folders):
            child = folder.join(name)
            if name not in links:
                real_child = child if real_path == path else os.path.join(real_path, name)
                yield from self._descend(child, real_child, folder, depth + 1)
            elif Path(real_path).is_relative_to(target := os.path.realpath(child)):
                yield unreadable.refusal(child, f"a symbolic link that loops back to {target}")
            elif not _is_walked(target, self._root):
                yield from self._descend(child, target, self._context_of(os.path.dirname(target)), depth + 1)

    def _find(self, folder: Folder) -> Iterator[tuple[Reader, Unit]]:
        for reader in self._readers:
            if not folder.files and not folder.folders:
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
        self.passed_over.update(os.path.splitext(name)[1].lower() or "no extension" for name in folder.files)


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
    return Path(path).is_relative_to(root) and _SKIPPED_FOLDERS.isdisjoint(Path(path).relative_to(root).parts)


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
