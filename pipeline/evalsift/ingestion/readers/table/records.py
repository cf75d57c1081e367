"""Apply a mapping to JSON records. Plain values become a sheet's columns; scores and transcripts are kept apart.

Large files are read twice, so that no more than one transcript is ever in memory.
"""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from evalsift.errors import UnreadableError
from evalsift.formats.documents import json_records, load_json
from evalsift.formats.paths import is_path, top_fields, value_at
from evalsift.formats.tables import Sheet, column_name
from evalsift.formats.tables.records import add_flat
from evalsift.ingestion.dialects import holds_conversation
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES, OUTCOME_FIELDS
from evalsift.ingestion.readers.table.fields import METADATA
from evalsift.ingestion.readers.table.mapping import Source, file_facts
from evalsift.ingestion.shapes import records_of
from evalsift.ingestion.trial_settings import settings_json
from evalsift.ingestion.values import as_dict, as_list, content_id

Record = dict[str, Any]

_CONVERSATION_NAMES = ("messages", "conversation", "transcript", "trajectory", "history", "chat", "completion")
_PROMPT_NAMES = ("prompt", "input")
_TEXT_NAMES = (*_CONVERSATION_NAMES, *_PROMPT_NAMES)
_NOT_SETTINGS = ("*.seed",)
_HELD_BYTES = 2**22


@dataclass(slots=True)
class Entry:
    """What is kept of a record besides its row. `index` counts the records of all the files, from 0.

    `fingerprint` is a digest of what the mapping gives for that, and `content` of the transcript, or under a preset
    of the whole record.
    """

    index: int
    path: str
    is_retry: bool
    fingerprint: str | None
    content: str | None
    settings: str | None
    limits: str | None
    scores: dict[str, Any]


