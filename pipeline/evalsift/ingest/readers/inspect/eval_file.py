"""The header and samples of a `.eval` archive."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO, TypeVar

from msgspec import Raw

from evalsift.errors import UnreadableError
from evalsift.formats import limits
from evalsift.formats.files import check_size
from evalsift.ingest.readers.inspect.decoding import Entry, decode
from evalsift.ingest.readers.inspect.records import ChatMessage, Event, Header, Pools, Sample
from evalsift.ingest.readers.inspect.unpacking import Archive

T = TypeVar("T")
_WHOLE_SAMPLE = re.compile(r"samples/.*_epoch_\d+\.json", re.DOTALL)
_CHUNKED_SAMPLE = re.compile(
    r"(samples/.*_epoch_\d+)/(sample\.json|metadata\.json|\w+/[^/]+|skeleton\.json)", re.DOTALL
)


def open_eval(file: BinaryIO, path: str, on_error: Callable[[str], None]) -> tuple[Header, list[Entry]]:
    archive = Archive(file, path)
    header = _header(archive, on_error)
    entries = []
    folders: dict[str, list[str]] = defaultdict(list)
    for name in archive.members:
        if _WHOLE_SAMPLE.fullmatch(name):
            entries.append(Entry(name, partial(_member, archive, name, Sample)))
        elif match := _CHUNKED_SAMPLE.fullmatch(name):
            folders[match[1]].append(match[2])
        elif name.startswith("samples/") and name.endswith(".json"):
            entries.append(Entry(name, partial(_member, archive, name, Sample)))
    entries += (
        Entry(folder, partial(_chunked_sample, archive, folder, parts))
        for folder, parts in folders.items()
        if f"{folder}.json" not in archive.members
    )
    return header, entries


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
