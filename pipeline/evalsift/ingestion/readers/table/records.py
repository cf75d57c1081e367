"""Apply a mapping to JSON records. Plain values become a sheet's columns; scores and transcripts are kept apart.

The work is done a column at a time, on blocks of records. Large files are read twice, so that only one block's
transcripts are ever in memory.
"""

import functools
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, groupby
from operator import itemgetter
from typing import Any

import msgspec

from evalsift.errors import UnreadableError
from evalsift.formats.documents import BLOCK_BYTES, Block, json_records, load_json
from evalsift.formats.paths import filled_in, is_path, top_fields, value_at, values_at
from evalsift.formats.tables import Sheet, column_name
from evalsift.formats.tables.records import Columns, add_column, flat_columns
from evalsift.ingestion.dialects import holds_conversation
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES, OUTCOME_FIELDS
from evalsift.ingestion.readers.table.fields import METADATA
from evalsift.ingestion.readers.table.mapping import Source, file_facts, first_value
from evalsift.ingestion.shapes import blocks_of
from evalsift.ingestion.trial_settings import settings_json
from evalsift.ingestion.values import as_dict, as_list, content_id

Record = dict[str, Any]

_CONVERSATION_NAMES = ("messages", "conversation", "transcript", "trajectory", "history", "chat", "completion")
_PROMPT_NAMES = ("prompt", "input")
_NOT_SETTINGS = ("*.seed",)
_HELD_BYTES = 2**22


class Entry(msgspec.Struct, gc=False):
    """What is kept of a record besides its row. `file` is what paths see as `_file`.

    `fingerprint` is a digest of what the mapping gives for that, and `content` of the transcript, or under a preset
    of the whole record.
    """

    file: dict[str, Any]
    fingerprint: str | None
    content: str | None
    settings: str | None
    limits: str | None
    scores: dict[str, Any]

    @property
    def is_retry(self) -> bool:
        return "retries" in self.file