class Records:
    """The records of one run's files. `entries` is keyed by the sheet's places, and `first` is the first record."""

    def __init__(self, sheet: Sheet, source: Source) -> None:
        options, side = source.options, source.side
        self.paths, self.options = source.paths, dict(options)
        self.entries: dict[int, Entry] = {}
        self.first: Record = {}
        self.side: Any = None
        self.added_keys = {"_file", "_side", "_repeat", "_item", "_key", "_parent", "_beside", *options.get("let", ())}
        self._sheet = sheet
        self._side_lines: dict[str, Any] | None = None
        self._conversation_keys: set[str] = set()
        self._held: list[tuple[int, Record]] | None = None
        self._described: dict[str, tuple[Any, str | None]] = {}
        self._file_values: dict[tuple[str, str], Any] = {}
        try:
            if side and side.endswith(".jsonl"):
                self._side_lines = {self._task(line): line for _, line in json_records(side, sheet.complain)}
            elif side:
                self.side = load_json(side)
        except UnreadableError as error:
            sheet.complain(f"{error}, so it was read without that file")
        file_keys = {"_file"} if self._side_lines is not None else {"_file", "_side"}
        for name, path in options.get("let", {}).items():
            if top_fields(path) <= file_keys:
                file_keys.add(name)
        self._is_of_file = functools.cache(lambda path: top_fields(path) <= file_keys)

    def value(self, key: str, record: Record) -> Any:
        """What the first of the key's paths that finds anything gives. `false`, which a failed `&&` leaves, is not."""
        for path in self.options.get(key, ()):
            if (value := self._at(path, record)) is not None and value is not False:
                return value
        return None

    def read(self) -> None:
        """Fill the sheet."""
        if all(map(os.path.isfile, self.paths)) and sum(map(os.path.getsize, self.paths)) < _HELD_BYTES:
            self._held = list(self._each(self._sheet.complain))
        self._sheet.fill(self._rows())
        if conversations := [key for key in _CONVERSATION_NAMES if key in self._conversation_keys]:
            self.options.setdefault("messages", conversations)
        if "preset" not in self.options:
            self.options.setdefault("usage", ["usage"])

    def again(self, entries: Iterable[Entry]) -> Iterator[Record]:
        """The records of these entries, in order."""
        records = enumerate(self._held or self._each(lambda reason: None))
        wanted = {entry.index for entry in entries}
        return (record for index, (_, record) in records if index in wanted)

    def _at(self, path: str, record: Record) -> Any:
        """A path that reads nothing of the record itself is followed once for each file."""
        if path.isidentifier():
            return record.get(path)
        if not self._is_of_file(path):
            return value_at(path, record)
        if (key := (path, record["_file"]["path"])) not in self._file_values:
            self._file_values[key] = value_at(path, record)
        return self._file_values[key]

    def _each(self, complain: Callable[[str], None]) -> Iterator[tuple[int, Record]]:
        """Every record with its place, counted through all the files, and with what paths may refer to."""
        offset = place = 0
        n_seen: Counter[str] = Counter()
        names = self.options.get("let", {}).items()
        for path in self.paths:
            added = {"_file": {**file_facts(path, self.options), "path": path}, "_side": self.side, "_repeat": 0}
            for number_in_file, line in self._lines(path, complain):
                # A program that passed the records through a data frame may have written the id 12 as 12.0.
                for key in _id_keys(*line):
                    line[key] = int(value) if type(value := line[key]) is float and value % 1 == 0 else value
                line |= added
                if self._side_lines is not None:
                    line["_side"] = self._side_lines.get(self._task(line), {})
                if "scores_under" in self.options:
                    line["_repeat"] = n_seen[task := self._task(line)]
                    n_seen[task] += 1
                items = as_list(self.value("each", line)) if "each" in self.options else ()
                for record in [line | {"_item": item} for item in items] if items else (line,):
                    for name, path_of_value in names:
                        record[name] = self._at(path_of_value, record)
                    place = max(offset + number_in_file, place + 1)
                    yield place, record
            offset = place

    def _lines(self, path: str, complain: Callable[[str], None]) -> Iterator[tuple[int, Record]]:
        """Of several files, one that cannot be read loses nothing else."""
        try:
            yield from records_of(path, self.options, complain)
        except UnreadableError as error:
            if len(self.paths) == 1:
                raise
            complain(str(error))

    def _task(self, record: Record) -> str:
        values = (value_at(path, record) for path in self.options.get("task_id", OBVIOUS_NAMES["task_id"]))
        return str(next((value for value in values if value is not None), None))

    def _rows(self) -> Iterator[tuple[int, Record]]:
        options, is_preset = self.options, "preset" in self.options
        paths = [(path, key) for key in OBVIOUS_NAMES for path in options.get(key, ()) if is_path(path)]
        scored: dict[str, Entry] = {}
        first_files: dict[str, str] = {}
        for index, (place, record) in enumerate(self._held or self._each(self._sheet.complain)):
            self.first = self.first or record
            scores = as_dict(self.value("scores", record))
            if "scores_under" in options:
                under = self.value("scores_under", record)
                scores = {f"{name},{under}": value for name, value in scores.items()}
                earlier = scored.get(self._task(record))
                # The same line again is padding, which a run over several devices adds.
                if earlier and all(earlier.scores.get(name, value) == value for name, value in scores.items()):
                    earlier.scores |= scores
                    continue
            row, transcript = ({}, None) if is_preset else self._own_fields(record)
            for path, key in paths:
                value = self._at(path, record)
                if is_preset or value is not None or column_name(path) not in row:
                    row[path] = None if value is False and key not in OUTCOME_FIELDS and "&&" in path else value
            entry = self._entry(index, record, transcript, scores)
            # A harness may write one attempt to several of a run's files.
            if len(self.paths) > 1 and "retries" in options.get("file", ""):
                first_file = first_files.setdefault(entry.fingerprint or content_id(row), entry.path)
                if entry.is_retry and first_file != entry.path:
                    continue
            if "scores_under" in options:
                scored[self._task(record)] = entry
            self.entries[place] = entry
            if "metadata" in options:
                add_flat(as_dict(self.value("metadata", record)), row, METADATA)
            yield place, row

    def _entry(self, index: int, record: Record, transcript: Any, scores: dict[str, Any]) -> Entry:
        mark = self.value("fingerprint", record)
        fingerprint = content_id(mark) if mark or mark == 0 else None
        if "preset" in self.options:
            transcript = _without_keys(record, self.added_keys)
        content = content_id(transcript) if transcript else None
        settings, limits = self._settings("settings", record), self._settings("limits", record)
        file = record["_file"]
        return Entry(index, file["path"], "retries" in file, fingerprint, content, settings, limits, scores)

    def _settings(self, key: str, record: Record) -> str | None:
        """Every path counts here, and not only the first."""
        if key not in self.options:
            return None
        merged: dict[str, Any] = {}
        for path in self.options[key]:
            value = self._at(path, record)
            merged |= value if isinstance(value, dict) else {} if value is False else {path: value}
        if key not in self._described or self._described[key][0] != merged:
            self._described[key] = merged, settings_json(merged, _NOT_SETTINGS)
        return self._described[key][1]

    def _own_fields(self, record: Record) -> tuple[Record, Any]:
        """A record as a flat row, without its transcript and what was added to it, and that transcript."""
        conversations = [key for key in _TEXT_NAMES if key in record and holds_conversation(record[key])]
        self._conversation_keys.update(conversations)
        kept = _without_keys(record, (*self.added_keys, *conversations))
        if "completion" in conversations:
            self.options.setdefault("prompt", list(_PROMPT_NAMES))
        for key in ("messages", "prompt"):
            for path in self.options.get(key, ()):
                kept = kept if path in conversations else _without(kept, path.partition("[")[0].split("."))
        return add_flat(kept, {}), self.value("messages", record) or [record[key] for key in conversations]


@functools.lru_cache(maxsize=64)
def _id_keys(*keys: str) -> list[str]:
    return [key for key in keys if key.endswith(("id", "_index"))]


def _without_keys(record: Record, keys: Iterable[str]) -> Record:
    kept = record.copy()
    for key in keys:
        kept.pop(key, None)
    return kept


def _without(value: Record, keys: list[str]) -> Record:
    """`value` without the field that `keys` lead to."""
    if len(keys) == 1:
        return _without_keys(value, keys)
    inner = value.get(keys[0])
    return {**value, keys[0]: _without(inner, keys[1:])} if isinstance(inner, dict) else value
