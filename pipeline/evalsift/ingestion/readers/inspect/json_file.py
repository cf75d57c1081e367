"""The header and samples of a `.json` log. A large one is never in memory whole."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import BinaryIO

import msgspec

from evalsift.errors import UnreadableError
from evalsift.formats import limits
from evalsift.formats.files import check_size, decode_text, read_bytes, wide_encoding
from evalsift.ingestion.readers.inspect.decoding import CHUNK_BYTES, Entry, blank_escapes, decode
from evalsift.ingestion.readers.inspect.records import Header, Sample

NEWEST_VERSION = 3
WHOLE_FILE_BYTES = 32 * 2**20
"""Up to this size a log is split into samples in memory, which is quicker than scanning it."""
_UP_TO_A_BRACKET = re.compile(rb'(?:[^"{}\[\]]++|"[^"]*+"|)*+(.|\Z)')
_SAMPLES_KEY = re.compile(rb'"samples"\s*:\s*\Z')
_TRANSCRIPT_KEY = re.compile(rb'"(?:input|messages|output|store|events|events_data|attachments|transcript)"\s*:\s*\Z')


class _Log(Header):
    samples: list[msgspec.Raw] | None = None


@dataclass
class _Container:
    """Where an array or object, and each of those directly in it, lie in the file."""

    start: int
    is_array: bool
    end: int = 0
    items: list[tuple[int, int]] = field(default_factory=list)


def open_json(file: BinaryIO, path: str) -> tuple[Header, list[Entry]]:
    if wide_encoding(file.read(4)):
        file = io.BytesIO(decode_text(read_bytes(path)).encode())
    header, entries = _split_in_memory(file, path) or _split_by_scanning(file, path)
    if header.eval is None:
        raise UnreadableError(path, "not an Inspect log: it has no `eval`")
    if (header.version or 0) > NEWEST_VERSION:
        raise UnreadableError(path, f"log format version {header.version:g}; the newest known is {NEWEST_VERSION}")
    return header, entries


def _split_in_memory(file: BinaryIO, path: str) -> tuple[Header, list[Entry]] | None:
    if file.seek(0, os.SEEK_END) > min(WHOLE_FILE_BYTES, limits.MAX_DOCUMENT_BYTES):
        return None
    file.seek(0)
    try:
        log = msgspec.json.decode(file.read(), type=_Log)
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return None
    samples = enumerate(log.samples or (), start=1)
    return log, [Entry(f"sample {number}", partial(decode, raw, path, Sample)) for number, raw in samples]


def _split_by_scanning(file: BinaryIO, path: str) -> tuple[Header, list[Entry]]:
    """The header is the file with its top-level arrays emptied."""

    def read(start: int, end: int) -> bytes:
        check_size(path, end - start, limits.MAX_DOCUMENT_BYTES)
        file.seek(start)
        return file.read(end - start)

    def load(start: int, end: int) -> Sample:
        return decode(read(start, end), path, Sample)

    def read_without(start: int, end: int, left_out: list[_Container]) -> list[bytes]:
        """The text before each of the containers, which ends in its key, and the text after the last."""
        starts, ends = [start, *(each.end for each in left_out)], [*(each.start for each in left_out), end]
        return list(map(read, starts, ends))

    def summary(start: int, end: int) -> Sample:
        """The sample without its transcript."""
        values = _containers_in(file, path, start)
        keyed = zip(read_without(start, end, values), values, strict=False)
        transcript = [value for before, value in keyed if _TRANSCRIPT_KEY.search(before)]
        return decode(b"null".join(read_without(start, end, transcript)), path, Sample)

    arrays = [value for value in _containers_in(file, path, 0) if value.is_array]
    pieces, entries = read_without(0, file.seek(0, os.SEEK_END), arrays), []
    for before, array in zip(pieces, arrays, strict=False):
        if _SAMPLES_KEY.search(before):
            items = enumerate(array.items, start=1)
            entries = [Entry(f"sample {n}", partial(load, *item), partial(summary, *item)) for n, item in items]
    return decode(b"[]".join(pieces), path, Header), entries


def _containers_in(file: BinaryIO, path: str, start: int) -> list[_Container]:
    """The arrays and objects that are values of the object at `start`."""
    values: list[_Container] = []
    depth = item_start = 0
    for position, bracket in _brackets(file, start):
        if bracket in b"{[":
            depth += 1
            if depth == 2:
                values.append(_Container(position, is_array=bracket == b"["))
            elif depth == 3:
                item_start = position
            elif depth > 100 * limits.MAX_NESTING:
                raise UnreadableError(path, f"nested too deeply (more than {limits.MAX_NESTING} levels)")
            continue
        depth -= 1
        if depth == 2:
            values[-1].items.append((item_start, position + 1))
        elif depth == 1:
            values[-1].end = position + 1
        elif depth <= 0:
            break
    if depth > 0:
        raise UnreadableError(path, "cut off before the end of its JSON")
    return values


def _brackets(file: BinaryIO, offset: int) -> Iterator[tuple[int, bytes]]:
    """Each bracket or brace outside a string, with its position."""
    is_in_string = False
    file.seek(offset)
    while chunk := blank_escapes(file.read(CHUNK_BYTES)):
        if chunk.endswith(b"\\"):
            chunk += b"_" * len(file.read(1))
        start = chunk.find(b'"') + 1 if is_in_string else 0
        if start or not is_in_string:
            for match in _UP_TO_A_BRACKET.finditer(chunk, start):
                if (found := match[1]) in (b'"', b""):
                    is_in_string = bool(found)
                    break
                yield offset + match.start(1), found
        offset += len(chunk)
