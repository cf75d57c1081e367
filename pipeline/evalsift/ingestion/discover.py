"""Walk the given paths and let the readers find their units."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any, NamedTuple

from evalsift.errors import UnreadableError, UsageError
from evalsift.formats import limits
from evalsift.formats.buckets import as_path
from evalsift.formats.files import MEMO, Listing, Memo, is_folder, list_folder
from evalsift.formats.packed import ARCHIVE_SUFFIXES
from evalsift.formats.sources import SOURCES, Sources, locate, source_of
from evalsift.ingestion.leftovers import Leftovers, is_skipped
from evalsift.ingestion.reader import Folder, Reader, Unit, Walk
from evalsift.ingestion.readers import all_readers, records, table, unreadable
from evalsift.ingestion.runs_of_files import folders_above
from evalsift.ingestion.side_files import listing
from evalsift.ingestion.unchanged import Unchanged, hash64
from evalsift.store.manifest import MANIFEST_NAME
from evalsift.store.settings import Settings

INGEST_VERSION = 2
"""Raise it, like a reader's own version, when a change to discovery or redaction alters the rows of every format."""

_STORE_FOLDERS = ("facts", "derived", "linked", "frames", "task-lists", "annotations", "audits")
_SNIFFED = (".json", ".jsonl")
_COMPLAINTS_SHOWN = 3
_NOTHING: frozenset[str] = frozenset()


class Found(NamedTuple):
    """A unit, with the reader that found it and a stamp that changes when its files do.

    `is_indirect` is true if it lies, even partly, in an archive, a compressed file or a bucket.
    """

    source: str
    unit: Unit
    root: str
    unit_id: int
    stamp: int
    n_bytes: int
    is_indirect: bool = False


def reader_versions() -> dict[str, int]:
    return {name: hash64(INGEST_VERSION, reader.version) for name, reader in all_readers().items()}