class Records:
    """The records of one run's files. `entries` is keyed by the sheet's places."""

    def __init__(self, sheet: Sheet, source: Source) -> None:
        options, side = source.options, source.side
        self.paths, self.options = source.paths, dict(options)
        self.entries: dict[int, Entry] = {}
        self.first: Record = {}
        self.side: Any = None
        self.added_keys = {"_file", "_side", "_repeat", "_item", "_key", "_parent", "_beside", *options.get("let", ())}
        self._sheet = sheet
        self._paths = [(key, path) for key in OBVIOUS_NAMES for path in options.get(key, ()) if is_path(path)]
        self._sizes = [os.path.getsize(path) if os.path.isfile(path) else math.inf for path in self.paths]
        self._side_lines: dict[str, Any] | None = None
        self._conversation_keys: set[str] = set()
        self._held: list[Block] | None = None
        self._described: dict[str, tuple[Any, str | None]] = {}
        self._file_values: dict[tuple[str, str], Any] = {}
        self._file_keys: set[str] = set()
        self._scores_by_task: dict[str, dict[str, Any]] = {}
        self._first_files: dict[str, str] = {}
        try:
            if side and side.endswith(".jsonl"):
                lines = [line for _, line in json_records(side, sheet.complain)]
                self._side_lines = dict(zip(self._tasks(lines), lines, strict=True))
            elif side:
                self.side = load_json(side)
        except UnreadableError as error:
            sheet.complain(f"{error}, so it was read without that file")
        self._file_keys = {"_file"} if self._side_lines is not None else {"_file", "_side"}
        for name, path in options.get("let", {}).items():
            if top_fields(path) <= self._file_keys:
                self._file_keys.add(name)

    def value(self, key: str) -> Any:
        """What the mapping gives for the run as a whole, from its first record."""
        return first_value(self.options, key, self.first)

    def values(self, key: str, records: list[Record]) -> list[Any]:
        """`first_value` for each record."""
        return self._first_of(self.options.get(key, ()), records)

    def read(self) -> None:
        """Fill the sheet."""
        if sum(self._sizes) < _HELD_BYTES:
            self._held = list(self._blocks(self._sheet.complain))
        self._sheet.fill(map(self._columns, self._held or self._blocks(self._sheet.complain)))
        if conversations := [key for key in _CONVERSATION_NAMES if key in self._conversation_keys]:
            self.options.setdefault("messages", conversations)
        if "preset" not in self.options:
            self.options.setdefault("usage", ["usage"])

    def again(self) -> Iterator[list[Record]]:
        """The records that are still in the sheet, in order and in blocks."""
        wanted = set(self._sheet.places)
        for block in self._held or self._blocks(lambda reason: None):
            yield [record for place, record in block.items() if place in wanted]

    def _first_of(self, paths: Sequence[str], records: list[Record]) -> list[Any]:
        if not paths:
            return [None] * len(records)
        found = self._at(paths[0], records)
        is_open = [value is None or value is False for value in found]
        return filled_in(found, is_open, records, functools.partial(self._first_of, paths[1:]))

    def _at(self, path: str, records: list[Record]) -> list[Any]:
        """A path that reads nothing of the record itself is followed once for each file."""
        if not (self._file_keys and top_fields(path) <= self._file_keys):
            return values_at(path, records)
        values = []
        for file, [first, *others] in groupby(records, itemgetter("_file")):
            if (key := (path, file["path"])) not in self._file_values:
                self._file_values[key] = value_at(path, first)
            values += [self._file_values[key]] * (1 + len(others))
        return values

    def _tasks(self, records: list[Record]) -> list[str]:
        return list(map(str, self._first_of(self.options.get("task_id", OBVIOUS_NAMES["task_id"]), records)))

    def _blocks(self, complain: Callable[[str], None]) -> Iterator[Block]:
        """Every record by its place, counted through all the files, and with what paths may refer to."""
        n_seen: Counter[str] = Counter()
        n_extra = 0
        for block in self._lines(complain):
            records = list(block.values())
            # A program that passed the records through a data frame may have written the id 12 as 12.0.
            for key in (key for key in set().union(*records) if key.endswith(("id", "_index"))):
                for record in records:
                    if type(value := record.get(key)) is float and value % 1 == 0:
                        record[key] = int(value)
            if self._side_lines is not None:
                for record, task in zip(records, self._tasks(records), strict=True):
                    record["_side"] = self._side_lines.get(task, {})
            if "scores_under" in self.options:
                for record, task in zip(records, self._tasks(records), strict=True):
                    record["_repeat"] = n_seen.setdefault(task, 0)
                    n_seen[task] += 1
            if "each" in self.options:
                lines, block = zip(block.items(), self.values("each", records), strict=True), {}
                for (place, line), items in lines:
                    own = [line | {"_item": item} for item in as_list(items)] or [line]
                    block.update(enumerate(own, start=place + n_extra))
                    n_extra += len(own) - 1
                records = list(block.values())
            for name, path in self.options.get("let", {}).items():
                for record, value in zip(records, self._at(path, records), strict=True):
                    record[name] = value
            yield block

    def _lines(self, complain: Callable[[str], None]) -> Iterator[Block]:
        """Small files share a block. Of several files, one that cannot be read loses nothing else."""
        waiting: Block = {}
        n_bytes, place = 0.0, 0
        for path, size in zip(self.paths, self._sizes, strict=True):
            added = {"_file": {**file_facts(path, self.options), "path": path}, "_side": self.side, "_repeat": 0}
            n_bytes, offset = size + (n_bytes if waiting else 0), place
            try:
                for block in blocks_of(path, self.options, complain):
                    for number, line in block.items():
                        line |= added
                        waiting[place := offset + number] = line
                    if waiting and n_bytes > BLOCK_BYTES:
                        yield waiting
                        waiting = {}
            except UnreadableError as error:
                if len(self.paths) == 1:
                    raise
                complain(str(error))
        yield waiting

    def _columns(self, block: Block) -> tuple[list[int], Columns]:
        """The places and columns of those records that are trials. Their entries are noted."""
        options, is_preset, records = self.options, "preset" in self.options, list(block.values())
        self.first = self.first or next(iter(records), {})
        columns, contents = ({}, self._without_added(records)) if is_preset else self._own_fields(records)
        for key, path in self._paths:
            values = self._at(path, records)
            if is_preset or column_name(path) not in columns or values.count(None) < len(values):
                add_column(columns, path, values)
                if key not in OUTCOME_FIELDS and "&&" in path:
                    columns[path] = [None if value is False else value for value in columns[path]]
        entries = list(
            map(
                Entry,
                map(itemgetter("_file"), records),
                [content_id(mark) if mark or mark == 0 else None for mark in self.values("fingerprint", records)],
                [content_id(content) if content else None for content in contents],
                self._settings("settings", records),
                self._settings("limits", records),
                map(as_dict, self.values("scores", records)),
            )
        )
        is_kept = self._are_first_lines(entries, records) if "scores_under" in options else [True] * len(entries)
        if len(self.paths) > 1 and "retries" in options.get("file", ""):
            is_kept = list(map(min, is_kept, self._are_first_copies(entries, columns)))
        if "metadata" in options:
            columns |= flat_columns(list(map(as_dict, self.values("metadata", records))), METADATA)
        self.entries.update(compress(zip(block, entries, strict=True), is_kept))
        return list(compress(block, is_kept)), {name: list(compress(each, is_kept)) for name, each in columns.items()}

    def _are_first_lines(self, entries: list[Entry], records: list[Record]) -> list[bool]:
        """A later line about the same task only adds its scores to the first, unless it contradicts them."""
        are_first = []
        for entry, task, under in zip(entries, self._tasks(records), self.values("scores_under", records), strict=True):
            entry.scores = scores = {f"{name},{under}": value for name, value in entry.scores.items()}
            earlier = self._scores_by_task.get(task)
            # The same line again is padding, which a run over several devices adds.
            if earlier is not None and all(earlier.get(name, value) == value for name, value in scores.items()):
                earlier |= scores
            else:
                self._scores_by_task[task] = scores
            are_first.append(self._scores_by_task[task] is scores)
        return are_first

    def _are_first_copies(self, entries: list[Entry], columns: Columns) -> Iterator[bool]:
        """A harness may write one attempt to several of a run's files."""
        for row, entry in enumerate(entries):
            mark = entry.fingerprint or content_id({n: c[row] for n, c in columns.items() if c[row] is not None})
            yield self._first_files.setdefault(mark, entry.file["path"]) == entry.file["path"] or not entry.is_retry

    def _settings(self, key: str, records: list[Record]) -> Iterator[str | None]:
        """Every path counts here, and not only the first."""
        paths = self.options.get(key, ())
        last, text = self._described.get(key, ((), None))
        for values in zip(*(self._at(path, records) for path in paths), strict=True) if paths else [()] * len(records):
            if values != last:
                merged: dict[str, Any] = {}
                for path, value in zip(paths, values, strict=True):
                    merged |= value if isinstance(value, dict) else {} if value is False else {path: value}
                last, text = self._described[key] = values, settings_json(merged, _NOT_SETTINGS)
            yield text

    def _own_fields(self, records: list[Record]) -> tuple[Columns, list[Any]]:
        """The records as flat columns, without their transcripts and what was added to them, and those transcripts."""
        is_said = {
            key: marks
            for key in (*_CONVERSATION_NAMES, *_PROMPT_NAMES)
            if any(marks := [key in record and holds_conversation(record[key]) for record in records])
        }
        self._conversation_keys.update(is_said)
        if "completion" in is_said:
            self.options.setdefault("prompt", list(_PROMPT_NAMES))
        texts = [path.partition("[")[0] for key in ("messages", "prompt") for path in self.options.get(key, ())]
        skipped, kept = {*self.added_keys, *(path for path in texts if "." not in path)}, records
        for path in {*texts, *is_said} - skipped:
            marks = is_said.get(path) or [True] * len(kept)
            kept = [_without(each, path.split(".")) if mark else each for each, mark in zip(kept, marks, strict=True)]
        transcripts = [
            given or [records[row][key] for key, marks in is_said.items() if marks[row]]
            for row, given in enumerate(self.values("messages", records))
        ]
        return flat_columns(kept, skip=skipped), transcripts

    def _without_added(self, records: list[Record]) -> Iterable[Record]:
        return ({key: record[key] for key in record.keys() - self.added_keys} for record in records)


def _without(value: Record, keys: list[str]) -> Record:
    """`value` without the field that `keys` lead to."""
    if len(keys) == 1:
        return {key: item for key, item in value.items() if key != keys[0]}
    inner = value.get(keys[0])
    return {**value, keys[0]: _without(inner, keys[1:])} if isinstance(inner, dict) else value
