"""JSON records as the columns of a table."""

from collections.abc import Container, Sequence
from itertools import chain, repeat
from typing import Any

from evalsift.formats.tables.cells import to_text
from evalsift.formats.tables.sheet import MAX_COLUMNS, column_name

Columns = dict[str, list[Any]]

_MAX_DEPTH = 3


def flat_columns(
    records: Sequence[dict[str, Any]], prefix: str = "", skip: Container[str] = (), depth: int = 1
) -> Columns:
    """A column for each key, with `{"a": {"b": 1}}` as `a_b`. It stops once there are too many for a sheet."""
    columns: Columns = {}
    for key in dict.fromkeys(chain.from_iterable(records)):
        if key in skip or len(columns) > MAX_COLUMNS:
            continue
        name, values = prefix + (column_name(key) or "unnamed"), list(map(dict.get, records, repeat(key)))
        if depth == _MAX_DEPTH or dict not in map(type, values):
            add_column(columns, name, values)
            continue
        if any(type(record.get(key, {})) is not dict for record in records):
            add_column(columns, name, [None if type(value) is dict else value for value in values])
        objects = [value if type(value) is dict else {} for value in values]
        for inner_name, inner in flat_columns(objects, f"{name}_", depth=depth + 1).items():
            add_column(columns, inner_name, inner)
    return columns


def add_column(columns: Columns, name: str, values: list[Any]) -> None:
    """A column that had this name keeps the cells that `values` leaves empty."""
    if name in columns:
        values = [old if new is None else new for old, new in zip(columns[name], values, strict=True)]
    columns[name] = values


def flatten(record: dict[str, Any]) -> dict[str, str | None]:
    """A record's values as text."""
    return {name: None if value is None else to_text(value) or "" for name, [value] in flat_columns([record]).items()}
