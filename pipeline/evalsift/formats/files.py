"""Read input files as bytes or text, however they were saved. Every failure is an `UnreadableError`.

Readers open and list files only through here, which is how archives and buckets read like folders.
"""

import codecs
import io
import json
import os
import stat
from contextvars import ContextVar
from typing import BinaryIO

from msgspec import Struct

from evalsift.errors import UnreadableError
from evalsift.formats import limits
from evalsift.formats.packed import ARCHIVE_SUFFIXES, SUFFIXES, split_suffix
from evalsift.formats.sources import SOURCES, locate
from evalsift.formats.text import SHORT_TEXT_CHARS, cut, join_cut

HEAD_BYTES = 16 * 1024
_BUFFER_BYTES = 64 * 1024
# Without O_NONBLOCK, opening a named pipe waits for ever.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_ABSENT = (FileNotFoundError, NotADirectoryError)
GIT_LFS_START = "version https://git-lfs"
GIT_LFS_REASON = "a Git LFS pointer, not the file itself: run `git lfs pull`"
# UTF-32 needs its mark, because a log may well start with zero bytes.
_WIDE_ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")


class Listing(Struct, frozen=True):
    """The names in a folder. `links` and `archives` are those of its subfolders that are such."""

    files: frozenset[str]
    folders: frozenset[str]
    links: frozenset[str] = frozenset()
    archives: frozenset[str] = frozenset()


class Memo:
    """While this is set in `MEMO`, no folder is listed twice and no file's head is read twice."""

    def __init__(self) -> None:
        self.listings: dict[str, Listing] = {}
        self.heads: dict[str, dict[str, bytes]] = {}

    def forget(self, folder: str) -> None:
        self.listings.pop(folder, None)
        self.heads.pop(folder, None)


MEMO: ContextVar[Memo | None] = ContextVar("memo", default=None)


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("evalsift_cp1252", _as_cp1252)


def open_binary(path: str) -> BinaryIO:
    """An ordinary file, open for reading. Use it in a `with` block."""
    return open(_open(path)[0], "rb", buffering=_BUFFER_BYTES)


def read_bytes(path: str, max_bytes: int | None = None) -> bytes:
    """A whole file, unless it is larger than `max_bytes` (by default, the limit for one document)."""
    descriptor, size = _open(path)
    try:
        check_size(path, size, max_bytes or limits.MAX_DOCUMENT_BYTES)
        return _read_all(descriptor, size)
    finally:
        os.close(descriptor)


def _read_all(descriptor: int, size: int) -> bytes:
    """One system call, unless the file is not the size that it was said to be."""
    data = os.read(descriptor, size + 1)
    return data if len(data) == size else data + io.FileIO(descriptor, closefd=False).readall()


def _open(path: str) -> tuple[int, int]:
    """The descriptor and the size of an ordinary file."""
    try:
        descriptor = _descriptor(path)
        status = os.fstat(descriptor)
    except OSError as error:
        raise UnreadableError(path, error.strerror or str(error)) from error
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise UnreadableError(path, "not an ordinary file")
    return descriptor, status.st_size


def _descriptor(path: str, n_bytes: int | None = None) -> int:
    try:
        return os.open(path, _OPEN_FLAGS)
    except _ABSENT:
        sources, place = locate(path)
        return sources.open(place, _OPEN_FLAGS, n_bytes)


def check_size(path: str, n_bytes: int, max_bytes: int) -> None:
    if n_bytes > max_bytes:
        raise UnreadableError(path, f"too large: {n_bytes:,} bytes, and the limit is {max_bytes:,}")


def sniff(path: str) -> bytes:
    """The start of a file as UTF-8 with no byte-order mark; empty if it cannot be read."""
    if (memo := MEMO.get()) is None:
        return _read_head(path)
    folder, _, name = path.rpartition(os.sep)
    heads = memo.heads.setdefault(folder, {})
    if name not in heads:
        heads[name] = _read_head(path)
    return heads[name]


def _read_head(path: str) -> bytes:
    head = _first_bytes(path, HEAD_BYTES)
    if head.startswith((b'{"', b"{\n")):  # most files, and plainly UTF-8
        return head
    if wide_encoding(head):  # up to four bytes for each character, and for the mark
        return decode_text(_first_bytes(path, 4 * (HEAD_BYTES + 1))).encode()[:HEAD_BYTES]
    return head.removeprefix(codecs.BOM_UTF8)


