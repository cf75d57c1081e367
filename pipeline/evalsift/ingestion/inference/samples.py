"""Choose the records of a large file that inference looks at.

A file is often sorted by condition or subject, and its errors come at the end, so its start does not stand for it.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from evalsift.formats.paths import values_at
from evalsift.formats.tables.sheet import MAX_COLUMNS
from evalsift.ingestion.inference.fields import task_field
from evalsift.ingestion.inference.rows import Row, Rows, flat
from evalsift.ingestion.readers.table.records import Record

N_SAMPLED = 2_000
_MOST_SAMPLED = 10_000
_BLOCK_RECORDS = 250
_FEWEST_TASKS = 8
_MOST_WITH_NO_TASK = 4


class Sample(NamedTuple):
    """`rows` are the `records` made flat. `start` has the first rows of a file, if the sample is not those."""

    records: list[Record]
    rows: Rows
    start: Rows
    n_left_out: int


def _flat_rows(records: list[Record]) -> Iterable[Row]:
    return (flat(record, most_keys=MAX_COLUMNS) for record in records)


def sample_of(records: Iterable[Record], flatten: Callable[[list[Record]], Iterable[Row]] = _flat_rows) -> Sample:
    """All the records of some tasks, from the whole file and in its order. Where that cannot be had, the first."""
    remaining = iter(records)
    first = list(islice(remaining, N_SAMPLED))
    start = Rows(flatten(first))
    if len(first) == N_SAMPLED and (task := task_field(start)) and start.n_distinct(task) > _FEWEST_TASKS:
        chosen, n_records = _of_some_tasks(chain(first, remaining), task)
        # A few tasks with very many attempts can look like kinds of task.
        if n_records > N_SAMPLED and task_field(rows := Rows(flatten(chosen))) == task:
            return Sample(chosen, rows, start, n_records - len(chosen))
    return Sample(first, start, Rows(), 0)


def _of_some_tasks(records: Iterator[Record], task: str) -> tuple[list[Record], int]:
    """Those whose task has a low checksum, with any that describe the run, and the number of all the records."""
    kept: list[tuple[int, Record]] = []
    limit = 2**32
    n_records = n_with_no_task = 0
    while block := list(islice(records, _BLOCK_RECORDS)):
        n_records += len(block)
        for record, name in zip(block, values_at(task, block), strict=True):
            if name is None:
                n_with_no_task += 1
                kept += [(-1, record)] if n_with_no_task <= _MOST_WITH_NO_TASK else []
            elif (checksum := zlib.crc32(ascii(name).encode())) < limit:
                kept.append((checksum, record))
        while len(kept) > N_SAMPLED and len(lowest := sorted({each for each, _ in kept} - {-1})) > _FEWEST_TASKS:
            limit = lowest[max(len(lowest) // 2, _FEWEST_TASKS)]
            kept = [each for each in kept if each[0] < limit]
        if len(kept) > _MOST_SAMPLED:
            return [], 0
    return [record for _, record in kept], n_records
