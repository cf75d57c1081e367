"""The header and samples of a `.eval` file, which is a ZIP archive. The sizes that it declares are not trusted."""

from __future__ import annotations

import copy
import os
import re
import sys
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from typing import IO, Any, BinaryIO, TypeVar

from msgspec import Raw

from evalsift.errors import UnreadableError
from evalsift.formats import limits
from evalsift.formats.files import GIT_LFS_REASON, GIT_LFS_START, check_size
from evalsift.ingestion.readers.inspect.decoding import Entry, decode
from evalsift.ingestion.readers.inspect.records import ChatMessage, Event, Header, Limit, Pools, Sample, Summary

T = TypeVar("T")
_WHOLE_SAMPLE = re.compile(r"samples/.*_epoch_\d+\.json", re.DOTALL)
_CHUNKED_SAMPLE = re.compile(
    r"(samples/.*_epoch_\d+)/(sample\.json|metadata\.json|\w+/[^/]+|skeleton\.json)", re.DOTALL
)
if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTANDARD = 93
MAX_EXPANSION = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 500, _ZSTANDARD: 5_000}
"""How many times its packed size a member may be. Only one byte or phrase repeated without end packs tighter."""
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstd.ZstdError, EOFError, NotImplementedError, ValueError)
_READ_BYTES = 2**18


def open_eval(file: BinaryIO, path: str, on_error: Callable[[str], None]) -> tuple[Header, list[Entry]]:
    archive = Archive(file, path)
    header = _header(archive, on_error)
    summaries = cache(partial(_summaries, archive))

    def summary(name: str) -> Sample | None:
        return summaries().get(name.removesuffix(".json"))

    loads = {}
    folders: dict[str, list[str]] = defaultdict(list)
    for name in archive.members:
        if not _WHOLE_SAMPLE.fullmatch(name) and (match := _CHUNKED_SAMPLE.fullmatch(name)):
            folders[match[1]].append(match[2])
        elif name.startswith("samples/") and name.endswith(".json"):
            loads[name] = partial(_member, archive, name, Sample)
    for folder, parts in folders.items():
        if f"{folder}.json" not in archive.members:
            loads[folder] = partial(_chunked_sample, archive, folder, parts)
    return header, [Entry(name, load, partial(summary, name)) for name, load in loads.items()]


def _summaries(archive: Archive) -> dict[str, Sample]:
    """By the name of each sample's member. A running log has them only in its journal, where the last one holds."""
    names = [name for name in archive.members if name.startswith("_journal/summaries/")]
    found: dict[str, Sample] = {}
    for name in ["summaries.json"] if "summaries.json" in archive.members else names:
        for summary in _member(archive, name, list[Summary]):
            summary.limit = Limit(summary.limit) if isinstance(summary.limit, str) else None
            found[f"samples/{summary.id}_epoch_{summary.epoch}"] = summary
    return found


def _header(archive: Archive, on_error: Callable[[str], None]) -> Header:
    """The header, or else what was written when the run started."""
    complaints: list[str] = []
    for name in ("header.json", "_journal/start.json"):
        try:
            if name in archive.members and (header := _member(archive, name, Header)).eval:
                for complaint in complaints:
                    on_error(complaint)
                return header
        except UnreadableError as error:
            complaints.append(f"{name}: {error.reason}")
    raise UnreadableError(archive.path, "; ".join(complaints) or "not an Inspect log: no header names its eval")


def _member(archive: Archive, name: str, shape: type[T]) -> T:
    return decode(archive.read(name), archive.path, shape)


def _chunked_sample(archive: Archive, folder: str, parts: list[str]) -> Sample:
    def sequence(name: str, shape: type[list[T]]) -> list[T]:
        starts = sorted(
            (int(match[1]), part) for part in parts if (match := re.fullmatch(rf"{name}/(\d+)\.json", part))
        )
        items: list[T] = []
        for start, part in starts:
            if start != len(items):
                raise UnreadableError(archive.path, f"its {name} from {len(items)} to {start} are missing")
            items += _member(archive, f"{folder}/{part}", shape)
        return items

    if "sample.json" not in parts:
        raise UnreadableError(archive.path, "its sample.json is missing")
    n_bytes = sum(archive.members[f"{folder}/{part}"].file_size for part in parts)
    check_size(archive.path, n_bytes, limits.MAX_DOCUMENT_BYTES)
    sample = _member(archive, f"{folder}/sample.json", Sample)
    if "metadata.json" in parts:
        sample.metadata = _member(archive, f"{folder}/metadata.json", dict[str, Any])
    sample.events = sequence("events", list[Event])
    sample.attachments = {str(index): text for index, text in enumerate(sequence("attachments", list[Raw]))}
    sample.events_data = Pools(sequence("messages", list[Raw]))
    sample.messages = pooled_messages(sample, sample.message_refs or [], archive.path)
    return sample