def _first_bytes(path: str, n_bytes: int) -> bytes:
    try:
        descriptor = _descriptor(path, n_bytes)
        try:
            return os.read(descriptor, n_bytes)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def wide_encoding(data: bytes) -> str | None:
    """The UTF-16 or UTF-32 encoding that `data` starts in. Such a file cannot be split into lines as bytes."""
    encoding = json.detect_encoding(data)
    return encoding if encoding in _WIDE_ENCODINGS else None


def decode_text(data: bytes) -> str:
    """The one way from a file's bytes to text. It never raises: a byte that is not valid is read as Windows-1252."""
    return data.decode(wide_encoding(data) or "utf-8-sig", "evalsift_cp1252")


def read_text(path: str) -> str:
    return decode_text(read_bytes(path))


def read_ends(path: str, max_chars: int = SHORT_TEXT_CHARS) -> str:
    """The head and tail of a log of any size, about `max_chars` in all, without reading the middle."""
    descriptor, size = _open(path)
    with io.FileIO(descriptor) as file:
        if size <= 16 * max_chars:
            text = decode_text(_read_all(descriptor, size))
            if text.startswith(GIT_LFS_START):
                raise UnreadableError(path, GIT_LFS_REASON)
            return cut(text, max_chars)
        half = (max_chars // 2 - 40) // 4 * 4
        head = file.read(half)
        file.seek((size - half + 3) // 4 * 4)
        text, n_head = decode_text(head + file.read(half)), len(decode_text(head))
        return join_cut(text[:n_head], text[n_head:], size - 2 * half)


def is_file(path: str) -> bool:
    return _kind(path) == "file"


def is_folder(path: str) -> bool:
    return _kind(path) == "folder"


def _kind(path: str) -> str | None:
    try:
        try:
            mode = os.stat(path).st_mode
            return "folder" if stat.S_ISDIR(mode) else "file" if stat.S_ISREG(mode) else None
        except _ABSENT:
            sources, place = locate(path)
            return "file" if sources.is_file(place) else "folder"
    except (OSError, ValueError):
        return None


def list_folder(path: str) -> Listing:
    """What a folder holds, links followed. Raises `OSError`."""
    if (memo := MEMO.get()) is None:
        return _scan(path)
    path = path.rstrip(os.sep) or path
    return memo.listings.get(path) or memo.listings.setdefault(path, _scan(path))


def _scan(path: str) -> Listing:
    try:
        names = _scan_disk(path)
    except _ABSENT:
        sources, place = locate(path)
        stem, suffix = split_suffix(os.path.basename(path))
        if suffix and not place.suffix and sources.is_file(place):  # a packed file whose unpacked name is taken
            only, nothing = frozenset([stem]), frozenset[str]()
            return Listing(nothing, only, nothing, only) if suffix in ARCHIVE_SUFFIXES else Listing(only, nothing)
        if (folder := sources.folder(path, place)) is None:
            raise
        in_bucket = sources.names(folder.stored)
        names = Listing(frozenset(in_bucket[0]), frozenset(in_bucket[1])) if in_bucket else _scan_disk(folder.stored)
    packed_names = [name for name in names.files if name.endswith(SUFFIXES)]
    return _as_unpacked(path, names, packed_names) if packed_names and SOURCES.get() else names


def _scan_disk(path: str) -> Listing:
    files, folders, links = [], [], []
    with os.scandir(path) as entries:
        for entry in entries:
            try:
                is_subfolder = entry.is_dir()
            except OSError:  # a link that loops
                is_subfolder = False
            if is_subfolder:
                folders.append(entry.name)
                if entry.is_symlink():
                    links.append(entry.name)
            elif not entry.name.startswith("._"):  # macOS leaves one beside each real file on other file systems
                files.append(entry.name)
    return Listing(frozenset(files), frozenset(folders), frozenset(links))


def _as_unpacked(path: str, names: Listing, packed_names: list[str]) -> Listing:
    """A compressed file beside its own unpacked form stays as it is, since it is most likely a copy."""
    sources, place = locate(path)
    files, archives = set(names.files), set()
    for name in packed_names:
        stem, suffix = split_suffix(name)
        unpacked = sources.find(os.path.join(path, stem)) if suffix else None
        is_free = unpacked is not None and unpacked.suffix == suffix
        if suffix in ARCHIVE_SUFFIXES:
            if sources.may_open(os.path.join(place.source, name)):
                files.remove(name)
                archives.add(stem if is_free else name)
        elif is_free:
            files.remove(name)
            files.add(stem)
    return Listing(frozenset(files), names.folders | archives, names.links, frozenset(archives))