class Discovery:
    """One walk over some paths. It sees into archives and buckets only inside `sources.opened`."""

    def __init__(self, settings: Settings) -> None:
        self.leftovers = Leftovers()
        self.unchanged = Unchanged()
        self.accounted: set[str] = set()  # the files that inference made part of another's run, or left out as copies
        self._settings = settings
        self._readers = list(all_readers().values())
        self._visited: set[str] = set()
        self._memo = Memo()
        self._root = self._top = ""
        self._last: dict[str, Found] = {}
        self._latest: Found | None = None
        self._bucket_versions: dict[str, int] = {}
        self._n_of_harnesses = 0
        self._run_paths: set[str] = set()
        self._has_known_runs = False
        self._unclaimed: list[Folder] = []

    def walk(self, root: str) -> Iterator[Found]:
        """The units at or below `root`: an address, or an absolute path with no links in it. Some may come twice."""
        # The memo holds only while the walk runs, and not while the caller reads what was found.
        self.leftovers.named.add(root)
        context = copy_context()
        context.run(MEMO.set, self._memo)
        units = self._start(root)
        while found := context.run(next, units, None):
            if found.source not in (table.READER.name, unreadable.READER.name):
                self._n_of_harnesses += 1
                self._run_paths.add(found.unit.run_path or found.unit.path)
                self._has_known_runs |= found.source != records.READER.name or not self._settings.mappings
            yield found

    def _start(self, root: str) -> Iterator[Found]:
        sources = SOURCES.get()
        self._root, self._top = root, sources.seen_as(as_path(root)) if sources else root
        above, name = os.path.split(self._top)
        self._has_known_runs, self._unclaimed = False, []
        if is_folder(self._top):
            parent = self._context_of(above)
            yield from self._open(self._top, self._top, parent, 0)
        else:
            parent = self._context_of(os.path.dirname(above))
            folder = Folder(above, {name}, set(), self._settings, parent, is_file_named=True)
            yield from self._find(folder)
            self.leftovers.add_files(folder)
        yield from (stamped(records.READER, unit, root) for unit in records.gathered_units(parent))
        try:
            yield from self._infer(parent.walk)
        except UsageError:
            raise
        except Exception as error:
            yield self._refusal(self._top, f"the fields of its records could not be inferred: {error!r}")
        self.leftovers.remarks += parent.walk.remarks

    def _infer(self, walk: Walk) -> Iterator[Found]:
        """Not inside, beside or above a harness's run, where a file is likely to be an extract of it."""
        above_runs = {above for path in self._run_paths for above in folders_above(path)} if self._unclaimed else ()
        paths = [
            folder.join(name)
            for folder in self._unclaimed
            if folder.path not in above_runs and not self._is_in_run(folder.path)
            for name in table.may_hold_records(folder, self._has_known_runs)
        ]
        taken: set[str] = set()
        if paths:
            from evalsift.ingestion.inference.units import inferred_units

            table_settings, has_other_runs = self._settings.table, self._has_known_runs
            for unit, files in inferred_units(paths, table_settings, self._top, walk.remarks, has_other_runs):
                taken.update(files)
                self.accounted.update(unit.files[1:] if unit else files)
                yield from [stamped(table.READER, unit, self._root)] if unit else ()
        for folder in self._unclaimed:
            folder.claim(*(name for name in list(folder.files) if folder.join(name) in taken))
            self.leftovers.add_files(folder)

    def _is_in_run(self, path: str) -> bool:
        return path in self._run_paths or not self._run_paths.isdisjoint(folders_above(path))

    def _context_of(self, path: str) -> Folder:
        """The folder above a root, which readers may look at but which is not walked."""
        folder = Folder(path, *listing(path), self._settings)
        folder.walk.is_stored = self._is_stored
        return folder

    def _is_stored(self, source: str, unit: Unit) -> bool:
        return self.unchanged.holds((found := self._stamped(source, unit)).unit_id, found.stamp)

    def _stamped(self, source: str, unit: Unit) -> Found:
        """A unit that its reader has just asked about is not looked at twice."""
        if self._latest is None or self._latest.unit is not unit or self._latest.source != source:
            self._latest = stamped(all_readers()[source], unit, self._root)
        return self._latest

    def _descend(self, path: str, real_path: str, parent: Folder, depth: int) -> Iterator[Found]:
        """Units keep the path by which they were reached, since links are a way to name systems by folder."""
        if real_path in self._visited:
            return
        self._visited.add(real_path)
        if depth > limits.MAX_FOLDER_DEPTH:
            yield self._refusal(path, f"nested more than {limits.MAX_FOLDER_DEPTH} folders deep")
            return
        try:
            names = list_folder(path)
        except OSError as error:
            yield self._refusal(path, error.strerror or str(error))
            return
        walk = parent.walk
        claimed = walk.claimed.get(path, _NOTHING)
        if names.folders or not names.files <= claimed:
            folder = Folder(path, set(names.files - claimed), set(names.folders), self._settings, parent)
            folder.is_in_trial = parent.is_in_trial or path in walk.trial_output
            if not depth and self._root.endswith(ARCHIVE_SUFFIXES):  # naming an archive of one file names that file
                folder.is_file_named = len(names.files) == 1 and names.folders <= {"__MACOSX"}
            if MANIFEST_NAME in names.files:
                _set_store_aside(folder)
            n_before = self._n_of_harnesses
            yield from self._find_in_bucket(folder) if path in self._bucket_versions else self._find(folder)
            walk.passed.add(path)
            for name in sorted(names.folders):
                if name in folder.folders:
                    yield from self._enter(folder, real_path, name, names, depth + 1)
                else:
                    self._leave(folder.join(name), walk)
            if folder.files and not folder.is_in_trial:
                is_alone = self._n_of_harnesses == n_before and not self._is_in_run(path)
                if is_alone and (table.may_hold_records(folder, self._has_known_runs) or not self._has_known_runs):
                    self._unclaimed.append(folder)
                else:
                    self.leftovers.add_files(folder)
        self._leave(path, walk)

    def _leave(self, path: str, walk: Walk) -> None:
        walk.passed.add(path)
        walk.claimed.pop(path, None)
        walk.trial_output.discard(path)
        self._memo.forget(path)

    def _enter(self, folder: Folder, real_path: str, name: str, names: Listing, depth: int) -> Iterable[Found]:
        child = folder.join(name)
        real_child = child if real_path == folder.path else os.path.join(real_path, name)
        is_output = folder.is_in_trial or child in folder.walk.trial_output
        if is_skipped(child, name):
            self.leftovers.skipped += [] if is_output else [source_of(child)]
        elif name in names.archives and is_output:  # an agent's workspace can be huge, and is seldom a run
            self.leftovers.unopened += [] if child in self._memo.listings else [source_of(child)]
        elif name in names.archives or child in self._bucket_versions:
            return self._open(child, real_child, folder, depth)
        elif name not in names.links:
            return self._descend(child, real_child, folder, depth)
        elif folder.is_in_trial:  # it was made in the sandbox, where its target meant something else
            return ()
        elif Path(real_path).is_relative_to(target := os.path.realpath(child)):
            return [self._refusal(child, f"a symbolic link that loops back to {target}")]
        elif not _is_walked(target, self._top):
            above = self._context_of(os.path.dirname(target))
            above.walk = folder.walk
            return self._descend(child, target, above, depth)
        return ()

    def _open(self, path: str, real_path: str, parent: Folder, depth: int) -> Iterator[Found]:
        """Like `_descend`, but an archive or a bucket's folder that has not changed gives the units that it gave."""
        sources = SOURCES.get()
        place = sources.find(path) if sources else None
        if sources is None or place is None or not (place.suffix or sources.names(place.stored)):
            yield from self._descend(path, real_path, parent, depth)
            return
        content = sources.version(place) if place.suffix else self._bucket_version(path, sources)
        version = self._version((content, bool(place.suffix) and not depth), parent, path)
        if (earlier := self._as_before(path, version)) is not None:
            yield from earlier
            return
        units, n_before = {}, self._n_waiting(parent.walk)
        for found in self._descend(path, real_path, parent, depth):
            units[found.unit_id] = found
            yield found
        is_settled = self._n_waiting(parent.walk) == n_before
        if place.suffix:
            if not sources.is_unpacked(place):
                return
            if complaints := sources.complaints(place):
                found = self._refusal(path, "; ".join(complaints[:_COMPLAINTS_SHOWN]))
                units[found.unit_id] = found
                yield found
            elif not units and is_settled:
                sources.discard(place)
        if is_settled:
            self._remember(path, version, list(units.values()))

    def _n_waiting(self, walk: Walk) -> int:
        """How much has been met that becomes units only at the end of the walk."""
        return len(self._unclaimed) + sum(map(len, walk.trial_files.values()))

    def _find_in_bucket(self, folder: Folder) -> Iterator[Found]:
        """Like `_find`, but it fetches no file that is known to be a unit, and the others at once."""
        sources, _ = locate(folder.path)
        versions = {}
        for name in sorted(folder.files):
            path = folder.join(name)
            versions[path] = self._version(sources.version(locate(path)[1]), None, path)
            if earlier := self._as_before(path, versions[path]):
                folder.claim(name)
                yield from earlier
        wanted = [folder.join(name) for name in folder.files if name.endswith(_SNIFFED) and not folder.is_in_trial]
        for child in map(folder.join, folder.folders if not folder.is_in_trial else ()):
            if child in self._bucket_versions and not self.unchanged.has(child):
                wanted += (os.path.join(child, name) for name in listing(child)[0] if name.endswith(_SNIFFED))
        sources.fetch_all(locate(path)[1].stored for path in wanted)
        for found in self._find(folder):
            if found.unit.files == (found.unit.path,) and found.unit.path in versions and not found.unit.run_path:
                self._remember(found.unit.path, versions[found.unit.path], [found])
            yield found

    def _bucket_version(self, path: str, sources: Sources) -> int:
        if path not in self._bucket_versions:
            files, folders = sources.names(path) or ((), ())
            self._bucket_versions[path] = hash64(
                [(name, sources.version(locate(os.path.join(path, name))[1])) for name in sorted(files)],
                [(name, self._bucket_version(os.path.join(path, name), sources)) for name in sorted(folders)],
            )
        return self._bucket_versions[path]

    def _version(self, content: object, parent: Folder | None, path: str) -> object:
        """All that the units at a path depend on: its content, the readers, and what they made of the folder above."""
        readers = [(reader.name, reader.version) for reader in self._readers]
        context = parent and (
            sorted(note for note in parent.notes.items() if isinstance(note[1], str)),
            parent.is_in_trial or path in parent.walk.trial_output,
        )
        return content, context, INGEST_VERSION, readers, self._settings.table, self._settings.mappings

    def _as_before(self, path: str, version: object) -> list[Found] | None:
        units = self.unchanged.units_of(path, version)
        if units is None:
            return None
        return [Found(name, Unit(path, ()), self._root, unit_id, stamp, 0) for name, unit_id, stamp in units]

    def _remember(self, path: str, version: object, units: list[Found]) -> None:
        """Not if a unit has files elsewhere, which may change while this does not."""
        inside = path + os.sep
        if all((file + os.sep).startswith(inside) for found in units for file in found.unit.files):
            self.unchanged.remember(path, version, [(found.source, found.unit_id, found.stamp) for found in units])

    def _find(self, folder: Folder) -> Iterator[Found]:
        output = folder.walk.trial_output
        if self._settings.mappings:
            yield from (stamped(records.READER, unit, self._root) for unit in records.find(folder, is_first=True))
        for reader in self._readers:
            n_files = len(folder.files)
            if not n_files and (not folder.folders or output.issuperset(map(folder.join, folder.folders))):
                return
            try:
                is_new = False
                for unit in reader.find(folder):
                    is_new, self._last[reader.name] = True, self._stamped(reader.name, unit)
                    yield self._last[reader.name]
                if not is_new and len(folder.files) < n_files and reader.name in self._last:
                    yield self._last[reader.name]  # more files of a unit that was found elsewhere
            except UsageError:
                raise
            except UnreadableError as error:
                yield self._refusal(error.path, error.reason)
            except Exception as error:
                yield self._refusal(folder.path, f"the {reader.name} reader failed: {error!r}")

    def _refusal(self, path: str, reason: str) -> Found:
        return stamped(*unreadable.refusal(path, reason), self._root)


