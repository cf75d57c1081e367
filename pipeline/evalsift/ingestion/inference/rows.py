"""Records as flat rows, whose keys are the paths that a mapping would give."""

import functools
import itertools
import json
import math
import re
from collections.abc import Callable
from typing import Any

from evalsift.formats.tables import cells, column_name
from evalsift.ingestion.dialects import holds_conversation
from evalsift.ingestion.readers.table.outcomes import GRADES, pass_mark

Row = dict[str, Any]

CONVERSATION = "[messages]"
_DEEPEST = 5
_MOST_KEYS = 400
_KEPT_CHARS = 120


class Rows(list[Row]):
    """Some flat records. Leave them as they are, since their `paths` are worked out once."""

    @functools.cached_property
    def paths(self) -> list[str]:
        """Every path in the rows: a record's own before those around it, and the shallowest first."""
        paths = dict.fromkeys(itertools.chain.from_iterable(dict.fromkeys(map(tuple, self))))
        return sorted(paths, key=lambda path: (path.startswith("_"), path.count(".")))

    @property
    def have_transcripts(self) -> bool:
        return any(CONVERSATION in row.values() for row in self)

    def at(self, path: str | None) -> list[Any]:
        """The values of the rows that have one there."""
        return [row[path] for row in self if path in row]

    def only(self, is_wanted: Callable[[str], object]) -> "Rows":
        """The rows with no paths but those that are wanted."""
        if len(wanted := set(filter(is_wanted, self.paths))) == len(self.paths):
            return self
        return Rows({path: value for path, value in row.items() if path in wanted} for row in self)

    def n_distinct(self, *paths: str | None) -> int:
        """How many different values, or combinations of them, the rows have there."""
        columns = ([row.get(path or "") for row in self] for path in paths)
        return len(set(zip(*columns, strict=True)) - {(None,) * len(paths)})


def flat(record: dict[str, Any], prefix: str = "", most_keys: int = _MOST_KEYS) -> Row:
    """The plain values of a record. Long text gives its start and a digest.

    A list gives its last item, and `[0]` marks the plain value of one that holds nothing else.
    """
    row: Row = {}
    if len(record) > most_keys:  # it is keyed by task, but may also have a few fields of its own
        record = {key: value for key, value in record.items() if type(value) not in (dict, list)}
    for key, value in record.items() if len(record) <= most_keys and prefix.count(".") < _DEEPEST else ():
        path = prefix + quoted(str(key))
        while type(value) is list and value:
            if holds_conversation(value[:2]):
                value = CONVERSATION
            else:
                value, path = value[-1], path + ("[-1]" if value[1:2] or type(value[0]) in (dict, list) else "[0]")
        if type(value) is str:
            if text := cells.unless_missing(value.strip()):
                row[path] = f"{text[:_KEPT_CHARS]}{hash(text)}" if len(text) > _KEPT_CHARS else text
        elif type(value) is dict:
            row |= {} if key == "_parent" else flat(value, f"{path}.")
        elif type(value) in (bool, int, float) and abs(value) < math.inf:
            row[path] = value
    return row


@functools.lru_cache(maxsize=4096)
def quoted(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key) else json.dumps(key, ensure_ascii=False)


@functools.lru_cache(maxsize=4096)
def name_of(path: str) -> str:
    """`testCase.ID` is `test_case_id`."""
    return column_name(re.sub(r"^(?:_parent\.)+|^_(?:beside\.[^.]+|side)\.|\[(?:-1|0)\]", "", path))


def leaf_of(path: str) -> str:
    return name_of(path.rpartition(".")[2])


def as_number(value: Any) -> float | None:
    """A result as a number: `true`, `passed`, `C`, `0,5` or `50%`."""
    if not isinstance(value, str):
        return None if value is None else float(max(-1e300, min(value, 1e300)))
    if (mark := pass_mark(value)) is not None:
        return mark
    return GRADES[value] if value in GRADES else cells.to_number(cells.bare_number(value).replace(",", "."), ".")
