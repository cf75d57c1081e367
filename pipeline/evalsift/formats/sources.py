"""Where the bytes behind a path are, when the path leads through an archive, a compressed file or a bucket.

During an ingest, readers see runs as if everything were unpacked where it lies: `runs.zip` as the folder `runs`, and
`result.json.gz` as `result.json`. If that name is taken, the packed file is a folder that holds its unpacked form.
`formats/files.py` asks here about any path that is not on the disk as it stands.
"""

import errno
import hashlib
import json
import os
import pickle
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from evalsift.formats import packed
from evalsift.formats.buckets import Bucket, as_address, as_path, is_address

SCRATCH_PREFIX = "evalsift-unpacked-"
_MAX_NESTED_ARCHIVES = 4


class Scratch(NamedTuple):
    """The folder in which one ingest unpacks, and its `roots`, outside of which it opens no archive."""

    folder: str
    roots: tuple[str, ...]


class Place(NamedTuple):
    """`source` leads a user back to the bytes, and `stored` is where they are, on the disk or in a bucket.

    `suffix` says how they are packed. `archives` are the stored paths of those that hold them, outermost first.
    """

    source: str
    stored: str
    suffix: str = ""
    archives: tuple[str, ...] = ()


class Sources:
    """What one process knows of an ingest's archives and buckets. The processes share the scratch folder."""

    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch
        self.buckets = [self._bucket(root) for root in scratch.roots if is_address(root)]
        self._roots = tuple(as_path(root).rstrip(os.sep) + os.sep for root in scratch.roots)
        self._folders: dict[str, Place] = {}
        self._failures: dict[str, OSError] = {}
        self._allowances: dict[str, packed.Allowance] = {}

    def find(self, path: str) -> Place | None:
        """What a path stands for. The archives above it are unpacked, but not one that it is itself."""
        if self._holds(path):
            return Place(path, path)
        above, name = os.path.split(path)
        if not name or (outer := self.find(above)) is None:
            return None
        stem, suffix = packed.split_suffix(os.path.basename(above))
        if suffix and not outer.suffix and self._is_stored_file(outer.stored):
            return outer._replace(suffix=suffix) if name == stem else None
        if (folder := self.folder(above, outer)) is None:
            return None
        for suffix in ("", *packed.SUFFIXES):
            stored = os.path.join(folder.stored, name + suffix)
            source = os.path.join(folder.source, name + suffix)
            if self._is_stored_file(stored) if suffix else self._holds(stored):
                is_allowed = suffix not in packed.ARCHIVE_SUFFIXES or self.may_open(source)
                return Place(source, stored, suffix, folder.archives) if is_allowed else None
        return None

    def may_open(self, archive: str) -> bool:
        inside = archive + os.sep
        return inside.startswith(self._roots) or any(root.startswith(inside) for root in self._roots)

    def seen_as(self, source: str) -> str:
        """The path by which readers know what a user names so. The reverse of `source_of`."""
        above, name = os.path.split(source)
        if not name or (self._holds(source) and not self._is_stored_file(source)):
            return source
        folder, (stem, suffix) = self.seen_as(above), packed.split_suffix(name)
        with suppress(OSError):  # the walk reports an archive that cannot be opened
            if (outer := self.find(folder)) and (inner := self.folder(folder, outer)) and inner.source == source:
                return folder
            if suffix and (place := self.find(os.path.join(folder, name))) and self._is_stored_file(place.stored):
                unpacked = self.find(os.path.join(folder, stem))
                is_free = unpacked is not None and unpacked.source == source
                return os.path.join(folder, stem) if is_free else os.path.join(folder, name, stem)
        return os.path.join(folder, name)

    def is_file(self, place: Place) -> bool:
        return place.suffix not in packed.ARCHIVE_SUFFIXES and self._is_stored_file(place.stored)

    def folder(self, path: str, place: Place) -> Place | None:
        """The place as a folder, unpacked if it is an archive. Raises `OSError`."""
        if place.suffix not in packed.ARCHIVE_SUFFIXES:
            return None if self._is_stored_file(place.stored) else place
        if path not in self._folders:
            content, name = os.path.join(self._unpacked(place), "content"), os.path.basename(path)
            # `runs.zip` mostly holds the folder `runs`, but may hold just what was in it.
            if set(os.listdir(content)) - {"__MACOSX", f"._{name}"} == {name} and os.path.isdir(f"{content}/{name}"):
                place, content = place._replace(source=os.path.join(place.source, name)), os.path.join(content, name)
            self._folders[path] = Place(place.source, content, "", (*place.archives, place.stored))
        return self._folders[path]

    def names(self, stored: str) -> tuple[set[str], set[str]] | None:
        """The files and folders in a bucket's folder; None for any other."""
        found = [bucket.folders[stored] for bucket in self.buckets if stored in bucket.folders]
        return (set().union(*(f for f, _ in found)), set().union(*(f for _, f in found))) if found else None

    def on_disk(self, stored: str) -> str:
        bucket = self.bucket_of(stored)
        return bucket.fetch(stored, self.scratch.folder) if bucket else stored

    def bucket_of(self, stored: str) -> Bucket | None:
        return next((bucket for bucket in self.buckets if stored in bucket.objects), None)

    def open(self, place: Place, flags: int, n_bytes: int | None = None) -> int:
        """A descriptor of the file's content, of which only the first `n_bytes` may be needed.

        That of a compressed file has no name, and goes when it is closed.
        """
        if not place.suffix:
            return os.open(self.on_disk(place.stored), flags)
        with tempfile.TemporaryFile(dir=self.scratch.folder) as content:
            packed.decompress(self.on_disk(place.stored), place.suffix, content, n_bytes)
            content.seek(0)
            return os.dup(content.fileno())

    def version(self, place: Place) -> tuple[Any, ...]:
        """The stored size, and then what changes when the bytes may have. Nothing is fetched or unpacked."""
        outermost = self._stat((*place.archives, place.stored)[0])
        return (os.path.getsize(place.stored), outermost) if place.archives else outermost

    def fetch_all(self, stored: Iterable[str]) -> None:
        wanted = list(stored)
        for bucket in self.buckets:
            bucket.fetch_all((path for path in wanted if path in bucket.objects), self.scratch.folder)

    def complaints(self, archive: Place) -> list[str]:
        return list(json.loads(Path(self._unpacked(archive), "complaints.json").read_text()))

    def is_unpacked(self, archive: Place) -> bool:
        return os.path.isdir(self._home(archive.stored))

    def discard(self, archive: Place) -> None:
        """Free the space of an archive that nothing needs."""
        shutil.rmtree(self._home(archive.stored), ignore_errors=True)
        self._folders = {path: place for path, place in self._folders.items() if archive.stored not in place.archives}

    def _unpacked(self, archive: Place) -> str:
        home = self._home(archive.stored)
        if archive.stored in self._failures:
            raise self._failures[archive.stored]
        if os.path.isdir(home):
            return home
        partial = tempfile.mkdtemp(dir=self.scratch.folder)
        try:
            if len(archive.archives) >= _MAX_NESTED_ARCHIVES:
                raise packed.TooLargeError(f"nested more than {_MAX_NESTED_ARCHIVES} archives deep")
            outermost = (*archive.archives, archive.stored)[0]
            allowance = self._allowances.setdefault(outermost, packed.Allowance.of(self.on_disk(outermost), outermost))
            complaints = packed.unpack(self.on_disk(archive.stored), archive.suffix, f"{partial}/content", allowance)
            Path(partial, "complaints.json").write_text(json.dumps(complaints))
            os.rename(partial, home)
        except OSError as error:
            shutil.rmtree(partial, ignore_errors=True)
            if not os.path.isdir(home):  # else another worker was first
                self._failures[archive.stored] = error
                raise
        return home

    def _bucket(self, address: str) -> Bucket:
        """It is listed once, and the workers read that listing."""
        listing = Path(self._home(address) + ".listing")
        if not listing.exists():
            listing.write_bytes(pickle.dumps(Bucket.listed(address)))
        bucket: Bucket = pickle.loads(listing.read_bytes())
        return bucket

    def _home(self, stored: str) -> str:
        return os.path.join(self.scratch.folder, hashlib.blake2b(os.fsencode(stored), digest_size=12).hexdigest())

    def _stat(self, stored: str) -> tuple[Any, ...]:
        if bucket := self.bucket_of(stored):
            return bucket.objects[stored][:2]
        status = os.stat(stored)
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _holds(self, stored: str) -> bool:
        return os.access(stored, os.F_OK) or any(stored in b.objects or stored in b.folders for b in self.buckets)

    def _is_stored_file(self, stored: str) -> bool:
        return (os.access(stored, os.F_OK) and os.path.isfile(stored)) or self.bucket_of(stored) is not None