def pooled_messages(sample: Sample, ranges: list[list[int]], path: str) -> list[ChatMessage]:
    """The messages in the `[start, end)` ranges of the sample's pool."""
    pool = sample.events_data.messages if sample.events_data else []
    return [decode(raw, path, ChatMessage) for start, end in ranges for raw in pool[start:end]]


class Archive:
    """An open archive. `members` is in the order of writing; where a name repeats, only the last counts."""

    def __init__(self, file: BinaryIO, path: str) -> None:
        self.path = path
        self._file = file
        self._overpacked: dict[str, int] = {}
        try:
            self._zip = zipfile.ZipFile(file)
        except (*_DAMAGE, OSError):
            raise UnreadableError(path, _why_not_an_archive(file)) from None
        self._n_bytes = file.seek(0, os.SEEK_END)
        self.members = {info.filename: info for info in self._zip.infolist() if not info.is_dir()}
        sizes = [info.file_size for info in self.members.values() if info.file_size <= limits.MAX_DOCUMENT_BYTES]
        check_size(path, sum(sizes), limits.MAX_ARCHIVE_BYTES)
        if sum(info.compress_size for info in self.members.values()) > self._n_bytes:
            raise UnreadableError(path, "damaged, or a decompression bomb: its members are larger than the archive")

    def read(self, name: str) -> bytearray:
        """A member that holds a JSON object or array."""
        info = self.members[name]
        self._admit(info)
        data = bytearray()
        try:
            with self._open(info) as member:
                while len(data) <= info.file_size and (piece := member.read(_READ_BYTES)):
                    if not data and piece.lstrip(b" \t\r\n\xef\xbb\xbf\xff\xfe")[:1] not in (b"{", b"["):
                        raise UnreadableError(self.path, "not valid JSON")
                    data += piece
                    n_packed = self._file.tell() - info.header_offset  # padding may hide a bomb's declared expansion
                    if len(data) > max(limits.MAX_OVERPACKED_BYTES, n_packed * MAX_EXPANSION[info.compress_type]):
                        raise self._bomb(n_packed, len(data))
        except _DAMAGE as error:
            raise UnreadableError(self.path, f"damaged: it cannot be unpacked ({error})") from None
        if (len(data), zlib.crc32(data)) != (info.file_size, info.CRC):
            raise UnreadableError(self.path, "damaged: its size or checksum is not the one that the archive declares")
        if not data[-4096:].rstrip(b" \t\r\n\0").endswith((b"}", b"]")):  # spares a slow search for the fault
            raise UnreadableError(self.path, "cut off before the end of its JSON")
        return data

    def _open(self, info: zipfile.ZipInfo) -> IO[bytes] | zstd.ZstdFile:
        unchecked = copy.copy(info)
        del unchecked.CRC  # `read` checks it, alike for every method
        if info.compress_type != _ZSTANDARD:
            return self._zip.open(unchecked)
        # Inspect starts a new frame every 200 MiB, and `zipfile` would stop after the first.
        unchecked.compress_type, unchecked.file_size = zipfile.ZIP_STORED, info.compress_size
        return zstd.ZstdFile(self._zip.open(unchecked))

    def _admit(self, info: zipfile.ZipInfo) -> None:
        if not 0 <= info.header_offset < self._n_bytes:
            raise UnreadableError(self.path, "damaged: it is not where the archive's directory says")
        if info.flag_bits & 1:
            raise UnreadableError(self.path, "encrypted")
        if info.compress_type not in MAX_EXPANSION:
            raise UnreadableError(self.path, f"packed with ZIP method {info.compress_type}, which Inspect does not use")
        check_size(self.path, info.file_size, limits.MAX_DOCUMENT_BYTES)
        if info.file_size > info.compress_size * MAX_EXPANSION[info.compress_type]:
            overpacked = self._overpacked | {info.filename: info.file_size}
            if sum(overpacked.values()) > limits.MAX_OVERPACKED_BYTES:
                raise self._bomb(info.compress_size, info.file_size)
            self._overpacked = overpacked

    def _bomb(self, n_packed: int, n_unpacked: int) -> UnreadableError:
        return UnreadableError(
            self.path, f"too large, a decompression bomb: {n_packed:,} bytes unpack to {n_unpacked:,}"
        )


def _why_not_an_archive(file: BinaryIO) -> str:
    file.seek(0)
    head = file.read(64)
    if not head:
        return "the file is empty"
    if head.startswith(GIT_LFS_START.encode()):
        return GIT_LFS_REASON
    if head.startswith(b"PK"):
        return "cut off or damaged: the archive has no directory, as when a copy stops midway"
    return "not a ZIP archive, as a .eval log must be"
