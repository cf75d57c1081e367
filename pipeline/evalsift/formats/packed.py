"""Unpack archives and compressed files, within limits and never outside the folder that is given."""

import functools
import os
import posixpath
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from evalsift.formats import limits

_ZIPS = (".zip", ".ZIP")
ARCHIVE_SUFFIXES = (*_ZIPS, ".tar", ".tgz", ".tar.gz", ".tar.zst", ".tzst", ".tar.xz", ".txz", ".tar.bz2", ".tbz2")
SUFFIXES = (*ARCHIVE_SUFFIXES, ".gz", ".zst", ".xz", ".bz2")
_DEFLATED = (*_ZIPS, ".tgz", ".gz")
_CHUNK_BYTES = 2**20
_TAR_BLOCK = 512


class DamagedError(OSError):
    """A packed file cannot be unpacked whole. What came before the damage is kept."""


class TooLargeError(OSError):
    """A packed file is past a limit. Nothing of it is kept."""


@dataclass
class Allowance:
    """How much may still be unpacked. Archives inside an archive share its allowance."""

    n_bytes: int
    variable: str

    @classmethod
    def of(cls, path: str, name: str) -> "Allowance":
        most = os.path.getsize(path) * (500 if name.endswith(_DEFLATED) else 5_000) + limits.MAX_OVERPACKED_BYTES
        if most < limits.MAX_ARCHIVE_BYTES:
            return cls(most, "EVALSIFT_MAX_OVERPACKED_BYTES")
        return cls(limits.MAX_ARCHIVE_BYTES, "EVALSIFT_MAX_ARCHIVE_BYTES")

    def spend(self, n_bytes: int) -> None:
        self.n_bytes -= n_bytes
        if self.n_bytes < 0:
            raise TooLargeError(f"too large when unpacked; {self.variable} moves the limit")


def split_suffix(name: str) -> tuple[str, str]:
    """The name that a file would have when unpacked, and what is taken off; nothing if it is not packed."""
    suffix = next((suffix for suffix in SUFFIXES if name.endswith(suffix)), "")
    stem = name.removesuffix(suffix)
    return (stem, suffix) if stem.strip(".") else (name, "")


def decompress(path: str, suffix: str, target: IO[bytes], n_bytes: int | None = None) -> None:
    """Write the content of one compressed file to `target`, or only its first `n_bytes`."""
    import bz2  # here, since Python may be built without bz2 and lzma
    import gzip
    import lzma

    opener: Any = {".gz": gzip, ".bz2": bz2, ".xz": lzma}.get(suffix) or _modules()[0]
    with _reporting_damage(f"a {suffix} file"), opener.open(path) as content:
        if n_bytes is None:
            _copy(content, target, Allowance.of(path, suffix))
        else:
            target.write(content.read(n_bytes))


def unpack(path: str, suffix: str, folder: str, allowance: Allowance) -> list[str]:
    """Unpack an archive's ordinary files into `folder`. Returns what was wrong, if the rest could be kept."""
    complaints: list[str] = []
    os.makedirs(folder)
    members = _zip_members if suffix in _ZIPS else _tar_members
    links = []
    try:
        with _reporting_damage("an archive"):
            for name, content in members(path):
                allowance.spend(_TAR_BLOCK)
                if (target := _within(folder, name)) is None:
                    complaints.append(f"its member {name} lies outside it, and was left out")
                elif isinstance(content, str):
                    links.append((name, target, _within(folder, content)))
                elif complaint := _write(content, target, allowance):
                    complaints.append(f"its member {name} is {complaint}")
    except DamagedError as error:
        if not os.listdir(folder):
            raise
        complaints.append(f"{error}, so some of its files may be missing")
    for name, target, source in links:
        if source and os.path.isfile(source) and not os.path.exists(target):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.link(source, target)
        elif source is None and name.endswith((".json", ".jsonl", ".eval")):
            complaints.append(f"its member {name} is a link to a file outside it, and was left out")
    return complaints


def _within(folder: str, name: str) -> str | None:
    parts = posixpath.normpath(name.replace("\\", "/").lstrip("/")).split("/")
    return None if parts[0] in ("..", ".") or os.path.splitdrive(parts[0])[0] else os.path.join(folder, *parts)


def _write(open_member: Any, target: str, allowance: Allowance) -> str | None:
    try:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with _reporting_damage("a file"), open_member() as content, open(target, "wb") as file:
            _copy(content, file, allowance)
    except (FileExistsError, IsADirectoryError, NotADirectoryError):
        return "both a file and a folder"
    except DamagedError as error:
        # An empty file is reported by its reader, where half a table would pass for a whole one.
        open(target, "wb").close()
        return str(error)
    return None


def _copy(content: IO[bytes], target: IO[bytes], allowance: Allowance) -> None:
    while chunk := content.read(_CHUNK_BYTES):
        allowance.spend(len(chunk))
        target.write(chunk)


def _zip_members(path: str) -> Iterator[tuple[str, Any]]:
    """Each file's name, with a function that opens it."""
    with _modules()[1].ZipFile(path) as archive:
        for info in archive.infolist():
            if not info.filename.endswith(("/", "\\")):
                yield info.filename, lambda info=info: archive.open(info)


def _tar_members(path: str) -> Iterator[tuple[str, Any]]:
    """Each file's name, with a function that opens it, or the name of the member that it is a link to."""
    with _modules()[2].open(path) as archive:
        for info in archive:
            if info.isreg():
                yield info.name, lambda info=info: archive.extractfile(info)
            elif info.islnk() or info.issym():
                beside = posixpath.dirname(info.name) if info.issym() else ""
                is_outside = info.issym() and info.linkname.startswith("/")
                yield info.name, ".." if is_outside else posixpath.join(beside, info.linkname)
        # `tarfile` takes an early end for the end, and leaves the checksum after it unread.
        if archive.fileobj.tell() < archive.offset + _TAR_BLOCK:
            raise EOFError("it ends early")
        archive.fileobj.read(_CHUNK_BYTES)


@functools.cache
def _modules() -> tuple[Any, Any, Any]:
    if sys.version_info >= (3, 14):
        import tarfile
        import zipfile

        from compression import zstd
    else:
        from backports import zstd
        from backports.zstd import tarfile, zipfile
    return zstd, zipfile, tarfile


def _damage() -> tuple[type[Exception], ...]:
    import lzma

    zstd, zipfile, tarfile = _modules()
    own = (zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error)
    return (*own, OSError, EOFError, ValueError, RuntimeError)  # the last is for a password or an unknown method


@contextmanager
def _reporting_damage(what: str) -> Iterator[None]:
    """Turn each library's errors into a `DamagedError`. The system's own, such as a full disk, stay what they are."""
    try:
        yield
    except _damage() as error:
        if isinstance(error, TooLargeError) or (isinstance(error, OSError) and error.errno):
            raise
        cause = str(error).partition("\n")[0].rstrip(":") or type(error).__name__
        raise DamagedError(f"damaged, cut off or not {what} ({cause})") from None
