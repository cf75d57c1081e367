"""What a file that describes a run, such as its `config.json`, says of the model and its settings.

Only fields with a known name are taken. Most others differ from seed to seed, and some are secrets.
"""

import glob
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from evalsift.errors import UnreadableError
from evalsift.ingestion.inference.conditions import obvious_settings
from evalsift.ingestion.inference.fields import find, is_named
from evalsift.ingestion.inference.rows import Rows, flat, leaf_of, name_of, quoted
from evalsift.ingestion.inference.tables import Table, tables_in
from evalsift.ingestion.readers.table.columns import SETTINGS
from evalsift.ingestion.runs_of_files import nearby_files, runs_of
from evalsift.ingestion.shapes import YAML, load_side
from evalsift.ingestion.values import as_dict

_SETTING = re.compile(
    r"(?:model|checkpoint|ckpt|adapter|lora|prompt|template)(?:_path|_dir|_file)?|cot|k|chunk_size|"
    r"(?:n|num|max)_(?:steps|turns|iterations|rounds|beams|docs|passages|retrieved|new_tokens)|"
    r"(?:eval_|test_)?(?:dataset|benchmark|task|split|subject|subset)(?:_name)?"
)
_NO_SETTING = re.compile(
    r"^(?:config|experiment|provider|system$)|(?:^|_)(?:wandb|log\w*|debug|cache|resume|secrets?|keys?|auth)(?:_|$)"
)


def with_config(mapping: Mapping[str, Any], table: Table, task: str, root: str) -> dict[str, Any]:
    """`mapping` with what the first such file adds to it. Without a model, each run is a system of its own anyway."""
    paths, own = table.paths, {leaf_of(path) for path in table.rows.paths}
    if table.is_per_file:
        paths = runs_of({path: str(row.get(task, path)) for path, row in zip(paths, table.rows, strict=True)})[0][0]
    for side in nearby_files(paths, table.is_per_file, root):
        if "model" not in mapping and not (table.is_json and side.endswith(".json")):
            continue
        rows = _fields(side)
        model = None if "model" in mapping else find(rows, "model")
        added: dict[str, Any] = {"model": f"_side.{model}"} if model else {}
        settings = [path for path in rows.paths if path != model and name_of(path) not in own and _is_setting(path)]
        if settings and (model or "model" in mapping):
            listed = ", ".join(f"{quoted(name_of(path))}: _side.{path}" for path in settings)
            added["settings"] = [*mapping.get("settings", obvious_settings(table.rows)), f"{{{listed}}}"]
        if added:
            name, stem = glob.escape(os.path.basename(side)), os.path.splitext(os.path.basename(paths[0]))[0]
            added["side"] = name if table.is_per_file else name.replace(stem, "{stem}")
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


def _is_setting(path: str) -> bool:
    name = leaf_of(path)
    is_known = _SETTING.fullmatch(name) or SETTINGS.fullmatch(name) or is_named(path, "variant")
    is_barred = _NO_SETTING.search(name) or _NO_SETTING.search(name_of(path).removeprefix("config_"))
    return bool(is_known) and not is_barred and "[" not in path