SOURCES: ContextVar[Sources | None] = ContextVar("sources", default=None)


@contextmanager
def opened(roots: Iterable[str], shared: Scratch | None = None) -> Iterator[Sources]:
    """See through archives and addresses under `roots`. A scratch folder is made, and removed, unless one is shared."""
    current = SOURCES.get()
    if current and current.scratch == shared:
        yield current
        return
    with ExitStack() as stack:
        if not (shared and os.path.isdir(shared.folder)):
            own = stack.enter_context(tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True))
            shared = Scratch(os.path.realpath(own), tuple(roots))
        sources = Sources(shared)
        stack.callback(SOURCES.reset, SOURCES.set(sources))
        yield sources


def locate(path: str) -> tuple[Sources, Place]:
    """Raises `OSError` if nothing stands for the path."""
    sources = SOURCES.get()
    if sources is None or (place := sources.find(path)) is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    return sources, place


def source_of(path: str) -> str:
    """The path as a user would follow it: into the archive, or to the compressed file or the address."""
    try:
        sources, place = locate(path)
        if place.suffix in packed.ARCHIVE_SUFFIXES and sources.is_unpacked(place):
            place = sources.folder(path, place) or place
        return as_address(place.source)
    except OSError:
        above, name = os.path.split(path)
        return os.path.join(source_of(above), name) if name and above else path
