"""Speak to DuckDB safely: offline, and with names and values quoted where it cannot bind parameters."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
"""The settings of every DuckDB connection, which could otherwise download an extension."""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | list[str] | None) -> str:
    if value is None:
        return "null::varchar"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]" if value else "[]::varchar[]"
    return "'" + value.replace("\0", "").replace("'", "''") + "'"


def read_parquet(paths: Sequence[Path], options: str = "") -> str:
    # DuckDB expands wildcards in a path, and would take `key=value` in one for a partition.
    escaped = [re.sub(r"([\[*?])", r"[\1]", path.as_posix()) for path in paths]
    return f"read_parquet({literal(escaped)}, hive_partitioning = false{options})"
