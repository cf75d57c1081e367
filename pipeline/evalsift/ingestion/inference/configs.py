"""What a file that describes a run, such as its `config.json`, says of the model, the benchmark and the settings."""

import glob
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from evalsift.errors import UnreadableError
from evalsift.ingestion.inference.conditions import may_be_setting, obvious_settings
from evalsift.ingestion.inference.fields import LONGEST_NAME, find, is_named
from evalsift.ingestion.inference.rows import Rows, flat, leaf_of, name_of, quoted
from evalsift.ingestion.inference.tables import Table, tables_in
from evalsift.ingestion.readers.table.columns import OBVIOUS_NAMES, SETTINGS
from evalsift.ingestion.runs_of_files import nearby_files, runs_of
from evalsift.ingestion.shapes import YAML, load_side
from evalsift.ingestion.values import as_dict

_OF_SETTINGS = re.compile(r"(?i)(?<![a-z])(?:config|args)(?![a-z])")
_BENCHMARKS = (*OBVIOUS_NAMES["benchmark"], "dataset_name", "task", "task_name")
_NO_SETTING = re.compile(r"(?:^|_)(?:name|output|out|log|save|resume|url|key|token|secret|pass|password|auth)(?:_|$)")


def with_config(mapping: Mapping[str, Any], table: Table, task: str, root: str) -> dict[str, Any]:
    """`mapping` with what the first such file adds to it. Without a model, each run is a system of its own anyway."""
    paths = table.paths
    if table.is_per_file:
        paths = runs_of({path: str(row.get(task, path)) for path, row in zip(paths, table.rows, strict=True)})[0][0]
    for side in nearby_files(paths, table.is_per_file, root):
        rows = _fields(side)
        if "model" not in mapping and not find(rows, "model"):
            continue
        added: dict[str, Any] = {} if "model" in mapping else {"model": f"_side.{find(rows, 'model')}"}
        own, benchmark = {leaf_of(path) for path in table.rows.paths}, _benchmark(rows, table.rows.at(task))
        if benchmark and "benchmark" not in mapping and own.isdisjoint(OBVIOUS_NAMES["benchmark"]):
            added["benchmark"] = f"_side.{benchmark}"
        if settings := [path for path in rows.paths if leaf_of(path) not in own and _is_setting(path, side)]:
            listed = ", ".join(f"{quoted(name_of(path))}: _side.{path}" for path in settings)
            added["settings"] = [*mapping.get("settings", obvious_settings(table.rows)), f"{{{listed}}}"]
        if added:
            name, stem = glob.escape(os.path.basename(side)), os.path.splitext(os.path.basename(paths[0]))[0]
            added |= {"side": name if table.is_per_file else name.replace(stem, "{stem}")}
            return {**mapping, **added, **({} if table.is_json else {"records": ["@"]})}
    return dict(mapping)


def _fields(side: str) -> Rows:
    """One row, or none if the file holds trials or cannot be read."""
    with suppress(UnreadableError):
        if side.endswith(YAML):
            return Rows([flat(as_dict(load_side(side)))])
        if side.endswith(".json") and (table := tables_in(side)[0]).is_per_file:
            return table.rows
    return Rows()


def _benchmark(rows: Rows, tasks: list[Any]) -> str | None:
    """A run's `task` is its benchmark, unless that is the wording or the name of one of its `tasks`."""
    named = ((path, rows[0][path]) for path in rows.paths if leaf_of(path) in _BENCHMARKS)
    return next(
        (path for path, name in named if type(name) is str and len(name) <= LONGEST_NAME and name not in tasks), None
    )


def _is_setting(path: str, side: str) -> bool:
    """Among a run's arguments, any field may be. Among its totals, only one that is named so."""
    name = leaf_of(path)
    if "[" in path or name in _BENCHMARKS or is_named(path, "model") or re.match("experiment|provider|system", name):
        return False
    if SETTINGS.fullmatch(name) or is_named(path, "variant"):
        return True
    is_argument = _OF_SETTINGS.search(f"{os.path.basename(side)} {path.rpartition('.')[0]}")
    return bool(is_argument) and may_be_setting(name) and not _NO_SETTING.search(name_of(path))
