"""Any table with a row per trial. It is read only when named, so a stray CSV among the logs is passed over."""

from collections.abc import Iterator

from evalsift.ingest.reader import Folder, Output, Reader, Unit
from evalsift.ingest.readers.table.columns import checked_options

# Workbooks are claimed so that the user is told to save them as CSV.
_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".parquet", ".pq", ".xlsx", ".xls", ".ods")


def find(folder: Folder) -> Iterator[Unit]:
    if not folder.is_file_named:
        return
    for name in sorted(folder.files):
        if name.lower().endswith(_SUFFIXES) or (name.lower().endswith(".json") and _holds_rows(folder.head(name))):
            folder.claim(name)
            yield Unit(folder.join(name), (folder.join(name),), context=checked_options(folder.settings.table))


def _holds_rows(head: bytes) -> bool:
    return head.lstrip().startswith(b"[") or b"}\n{" in head.replace(b"\r", b"")


def read(unit: Unit, out: Output) -> None:
    from evalsift.ingest.readers.table.trials import read_trials

    read_trials(unit.path, unit.context, out)


READER = Reader(
    "table", "a CSV, TSV, JSONL or Parquet file with a row per trial, given by name", find, read, priority=90
)
