"""The JSON records of one run's files, and what a mapping's paths give for them.

Records come in blocks, and a path is followed for a whole block at once. Large files are read anew each time, so that
only one block's transcripts are ever in memory.
"""

import functools
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from evalsift.errors import UnreadableError
from evalsift.formats.documents import BLOCK_BYTES, Block, json_records
from evalsift.formats.paths import filled_in, top_fields, value_at, values_at
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES
from evalsift.ingestion.readers.table.mapping import Source, file_facts, first_value
from evalsift.ingestion.shapes import blocks_of, load_side
from evalsift.ingestion.values import as_list

Record = dict[str, Any]

_HELD_BYTES = 2**22


class Records:
    """Each record is given the `added_keys`, such as `_file`, for paths to refer to.

    `side` is the document that describes the run, and `first` is the first record.
    """

    def __init__(self, source: Source, complain: Callable[[str], None]) -> None:
        self.paths, self.options = source.paths, dict(source.options)
        self.first: Record = {}
        self.side: Any = None
        self._complain = complain
        self._task_paths = self.options.get("task_id", OBVIOUS_NAMES["task_id"])
        self._side_lines: dict[str, Record] | None = None
        try:
            if source.side and source.side.endswith(".jsonl"):
                lines = (line for _, line in json_records(source.side, complain))
                self._side_lines = {str(first_value(self._task_paths, line)): line for line in lines}
            elif source.side:
                self.side = load_side(source.side)
        except UnreadableError as error:
            complain(f"{error}, so it was read without that file")

        self._let: dict[str, str] = self.options.get("let", {})
        self.added_keys = {"_file", "_side", "_repeat", "_item", "_key", "_parent", "_beside", *self._let}
        # These keys have one value throughout a file, and so has any path that reads no others.
        self._file_keys = {"_file"} if self._side_lines is not None else {"_file", "_side"}
        for name, path in self._let.items():
            if top_fields(path) <= self._file_keys:
                self._file_keys.add(name)
        self._file_values: dict[tuple[str, str], Any] = {}
        self._sizes = [os.path.getsize(path) if os.path.isfile(path) else math.inf for path in self.paths]
        self._held = list(self._read()) if sum(self._sizes) < _HELD_BYTES else None

    def blocks(self) -> Iterable[Block]:
        """Every record by its place, counted through all the files."""
        return self._read() if self._held is None else self._held

    def value(self, key: str) -> Any:
        """What the mapping gives for the run as a whole, from its first record."""
        return first_value(self.options.get(key, ()), self.first)

    def values(self, key: str, records: list[Record]) -> list[Any]:
        """What the mapping gives for each record."""
        return self._first_values(self.options.get(key, ()), records)

    def tasks(self, records: list[Record]) -> list[str]:
        return list(map(str, self._first_values(self._task_paths, records)))

    def at(self, path: str, records: list[Record]) -> list[Any]:
        """What one path gives for each record."""
        if not top_fields(path) <= self._file_keys:
            return values_at(path, records)
        values = []
        for file, [first, *others] in groupby(records, itemgetter("_file")):
            if (key := (path, file["path"])) not in self._file_values:
                self._file_values[key] = value_at(path, first)
            values += [self._file_values[key]] * (1 + len(others))
        return values

    def _first_values(self, paths: Sequence[str], records: list[Record]) -> list[Any]:
        """`first_value` for each record."""
        if not paths:
            return [None] * len(records)
        found = self.at(paths[0], records)
        is_open = [value is None or value is False for value in found]
        return filled_in(found, is_open, records, functools.partial(self._first_values, paths[1:]))

    def _read(self) -> Iterator[Block]:
        n_seen: Counter[str] = Counter()
        n_extra = 0
        for block in self._lines():
            records = list(block.values())
            _restore_whole_ids(records)
            if self._side_lines is not None:
                for record, task in zip(records, self.tasks(records), strict=True):
                    record["_side"] = self._side_lines.get(task, {})
            if "scores_under" in self.options:
                for record, task in zip(records, self.tasks(records), strict=True):
                    record["_repeat"] = n_seen[task]
                    n_seen[task] += 1
            if "each" in self.options:
                lines, block = zip(block.items(), self.values("each", records), strict=True), {}
                for (place, line), items in lines:
                    own = [line | {"_item": item} for item in as_list(items)] or [line]
                    block.update(enumerate(own, start=place + n_extra))
                    n_extra += len(own) - 1
                records = list(block.values())
            for name in (name for name in self._let if name not in self._file_keys):
                for record, value in zip(records, self.at(self._let[name], records), strict=True):
                    record[name] = value
            self.first = self.first or records[0]
            yield block
        self._complain = lambda reason: None  # each fault is reported once, however often the files are read

    def _lines(self) -> Iterator[Block]:
        """Small files share a block. Of several files, one that cannot be read loses nothing else."""
        waiting: Block = {}
        n_bytes, place = 0.0, 0
        for path, size in zip(self.paths, self._sizes, strict=True):
            added = {"_file": {**file_facts(path, self.options), "path": path}, "_side": self.side, "_repeat": 0}
            for name in (name for name in self._let if name in self._file_keys):
                added[name] = value_at(self._let[name], added)
            n_bytes, offset = size + (n_bytes if waiting else 0), place
            try:
                for block in blocks_of(path, self.options, self._complain):
                    for number, line in block.items():
                        line |= added
                        place = offset + number
                        waiting[place] = line
                    if waiting and n_bytes > BLOCK_BYTES:
                        yield waiting
                        waiting = {}
            except UnreadableError as error:
                if len(self.paths) == 1:
                    raise
                self._complain(str(error))
        if waiting:
            yield waiting


def _restore_whole_ids(records: list[Record]) -> None:
    """A program that passed the records through a data frame may have written the id 12 as 12.0."""
    for key in (key for key in set().union(*records) if key.endswith(("id", "_index"))):
        for record in records:
            if type(value := record.get(key)) is float and value % 1 == 0:
                record[key] = int(value)