def _set_store_aside(folder: Folder) -> None:
    """A store's own files are no news, but runs that were put among them are."""
    folder.claim(*(name for name in folder.files if name.startswith("evalsift-store.")), "settings.json")
    folder.mark_trial_output(map(folder.join, _STORE_FOLDERS))


def check_outside_runs(target: Path, what: str) -> None:
    """Refuse to write at or below a run's folder. A folder that merely holds runs is fine."""
    discovery = Discovery(Settings())
    for ancestor in (target, *target.parents):
        if not ancestor.is_dir():
            continue
        path = str(ancestor)
        for found in discovery._find(discovery._context_of(path)):
            # A trial's result or trajectory that was copied into a project's folder does not make that a run.
            is_stray = found.source == "harbor" and found.unit.context[0] == "trial" and "__" not in ancestor.name
            is_run = found.source != unreadable.READER.name and not is_stray
            if is_run and path in (found.unit.path, found.unit.run_path):
                raise UsageError(
                    f"The {what} {target} would be inside the run at {path}, and evalsift never changes its input. "
                    "Choose a folder outside it."
                )


def _is_walked(path: str, root: str) -> bool:
    """Whether the walk of `root` reaches `path` without following any link."""
    between = (each for each in (Path(path), *Path(path).parents) if Path(root) in each.parents)
    return Path(path).is_relative_to(root) and not any(is_skipped(str(each), each.name) for each in between)


def stamped(reader: Reader, unit: Unit, root: str) -> Found:
    stats: list[object] = []
    n_bytes = 0
    is_indirect = not unit.files
    for path in unit.files:
        version: tuple[Any, ...] | None = None
        try:
            stat = os.stat(path)
            # The change time also catches an edit that kept the size and restored the modification time.
            version = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        except OSError:
            with suppress(OSError):
                sources, place = locate(path)
                version, is_indirect = sources.version(place), True
        stats.append(version)
        n_bytes += version[0] if version else 0
    stamp = hash64(INGEST_VERSION, reader.version, unit.context, stats)
    return Found(reader.name, unit, root, hash64(reader.name, unit.path), stamp, n_bytes, is_indirect)
