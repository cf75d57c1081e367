"""Unpack the members of a ZIP archive, deflate or Zstandard, without trusting the sizes that it declares.

`zipfile` only lists them: it would unpack a Zstandard bomb whole before looking at its size.
"""

from __future__ import annotations

import os
import struct
import sys
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from evalsift.errors import UnreadableError
from evalsift.formats import limits
from evalsift.formats.files import check_size
from evalsift.ingest.readers.inspect.decoding import CHUNK_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_STORED, _DEFLATE, _ZSTANDARD = 0, 8, 93
MAX_EXPANSION = {_STORED: 1, _DEFLATE: 500, _ZSTANDARD: 5_000}
"""How many times its packed size a member may be. Only one byte or phrase repeated without end packs tighter."""
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_READ_BYTES = 2**18


class Archive:
    """An open archive. `members` is in the order of writing; where a name repeats, only the last counts."""

    def __init__(self, file: BinaryIO, path: str) -> None:
        self.path = path
        self._file = file
        self._overpacked: dict[str, int] = {}
        try:
            with zipfile.ZipFile(file) as listing:
                self.members = {info.filename: info for info in listing.infolist() if not info.is_dir()}
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError, struct.error):
            raise UnreadableError(path, _why_not_an_archive(file)) from None
        sizes = [info.file_size for info in self.members.values() if info.file_size <= limits.MAX_DOCUMENT_BYTES]
        check_size(path, sum(sizes), limits.MAX_ARCHIVE_BYTES)
        if sum(info.compress_size for info in self.members.values()) > file.seek(0, os.SEEK_END):
            raise UnreadableError(path, "damaged, or a decompression bomb: its members are larger than the archive")

    def read(self, name: str) -> bytearray:
        """A member that holds a JSON object or array."""
        info = self.members[name]
        self._admit(info)
        data, checksum = bytearray(), 0
        try:
            for piece in self._unpacked(info):
                if not data and piece.lstrip(b" \t\r\n\xef\xbb\xbf\xff\xfe")[:1] not in (b"{", b"["):
                    raise UnreadableError(self.path, "not valid JSON")
                data += piece
                checksum = zlib.crc32(piece, checksum)
                if len(data) > info.file_size:
                    raise UnreadableError(self.path, f"unpacks to more than the {info.file_size:,} bytes it declares")
        except (zlib.error, zstd.ZstdError, struct.error, OverflowError) as error:
            raise UnreadableError(self.path, f"damaged: it cannot be unpacked ({error})") from None
        if (len(data), checksum) != (info.file_size, info.CRC):
            raise UnreadableError(self.path, "damaged: its size or checksum is not the one that the archive declares")
        if not data[-4096:].rstrip(b" \t\r\n\0").endswith((b"}", b"]")):  # spares a slow search for the fault
            raise UnreadableError(self.path, "cut off before the end of its JSON")
        return data

    def _admit(self, info: zipfile.ZipInfo) -> None:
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

    def _unpacked(self, info: zipfile.ZipInfo) -> Iterator[bytes]:
        """The member in pieces of bounded size, none empty."""
        start = self._seek_data(info)
        pieces = self._packed(info.compress_size)
        if info.compress_type != _STORED:
            pieces = _inflated(pieces) if info.compress_type == _DEFLATE else _unzstd(pieces)
        n_unpacked = 0
        for piece in filter(None, pieces):
            n_unpacked += len(piece)
            n_packed = self._file.tell() - start  # the declared size may be padded to hide the expansion
            if n_unpacked > max(limits.MAX_OVERPACKED_BYTES, n_packed * MAX_EXPANSION[info.compress_type]):
                raise self._bomb(n_packed, n_unpacked)
            yield piece

    def _seek_data(self, info: zipfile.ZipInfo) -> int:
        self._file.seek(min(max(info.header_offset, 0), self._file.seek(0, os.SEEK_END)))
        signature, n_name, n_extra = _LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))
        if signature != b"PK\x03\x04":
            raise UnreadableError(self.path, "damaged: it is not where the archive's directory says")
        return self._file.seek(n_name + n_extra, os.SEEK_CUR)

    def _packed(self, n_left: int) -> Iterator[bytes]:
        while n_left and (piece := self._file.read(min(n_left, _READ_BYTES))):
            n_left -= len(piece)
            yield piece


def _inflated(pieces: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    for piece in pieces:
        while piece and not inflater.eof:
            yield inflater.decompress(piece, CHUNK_BYTES)
            piece = inflater.unconsumed_tail
    yield inflater.flush()


def _unzstd(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Inspect starts a new frame every 200 MiB."""
    frame = zstd.ZstdDecompressor()
    for piece in pieces:
        while piece or not frame.needs_input:
            yield frame.decompress(piece, CHUNK_BYTES)
            piece = b""
            if frame.eof:
                piece, frame = frame.unused_data, zstd.ZstdDecompressor()


def _why_not_an_archive(file: BinaryIO) -> str:
    file.seek(0)
    head = file.read(64)
    if not head:
        return "the file is empty"
    if head.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer, not the file itself: run `git lfs pull`"
    if head.startswith(b"PK"):
        return "cut off or damaged: the archive has no directory, as when a copy stops midway"
    return "not a ZIP archive, as a .eval log must be"
