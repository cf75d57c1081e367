"""Where a file keeps its records: a line or a row each, in an array anywhere in a document, or as the whole file."""

import functools
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from evalsift.errors import UnreadableError
from evalsift.formats.documents import (
    Block,
    decode_json,
    json_records,
    load_appended,
    load_json,
    load_yaml,
    record_blocks,
)
from evalsift.formats.files import HEAD_BYTES, is_file, read_bytes, sniff
from evalsift.formats.paths import value_at
from evalsift.formats.tables import holds_json, read_sheet
from evalsift.wording import counted

LINES = (".jsonl", ".ndjson")
YAML = (".yaml", ".yml")
_BARE_NAME = re.compile(r"[/\\](?:result|reward|score)\.txt$")
_BARE_NUMBER = re.compile(rb"\s*-?\d+(?:\.\d+)?\s*")
_INDENTED = re.compile(rb"\{[ \t]*[\r\n]")
_NEXT_LINE = re.compile(rb"\}[ \t]*[\r\n]\s*\{")


def records_of(path: str, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A file's records, for a first look that reports nothing."""
    return (record for block in blocks_of(path, options, lambda reason: None) for record in block.values())


def blocks_of(path: str, options: Mapping[str, Any], complain: Callable[[str], None]) -> Iterator[Block]:
    """A file's records, numbered from 1. `_beside` holds the files that the mapping's `beside` names, by stem."""
    beside = {}
    for other in files_beside(path, options):
        try:
            beside[os.path.splitext(os.path.basename(other))[0]] = load_json(other)
        except UnreadableError as error:
            complain(f"{error}, so it was read without that file")
    if options.get("records") or is_result_file(path):
        whole, steps = document(path, complain), options.get("records") or ["[@]"]
        blocks = iter([dict(enumerate(records_at(whole, steps), start=1))])
        if steps[1:] and steps[-1].isidentifier():
            outer = records_at(whole, steps[:-1])
            if n_empty := sum(record.get(steps[-1]) == [] for record in outer):
                complain(f"`{steps[-1]}` is empty in {counted(n_empty, 'record')}, which give no trial")
    else:
        blocks = record_blocks(path, complain)
    for block in blocks:
        yield {number: record | {"_beside": beside} for number, record in block.items()} if beside else block


def load_side(path: str) -> Any:
    """The file that describes a run. Leave it as it is."""
    return load_yaml(path) if path.endswith(YAML) else _decoded(read_bytes(path), path)


_decoded = functools.lru_cache(maxsize=1)(decode_json)  # one file may describe the runs of a thousand subjects


def files_beside(path: str, options: Mapping[str, Any]) -> list[str]:
    others = (os.path.join(os.path.dirname(path), name) for name in options.get("beside", ()))
    return list(filter(is_file, others))


def document(path: str, complain: Callable[[str], None]) -> Any:
    """A whole file. JSON Lines and tables are lists of objects."""
    if is_result_file(path):
        if path.endswith(YAML):  # as JSON would hold it, with dates and keys as text
            return json.loads(json.dumps(load_yaml(path), default=str, skipkeys=True))
        return {"reward": load_json(path)}
    if not path.lower().endswith(".json") and not holds_json(path):
        return read_sheet(path, on_problem=lambda error: complain(error.reason)).rows()
    return [record for _, record in json_records(path, complain)] if is_lines(path) else load_appended(path)


def is_result_file(path: str) -> bool:
    """Whether a file is a trial's `result.yaml`, or its `result.txt` or the like with nothing in it but a number."""
    if path.endswith(YAML):
        return os.path.basename(path).startswith(("result.", "results."))
    return _BARE_NAME.search(path) is not None and _BARE_NUMBER.fullmatch(sniff(path)) is not None


def is_lines(path: str) -> bool:
    """Whether a file is JSON Lines, as many that are called `.json` are."""
    if path.lower().endswith(LINES):
        return True
    if not (head := sniff(path).lstrip()).startswith(b"{") or _INDENTED.match(head):
        return False
    return _NEXT_LINE.search(head if len(head) < HEAD_BYTES // 2 else read_bytes(path)) is not None


def path_parts(path: str) -> list[str]:
    """The names of a file's folders, and its own without the extension."""
    return os.path.splitext(path)[0].split(os.sep)


def records_at(parent: Any, steps: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Each step leads to an array or an object, whose items are where the next step starts.

    An item has its index or key as `_key`, and the item before as `_parent`. One that is no object becomes `value`.
    """
    found = value_at(steps[0], parent)
    items = found.items() if isinstance(found, dict) else enumerate(found) if isinstance(found, list) else ()
    for key, item in items:
        record = (item if isinstance(item, dict) else {"value": item}) | {"_key": key, "_parent": parent}
        yield from records_at(record, steps[1:]) if steps[1:] else [record]
